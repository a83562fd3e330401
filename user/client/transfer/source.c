// SPDX-License-Identifier: GPL-2.0-only
/* Sends one version of a local file, or all that a pipe gives, into a remote file. */
#include <poll.h>
#include <time.h>

#include "copy.h"

/*
 * Reading starts at the current offset of @fd, because standard input may have been read in part.
 */
void source_init(struct source *source, int fd, const char *name)
{
	struct stat status;
	bool regular = !fstat(fd, &status) && S_ISREG(status.st_mode);

	*source = (struct source){
		.fd = fd,
		.name = name,
		.start = regular ? lseek(fd, 0, SEEK_CUR) : -1,
	};
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * A write in the same clock tick as the previous one may leave the file's times unchanged. Waiting
 * for the next tick makes every later write visible.
 */
static void await_next_tick(const struct stat *stat)
{
	struct timespec now, tick;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (same_time(now, stat->st_ctim) && !clock_getres(CLOCK_REALTIME_COARSE, &tick))
		nanosleep(&tick, NULL);
}

/* Notes the version that source_send() is to send. */
int source_begin(struct worker *worker, struct source *source)
{
	const struct stat *stat = &source->stat;

	if (fstat(source->fd, &source->stat))
		return worker_fail_local(worker, source->name);
	if (source->start < 0)
		return 0;
	/* Files in /proc and /sys have sizes that mean nothing, and no blocks. */
	source->sized = stat->st_size > source->start &&
			(stat->st_blocks || stat->st_size > sysconf(_SC_PAGESIZE));
	await_next_tick(stat);
	return 0;
}

static int fail_changed(struct worker *worker, struct source *source)
{
	return worker_fail(worker, -ESTALE, "%s: the file changed while it was read", source->name);
}

/* Compares the change time too, which catches a writer that has set the modification time back. */
static int check_unchanged(struct worker *worker, struct source *source)
{
	const struct stat *before = &source->stat;
	struct stat now;

	if (fstat(source->fd, &now))
		return worker_fail_local(worker, source->name);
	if (now.st_size != before->st_size || !same_time(now.st_mtim, before->st_mtim) ||
	    !same_time(now.st_ctim, before->st_ctim))
		return fail_changed(worker, source);
	return 0;
}

/*
 * Waits for input, and meanwhile keeps the writes in flight going, so that a slow producer does not
 * stall them.
 */
static int await_input(struct worker *worker, struct source *source)
{
	struct pollfd fds[] = {
		{ .fd = source->fd, .events = POLLIN },
		{ .fd = -1, .events = POLLIN },
		{ .fd = interrupt_fd(), .events = POLLIN },
	};
	int err = 0;

	while (!err && !fds[0].revents) {
		/* If the library cannot get a descriptor, the writes wait until there is input. */
		fds[1].fd = worker->in_flight ? flashnet_poll_fd(worker->session) : -1;
		if (poll(fds, 3, -1) < 0 && errno != EINTR)
			return worker_fail_local(worker, source->name);
		if (fds[2].revents)
			err = interrupt_check(worker);
		else if (fds[1].revents)
			err = pipeline_poll(worker);
	}
	return err;
}

static ssize_t read_pipe(struct worker *worker, struct source *source, char *data, size_t length,
			 uint64_t offset)
{
	/* On a later attempt, the chunk still holds what was read into it. */
	if (offset < source->consumed)
		return (ssize_t)MIN(length, source->consumed - offset);
	while (!source->ended) {
		ssize_t result = await_input(worker, source);

		if (result)
			return result;
		result = read(source->fd, data, length);
		if (result >= 0) {
			source->consumed += result;
			source->ended = !result;
			return result;
		}
		if (errno != EINTR && errno != EAGAIN)
			return worker_fail_local(worker, source->name);
	}
	return 0;
}

static ssize_t read_file(struct worker *worker, struct source *source, char *data, size_t length,
			 uint64_t offset)
{
	ssize_t result = TEMP_FAILURE_RETRY(pread(source->fd, data, length,
						  source->start + (off_t)offset));

	if (result < 0)
		return worker_fail_local(worker, source->name);
	return !result && source->sized ? fail_changed(worker, source) : result;
}

/* Returns how much it read, which is less than @length only at the end. */
static ssize_t read_chunk(struct worker *worker, struct source *source, char *data, size_t length,
			  uint64_t offset)
{
	size_t done = 0;
	ssize_t more;

	do {
		more = (source->start < 0 ? read_pipe : read_file)(worker, source, data + done,
								   length - done, offset + done);
		if (more < 0)
			return more;
		done += more;
	} while (more && done < length);
	return (ssize_t)done;
}

static void advance(struct source *source, uint64_t position)
{
	progress_advance((int64_t)(position - source->position));
	source->position = position;
}

/* Stops early at the end of the input. */
static int send_range(struct worker *worker, struct source *source, struct flashnet_file *file,
		      uint64_t offset, uint64_t end)
{
	int err = 0;

	while (offset < end && !err) {
		size_t wanted = MIN(end - offset, CHUNK_SIZE - offset % CHUNK_SIZE);
		struct chunk *chunk = pipeline_next(worker);
		ssize_t length;

		if (!chunk) {
			err = pipeline_wait(worker);
			pipeline_take(worker);
			continue;
		}
		length = read_chunk(worker, source, chunk->data, wanted, offset);
		if (length <= 0)
			return (int)length;
		pipeline_add(worker, file, FLASHNET_WRITE, offset, length);
		err = pipeline_poll(worker) ?: interrupt_check(worker);
		offset += length;
		advance(source, offset);
		if (length < wanted)
			break;
	}
	return err;
}

static int send_extents(struct worker *worker, struct source *source, struct flashnet_file *file)
{
	off_t size = source->stat.st_size, end = source->start;
	int err = 0;

	while (end < size && !err) {
		off_t data = lseek(source->fd, end, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			break;
		data = MAX(data, end);
		end = lseek(source->fd, data, SEEK_HOLE);
		if (end <= data || end > size)
			end = size;
		err = send_range(worker, source, file, data - source->start, end - source->start);
	}
	if (!err)
		advance(source, size - source->start);
	return err;
}

/* Leaves the length in @position. A hole at the end is not sent. */
int source_send(struct worker *worker, struct source *source, struct flashnet_file *file)
{
	struct keeper keeper;
	int err;

	keeper_start(&keeper, file, source->start < 0);
	err = source->sized ? send_extents(worker, source, file) :
			      send_range(worker, source, file, 0, INT64_MAX);
	err = pipeline_finish(worker, err);
	keeper_stop(&keeper);
	if (err || source->start < 0)
		return err;
	/* Moves the offset past the data, for other processes that share standard input. */
	lseek(source->fd, source->start + (off_t)source->position, SEEK_SET);
	return check_unchanged(worker, source);
}

/*
 * Returns whether the source can be sent again. A pipe can, as long as all that was read from it is
 * still in the worker's chunks.
 */
bool source_rewind(struct source *source)
{
	advance(source, 0);
	return source->consumed <= PIPELINE_DEPTH * CHUNK_SIZE;
}
