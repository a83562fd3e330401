// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing off the blocks of a leaf that was given up. They still count as live, which would keep
 * their segments from ever being freed, and nothing says which segments those are.
 *
 * A closed segment can only lose blocks. So a walk over the whole map meets every block that the
 * segment still has when the walk ends, however the map changes meanwhile. Whatever the segment
 * counts beyond those is garbage.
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

/*
 * Gives up the damaged leaf that covers @logical. The damage may be temporary, so this happens only
 * if the caller must @insist or writers are waiting for space.
 */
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

/* Counts each segment's entries. The counts are useless unless every leaf was read or given up. */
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
			/* A read error here may be new, even if the victim has failed before. */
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

	mutex_lock(&pool->gc.recount_lock);
	for (u32 i = 0; i < pool->member_count; i++)
		choose_segments(pool, &pool->members[i], victim);
	err = count_map(pool, victim);
	for (u32 i = 0; i < pool->member_count && !err; i++)
		write_off(pool, &pool->members[i], releases);
	mutex_unlock(&pool->gc.recount_lock);
	return err;
}
