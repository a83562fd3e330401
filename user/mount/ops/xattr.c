// SPDX-License-Identifier: GPL-2.0-only
/* Extended attributes and ACLs. */
#include <sys/xattr.h>

#include "ops.h"

struct xattr_job {
	struct job job;
	size_t room;			/* 0 asks only for the length */
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The kernel asks for security.capability before each write, and ls for three names a file. */
static bool is_known_missing(const struct inode *inode, const char *name)
{
	if (*name && !starts_with(name, "user.") && !starts_with(name, "system.posix_acl_"))
		return true;
	return inode && attributes_are_fresh(inode) &&
	       inode->attr.details.facts & FLASHNET_DETAIL_NO_XATTRS;
}

static void value_read(struct job *job, int length)
{
	size_t room = ((struct xattr_job *)job)->room;

	if (length >= 0 && room && length > room)
		length = -ERANGE;
	if (length >= 0 && job->req && room)
		fuse_reply_buf(job_take_request(job), job->tail, length);
	else if (length >= 0 && job->req)
		fuse_reply_xattr(job_take_request(job), length);
	job_end(job, length);
}

/* The empty name stands for the list of names. */
static void read_value(fuse_req_t req, fuse_ino_t number, const char *name, size_t room)
{
	struct xattr_job *xattr = job_new(sizeof(*xattr), req, number);
	struct job *job;
	int err;

	if (!xattr)
		return;
	job = &xattr->job;
	xattr->room = room;
	if (is_known_missing(job->inode, name)) {
		value_read(job, *name ? -ENODATA : 0);
		return;
	}
	err = job_aim(job);
	if (err) {
		job_end(job, err);
		return;
	}
	job->request.op = FLASHNET_OP_GETXATTR;
	job->request.text = copy_string(name, strlen(name));
	job->tail = must(malloc(FLASHNET_MAX_DATA));
	job_call(job, value_read);
}

void op_getxattr(fuse_req_t req, fuse_ino_t number, const char *name, size_t size)
{
	if (is_known_missing(NULL, name))
		fuse_reply_err(req, ENODATA);
	else
		read_value(req, number, name, size);
}

void op_listxattr(fuse_req_t req, fuse_ino_t number, size_t size)
{
	read_value(req, number, "", size);
}

/* An ACL changes the mode too, which the kernel knows only if it checks permissions itself. */
static void value_stored(struct job *job, int result)
{
	job->inode->untold = true;
	attributes_push(job->inode);
	job_end(job, result == -EFBIG ? -E2BIG : settle_creation(job, result));
}

static void store(fuse_req_t req, fuse_ino_t number, const char *name, const char *value,
		  size_t size, u16 flags)
{
	struct job *job = job_new(sizeof(*job), req, number);

	if (!job)
		return;
	job->request.op = FLASHNET_OP_SETXATTR;
	job->request.flags = flags;
	job->request.text = copy_string(name, strlen(name));
	job->request.data = copy_string(value, size);
	change_file(job, value_stored);
}

void op_setxattr(fuse_req_t req, fuse_ino_t number, const char *name, const char *value, size_t size,
		 int flags)
{
	store(req, number, name, value, size,
	      (flags & XATTR_CREATE ? FLASHNET_SETXATTR_CREATE : 0) |
	      (flags & XATTR_REPLACE ? FLASHNET_SETXATTR_REPLACE : 0));
}

void op_removexattr(fuse_req_t req, fuse_ino_t number, const char *name)
{
	store(req, number, name, "", 0, FLASHNET_SETXATTR_REMOVE);
}
