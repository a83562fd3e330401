// SPDX-License-Identifier: GPL-2.0-only
/* Making, filling and finding holes. */
#include <linux/falloc.h>
#include <linux/sched/signal.h>

#include "vfs.h"

#define FALLOCATE_MODES	(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)

static u64 block_of(loff_t pos)
{
	return pos >> CONTIGFS_BLOCK_SHIFT;
}

static u64 block_after(loff_t pos)
{
	return block_of(pos + CONTIGFS_BLOCK_SIZE - 1);
}

/* The first run of blocks in [@block, @end) that hold data, or -ENOENT. */
static int next_data(struct inode *inode, u64 block, u64 end, struct flash_extent *extent)
{
	while (block < end) {
		int err = flash_next_extent(contigfs_pool(inode), contigfs_data_range(inode), block,
					    end, extent);

		if (err || extent->state != FLASH_RESERVED)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		block = extent->block + extent->count;
		cond_resched();
	}
	return -ENOENT;
}

static loff_t seek_data(struct inode *inode, loff_t pos, loff_t size)
{
	struct flash_extent extent;
	int err = next_data(inode, block_of(pos), block_after(size), &extent);

	if (err)
		return err == -ENOENT ? -ENXIO : err;
	return max_t(loff_t, pos, extent.block << CONTIGFS_BLOCK_SHIFT);
}

static loff_t seek_hole(struct inode *inode, loff_t pos, loff_t size)
{
	u64 block = block_of(pos), end = block_after(size);
	struct flash_extent extent;

	while (block < end) {
		int err = flash_next_extent(contigfs_pool(inode), contigfs_data_range(inode), block,
					    end, &extent);

		if (err && err != -ENOENT)
			return err;
		if (err || extent.block > block || extent.state == FLASH_RESERVED)
			break;
		if (fatal_signal_pending(current))
			return -EINTR;
		block += extent.count;
		cond_resched();
	}
	return clamp_t(loff_t, block << CONTIGFS_BLOCK_SHIFT, pos, size);
}

static loff_t seek_in_map(struct inode *inode, loff_t pos, int whence)
{
	loff_t size;
	int err;

	guard(rwsem_read)(&inode->i_rwsem);
	size = inode->i_size;
	if (pos < 0 || pos >= size)
		return -ENXIO;
	/* The map learns of a block when it is written. */
	err = contigfs_write_and_wait(inode->i_mapping, pos, size - 1);
	if (err)
		return err;
	return whence == SEEK_DATA ? seek_data(inode, pos, size) : seek_hole(inode, pos, size);
}

loff_t contigfs_file_llseek(struct file *file, loff_t offset, int whence)
{
	struct inode *inode = file_inode(file);

	if (whence != SEEK_DATA && whence != SEEK_HOLE)
		return generic_file_llseek(file, offset, whence);
	offset = seek_in_map(inode, offset, whence);
	return offset < 0 ? offset : vfs_setpos(file, offset, inode->i_sb->s_maxbytes);
}

static int change_map_step(struct inode *inode, u64 *block, u64 end, bool reserve)
{
	struct flash_pool *pool = contigfs_pool(inode);
	u64 range = contigfs_data_range(inode);
	struct flash_txn txn;
	u64 count = 0;
	int err;

	err = flash_txn_begin(pool, &txn, 0);
	if (err)
		return err;
	if (reserve)
		err = flash_reserve(&txn, range, block, end, &count);
	else
		err = flash_trim(&txn, range, block, end, &count);
	if (count) {
		int update_err = contigfs_inode_update(inode, &txn, 0, reserve ? count : -count);

		if (update_err) {
			flash_fail(pool, update_err, "cannot update an inode's block count");
			err = update_err;
		}
	}
	flash_txn_end(&txn);
	return err;
}

static int change_map(struct inode *inode, u64 block, u64 end, bool reserve)
{
	int err = 0;

	while (!err && block < end) {
		err = fatal_signal_pending(current) ? -EINTR :
		      change_map_step(inode, &block, end, reserve);
		cond_resched();
	}
	return err;
}

static int reserve(struct inode *inode, loff_t start, loff_t end)
{
	return change_map(inode, block_of(start), block_after(end), true);
}

/* Zeroes a part of one block, without filling a hole. */
static int zero_in_block(struct inode *inode, loff_t start, loff_t end)
{
	struct flash_extent extent;
	int err;

	if (start >= end || start >= inode->i_size)
		return 0;
	err = next_data(inode, block_of(start), block_of(start) + 1, &extent);
	if (err)
		return err == -ENOENT ? 0 : err;
	return contigfs_buffered_zero(inode, start, end - start);
}

static int punch(struct inode *inode, loff_t start, loff_t end)
{
	loff_t inner_start = min(round_up(start, CONTIGFS_BLOCK_SIZE), end);
	loff_t inner_end = max(round_down(end, CONTIGFS_BLOCK_SIZE), inner_start);
	int err;

	err = zero_in_block(inode, start, inner_start) ?: zero_in_block(inode, inner_end, end);
	if (err || inner_start == inner_end)
		return err;

	truncate_pagecache_range(inode, inner_start, inner_end - 1);
	err = change_map(inode, block_of(inner_start), block_of(inner_end), false);
	contigfs_flash_changed(inode);
	return err;
}

static int change_range(struct inode *inode, int mode, loff_t start, loff_t end)
{
	int err;

	/*
	 * A reader past the page cache must not find older bytes than those of a dropped folio,
	 * and a dirty block must not take space twice.
	 */
	err = contigfs_write_and_wait(inode->i_mapping, start, end - 1);
	if (err)
		return err;
	if (mode & FALLOC_FL_PUNCH_HOLE)
		return punch(inode, start, end);

	/* Reserving first keeps the data if there is no room. */
	err = reserve(inode, start, end);
	if (err || !(mode & FALLOC_FL_ZERO_RANGE))
		return err;
	return punch(inode, start, end) ?: reserve(inode, start, end);
}

static int fallocate_locked(struct file *file, int mode, loff_t start, loff_t end)
{
	struct inode *inode = file_inode(file);
	bool grows = !(mode & FALLOC_FL_KEEP_SIZE) && end > inode->i_size;
	int err;

	err = contigfs_may_modify(inode);
	if (!err && grows)
		err = inode_newsize_ok(inode, end);
	if (!err)
		err = file_modified(file) ?: contigfs_settle_trim(inode);
	if (err)
		return err;

	inode_dio_wait(inode);
	contigfs_note_change(inode);
	filemap_invalidate_lock(inode->i_mapping);
	err = change_range(inode, mode, start, end);
	filemap_invalidate_unlock(inode->i_mapping);

	if (!err && grows) {
		contigfs_clear_past_end(inode);
		err = contigfs_inode_flush(inode, end);
		if (!err)
			i_size_write(inode, end);
	}
	contigfs_note_change(inode);
	return err;
}

long contigfs_fallocate(struct file *file, int mode, loff_t offset, loff_t len)
{
	struct inode *inode = file_inode(file);
	int err;

	if (mode & ~FALLOCATE_MODES)
		return -EOPNOTSUPP;

	inode_lock(inode);
	err = fallocate_locked(file, mode, offset, offset + len);
	inode_unlock(inode);
	if (!err && ((file->f_flags & O_DSYNC) || IS_SYNC(inode)))
		err = contigfs_fsync(file, offset, offset + len - 1, 0);
	return err;
}
