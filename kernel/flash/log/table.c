// SPDX-License-Identifier: GPL-2.0-only
/*
 * The segment table, which saves each segment's live count, wear and age. Each member holds the
 * table of its own segments, in two copies: one for each of the two checkpoints.
 */
#include "../drive/drive.h"
#include "log.h"

/* Allocates what goes with the member's layout. Its segments start out absent. */
int flash_member_equip(struct flash_member *member, u32 index)
{
	member->segments = kvcalloc(member->layout.segments, sizeof(*member->segments),
				    GFP_KERNEL | __GFP_NOWARN);
	if (!member->segments)
		return -ENOMEM;
	for (u32 i = 0; i < member->layout.segments; i++) {
		INIT_LIST_HEAD(&member->segments[i].link);
		member->segments[i].member = index;
		member->segments[i].state = FLASH_SEGMENT_ABSENT;
	}

	for (u32 copy = 0; copy < FLASH_SUPER_SLOTS; copy++) {
		member->stale_table[copy] = bitmap_zalloc(member->layout.table_blocks, GFP_KERNEL);
		if (!member->stale_table[copy])
			return -ENOMEM;
	}
	member->frozen_table = bitmap_zalloc(member->layout.table_blocks, GFP_KERNEL);
	return member->frozen_table ? 0 : -ENOMEM;
}

/* It may have been equipped in part, or not at all. */
void flash_member_free(struct flash_member *member)
{
	kvfree(member->segments);
	for (u32 copy = 0; copy < FLASH_SUPER_SLOTS; copy++)
		bitmap_free(member->stale_table[copy]);
	bitmap_free(member->frozen_table);
	*member = (struct flash_member){};
}

static u32 blocks_in_use(const struct flash_member *member)
{
	return DIV_ROUND_UP(member->layout.segments, FLASH_TABLE_SEGMENTS);
}

static u32 segments_in(const struct flash_member *member, u32 block)
{
	return min_t(u32, member->layout.segments - block * FLASH_TABLE_SEGMENTS,
		     FLASH_TABLE_SEGMENTS);
}

u64 flash_table_address(const struct flash_pool *pool, u32 member, u64 generation, u32 block)
{
	u64 copy = generation % FLASH_SUPER_SLOTS;

	return flash_address(member, FLASH_HEAD_BLOCKS +
				     copy * pool->members[member].layout.table_blocks + block);
}

static u32 block_of(const struct flash_member *member, const struct flash_segment *segment)
{
	return (u32)(segment - member->segments) / FLASH_TABLE_SEGMENTS;
}

void flash_table_dirty(struct flash_pool *pool, const struct flash_segment *segment)
{
	struct flash_member *member = &pool->members[segment->member];
	u32 block = block_of(member, segment);

	lockdep_assert_held(&pool->txn_lock);
	for (u32 copy = 0; copy < FLASH_SUPER_SLOTS; copy++)
		__set_bit(block, member->stale_table[copy]);
}

/* If the running checkpoint has yet to save the old count, the segment keeps that too. */
void flash_table_set_live(struct flash_pool *pool, struct flash_segment *segment, u16 live)
{
	struct flash_member *member = &pool->members[segment->member];

	if (unlikely(test_bit(block_of(member, segment), member->frozen_table)) &&
	    !segment->frozen_live)
		segment->frozen_live = segment->live + 1;
	pool->log.live += live - segment->live;
	WRITE_ONCE(segment->live, live);
	flash_table_dirty(pool, segment);
}

/* Marks the whole copy that belongs to @generation as needing to be written. */
void flash_table_dirty_all(struct flash_pool *pool, u64 generation)
{
	for (u32 i = 0; i < pool->member_count; i++)
		for (u32 block = 0; block < blocks_in_use(&pool->members[i]); block++)
			__set_bit(block,
				  pool->members[i].stale_table[generation % FLASH_SUPER_SLOTS]);
}

/*
 * Adds a table block's live counts to *@live, and with @keep loads its segments too. Returns false
 * if the block is of a later checkpoint.
 */
static bool take_block(struct flash_pool *pool, u32 member, u32 block,
		       const struct flash_disk_table *table, bool keep, u64 *live)
{
	struct flash_segment *segments =
		&pool->members[member].segments[block * FLASH_TABLE_SEGMENTS];

	if (le64_to_cpu(table->header.generation) > pool->generation)
		return false;

	for (u32 i = 0; i < segments_in(&pool->members[member], block); i++) {
		const struct flash_disk_segment *disk = &table->segments[i];

		*live += le16_to_cpu(disk->live);
		if (!keep)
			continue;
		segments[i].live = le16_to_cpu(disk->live);
		segments[i].nodes = le16_to_cpu(disk->flags) & FLASH_SEGMENT_NODES;
		segments[i].wear = le32_to_cpu(disk->wear);
		segments[i].stamp = le64_to_cpu(disk->stamp);
	}
	return true;
}

static int read_member(struct flash_pool *pool, u32 member, bool keep, u64 *live)
{
	u32 total = blocks_in_use(&pool->members[member]);
	struct flash_io io;

	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	for (u32 first = 0; first < total; first += FLASH_SCRATCH_PAGES) {
		u32 count = min_t(u32, total - first, FLASH_SCRATCH_PAGES);
		u64 address = flash_table_address(pool, member, pool->generation, first);

		for (u32 i = 0; i < count; i++)
			pool->sought[i] = (struct flash_sought){ .address = address + i,
								 .page = pool->scratch[i],
								 .type = FLASH_TYPE_TABLE };
		flash_seek(&io, pool->sought, count);
		for (u32 i = 0; i < count; i++) {
			if (pool->sought[i].error)
				return pool->sought[i].error;
			if (!take_block(pool, member, first + i, page_address(pool->scratch[i]),
					keep, live))
				return -EUCLEAN;
		}
	}
	return 0;
}

static int read_table(struct flash_pool *pool, bool keep, struct flash_message *why)
{
	u64 live = 0;

	for (u32 i = 0; i < pool->member_count; i++) {
		/* A member that was added after the checkpoint is empty as of that. */
		int err = pool->members[i].born > pool->generation ? 0 :
			  read_member(pool, i, keep, &live);

		if (err)
			return flash_say(why, err, "%s: the segment table %s",
					 flash_spot_of(pool, flash_address(i, 0)).drive->name,
					 err == -EIO ? "cannot be read" : "is damaged");
	}
	if (live != le64_to_cpu(pool->super->live))
		return flash_say(why, -EUCLEAN,
				 "%s: the segment table disagrees with the superblock", pool->name);
	return 0;
}

int flash_table_read(struct flash_pool *pool, struct flash_message *why)
{
	return read_table(pool, true, why);
}

int flash_table_verify(struct flash_pool *pool, struct flash_message *why)
{
	return read_table(pool, false, why);
}

/* Fixes which blocks the checkpoint writes, and the live counts in them. */
void flash_table_freeze(struct flash_pool *pool)
{
	lockdep_assert_held(&pool->txn_lock);
	for (u32 i = 0; i < pool->member_count; i++)
		swap(pool->members[i].frozen_table,
		     pool->members[i].stale_table[(pool->generation + 1) % FLASH_SUPER_SLOTS]);
}

static void fill_block(struct flash_member *member, u32 block, struct flash_disk_table *table)
{
	memset(table, 0, sizeof(*table));
	for (u32 i = 0; i < segments_in(member, block); i++) {
		struct flash_segment *segment = &member->segments[block * FLASH_TABLE_SEGMENTS + i];
		u16 live = segment->frozen_live ? segment->frozen_live - 1 : segment->live;
		/* The checkpoint that is being written frees the retained segments. */
		bool nodes = READ_ONCE(segment->nodes) &&
			     READ_ONCE(segment->state) != FLASH_SEGMENT_RETAINED;

		segment->frozen_live = 0;
		table->segments[i] = (struct flash_disk_segment){
			.live = cpu_to_le16(live),
			.flags = cpu_to_le16(nodes ? FLASH_SEGMENT_NODES : 0),
			.wear = cpu_to_le32(READ_ONCE(segment->wear)),
			.stamp = cpu_to_le64(READ_ONCE(segment->stamp)),
		};
	}
	__clear_bit(block, member->frozen_table);
}

/* Writes the running checkpoint's copy. */
int flash_table_write(struct flash_pool *pool)
{
	u64 generation = pool->generation + 1;
	struct flash_io io;
	u32 pages = 0;
	int err = 0;

	lockdep_assert_held(&pool->checkpoint.lock);
	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	for (u32 i = 0; i < pool->member_count; i++) {
		struct flash_member *member = &pool->members[i];
		unsigned long block;

		for_each_set_bit(block, member->frozen_table, blocks_in_use(member)) {
			u64 address = flash_table_address(pool, i, generation, block);
			void *table = page_address(pool->scratch[pages]);

			mutex_lock(&pool->txn_lock);
			fill_block(member, block, table);
			mutex_unlock(&pool->txn_lock);
			flash_block_seal(pool, table, FLASH_TYPE_TABLE, address, generation);
			flash_io_add(&io, address, table);
			pages = (pages + 1) % FLASH_SCRATCH_PAGES;
			if (!pages)
				err = flash_io_wait(&io) ?: err;
		}
	}
	return flash_io_wait(&io) ?: err;
}
