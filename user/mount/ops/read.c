// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads, and reading ahead. The kernel asks for 128 KiB at most unless a program bypasses its cache,
 * and only root can raise that. So the daemon follows each run of reads by itself, whichever thread
 * or page fault they come from, and fetches a long run in extents of 1 MiB.
 */
#include <unistd.h>

#include "ops.h"

#define EXTENT_BYTES	SZ_1M
/* What the first read of a file fetches. */
#define OPENING_BYTES	SZ_128K
/* A run that has come this far is fetched in extents. */
#define SHORT_RUN	SZ_64K
/* After a run this long, the next one in the file is expected to be long too. */
#define LONG_RUN	SZ_512K
/* From this length on, a quarter as much as a run has had is fetched ahead of it. */
#define STREAMING_RUN	SZ_4M
#define MOST_AHEAD	SZ_8M
/* A run goes on across a gap this wide, which the kernel may have had in its cache. */
#define RUN_GAP		SZ_128K
#define RUN_COUNT	32
#define MOST_TRUST	4
#define MAX_PARTS	4

/* The latest runs of reads in a file. */
struct streams {
	struct run {
		u64 next;
		u64 length;
	} runs[RUN_COUNT];
	unsigned int oldest;
	unsigned int trust;		/* that a new run will be long */
	bool met_error;			/* so reading ahead would fail again, and end the connection */
};

struct read_job {
	struct job job;
	u64 offset;
	size_t length;
	bool is_exact;			/* it uses no kept extent, and leaves none */
	bool is_direct;			/* by O_DIRECT */
	u64 run;			/* bytes of its run that came before it */
	unsigned int part_count;
	struct extent *parts[MAX_PARTS];
};

/* Returns the length of the read's run before it. */
static u64 follow_run(struct streams *streams, u64 offset, size_t length)
{
	struct run *run = streams->runs;
	u64 before;

	while (run != streams->runs + RUN_COUNT && (!run->length || offset - run->next > RUN_GAP))
		run++;
	if (run == streams->runs + RUN_COUNT) {
		run = &streams->runs[streams->oldest++ % RUN_COUNT];
		streams->trust -= streams->trust && run->length && run->length < LONG_RUN;
		run->length = 0;
	}
	before = run->length;
	run->length += length;
	run->next = offset + length;
	streams->trust += streams->trust < MOST_TRUST && before < LONG_RUN && run->length >= LONG_RUN;
	return before;
}

static void fetched(struct task *task, s64 result)
{
	struct extent *extent = container_of(task, struct extent, task);
	struct shared *shared = extent->shared;

	extent->is_ready = true;
	extent->result = backlog_was_missing(shared, extent->resends) ? -EAGAIN : result;
	if (extent->result < 0 && extent->result != -EAGAIN && extent->is_kept)
		shared->streams->met_error = true;
	if (extent->result < 0)
		extent_drop(extent);
	jobs_wake_all(&extent->waiters);
	extent_put(extent);
	shared_put(shared);
}

/* Returns a reference. */
static struct extent *fetch(struct shared *shared, u64 offset, size_t length, bool keep)
{
	struct extent *extent = extent_new(offset, length);
	int err;

	extent->task.done = fetched;
	extent->shared = shared_get(shared);
	extent->resends = shared->backlog.resends;
	if (keep)
		extent_keep(&shared->extents, extent);
	err = task_submit(&extent_get(extent)->task, (struct flashnet_request){
		.opcode = FLASHNET_READ,
		.file = shared_handle(shared),
		.offset = offset,
		.buffer = extent->bytes,
		.length = length,
	});
	if (err)
		fetched(&extent->task, err);
	return extent;
}

/* How much may be fetched at @offset on a guess, up to @wanted. */
static size_t room_at(struct shared *shared, u64 offset, size_t wanted)
{
	u64 end = min3(offset + wanted, shared->inode->attr.size,
		       extent_after(&shared->extents, offset));

	if (end <= offset || shared->streams->met_error || !extents_make_room(end - offset))
		return 0;
	return end - offset;
}

static size_t guess_length(const struct read_job *read)
{
	if (read->run >= SHORT_RUN || (read->job.shared->streams->trust && read->length >= SHORT_RUN))
		return EXTENT_BYTES;
	return read->offset ? 0 : OPENING_BYTES;
}

static void find_parts(struct read_job *read)
{
	struct shared *shared = read->job.shared;
	u64 at = read->offset, end = at + read->length;

	while (at < end) {
		struct extent *extent = read->is_exact ? NULL : extent_at(&shared->extents, at);

		if (extent && (read->part_count < MAX_PARTS - 1 || extent_end(extent) >= end)) {
			extent_get(extent);
		} else {
			size_t guess = read->is_exact ? 0 : room_at(shared, at, guess_length(read));

			extent = fetch(shared, at, max_t(size_t, guess, end - at), guess > end - at);
		}
		read->parts[read->part_count++] = extent;
		at = extent_end(extent);
	}
}

static void read_ahead(struct shared *shared, u64 at, u64 run)
{
	u64 end = at + min_t(u64, run / 4, MOST_AHEAD);

	while (at < end) {
		struct extent *extent = extent_at(&shared->extents, at);
		size_t length = extent ? extent_end(extent) - at : room_at(shared, at, EXTENT_BYTES);

		if (!length)
			return;
		if (!extent)
			extent_put(fetch(shared, at, length, true));
		at += length;
	}
}

static void put_parts(struct read_job *read)
{
	while (read->part_count)
		extent_put(read->parts[--read->part_count]);
}

/* A part that is short ends where the file does. */
static void reply_bytes(struct read_job *read)
{
	u64 at = read->offset, end = at + read->length;
	struct iovec iov[MAX_PARTS];
	int count = 0;

	for (unsigned int i = 0; i < read->part_count; i++) {
		struct extent *extent = read->parts[i];
		u64 stop = min(end, extent->offset + extent->result);

		if (at < extent->offset || at >= stop)
			break;
		iov[count++] = (struct iovec){ extent->bytes + (at - extent->offset), stop - at };
		extent->served += stop - at;
		if (extent->served >= extent->length)
			extent_drop(extent);
		at = stop;
	}
	fuse_reply_iov(job_take_request(&read->job), iov, count);
}

static void use_snapshot(struct read_job *read)
{
	put_parts(read);
	read->parts[read->part_count++] = extent_get(read->job.shared->snapshot);
}

static void begin_read(struct job *job, int result);

static void collect_parts(struct job *job, int result)
{
	struct read_job *read = (struct read_job *)job;

	for (unsigned int i = 0; i < read->part_count && job->req && !result; i++) {
		if (!read->parts[i]->is_ready) {
			job_wait_on(&read->parts[i]->waiters, job, collect_parts);
			return;
		}
		result = (int)min_t(s64, read->parts[i]->result, 0);
	}
	/* A damaged block further on in an extent must not fail this read. */
	if (result == -EAGAIN || (result && !read->is_exact)) {
		read->is_exact = true;
		put_parts(read);
		backlog_then(job, UNTIL_SENT, begin_read);
		return;
	}
	if (result == -ESTALE && job->shared->snapshot) {
		use_snapshot(read);
		result = 0;
	}
	if (!result && job->req)
		reply_bytes(read);
	put_parts(read);
	job_end(job, result);
}

static void begin_read(struct job *job, int result)
{
	struct read_job *read = (struct read_job *)job;
	struct shared *shared = job->shared;
	u64 size = job->inode->attr.size;

	/* The kernel has heard of no larger size. Asking past it would cost a round trip. */
	if (!read->is_direct)
		read->length = min_t(u64, read->length, max(size, read->offset) - read->offset);
	find_parts(read);
	if (!read->is_exact && read->run >= STREAMING_RUN)
		read_ahead(shared, read->offset + read->length, read->run);
	collect_parts(job, 0);
}

static void read_behind_writes(struct job *job, int result)
{
	if (result)
		job_end(job, result);
	else
		backlog_then(job, UNTIL_SENT, begin_read);
}

void op_read(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
	     struct fuse_file_info *info)
{
	struct read_job *read = job_on_opening(sizeof(*read), req, opening_of(info));
	struct shared *shared = read->job.shared;

	opening_note_use(opening_of(info));
	read->offset = offset;
	read->length = size;
	read->is_direct = info->flags & O_DIRECT;
	read->is_exact = read->is_direct || state.has_range;
	if (shared->snapshot && shared->snapshot_version == shared->inode->version) {
		use_snapshot(read);
		collect_parts(&read->job, 0);
		return;
	}
	if (!shared->streams)
		shared->streams = must(calloc(1, sizeof(*shared->streams)));
	if (!read->is_exact)
		read->run = follow_run(shared->streams, offset, size);
	/* The kernel checks the attributes only before it reads from its cache. */
	if (opening_of(info)->bypasses_cache)
		stat_if_stale(&read->job, read_behind_writes);
	else
		read_behind_writes(&read->job, 0);
}
