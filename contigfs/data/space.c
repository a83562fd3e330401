// SPDX-License-Identifier: GPL-2.0-only
/*
 * Claiming space for a file's blocks.
 *
 * A claim sets space in the pool aside for a block that is still a hole. It is taken before the
 * block is dirtied or submitted, so that ENOSPC comes at once and never from writeback. After a
 * crash, the reaper may still be freeing the blocks of deleted files. A writer that finds no space
 * then waits for the reaper, for as long as that makes progress.
 */
#include <linux/sched/signal.h>

#include "data.h"

/* A writer stops waiting after this, as the reaper may need that writer's lock, or a thaw. */
#define STALL_TIMEOUT	(10 * HZ)

void contigfs_reaping_count_step(struct contigfs_reaping *reaping)
{
	WRITE_ONCE(reaping->steps, reaping->steps + 1);
}

void contigfs_reaping_set_active(struct contigfs_reaping *reaping, bool active)
{
	/* Pairs with has_news(), which must see the last step once it sees the reaper stop. */
	smp_store_release(&reaping->active, active);
	wake_up_all(&reaping->progress);
}

static bool has_news(struct contigfs_reaping *reaping, unsigned long steps)
{
	/* Pairs with contigfs_reaping_set_active(). */
	return !smp_load_acquire(&reaping->active) || READ_ONCE(reaping->steps) != steps;
}

bool contigfs_reaping_wait(struct super_block *sb, unsigned long *steps)
{
	struct contigfs_reaping *reaping = &contigfs_sb(sb)->reaping;
	unsigned long before = *steps;

	wait_event_killable_timeout(reaping->progress, has_news(reaping, before), STALL_TIMEOUT);
	*steps = READ_ONCE(reaping->steps);
	return *steps != before && !fatal_signal_pending(current);
}

int contigfs_claim_block(struct inode *inode, u64 block, unsigned int flags)
{
	struct flash_pool *pool = contigfs_pool(inode);
	u64 range = contigfs_data_range(inode);
	int claimed = flash_claim_block(pool, range, block, flags);

	if (unlikely(claimed == -ENOSPC) && READ_ONCE(contigfs_sb(inode->i_sb)->reaping.steps))
		claimed = flags & FLASH_NOWAIT ? -EAGAIN :
			  contigfs_with_space(inode->i_sb,
					      flash_claim_block(pool, range, block, 0));
	if (claimed > 0)
		atomic64_inc(&contigfs_inode(inode)->claims);
	return claimed;
}

int contigfs_claim(struct inode *inode, unsigned int blocks)
{
	int err = flash_claim(contigfs_pool(inode), blocks);

	if (!err)
		atomic64_add(blocks, &contigfs_inode(inode)->claims);
	return err;
}

void contigfs_unclaim(struct inode *inode, unsigned int blocks)
{
	flash_unclaim(contigfs_pool(inode), blocks);
	atomic64_sub(blocks, &contigfs_inode(inode)->claims);
}
