// SPDX-License-Identifier: GPL-2.0-only
/* Reads one version of a remote file, and never parts of two. */
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"

#define EXTENT_BATCH	256

struct download {
	struct worker *worker;
	const char *path;
	struct flashnet_file *file;
	struct flashnet_stat stat;	/* of the version being read */
	int fd;
	const char *local_name;
	bool stream;			/* what was written cannot be taken back */
	bool emitted;
	uint64_t position;		/* up to which the progress bar has counted */
};

static int fail_stale(struct download *download)
{
	return worker_fail(download->worker, -ESTALE, "%s/%s: the file changed while it was read",
			   download->worker->address, download->path);
}

/* Vouches for all the chunks that had arrived before the call. */
static int check_version(struct download *download)
{
	struct flashnet_stat now;
	int err = worker_check(download->worker, flashnet_fstat(download->file, &now));

	if (!err && (now.change != download->stat.change || now.size != download->stat.size))
		return fail_stale(download);
	return err;
}

static int write_chunk(struct download *download, const struct chunk *chunk)
{
	for (size_t done = 0; done < chunk->length;) {
		ssize_t length = download->stream ?
			write(download->fd, chunk->data + done, chunk->length - done) :
			pwrite(download->fd, chunk->data + done, chunk->length - done,
			       (off_t)(chunk->offset + done));

		if (length >= 0)
			done += length;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = download->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return worker_fail_local(download->worker, download->local_name);
	}
	download->emitted = true;
	progress_advance((int64_t)(chunk->offset + chunk->length - download->position));
	download->position = chunk->offset + chunk->length;
	return 0;
}

/* Waits for the oldest chunk, and writes out all that are ready. */
static int drain(struct download *download)
{
	struct worker *worker = download->worker;
	int err = pipeline_wait(worker) ?: pipeline_poll(worker);
	struct chunk *chunk;

	if (!err && download->stream)
		err = check_version(download);
	while (!err && (chunk = pipeline_take(worker)))
		err = write_chunk(download, chunk);
	return err;
}

static int fetch_range(struct download *download, uint64_t offset, uint64_t end)
{
	while (offset < end) {
		size_t length = MIN(end - offset, CHUNK_SIZE - offset % CHUNK_SIZE);
		int err = pipeline_next(download->worker) ? 0 : drain(download);

		if (err)
			return err;
		pipeline_next(download->worker);
		pipeline_add(download->worker, download->file, FLASHNET_READ, offset, length);
		offset += length;
	}
	return 0;
}

static int fetch_extents(struct download *download)
{
	struct flashnet_extent extents[EXTENT_BATCH];
	uint64_t offset = 0;

	while (offset < download->stat.size) {
		int count = flashnet_extents(download->file, offset, extents, EXTENT_BATCH);

		if (count <= 0)
			return worker_check(download->worker, count);
		for (int i = 0; i < count; i++) {
			int err;

			offset = MIN(extents[i].offset + extents[i].length, download->stat.size);
			err = fetch_range(download, extents[i].offset, offset);
			if (err)
				return err;
		}
	}
	return 0;
}

static int fetch(struct download *download)
{
	const struct flashnet_stat *stat = &download->stat;
	uint64_t start = MIN(settings.offset, stat->size);
	uint64_t end = start + MIN(settings.length, stat->size - start);
	struct worker *worker = download->worker;
	int err;

	download->position = start;
	if (!download->stream && stat->allocated < stat->size)
		err = fetch_extents(download);
	else
		err = fetch_range(download, start, end);
	while (!err && worker->head != worker->tail)
		err = drain(download);
	err = pipeline_finish(worker, err);
	if (!err && !download->stream)
		err = check_version(download);

	progress_advance((int64_t)((err ? start : end) - download->position));
	return err;
}

static int fetch_into_file(struct download *download)
{
	const struct flashnet_stat *stat = &download->stat;
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT },
		{ stat->mtime_sec, stat->mtime_nsec },
	};
	struct worker *worker = download->worker;
	struct staged_file staged;
	int err = staging_create(worker, download->local_name, stat->mode & 0777, &staged);

	download->fd = staged.fd;
	if (!err && ftruncate(staged.fd, (off_t)stat->size))
		err = worker_fail_local(worker, download->local_name);
	err = err ?: fetch(download);
	if (!err) {
		/* Not every file system keeps times, and the data matters more. */
		futimens(staged.fd, times);
		err = staging_commit(worker, &staged);
	}
	staging_close(&staged);
	return err;
}

static int attempt(struct download *download)
{
	struct worker *worker = download->worker;
	int err = worker_check(worker, flashnet_open(worker->session, download->path, 0, 0,
						     &download->file));

	if (err)
		return err;
	err = worker_check(worker, flashnet_fstat(download->file, &download->stat)) ?:
	      download->stream ? fetch(download) : fetch_into_file(download);
	flashnet_close(download->file);
	return err;
}

static int run(struct download *download)
{
	int attempts = 0, err;

	do {
		err = attempt(download);
	} while (err == -ESTALE && ++attempts < MAX_ATTEMPTS &&
		 !(download->stream && download->emitted));
	if (!err)
		progress_count_file(download->stat.size);
	return err;
}

int download_file(struct worker *worker, const struct item *item)
{
	struct download download = {
		.worker = worker,
		.path = item->remote,
		.local_name = item->local,
	};
	struct stat existing;

	if (item->stat.kind != FLASHNET_FILE)
		return worker_fail(worker, -ENXIO, "%s/%s: not copied: not a regular file",
				   worker->address, item->remote);
	if (settings.no_clobber && !lstat(item->local, &existing))
		return worker_fail(worker, -EEXIST, "%s: %s", item->local, strerror(EEXIST));
	return run(&download);
}

int download_stream(struct worker *worker, const char *path, int fd, const char *name)
{
	struct download download = {
		.worker = worker,
		.path = path,
		.fd = fd,
		.local_name = name,
		.stream = true,
	};

	return run(&download);
}
