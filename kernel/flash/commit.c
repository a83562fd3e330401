// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commits. One task writes a commit for all who wait, while the next one, the running commit,
 * gathers transactions. Each commit has a sequence number, which its transactions share.
 */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "member/member.h"
#include "meta.h"

#define DEFAULT_INTERVAL_MS	5000

struct commit {
	u64 sequence;
	unsigned long members;		/* that must be flushed before its journal blocks */
	struct list_head blocks;	/* of the journal */
	u32 count;
	struct list_head emptied;	/* segments */
};

/*
 * Ends the running commit. Its metadata blocks are written first, since their addresses go into it.
 */
static int close_commit(struct flash_pool *pool, struct commit *commit)
{
	int err = flash_error(pool) ?: flash_meta_write(pool);

	INIT_LIST_HEAD(&commit->blocks);
	INIT_LIST_HEAD(&commit->emptied);
	if (err) {
		flash_fail(pool, err, "cannot write metadata");
		return err;
	}
	commit->sequence = pool->running;
	commit->members = pool->unflushed;
	commit->count = flash_journal_take(pool, &commit->blocks);
	flash_segments_take_emptied(pool, &commit->emptied);
	WRITE_ONCE(pool->unflushed, 0);
	WRITE_ONCE(pool->running, pool->running + 1);
	return 0;
}

static int write_commit(struct flash_pool *pool, struct commit *commit)
{
	int err = 0;

	if (commit->count) {
		err = flash_flush(pool, commit->members);
		err = err ?: flash_error(pool);
		err = err ?: flash_journal_write(pool, &commit->blocks, commit->count);
		err = err ?: flash_roll_after_commit(pool);
		flash_journal_free(&commit->blocks);
		flash_count(pool, FLASH_COUNT_COMMITS, 1);
	}
	if (err) {
		flash_fail(pool, err, "cannot write the journal");
		/* These segments are never reused, but must not point into a dead @commit. */
		list_del_init(&commit->emptied);
		return err;
	}
	flash_segments_committed(pool, &commit->emptied);
	/* Pairs with flash_is_durable(). */
	smp_store_release(&pool->durable, commit->sequence);
	wake_up_all(&pool->commit_wait);
	return 0;
}

/* Transactions wait for the checkpoint, so the nodes need not be copied. Reads go on. */
static int commit_and_checkpoint(struct flash_pool *pool, u32 super_flags)
{
	struct commit commit;
	int err;

	lockdep_assert_held(&pool->commit_lock);
	pool->checkpoint_owed = false;
	flash_map_compact(pool);
	mutex_lock(&pool->txn_lock);
	err = close_commit(pool, &commit) ?: write_commit(pool, &commit);
	err = err ?: flash_checkpoint(pool, super_flags);
	mutex_unlock(&pool->txn_lock);
	return err;
}

int flash_commit_and_checkpoint(struct flash_pool *pool, u32 super_flags)
{
	int err;

	mutex_lock(&pool->commit_lock);
	err = commit_and_checkpoint(pool, super_flags);
	mutex_unlock(&pool->commit_lock);
	return err;
}

int flash_mark_losses(struct flash_pool *pool)
{
	unsigned int nofs = memalloc_nofs_save();
	int err = 0;

	atomic_inc(&pool->held_up);
	mutex_lock(&pool->commit_lock);
	if (READ_ONCE(pool->readonly) || flash_error(pool)) {
		err = -EROFS;
	} else if (!(le64_to_cpu(pool->super->incompat) & FLASH_INCOMPAT_LOSSES)) {
		mutex_lock(&pool->txn_lock);
		pool->has_losses = true;
		mutex_unlock(&pool->txn_lock);
		err = commit_and_checkpoint(pool, 0);
	}
	mutex_unlock(&pool->commit_lock);
	atomic_dec(&pool->held_up);
	memalloc_nofs_restore(nofs);
	return err;
}

static void commit_requested(struct flash_pool *pool)
{
	struct commit commit;
	int err;

	lockdep_assert_held(&pool->commit_lock);
	if (pool->checkpoint_owed || READ_ONCE(pool->readonly) ||
	    atomic64_read(&pool->requested) <= pool->durable)
		return;

	mutex_lock(&pool->txn_lock);
	err = close_commit(pool, &commit);
	mutex_unlock(&pool->txn_lock);
	if (err || write_commit(pool, &commit))
		return;
	if (xchg(&pool->checkpoint_wanted, 0) || flash_checkpoint_is_due(pool))
		pool->checkpoint_owed = true;
	else if (pool->journal.unvouched)
		flash_commit_soon(pool);
}

static void commit_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, commit_work);
	unsigned int nofs = memalloc_nofs_save();

	mutex_lock(&pool->commit_lock);
	commit_requested(pool);
	if (pool->checkpoint_owed && !READ_ONCE(pool->readonly))
		commit_and_checkpoint(pool, 0);
	mutex_unlock(&pool->commit_lock);
	memalloc_nofs_restore(nofs);
}

/* Returns true for the first caller to ask for @sequence, which must then get it committed. */
static bool request(struct flash_pool *pool, u64 sequence)
{
	s64 old = atomic64_read(&pool->requested);

	do {
		if (old >= sequence)
			return false;
	} while (!atomic64_try_cmpxchg(&pool->requested, &old, (s64)sequence));
	return true;
}

static void queue_commit(struct flash_pool *pool)
{
	queue_work(pool->queues[FLASH_QUEUE_COMMIT], &pool->commit_work);
}

/* Asks for the running commit, and returns its sequence. */
u64 flash_commit_request(struct flash_pool *pool)
{
	u64 sequence = READ_ONCE(pool->running);

	if (request(pool, sequence))
		queue_commit(pool);
	return sequence;
}

/*
 * Damage to the journal's last commit would pass for a torn tail, and be rolled back in silence.
 * So once the pool has come to rest, an empty commit follows it.
 */
void flash_commit_vouch(struct flash_pool *pool)
{
	LIST_HEAD(blocks);
	int err = 0;

	mutex_lock(&pool->commit_lock);
	if (pool->journal.unvouched && !pool->checkpoint_owed && !flash_error(pool))
		err = flash_journal_write(pool, &blocks, 0);
	mutex_unlock(&pool->commit_lock);
	flash_journal_free(&blocks);
	if (err)
		flash_fail(pool, err, "cannot write the journal");
}

static void commit_timer(struct work_struct *work)
{
	struct flash_pool *pool = container_of(to_delayed_work(work), struct flash_pool,
					       commit_timer);

	if (READ_ONCE(pool->frozen) || READ_ONCE(pool->readonly) || flash_error(pool))
		return;
	if (!flash_is_durable(pool, FLASH_COMMIT_ALL) || READ_ONCE(pool->log.emptied_count))
		flash_commit_request(pool);
	else
		flash_commit_vouch(pool);
}

void flash_commit_soon(struct flash_pool *pool)
{
	u32 interval = pool->options.commit_interval_ms ?: DEFAULT_INTERVAL_MS;

	queue_delayed_work(pool->queues[FLASH_QUEUE_COMMIT], &pool->commit_timer,
			   msecs_to_jiffies(interval));
}

u64 flash_latest_sequence(const struct flash_pool *pool)
{
	return READ_ONCE(pool->latest);
}

bool flash_is_durable(struct flash_pool *pool, u64 sequence)
{
	/* Pairs with write_commit(). */
	u64 durable = smp_load_acquire(&pool->durable);

	return !flash_error(pool) &&
	       durable >= (sequence == FLASH_COMMIT_ALL ? READ_ONCE(pool->latest) : sequence);
}

/*
 * A caller that would only wait for the work item saves two wake-ups by committing itself. It still
 * leaves checkpoints to that: they hold up every writer, and the caller may get little CPU time.
 */
static void commit_here_if_idle(struct flash_pool *pool)
{
	unsigned int nofs;

	if (!mutex_trylock(&pool->commit_lock)) {
		queue_commit(pool);
		return;
	}
	nofs = memalloc_nofs_save();
	commit_requested(pool);
	memalloc_nofs_restore(nofs);
	if (pool->checkpoint_owed)
		queue_commit(pool);
	mutex_unlock(&pool->commit_lock);
}

int flash_commit(struct flash_pool *pool, u64 sequence)
{
	if (sequence == FLASH_COMMIT_ALL)
		sequence = READ_ONCE(pool->latest);
	if (!flash_is_durable(pool, sequence)) {
		if (request(pool, sequence))
			commit_here_if_idle(pool);
		wait_event(pool->commit_wait,
			   flash_is_durable(pool, sequence) || flash_error(pool));
	}
	return flash_error(pool) ? -EIO : 0;
}

/* Returns once the work items have nothing left to write. No transaction may begin meanwhile. */
void flash_commit_quiesce(struct flash_pool *pool)
{
	/*
	 * The work item and the timer can each queue the other. The loop ends, because only a
	 * commit with records arms the timer again.
	 */
	do {
		flush_work(&pool->commit_work);
		/* A caller of flash_commit() may be doing the work item's job. */
		mutex_lock(&pool->commit_lock);
		mutex_unlock(&pool->commit_lock);
	} while (cancel_delayed_work_sync(&pool->commit_timer) || flush_work(&pool->commit_work));
	flash_roll_quiesce(pool);
	flush_work(&pool->release_work);
}

void flash_commit_init(struct flash_pool *pool)
{
	pool->running = 1;
	INIT_LIST_HEAD(&pool->journal.blocks);
	init_waitqueue_head(&pool->commit_wait);
	INIT_WORK(&pool->commit_work, commit_work);
	INIT_DELAYED_WORK(&pool->commit_timer, commit_timer);
}
