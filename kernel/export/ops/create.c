// SPDX-License-Identifier: GPL-2.0-only
/* CREATE. If it is refused, it leaves no new file behind, and an old file stays as it was. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>

#include "ops.h"

/* How often CREATE tries for a name that others keep making and removing. */
#define CREATE_ATTEMPTS	8

/* export_op_create() has made it the mode for a new file. */
static umode_t mode_of(const struct export_call *call)
{
	return call->request.mode;
}

/* Makes the handle first, so that running out of memory cannot cost the file its contents. */
static int open_and_resize(struct export_call *call, struct file *file, bool empty)
{
	bool reserve = call->request.flags & FLASHNET_CREATE_RESERVE;
	u64 size = call->request.size;
	int err;

	err = export_reply_with_handle(call, get_file(file), true);
	if (err)
		return err;
	err = empty ? export_empty(file, size, reserve) : export_resize(file, size, true, reserve);
	err = err ?: export_getattr(&call->rights, &file->f_path, &call->reply.file.attr);
	if (err)
		export_handle_close(call->conn, call->reply.file.handle);
	return err;
}

static int set_up_new(struct export_call *call, const struct export_destination *dest,
		      struct file *file)
{
	int err;

	if (!export_contains(&call->view, file_dentry(file)))
		return -EXDEV;
	file_start_write(file);
	err = export_undo_umask(&dest->dir, file_dentry(file), mode_of(call));
	file_end_write(file);
	return err ?: open_and_resize(call, file, false);
}

/* Refuses a name that PUBLISH would refuse, so that the client does not send the file in vain. */
static int check_destination(struct export_call *call, const struct export_destination *dest)
{
	struct path path;
	int err;

	err = export_lookup_name(&call->view, dest, &path);
	if (err)
		return err == -ENOENT ? 0 : err;
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		err = -EEXIST;
	else if (d_is_dir(path.dentry))
		err = -EISDIR;
	path_put(&path);
	return err;
}

static int create_temporary(struct export_call *call, const struct export_destination *dest)
{
	const struct path *dir = &dest->dir;
	struct file *file;
	int err;

	err = check_destination(call, dest) ?: mnt_want_write(dir->mnt);
	if (err)
		return err;
	file = kernel_tmpfile_open(mnt_idmap(dir->mnt), dir, S_IFREG | mode_of(call),
				   __O_TMPFILE | O_RDWR | O_LARGEFILE, current_cred());
	mnt_drop_write(dir->mnt);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = set_up_new(call, dest, file);
	call->conn->may_have_unnamed |= !err;
	__fput_sync(file);
	return err;
}

static int open_existing(struct export_call *call, const struct export_destination *dest)
{
	bool empty = call->request.flags & FLASHNET_CREATE_TRUNCATE;
	struct file *file;
	struct path path;
	int err;

	err = export_lookup_name(&call->view, dest, &path);
	if (err)
		return err;
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		file = ERR_PTR(-EEXIST);
	else
		file = export_open_regular(&path, true);
	path_put(&path);
	if (IS_ERR(file))
		return PTR_ERR(file);
	call->unsynced = file;
	return open_and_resize(call, file, empty);
}

/* The new file has a name already, so another writer may have opened it or written to it. */
static bool is_unused(const struct file *file)
{
	return atomic_read(&file_inode(file)->i_writecount) == 1 && !i_size_read(file_inode(file));
}

/* Uses O_EXCL, so that it never opens a device or FIFO that has just taken the name. */
static int create_new(struct export_call *call, const struct export_destination *dest)
{
	const int flags = EXPORT_OPEN_FLAGS | O_RDWR | O_CREAT | O_EXCL;
	struct file *file;
	int err = 0;

	if (!export_contains(&call->view, dest->dir.dentry))
		return -EXDEV;
	if (call->request.flags & FLASHNET_CREATE_RESERVE)
		err = export_check_room(&dest->dir, call->request.size);
	if (err)
		return err;
	file = file_open_root(&dest->dir, dest->name, flags, mode_of(call));
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = set_up_new(call, dest, file);
	if (err) {
		if (is_unused(file))
			export_take_back(&call->view, dest, file_dentry(file));
		__fput_sync(file);
		return err;
	}
	call->unsynced = file;
	if (call->request.flags & FLASHNET_LONG)
		call->reply.flags = FLASHNET_CREATED_NEW;
	return 0;
}

static int create_named(struct export_call *call, const struct export_destination *dest)
{
	for (int i = 0; i < CREATE_ATTEMPTS; i++) {
		int err = open_existing(call, dest);

		if (err != -ENOENT || call->unsynced)
			return err;
		err = create_new(call, dest);
		if (err != -EEXIST)
			return err;
	}
	return -EBUSY;
}

int export_op_create(struct export_call *call)
{
	umode_t mode = call->request.mode & EXPORT_MODE_BITS;
	struct export_destination dest;
	int err;

	if (call->request.size > call->view.root.dentry->d_sb->s_maxbytes)
		return -EFBIG;
	err = export_lookup_parent(&call->view, &call->route, &dest);
	if (err)
		return err;
	err = export_creation_mode(call, &dest.dir, &mode);
	call->request.mode = mode;
	if (!err && call->request.flags & FLASHNET_CREATE_TEMPORARY)
		err = create_temporary(call, &dest);
	else if (!err)
		err = create_named(call, &dest);
	path_put(&dest.dir);
	return err;
}
