// SPDX-License-Identifier: GPL-2.0-only
/* Finds data and holes. */
#include <unistd.h>

#include "ops.h"

struct seek_job {
	struct job job;
	u64 offset;
	int whence;
	unsigned int resends;
	struct flashnet_extent found;
};

static void find_extent(struct job *job, int result);

static void answer(struct seek_job *seek, int count)
{
	bool is_in_data = count > 0 && seek->found.offset == seek->offset;
	u64 place = seek->found.offset;

	if (seek->whence == SEEK_HOLE)
		place = is_in_data ? place + seek->found.length : seek->offset;
	if (!count && (seek->whence == SEEK_DATA || seek->offset >= seek->job.inode->attr.size))
		count = -ENXIO;
	if (count >= 0 && seek->job.req)
		fuse_reply_lseek(job_take_request(&seek->job), (off_t)place);
	job_end(&seek->job, count);
}

static void extent_found(struct task *task, s64 result)
{
	struct seek_job *seek = container_of(task, struct seek_job, job.task);

	if (backlog_was_missing(seek->job.shared, seek->resends))
		backlog_then(&seek->job, UNTIL_SENT, find_extent);
	else
		answer(seek, (int)result);
}

static void find_extent(struct job *job, int result)
{
	struct seek_job *seek = (struct seek_job *)job;
	u64 size = job->inode->attr.size;

	/* A snapshot counts as data throughout. */
	if (job->shared->snapshot) {
		seek->found = (struct flashnet_extent){ seek->offset, size - seek->offset };
		answer(seek, seek->offset < size);
		return;
	}
	seek->resends = job->shared->backlog.resends;
	job->task.done = extent_found;
	result = task_await(&job->task,
			    start_extents(shared_handle(job->shared), seek->offset, &seek->found, 1));
	if (result)
		job_end(job, result);
}

void op_lseek(fuse_req_t req, fuse_ino_t number, off_t offset, int whence,
	      struct fuse_file_info *info)
{
	struct seek_job *seek = job_on_opening(sizeof(*seek), req, opening_of(info));

	seek->offset = offset;
	seek->whence = whence;
	if (offset < 0)
		job_end(&seek->job, -ENXIO);
	else
		backlog_then(&seek->job, UNTIL_SENT, find_extent);
}
