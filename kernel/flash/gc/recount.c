// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing off the blocks of a leaf that was given up. They still count as live, in segments that
 * nothing names, and would keep each of those from being freed.
 *
 * A closed segment only loses blocks. So a walk over the whole map meets all that it has in the
 * end, however the map changes meanwhile, and whatever it counts beyond those is garbage.
 */
#include "../commit.h"
#include "../log/log.h"
#include "../map/map.h"
#include "gc.h"

#define RUN_BLOCKS	32
#define NOT_COUNTED	U16_MAX

static void choose_segments(struct flash_pool *pool, struct flash_member *member,
			    const struct flash_segment *victim)
{
	for (u32 i = 0; i < member->layout.segments; i++) {
		struct flash_segment *segment = &member->segments[i];

		spin_lock(&pool->log.lock);
		if (segment == victim || (flash_segment_is_closed(segment) && !segment->nodes))
			segment->found = 0;
		else
			segment->found = NOT_COUNTED;
		spin_unlock(&pool->log.lock);
		cond_resched();
	}
}

static void count_entry(struct flash_pool *pool, struct flash_entry entry)
{
	struct flash_segment *segment;

	if (!flash_entry_address(entry))
		return;
	segment = flash_segment_at(pool, flash_entry_address(entry));
	if (segment->found != NOT_COUNTED)
		segment->found++;
}

/* As with a block, damage to a leaf is given time to pass, unless writers are waiting. */
int flash_gc_give_up(struct flash_pool *pool, struct flash_logical logical, bool insist)
{
	struct flash_txn txn;
	int err;

	if (!insist && READ_ONCE(pool->log.free) > flash_log_floor(pool, FLASH_RANK_USER))
		return -EIO;
	err = flash_txn_enter(pool, &txn);
	if (err)
		return err;
	err = flash_map_give_up(pool, logical);
	flash_txn_end(&txn);
	return err;
}

/* Only a walk that missed nothing proves anything. */
static int count_map(struct flash_pool *pool, const struct flash_segment *victim)
{
	struct flash_entry entries[RUN_BLOCKS];
	struct flash_logical logical = {};

	while (!READ_ONCE(pool->gc.stopped) && !flash_error(pool)) {
		struct flash_logical from = logical;
		int count = flash_map_next(pool, &logical, FLASH_LOGICAL_END, entries, RUN_BLOCKS);

		if (!count)
			return 0;
		if (count < 0) {
			/* The victim's failures say nothing of how long this leaf has been unreadable. */
			if (flash_gc_give_up(pool, flash_logical_previous(logical),
					     victim->failures && count == -EUCLEAN))
				return count;
			logical = from;
		}
		for (int i = 0; i < count; i++, logical.block++)
			count_entry(pool, entries[i]);
		cond_resched();
	}
	return -EINTR;
}

/* A segment that was released after @releases may have been filled again. */
static void write_off(struct flash_pool *pool, struct flash_member *member, u64 releases)
{
	mutex_lock(&pool->txn_lock);
	for (u32 i = 0; i < member->layout.segments; i++) {
		struct flash_segment *segment = &member->segments[i];

		if (segment->found < segment->live && READ_ONCE(segment->release) <= releases)
			flash_change_write_off(pool, segment, segment->live - segment->found);
		cond_resched();
	}
	mutex_unlock(&pool->txn_lock);
}

/* Corrects all closed segments, and @victim, which GC holds. */
int flash_gc_recount(struct flash_pool *pool, struct flash_segment *victim)
{
	/* Pairs with announce_release(). */
	u64 releases = smp_load_acquire(&pool->releases);
	int err;

	for (u32 i = 0; i < pool->member_count; i++)
		choose_segments(pool, &pool->members[i], victim);
	err = count_map(pool, victim);
	for (u32 i = 0; i < pool->member_count && !err; i++)
		write_off(pool, &pool->members[i], releases);
	return err;
}
