// SPDX-License-Identifier: GPL-2.0-only
/* Reading every block back from flash, for the online scrub and for fsck. */
#include "private.h"

#define BATCH_BLOCKS	128
#define STEP_READS	32

static void note_damage(struct contigfs_scrub *scrub, const struct flash_read_block *blocks,
			u32 count)
{
	u32 first = 0, end;

	while (first < count && !blocks[first].error)
		first++;
	for (end = first; end < count && blocks[end].error;)
		end++;
	scrub->damaged = end - first;
	scrub->block += end;
	scrub->checked += end;
}

static int check_extent(struct flash_pool *pool, struct contigfs_scrub *scrub,
			const struct flash_extent *extent, struct flash_read_block *blocks)
{
	u32 count = min_t(u64, extent->count, BATCH_BLOCKS);
	int err;

	scrub->block = extent->block;
	if (extent->state == FLASH_RESERVED ||
	    (scrub->skip_data &&
	     FIELD_GET(CONTIGFS_RANGE_KIND, scrub->range) == CONTIGFS_KIND_DATA)) {
		scrub->block += extent->count;
		scrub->checked += extent->count;
		return 0;
	}

	for (u32 i = 0; i < count; i++) {
		if (!blocks[i].page)
			blocks[i].page = alloc_page(GFP_KERNEL);
		if (!blocks[i].page)
			return -ENOMEM;
	}
	err = flash_read_sync(pool, scrub->range, scrub->block, blocks, count);
	if (err && err != -EIO)
		return err;
	note_damage(scrub, blocks, count);
	return 0;
}

static int advance(struct flash_pool *pool, struct contigfs_scrub *scrub,
		   struct flash_read_block *blocks)
{
	struct flash_extent extent;
	int err = -ENOENT;

	if (scrub->block < FLASH_RANGE_BLOCKS)
		err = flash_next_extent(pool, scrub->range, scrub->block, FLASH_RANGE_BLOCKS,
					&extent);
	if (err != -ENOENT)
		return err ?: check_extent(pool, scrub, &extent, blocks);

	scrub->block = 0;
	if (++scrub->range < FLASH_RANGE_LIMIT)
		err = flash_next_range(pool, &scrub->range);
	scrub->done = err == -ENOENT;
	return scrub->done ? 0 : err;
}

int contigfs_scrub_step(struct flash_pool *pool, struct contigfs_scrub *scrub)
{
	struct flash_read_block *blocks;
	int err = 0;

	if (scrub->range >= FLASH_RANGE_LIMIT)
		return -EINVAL;
	blocks = kcalloc(BATCH_BLOCKS, sizeof(*blocks), GFP_KERNEL);
	if (!blocks)
		return -ENOMEM;

	scrub->damaged = 0;
	for (int i = 0; i < STEP_READS && !err && !scrub->done && !scrub->damaged; i++) {
		err = advance(pool, scrub, blocks);
		cond_resched();
	}

	for (u32 i = 0; i < BATCH_BLOCKS && blocks[i].page; i++)
		__free_page(blocks[i].page);
	kfree(blocks);
	return err;
}
