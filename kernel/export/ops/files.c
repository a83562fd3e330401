// SPDX-License-Identifier: GPL-2.0-only
/* The operations that open files, and those on open files. */
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/fs.h>

#include "ops.h"

/* Makes a handle for @file, and describes it in the reply. Always takes over the reference. */
int export_reply_with_handle(struct export_call *call, struct file *file, bool writable)
{
	struct control_file *reply = &call->reply.file;
	int err = export_handle_open(call->conn, call->export, file, writable, reply);

	if (!err)
		call->opened = reply->handle;
	return err;
}

int export_op_stat(struct export_call *call)
{
	struct control_attr *attr = &call->reply.file.attr;

	if (call->handle)
		return export_getattr(call->export, &call->handle->file->f_path, attr);
	if (call->export)
		return export_stat(&call->view, &call->route, attr);
	attr->type = FLASHNET_TYPE_DIRECTORY;
	attr->mode = 0555;
	return 0;
}

/* Whether the request may open @path. For a regular file, the open itself checks the rest. */
static int check_open(const struct export_call *call, const struct path *path)
{
	int err;

	if (call->request.flags & FLASHNET_OPEN_DIRECTORY) {
		err = export_check_directory(&call->view, path, MAY_EXEC);
		return !err && call->request.flags & FLASHNET_OPEN_WRITE ? -EISDIR : err;
	}
	err = export_expect_regular(path->dentry);
	if (err || !call->view.world_readable)
		return err;
	return export_everybody_may(d_inode(path->dentry), MAY_READ);
}

static struct file *open_found(struct export_call *call, const struct path *path, bool writable)
{
	int err = check_open(call, path);

	if (err)
		return ERR_PTR(err);
	return d_is_dir(path->dentry) ? export_open_directory(path) :
					export_open_regular(path, writable);
}

/* With @id, the path must still lead to that very file. */
static struct file *open_path(struct export_call *call, const struct control_id *id, bool writable)
{
	struct file *file;
	struct path path;
	int err;

	if (writable && !export_writable(call->export))
		return ERR_PTR(-EROFS);
	err = export_lookup(&call->view, &call->route, &path);
	if (id && (err == -ENOENT || err == -ENOTDIR))
		err = -ESTALE;
	if (err)
		return ERR_PTR(err);
	if (id && !export_is_file(d_inode(path.dentry), id))
		file = ERR_PTR(-ESTALE);
	else
		file = open_found(call, &path, writable);
	path_put(&path);
	return file;
}

int export_op_open(struct export_call *call)
{
	bool writable = call->request.flags & FLASHNET_OPEN_WRITE;
	struct file *file = open_path(call, NULL, writable);

	return IS_ERR(file) ? PTR_ERR(file) : export_reply_with_handle(call, file, writable);
}

/* A file that no path leads to any more may still be open elsewhere in the client's session. */
static struct file *find_in_session(struct export_call *call, bool writable)
{
	struct file *file = NULL;
	struct export_conn *other;

	for_each_sibling(other, call->conn, 0) {
		file = export_handles_find_file(other, call->export, &call->request.id, writable);
		if (file) {
			conn_put(other);
			break;
		}
	}
	return file;
}

/* The file's directory may have been moved out of the export, so check from the mount's root. */
static int check_kept(const struct export_call *call, const struct path *path)
{
	int err = check_open(call, path);

	if (err || !call->view.world_readable)
		return err;
	return export_everybody_reaches(path->mnt->mnt_root, path->dentry);
}

static struct file *reopen(struct export_call *call, bool writable)
{
	struct file *by_path = open_path(call, &call->request.id, writable);
	struct file *kept;
	int err;

	if (!IS_ERR(by_path))
		return by_path;
	kept = find_in_session(call, writable);
	if (!kept)
		return by_path;
	err = check_kept(call, &kept->f_path);
	if (!err)
		return kept;
	fput(kept);
	return ERR_PTR(err);
}

int export_op_reopen(struct export_call *call)
{
	bool writable = call->request.flags & FLASHNET_OPEN_WRITE;
	struct file *file = reopen(call, writable);
	int err = IS_ERR(file) ? PTR_ERR(file) : export_reply_with_handle(call, file, writable);

	call->conn->may_have_unnamed |= !err;
	return err;
}

static int describe(struct export_call *call)
{
	export_handle_describe(call->handle, &call->reply.file);
	return export_op_stat(call);
}

int export_op_resize(struct export_call *call)
{
	const struct control_request *request = &call->request;

	return export_resize(call->handle->file, request->size,
			     request->flags & FLASHNET_RESIZE_GROW,
			     request->flags & FLASHNET_RESIZE_RESERVE) ?: describe(call);
}

int export_op_punch(struct export_call *call)
{
	const struct control_request *request = &call->request;

	if (request->offset > S64_MAX || request->length > S64_MAX)
		return -EFBIG;
	return vfs_fallocate(call->handle->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			     request->offset, request->length) ?: describe(call);
}

int export_op_sync(struct export_call *call)
{
	this_cpu_inc(call->export->counters->rkeys.syncs);
	return vfs_fsync(call->handle->file, 0) ?: describe(call);
}

int export_op_close(struct export_call *call)
{
	int err;

	if (export_handle_must_wait(call->handle))
		return CALL_LATER;
	err = export_op_stat(call);
	export_handle_close(call->conn, call->request.handle);
	return err;
}
