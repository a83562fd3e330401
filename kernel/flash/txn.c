// SPDX-License-Identifier: GPL-2.0-only
/* Transactions. One is open at a time, so a commit that takes the lock sees only whole ones. */
#include "commit.h"
#include "map/map.h"

/* The nodes that a recovery would dirty now. */
static u32 nodes_touched(const struct flash_pool *pool)
{
	return pool->map.touched + pool->map.frozen_touched;
}

static bool lacks_checkpoint(const struct flash_pool *pool)
{
	return nodes_touched(pool) >= pool->limits.dirty_nodes ||
	       pool->summaries.count + pool->summaries.frozen_count >= pool->limits.dirty_summaries;
}

/* Whether the running commit may take no more. The limits bound memory and the time to recover. */
bool flash_txn_is_full(const struct flash_pool *pool)
{
	const struct flash_limits *limits = &pool->limits;

	lockdep_assert_held(&pool->txn_lock);
	/* A metadata block dirties its leaf, and perhaps a parent, only when it is written. */
	return pool->journal.count >= limits->commit_blocks ||
	       pool->meta.dirty_count >= limits->dirty_metas ||
	       nodes_touched(pool) + 2 * pool->meta.dirty_count >= limits->dirty_nodes ||
	       lacks_checkpoint(pool);
}

static void unlock_and_make_room(struct flash_pool *pool)
{
	u64 generation = pool->generation, sequence;

	if (!lacks_checkpoint(pool)) {
		sequence = flash_commit_request(pool);
		mutex_unlock(&pool->txn_lock);
		flash_commit(pool, sequence);
		return;
	}
	atomic_inc(&pool->checkpoint.waiters);
	flash_checkpoint_request(pool);
	mutex_unlock(&pool->txn_lock);
	wait_event(pool->commit_wait,
		   READ_ONCE(pool->generation) != generation || flash_error(pool));
	atomic_dec(&pool->checkpoint.waiters);
}

/*
 * Begins a transaction without waiting for free segments. GC uses this, and so does a write that
 * already has its blocks, since freeing segments may depend on them.
 */
int flash_txn_enter(struct flash_pool *pool, struct flash_txn *txn)
{
	for (;;) {
		mutex_lock(&pool->txn_lock);
		if (flash_error(pool) || pool->readonly) {
			mutex_unlock(&pool->txn_lock);
			return -EROFS;
		}
		if (!flash_txn_is_full(pool))
			break;
		unlock_and_make_room(pool);
	}
	*txn = (struct flash_txn){
		.pool = pool,
		.sequence = pool->running,
		.nofs = memalloc_nofs_save(),
	};
	return 0;
}

void flash_txn_end(struct flash_txn *txn)
{
	struct flash_pool *pool = txn->pool;

	lockdep_assert_held(&pool->txn_lock);
	if (txn->claimed)
		flash_unclaim(pool, txn->claimed);
	if (pool->latest != pool->running && (pool->journal.count || pool->meta.dirty_count)) {
		WRITE_ONCE(pool->latest, pool->running);
		flash_commit_soon(pool);
	}
	/* Start early, so that few transactions ever have to wait for room. */
	if (pool->journal.count > pool->limits.commit_blocks / 2 ||
	    pool->meta.dirty_count > pool->limits.dirty_metas / 2)
		flash_commit_request(pool);
	if (flash_checkpoint_is_due(pool))
		flash_checkpoint_request(pool);
	mutex_unlock(&pool->txn_lock);
	if (txn->fetch.pins || txn->fetch.is_missing)
		flash_map_fetch(pool, &txn->fetch);
	memalloc_nofs_restore(txn->nofs);
}
