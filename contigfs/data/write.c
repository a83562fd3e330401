// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing a file's blocks to flash, for writeback, O_DIRECT and long remote writes. The inode's
 * record is updated in the transaction that maps the blocks.
 */
#include "private.h"

/* The size on flash follows the data, so after a crash an appended file ends in written bytes. */
static void write_mapped(struct flash_write *flash, struct flash_txn *txn, u32 first, u32 count,
			 u32 added)
{
	struct contigfs_write *write = container_of(flash, struct contigfs_write, flash);
	u64 last = 0;
	int err;

	for (u32 i = first; i < first + count; i++)
		last = max(last, flash->blocks[i].block);
	contigfs_change_mapped(write->inode, txn->sequence);
	if (write->is_writeback && first + count == flash->count)
		contigfs_change_batch_end(write->inode);
	err = contigfs_inode_update(write->inode, txn, write->record,
				    min_t(u64, write->size, (last + 1) * CONTIGFS_BLOCK_SIZE),
				    added, write->syncs_data ? CONTIGFS_SET_LAZILY : 0);
	if (err)
		flash_fail(txn->pool, err, "cannot update the inode of written data");
}

/* The caller adds blocks, and sets the size. */
void contigfs_write_init(struct contigfs_write *write, struct inode *inode,
			 struct flash_write_block *blocks,
			 void (*done)(struct flash_write *write, int error))
{
	write->inode = inode;
	write->record = NULL;
	write->is_writeback = false;
	write->syncs_data = false;
	write->borrows_record = false;
	write->flash.range = contigfs_data_range(inode);
	write->flash.count = 0;
	write->flash.claimed = 0;
	write->flash.summed = false;
	write->flash.cgroup = NULL;
	write->flash.blocks = blocks;
	write->flash.mapped = write_mapped;
	write->flash.done = done;
}

void contigfs_write_submit(struct contigfs_write *write, unsigned int flags)
{
	write->claimed = write->flash.claimed;
	if (!write->borrows_record)
		write->record = contigfs_inode_hold(contigfs_core(write->inode), write->inode->i_ino);
	flash_write_submit(contigfs_pool(write->inode), &write->flash, flags);
}

void contigfs_write_ended(struct contigfs_write *write)
{
	if (!write->borrows_record)
		contigfs_inode_let_go(write->record);
	atomic64_sub(write->claimed, &contigfs_inode(write->inode)->claims);
	contigfs_flash_changed(write->inode);
}
