// SPDX-License-Identifier: GPL-2.0-only
/* The operations that change directories. None follows a link, and each is durable. */
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "ops.h"

/* Applies @change where the request's path leads, and has it synced before the reply leaves. */
int export_change_name(struct export_call *call, export_name_change *change)
{
	struct export_destination dest;
	struct file *dir;
	int err;

	err = export_lookup_parent(&call->view, &call->route, &dest);
	if (err)
		return err;
	/* Open the directory first, so that a change that was made can always be synced. */
	dir = export_open_directory(&dest.dir);
	if (IS_ERR(dir)) {
		err = PTR_ERR(dir);
		goto put;
	}
	err = mnt_want_write(dest.dir.mnt);
	if (!err) {
		err = change(call, &dest);
		mnt_drop_write(dest.dir.mnt);
	}
	call->unsynced = dir;
put:
	path_put(&dest.dir);
	return err;
}

static struct qstr name_of(const struct export_destination *dest)
{
	return (struct qstr)QSTR_INIT(dest->name, strlen(dest->name));
}

/*
 * The child's directory is locked. Mount points count as outside: if the mount belongs to another
 * namespace, the VFS would remove or rename the child, and might detach that mount.
 */
bool export_is_outside(const struct export_view *view, struct dentry *child)
{
	return !export_contains(view, child->d_parent) || d_mountpoint(child);
}

/* Looks the name up, and locks its directory until end_creating(). The dentry may be negative. */
struct dentry *export_lock_name(const struct export_view *view,
				const struct export_destination *dest)
{
	struct qstr name = name_of(dest);
	struct dentry *child = start_creating(mnt_idmap(dest->dir.mnt), dest->dir.dentry, &name);

	if (IS_ERR(child) || !export_is_outside(view, child))
		return child;
	end_creating(child);
	return ERR_PTR(-EXDEV);
}

/* Replies with the file that the request has just given a name. */
int export_describe_child(struct export_call *call, const struct export_destination *dest,
			  struct dentry *child)
{
	const struct path path = { .mnt = dest->dir.mnt, .dentry = child };

	if (!(call->request.flags & FLASHNET_LONG))
		return 0;
	return export_getattr(&call->rights, &path, &call->reply.file.attr);
}

/* Removes the file that a request has made before it failed, if that still has the name. */
void export_take_back(const struct export_view *view, const struct export_destination *dest,
		      struct dentry *made)
{
	struct dentry *child;

	if (mnt_want_write(dest->dir.mnt))
		return;
	child = export_lock_name(view, dest);
	if (child == made)
		vfs_unlink(mnt_idmap(dest->dir.mnt), d_inode(dest->dir.dentry), child, NULL);
	if (!IS_ERR(child))
		end_creating(child);
	mnt_drop_write(dest->dir.mnt);
}

static int make_directory(struct export_call *call, const struct export_destination *dest)
{
	umode_t sticky = call->request.flags & FLASHNET_LONG ? S_ISVTX : 0;
	umode_t mode = call->request.mode & (EXPORT_MODE_BITS | sticky);
	struct dentry *child;
	int err;

	err = export_creation_mode(call, &dest->dir, &mode);
	if (err)
		return err;
	child = export_lock_name(&call->view, dest);
	if (!IS_ERR(child))
		child = vfs_mkdir(mnt_idmap(dest->dir.mnt), d_inode(dest->dir.dentry), child, mode,
				  NULL);
	if (IS_ERR(child))
		return PTR_ERR(child);
	err = export_undo_umask(&dest->dir, child, mode) ?: export_describe_child(call, dest, child);
	if (err)
		vfs_rmdir(mnt_idmap(dest->dir.mnt), d_inode(dest->dir.dentry), child, NULL);
	end_creating(child);
	return err;
}

int export_op_mkdir(struct export_call *call)
{
	/* A grant's own path need not exist yet. */
	bool is_granted_name = call->view.file && !call->export->location.file;

	if (call->is_above_grant || (!*call->route.path.name && !is_granted_name))
		return -EEXIST;
	return export_change_name(call, make_directory);
}

static int remove_name(struct export_call *call, const struct export_destination *dest)
{
	struct mnt_idmap *idmap = mnt_idmap(dest->dir.mnt);
	struct inode *dir = d_inode(dest->dir.dentry), *inode;
	struct dentry *child = export_lock_name(&call->view, dest);
	int err;

	if (IS_ERR(child))
		return PTR_ERR(child);
	/* Hold the inode, so that a large file's blocks are freed after the unlock. */
	inode = d_inode(child);
	if (inode)
		ihold(inode);
	if (call->request.flags & FLASHNET_REMOVE_DIRECTORY)
		err = vfs_rmdir(idmap, dir, child, NULL);
	else
		err = vfs_unlink(idmap, dir, child, NULL);
	end_creating(child);
	iput(inode);
	return err;
}

/* The export itself is the administrator's to remove or rename. */
int export_op_remove(struct export_call *call)
{
	return *call->route.path.name ? export_change_name(call, remove_name) : -EPERM;
}

static int rename_between(struct export_call *call, const struct export_destination *from,
			  const struct export_destination *to)
{
	struct qstr old_name = name_of(from), new_name = name_of(to);
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(from->dir.mnt),
		.old_parent = from->dir.dentry,
		.new_parent = to->dir.dentry,
		.flags = (call->request.flags & FLASHNET_RENAME_NOREPLACE ? RENAME_NOREPLACE : 0) |
			 (call->request.flags & FLASHNET_RENAME_EXCHANGE ? RENAME_EXCHANGE : 0),
	};
	int err;

	if (data.flags == (RENAME_NOREPLACE | RENAME_EXCHANGE))
		return -EINVAL;
	err = start_renaming(&data, 0, &old_name, &new_name);
	if (err)
		return err;
	if (export_is_outside(&call->view, data.old_dentry) ||
	    export_is_outside(&call->view, data.new_dentry))
		err = -EXDEV;
	else if (data.flags & RENAME_NOREPLACE && d_is_positive(data.new_dentry))
		err = -EEXIST;
	else if (data.flags & RENAME_EXCHANGE && d_is_negative(data.new_dentry))
		err = -ENOENT;
	else
		err = vfs_rename(&data);
	end_renaming(&data);
	return err;
}

/* A rename is one transaction of contigfs, so syncing either directory covers both. */
static int rename_name(struct export_call *call, const struct export_destination *from)
{
	struct export_destination to;
	int err;

	err = export_lookup_parent(&call->view, &call->new_route, &to);
	if (err)
		return err;
	err = rename_between(call, from, &to);
	path_put(&to.dir);
	return err;
}

int export_op_rename(struct export_call *call)
{
	if (!*call->route.path.name || !*call->new_route.path.name)
		return -EPERM;
	return export_change_name(call, rename_name);
}
