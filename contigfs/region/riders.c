// SPDX-License-Identifier: GPL-2.0-only
/*
 * A rider is a short write that a sync follows at once. It goes to flash with that sync's group,
 * as part of one bulk write for all the riders of its file, and so never enters the page cache.
 */
#include "file_region.h"

/* Moves the first rider to @batch, with those that can share its write. Returns their blocks. */
static unsigned int take_batch(struct list_head *riders, struct list_head *batch)
{
	struct chain_link *first = list_first_entry(riders, struct chain_link, sync.link);
	unsigned int blocks = 0, flags = write_of(first)->flags;
	struct inode *inode = first->region->inode;
	struct chain_link *rider, *next;

	list_for_each_entry_safe(rider, next, riders, sync.link) {
		const struct region_write *write = write_of(rider);

		if (blocks + write->nr > FLASH_WRITE_BLOCKS)
			break;
		if (rider->region->inode != inode || write->flags != flags)
			continue;
		blocks += write->nr;
		list_move_tail(&rider->sync.link, batch);
	}
	return blocks;
}

static void give_back(struct list_head *riders)
{
	struct chain_link *rider, *next;

	list_for_each_entry_safe(rider, next, riders, sync.link)
		rider->sync.done(&rider->sync);
}

static void bulk_given_back(struct bulk_write *bulk)
{
	give_back(&bulk->riders);
	kfree(bulk);
}

/* Returns whether it has placed the riders. If not, it gives them back. */
static bool write_batch(struct list_head *batch, unsigned int blocks, unsigned int flags)
{
	struct chain_link *first = list_first_entry(batch, struct chain_link, sync.link), *rider;
	struct bulk_write *bulk = contigfs_bulk_create(first->region, blocks);
	struct super_block *sb = first->region->inode->i_sb;
	int err;

	if (!bulk || !sb_start_write_trylock(sb)) {
		if (bulk)
			contigfs_bulk_discard(bulk);
		give_back(batch);
		return false;
	}
	bulk->write.syncs_data = true;
	list_for_each_entry(rider, batch, sync.link)
		contigfs_bulk_add(bulk, write_of(rider)->puts, write_of(rider)->nr);
	contigfs_write_submit(&bulk->write, FLASH_UNMAPPED | FLASH_WAIT | flags);
	err = contigfs_bulk_place(bulk, first->region, write_of(first)->flags & REGION_PUT_GROW);
	sb_end_write(sb);

	if (unlikely(err == -EINPROGRESS)) {
		list_replace(batch, &bulk->riders);
		contigfs_bulk_give_back(bulk, first->region, bulk_given_back);
		return false;
	}
	kfree(bulk);
	if (err)
		give_back(batch);
	return !err;
}

/*
 * Places the riders, and adds their syncs to @group. Each batch is a wait for the drives. So only
 * the first is written, and riders that it leaves out are given back, to go through the page cache.
 */
void contigfs_riders_write(struct list_head *riders, struct list_head *group)
{
	unsigned int flags = list_empty(group) && list_is_singular(riders) ? FLASH_COMMIT_NEXT : 0;
	struct chain_link *rider;
	LIST_HEAD(batch);
	unsigned int blocks = take_batch(riders, &batch);

	give_back(riders);
	if (!write_batch(&batch, blocks, flags))
		return;
	list_for_each_entry(rider, &batch, sync.link)
		write_of(rider)->placed = true;
	list_splice_tail(&batch, group);
}
