// SPDX-License-Identifier: GPL-2.0-only
/* Rebuilding a segment's damaged summary, by searching the whole map for its blocks. */
#include "../log/log.h"
#include "map.h"

struct rebuild {
	struct flash_walk walk;
	u64 first;
};

static int note_if_inside(struct flash_walk *walk, u64 address, struct flash_owner owner)
{
	struct flash_pool *pool = walk->pool;

	if (address - container_of(walk, struct rebuild, walk)->first <
	    pool->limits.segment_blocks) {
		mutex_lock(&pool->txn_lock);
		flash_summary_note(pool, address, owner, 1);
		mutex_unlock(&pool->txn_lock);
	}
	return flash_error(pool);
}

static int rebuild_node(struct flash_walk *walk, const struct flash_place *place)
{
	return note_if_inside(walk, place->address,
			      (struct flash_owner){ place->low, place->level + 1 });
}

static int rebuild_entry(struct flash_walk *walk, struct flash_logical logical,
			 struct flash_entry entry)
{
	return note_if_inside(walk, flash_entry_address(entry), (struct flash_owner){ logical });
}

/* Notes the owner of each live block of @segment, which the caller holds. */
void flash_summary_rebuild(struct flash_pool *pool, struct flash_segment *segment)
{
	struct rebuild rebuild = { { pool }, flash_segment_address(pool, segment) };
	struct flash_spot spot = flash_spot_of(pool, rebuild.first);

	if (flash_error(pool))
		return;
	pr_warn_ratelimited("%s: rebuilding the summary of the segment at block %llu\n",
			    spot.drive->name, spot.block);
	flash_count(pool, FLASH_COUNT_REBUILT, 1);
	if (segment->nodes)
		rebuild.walk.node = rebuild_node;
	else
		rebuild.walk.entry = rebuild_entry;
	flash_walk(&rebuild.walk);
}
