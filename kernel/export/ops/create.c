// SPDX-License-Identifier: GPL-2.0-only
/* CREATE. One that is refused leaves no new file behind, and an old one as it was. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>

#include "../registry/registry.h"

/* How often CREATE tries for a name that others keep making and removing. */
#define CREATE_ATTEMPTS	8

static umode_t mode_of(const struct export_call *call)
{
	return call->request.mode & EXPORT_MODE_BITS;
}

/* The handle comes first, because a lack of memory must not come after the contents are gone. */
static int open_and_resize(struct export_call *call, struct file *file, bool empty)
{
	bool reserve = call->request.flags & FLASHNET_CREATE_RESERVE;
	u64 size = call->request.size;
	int err;

	err = export_handle_open(call, get_file(file), true);
	if (err)
		return err;
	err = empty ? export_empty(file, size, reserve) : export_resize(file, size, true, reserve);
	err = err ?: export_getattr(call->export, &file->f_path, &call->reply.file.attr);
	if (err)
		export_handle_close(call->session, call->reply.file.handle);
	return err;
}

static int set_up_new(struct export_call *call, const struct export_place *place, struct file *file)
{
	int err;

	if (!export_contains(&call->view, file_dentry(file)))
		return -EXDEV;
	file_start_write(file);
	err = export_undo_umask(&place->dir, file_dentry(file), mode_of(call));
	file_end_write(file);
	return err ?: open_and_resize(call, file, false);
}

/* Refuses now what PUBLISH would refuse after the whole transfer. */
static int check_destination(struct export_call *call, const struct export_place *place)
{
	struct path path;
	int err;

	err = export_lookup_name(&call->view, place, &path);
	if (err)
		return err == -ENOENT ? 0 : err;
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		err = -EEXIST;
	else if (d_is_dir(path.dentry))
		err = -EISDIR;
	path_put(&path);
	return err;
}

static int create_temporary(struct export_call *call, const struct export_place *place)
{
	const struct path *dir = &place->dir;
	struct file *file;
	int err;

	err = check_destination(call, place) ?: mnt_want_write(dir->mnt);
	if (err)
		return err;
	file = kernel_tmpfile_open(mnt_idmap(dir->mnt), dir, S_IFREG | mode_of(call),
				   __O_TMPFILE | O_RDWR | O_LARGEFILE, current_cred());
	mnt_drop_write(dir->mnt);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = set_up_new(call, place, file);
	__fput_sync(file);
	return err;
}

/* Takes over the reference to @file. */
static int finish_named(struct export_call *call, struct file *file, int err)
{
	if (err)
		__fput_sync(file);
	else
		call->unsynced = file;
	return err;
}

static int open_existing(struct export_call *call, const struct export_place *place)
{
	bool empty = call->request.flags & FLASHNET_CREATE_TRUNCATE;
	struct file *file;
	struct path path;
	int err;

	err = export_lookup_name(&call->view, place, &path);
	if (err)
		return err;
	if (call->request.flags & FLASHNET_CREATE_EXCLUSIVE)
		file = ERR_PTR(-EEXIST);
	else
		file = export_open_regular(&path, true);
	path_put(&path);
	if (IS_ERR(file))
		return PTR_ERR(file);
	return finish_named(call, file, open_and_resize(call, file, empty));
}

/* Another writer may have found the file in the moment that it has had a name. */
static bool is_unused(const struct file *file)
{
	return atomic_read(&file_inode(file)->i_writecount) == 1 && !i_size_read(file_inode(file));
}

/* O_EXCL, so that nothing but a new regular file is opened by name. */
static int create_new(struct export_call *call, const struct export_place *place)
{
	const int flags = EXPORT_OPEN_FLAGS | O_RDWR | O_CREAT | O_EXCL;
	struct file *file;
	int err = 0;

	if (!export_contains(&call->view, place->dir.dentry))
		return -EXDEV;
	if (call->request.flags & FLASHNET_CREATE_RESERVE)
		err = export_check_room(&place->dir, call->request.size);
	if (err)
		return err;
	file = file_open_root(&place->dir, place->name, flags, mode_of(call));
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = set_up_new(call, place, file);
	if (err && is_unused(file))
		export_take_back(&call->view, place, file_dentry(file));
	return finish_named(call, file, err);
}

static int create_named(struct export_call *call, const struct export_place *place)
{
	for (int i = 0; i < CREATE_ATTEMPTS; i++) {
		int err = open_existing(call, place);

		if (err != -ENOENT)
			return err;
		err = create_new(call, place);
		if (err != -EEXIST)
			return err;
	}
	return -EBUSY;
}

int export_op_create(struct export_call *call)
{
	struct export_place place;
	int err;

	if (call->request.size > call->view.root.dentry->d_sb->s_maxbytes)
		return -EFBIG;
	err = export_lookup_place(&call->view, &call->route, &place);
	if (err)
		return err;
	if (call->request.flags & FLASHNET_CREATE_TEMPORARY)
		err = create_temporary(call, &place);
	else
		err = create_named(call, &place);
	path_put(&place.dir);
	return err;
}
