// SPDX-License-Identifier: GPL-2.0-only
/* Reserving, punching and zeroing. All space is claimed first, so a refusal changes nothing. */
#include <linux/falloc.h>
#include <linux/sched/signal.h>

#include "vfs.h"

#define FALLOCATE_MODES	(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)

struct allocation {
	struct inode *inode;
	int mode;
	loff_t start;
	loff_t end;
	s64 claimed;		/* for the holes not yet reserved; negative if damage made more */
};

/* Does a part of [*@block, @end), advances *@block, and sets the change in the file's blocks. */
typedef int map_step_fn(struct allocation *alloc, struct flash_txn *txn, u64 *block, u64 end,
			s64 *blocks);

static int reserve_step(struct allocation *alloc, struct flash_txn *txn, u64 *block, u64 end,
			s64 *blocks)
{
	u64 filled = 0;
	int err = flash_reserve_claimed(txn, contigfs_data_range(alloc->inode), block, end,
					&filled);

	alloc->claimed -= filled;
	*blocks = filled;
	return err;
}

static int punch_step(struct allocation *alloc, struct flash_txn *txn, u64 *block, u64 end,
		      s64 *blocks)
{
	u64 freed = 0;
	int err = flash_trim(txn, contigfs_data_range(alloc->inode), block, end, &freed);

	*blocks = -freed;
	return err;
}

static int zero_step(struct allocation *alloc, struct flash_txn *txn, u64 *block, u64 end,
		     s64 *blocks)
{
	*blocks = 0;
	return flash_zero(txn, contigfs_data_range(alloc->inode), block, end);
}

static int take_step(struct allocation *alloc, map_step_fn *step, u64 *block, u64 end)
{
	struct flash_pool *pool = contigfs_pool(alloc->inode);
	struct flash_txn txn;
	int err, update_err;
	s64 blocks;

	err = flash_txn_begin(pool, &txn, 0);
	if (err)
		return err;
	err = step(alloc, &txn, block, end, &blocks);
	update_err = contigfs_inode_update(alloc->inode, &txn, NULL, 0, blocks, 0);
	if (update_err)
		flash_fail(pool, update_err, "cannot update an inode's block count");
	flash_txn_end(&txn);
	return update_err ?: err;
}

static int change_map(struct allocation *alloc, map_step_fn *step, u64 block, u64 end)
{
	struct flash_meta *record = contigfs_inode_hold(contigfs_core(alloc->inode),
							alloc->inode->i_ino);
	int err = 0;

	while (!err && block < end) {
		err = fatal_signal_pending(current) ? -EINTR : take_step(alloc, step, &block, end);
		cond_resched();
	}
	contigfs_inode_let_go(record);
	return err;
}

static int claim_holes(struct allocation *alloc)
{
	u64 block = contigfs_block_of(alloc->start), end = contigfs_block_after(alloc->end);
	struct flash_pool *pool = contigfs_pool(alloc->inode);
	u64 holes = end - block;
	int err = 0;

	while (block < end) {
		struct flash_extent extent;

		err = flash_next_extent(pool, contigfs_data_range(alloc->inode), block, end,
					&extent);
		if (err)
			break;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (extent.state != FLASH_UNKNOWN)
			holes -= extent.count;
		block = extent.block + extent.count;
		cond_resched();
	}
	if (!err || err == -ENOENT)
		err = contigfs_with_space(alloc->inode->i_sb, flash_claim(pool, holes));
	if (!err)
		alloc->claimed = holes;
	return err;
}

/* Zeroes a part of one block, without filling a hole. */
static int zero_in_block(struct inode *inode, loff_t start, loff_t end)
{
	u64 block = contigfs_block_of(start);
	struct flash_extent extent;
	int err;

	if (start >= end || start >= inode->i_size)
		return 0;
	err = contigfs_next_data(inode, block, block + 1, &extent);
	if (err)
		return err == -ENOENT ? 0 : err;
	return contigfs_buffered_zero(inode, start, end - start);
}

/* @step is for the whole blocks. */
static int erase(struct allocation *alloc, map_step_fn *step)
{
	loff_t inner_start = min(round_up(alloc->start, CONTIGFS_BLOCK_SIZE), alloc->end);
	loff_t inner_end = max(round_down(alloc->end, CONTIGFS_BLOCK_SIZE), inner_start);
	struct inode *inode = alloc->inode;
	int err;

	err = zero_in_block(inode, alloc->start, inner_start) ?:
	      zero_in_block(inode, inner_end, alloc->end);
	if (err || inner_start == inner_end)
		return err;

	truncate_pagecache_range(inode, inner_start, inner_end - 1);
	err = change_map(alloc, step, contigfs_block_of(inner_start), contigfs_block_of(inner_end));
	contigfs_flash_changed(inode);
	return err;
}

static bool grows(const struct allocation *alloc)
{
	return !(alloc->mode & FALLOC_FL_KEEP_SIZE) && alloc->end > alloc->inode->i_size;
}

static int grow(struct inode *inode, loff_t size)
{
	int err;

	contigfs_clear_past_end(inode);
	err = contigfs_inode_flush(inode, size);
	if (!err)
		i_size_write(inode, size);
	return err;
}

static int change_contents(struct allocation *alloc)
{
	struct inode *inode = alloc->inode;
	int err = 0;

	contigfs_change_begin(inode);
	if (alloc->mode & FALLOC_FL_PUNCH_HOLE)
		err = erase(alloc, punch_step);
	else if (alloc->mode & FALLOC_FL_ZERO_RANGE)
		err = erase(alloc, zero_step);
	if (!err && grows(alloc))
		err = grow(inode, alloc->end);
	contigfs_change_mapped(inode, flash_latest_sequence(contigfs_pool(inode)));
	contigfs_change_end(inode);
	return err;
}

static int allocate(struct file *file, struct allocation *alloc)
{
	bool reserves = !(alloc->mode & FALLOC_FL_PUNCH_HOLE);
	int err;

	/*
	 * Write the range back first. A reader that goes past the page cache must not find older
	 * bytes than those of a folio that is dropped, and a dirty block must not take space twice.
	 */
	err = contigfs_write_and_wait(file->f_mapping, alloc->start, alloc->end - 1);
	if (!err && reserves)
		err = claim_holes(alloc);
	if (err)
		return err;

	err = file_modified(file);
	if (!err && reserves)
		err = change_map(alloc, reserve_step, contigfs_block_of(alloc->start),
				 contigfs_block_after(alloc->end));
	flash_unclaim(contigfs_pool(alloc->inode), alloc->claimed);

	if (!err && (grows(alloc) || alloc->mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)))
		err = change_contents(alloc);
	return err;
}

static int fallocate_locked(struct file *file, struct allocation *alloc)
{
	struct inode *inode = alloc->inode;
	int err = contigfs_may_modify(inode);

	if (!err && grows(alloc))
		err = inode_newsize_ok(inode, alloc->end);
	if (!err)
		err = contigfs_settle_trim(inode);
	if (err)
		return err;

	inode_dio_wait(inode);
	filemap_invalidate_lock(inode->i_mapping);
	err = allocate(file, alloc);
	filemap_invalidate_unlock(inode->i_mapping);
	return err;
}

long contigfs_fallocate(struct file *file, int mode, loff_t offset, loff_t len)
{
	struct inode *inode = file_inode(file);
	struct allocation alloc = {
		.inode = inode,
		.mode = mode,
		.start = offset,
		.end = offset + len,
	};
	int err;

	if (mode & ~FALLOCATE_MODES)
		return -EOPNOTSUPP;

	inode_lock(inode);
	err = fallocate_locked(file, &alloc);
	inode_unlock(inode);
	if (!err && ((file->f_flags & O_DSYNC) || IS_SYNC(inode)))
		err = contigfs_fsync(file, offset, offset + len - 1, 0);
	return err;
}
