// SPDX-License-Identifier: GPL-2.0-only
/* What the VFS does around a local write, for a batch of remote ones: locks, times and events. */
#include <linux/fsnotify.h>

#include "file_region.h"

/* file_remove_privs() would spare the caller, a kernel thread with CAP_FSETID. */
static int strip_privileges(struct file *file)
{
	struct iattr iattr = {
		.ia_valid = ATTR_FORCE | ATTR_KILL_SUID | ATTR_KILL_SGID | ATTR_KILL_PRIV,
	};
	struct inode *inode = file_inode(file);
	struct dentry *dentry = file_dentry(file);
	int err = 0;

	inode_lock(inode);
	if ((inode->i_mode & (S_ISUID | S_ISGID)) || READ_ONCE(contigfs_inode(inode)->has_xattrs))
		err = notify_change(file_mnt_idmap(file), dentry, &iattr, NULL);
	if (!err)
		inode_has_no_xattr(inode);
	inode_unlock(inode);
	return err;
}

static int lock_size(struct inode *inode, bool nowait)
{
	int err;

	if (!nowait)
		inode_lock(inode);
	else if (!inode_trylock(inode))
		return -EAGAIN;

	if (nowait && test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state))
		err = -EAGAIN;
	else
		err = contigfs_settle_trim(inode);
	if (err)
		inode_unlock(inode);
	return err;
}

static int lock_file(const struct put_batch *batch)
{
	struct inode *inode = batch->region->inode;
	bool nowait = batch->flags & FLASH_NOWAIT;
	int err = IS_APPEND(inode) ? -EPERM : contigfs_may_modify(inode);

	if (!err && unlikely(!IS_NOSEC(inode)))
		err = nowait ? -EAGAIN : strip_privileges(batch->region->file);
	if (!err && batch->grows)
		err = lock_size(inode, nowait);
	if (err)
		return err;

	if (!nowait) {
		filemap_invalidate_lock_shared(inode->i_mapping);
	} else if (!filemap_invalidate_trylock_shared(inode->i_mapping)) {
		if (batch->grows)
			inode_unlock(inode);
		return -EAGAIN;
	}
	return 0;
}

int contigfs_put_batch_begin(const struct put_batch *batch)
{
	struct inode *inode = batch->region->inode;
	int err;

	if (!(batch->flags & FLASH_NOWAIT))
		sb_start_write(inode->i_sb);
	else if (!sb_start_write_trylock(inode->i_sb))
		return -EAGAIN;

	err = lock_file(batch);
	if (err)
		sb_end_write(inode->i_sb);
	return err;
}

void contigfs_put_batch_touch(struct put_batch *batch)
{
	if (batch->touched)
		return;
	batch->touched = true;
	/* This only marks the inode dirty, so it neither waits nor fails. */
	file_update_time(batch->region->file);
	contigfs_change_begin(batch->region->inode);
}

void contigfs_put_batch_end(const struct put_batch *batch)
{
	struct inode *inode = batch->region->inode;

	if (batch->touched)
		contigfs_change_end(inode);
	filemap_invalidate_unlock_shared(inode->i_mapping);
	if (batch->grows)
		inode_unlock(inode);
	sb_end_write(inode->i_sb);
	if (batch->placed)
		fsnotify_modify(batch->region->file);
}
