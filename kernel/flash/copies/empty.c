// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emptying the segments that a smaller pool has no place for. They are first doomed, so that the
 * log avoids them. Each is collected like any victim, and withdrawn once it is free. That takes a
 * free segment as a writer does, so GC keeps its reserve throughout.
 */
#include "../commit.h"
#include "../gc/gc.h"
#include "../log/log.h"
#include "../map/map.h"
#include "copies.h"

#define WAIT_STEP	(HZ / 10)

struct emptying {
	struct flash_collector collector;
	u32 member, index;	/* where this pass goes on */
	bool advanced;		/* it has collected or withdrawn something */
	bool has_failures;	/* it has met a segment that GC has given up on */
};

static s64 leeway(const struct flash_pool *pool)
{
	return (s64)READ_ONCE(pool->log.free) - flash_log_floor(pool, FLASH_RANK_USER);
}

/* Leaves the last free segments to the writers for a while. Returns whether any is to be had. */
static bool wait_for_space(struct flash_pool *pool)
{
	if (leeway(pool) < pool->limits.gc_band * 3 / 4)
		flash_gc_kick(pool);
	wait_event_timeout(pool->space_wait, leeway(pool) > pool->limits.gc_band / 2, WAIT_STEP);
	return leeway(pool) > 0;
}

static struct flash_segment *next_doomed(struct flash_pool *pool, struct emptying *emptying)
{
	for (; emptying->member < pool->member_count; emptying->member++, emptying->index = 0) {
		struct flash_member *member = &pool->members[emptying->member];

		while (emptying->index < member->layout.segments) {
			struct flash_segment *segment = &member->segments[emptying->index++];

			if (!READ_ONCE(segment->doomed) ||
			    READ_ONCE(segment->state) != FLASH_SEGMENT_USED)
				continue;
			if (READ_ONCE(segment->failures) < FLASH_SEGMENT_FAILURES)
				return segment;
			/* Let a later attempt try it again. */
			WRITE_ONCE(segment->failures, FLASH_SEGMENT_FAILURES - 1);
			emptying->has_failures = true;
		}
	}
	return NULL;
}

/* A checkpoint moves the nodes of doomed segments, and its commit frees the emptied ones. */
static int end_pass(struct flash_pool *pool, struct emptying *emptying)
{
	int err;

	if (emptying->has_failures)
		return -EUCLEAN;
	if (!emptying->advanced)
		msleep(20);
	flash_log_close_heads(pool);
	err = flash_checkpoint(pool, 0);
	flash_segments_await_release(pool);
	emptying->member = 0;
	emptying->advanced = false;
	return err;
}

static int withdraw_all(struct flash_pool *pool, struct emptying *emptying, u32 total)
{
	u32 shift = pool->limits.segment_shift, done = 0;
	int err = 0;

	while (done < total && !err) {
		struct flash_segment *segment;

		flash_progress_set(pool, FLASH_TASK_EMPTYING, (u64)done << shift,
				   (u64)total << shift);
		err = flash_reshaper_interrupted(pool);
		if (err || !wait_for_space(pool))
			continue;
		if (flash_log_withdraw(pool)) {
			emptying->advanced = true;
			done++;
			continue;
		}
		segment = next_doomed(pool, emptying);
		if (segment)
			emptying->advanced |= flash_gc_collect_chosen(&emptying->collector,
								      segment);
		else
			err = end_pass(pool, emptying);
	}
	return err;
}

static void take_limits_of(struct flash_pool *pool, const struct flash_placement *placement)
{
	lockdep_assert_held(&pool->txn_lock);
	flash_limits_resize(&pool->limits, placement);
	flash_map_charge_nodes(pool);
}

/* Takes back what flash_empty() has done in memory, if the smaller plan is not installed. */
void flash_empty_undo(struct flash_pool *pool)
{
	mutex_lock(&pool->txn_lock);
	take_limits_of(pool, flash_placement_of(pool));
	flash_log_shelve(pool);
	mutex_unlock(&pool->txn_lock);
	wake_up_all(&pool->space_wait);
}

/* Makes absent all the segments that @smaller lacks. */
int flash_empty(struct flash_pool *pool, const struct flash_placement *smaller,
		struct flash_message *why)
{
	struct emptying emptying = {};
	int err = flash_collector_alloc(&emptying.collector, pool);

	if (!err) {
		u32 total = flash_log_doom(pool, smaller);

		/* The request was checked against the reserves of the smaller pool. */
		mutex_lock(&pool->txn_lock);
		take_limits_of(pool, smaller);
		mutex_unlock(&pool->txn_lock);
		flash_log_close_heads(pool);
		err = withdraw_all(pool, &emptying, total);
	}
	flash_collector_free(&emptying.collector);
	if (err == -EUCLEAN)
		return flash_say(why, err,
				 "some damaged blocks cannot be moved; a scrub names them");
	return err;
}
