// SPDX-License-Identifier: GPL-2.0-only
/* The requests that change directories. Each is durable when it is answered. */
#include <sys/stat.h>

#include "ops.h"

/* A job that involves a second inode. */
struct pair_job {
	struct job job;
	struct inode *other;
};

static struct job *job_on_name(size_t size, fuse_req_t req, fuse_ino_t parent, const char *name,
			       u16 op)
{
	struct job *job = job_new(size, req, parent);

	if (job) {
		job_aim_at(job, job->inode, name);
		job->request.op = op;
	}
	return job;
}

static void made(struct job *job, int result)
{
	directory_changed(job->inode);
	entry_answered(job, settle_creation(job, result));
}

static void make(struct job *job, mode_t mode)
{
	job->request.mode = mode;
	job->request.umask = fuse_req_ctx(job->req)->umask;
	job_call(job, made);
}

void op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
	struct job *job = job_on_name(sizeof(*job), req, parent, name, FLASHNET_OP_MKDIR);

	if (job)
		make(job, mode);
}

void op_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
	struct job *job = job_on_name(sizeof(*job), req, parent, name, FLASHNET_OP_MKNODE);

	if (job && S_ISREG(mode)) {
		job->request.op = FLASHNET_OP_CREATE;
		job->request.flags = FLASHNET_CREATE_EXCLUSIVE;
	}
	if (job)
		make(job, mode);
}

void op_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
	struct job *job = job_on_name(sizeof(*job), req, parent, name, FLASHNET_OP_MKNODE);

	if (!job)
		return;
	job->request.text = copy_string(target, strlen(target));
	job->request.mode = S_IFLNK;
	job_call(job, made);
}

static void linked(struct job *job, int result)
{
	struct inode *file = ((struct pair_job *)job)->other;

	if (result == -ESTALE)
		inode_drop_name(file);
	/* Writes that are still gathered here keep the reply from counting, but its links do. */
	if (!result && control_same_file(&file->attr.id, &job->reply.file.attr.id))
		file->attr.details.links = job->reply.file.attr.details.links;
	file->fresh_until = 0;
	made(job, result);
	inode_put(file);
}

void op_link(fuse_req_t req, fuse_ino_t number, fuse_ino_t parent, const char *name)
{
	struct job *job = job_on_name(sizeof(struct pair_job), req, parent, name, FLASHNET_OP_LINK);
	struct inode *file = inode_find(number);

	if (!job)
		return;
	if (!file || !file->name.text) {
		job_end(job, -ESTALE);
		return;
	}
	((struct pair_job *)job)->other = inode_get(file);
	job_aim_second_at(job, &file->name.parent, file->name.text);
	job->request.target = file->attr.id;
	job_call(job, linked);
}

/* A file that is open must be open on the node too before it loses its name. */
static void hold_if_open(const struct inode *parent, const char *name)
{
	struct inode *inode = inode_named(parent, name);

	if (inode && inode->shared)
		shared_hold(inode->shared);
}

static void give_name(struct inode *inode, const struct inode *parent, const char *name)
{
	if (!inode)
		return;
	attributes_expire(inode);
	if (parent) {
		if (inode_set_name(inode, parent, name) && inode->shared)
			shared_follow_name(inode->shared);
		return;
	}
	inode_drop_name(inode);
	if (inode->attr.details.links == 1 || inode->is_directory)
		inode->entry_until = 0;
}

static void removed(struct job *job, int result)
{
	if (result == -ENOENT && job->was_in_doubt)
		result = 0;
	if (!result || result == -ENOENT)
		give_name(inode_named(job->inode, name_in(job->request.path)), NULL, NULL);
	directory_changed(job->inode);
	job_end(job, result);
}

static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name, u16 flags)
{
	struct job *job = job_on_name(sizeof(*job), req, parent, name, FLASHNET_OP_REMOVE);

	if (!job)
		return;
	hold_if_open(job->inode, name);
	/* A handle that only awaits its CLOSE would keep the file's space taken. */
	closer_send();
	job->request.flags = flags;
	job_call(job, removed);
}

void op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	remove_name(req, parent, name, 0);
}

void op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	remove_name(req, parent, name, FLASHNET_REMOVE_DIRECTORY);
}

static void renamed(struct job *job, int result)
{
	struct inode *from = job->inode, *to = ((struct pair_job *)job)->other;
	const char *old_name = name_in(job->request.path), *new_name = name_in(job->request.new_path);
	struct inode *moved = inode_named(from, old_name), *replaced = inode_named(to, new_name);

	if (!result) {
		give_name(replaced, job->request.flags & FLASHNET_RENAME_EXCHANGE ? from : NULL,
			  old_name);
		give_name(moved, to, new_name);
	}
	directory_changed(from);
	directory_changed(to);
	inode_put(to);
	job_end(job, result == -ENOENT && job->was_in_doubt ? -EIO : settle_creation(job, result));
}

void op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
	       const char *new_name, unsigned int flags)
{
	struct job *job = job_on_name(sizeof(struct pair_job), req, parent, name, FLASHNET_OP_RENAME);
	struct inode *to = inode_find(new_parent);
	struct control_id start;

	if (!job)
		return;
	if (!to || (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE))) {
		job_end(job, to ? -EINVAL : -ESTALE);
		return;
	}
	hold_if_open(job->inode, name);
	hold_if_open(to, new_name);
	((struct pair_job *)job)->other = inode_get(to);
	start = inode_as_start(to);
	job_aim_second_at(job, &start, new_name);
	job->request.flags = (flags & RENAME_NOREPLACE ? FLASHNET_RENAME_NOREPLACE : 0) |
			     (flags & RENAME_EXCHANGE ? FLASHNET_RENAME_EXCHANGE : 0);
	job_call(job, renamed);
}
