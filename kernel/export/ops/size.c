// SPDX-License-Identifier: GPL-2.0-only
/* Changes a file's size. Space is reserved first, so that a full pool leaves the file as it was. */
#include <linux/falloc.h>
#include <linux/statfs.h>

#include "ops.h"

/* Refuses a hopeless reservation early, before it takes the space that other writers need. */
int export_check_room(const struct path *path, u64 size)
{
	struct kstat stat = {};
	struct kstatfs space;
	int err;

	err = vfs_statfs(path, &space);
	if (!err && d_is_reg(path->dentry))
		err = vfs_getattr(path, &stat, STATX_BLOCKS, AT_STATX_SYNC_AS_STAT);
	if (err)
		return err;
	return size > (stat.blocks << SECTOR_SHIFT) + space.f_bavail * space.f_bsize ? -ENOSPC : 0;
}

static int check_resize(struct file *file, u64 size, bool reserve)
{
	struct inode *inode = file_inode(file);

	if (size > inode->i_sb->s_maxbytes)
		return -EFBIG;
	if (IS_APPEND(inode) || IS_IMMUTABLE(inode))
		return -EPERM;
	return reserve ? export_check_room(&file->f_path, size) : 0;
}

enum resize_when { IF_SMALLER, IF_DIFFERENT, ALWAYS };

/* As ftruncate(), which goes by the open file, not by the permission bits. */
static int set_size(struct file *file, loff_t size, enum resize_when when)
{
	struct iattr attr = {
		.ia_valid = ATTR_SIZE | ATTR_MTIME | ATTR_CTIME | ATTR_FILE,
		.ia_size = size,
		.ia_file = file,
	};
	struct inode *inode = file_inode(file);
	int err = 0;

	file_start_write(file);
	inode_lock(inode);
	if (when == ALWAYS || size > inode->i_size ||
	    (size < inode->i_size && when == IF_DIFFERENT))
		err = file_remove_privs(file) ?:
		      notify_change(file_mnt_idmap(file), file_dentry(file), &attr, NULL);
	inode_unlock(inode);
	file_end_write(file);
	return err;
}

/* Sets the times even if the size stays. */
int export_truncate(struct file *file, u64 size)
{
	return check_resize(file, size, false) ?: set_size(file, size, ALWAYS);
}

int export_resize(struct file *file, u64 size, bool grow_only, bool reserve)
{
	int err = check_resize(file, size, reserve);

	if (!err && reserve && size)
		err = vfs_fallocate(file, 0, 0, size);
	return err ?: set_size(file, size, grow_only ? IF_SMALLER : IF_DIFFERENT);
}

/* Leaves @size bytes of zeros in place of the contents. */
int export_empty(struct file *file, u64 size, bool reserve)
{
	int err = check_resize(file, size, reserve);

	if (err)
		return err;
	if (!reserve || !size)
		return set_size(file, 0, ALWAYS) ?: set_size(file, size, IF_SMALLER);
	/* This drops the old bytes only once it has the room. Rounding up spares a block's read. */
	return vfs_fallocate(file, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, 0,
			     round_up(size, i_blocksize(file_inode(file)))) ?:
	       set_size(file, size, ALWAYS);
}
