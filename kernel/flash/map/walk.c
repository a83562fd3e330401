// SPDX-License-Identifier: GPL-2.0-only
/* Visiting the whole map while it may be changing. What cannot be read is stepped over. */
#include "../pool.h"

#define RUN_BLOCKS	32

static int walk_level(struct flash_walk *walk, u32 level)
{
	struct flash_place place;
	int err = 0;

	for (struct flash_logical logical = {}; logical.range < FLASH_RANGE_LIMIT && !err; logical = place.high) {
		if (!flash_map_locate(walk->pool, logical, level, &place) && place.level == level)
			err = walk->node(walk, &place);
		cond_resched();
	}
	return err;
}

static int walk_entries(struct flash_walk *walk)
{
	struct flash_entry entries[RUN_BLOCKS];
	struct flash_logical logical = {};
	int count, err = 0;

	do {
		count = flash_map_next(walk->pool, &logical, FLASH_LOGICAL_END, entries, RUN_BLOCKS);
		for (int i = 0; i < count && !err; i++, logical.block++)
			err = walk->entry(walk, logical, entries[i]);
		cond_resched();
	} while (count && !err);
	return err;
}

/* Nodes come level by level from the root, without being read themselves; then the entries. */
int flash_walk(struct flash_walk *walk)
{
	int err = 0;

	for (u32 height = flash_map_height(walk->pool); walk->node && height && !err; height--)
		err = walk_level(walk, height - 1);
	return err || !walk->entry ? err : walk_entries(walk);
}

struct rebuild {
	struct flash_walk walk;
	u64 first;
};

static int note_if_inside(struct flash_walk *walk, u64 address, struct flash_owner owner)
{
	struct flash_pool *pool = walk->pool;

	if (address - container_of(walk, struct rebuild, walk)->first < pool->limits.segment_blocks) {
		mutex_lock(&pool->txn_lock);
		flash_summary_note(pool, address, owner);
		mutex_unlock(&pool->txn_lock);
	}
	return flash_error(pool);
}

static int rebuild_node(struct flash_walk *walk, const struct flash_place *place)
{
	return note_if_inside(walk, place->address,
			      (struct flash_owner){ place->low, place->level + 1 });
}

static int rebuild_entry(struct flash_walk *walk, struct flash_logical logical, struct flash_entry entry)
{
	return note_if_inside(walk, flash_entry_address(entry), (struct flash_owner){ logical });
}

/* Finds the owners of a held segment's blocks the slow way, since its summary is damaged. */
void flash_summary_rebuild(struct flash_pool *pool, struct flash_segment *segment)
{
	struct rebuild rebuild = { { pool }, flash_segment_address(pool, segment) };

	if (flash_error(pool))
		return;
	pr_warn_ratelimited("%s: rebuilding the summary of the segment at block %llu\n",
			    pool->members[segment->member].name, flash_address_block(rebuild.first));
	flash_count(pool, FLASH_COUNT_REBUILT, 1);
	if (segment->nodes)
		rebuild.walk.node = rebuild_node;
	else
		rebuild.walk.entry = rebuild_entry;
	flash_walk(&rebuild.walk);
}
