// SPDX-License-Identifier: GPL-2.0-only
/* Reading every block back from flash, for the online scrub and for fsck. */
#include "private.h"

#define BATCH_BLOCKS	128
#define STEP_READS	32

/* Whether an intact block was written in place of a lost one, and still shows the loss. */
static bool shows_loss(u64 range, const void *data)
{
	const struct contigfs_disk_inode_block *block = data;

	if (FIELD_GET(CONTIGFS_RANGE_KIND, range) == CONTIGFS_KIND_DIR)
		return contigfs_dir_node_is_partial(data);
	for (u32 i = 0; range == TABLE_RANGE && i < CONTIGFS_INODES_PER_BLOCK; i++)
		if (le16_to_cpu(block->inodes[i].mode) == CONTIGFS_MODE_LOST ||
		    block->inodes[i].guessed)
			return true;
	return false;
}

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
	err = flash_scrub(pool, scrub->range, scrub->block, blocks, count, &scrub->copies);
	if (err && err != -EIO)
		return err;
	for (u32 i = 0; scrub->fs && i < count; i++)
		if (shows_loss(scrub->range, page_address(blocks[i].page)))
			blocks[i].error = -EIO;
	note_damage(scrub, blocks, count);
	return 0;
}

static u64 blocks_of_inode(const struct contigfs_record *record, enum contigfs_kind kind)
{
	if (kind == CONTIGFS_KIND_DATA && S_ISREG(record->mode))
		return DIV_ROUND_UP_ULL(record->size, CONTIGFS_BLOCK_SIZE);
	if (kind == CONTIGFS_KIND_DIR && S_ISDIR(record->mode) && record->size)
		return le64_to_cpu(record->disk->next_dir_block);
	if (kind == CONTIGFS_KIND_SYMLINK && S_ISLNK(record->mode))
		return contigfs_blob_blocks(kind, record->mode, record->size);
	if (kind == CONTIGFS_KIND_XATTR)
		return contigfs_blob_blocks(kind, record->mode,
					    le32_to_cpu(record->disk->xattr_bytes));
	return 0;
}

/* How many blocks at the start of @range its owner would ever read. */
static u64 blocks_in_use(struct contigfs_core *fs, u64 range)
{
	struct contigfs_record record;
	struct contigfs_op op;
	u64 blocks = 0;

	if (range == SUPER_RANGE || range == BITMAP_RANGE)
		return 1;
	if (range == TABLE_RANGE)
		return TABLE_BLOCKS;
	contigfs_op_init(&op, fs);
	if (!(range & CONTIGFS_RANGE_TREE) &&
	    !contigfs_record_get(&op, FIELD_GET(CONTIGFS_RANGE_INO, range), &record))
		blocks = blocks_of_inode(&record, FIELD_GET(CONTIGFS_RANGE_KIND, range));
	contigfs_op_end(&op, 0);
	return blocks;
}

/* The first inode from @ino on that has a block of the table, or 0. */
static u64 next_inode(struct flash_pool *pool, u64 ino)
{
	u64 block = div_u64(ino - 1, CONTIGFS_INODES_PER_BLOCK);
	struct flash_extent extent;

	/*
	 * Try this one block first: finding the end of a long extent for each inode would be slow.
	 */
	if (!flash_next_extent(pool, TABLE_RANGE, block, block + 1, &extent) &&
	    extent.state != FLASH_UNKNOWN)
		return ino;
	while (!flash_next_extent(pool, TABLE_RANGE, block, TABLE_BLOCKS, &extent)) {
		if (extent.state != FLASH_UNKNOWN)
			return max(ino, extent.block * CONTIGFS_INODES_PER_BLOCK + 1);
		block = extent.block + extent.count;
	}
	return 0;
}

/* The first range from @from on that can be in use. A gap may span far too many to try each. */
static u64 next_owned_range(struct flash_pool *pool, u64 from)
{
	static const enum contigfs_kind kinds[] = {
		CONTIGFS_KIND_DIR, CONTIGFS_KIND_SYMLINK, CONTIGFS_KIND_XATTR, CONTIGFS_KIND_DATA
	};

	if (from <= TABLE_RANGE)
		return round_up(from, SUPER_RANGE);
	for (u32 i = 0; i < ARRAY_SIZE(kinds); i++) {
		u64 first = max(from, contigfs_range(kinds[i], CONTIGFS_ROOT_INO)), ino;

		if (first > contigfs_range(kinds[i], CONTIGFS_MAX_INO))
			continue;
		ino = next_inode(pool, FIELD_GET(CONTIGFS_RANGE_INO, first));
		if (ino)
			return contigfs_range(kinds[i], ino);
	}
	return FLASH_RANGE_LIMIT;
}

static void check_gap(struct flash_pool *pool, struct contigfs_scrub *scrub,
		      const struct flash_extent *extent)
{
	u64 range = scrub->range, end = scrub->fs ? blocks_in_use(scrub->fs, range) : 0;

	scrub->block = extent->block;
	if (scrub->block < end) {
		scrub->damaged = min3(end - scrub->block, extent->count, (u64)U32_MAX);
		scrub->block += scrub->damaged;
		return;
	}
	flash_skip_gap(pool, &scrub->range, &scrub->block);
	if (scrub->fs && scrub->range > range) {
		range = next_owned_range(pool, range + 1);
		if (range <= scrub->range) {
			scrub->range = range;
			scrub->block = 0;
		}
	}
	scrub->done = scrub->range >= FLASH_RANGE_LIMIT;
}

static int advance(struct flash_pool *pool, struct contigfs_scrub *scrub,
		   struct flash_read_block *blocks)
{
	struct flash_extent extent;
	int err = -ENOENT;

	if (scrub->block < FLASH_RANGE_BLOCKS)
		err = flash_next_extent(pool, scrub->range, scrub->block, FLASH_RANGE_BLOCKS,
					&extent);
	if (!err && extent.state == FLASH_UNKNOWN) {
		check_gap(pool, scrub, &extent);
		return 0;
	}
	if (err != -ENOENT)
		return err ?: check_extent(pool, scrub, &extent, blocks);

	scrub->block = 0;
	if (++scrub->range < FLASH_RANGE_LIMIT)
		err = flash_next_range_or_gap(pool, &scrub->range);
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
