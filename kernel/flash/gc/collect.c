// SPDX-License-Identifier: GPL-2.0-only
/* GC's work item: when it runs, and for how long. */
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

static void collect(struct flash_pool *pool, struct flash_segment *victim)
{
	int err = flash_gc_evacuate(pool, victim);

	pool->gc.write_failures = err == -EAGAIN ? pool->gc.write_failures + 1 : 0;
	if (!err) {
		flash_count(pool, FLASH_COUNT_COLLECTED, 1);
	} else if (pool->gc.write_failures == MAX_WRITE_FAILURES) {
		flash_fail(pool, -EIO, "garbage collection cannot write");
	} else if (err == -ENOSPC) {
		flash_fail(pool, err, "garbage collection has no room to work in");
	} else if (err != -EAGAIN && err != -EINTR) {
		WRITE_ONCE(victim->failures, victim->failures + 1);
		pool->gc.retry_after = jiffies + RETRY_DELAY;
	}
	flash_segment_put(pool, victim);
}

/*
 * There is no victim. If writers are stopped, and no emptied segment or other write is on its way,
 * only a checkpoint can help, by freeing segments of nodes. If a thousand checkpoints in a row do
 * not, the pool is damaged.
 */
static void last_resort(struct flash_pool *pool)
{
	if (READ_ONCE(pool->log.coming) ||
	    atomic_read(&pool->promised) > 2 + FLASH_WRITE_BLOCKS / 8 ||
	    READ_ONCE(pool->log.free) > flash_log_floor(pool, FLASH_RANK_USER)) {
		pool->gc.dead_ends = 0;
	} else if (++pool->gc.dead_ends > 1000) {
		flash_fail(pool, -ENOSPC, "garbage collection finds nothing to collect");
	} else {
		xchg(&pool->checkpoint_wanted, 1);
		flash_commit(pool, flash_commit_request(pool));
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

static void gc_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, gc.work);
	unsigned int nofs = memalloc_nofs_save();

	WRITE_ONCE(pool->gc.active, true);
	while (!READ_ONCE(pool->gc.stopped) && !flash_error(pool) && shortfall(pool) > 0) {
		struct flash_segment *victim;

		if (READ_ONCE(pool->log.emptied_count) && writers_are_slowed(pool))
			flash_commit_request(pool);
		victim = next_victim(pool);
		if (!victim) {
			last_resort(pool);
			break;
		}
		pool->gc.dead_ends = 0;
		collect(pool, victim);
	}
	if (READ_ONCE(pool->log.emptied_count))
		flash_commit_request(pool);
	WRITE_ONCE(pool->gc.active, false);
	wake_up_all(&pool->space_wait);
	memalloc_nofs_restore(nofs);
}

void flash_gc_kick(struct flash_pool *pool)
{
	if (!READ_ONCE(pool->gc.stopped) && !READ_ONCE(pool->gc.active))
		queue_work(pool->queues[FLASH_QUEUE_GC], &pool->gc.work);
}

/* Waits for the work item, which then stays stopped until gc.stopped is cleared. */
void flash_gc_stop(struct flash_pool *pool)
{
	WRITE_ONCE(pool->gc.stopped, true);
	cancel_work_sync(&pool->gc.work);
}

void flash_gc_init(struct flash_pool *pool)
{
	pool->gc.stopped = true;
	INIT_WORK(&pool->gc.work, gc_work);
}
