// SPDX-License-Identifier: GPL-2.0-only
/*
 * PUBLISH gives a temporary file its name, and replaces any file that had the name. Linking it
 * under a spare name and renaming that could leave the spare behind in a crash. So contigfs lets a
 * temporary file be the source of a rename, within the directory in which it was made.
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
			     struct dentry *target)
{
	struct inode *inode = d_inode(file->dentry);
	struct iattr undo = {
		.ia_valid = ATTR_MTIME | ATTR_MTIME_SET,
		.ia_mtime = inode_get_mtime(inode),
	};
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(file->mnt),
		.old_parent = target->d_parent,
		.old_dentry = file->dentry,
		.new_parent = target->d_parent,
		.new_dentry = target,
		.flags = call->request.flags & FLASHNET_PUBLISH_NOREPLACE ? RENAME_NOREPLACE : 0,
	};
	int err;

	err = set_requested_mtime(call, file);
	if (err)
		return err;
	err = vfs_rename(&data);
	if (err && !inode->i_nlink && call->request.flags & FLASHNET_PUBLISH_MTIME)
		export_set_attributes(file, &undo);
	return err;
}

static int rename_narrowed(const struct export_call *call, const struct path *file,
			   struct dentry *target)
{
	struct export_permissions own;
	int err;

	err = export_permissions_get(file, &own);
	if (err)
		return err;
	err = export_permissions_narrow(file, &own, target) ?:
	      rename_with_mtime(call, file, target);
	if (err && !d_inode(file->dentry)->i_nlink)
		export_permissions_set(file, &own);
	posix_acl_release(own.acl);
	return err;
}

/* The directory of @target is locked. */
static int take_name(const struct export_call *call, const struct path *file, struct dentry *target)
{
	struct dentry *source = file->dentry;
	u16 flags = call->request.flags;

	/* The file has the name already: the client has lost the reply, and asks again. */
	if (d_inode(target) == d_inode(source))
		return set_requested_mtime(call, file);
	if (!d_unhashed(source) || d_inode(source)->i_nlink)
		return -EINVAL;
	if (READ_ONCE(source->d_parent) != target->d_parent)
		return export_contains(&call->view, source) ? -EINVAL : -ESTALE;
	if (d_is_positive(target) && flags & FLASHNET_PUBLISH_NOREPLACE)
		return -EEXIST;
	if (d_is_dir(target))
		return -EISDIR;

	if (d_is_negative(target) || d_is_symlink(target) || flags & FLASHNET_PUBLISH_KEEP_MODE)
		return rename_with_mtime(call, file, target);
	return rename_narrowed(call, file, target);
}

static int give_name(struct export_call *call, const struct export_destination *dest)
{
	const struct path file = {
		.mnt = dest->dir.mnt,
		.dentry = file_dentry(call->handle->file),
	};
	struct dentry *target;
	int err;

	if (!*dest->name)
		return -EISDIR;
	target = export_lock_name(&call->view, dest);
	if (IS_ERR(target))
		return PTR_ERR(target);
	err = take_name(call, &file, target);
	end_creating(target);
	return err;
}

int export_op_publish(struct export_call *call)
{
	struct file *file = call->handle->file;
	int err;

	/* Sync the data first, so that the name is never durable without it. */
	err = vfs_fsync(file, 0);
	if (err)
		return err;
	if (contigfs_write_verifier(file_inode(file)) != call->request.verifier)
		return FLASHNET_ERR_LOST_WRITES;
	return export_change_name(call, give_name) ?: export_op_stat(call);
}
