// SPDX-License-Identifier: GPL-2.0-only
/* The collectors' work items: when they run, and for how long. */
#include "../commit.h"
#include "../log/log.h"
#include "gc.h"

#define WEAR_EVERY		8	/* victims, at most one of which is chosen for its wear */
#define RETRY_DELAY		(600 * HZ)
#define MAX_WRITE_FAILURES	8

/* How many more segments GC should empty. Those that wait for a commit or discard count as free. */
static s64 shortfall(struct flash_pool *pool)
{
	return (s64)flash_log_floor(pool, FLASH_RANK_USER) + pool->limits.gc_band -
	       READ_ONCE(pool->log.free) - READ_ONCE(pool->log.coming);
}

static bool writers_are_slowed(struct flash_pool *pool)
{
	u32 ready = READ_ONCE(pool->log.free) + READ_ONCE(pool->log.coming) -
		    READ_ONCE(pool->log.emptied_count);

	return ready <= flash_log_floor(pool, FLASH_RANK_USER) + pool->limits.gc_band / 2;
}

static void collect(struct flash_collector *gc, struct flash_segment *victim)
{
	int err = flash_gc_evacuate(gc, victim);
	struct flash_pool *pool = gc->pool;

	gc->write_failures = err == -EAGAIN ? gc->write_failures + 1 : 0;
	if (!err) {
		flash_count(pool, FLASH_COUNT_COLLECTED, 1);
	} else if (gc->write_failures == MAX_WRITE_FAILURES) {
		flash_fail(pool, -EIO, "garbage collection cannot write");
	} else if (err == -ENOSPC) {
		flash_fail(pool, err, "garbage collection has no room to work in");
	} else if (err != -EAGAIN && err != -EINTR) {
		WRITE_ONCE(victim->failures, victim->failures + 1);
		WRITE_ONCE(pool->gc.retry_after, jiffies + RETRY_DELAY);
	}
}

/*
 * There is no victim. If writers are stopped, and no emptied segment or other write is on its way,
 * only a checkpoint can help, by freeing segments of nodes. If a thousand checkpoints in a row do
 * not, the pool is damaged.
 */
static void last_resort(struct flash_pool *pool)
{
	if (pool->gc.victims || READ_ONCE(pool->log.coming) ||
	    atomic_read(&pool->promised) > 2 + FLASH_WRITE_BLOCKS / 8 ||
	    READ_ONCE(pool->log.free) > flash_log_floor(pool, FLASH_RANK_USER)) {
		pool->gc.dead_ends = 0;
	} else if (++pool->gc.dead_ends > 1000) {
		flash_fail(pool, -ENOSPC, "garbage collection finds nothing to collect");
	} else {
		flash_checkpoint(pool, 0);
	}
}

static struct flash_segment *next_victim(struct flash_pool *pool)
{
	struct flash_segment *victim = NULL;

	/* A move to level wear frees no space, so it waits until GC's own reserve is full. */
	if (++pool->gc.since_wear >= WEAR_EVERY &&
	    READ_ONCE(pool->log.free) >= flash_log_floor(pool, FLASH_RANK_GC) + FLASH_GC_SEGMENTS) {
		pool->gc.since_wear = 0;
		victim = flash_victim_for_wear(pool);
	}
	return victim ?: flash_victim_for_space(pool);
}

static bool has_room_for_victim(struct flash_pool *pool)
{
	return READ_ONCE(pool->log.free) >=
	       flash_log_floor(pool, FLASH_RANK_GC) + FLASH_GC_SEGMENTS + pool->gc.victims;
}

/* Whether another victim is both wanted and affordable, beside those that are being emptied. */
static bool can_use_help(struct flash_pool *pool)
{
	return shortfall(pool) > pool->limits.gc_band / 4 + pool->gc.victims &&
	       has_room_for_victim(pool);
}

static u32 count_victim(struct flash_collector *gc, const struct flash_segment *victim)
{
	u32 shelf = READ_ONCE(victim->shelf);
	struct flash_pool *pool = gc->pool;

	lockdep_assert_held(&pool->gc.choice_lock);
	gc->has_victim = true;
	pool->gc.busy_shelves |= BIT_ULL(shelf);
	pool->gc.dead_ends = 0;
	WRITE_ONCE(pool->gc.victims, pool->gc.victims + 1);
	return shelf;
}

static void wake_helper(struct flash_pool *pool)
{
	lockdep_assert_held(&pool->gc.choice_lock);
	for (u32 i = 0; i < pool->gc.collector_count && !READ_ONCE(pool->gc.stopped); i++) {
		if (!pool->gc.collectors[i].has_victim) {
			queue_work(pool->queues[FLASH_QUEUE_GC], &pool->gc.collectors[i].work);
			return;
		}
	}
}

/* Returns a victim and its shelf, or NULL if this collector should rest. */
static struct flash_segment *take_victim(struct flash_collector *gc, u32 *shelf)
{
	struct flash_pool *pool = gc->pool;
	struct flash_segment *victim = NULL;

	mutex_lock(&pool->gc.choice_lock);
	if (!pool->gc.victims || can_use_help(pool)) {
		victim = next_victim(pool);
		if (!victim)
			last_resort(pool);
	}
	if (victim) {
		*shelf = count_victim(gc, victim);
		if (can_use_help(pool))
			wake_helper(pool);
	}
	mutex_unlock(&pool->gc.choice_lock);
	return victim;
}

static void leave_victim(struct flash_collector *gc, struct flash_segment *victim, u32 shelf)
{
	struct flash_pool *pool = gc->pool;

	flash_segment_put(pool, victim);
	mutex_lock(&pool->gc.choice_lock);
	gc->has_victim = false;
	pool->gc.busy_shelves &= ~BIT_ULL(shelf);
	WRITE_ONCE(pool->gc.victims, pool->gc.victims - 1);
	mutex_unlock(&pool->gc.choice_lock);
}

/*
 * Empties a segment of the caller's choice, with a collector of the caller's. Returns false at once
 * if the segment is not closed, or if GC has no room for one more victim.
 */
bool flash_gc_collect_chosen(struct flash_collector *gc, struct flash_segment *victim)
{
	struct flash_pool *pool = gc->pool;
	u32 shelf = 0;
	bool held;

	mutex_lock(&pool->gc.choice_lock);
	held = has_room_for_victim(pool) && flash_victim_hold(pool, victim);
	if (held)
		shelf = count_victim(gc, victim);
	mutex_unlock(&pool->gc.choice_lock);
	if (held) {
		collect(gc, victim);
		leave_victim(gc, victim, shelf);
	}
	return held;
}

static void gc_work(struct work_struct *work)
{
	struct flash_collector *gc = container_of(work, struct flash_collector, work);
	unsigned int nofs = memalloc_nofs_save();
	struct flash_pool *pool = gc->pool;

	atomic_inc(&pool->gc.active);
	while (!READ_ONCE(pool->gc.stopped) && !flash_error(pool) && shortfall(pool) > 0) {
		struct flash_segment *victim;
		u32 shelf;

		if (READ_ONCE(pool->log.emptied_count) && writers_are_slowed(pool))
			flash_commit_request(pool);
		victim = take_victim(gc, &shelf);
		if (!victim)
			break;
		collect(gc, victim);
		leave_victim(gc, victim, shelf);
	}
	if (READ_ONCE(pool->log.emptied_count))
		flash_commit_request(pool);
	atomic_dec(&pool->gc.active);
	wake_up_all(&pool->space_wait);
	memalloc_nofs_restore(nofs);
}

void flash_gc_kick(struct flash_pool *pool)
{
	if (!READ_ONCE(pool->gc.stopped) && !atomic_read(&pool->gc.active))
		queue_work(pool->queues[FLASH_QUEUE_GC], &pool->gc.collectors->work);
}

/* Waits for the collectors, which then stay stopped until gc.stopped is cleared. */
void flash_gc_stop(struct flash_pool *pool)
{
	WRITE_ONCE(pool->gc.stopped, true);
	/* Collectors wake each other under this lock, so none does after it. */
	mutex_lock(&pool->gc.choice_lock);
	mutex_unlock(&pool->gc.choice_lock);
	for (u32 i = 0; i < ARRAY_SIZE(pool->gc.collectors); i++)
		cancel_work_sync(&pool->gc.collectors[i].work);
}

/* Raises the number of collectors. */
int flash_gc_equip(struct flash_pool *pool, u32 collectors)
{
	for (u32 i = pool->gc.collector_count; i < collectors; i++) {
		if (flash_collector_alloc(&pool->gc.collectors[i], pool)) {
			flash_collector_free(&pool->gc.collectors[i]);
			return -ENOMEM;
		}
		mutex_lock(&pool->gc.choice_lock);
		WRITE_ONCE(pool->gc.collector_count, i + 1);
		mutex_unlock(&pool->gc.choice_lock);
	}
	return 0;
}

void flash_gc_free(struct flash_pool *pool)
{
	for (u32 i = 0; i < pool->gc.collector_count; i++)
		flash_collector_free(&pool->gc.collectors[i]);
}

void flash_gc_init(struct flash_pool *pool)
{
	pool->gc.stopped = true;
	mutex_init(&pool->gc.choice_lock);
	mutex_init(&pool->gc.recount_lock);
	for (u32 i = 0; i < ARRAY_SIZE(pool->gc.collectors); i++)
		INIT_WORK(&pool->gc.collectors[i].work, gc_work);
}
