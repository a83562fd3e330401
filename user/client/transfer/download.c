// SPDX-License-Identifier: GPL-2.0-only
/* Reads one version of a remote file, and never parts of two. */
#include <poll.h>
#include <signal.h>

#include "copy.h"

#define EXTENT_BATCH	256

struct download {
	struct worker *worker;
	const char *path;
	struct flashnet_file *file;
	struct flashnet_stat stat;	/* of the version being read */
	struct destination *destination;	/* NULL if the caller has opened @fd */
	int fd;
	const char *local_name;
	bool append_only;			/* as to a pipe: output cannot be taken back */
	bool emitted;
	uint64_t start;
	uint64_t position;		/* up to which the progress bar has counted */
};

static int fail_stale(struct download *download)
{
	return worker_fail_remote(download->worker, -ESTALE, download->path,
				  "the file changed while it was read");
}

/* If this succeeds, all chunks that arrived before the call belong to the version being read. */
static int check_version(struct download *download)
{
	struct flashnet_stat now;
	int err = worker_check(download->worker, flashnet_fstat(download->file, &now));

	if (!err && (now.change != download->stat.change || now.size != download->stat.size))
		return fail_stale(download);
	return err;
}

static void advance(struct download *download, uint64_t position)
{
	progress_advance((int64_t)(position - download->position));
	download->position = position;
}

static int fail_write(struct download *download)
{
	int err = worker_fail_local(download->worker, download->local_name);

	/* The kernel has sent SIGPIPE to this thread only, but it must end the process. */
	if (err == -EPIPE)
		kill(getpid(), SIGPIPE);
	return err;
}

static int write_chunk(struct download *download, const struct chunk *chunk)
{
	for (size_t done = 0; done < chunk->length;) {
		ssize_t length = download->append_only ?
			write(download->fd, chunk->data + done, chunk->length - done) :
			pwrite(download->fd, chunk->data + done, chunk->length - done,
			       (off_t)(chunk->offset + done));

		if (length >= 0)
			done += length;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = download->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return fail_write(download);
	}
	download->emitted = true;
	advance(download, chunk->offset + chunk->length);
	return 0;
}

/* Waits for the oldest chunk, and writes out all that are ready. */
static int drain(struct download *download)
{
	struct worker *worker = download->worker;
	int err = pipeline_wait(worker) ?: pipeline_poll(worker);
	struct chunk *chunk;

	if (!err && download->append_only)
		err = check_version(download);
	while (!err && (chunk = pipeline_take(worker)))
		err = interrupt_check(worker) ?: write_chunk(download, chunk);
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
	struct keeper keeper;
	int err;

	keeper_start(&keeper, download->file, download->append_only);
	download->start = start;
	download->position = start;
	if (!download->append_only && stat->allocated < stat->size)
		err = fetch_extents(download);
	else
		err = fetch_range(download, start, end);
	while (!err && worker->head != worker->tail)
		err = drain(download);
	err = pipeline_finish(worker, err);
	keeper_stop(&keeper);
	if (!err && !download->append_only)
		err = check_version(download);
	if (!err)
		advance(download, end);
	return err;
}

static int fetch_into_destination(struct download *download)
{
	struct destination *destination = download->destination;
	struct worker *worker = download->worker;
	int err = download->append_only ? 0 :
		  destination_open(worker, destination, &download->stat);

	download->fd = destination->fd;
	download->append_only = !err && !destination->regular;
	err = err ?: fetch(download) ?: destination_commit(worker, destination, &download->stat);
	/*
	 * A pipe stays open for another attempt, because its reader would take a close for the end
	 * of the file.
	 */
	return download->append_only ? err : destination_close(worker, destination, err);
}

static int attempt(struct download *download)
{
	struct worker *worker = download->worker;
	int err = worker_check(worker, flashnet_open(worker->session, download->path, 0, 0,
						     &download->file));

	if (err)
		return err;
	err = worker_check(worker, flashnet_fstat(download->file, &download->stat)) ?:
	      download->destination ? fetch_into_destination(download) : fetch(download);
	flashnet_close(download->file);
	if (err)
		advance(download, download->start);
	return err;
}

static int run(struct download *download)
{
	int attempts = 0, err;

	do {
		interrupt_defer();
		err = attempt(download);
		interrupt_allow();
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS &&
		 !(download->append_only && download->emitted));
	if (!err)
		progress_count_file(download->stat.size);
	return err;
}

int download_file(struct worker *worker, struct item *item)
{
	char *remote = item_remote_path(item), *local = item_local_path(item);
	struct destination destination = { .path = local };
	struct download download = {
		.worker = worker,
		.path = remote,
		.destination = &destination,
		.local_name = local,
	};
	int err = item->stat.kind == FLASHNET_FILE ? run(&download) :
		  worker_fail_remote(worker, -ENXIO, remote, "not copied: not a regular file");

	if (download.append_only)
		err = destination_close(worker, &destination, err);
	free(remote);
	free(local);
	return err;
}

int download_to_fd(struct worker *worker, const char *path, int fd, const char *name)
{
	struct download download = {
		.worker = worker,
		.path = path,
		.fd = fd,
		.local_name = name,
		.append_only = true,
	};

	return run(&download);
}
