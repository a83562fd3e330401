// SPDX-License-Identifier: GPL-2.0-only
/*
 * PUBLISH gives a file its name, and replaces any file that had the name. The file is a temporary
 * one, or with MOVE one that was written under another name.
 *
 * Linking a temporary file under a spare name and renaming that could leave the spare behind in a
 * crash. So contigfs lets it be the source of a rename, within the directory in which it was made.
 */
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/posix_acl.h>

#include "contigfs.h"
#include "ops.h"

static int set_requested_mtime(const struct export_call *call, const struct path *file)
{
	struct iattr attr = {};

	if (!(call->request.flags & FLASHNET_PUBLISH_MTIME))
		return 0;
	return export_request_mtime(&call->request, &attr) ?: export_set_attributes(file, &attr);
}

/* Transactions commit in order, so syncing the name covers what was set before it. */
static int rename_with_mtime(const struct export_call *call, const struct path *file,
			     struct renamedata *data)
{
	struct inode *inode = d_inode(file->dentry);
	unsigned int links = inode->i_nlink;
	struct iattr undo = {
		.ia_valid = ATTR_MTIME | ATTR_MTIME_SET,
		.ia_mtime = inode_get_mtime(inode),
	};
	int err;

	err = set_requested_mtime(call, file);
	if (err)
		return err;
	err = vfs_rename(data);
	if (err && inode->i_nlink == links && call->request.flags & FLASHNET_PUBLISH_MTIME)
		export_set_attributes(file, &undo);
	return err;
}

static int rename_narrowed(const struct export_call *call, const struct path *file,
			   struct renamedata *data)
{
	unsigned int links = d_inode(file->dentry)->i_nlink;
	struct export_permissions own;
	int err;

	err = export_permissions_get(file, &own);
	if (err)
		return err;
	err = export_permissions_narrow(file, &own, data->new_dentry) ?:
	      rename_with_mtime(call, file, data);
	if (err && d_inode(file->dentry)->i_nlink == links)
		export_permissions_set(file, &own);
	posix_acl_release(own.acl);
	return err;
}

/* The directories of both dentries are locked. */
static int take_name(const struct export_call *call, const struct path *file,
		     struct renamedata *data)
{
	struct dentry *target = data->new_dentry;
	u16 flags = call->request.flags;

	if (d_is_positive(target) && flags & FLASHNET_PUBLISH_NOREPLACE)
		return -EEXIST;
	if (d_is_dir(target))
		return -EISDIR;

	data->flags = flags & FLASHNET_PUBLISH_NOREPLACE ? RENAME_NOREPLACE : 0;
	if (d_is_negative(target) || d_is_symlink(target) || flags & FLASHNET_PUBLISH_KEEP_MODE)
		return rename_with_mtime(call, file, data);
	return rename_narrowed(call, file, data);
}

/* Whether the file has the name already: the client has lost the reply, and asks again. */
static bool is_repeated(const struct path *file, const struct dentry *target)
{
	return d_inode(target) == d_inode(file->dentry);
}

static int name_temporary(struct export_call *call, const struct path *file,
			  const struct export_destination *dest)
{
	struct dentry *source = file->dentry, *target = export_lock_name(&call->view, dest);
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(file->mnt),
		.old_parent = dest->dir.dentry,
		.old_dentry = source,
		.new_parent = dest->dir.dentry,
		.new_dentry = target,
	};
	int err;

	if (IS_ERR(target))
		return PTR_ERR(target);
	if (is_repeated(file, target))
		err = set_requested_mtime(call, file);
	else if (!d_unhashed(source) || d_inode(source)->i_nlink)
		err = -EINVAL;
	else if (READ_ONCE(source->d_parent) != target->d_parent)
		err = export_contains(&call->view, source) ? -EINVAL : -ESTALE;
	else
		err = take_name(call, file, &data);
	end_creating(target);
	return err;
}

static int move_locked(struct export_call *call, const struct path *file, struct renamedata *data)
{
	if (export_is_outside(&call->view, data->new_dentry))
		return -EXDEV;
	if (is_repeated(file, data->new_dentry))
		return set_requested_mtime(call, file);
	if (data->old_dentry != file->dentry || export_is_outside(&call->view, data->old_dentry))
		return -ESTALE;
	/* Its permissions may change, and must not under another name. */
	if (d_inode(file->dentry)->i_nlink != 1)
		return -EINVAL;
	return export_gives_privilege(file->dentry) ? -EPERM : take_name(call, file, data);
}

/* Renames the very file that is open, and never one that has taken its old name. */
static int move_named(struct export_call *call, const struct path *file,
		      const struct export_destination *dest)
{
	struct qstr old_name, new_name = QSTR_INIT(dest->name, strlen(dest->name));
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(file->mnt),
		.new_parent = dest->dir.dentry,
	};
	struct name_snapshot snapshot;
	int err = -ESTALE;

	/* In an export of one file, any other name is outside. */
	if (call->view.file)
		return -EXDEV;
	data.old_parent = dget_parent(file->dentry);
	take_dentry_name_snapshot(&snapshot, file->dentry);
	old_name = snapshot.name;
	if (!d_unhashed(file->dentry) && export_contains(&call->view, data.old_parent))
		err = start_renaming(&data, 0, &old_name, &new_name);
	if (!err) {
		err = move_locked(call, file, &data);
		end_renaming(&data);
	} else if (err == -ENOENT) {
		err = -ESTALE;
	}
	release_dentry_name_snapshot(&snapshot);
	dput(data.old_parent);
	return err;
}

static int give_name(struct export_call *call, const struct export_destination *dest)
{
	const struct path file = {
		.mnt = dest->dir.mnt,
		.dentry = file_dentry(call->handle->file),
	};

	if (!*dest->name)
		return -EISDIR;
	if (call->request.flags & FLASHNET_PUBLISH_MOVE)
		return move_named(call, &file, dest);
	return name_temporary(call, &file, dest);
}

int export_op_publish(struct export_call *call)
{
	struct file *file = call->handle->file;
	int err;

	/*
	 * The name must never be durable without the data. With DEFER it is enough that the data is
	 * in the map, because transactions commit in order.
	 */
	err = call->request.flags & FLASHNET_DEFER ? file_write_and_wait(file) : vfs_fsync(file, 0);
	if (err)
		return err;
	if (contigfs_write_verifier(file_inode(file)) != call->request.verifier)
		return FLASHNET_ERR_LOST_WRITES;
	err = export_change_name(call, give_name) ?: export_op_stat(call);
	if (!err && call->request.flags & FLASHNET_PUBLISH_CLOSE)
		export_handle_close(call->conn, call->request.handle);
	return err;
}
