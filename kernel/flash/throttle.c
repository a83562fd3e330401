// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making writes and transactions wait while free segments are short. This is also what starts GC.
 * Writers are slowed to GC's pace first, and stop only when they reach their floor. They also keep
 * to the pace of checkpoints.
 */
#include "pool.h"

#define WAIT_STEP	(HZ / 10)

/* Free segments beyond those that users must leave. */
static s64 leeway(const struct flash_pool *pool)
{
	return (s64)READ_ONCE(pool->log.free) - flash_log_floor(pool, FLASH_RANK_USER);
}

/*
 * Waits until users may take a segment, and starts GC well before they may not. Returns -EROFS if
 * the pool has failed, and with FLASH_NOWAIT returns -EAGAIN instead of waiting.
 */
int flash_throttle_wait(struct flash_pool *pool, unsigned int flags)
{
	for (;;) {
		s64 left = leeway(pool);

		if (flash_error(pool))
			return -EROFS;
		if (left + READ_ONCE(pool->log.coming) - READ_ONCE(pool->log.emptied_count) <
		    pool->limits.gc_band * 3 / 4)
			flash_gc_kick(pool);
		if (left > 0)
			return 0;
		if (flags & FLASH_NOWAIT)
			return -EAGAIN;
		wait_event_timeout(pool->space_wait, leeway(pool) > 0 || flash_error(pool),
				   WAIT_STEP);
	}
}

static bool may_write(struct flash_pool *pool)
{
	return atomic_read(&pool->gc.credit) > 0 || !atomic_read(&pool->gc.active) ||
	       leeway(pool) > pool->limits.gc_band / 2;
}

/*
 * Once writers are half way from GC's start to their floor, they may write only as much as GC has
 * just freed. That slows them down gradually, where the floor would stop them dead.
 */
void flash_throttle_pace(struct flash_pool *pool, u32 blocks)
{
	lockdep_assert_held(&pool->throttle_lock);
	flash_checkpoint_pace(pool, FLASH_RANK_USER);
	if (leeway(pool) > pool->limits.gc_band / 2)
		return;
	wait_event_timeout(pool->space_wait, may_write(pool), WAIT_STEP);
	if (atomic_read(&pool->gc.credit) > 0)
		atomic_sub((int)blocks, &pool->gc.credit);
}

int flash_txn_begin(struct flash_pool *pool, struct flash_txn *txn, u32 new_blocks)
{
	int err;

	if (READ_ONCE(pool->readonly) || flash_error(pool))
		return -EROFS;
	err = flash_claim(pool, new_blocks);
	if (err)
		return err;

	flash_checkpoint_pace(pool, FLASH_RANK_USER);
	/* Many tasks can pass the floor and then queue for txn_lock, so check again under it. */
	do {
		err = flash_throttle_wait(pool, 0) ?: flash_txn_enter(pool, txn);
		if (err) {
			flash_unclaim(pool, new_blocks);
			return err;
		}
		err = flash_throttle_wait(pool, FLASH_NOWAIT);
		if (err)
			flash_txn_end(txn);
	} while (err);
	txn->claimed = new_blocks;
	return 0;
}

int flash_txn_begin_for(struct flash_pool *pool, struct flash_txn *txn, u32 new_blocks,
			const struct flash_need *needs, unsigned int count)
{
	struct flash_fetch fetch = {};
	int err;

	while (!(err = flash_txn_begin(pool, txn, new_blocks))) {
		if (flash_map_pin_needs(pool, &fetch, needs, count, false)) {
			txn->fetch = fetch;
			return 0;
		}
		flash_txn_end(txn);
		flash_map_pin_needs(pool, &fetch, needs, count, true);
	}
	flash_map_fetch(pool, &fetch);
	return err;
}
