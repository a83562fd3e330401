// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens and releases files. Each open asks the node, by name, and so finds all that any client had
 * written before it closed the file.
 */
#include <unistd.h>

#include "ops.h"

struct open_job {
	struct job job;
	int flags;
	bool is_retry;
};

static void fill_info(struct opening *opening, struct fuse_file_info *info)
{
	struct inode *inode = opening->shared->inode;

	info->fh = (uintptr_t)opening;
	info->keep_cache = inode->pages_version == inode->version;
	opening->cleared_version = info->keep_cache ? 0 : inode->version;
	info->direct_io = opening->bypasses_cache;
}

static void reply_open(fuse_req_t req, struct opening *opening)
{
	struct fuse_file_info info = {};

	fill_info(opening, &info);
	attributes_push(opening->shared->inode);
	if (fuse_reply_open(req, &info))
		opening_free(opening);
}

static void ask_for_retry(struct job *job, struct opening *opening)
{
	const struct open_job *open = (struct open_job *)job;

	if (job->req && !open->is_retry)
		retry_expect(job, open->flags, opening);
	job_end(job, -ESTALE);
}

static void opened(struct job *job, int result)
{
	const struct open_job *open = (struct open_job *)job;
	struct inode *inode = job->inode;
	struct opening *opening;

	if (result == -ESTALE) {
		ask_for_retry(job, NULL);
		return;
	}
	if (!result && job->req) {
		attributes_learn(inode, &job->reply.file.attr, job->asked);
		opening = opening_from_reply(job, inode, open->flags);
		/* A mapping or a splice would stop at the old size, and only a lookup tells a new one. */
		if (inode->attr.size > inode->told_size && (open->flags & O_ACCMODE) != O_WRONLY &&
		    !open->is_retry) {
			ask_for_retry(job, opening);
			return;
		}
		reply_open(job_take_request(job), opening);
	}
	job_end(job, result);
}

/* A file that has no name any more can still be opened through /proc, while it is open. */
static void open_nameless(struct job *job, int flags)
{
	static const int needed[] = { R_OK, W_OK, R_OK | W_OK, R_OK | W_OK };
	int err = job->shared ? check_rights(job->inode, needed[flags & O_ACCMODE]) : -ESTALE;

	if (err) {
		job_end(job, err);
		return;
	}
	job->opened = must(file_duplicate(shared_handle(job->shared), is_for_writing(flags)));
	job->handle = job->opened;
	job->request.op = FLASHNET_OP_STAT;
	job_call(job, opened);
}

void op_open(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	struct opening *opening;
	bool is_retry = retry_end(fuse_req_ctx(req)->pid, number, info->flags, &opening);
	struct open_job *open;
	struct job *job;

	if (opening) {
		reply_open(req, opening);
		return;
	}
	open = job_new(sizeof(*open), req, number);
	if (!open)
		return;
	job = &open->job;
	open->flags = info->flags;
	open->is_retry = is_retry;

	/* The caller may have come by a name that leads to another file by now. */
	if (!is_retry && (!job->inode->name.text || state.now < job->inode->ambiguous_until)) {
		ask_for_retry(job, NULL);
	} else if (job_aim_by_name(job)) {
		open_nameless(job, open->flags);
	} else {
		request_open(job, job->inode, open->flags);
		job_call(job, opened);
	}
}

static void reply_created(struct job *job, struct inode *child, struct opening *opening)
{
	struct fuse_entry_param entry = {};
	struct fuse_file_info info = {};

	fill_info(opening, &info);
	attributes_tell_entry(child, job->asked.ms + settings.cache_ms, &entry);
	if (job->req && !fuse_reply_create(job_take_request(job), &entry, &info))
		child->lookups++;
	else
		opening_free(opening);
}

static void created(struct job *job, int result)
{
	int flags = ((struct open_job *)job)->flags;
	struct opening *opening;
	struct inode *child;

	directory_changed(job->inode);
	child = result ? NULL : entry_learn(job);
	if (!child) {
		/* Another client has just made the name. The kernel is to follow it, or check it. */
		if (result == -ELOOP || (result == -EEXIST && !(flags & O_EXCL)))
			result = -ESTALE;
		job_end(job, settle_creation(job, result ?: -EIO));
		return;
	}
	opening = opening_from_reply(job, child, flags);
	backlog_note_creation(opening->shared);
	if ((flags & O_TRUNC) && !(job->reply.flags & FLASHNET_CREATED_NEW))
		backlog_note_change(opening->shared);
	reply_created(job, child, opening);
	inode_put(child);
	job_end(job, 0);
}

/* The name becomes durable with the file's first sync, which close() asks for at the latest. */
void op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
	       struct fuse_file_info *info)
{
	struct open_job *open = job_new(sizeof(*open), req, parent);
	struct control_request *request;
	struct opening *none;

	if (!open)
		return;
	retry_end(open->job.thread, 0, 0, &none);
	open->flags = info->flags;
	job_aim_at(&open->job, open->job.inode, name);
	request = &open->job.request;
	request->op = FLASHNET_OP_CREATE;
	request->flags = (settings.dirsync ? 0 : FLASHNET_DEFER) |
			 (info->flags & O_TRUNC ? FLASHNET_CREATE_TRUNCATE : 0);
	/* The kernel checks no permission on a file that it takes for new. */
	if ((info->flags & O_EXCL) || settings.checks_permissions)
		request->flags |= FLASHNET_CREATE_EXCLUSIVE;
	request->mode = mode;
	request->umask = fuse_req_ctx(req)->umask;
	job_call(&open->job, created);
}

void op_release(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
	locks_release_opening(opening_of(info));
	opening_free(opening_of(info));
	fuse_reply_err(req, 0);
}
