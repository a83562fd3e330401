// SPDX-License-Identifier: GPL-2.0-only
/* The operations that open files, and those on open files. */
#include <linux/cred.h>
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/posix_acl.h>
#include <linux/statfs.h>

#include "internal.h"

/* How often CREATE tries for a name that others keep making and removing. */
#define CREATE_ATTEMPTS	8

int export_op_stat(struct export_call *call)
{
	struct control_attr *attr = &call->reply.file.attr;
	struct export_place place;
	int err;

	if (call->handle)
		return export_getattr(call->export, &call->handle->file->f_path, attr);
	if (!call->export) {
		attr->type = FLASHNET_TYPE_DIRECTORY;
		attr->mode = 0555;
		return 0;
	}
	err = export_lookup_place(call->export, &call->path, &place);
	if (err)
		return err;
	err = export_stat(call->export, &place, attr);
	path_put(&place.dir);
	return err;
}

/* With @id, only that very file will do. */
static struct file *open_path(struct export_call *call, const struct control_id *id, bool writable)
{
	struct file *file;
	struct path path;
	int err;

	if (writable && !export_writable(call->export))
		return ERR_PTR(-EROFS);
	err = export_lookup(call->export, &call->path, &path);
	if (id && (err == -ENOENT || err == -ENOTDIR))
		err = -ESTALE;
	if (err)
		return ERR_PTR(err);
	if (id && !export_is_file(d_inode(path.dentry), id))
		file = ERR_PTR(-ESTALE);
	else
		file = export_open_regular(&path, writable);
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

int export_op_reopen(struct export_call *call)
{
	bool writable = call->request.flags & FLASHNET_OPEN_WRITE;
	struct file *file = open_path(call, &call->request.id, writable);

	if (IS_ERR(file))
		file = find_in_client(call, writable) ?: file;
	return IS_ERR(file) ? PTR_ERR(file) : export_handle_open(call, file, writable);
}

static int set_size_locked(struct file *file, loff_t size)
{
	struct iattr attr = {
		.ia_valid = ATTR_SIZE | ATTR_MTIME | ATTR_CTIME | ATTR_FILE,
		.ia_size = size,
		.ia_file = file,
	};

	if (IS_APPEND(file_inode(file)) || IS_IMMUTABLE(file_inode(file)))
		return -EPERM;
	return file_remove_privs(file) ?:
	       notify_change(file_mnt_idmap(file), file_dentry(file), &attr, NULL);
}

/* As ftruncate(), which goes by the open file, not by the permission bits. */
static int set_size(struct file *file, loff_t size, bool grow_only)
{
	struct inode *inode = file_inode(file);
	int err = 0;

	file_start_write(file);
	inode_lock(inode);
	if (size > i_size_read(inode) || (size < i_size_read(inode) && !grow_only))
		err = set_size_locked(file, size);
	inode_unlock(inode);
	file_end_write(file);
	return err;
}

/* A reservation that fails must not keep the space that it took on the way. */
static int reserve_space(struct file *file, loff_t size)
{
	struct inode *inode = file_inode(file);
	struct kstatfs space;
	struct kstat stat;
	int err;

	err = vfs_statfs(&file->f_path, &space) ?:
	      vfs_getattr(&file->f_path, &stat, STATX_BLOCKS, AT_STATX_SYNC_AS_STAT);
	if (err)
		return err;
	if (size > (stat.blocks << SECTOR_SHIFT) + space.f_bavail * space.f_bsize)
		return -ENOSPC;
	err = vfs_fallocate(file, 0, 0, size);
	if (err) {
		file_start_write(file);
		inode_lock(inode);
		set_size_locked(file, i_size_read(inode));
		inode_unlock(inode);
		file_end_write(file);
	}
	return err;
}

static int resize(struct file *file, u64 size, bool grow_only, bool reserve)
{
	int err;

	if (size > file_inode(file)->i_sb->s_maxbytes)
		return -EFBIG;
	err = reserve && size ? reserve_space(file, size) : 0;
	return err ?: set_size(file, size, grow_only);
}

/*
 * A work item has init's umask, which is none of the client's business. It does not apply under
 * a default ACL. The caller has write access to the mount.
 */
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode)
{
	struct iattr attr = { .ia_valid = ATTR_MODE };
	struct inode *inode = d_inode(child);
	const struct cred *saved;
	struct posix_acl *acl;
	struct cred *cred;
	int err;

	if (!(mode & current_umask()))
		return 0;
	acl = get_inode_acl(d_inode(dir->dentry), ACL_TYPE_DEFAULT);
	if (IS_ERR(acl))
		return PTR_ERR(acl);
	if (acl) {
		posix_acl_release(acl);
		return 0;
	}
	/* The VFS would take an inherited setgid bit from one who is not in the group. */
	cred = prepare_creds();
	if (!cred)
		return -ENOMEM;
	cap_raise(cred->cap_effective, CAP_FSETID);
	saved = override_creds(cred);
	inode_lock(inode);
	attr.ia_mode = inode->i_mode | mode;
	err = notify_change(mnt_idmap(dir->mnt), child, &attr, NULL);
	inode_unlock(inode);
	revert_creds(saved);
	put_cred(cred);
	return err;
}

/* Passes on an error in place of a file. */
static struct file *give_mode(const struct path *dir, struct file *file, umode_t mode)
{
	int err;

	if (IS_ERR(file))
		return file;
	file_start_write(file);
	err = export_undo_umask(dir, file_dentry(file), mode);
	file_end_write(file);
	if (!err)
		return file;
	__fput_sync(file);
	return ERR_PTR(err);
}

/* Refuses now what PUBLISH would refuse after the whole transfer. */
static int check_destination(struct export_call *call, const struct export_place *place)
{
	struct path path;
	int err;

	err = export_lookup_name(call->export, place, &path);
	if (err)
		return err == -ENOENT ? 0 : err;
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		err = -EEXIST;
	else if (d_is_dir(path.dentry))
		err = -EISDIR;
	path_put(&path);
	return err;
}

static struct file *create_temporary(struct export_call *call, const struct export_place *place,
				     umode_t mode)
{
	const struct path *dir = &place->dir;
	struct file *file;
	int err;

	err = check_destination(call, place) ?: mnt_want_write(dir->mnt);
	if (err)
		return ERR_PTR(err);
	file = kernel_tmpfile_open(mnt_idmap(dir->mnt), dir, S_IFREG | mode,
				   __O_TMPFILE | O_RDWR | O_LARGEFILE, current_cred());
	mnt_drop_write(dir->mnt);
	return give_mode(dir, file, mode);
}

static struct file *open_existing(struct export_call *call, const struct export_place *place)
{
	struct file *file;
	struct path path;
	int err;

	err = export_lookup_name(call->export, place, &path);
	if (err)
		return ERR_PTR(err);
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		file = ERR_PTR(-EEXIST);
	else
		file = export_open_regular(&path, true);
	path_put(&path);
	return file;
}

/* O_EXCL, so that nothing but a new regular file is opened by name. */
static struct file *create_named(struct export_call *call, const struct export_place *place,
				 umode_t mode)
{
	const int flags = EXPORT_OPEN_FLAGS | O_RDWR | O_CREAT | O_EXCL;

	for (int i = 0; i < CREATE_ATTEMPTS; i++) {
		struct file *file = open_existing(call, place);

		if (file != ERR_PTR(-ENOENT))
			return file;
		if (!export_contains(call->export, place->dir.dentry))
			return ERR_PTR(-EXDEV);
		file = file_open_root(&place->dir, place->name, flags, mode);
		if (file != ERR_PTR(-EEXIST))
			return give_mode(&place->dir, file, mode);
	}
	return ERR_PTR(-EBUSY);
}

int export_op_create(struct export_call *call)
{
	const struct control_request *request = &call->request;
	bool temporary = request->flags & FLASHNET_CREATE_TEMPORARY;
	umode_t mode = request->mode & EXPORT_MODE_BITS;
	struct export_place place;
	struct file *file;
	int err;

	if (request->size > call->export->root.dentry->d_sb->s_maxbytes)
		return -EFBIG;
	err = export_lookup_place(call->export, &call->path, &place);
	if (err)
		return err;
	file = temporary ? create_temporary(call, &place, mode) : create_named(call, &place, mode);
	path_put(&place.dir);
	if (IS_ERR(file))
		return PTR_ERR(file);

	if (!export_contains(call->export, file_dentry(file)))
		err = -EXDEV;
	else if (request->flags & FLASHNET_CREATE_TRUNCATE)
		err = set_size(file, 0, false);
	err = err ?: resize(file, request->size, true, request->flags & FLASHNET_CREATE_RESERVE);
	if (err) {
		__fput_sync(file);
		return err;
	}
	if (!temporary)
		call->unsynced = get_file(file);
	return export_handle_open(call, file, true);
}

static int describe(struct export_call *call)
{
	export_handle_describe(call->handle, &call->reply.file);
	return export_op_stat(call);
}

int export_op_resize(struct export_call *call)
{
	const struct control_request *request = &call->request;

	return resize(call->handle->file, request->size, request->flags & FLASHNET_RESIZE_GROW,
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
