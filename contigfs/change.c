// SPDX-License-Identifier: GPL-2.0-only
/* What comes with a change of a file's bytes, and how peers learn of it. */
#include "vfs.h"

/*
 * The counter moves only if its value may be known, so a stream of writes stores it once. It jumps
 * to the clock, so that a value that a crash took back is not given out again for other contents.
 */
void contigfs_note_change(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	s64 old, now;

	/* The change comes first. Pairs with the barrier in contigfs_change_counter(). */
	smp_mb();
	if (likely(!test_bit(CONTIGFS_CHANGE_SEEN, &ci->state)))
		return;

	/* Under the lock, a query sees the flag and the value change together. */
	spin_lock(&inode->i_lock);
	now = ktime_get_real_ns();
	old = atomic64_read(&ci->change);
	atomic64_set(&ci->change, max_t(u64, old + 1, now));
	clear_bit(CONTIGFS_CHANGE_SEEN, &ci->state);
	spin_unlock(&inode->i_lock);
	mark_inode_dirty_sync(inode);
}

u64 contigfs_change_counter(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	struct contigfs_attr attr;
	u64 change;

	/* The core counts a directory's changes. */
	if (S_ISDIR(inode->i_mode))
		return contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr) ? 0 :
		       attr.change;

	spin_lock(&inode->i_lock);
	set_bit(CONTIGFS_CHANGE_SEEN, &ci->state);
	change = atomic64_read(&ci->change);
	spin_unlock(&inode->i_lock);
	/* The flag comes before the caller's reads. Pairs with contigfs_note_change(). */
	smp_mb();

	/* Later stores through a mapping are noticed only if they fault. Writeback makes them. */
	if (mapping_writably_mapped(inode->i_mapping))
		filemap_fdatawrite(inode->i_mapping);
	return change;
}

u64 contigfs_write_verifier(struct inode *inode)
{
	return atomic64_read(&contigfs_sb(inode->i_sb)->write_verifier);
}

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

static int lock_for_remote_write(struct file *file, bool nowait)
{
	struct inode *inode = file_inode(file);
	int err = IS_APPEND(inode) ? -EPERM : contigfs_may_modify(inode);

	if (!err && unlikely(!IS_NOSEC(inode)))
		err = nowait ? -EAGAIN : strip_privileges(file);
	if (err)
		return err;

	if (nowait)
		return filemap_invalidate_trylock_shared(inode->i_mapping) ? 0 : -EAGAIN;
	filemap_invalidate_lock_shared(inode->i_mapping);
	return 0;
}

int contigfs_remote_write_begin(struct file *file, unsigned int flags)
{
	struct inode *inode = file_inode(file);
	int err;

	if (!(flags & FLASH_NOWAIT))
		sb_start_write(inode->i_sb);
	else if (!sb_start_write_trylock(inode->i_sb))
		return -EAGAIN;

	err = lock_for_remote_write(file, flags & FLASH_NOWAIT);
	if (err) {
		sb_end_write(inode->i_sb);
		return err;
	}
	/* This only marks the inode dirty, so it neither waits nor fails. */
	file_update_time(file);
	contigfs_note_change(inode);
	return 0;
}

void contigfs_remote_write_end(struct file *file)
{
	struct inode *inode = file_inode(file);

	contigfs_note_change(inode);
	filemap_invalidate_unlock_shared(inode->i_mapping);
	sb_end_write(inode->i_sb);
}
