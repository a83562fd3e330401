// SPDX-License-Identifier: GPL-2.0-only
/* The plain operations on open files, STAT and STATFS. */
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/statfs.h>

#include "ops.h"

/* Makes a handle for @file, and describes it in the reply. Always takes over the reference. */
int export_reply_with_handle(struct export_call *call, struct file *file, bool writable)
{
	struct control_file *reply = &call->reply.file;
	int err = export_handle_open(call->conn, call->export, &call->rights, file, writable,
				     reply);

	if (!err)
		call->opened = reply->handle;
	return err;
}

/* A directory that is only passed through: the list of exports, or one above a grant's path. */
void export_describe_waypoint(struct control_attr *attr)
{
	attr->type = FLASHNET_TYPE_DIRECTORY;
	attr->mode = 0555;
	attr->details.format = S_IFDIR;
}

int export_op_stat(struct export_call *call)
{
	struct control_attr *attr = &call->reply.file.attr;

	if (call->handle)
		return export_getattr(&call->rights, &call->handle->file->f_path, attr);
	if (call->export && !call->is_above_grant)
		return export_stat(&call->view, &call->route, attr);
	export_describe_waypoint(attr);
	return 0;
}

/* Applies @action to the request's open file, or else to the one that its path leads to. */
int export_act_on_file(struct export_call *call, export_file_action *action)
{
	struct path path;
	int err;

	if (call->handle)
		return action(call, &call->handle->file->f_path);
	err = export_lookup(&call->view, &call->route, &path);
	if (err)
		return err;
	err = action(call, &path);
	path_put(&path);
	return err;
}

static int describe_space(struct export_call *call, const struct path *path)
{
	struct kstatfs space;
	int err = vfs_statfs(path, &space);

	if (err)
		return err;
	call->reply.space = (struct control_space){
		.bytes = space.f_blocks * space.f_bsize,
		.free_bytes = space.f_bavail * space.f_bsize,
		.files = space.f_files,
		.free_files = space.f_ffree,
	};
	return 0;
}

int export_op_statfs(struct export_call *call)
{
	return call->is_above_grant ? describe_space(call, &call->view.root) :
				      export_act_on_file(call, describe_space);
}

/* Replies with the request's own open file. */
int export_describe(struct export_call *call)
{
	export_handle_describe(call->handle, &call->reply.file);
	return export_op_stat(call);
}

int export_op_resize(struct export_call *call)
{
	const struct control_request *request = &call->request;

	return export_resize(call->handle->file, request->size,
			     request->flags & FLASHNET_RESIZE_GROW,
			     request->flags & FLASHNET_RESIZE_RESERVE) ?: export_describe(call);
}

/* A grant of a range cannot change the size of a file, which its other users rely on. */
bool export_grows_past_grant(const struct export_call *call)
{
	const struct control_request *request = &call->request;

	return export_has_range(&call->rights) &&
	       request->offset + request->length > i_size_read(file_inode(call->handle->file));
}

static int allocate(struct export_call *call, int mode)
{
	const struct control_request *request = &call->request;
	int err = 0;

	if (request->offset > S64_MAX || request->length > S64_MAX)
		return -EFBIG;
	if (!export_covers_bytes(&call->rights, request->offset, request->length) ||
	    (!(mode & FALLOC_FL_KEEP_SIZE) && export_grows_past_grant(call)))
		return FLASHNET_ERR_NOT_GRANTED;
	if (!(mode & FALLOC_FL_PUNCH_HOLE))
		err = export_check_room(&call->handle->file->f_path, request->length);
	return err ?: vfs_fallocate(call->handle->file, mode, request->offset, request->length) ?:
	       export_describe(call);
}

int export_op_punch(struct export_call *call)
{
	return allocate(call, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
}

int export_op_allocate(struct export_call *call)
{
	u16 flags = call->request.flags;

	return allocate(call, (flags & FLASHNET_ALLOCATE_KEEP_SIZE ? FALLOC_FL_KEEP_SIZE : 0) |
			      (flags & FLASHNET_ALLOCATE_ZERO ? FALLOC_FL_ZERO_RANGE : 0));
}

int export_op_sync(struct export_call *call)
{
	this_cpu_inc(call->export->counters->rkeys.syncs);
	return vfs_fsync(call->handle->file, 0) ?: export_describe(call);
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
