// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compacting the segments that hold map nodes, just before a checkpoint. A node is moved by
 * dirtying it, which makes the checkpoint write it to a new place.
 */
#include "../log/log.h"
#include "map.h"

static bool is_wasteful(const struct flash_pool *pool)
{
	return (u64)READ_ONCE(pool->log.nodes_used) << pool->limits.segment_shift >
	       2 * (READ_ONCE(pool->map.nodes) + pool->limits.segment_blocks);
}

static void relocate(struct flash_pool *pool, struct flash_owner owner, u64 address)
{
	struct flash_fetch pinned = {};
	struct flash_place place;
	u32 touched;
	int err;

	if (!owner.height || flash_map_locate(pool, owner.logical, owner.height - 1, &place) ||
	    place.address != address)
		return;
	/* Read it before transactions are made to wait. */
	err = flash_map_lock_node(pool, owner.logical, place.level, &place);
	if (!err) {
		flash_map_pin(pool, &pinned, place.node);
		flash_map_unlock_node(pool);
	} else if (place.level || err != -EUCLEAN) {
		return;	/* a read error may pass, so give up no leaf for it */
	}

	mutex_lock(&pool->txn_lock);
	/* This is not in the journal, so it adds nothing to a replay. */
	touched = pool->map.touched;
	flash_map_stock_spares(pool);
	if (err) {
		flash_map_give_up(pool, owner.logical);
	} else if (!flash_map_lock_node(pool, owner.logical, place.level, &place)) {
		flash_map_mark_dirty(pool, place.node);
		flash_map_unlock_node(pool);
	}
	WRITE_ONCE(pool->map.touched, touched);
	mutex_unlock(&pool->txn_lock);
	flash_map_fetch(pool, &pinned);
}

static bool relocate_all(struct flash_pool *pool, struct flash_segment *victim)
{
	struct flash_disk_summary *summary = page_address(pool->scratch[0]);
	u64 first = flash_segment_address(pool, victim), end = first + pool->limits.segment_blocks;
	bool empty;

	for (u64 address = first; address < end && READ_ONCE(victim->live); address++) {
		if (address == first || address % FLASH_SUMMARY_BLOCKS == 0)
			flash_summary_get(pool, address, summary);
		relocate(pool, flash_summary_owner(summary, address), address);
		cond_resched();
	}
	mutex_lock(&pool->txn_lock);
	empty = !victim->live;
	mutex_unlock(&pool->txn_lock);
	return empty;
}

/*
 * The segments that it empties are under half full, so it frees at least as much space as the
 * checkpoint needs for the nodes that it moves. Doomed segments go first, however full.
 */
void flash_map_compact(struct flash_pool *pool)
{
	u32 moved = 0;

	lockdep_assert_held(&pool->checkpoint.lock);
	while (moved < pool->limits.dirty_nodes && !flash_error(pool)) {
		struct flash_segment *victim = flash_segment_hold_sparsest(pool, true);

		if (!victim && is_wasteful(pool))
			victim = flash_segment_hold_sparsest(pool, false);
		if (!victim)
			return;
		moved += max_t(u32, READ_ONCE(victim->live), 1);
		if (!relocate_all(pool, victim)) {
			flash_summary_rebuild(pool, victim);
			if (!relocate_all(pool, victim))
				WRITE_ONCE(victim->failures, victim->failures + 1);
		}
		flash_segment_put(pool, victim);
	}
}
