// SPDX-License-Identifier: GPL-2.0-only
/* The caller's own changes to a mended pool, and the checkpoint that makes all of it durable. */
#include "steps.h"

int repair_txn_begin(struct repair *repair, struct flash_txn *txn)
{
	if (repair->finished)
		return flash_txn_begin(repair->pool, txn, 0);
	mutex_lock(&repair->pool->txn_lock);
	*txn = (struct flash_txn){ .pool = repair->pool };
	return 0;
}

void repair_txn_end(struct repair *repair, struct flash_txn *txn)
{
	if (repair->finished) {
		flash_txn_end(txn);
	} else {
		mutex_unlock(&repair->pool->txn_lock);
		flash_map_fetch(repair->pool, &txn->fetch);
	}
}

/*
 * The summaries of the vacated segments say what a lost leaf held, and a run after an interruption
 * needs them again. So mark these as segments of nodes, which are not reused for two checkpoints.
 */
static void protect_vacated(struct repair *repair)
{
	struct flash_pool *pool = repair->pool;
	s64 spare = -(s64)flash_log_floor(pool, FLASH_RANK_GC);

	for (u32 i = 0; i < pool->member_count; i++)
		for (u32 index = 0; index < pool->members[i].layout.segments; index++)
			spare += !pool->members[i].segments[index].live &&
				 !pool->members[i].segments[index].nodes &&
				 pool->members[i].segments[index].state != FLASH_SEGMENT_ABSENT;
	array_for_each(segment, &repair->vacated)
		if (!(*segment)->live && spare-- > 0)
			(*segment)->nodes = true;
}

/*
 * Writes an empty commit past the place where the journal was cut. Once the member has superblocks
 * again, only that tells a later run that changes were lost, and not just torn by a power cut.
 */
static int mark_journal_cut(struct flash_pool *pool)
{
	LIST_HEAD(blocks);
	int err;

	pool->journal.older_start = pool->journal.start;
	pool->journal.head++;
	err = flash_journal_write(pool, &blocks, 0);
	flash_journal_free(pool, &blocks);
	return err;
}

/*
 * The metadata blocks must take effect with the checkpoint and not before, so their records are
 * dropped instead of journalled. The segments that they leave empty go to @emptied.
 */
static int write_metadata(struct flash_pool *pool, struct list_head *emptied)
{
	LIST_HEAD(records);
	LIST_HEAD(copies);
	int err;

	mutex_lock(&pool->txn_lock);
	err = flash_meta_freeze(pool, &copies);
	flash_journal_take(pool, &records);
	flash_segments_take_emptied(pool, emptied);
	mutex_unlock(&pool->txn_lock);
	flash_journal_free(pool, &records);
	return flash_meta_write(pool, &copies) ?: err;
}

int repair_finish(struct repair *repair, struct flash_message *why)
{
	struct flash_pool *pool = repair->pool;
	int err = flash_writable_check(pool, why);
	LIST_HEAD(emptied);

	if (err)
		return err;
	protect_vacated(repair);
	flash_pool_settle(pool);
	repair->finished = true;

	if (repair->journal_cut)
		err = mark_journal_cut(pool);
	err = err ?: grafts_take_root(repair);
	err = err ?: flash_pool_secure(pool);
	err = err ?: write_metadata(pool, &emptied);
	err = err ?: flash_pool_start(pool);
	if (err) {
		list_del_init(&emptied);
		return flash_say(why, err, "%s: cannot write a checkpoint: %s",
				 pool->name, strerror(-err));
	}
	flash_segments_committed(pool, &emptied);
	return 0;
}

void repair_unmark_losses(struct repair *repair)
{
	const __le64 feature = cpu_to_le64(FLASH_RO_COMPAT_GAPS);
	struct flash_pool *pool = repair->pool;
	struct flash_gap gap;
	bool has_gaps = pool->super->ro_compat & feature && !flash_next_gap(pool, 0, 0, &gap);

	mutex_lock(&pool->txn_lock);
	pool->has_losses = false;
	if (!has_gaps)
		pool->super->ro_compat &= ~feature;
	mutex_unlock(&pool->txn_lock);
}
