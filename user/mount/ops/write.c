// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes, and the requests that make them durable. A write's error comes later than its answer. The
 * next write reports it once, and every close() does until an fsync() has.
 */
#include "ops.h"

struct write_job {
	struct job job;
	struct opening *opening;	/* valid only while the job has its request */
	int lock_error;
	size_t length;
};

static struct write_job *job_through(fuse_req_t req, const struct fuse_file_info *info)
{
	struct write_job *write = job_on_opening(sizeof(*write), req, opening_of(info));

	write->opening = opening_of(info);
	return write;
}

static int take_write_error(struct opening *opening)
{
	if (!opening->error || opening->write_was_refused)
		return 0;
	opening->write_was_refused = true;
	opening->error_was_told = true;
	return opening->error;
}

static void answer_write(struct job *job, int result)
{
	struct write_job *write = (struct write_job *)job;

	result = job->req ? take_write_error(write->opening) ?: job->failure : 0;
	if (!result && job->req)
		fuse_reply_write(job_take_request(job), write->length);
	job_end(job, result);
}

static void throttle(struct job *job, int result)
{
	backlog_throttle(job, answer_write);
}

void op_write(fuse_req_t req, fuse_ino_t number, const char *bytes, size_t size, off_t offset,
	      struct fuse_file_info *info)
{
	struct write_job *write = job_through(req, info);
	struct job *job = &write->job;
	/* Pages of a mapping come through any opening, and their error reaches only the mapping. */
	int flags = info->writepage ? O_DIRECT : info->flags;
	int err = info->writepage ? 0 : take_write_error(write->opening);

	if (err || !size) {
		job_end(job, err);
		return;
	}
	write->length = size;
	job->accepted = flags & O_DSYNC ? 0 : size;
	job->must_not_repeat = flags & O_APPEND;
	if (flags & O_APPEND)
		backlog_append(job->shared, bytes, size);
	else
		backlog_write(job->shared, bytes, size, offset);

	if (flags & O_DSYNC)
		backlog_then(job, UNTIL_SYNCED, answer_write);
	else if (flags & O_DIRECT)
		backlog_then(job, UNTIL_ARRIVED, throttle);
	else
		throttle(job, 0);
}

static void answer_flush(struct job *job, int result)
{
	struct write_job *write = (struct write_job *)job;
	struct opening *opening = write->opening;

	if (job->req && opening->syncs_on_close) {
		result = opening->error ?: job->failure;
		opening->error_was_told = true;
	}
	job_end(job, result ?: write->lock_error);
}

static void sync_on_close(struct job *job, int result)
{
	struct write_job *write = (struct write_job *)job;

	write->lock_error = result;
	if (job->req && write->opening->syncs_on_close)
		backlog_then(job, UNTIL_SYNCED, answer_flush);
	else
		answer_flush(job, 0);
}

/* Each close() of a writer syncs. Otherwise a write that failed later could tell nobody. */
void op_flush(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	struct opening *opening = opening_of(info);
	struct write_job *write;

	opening_note_use(opening);
	if (!opening->syncs_on_close && LIST_EMPTY(&opening->shared->lockers)) {
		fuse_reply_err(req, 0);
		return;
	}
	write = job_through(req, info);
	write->job.is_closing = true;
	locks_release_owner(&write->job, info->lock_owner, sync_on_close);
}

static void answer_fsync(struct job *job, int result)
{
	struct opening *opening = ((struct write_job *)job)->opening;

	if (job->req) {
		result = opening->error ?: job->failure;
		opening->error = 0;
	}
	job_end(job, result);
}

void op_fsync(fuse_req_t req, fuse_ino_t number, int only_data, struct fuse_file_info *info)
{
	backlog_then(&job_through(req, info)->job, UNTIL_SYNCED, answer_fsync);
}

static void sync_next_creation(struct job *job, int result)
{
	struct shared *synced = job->shared;

	if (synced) {
		result = synced->backlog.creation_error;
		shared_put(synced);
	}
	job->shared = result ? NULL : backlog_find_creation(job->asked.ms);
	if (!job->shared) {
		job_end(job, result);
		return;
	}
	shared_get(job->shared);
	backlog_then(job, UNTIL_SYNCED, sync_next_creation);
}

/* All names are durable already, but for those of new files that are still open. */
void op_fsyncdir(fuse_req_t req, fuse_ino_t number, int only_data, struct fuse_file_info *info)
{
	struct job *job = job_new(sizeof(*job), req, number);

	if (!job)
		return;
	job->asked = this_moment();
	sync_next_creation(job, 0);
}
