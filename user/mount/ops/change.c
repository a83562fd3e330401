// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changes a file's attributes, size and space. For a file that is open for writing, the change
 * joins its backlog, and becomes durable with its writes. Otherwise it is durable at once.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ops.h"

static bool resizes(const struct control_request *request)
{
	return request->op == FLASHNET_OP_SETATTR && request->flags & FLASHNET_SETATTR_SIZE;
}

static void changed(struct job *job, int result)
{
	struct inode *inode = job->inode;
	const struct control_attr *attr = &job->reply.file.attr;
	bool allocates = job->request.op == FLASHNET_OP_ALLOCATE || job->request.op == FLASHNET_OP_PUNCH;

	if (allocates || resizes(&job->request))
		contents_written(inode);
	/* The kernel is about to take the size for granted, even if the rest is outdated. */
	if (!result && !attributes_learn(inode, attr, job->asked) && !job->has_strayed) {
		if (resizes(&job->request) && job->req)
			inode->attr.size = attr->size;
		else if (allocates)
			inode->attr.size = max(inode->attr.size, attr->size);
	}
	job->after_stat(job, result);
}

static void send_change(struct job *job, int result)
{
	bool defers = job->shared && job->shared->writer;

	/* It would take effect after the writes that its caller has made since it gave up. */
	if (!job->req) {
		job_end(job, 0);
		return;
	}
	result = resizes(&job->request) && !defers ? job_aim_by_name(job) : job_aim(job);
	if (result) {
		job_end(job, result);
		return;
	}
	if (defers)
		backlog_note_change(job->shared);
	if (defers && job->request.op != FLASHNET_OP_ALLOCATE && job->request.op != FLASHNET_OP_PUNCH)
		job->request.flags |= FLASHNET_DEFER;
	attributes_expire(job->inode);
	job->inode->written |= job->request.op != FLASHNET_OP_SETXATTR &&
			       (job->request.op != FLASHNET_OP_SETATTR || resizes(&job->request));
	job_call(job, changed);
}

void change_file(struct job *job, job_step *next)
{
	job->after_stat = next;
	backlog_then(job, UNTIL_SENT, send_change);
}

static void request_times(struct control_request *request, const struct stat *attr, int fields)
{
	if (fields & FUSE_SET_ATTR_ATIME_NOW)
		request->flags |= FLASHNET_SETATTR_ATIME_NOW;
	else if (fields & FUSE_SET_ATTR_ATIME)
		request->flags |= FLASHNET_SETATTR_ATIME;
	if (fields & FUSE_SET_ATTR_MTIME_NOW)
		request->flags |= FLASHNET_SETATTR_MTIME_NOW;
	else if (fields & FUSE_SET_ATTR_MTIME)
		request->flags |= FLASHNET_SETATTR_MTIME;
	request->atime_sec = attr->st_atim.tv_sec;
	request->atime_nsec = attr->st_atim.tv_nsec;
	request->mtime_sec = attr->st_mtim.tv_sec;
	request->mtime_nsec = attr->st_mtim.tv_nsec;
}

/* Archivers set the owner and group that a new file has anyway, which needs no request. */
static int request_owner(struct job *job, const struct stat *attr, int fields)
{
	const struct inode *inode = job->inode;

	if ((fields & FUSE_SET_ATTR_UID) && attr->st_uid != shown_uid(inode))
		return -EPERM;
	if (!(fields & FUSE_SET_ATTR_GID) ||
	    (attr->st_gid == shown_gid(inode) && attributes_are_fresh(inode)))
		return 0;
	job->request.flags |= attr->st_gid == settings.gid ? FLASHNET_SETATTR_OWN_GROUP :
							     FLASHNET_SETATTR_GROUP;
	job->request.gid = attr->st_gid;
	return 0;
}

/* The kernel takes the time in this reply for its own doing, and keeps its pages whatever it is. */
static void answer_setattr(struct job *job, int result)
{
	struct shared *shared = job->inode->shared;
	bool pages_are_stale = shared && shared->pages_are_stale;
	struct stat stat;
	double seconds;

	if (!result && job->req) {
		if (shared)
			shared->pages_are_stale = false;
		seconds = attributes_tell(job->inode, &stat);
		fuse_reply_attr(job_take_request(job), &stat, pages_are_stale ? 0 : seconds);
		if (pages_are_stale)
			contents_changed(job->inode);
	}
	job_end(job, result);
}

void op_setattr(fuse_req_t req, fuse_ino_t number, struct stat *attr, int fields,
		struct fuse_file_info *info)
{
	struct job *job = info ? job_on_opening(sizeof(*job), req, opening_of(info)) :
				 job_new(sizeof(*job), req, number);
	struct control_request *request;
	int err;

	if (!job)
		return;
	request = &job->request;
	request->op = FLASHNET_OP_SETATTR;
	request->flags = (fields & FUSE_SET_ATTR_MODE ? FLASHNET_SETATTR_WHOLE_MODE : 0) |
			 (fields & FUSE_SET_ATTR_SIZE ? FLASHNET_SETATTR_SIZE : 0);
	request->mode = attr->st_mode & ~S_IFMT;
	request->size = attr->st_size;
	request_times(request, attr, fields);
	err = request_owner(job, attr, fields);
	/* Another opening's handle must not lend its right to write to truncate(). */
	if (!err && resizes(request) && !info && job->shared && job->shared->writer)
		err = check_rights(job->inode, W_OK);

	if (err || !request->flags)
		answer_setattr(job, err);
	else
		change_file(job, answer_setattr);
}

void op_fallocate(fuse_req_t req, fuse_ino_t number, int mode, off_t offset, off_t length,
		  struct fuse_file_info *info)
{
	struct job *job = job_on_opening(sizeof(*job), req, opening_of(info));
	struct control_request *request = &job->request;

	request->offset = offset;
	request->length = length;
	request->op = mode & FALLOC_FL_PUNCH_HOLE ? FLASHNET_OP_PUNCH : FLASHNET_OP_ALLOCATE;
	if (request->op == FLASHNET_OP_ALLOCATE)
		request->flags = (mode & FALLOC_FL_KEEP_SIZE ? FLASHNET_ALLOCATE_KEEP_SIZE : 0) |
				 (mode & FALLOC_FL_ZERO_RANGE ? FLASHNET_ALLOCATE_ZERO : 0);
	if (mode & ~(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE | FALLOC_FL_ZERO_RANGE))
		job_end(job, -EOPNOTSUPP);
	else
		change_file(job, job_end);
}
