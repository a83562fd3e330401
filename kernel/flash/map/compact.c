// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compacting the segments that hold map nodes, just before a checkpoint. A node is moved by
 * dirtying it, which makes the checkpoint write it to a new place.
 */
#include "../drive/drive.h"
#include "../log/log.h"
#include "map.h"

/* Segments whose summaries fit the scratch pages, and so can be read in one go. */
struct victims {
	struct flash_segment *segments[FLASH_SCRATCH_PAGES];
	u32 count;
};

static_assert(BIT(FLASH_MAX_SEGMENT_SHIFT) <= FLASH_SCRATCH_PAGES * FLASH_SUMMARY_BLOCKS);

static u32 summaries_per_segment(const struct flash_pool *pool)
{
	return DIV_ROUND_UP(pool->limits.segment_blocks, FLASH_SUMMARY_BLOCKS);
}

static bool is_wasteful(const struct flash_pool *pool, const struct victims *chosen)
{
	const struct flash_limits *limits = &pool->limits;

	/* The open segments may be nearly empty. */
	return (u64)(READ_ONCE(pool->log.nodes_used) - chosen->count) << limits->segment_shift >
	       2 * READ_ONCE(pool->map.nodes) + (limits->lane_heads + 1) * limits->segment_blocks;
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

/* Moves the nodes of @victim that its summary number @index lists. */
static void relocate_listed(struct flash_pool *pool, struct flash_segment *victim, u32 index,
			    const struct flash_disk_summary *summary)
{
	u64 first = flash_segment_address(pool, victim) + index * FLASH_SUMMARY_BLOCKS;
	u64 end = first + min_t(u32, pool->limits.segment_blocks, FLASH_SUMMARY_BLOCKS);

	for (u64 address = first; address < end && READ_ONCE(victim->live); address++) {
		relocate(pool, flash_summary_owner(summary, address), address);
		cond_resched();
	}
}

/*
 * Writers wait for compaction, so it reads all the summaries at once. Those on flash nearly always
 * do, since the checkpoint that wrote a node has written its summary too.
 */
static void relocate_together(struct flash_pool *pool, const struct victims *victims)
{
	u32 each = summaries_per_segment(pool), count = victims->count * each;
	struct flash_io io;

	for (u32 i = 0; i < count; i++) {
		u64 first = flash_segment_address(pool, victims->segments[i / each]);

		pool->sought[i] = (struct flash_sought){
			.address = flash_summary_address(pool, first) + i % each,
			.page = pool->scratch[i],
			.type = FLASH_TYPE_SUMMARY,
		};
	}
	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	flash_seek(&io, pool->sought, count);
	for (u32 i = 0; i < count; i++)
		if (!pool->sought[i].error)
			relocate_listed(pool, victims->segments[i / each], i % each,
					page_address(pool->scratch[i]));
}

/* Moves what is left in @victim, and returns whether that made it empty. */
static bool relocate_rest(struct flash_pool *pool, struct flash_segment *victim)
{
	struct flash_disk_summary *summary = page_address(pool->scratch[0]);
	u64 first = flash_segment_address(pool, victim);
	bool empty;

	for (u32 i = 0; i < summaries_per_segment(pool) && READ_ONCE(victim->live); i++) {
		flash_summary_get(pool, first + i * FLASH_SUMMARY_BLOCKS, summary);
		relocate_listed(pool, victim, i, summary);
	}
	mutex_lock(&pool->txn_lock);
	empty = !victim->live;
	mutex_unlock(&pool->txn_lock);
	return empty;
}

/* Holds the next victims, and adds their nodes to *@moved. Returns whether there are any. */
static bool choose(struct flash_pool *pool, struct victims *victims, u32 *moved)
{
	u32 most = FLASH_SCRATCH_PAGES / summaries_per_segment(pool);

	victims->count = 0;
	while (victims->count < most && *moved < pool->limits.dirty_nodes) {
		struct flash_segment *victim = flash_segment_hold_sparsest(pool, true);

		if (!victim && is_wasteful(pool, victims))
			victim = flash_segment_hold_sparsest(pool, false);
		if (!victim)
			break;
		*moved += max_t(u32, READ_ONCE(victim->live), 1);
		victims->segments[victims->count++] = victim;
	}
	return victims->count;
}

/*
 * The segments that it empties are under half full, so it frees at least as much space as the
 * checkpoint needs for the nodes that it moves. Doomed segments go first, however full.
 */
void flash_map_compact(struct flash_pool *pool)
{
	struct victims victims;
	u32 moved = 0;

	lockdep_assert_held(&pool->checkpoint.lock);
	while (!flash_error(pool) && choose(pool, &victims, &moved)) {
		relocate_together(pool, &victims);
		for (u32 i = 0; i < victims.count; i++) {
			struct flash_segment *victim = victims.segments[i];

			if (!relocate_rest(pool, victim) && !flash_error(pool)) {
				flash_summary_rebuild(pool, victim);
				if (!relocate_rest(pool, victim))
					WRITE_ONCE(victim->failures, victim->failures + 1);
			}
			flash_segment_put(pool, victim);
		}
	}
}
