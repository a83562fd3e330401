// SPDX-License-Identifier: GPL-2.0-only
/* Transactions. One is open at a time, so a commit that takes the lock sees only whole ones. */
#include "commit.h"

/* Whether the running commit may take no more. The limits bound memory and the time to recover. */
bool flash_txn_is_full(const struct flash_pool *pool)
{
	const struct flash_limits *limits = &pool->limits;

	lockdep_assert_held(&pool->txn_lock);
	/* A metadata block dirties its leaf, and perhaps a parent, only when it is written. */
	return pool->journal.count >= limits->commit_blocks ||
	       pool->meta.dirty_count >= limits->dirty_metas ||
	       pool->map.touched + 2 * pool->meta.dirty_count >= limits->dirty_nodes ||
	       pool->summaries.count >= limits->dirty_summaries;
}

/*
 * Begins a transaction without waiting for free segments. GC uses this, and so does a write that
 * already has its blocks, since freeing segments may depend on them.
 */
int flash_txn_enter(struct flash_pool *pool, struct flash_txn *txn)
{
	for (;;) {
		u64 sequence;

		atomic_inc(&pool->held_up);
		mutex_lock(&pool->txn_lock);
		atomic_dec(&pool->held_up);
		if (flash_error(pool) || pool->readonly) {
			mutex_unlock(&pool->txn_lock);
			return -EROFS;
		}
		if (!flash_txn_is_full(pool))
			break;

		sequence = flash_commit_request(pool);
		mutex_unlock(&pool->txn_lock);
		flash_commit(pool, sequence);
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
	    pool->meta.dirty_count > pool->limits.dirty_metas / 2 || flash_checkpoint_is_due(pool))
		flash_commit_request(pool);
	memalloc_nofs_restore(txn->nofs);
	mutex_unlock(&pool->txn_lock);
}
