// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bringing an inode's record on flash up to date with the inode in memory.
 *
 * Memory can be ahead of the record only in the times, the change counter, and, while data is
 * dirty, the size. Whoever stores a time through the core must mark the inode dirty afterwards,
 * because a contigfs_inode_update() that ran meanwhile may have put an older time back.
 */
#include "data.h"

void contigfs_inode_to_attr(struct inode *inode, struct contigfs_attr *attr)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	*attr = (struct contigfs_attr){
		.ino = inode->i_ino,
		.mode = inode->i_mode,
		.uid = i_uid_read(inode),
		.gid = i_gid_read(inode),
		.flags = ci->flags,
		.size = i_size_read(inode),
		.change = atomic64_read(&ci->change.stored),
		.atime = inode_get_atime(inode),
		.mtime = inode_get_mtime(inode),
		.ctime = inode_get_ctime(inode),
	};
}

int contigfs_inode_update(struct inode *inode, struct flash_txn *txn, struct flash_meta *held,
			  loff_t size, s64 blocks, unsigned int mask)
{
	struct contigfs_core *core = contigfs_core(inode);
	struct contigfs_attr attr;
	int err = 0;

	guard(mutex)(&contigfs_inode(inode)->update_lock);
	contigfs_inode_to_attr(inode, &attr);
	attr.size = size;
	mask |= CONTIGFS_SET_TIMES | CONTIGFS_SET_CHANGE;
	if (size)
		mask |= CONTIGFS_SET_GROW;

	if (!contigfs_inode_account_held(core, txn, held, &attr, mask, blocks))
		err = contigfs_inode_account(core, txn, &attr, mask, blocks);
	if (!err)
		inode->i_blocks += blocks * (CONTIGFS_BLOCK_SIZE >> SECTOR_SHIFT);
	return err;
}

int contigfs_inode_flush(struct inode *inode, loff_t size)
{
	struct flash_meta *record = contigfs_inode_hold(contigfs_core(inode), inode->i_ino);
	struct flash_txn txn;
	int err;

	err = flash_txn_begin(contigfs_pool(inode), &txn, 0);
	if (!err) {
		err = contigfs_inode_update(inode, &txn, record, size, 0, 0);
		flash_txn_end(&txn);
	}
	contigfs_inode_let_go(record);
	return err;
}
