// SPDX-License-Identifier: GPL-2.0-only
/* The operations that change directories. None follows a name, and each is durable. */
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "../registry/registry.h"

/* Applies @change where the request's path leads, and has it synced before the reply leaves. */
int export_change_place(struct export_call *call, export_place_change *change)
{
	struct export_place place;
	struct file *dir;
	int err;

	err = export_lookup_place(&call->view, &call->route, &place);
	if (err)
		return err;
	/* Opened first, so that a change never lacks the means to be synced. */
	dir = export_open_directory(&place.dir);
	if (IS_ERR(dir)) {
		err = PTR_ERR(dir);
		goto put;
	}
	err = mnt_want_write(place.dir.mnt);
	if (!err) {
		err = change(call, &place);
		mnt_drop_write(place.dir.mnt);
	}
	if (err)
		__fput_sync(dir);
	else
		call->unsynced = dir;
put:
	path_put(&place.dir);
	return err;
}

static struct qstr name_of(const struct export_place *place)
{
	return (struct qstr)QSTR_INIT(place->name, strlen(place->name));
}

/* The child's directory is locked. The VFS would detach a mount of another namespace here. */
static bool is_outside(const struct export_view *view, struct dentry *child)
{
	return !export_contains(view, child->d_parent) || d_mountpoint(child);
}

/* Locks the directory, until end_creating(). The result may be negative. */
struct dentry *export_lock_name(const struct export_view *view, const struct export_place *place)
{
	struct qstr name = name_of(place);
	struct dentry *child = start_creating(mnt_idmap(place->dir.mnt), place->dir.dentry, &name);

	if (IS_ERR(child) || !is_outside(view, child))
		return child;
	end_creating(child);
	return ERR_PTR(-EXDEV);
}

/* Removes the file that a request has made before it failed, if that still has the name. */
void export_take_back(const struct export_view *view, const struct export_place *place,
		      struct dentry *made)
{
	struct dentry *child;

	if (mnt_want_write(place->dir.mnt))
		return;
	child = export_lock_name(view, place);
	if (child == made)
		vfs_unlink(mnt_idmap(place->dir.mnt), d_inode(place->dir.dentry), child, NULL);
	if (!IS_ERR(child))
		end_creating(child);
	mnt_drop_write(place->dir.mnt);
}

static int make_directory(struct export_call *call, const struct export_place *place)
{
	umode_t mode = call->request.mode & EXPORT_MODE_BITS;
	struct dentry *child = export_lock_name(&call->view, place);
	int err;

	if (!IS_ERR(child))
		child = vfs_mkdir(mnt_idmap(place->dir.mnt), d_inode(place->dir.dentry), child, mode,
				  NULL);
	if (IS_ERR(child))
		return PTR_ERR(child);
	err = export_undo_umask(&place->dir, child, mode);
	if (err)
		vfs_rmdir(mnt_idmap(place->dir.mnt), d_inode(place->dir.dentry), child, NULL);
	end_creating(child);
	return err;
}

int export_op_mkdir(struct export_call *call)
{
	return *call->route.path.name ? export_change_place(call, make_directory) : -EEXIST;
}

static int remove_name(struct export_call *call, const struct export_place *place)
{
	struct mnt_idmap *idmap = mnt_idmap(place->dir.mnt);
	struct inode *dir = d_inode(place->dir.dentry), *inode;
	struct dentry *child = export_lock_name(&call->view, place);
	int err;

	if (IS_ERR(child))
		return PTR_ERR(child);
	/* Held, so that a large file's blocks are not freed under the directory's lock. */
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
	return *call->route.path.name ? export_change_place(call, remove_name) : -EPERM;
}

static int rename_between(struct export_call *call, const struct export_place *from,
			  const struct export_place *to)
{
	struct qstr old_name = name_of(from), new_name = name_of(to);
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(from->dir.mnt),
		.old_parent = from->dir.dentry,
		.new_parent = to->dir.dentry,
		.flags = call->request.flags & FLASHNET_RENAME_NOREPLACE ? RENAME_NOREPLACE : 0,
	};
	int err;

	err = start_renaming(&data, 0, &old_name, &new_name);
	if (err)
		return err;
	if (is_outside(&call->view, data.old_dentry) || is_outside(&call->view, data.new_dentry))
		err = -EXDEV;
	else if (data.flags && d_is_positive(data.new_dentry))
		err = -EEXIST;
	else
		err = vfs_rename(&data);
	end_renaming(&data);
	return err;
}

/* A rename is one transaction of contigfs, so syncing either directory covers both. */
static int rename_name(struct export_call *call, const struct export_place *from)
{
	struct export_place to;
	int err;

	err = export_lookup_place(&call->view, &call->new_route, &to);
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
	return export_change_place(call, rename_name);
}
