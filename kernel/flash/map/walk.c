// SPDX-License-Identifier: GPL-2.0-only
/* Visiting the whole map while it may be changing. What cannot be read is stepped over. */
#include "map.h"

#define RUN_BLOCKS	32

static int walk_level(struct flash_walk *walk, u32 level)
{
	struct flash_place place;
	int err = 0;

	for (struct flash_logical logical = {}; logical.range < FLASH_RANGE_LIMIT && !err;
	     logical = place.high) {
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
		count = flash_map_next(walk->pool, &logical, FLASH_LOGICAL_END, entries,
				       RUN_BLOCKS);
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
