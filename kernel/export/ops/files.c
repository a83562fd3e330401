// SPDX-License-Identifier: GPL-2.0-only
/* The operations that open files, and those on open files. */
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/fs.h>

#include "../registry/registry.h"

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

/* Whether the request may open @path. The VFS has more to say about a regular file. */
static int check_open(const struct export_call *call, const struct path *path)
{
	int err;

	if (call->request.flags & FLASHNET_OPEN_DIRECTORY) {
		err = export_check_directory(&call->view, path, MAY_EXEC);
		return !err && call->request.flags & FLASHNET_OPEN_WRITE ? -EISDIR : err;
	}
	err = export_check_regular(path->dentry);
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

/* With @id, only that very file will do. */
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

	return IS_ERR(file) ? PTR_ERR(file) : export_handle_open(call, file, writable);
}

static struct file *find_in_client(struct export_call *call, bool writable)
{
	struct file *file = NULL;
	struct session *other;

	for_each_sibling(other, call->session, 0) {
		file = export_handles_find_file(other, call->export, &call->request.id, writable);
		if (file) {
			session_put(other);
			break;
		}
	}
	return file;
}

/* The file may have left the export with its directory, so the way to it starts at its mount. */
static int check_kept(const struct export_call *call, const struct path *path)
{
	int err = check_open(call, path);

	if (err || !call->view.world_readable)
		return err;
	return export_everybody_reaches(path->mnt->mnt_root, path->dentry);
}

int export_op_reopen(struct export_call *call)
{
	bool writable = call->request.flags & FLASHNET_OPEN_WRITE;
	struct file *file = open_path(call, &call->request.id, writable);
	int err;

	if (!IS_ERR(file))
		return export_handle_open(call, file, writable);

	err = PTR_ERR(file);
	file = find_in_client(call, writable);
	if (!file)
		return err;
	err = check_kept(call, &file->f_path);
	if (!err)
		return export_handle_open(call, file, writable);
	fput(file);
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
	this_cpu_inc(call->export->counters->keys.syncs);
	return vfs_fsync(call->handle->file, 0) ?: describe(call);
}

int export_op_close(struct export_call *call)
{
	int err;

	if (export_handle_must_wait(call->handle))
		return CALL_LATER;
	err = export_op_stat(call);
	export_handle_close(call->session, call->request.handle);
	return err;
}
