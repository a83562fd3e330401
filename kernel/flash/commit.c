// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commits. One task writes a commit for all who wait, while the next one, the running commit,
 * gathers transactions. Each commit has a sequence number, which its transactions share.
 */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "member/member.h"
#include "meta.h"

#define DEFAULT_INTERVAL_MS	5000

/*
 * Ends the running commit. Its metadata blocks get their addresses first, since those go into it.
 * The caller releases txn_lock, and then calls flash_commit_write().
 */
void flash_commit_close(struct flash_pool *pool, struct flash_closed_commit *commit)
{
	lockdep_assert_held(&pool->commit_lock);
	INIT_LIST_HEAD(&commit->metas);
	INIT_LIST_HEAD(&commit->blocks);
	INIT_LIST_HEAD(&commit->emptied);
	commit->error = flash_error(pool) ?: flash_meta_freeze(pool, &commit->metas);
	if (commit->error) {
		flash_fail(pool, commit->error, "cannot write metadata");
		return;
	}
	commit->sequence = pool->running;
	commit->drives = pool->unflushed;
	commit->count = flash_journal_take(pool, &commit->blocks);
	flash_segments_take_emptied(pool, &commit->emptied);
	WRITE_ONCE(pool->unflushed, 0);
	WRITE_ONCE(pool->running, pool->running + 1);
}

static int write_records(struct flash_pool *pool, struct flash_closed_commit *commit)
{
	int err = flash_flush(pool, commit->drives);

	err = err ?: flash_error(pool) ?: flash_roster_settle(pool);
	err = err ?: flash_journal_write(pool, &commit->blocks, commit->count);
	err = err ?: flash_roster_settle(pool);
	err = err ?: flash_roll_after_commit(pool);
	flash_count(pool, FLASH_COUNT_COMMITS, 1);
	if (err)
		flash_fail(pool, err, "cannot write the journal");
	return err;
}

int flash_commit_write(struct flash_pool *pool, struct flash_closed_commit *commit)
{
	int err = flash_meta_write(pool, &commit->metas) ?: commit->error;

	if (err)
		flash_fail(pool, err, "cannot write metadata");
	else if (commit->count)
		err = write_records(pool, commit);
	flash_journal_free(pool, &commit->blocks);
	if (err) {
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

/* It begins well before the limits, so that transactions have the rest meanwhile. */
bool flash_checkpoint_is_due(const struct flash_pool *pool)
{
	return READ_ONCE(pool->map.touched) >= flash_checkpoint_due_nodes(pool) ||
	       READ_ONCE(pool->summaries.count) >= flash_checkpoint_due_summaries(pool) ||
	       flash_journal_is_filling(pool);
}

/* Has a checkpoint written, if one is still due by then. */
void flash_checkpoint_request(struct flash_pool *pool)
{
	queue_work(pool->queues[FLASH_QUEUE_CHECKPOINT], &pool->checkpoint.work);
}

static void commit_requested(struct flash_pool *pool)
{
	struct flash_closed_commit commit;

	lockdep_assert_held(&pool->commit_lock);
	if (READ_ONCE(pool->readonly) || atomic64_read(&pool->requested) <= pool->durable)
		return;
	if (!flash_journal_has_room(pool)) {
		WRITE_ONCE(pool->checkpoint.blocks_commit, true);
		flash_checkpoint_request(pool);
		return;
	}

	mutex_lock(&pool->txn_lock);
	flash_commit_close(pool, &commit);
	mutex_unlock(&pool->txn_lock);
	if (flash_commit_write(pool, &commit))
		return;
	if (flash_checkpoint_is_due(pool))
		flash_checkpoint_request(pool);
	if (pool->journal.unvouched)
		flash_commit_soon(pool);
}

static void commit_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, commit_work);
	unsigned int nofs = memalloc_nofs_save();

	mutex_lock(&pool->commit_lock);
	commit_requested(pool);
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

/* A checkpoint is complete. Commits that the journal had no room for can now be written. */
void flash_commit_resume(struct flash_pool *pool)
{
	lockdep_assert_held(&pool->commit_lock);
	if (pool->checkpoint.blocks_commit)
		queue_commit(pool);
	WRITE_ONCE(pool->checkpoint.blocks_commit, false);
	if (pool->journal.unvouched)
		flash_commit_soon(pool);
	wake_up_all(&pool->commit_wait);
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
	if (pool->journal.unvouched && flash_journal_has_room(pool) && !flash_error(pool))
		err = flash_journal_write(pool, &blocks, 0) ?: flash_roster_settle(pool);
	mutex_unlock(&pool->commit_lock);
	flash_journal_free(pool, &blocks);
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
	/* Pairs with flash_commit_write(). */
	u64 durable = smp_load_acquire(&pool->durable);

	return !flash_error(pool) &&
	       durable >= (sequence == FLASH_COMMIT_ALL ? READ_ONCE(pool->latest) : sequence);
}

/* A caller that would only wait for the work item saves two wake-ups by committing itself. */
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
	 * The work items and the timer can each queue another. The loop ends, because only a commit
	 * with records arms the timer again, or makes a checkpoint due.
	 */
	do {
		flush_work(&pool->commit_work);
		/* A caller of flash_commit() may be doing the work item's job. */
		mutex_lock(&pool->commit_lock);
		mutex_unlock(&pool->commit_lock);
	} while (flush_work(&pool->checkpoint.work) ||
		 cancel_delayed_work_sync(&pool->commit_timer) || flush_work(&pool->commit_work) ||
		 flush_work(&pool->checkpoint.work));
	flash_roll_quiesce(pool);
	flash_segments_await_release(pool);
}

void flash_commit_init(struct flash_pool *pool)
{
	pool->running = 1;
	INIT_LIST_HEAD(&pool->journal.blocks);
	init_waitqueue_head(&pool->commit_wait);
	INIT_WORK(&pool->commit_work, commit_work);
	INIT_DELAYED_WORK(&pool->commit_timer, commit_timer);
}
