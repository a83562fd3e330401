// SPDX-License-Identifier: GPL-2.0-only
/* Truncating a file, and extending it without writing. */
#include "private.h"

static int reload_block_count(struct inode *inode)
{
	struct contigfs_attr attr;
	unsigned int nofs;
	int err;

	/* Writes take this lock inside their transactions, so reclaim must start none under it. */
	guard(mutex)(&contigfs_inode(inode)->update_lock);
	nofs = memalloc_nofs_save();
	err = contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr);
	memalloc_nofs_restore(nofs);
	if (!err)
		inode->i_blocks = attr.blocks << (CONTIGFS_BLOCK_SHIFT - SECTOR_SHIFT);
	return err;
}

static int trim_past_end(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask)
{
	struct contigfs_core *core = contigfs_core(inode);
	int err;

	err = contigfs_truncate_begin(core, attr, mask);
	if (!err) {
		clear_bit(CONTIGFS_CONTENTS_LOST, &contigfs_inode(inode)->state);
		err = contigfs_truncate_finish(core, inode->i_ino);
	}
	contigfs_flash_changed(inode);
	if (!err)
		err = reload_block_count(inode);
	if (!err)
		clear_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state);
	return err;
}

/*
 * Truncation has to rewrite the new last block. If that cannot be read, only fsck could finish the
 * job, so the truncation is refused before it starts.
 */
static int check_last_block(struct inode *inode, loff_t size)
{
	struct flash_read_block block = { .page = alloc_page(GFP_NOFS) };
	int err;

	if (!block.page)
		return -ENOMEM;
	err = flash_read_sync(contigfs_pool(inode), contigfs_data_range(inode),
			      size >> CONTIGFS_BLOCK_SHIFT, &block, 1);
	__free_page(block.page);
	/* A block that the map has lost stays unreadable, so its tail needs no zeroing. */
	if (err && block.state == FLASH_LOST &&
	    flash_is_lost(contigfs_pool(inode), contigfs_data_range(inode),
			  size >> CONTIGFS_BLOCK_SHIFT))
		return 0;
	return err;
}

static int shrink(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask)
{
	struct address_space *mapping = inode->i_mapping;
	int err = 0;

	inode_dio_wait(inode);
	filemap_invalidate_lock(mapping);
	/*
	 * The core zeroes the rest of the last block on flash, atomically with the new size. Its
	 * folio must stay clean meanwhile, or writeback could get those zeros there first.
	 */
	if (offset_in_page(attr->size))
		err = contigfs_write_and_wait(mapping, attr->size, attr->size) ?:
		      check_last_block(inode, attr->size);
	if (!err) {
		set_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state);
		contigfs_lower_size(inode, attr->size);
		truncate_pagecache(inode, attr->size);
		err = trim_past_end(inode, attr, mask);
	}
	filemap_invalidate_unlock(mapping);
	return err;
}

int contigfs_settle_trim(struct inode *inode)
{
	struct contigfs_attr attr;

	lockdep_assert_held_write(&inode->i_rwsem);
	if (contigfs_contents_are_lost(inode))
		return -EIO;
	if (likely(!test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state)))
		return 0;
	contigfs_inode_to_attr(inode, &attr);
	return shrink(inode, &attr, 0);
}

static int grow(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask)
{
	int err = contigfs_settle_trim(inode);

	if (err)
		return err;
	contigfs_clear_past_end(inode);
	err = contigfs_inode_store(contigfs_core(inode), attr, mask | CONTIGFS_SET_GROW);
	if (!err)
		i_size_write(inode, attr->size);
	return err;
}

int contigfs_resize(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask)
{
	struct contigfs_attr record = *attr;
	int err;

	lockdep_assert_held_write(&inode->i_rwsem);
	/* Truncating to the same size still frees the space that was reserved past it. */
	if (record.size == inode->i_size)
		return shrink(inode, &record, mask);

	contigfs_change_begin(inode);
	record.change = atomic64_read(&contigfs_inode(inode)->change.stored);
	mask |= CONTIGFS_SET_CHANGE;
	if (record.size > inode->i_size)
		err = grow(inode, &record, mask);
	else
		err = shrink(inode, &record, mask);
	contigfs_change_mapped(inode, flash_latest_sequence(contigfs_pool(inode)));
	contigfs_change_end(inode);
	return err;
}
