// SPDX-License-Identifier: GPL-2.0-only
/* Sends one version of a local file, or all that a pipe gives, into a remote file. */
#include <poll.h>

#include "transfer.h"

#define SYNC_SECONDS	1

static int fail_read(struct source *source)
{
	return worker_fail_local(source->worker, source->fetch.from.name);
}

static int begin(struct source *source)
{
	const struct stat *status = &source->status;

	if (fstat(source->fetch.from.fd, &source->status))
		return fail_read(source);
	describe_local(&source->fetch.stat, status);
	if (source->start < 0)
		return 0;
	/* Files in /proc and /sys have sizes that mean nothing, and no blocks. */
	source->sized = status->st_size > source->start &&
			(status->st_blocks || status->st_size > sysconf(_SC_PAGESIZE));
	await_next_tick(status);
	return 0;
}

static int check_version(struct source *source)
{
	const struct open_file *from = &source->fetch.from;

	return check_unchanged(source->worker, from->fd, from->name, &source->status);
}

/*
 * Waits for input, and meanwhile keeps the writes in flight going, so that a slow producer does not
 * stall them.
 */
static int await_input(struct source *source)
{
	struct worker *worker = source->worker;
	struct pollfd fds[] = {
		{ .fd = source->fetch.from.fd, .events = POLLIN },
		{ .fd = -1, .events = POLLIN },
		{ .fd = interrupt_fd(), .events = POLLIN },
	};
	int err = 0;

	while (!err && !fds[0].revents) {
		/* If the library cannot get a descriptor, the writes wait until there is input. */
		fds[1].fd = worker->in_flight ? flashnet_poll_fd(worker->session) : -1;
		if (poll(fds, 3, -1) < 0 && errno != EINTR)
			return fail_read(source);
		if (fds[2].revents)
			err = interrupt_check(worker);
		else if (fds[1].revents)
			err = pipeline_poll(worker);
	}
	return err;
}

static ssize_t read_pipe(struct source *source, char *data, size_t length, uint64_t offset)
{
	/* On a later attempt, the chunk still holds what was read into it. */
	if (offset < source->consumed)
		return (ssize_t)MIN(length, source->consumed - offset);
	while (!source->ended) {
		ssize_t result = await_input(source);

		if (result)
			return result;
		result = read(source->fetch.from.fd, data, length);
		if (result >= 0) {
			source->consumed += result;
			source->ended = !result;
			return result;
		}
		if (errno != EINTR && errno != EAGAIN)
			return fail_read(source);
	}
	return 0;
}

static ssize_t read_file(struct source *source, char *data, size_t length, uint64_t offset)
{
	const struct open_file *from = &source->fetch.from;
	ssize_t result = TEMP_FAILURE_RETRY(pread(from->fd, data, length,
						  source->start + (off_t)offset));

	if (result < 0)
		return fail_read(source);
	if (!result && source->sized)
		return fail_changed(source->worker, from->name);
	/* Whoever else fills the partial relies on it holding no other version. */
	return source->shared ? check_version(source) ?: result : result;
}

/* Returns how much it read, which is less than @length only at the end. */
static ssize_t read_chunk(struct source *source, char *data, size_t length, uint64_t offset)
{
	size_t done = 0;
	ssize_t more;

	do {
		more = (source->start < 0 ? read_pipe : read_file)(source, data + done,
								   length - done, offset + done);
		if (more < 0)
			return more;
		done += more;
	} while (more && done < length);
	return (ssize_t)done;
}

void source_advance(struct source *source, uint64_t position)
{
	progress_advance((int64_t)(position - source->position));
	source->position = position;
}

/* Bounds what a power cut on the node takes from a partial. */
static int sync_partial(struct source *source)
{
	int err;

	if (!source->shared || clock_seconds() - source->synced_at < SYNC_SECONDS)
		return 0;
	err = pipeline_poll(source->worker) ?:
	      worker_check(source->worker, flashnet_sync(source->to));
	source->synced_at = clock_seconds();
	return err;
}

/* Gives the chunk for the next write, once the oldest has made room. */
int source_await_chunk(struct source *source, struct chunk **chunk)
{
	struct worker *worker = source->worker;
	int err = sync_partial(source);

	if (!err && !pipeline_next(worker)) {
		err = pipeline_wait(worker);
		pipeline_take(worker);
	}
	*chunk = pipeline_next(worker);
	return err;
}

/* Stops early at the end of the input. */
static int send_range(struct source *source, uint64_t offset, uint64_t end)
{
	struct worker *worker = source->worker;
	int err = 0;

	while (offset < end && !err) {
		size_t wanted = MIN(end - offset, settings.chunk_size - offset % settings.chunk_size);
		struct chunk *chunk;
		ssize_t length = source_await_chunk(source, &chunk) ?:
				 read_chunk(source, chunk->data, wanted, offset);

		if (length <= 0)
			return (int)length;
		pipeline_add(worker, source->to, FLASHNET_WRITE, offset, length);
		err = pace(worker, length) ?: pipeline_poll(worker) ?: interrupt_check(worker);
		offset += length;
		source_advance(source, offset);
		if (length < wanted)
			break;
	}
	return err;
}

/* Takes offsets in the local file, and leaves out what lies before its start. */
static int send_data(void *context, uint64_t offset, uint64_t end)
{
	struct source *source = context;
	uint64_t start = source->start;

	return send_range(source, MAX(offset, start) - start, MAX(end, start) - start);
}

static int send(struct source *source)
{
	struct fetch *fetch = &source->fetch;
	struct keeper keeper;
	int err;

	keeper_start(&keeper, source->to, source->start < 0);
	if (source->sized)
		err = send_missing(&source->leftover, &fetch->from, &fetch->stat, send_data, source);
	else
		err = send_range(source, 0, INT64_MAX);
	err = pipeline_finish(source->worker, err);
	keeper_stop(&keeper);
	if (err || source->start < 0)
		return err;
	if (source->sized)
		source_advance(source, fetch->stat.size - source->start);
	/* Moves the offset past the data, for other processes that share standard input. */
	lseek(fetch->from.fd, source->start + (off_t)source->position, SEEK_SET);
	return check_version(source);
}

/*
 * Reading starts at the current offset of @fd, because standard input may have been read in part.
 */
void source_init(struct source *source, struct worker *worker, int fd, const char *name)
{
	struct stat status;
	bool regular = !fstat(fd, &status) && S_ISREG(status.st_mode);

	*source = (struct source){
		.begin = begin,
		.send = send,
		.worker = worker,
		.fetch.from = { worker, name, .fd = fd },
		.start = regular ? lseek(fd, 0, SEEK_CUR) : -1,
	};
}

/*
 * Returns whether the source can be sent again. A pipe can, as long as all that was read from it is
 * still in the worker's chunks.
 */
bool source_rewind(struct source *source)
{
	source_advance(source, 0);
	return source->consumed <= PIPELINE_DEPTH * settings.chunk_size;
}
