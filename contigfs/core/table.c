// SPDX-License-Identifier: GPL-2.0-only
/* The inode table and its bitmap: handing out inode numbers, and taking them back. */
#include "private.h"

/* How many malformed or unreadable blocks of the table one allocation steps over. */
#define MAX_SKIPPED	8

static u64 table_block(u64 ino)
{
	return div_u64(ino - 1, CONTIGFS_INODES_PER_BLOCK);
}

static int get_unless_hole(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta)
{
	int err = contigfs_block_get(op, range, block, meta);

	if (err != -ENOENT)
		return err;
	*meta = NULL;
	return 0;
}

/* The first clear bit from @bit on, or CONTIGFS_BITS_PER_BLOCK. */
static u32 next_clear_bit(const struct contigfs_disk_bitmap *bitmap, u32 bit)
{
	while (bit < CONTIGFS_BITS_PER_BLOCK) {
		u8 byte = bitmap->bits[bit / BITS_PER_BYTE];

		if (byte == U8_MAX)
			bit = round_up(bit + 1, BITS_PER_BYTE);
		else if (byte & BIT(bit % BITS_PER_BYTE))
			bit++;
		else
			break;
	}
	return bit;
}

static void set_full_bit(const struct contigfs_slot *slot, bool full)
{
	struct contigfs_disk_bitmap *bitmap = slot->bitmap->data;
	u32 bit;

	div_u64_rem(table_block(slot->ino), CONTIGFS_BITS_PER_BLOCK, &bit);
	if (full)
		bitmap->bits[bit / BITS_PER_BYTE] |= BIT(bit % BITS_PER_BYTE);
	else
		bitmap->bits[bit / BITS_PER_BYTE] &= ~BIT(bit % BITS_PER_BYTE);
}

static void mark_full(struct contigfs_op *op, const struct contigfs_slot *slot, bool full)
{
	set_full_bit(slot, full);
	flash_meta_dirty(&op->txn, slot->bitmap);
}

/* Moves first_open_block past the blocks that the bitmap calls full. */
static int skip_full_blocks(struct contigfs_op *op, struct contigfs_slot *slot)
{
	struct contigfs_core *fs = op->fs;
	unsigned int held = op->held_count;

	while (fs->first_open_block < TABLE_BLOCKS) {
		u32 bit, clear;
		u64 block = div_u64_rem(fs->first_open_block, CONTIGFS_BITS_PER_BLOCK, &bit);
		int err = get_unless_hole(op, BITMAP_RANGE, block, &slot->bitmap);

		if (err || !slot->bitmap)
			return err;
		clear = next_clear_bit(slot->bitmap->data, bit);
		fs->first_open_block += clear - bit;
		if (clear < CONTIGFS_BITS_PER_BLOCK && fs->first_open_block < TABLE_BLOCKS)
			return 0;
		contigfs_op_keep(op, held);
	}
	return -ENOSPC;
}

/* Counts the inodes in @slot's block, and returns the index of a free one if it has any. */
static unsigned int survey_block(struct contigfs_core *fs, struct contigfs_slot *slot)
{
	const struct contigfs_disk_inode_block *block = slot->block->data;
	unsigned int free = 0;

	slot->used = 0;
	spin_lock(&fs->record_lock);
	for (int i = CONTIGFS_INODES_PER_BLOCK - 1; i >= 0; i--) {
		if (block->inodes[i].mode)
			slot->used++;
		else
			free = i;
	}
	spin_unlock(&fs->record_lock);
	return free;
}

/*
 * -EBUSY if the block is full though the bitmap says not. That happens if either of them was lost.
 */
static int pick_in_block(struct contigfs_op *op, u64 block, struct contigfs_slot *slot)
{
	int err = get_unless_hole(op, TABLE_RANGE, block, &slot->block);

	if (err)
		return err;
	slot->used = 0;
	slot->ino = block * CONTIGFS_INODES_PER_BLOCK + 1;
	if (slot->block)
		slot->ino += survey_block(op->fs, slot);
	if (slot->used == CONTIGFS_INODES_PER_BLOCK)
		return -EBUSY;

	if (!slot->block)
		contigfs_op_will_create(op, TABLE_RANGE, block, 1);
	else if (!slot->bitmap && slot->used == CONTIGFS_INODES_PER_BLOCK - 1)
		contigfs_op_will_create(op, BITMAP_RANGE,
					div_u64(block, CONTIGFS_BITS_PER_BLOCK), 1);
	return 0;
}

/*
 * The rest of the table lies in a gap. Names may lead to any inode in there, so its numbers cannot
 * be handed out. But numbers are used from the bottom up, and the table cannot have been larger
 * than the pool. So it goes on that many blocks into the gap.
 */
static int outrun_gap(struct contigfs_core *fs)
{
	struct flash_stats stats;
	struct flash_txn txn;
	u64 first, block, freed = 0;
	int err;

	flash_get_stats(fs->pool, &stats);
	first = fs->first_open_block + stats.raw_blocks;
	err = fs->can_write ? flash_txn_begin(fs->pool, &txn, 0) : -EROFS;
	if (err)
		return err;
	for (block = first; !err && block < FLASH_RANGE_BLOCKS;)
		err = flash_trim(&txn, TABLE_RANGE, &block, FLASH_RANGE_BLOCKS, &freed);
	flash_txn_end(&txn);
	if (!err)
		fs->first_open_block = first;
	return err;
}

static int pass_full_block(struct contigfs_core *fs, const struct contigfs_slot *slot)
{
	u64 block = fs->first_open_block;
	struct flash_extent extent;

	if (!flash_next_extent(fs->pool, TABLE_RANGE, block, block + 1, &extent) &&
	    extent.state == FLASH_UNKNOWN) {
		u64 range = TABLE_RANGE;

		flash_skip_gap(fs->pool, &range, &block);
		if (range != TABLE_RANGE)
			return outrun_gap(fs);
	} else if (slot->bitmap) {
		flash_meta_amend_begin(fs->pool);
		set_full_bit(slot, true);
		flash_meta_amend_end(fs->pool);
	}
	fs->first_open_block = max(block, fs->first_open_block + 1);
	return 0;
}

int contigfs_slot_find_free(struct contigfs_op *op, struct contigfs_slot *slot)
{
	unsigned int held = op->held_count, skipped = 0;

	contigfs_op_lock_table(op);
	for (;;) {
		int err = skip_full_blocks(op, slot);

		if (err)
			return err;
		err = pick_in_block(op, op->fs->first_open_block, slot);
		if (err == -EBUSY) {
			err = pass_full_block(op->fs, slot);
			if (err)
				return err;
		} else if ((err == -EIO || err == -EUCLEAN) && skipped++ < MAX_SKIPPED) {
			op->fs->first_open_block++;
		} else {
			return err;
		}
		contigfs_op_keep(op, held);
		cond_resched();
	}
}

static void count_inodes(struct contigfs_op *op, int change)
{
	struct contigfs_core *fs = op->fs;
	s64 count = max_t(s64, atomic64_read(&fs->inode_count) + change, 0);

	atomic64_set(&fs->inode_count, count);
	contigfs_super(fs)->inode_count = cpu_to_le64(count);
	flash_meta_dirty(&op->txn, fs->super);
}

int contigfs_slot_take(struct contigfs_op *op, struct contigfs_slot *slot,
		       struct contigfs_disk_inode *initial, struct contigfs_record *record)
{
	struct contigfs_disk_inode_block *inodes;
	u32 index;
	u64 block = div_u64_rem(slot->ino - 1, CONTIGFS_INODES_PER_BLOCK, &index);
	bool fills = slot->used == CONTIGFS_INODES_PER_BLOCK - 1;
	int err = 0;

	if (!slot->block)
		err = contigfs_block_create(op, TABLE_RANGE, block, &slot->block);
	else if (fills && !slot->bitmap)
		err = contigfs_block_create(op, BITMAP_RANGE,
					    div_u64(block, CONTIGFS_BITS_PER_BLOCK), &slot->bitmap);
	if (err)
		return err;
	if (fills)
		mark_full(op, slot, true);

	/*
	 * Clients name files by number and generation. A counter would let them guess the next one,
	 * and would repeat the generation of a file that a crash has undone.
	 */
	initial->generation = cpu_to_le32(get_random_u32());
	count_inodes(op, 1);

	inodes = slot->block->data;
	*record = (struct contigfs_record){
		.meta = slot->block,
		.disk = &inodes->inodes[index],
		.ino = slot->ino,
		.size = le64_to_cpu(initial->size),
		.nlink = le32_to_cpu(initial->nlink),
		.mode = le16_to_cpu(initial->mode),
	};
	*contigfs_record_lock(op, record) = *initial;
	contigfs_record_unlock(op);
	return 0;
}

int contigfs_slot_of(struct contigfs_op *op, const struct contigfs_record *record,
		     struct contigfs_slot *slot)
{
	contigfs_op_lock_table(op);
	*slot = (struct contigfs_slot){ .ino = record->ino, .block = record->meta };
	survey_block(op->fs, slot);
	if (slot->used == 1)
		contigfs_op_will_free(op, TABLE_RANGE, table_block(slot->ino), 1);
	if (slot->used < CONTIGFS_INODES_PER_BLOCK)
		return 0;
	return get_unless_hole(op, BITMAP_RANGE,
			       div_u64(table_block(slot->ino), CONTIGFS_BITS_PER_BLOCK),
			       &slot->bitmap);
}

int contigfs_slot_free(struct contigfs_op *op, const struct contigfs_slot *slot,
		       const struct contigfs_record *record)
{
	u64 block = table_block(slot->ino);

	*contigfs_record_lock(op, record) = (struct contigfs_disk_inode){};
	contigfs_record_unlock(op);

	count_inodes(op, -1);
	if (slot->bitmap)
		mark_full(op, slot, false);
	op->fs->first_open_block = min(op->fs->first_open_block, block);
	return slot->used == 1 ? contigfs_block_free(op, TABLE_RANGE, block, block + 1) : 0;
}
