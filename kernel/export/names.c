// SPDX-License-Identifier: GPL-2.0-only
/* The operations that change directories. None follows a name, and each is durable. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "contigfs.h"
#include "internal.h"

typedef int place_change(struct export_call *call, const struct export_place *place);

static int change_place(struct export_call *call, place_change *change)
{
	struct export_place place;
	struct file *dir;
	int err;

	err = export_lookup_place(call->export, &call->path, &place);
	if (err)
		return err;
	/* Opened first, so that a change never lacks the means to be synced. */
	dir = dentry_open(&place.dir, O_RDONLY | O_DIRECTORY | O_LARGEFILE, current_cred());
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
static bool is_outside(const struct export *export, struct dentry *child)
{
	return !export_contains(export, child->d_parent) || d_mountpoint(child);
}

/* Locks the directory, until end_creating(). The result may be negative. */
static struct dentry *lock_and_lookup(const struct export *export, const struct export_place *place)
{
	struct qstr name = name_of(place);
	struct dentry *child = start_creating(mnt_idmap(place->dir.mnt), place->dir.dentry, &name);

	if (IS_ERR(child) || !is_outside(export, child))
		return child;
	end_creating(child);
	return ERR_PTR(-EXDEV);
}

static int make_directory(struct export_call *call, const struct export_place *place)
{
	umode_t mode = call->request.mode & EXPORT_MODE_BITS;
	struct dentry *child = lock_and_lookup(call->export, place);
	int err;

	if (!IS_ERR(child))
		child = vfs_mkdir(mnt_idmap(place->dir.mnt), d_inode(place->dir.dentry), child, mode,
				  NULL);
	if (IS_ERR(child))
		return PTR_ERR(child);
	err = export_undo_umask(&place->dir, child, mode);
	end_creating(child);
	return err;
}

int export_op_mkdir(struct export_call *call)
{
	return *call->path.name ? change_place(call, make_directory) : -EEXIST;
}

static int remove_name(struct export_call *call, const struct export_place *place)
{
	struct mnt_idmap *idmap = mnt_idmap(place->dir.mnt);
	struct inode *dir = d_inode(place->dir.dentry), *inode;
	struct dentry *child = lock_and_lookup(call->export, place);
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
	return *call->path.name ? change_place(call, remove_name) : -EPERM;
}

static int rename_locked(struct renamedata *data)
{
	return data->flags && d_is_positive(data->new_dentry) ? -EEXIST : vfs_rename(data);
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
	if (is_outside(call->export, data.old_dentry) || is_outside(call->export, data.new_dentry))
		err = -EXDEV;
	else
		err = rename_locked(&data);
	end_renaming(&data);
	return err;
}

static int lookup_new_place(struct export_call *call, char *buffer, struct export_place *place)
{
	struct control_path path;
	int err;

	err = control_split_path(call->request.new_path, buffer, &path);
	if (err)
		return err;
	if (strcmp(path.export, call->export->name))
		return -EXDEV;
	return *path.name ? export_lookup_place(call->export, &path, place) : -EPERM;
}

/* A rename is one transaction of contigfs, so syncing either directory covers both. */
static int rename_name(struct export_call *call, const struct export_place *from)
{
	char *buffer = kmalloc(CONTROL_PATH_ROOM(call->request.new_path.len), GFP_KERNEL);
	struct export_place to;
	int err;

	if (!buffer)
		return -ENOMEM;
	err = lookup_new_place(call, buffer, &to);
	if (!err) {
		err = rename_between(call, from, &to);
		path_put(&to.dir);
	}
	kfree(buffer);
	return err;
}

int export_op_rename(struct export_call *call)
{
	return *call->path.name ? change_place(call, rename_name) : -EPERM;
}

/*
 * Linking the file under a spare name and renaming that could leave the spare behind in a crash.
 * So contigfs lets a temporary file be the source of a rename, within its own directory.
 */
static int give_name(struct export_call *call, const struct export_place *place)
{
	struct dentry *source = file_dentry(call->handle->file), *target;
	struct renamedata data = {
		.mnt_idmap = mnt_idmap(place->dir.mnt),
		.old_parent = place->dir.dentry,
		.old_dentry = source,
		.new_parent = place->dir.dentry,
		.flags = call->request.flags & FLASHNET_PUBLISH_NOREPLACE ? RENAME_NOREPLACE : 0,
	};
	int err;

	if (!*place->name)
		return -EISDIR;
	target = lock_and_lookup(call->export, place);
	if (IS_ERR(target))
		return PTR_ERR(target);
	data.new_dentry = target;
	if (d_inode(target) == d_inode(source))
		err = 0;	/* a client that lost the reply asks again */
	else if (READ_ONCE(source->d_parent) != place->dir.dentry || !d_unhashed(source) ||
		 d_inode(source)->i_nlink)
		err = -EINVAL;
	else
		err = rename_locked(&data);
	end_creating(target);
	return err;
}

static int set_mtime(struct file *file, s64 seconds, u32 nanoseconds)
{
	struct iattr attr = {
		.ia_valid = ATTR_MTIME | ATTR_MTIME_SET | ATTR_CTIME,
		.ia_mtime = { .tv_sec = seconds, .tv_nsec = nanoseconds },
	};
	int err;

	if (nanoseconds >= NSEC_PER_SEC)
		return -EINVAL;
	file_start_write(file);
	inode_lock(file_inode(file));
	err = notify_change(file_mnt_idmap(file), file_dentry(file), &attr, NULL);
	inode_unlock(file_inode(file));
	file_end_write(file);
	return err;
}

int export_op_publish(struct export_call *call)
{
	const struct control_request *request = &call->request;
	struct file *file = call->handle->file;
	int err;

	/* The data first: a name must never be durable without it. */
	err = vfs_fsync(file, 0);
	if (err)
		return err;
	if (contigfs_write_verifier(file_inode(file)) != request->verifier)
		return FLASHNET_ERR_LOST_WRITES;

	/* Transactions commit in order, so syncing the name covers the time too. */
	if (request->flags & FLASHNET_PUBLISH_MTIME)
		err = set_mtime(file, request->mtime_sec, request->mtime_nsec);
	return err ?: change_place(call, give_name) ?: export_op_stat(call);
}
