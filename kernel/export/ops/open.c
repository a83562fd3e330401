// SPDX-License-Identifier: GPL-2.0-only
/* OPEN and REOPEN. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mount.h>

#include "ops.h"

static bool wants_write(const struct export_call *call)
{
	return call->request.flags & FLASHNET_OPEN_WRITE;
}

/* Whether the request may open @path. For a regular file, the open itself checks the rest. */
static int check_open(const struct export_call *call, const struct path *path)
{
	int err;

	if (call->request.flags & FLASHNET_OPEN_DIRECTORY) {
		err = export_check_directory(&call->view, path, MAY_EXEC);
		return !err && wants_write(call) ? -EISDIR : err;
	}
	err = export_expect_regular(path->dentry);
	if (err || !call->view.world_readable)
		return err;
	return export_everybody_may(d_inode(path->dentry), MAY_READ);
}

static struct file *open_found(struct export_call *call, const struct path *path)
{
	int err = check_open(call, path);
	struct file *file;

	if (err)
		return ERR_PTR(err);
	if (d_is_dir(path->dentry))
		return export_open_directory(path);
	file = export_open_regular(path, wants_write(call));
	if (file == ERR_PTR(-EACCES) && call->request.flags & FLASHNET_OPEN_AS_OWNER &&
	    export_acts_as_owner(&call->rights, path))
		return export_open_again(path, wants_write(call));
	return file;
}

/* Returns 0, -EROFS or a status. */
static int check_may_write(const struct export_call *call)
{
	if (!wants_write(call) || export_writable(&call->rights))
		return 0;
	if (call->rights.access->flags & FLASHNET_EXPORT_WRITE)
		return FLASHNET_ERR_NOT_GRANTED;
	return -EROFS;
}

static struct file *open_path(struct export_call *call)
{
	struct file *file;
	struct path path;
	int err;

	err = export_lookup(&call->view, &call->route, &path);
	if (err)
		return ERR_PTR(err);
	file = open_found(call, &path);
	path_put(&path);
	return file;
}

int export_op_open(struct export_call *call)
{
	bool fetches = call->request.flags & FLASHNET_OPEN_FETCH;
	int refusal = check_may_write(call);
	struct file *file;

	if (fetches && call->request.flags & (FLASHNET_OPEN_WRITE | FLASHNET_OPEN_DIRECTORY))
		return -EINVAL;
	if (refusal)
		return refusal;
	file = open_path(call);
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (!fetches || !export_fetch(call, file))
		return export_reply_with_handle(call, file, wants_write(call));
	__fput_sync(file);
	return 0;
}

static struct file *find_in_session(struct export_call *call)
{
	struct file *file = NULL;
	struct export_conn *other;

	for_each_sibling(other, call->conn, 0) {
		file = export_handles_find_file(other, call->export, call->rights.grant,
						call->is_above_grant ? NULL : &call->view,
						&call->request.id, wants_write(call));
		if (file) {
			conn_put(other);
			break;
		}
	}
	return file;
}

/*
 * The export may have had another user when the file was opened. The file's directory may have been
 * moved out of the export, so the check for everybody starts at the mount's root.
 */
static int check_kept(const struct export_call *call, const struct file *kept)
{
	const struct path *path = &kept->f_path;
	int err = check_open(call, path);

	if (!err && !export_same_user(kept->f_cred, call->rights.access->cred))
		err = export_check_openable(&call->view, path, wants_write(call));
	if (err || !call->view.world_readable)
		return err;
	return export_everybody_reaches(path->mnt->mnt_root, path->dentry);
}

/* A file that no path leads to any more may still be open elsewhere in the client's session. */
static struct file *reopen(struct export_call *call)
{
	struct file *file, *kept;
	int err;

	call->route.target = &call->request.id;
	file = call->is_above_grant ? ERR_PTR(-ESTALE) : open_path(call);
	kept = IS_ERR(file) ? find_in_session(call) : NULL;
	if (!kept)
		return file;
	err = check_kept(call, kept);
	if (!err)
		return kept;
	fput(kept);
	return ERR_PTR(err);
}

int export_op_reopen(struct export_call *call)
{
	const struct control_request *request = &call->request;
	int err = check_may_write(call);
	struct file *file;

	if (err)
		return err;
	file = reopen(call);
	err = IS_ERR(file) ? PTR_ERR(file) : export_reply_with_handle(call, file, wants_write(call));
	if (err)
		return err;
	call->conn->may_have_unnamed = true;
	if (request->old_handle &&
	    export_locks_take_over(call->conn, xa_load(&call->conn->handles, call->opened),
				   request->serial, request->old_handle))
		call->reply.flags = FLASHNET_REOPENED_SAME;
	return 0;
}
