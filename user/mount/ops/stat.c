// SPDX-License-Identifier: GPL-2.0-only
/* The requests that describe a file, or the pool. */
#include <sys/statvfs.h>
#include <unistd.h>

#include "ops.h"

#define BLOCK_SIZE	4096
/* A longer target of a link is not cached. */
#define SHORT_LINK	255

static void stat_answered(struct job *job, int result)
{
	struct shared *shared = job->shared;

	if (!result)
		attributes_learn(job->inode, &job->reply.file.attr, job->asked);
	/* The file has gone, but only since it was looked up for this call, or opened. */
	else if (result == -ESTALE && (shared ? !!shared->snapshot : job->may_stray))
		result = 0;
	job->inode->looked_up_at = 0;
	job->after_stat(job, result);
}

static void send_stat(struct job *job, int result)
{
	result = job_aim(job);
	job->request.op = FLASHNET_OP_STAT;
	if (result)
		job->after_stat(job, result);
	else
		job_call(job, stat_answered);
}

void stat_now(struct job *job, job_step *next)
{
	job->after_stat = next;
	backlog_then(job, UNTIL_SENT, send_stat);
}

void stat_if_stale(struct job *job, job_step *next)
{
	if (attributes_are_fresh(job->inode))
		next(job, 0);
	else
		stat_now(job, next);
}

static void send_attributes(fuse_req_t req, struct inode *inode)
{
	struct stat stat;
	double seconds = attributes_tell(inode, &stat);

	fuse_reply_attr(req, &stat, seconds);
}

static void reply_attributes(struct job *job, int result)
{
	if (result == -ENOENT && job->inode->is_directory && job->inode->number != FUSE_ROOT_ID) {
		job->inode->attr.details.links = 0;
		result = 0;
	}
	if (!result && job->req)
		send_attributes(job_take_request(job), job->inode);
	job_end(job, result);
}

/* With @info the kernel asks for a read, which needs only the size. stat() needs the times too. */
void op_getattr(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	struct inode *inode = inode_find(number);
	struct job *job;

	if (inode && attributes_are_fresh(inode) && (info || !inode->written)) {
		send_attributes(req, inode);
		return;
	}
	job = job_new(sizeof(*job), req, number);
	if (job)
		stat_now(job, reply_attributes);
}

int check_rights(const struct inode *inode, int mask)
{
	static_assert(R_OK == 4 && W_OK == 2 && X_OK == 1);

	if ((mask & W_OK) && !(inode->attr.flags & FLASHNET_ATTR_WRITABLE))
		return -EROFS;
	return mask & ~inode->attr.details.rights ? -EACCES : 0;
}

struct access_job {
	struct job job;
	int mask;
};

static void answer_access(struct job *job, int result)
{
	job_end(job, result ?: check_rights(job->inode, ((struct access_job *)job)->mask));
}

void op_access(fuse_req_t req, fuse_ino_t number, int mask)
{
	struct access_job *access = job_new(sizeof(*access), req, number);

	if (!access)
		return;
	access->mask = mask;
	stat_if_stale(&access->job, answer_access);
}

static void link_read(struct job *job, int length)
{
	if (length > FLASHNET_MAX_PATH)
		length = -EIO;
	if (length >= 0 && job->req) {
		job->tail[length] = '\0';
		if (length <= SHORT_LINK && !job->has_strayed && !job->inode->link_text)
			job->inode->link_text = strdup(job->tail);
		fuse_reply_readlink(job_take_request(job), job->tail);
	}
	job_end(job, length);
}

void op_readlink(fuse_req_t req, fuse_ino_t number)
{
	struct job *job = job_new(sizeof(*job), req, number);
	int err;

	if (!job)
		return;
	if (job->inode->link_text)
		fuse_reply_readlink(job_take_request(job), job->inode->link_text);
	err = job->req ? job_aim_by_name(job) : 0;
	if (err || !job->req) {
		job_end(job, err);
		return;
	}
	job->request.op = FLASHNET_OP_READLINK;
	job->tail = must(malloc(FLASHNET_MAX_DATA));
	job_call(job, link_read);
}

static void space_told(struct job *job, int result)
{
	const struct control_space *space = &job->reply.space;
	const struct statvfs statvfs = {
		.f_bsize = BLOCK_SIZE,
		.f_frsize = BLOCK_SIZE,
		.f_blocks = space->bytes / BLOCK_SIZE,
		.f_bfree = space->free_bytes / BLOCK_SIZE,
		.f_bavail = space->free_bytes / BLOCK_SIZE,
		.f_files = space->files,
		.f_ffree = space->free_files,
		.f_namemax = FLASHNET_MAX_NAME,
	};

	if (!result && job->req)
		fuse_reply_statfs(job_take_request(job), &statvfs);
	job_end(job, result);
}

void op_statfs(fuse_req_t req, fuse_ino_t number)
{
	struct job *job = job_new(sizeof(*job), req, FUSE_ROOT_ID);

	/* The space of a removed file comes back when its handle is closed. */
	closer_send();
	job_aim_by_name(job);
	job->request.op = FLASHNET_OP_STATFS;
	job_call(job, space_told);
}
