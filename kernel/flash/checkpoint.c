// SPDX-License-Identifier: GPL-2.0-only
/* Checkpoints: the map and the segment table go to flash, and the journal starts afresh. */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "member/member.h"

#define LONGEST_PACE	(HZ / 10)

/* The pool as of the commit that a checkpoint follows. */
struct frozen_pool {
	struct flash_disk_branch root;
	u32 height;
	bool has_losses;
	u64 clock;
	u64 used;
	u64 nodes;
	u64 live;
};

static void step_done(struct flash_pool *pool)
{
	flash_checkpoint_advance(pool, FLASH_SHARE_STEP);
}

/* Nodes come first: giving them addresses changes the summaries and the live counts. */
static int freeze_state(struct flash_pool *pool, struct frozen_pool *frozen)
{
	int err = flash_map_freeze(pool);

	if (err)
		return err;
	flash_summaries_freeze(pool);
	flash_table_freeze(pool);
	flash_segments_freeze(pool);
	/* The checkpoint flushes for its nodes itself. */
	WRITE_ONCE(pool->unflushed, 0);
	*frozen = (struct frozen_pool){
		.root = pool->map.anchor->disk->branches[0],
		.height = flash_map_height(pool),
		.has_losses = pool->has_losses,
		.clock = pool->clock,
		.used = pool->used,
		.nodes = pool->map.nodes,
		.live = pool->log.live,
	};
	return 0;
}

static void nodes_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, checkpoint.nodes_work);
	unsigned int nofs = memalloc_nofs_save();

	pool->checkpoint.nodes_error = flash_map_write(pool);
	memalloc_nofs_restore(nofs);
}

/* Not before the commit is durable: fsck may meet the nodes of an unfinished checkpoint. */
static void start_nodes(struct flash_pool *pool)
{
	queue_work(pool->queues[FLASH_QUEUE_NODES], &pool->checkpoint.nodes_work);
}

static int await_nodes(struct flash_pool *pool)
{
	flush_work(&pool->checkpoint.nodes_work);
	return pool->checkpoint.nodes_error;
}

static int commit_and_freeze(struct flash_pool *pool, struct frozen_pool *frozen)
{
	struct flash_closed_commit commit;
	int err;

	mutex_lock(&pool->commit_lock);
	mutex_lock(&pool->txn_lock);
	flash_commit_close(pool, &commit);
	err = commit.error ?: freeze_state(pool, frozen);
	if (err)
		flash_fail(pool, err, "cannot write a checkpoint");
	mutex_unlock(&pool->txn_lock);

	step_done(pool);
	err = flash_commit_write(pool, &commit) ?: err;
	WRITE_ONCE(pool->journal.frozen_start, pool->journal.head);
	flash_commit_resume(pool);
	mutex_unlock(&pool->commit_lock);
	return err;
}

static void update_super(struct flash_pool *pool, const struct frozen_pool *frozen, u32 flags)
{
	struct flash_disk_super *super = pool->super;

	super->header.generation = cpu_to_le64(pool->generation + 1);
	super->flags = cpu_to_le32(flags);
	super->incompat &= ~cpu_to_le64(FLASH_INCOMPAT_LOSSES);
	if (frozen->has_losses)
		super->incompat |= cpu_to_le64(FLASH_INCOMPAT_LOSSES);
	super->journal_start = cpu_to_le64(pool->journal.frozen_start);
	super->clock = cpu_to_le64(frozen->clock);
	super->used = cpu_to_le64(frozen->used);
	super->nodes = cpu_to_le64(frozen->nodes);
	super->live = cpu_to_le64(frozen->live);
	super->root = frozen->root;
	super->height = cpu_to_le32(frozen->height);
}

static void advance_generation(struct flash_pool *pool)
{
	struct flash_journal *journal = &pool->journal;

	mutex_lock(&pool->txn_lock);
	WRITE_ONCE(pool->generation, pool->generation + 1);
	/* A map that fits the limit needs few checkpoints, and starting sooner would spoil that. */
	WRITE_ONCE(pool->checkpoint.is_pressed, pool->map.nodes > pool->limits.dirty_nodes &&
						pool->map.touched > pool->limits.dirty_nodes / 8);
	WRITE_ONCE(pool->map.frozen_count, 0);
	WRITE_ONCE(pool->map.frozen_touched, 0);
	flash_summaries_drop_frozen(pool);
	flash_segments_checkpointed(pool);
	mutex_unlock(&pool->txn_lock);

	journal->older_start = journal->start;
	WRITE_ONCE(journal->start, journal->frozen_start);
	if (journal->head == journal->start)
		journal->unvouched = false;
	flash_count(pool, FLASH_COUNT_CHECKPOINTS, 1);
	flash_commit_resume(pool);
}

/* Commits wait for this last step alone, which is three small writes. */
static int write_supers(struct flash_pool *pool, const struct frozen_pool *frozen, u32 flags)
{
	int err;

	mutex_lock(&pool->commit_lock);
	err = flash_error(pool) ?: flash_roster_settle(pool) ?: flash_roll_call(pool);
	update_super(pool, frozen, flags);
	err = err ?: flash_error(pool) ?: flash_supers_write(pool, flash_writable_drives(pool));
	err = err ?: flash_roster_settle(pool);
	if (err)
		flash_fail(pool, err, "cannot write a checkpoint");
	else
		advance_generation(pool);
	mutex_unlock(&pool->commit_lock);
	return err;
}

static void request_if_due(struct flash_pool *pool)
{
	if (!flash_error(pool) && flash_checkpoint_is_due(pool))
		flash_checkpoint_request(pool);
}

static int write_checkpoint(struct flash_pool *pool, u32 super_flags)
{
	struct frozen_pool frozen = {};
	int err;

	lockdep_assert_held(&pool->checkpoint.lock);
	flash_map_compact(pool);
	flash_map_freeze_early(pool);
	err = commit_and_freeze(pool, &frozen);
	if (!err)
		start_nodes(pool);
	step_done(pool);
	/* As two jobs at once, a checkpoint would yield only half as well. */
	if (!flash_checkpoint_is_awaited(pool))
		err = err ?: await_nodes(pool);
	err = err ?: flash_summaries_write(pool);
	step_done(pool);
	err = err ?: flash_table_write(pool);
	step_done(pool);
	err = await_nodes(pool) ?: err;
	err = err ?: flash_flush(pool, flash_writable_drives(pool));
	step_done(pool);
	if (err)
		flash_fail(pool, err, "cannot write a checkpoint");
	else
		err = write_supers(pool, &frozen, super_flags);
	atomic_set(&pool->checkpoint.share, 0);
	wake_up_all(&pool->checkpoint.advanced);
	/* Those who are still being paced end no transaction that would ask for the next one. */
	request_if_due(pool);
	return err;
}

/* Commits all transactions that have ended, and writes a checkpoint of them. */
int flash_checkpoint(struct flash_pool *pool, u32 super_flags)
{
	unsigned int nofs = memalloc_nofs_save();
	int err;

	atomic_inc(&pool->checkpoint.waiters);
	mutex_lock(&pool->checkpoint.lock);
	err = write_checkpoint(pool, super_flags);
	mutex_unlock(&pool->checkpoint.lock);
	atomic_dec(&pool->checkpoint.waiters);
	memalloc_nofs_restore(nofs);
	return err;
}

static void checkpoint_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, checkpoint.work);
	unsigned int nofs = memalloc_nofs_save();

	mutex_lock(&pool->checkpoint.lock);
	if (!READ_ONCE(pool->readonly) && !flash_error(pool) && flash_checkpoint_is_due(pool))
		write_checkpoint(pool, 0);
	mutex_unlock(&pool->checkpoint.lock);
	memalloc_nofs_restore(nofs);
}

static bool may_change(const struct flash_pool *pool, enum flash_rank rank)
{
	return !flash_checkpoint_lags(pool, rank) || flash_error(pool) || READ_ONCE(pool->readonly);
}

/* Slows whoever is about to change the map to the pace of checkpoints. Not for a transaction. */
void flash_checkpoint_pace(struct flash_pool *pool, enum flash_rank rank)
{
	if (likely(may_change(pool, rank)))
		return;
	atomic_inc(&pool->checkpoint.waiters);
	request_if_due(pool);
	/* This only slows, since the limits themselves are kept when a transaction begins. */
	wait_event_timeout(pool->checkpoint.advanced, may_change(pool, rank), LONGEST_PACE);
	atomic_dec(&pool->checkpoint.waiters);
}

int flash_mark_losses(struct flash_pool *pool)
{
	bool marked;

	mutex_lock(&pool->commit_lock);
	marked = le64_to_cpu(pool->super->incompat) & FLASH_INCOMPAT_LOSSES;
	mutex_unlock(&pool->commit_lock);
	if (READ_ONCE(pool->readonly) || flash_error(pool))
		return -EROFS;
	if (marked)
		return 0;
	mutex_lock(&pool->txn_lock);
	pool->has_losses = true;
	mutex_unlock(&pool->txn_lock);
	return flash_checkpoint(pool, 0);
}

void flash_checkpoint_init(struct flash_pool *pool)
{
	mutex_init(&pool->checkpoint.lock);
	init_waitqueue_head(&pool->checkpoint.advanced);
	INIT_WORK(&pool->checkpoint.nodes_work, nodes_work);
	INIT_WORK(&pool->checkpoint.work, checkpoint_work);
}
