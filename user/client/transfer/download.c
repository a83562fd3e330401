// SPDX-License-Identifier: GPL-2.0-only
/* Copies one remote file to this machine, or to an open descriptor. */
#include <poll.h>
#include <signal.h>

#include "transfer.h"

struct download {
	struct fetch fetch;
	struct destination *destination;	/* NULL if the caller has opened @fd */
	int fd;
	const char *local_name;
	struct partial partial;
	struct leftover leftover;
	bool starts_over;		/* it has given up on keeping a partial */
	bool emitted;
	uint64_t start;
	uint64_t position;		/* up to which the progress bar has counted */
};

static void advance(struct download *download, uint64_t position)
{
	progress_advance((int64_t)(position - download->position));
	download->position = position;
}

static int fail_write(struct download *download)
{
	int err = worker_fail_local(download->fetch.from.worker, download->local_name);

	/* The kernel has sent SIGPIPE to this thread only, but it must end the process. */
	if (err == -EPIPE)
		kill(getpid(), SIGPIPE);
	return err;
}

static int write_chunk(struct fetch *fetch, const struct chunk *chunk)
{
	struct download *download = (struct download *)fetch;

	for (size_t done = 0; done < chunk->length;) {
		ssize_t length = fetch->is_final ?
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

static int receive(struct download *download)
{
	struct fetch *fetch = &download->fetch;
	uint64_t start = MIN(settings.offset, fetch->stat.size);
	uint64_t end = start + MIN(settings.length, fetch->stat.size - start);
	struct keeper keeper;
	int err;

	keeper_start(&keeper, fetch->from.file, fetch->is_final);
	download->start = start;
	download->position = start;
	if (fetch->is_final)
		err = fetch_range(fetch, start, end);
	else
		err = send_missing(&download->leftover, &fetch->from, &fetch->stat, fetch_range,
				   fetch);
	err = fetch_finish(fetch, err);
	keeper_stop(&keeper);
	if (!err)
		advance(download, end);
	return err;
}

/* Another job may remove the directory of partials while it is still empty. */
static bool adopt_partial(struct download *download)
{
	struct destination *destination = download->destination;
	const struct flashnet_stat *stat = &download->fetch.stat;
	struct worker *worker = download->fetch.from.worker;

	for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
		int err;

		partial_release(worker, &download->partial, false);
		err = partial_prepare_file(worker, &download->partial, destination->path,
					   version_of(stat));
		if (!err && !staging_adopt(&destination->staged, download->partial.path,
					   stat->mode & ACCESSPERMS))
			return true;
		if (err ? err != -ENOENT : errno != ENOENT)
			break;
	}
	partial_release(worker, &download->partial, false);
	return false;
}

/* Where no partial can be kept, the copy merely cannot be resumed. */
static int resume(struct download *download)
{
	struct destination *destination = download->destination;
	struct fetch *fetch = &download->fetch;
	struct open_file partial = { fetch->from.worker, destination->path };

	if (fetch->stat.size < RESUMABLE_SIZE || download->starts_over || destination->in_place ||
	    destination->place.link_text || !node_can_resume(fetch->from.file) ||
	    !adopt_partial(download))
		return 0;
	partial.fd = destination->staged.fd;
	destination->fd = partial.fd;
	if (ftruncate(partial.fd, (off_t)fetch->stat.size))
		return worker_fail_local(partial.worker, partial.name);
	return leftover_examine(&download->leftover, &partial, &fetch->from, fetch->stat.size);
}

static int commit(struct download *download)
{
	struct worker *worker = download->fetch.from.worker;
	struct destination *destination = download->destination;
	struct changed_directory directory = {};
	int err = destination_commit(worker, destination, &download->fetch.stat);

	/* Another command has taken the partial away, and might do so again. */
	download->starts_over |= err == -ESTALE;
	if (err || destination->in_place)
		return err;
	return directory_note_change(worker, &directory, destination->path) ?:
	       directory_sync(worker, &directory);
}

static int receive_into_destination(struct download *download)
{
	struct destination *destination = download->destination;
	struct fetch *fetch = &download->fetch;
	struct worker *worker = fetch->from.worker;
	int err = fetch->is_final ? 0 :
		  destination_open(worker, destination, &fetch->stat) ?: resume(download);

	download->fd = destination->fd;
	fetch->is_final = !err && !destination->regular;
	err = err ?: receive(download) ?: commit(download);
	leftover_forget(&download->leftover);
	/*
	 * A pipe stays open for another attempt, because its reader would take a close for the end
	 * of the file.
	 */
	return fetch->is_final ? err : destination_close(worker, destination, err);
}

static int attempt(struct download *download)
{
	int err = fetch_open(&download->fetch) ?:
		  download->destination ? receive_into_destination(download) : receive(download);

	fetch_close(&download->fetch);
	if (err)
		advance(download, download->start);
	return err;
}

static int run(struct download *download)
{
	struct worker *worker = download->fetch.from.worker;
	int attempts = 0, err;

	download->fetch.emit = write_chunk;
	download->partial.side = &local_side;
	do {
		interrupt_defer();
		err = attempt(download);
		interrupt_allow();
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS &&
		 !(download->fetch.is_final && download->emitted));
	partial_release(worker, &download->partial, err && err != -ECONNRESET);
	if (!err)
		progress_count_file(download->fetch.stat.size);
	return err;
}

int download_file(struct worker *worker, struct item *item)
{
	char *remote = item_source(item), *local = item_destination(item);
	struct destination destination = { .path = local, .must_rename = settings.mirrors };
	struct download download = {
		.fetch.from = { worker, remote },
		.destination = &destination,
		.local_name = local,
	};
	int err = run(&download);

	if (download.fetch.is_final)
		err = destination_close(worker, &destination, err);
	free(remote);
	free(local);
	return err;
}

int download_to_fd(struct worker *worker, const char *path, int fd, const char *name)
{
	struct download download = {
		.fetch = { .from = { worker, path }, .is_final = true },
		.fd = fd,
		.local_name = name,
	};

	return run(&download);
}
