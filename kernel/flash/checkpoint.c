// SPDX-License-Identifier: GPL-2.0-only
/* Checkpoints: the map and the segment table go to flash, and the journal starts afresh. */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "member/member.h"

/*
 * How many journal blocks may follow a checkpoint before the next is due. The ring keeps the
 * journal back to the older checkpoint, so the stretch after each may take half of it. Two more
 * commits can be written between a check of this limit and the checkpoint, and they must fit too.
 */
static u32 journal_limit(const struct flash_limits *limits)
{
	u32 largest_commit =
		limits->commit_blocks + limits->dirty_metas / FLASH_JOURNAL_RECORDS + 6;

	return limits->journal_blocks / 2 - 2 * largest_commit;
}

bool flash_checkpoint_is_due(const struct flash_pool *pool)
{
	const struct flash_limits *limits = &pool->limits;

	return READ_ONCE(pool->map.touched) >= limits->dirty_nodes / 8 * 7 ||
	       READ_ONCE(pool->summaries.count) >= limits->dirty_summaries / 8 * 7 ||
	       READ_ONCE(pool->journal.head) - READ_ONCE(pool->journal.start) >=
		       journal_limit(limits);
}

static void update_super(struct flash_pool *pool, u32 flags)
{
	struct flash_disk_super *super = pool->super;

	super->header.generation = cpu_to_le64(pool->generation + 1);
	super->flags = cpu_to_le32(flags);
	super->incompat &= ~cpu_to_le64(FLASH_INCOMPAT_LOSSES);
	if (pool->has_losses)
		super->incompat |= cpu_to_le64(FLASH_INCOMPAT_LOSSES);
	super->journal_start = cpu_to_le64(pool->journal.head);
	super->clock = cpu_to_le64(pool->clock);
	super->used = cpu_to_le64(pool->used);
	super->nodes = cpu_to_le64(pool->map.nodes);
	super->root = pool->map.anchor->disk->branches[0];
	super->height = cpu_to_le32(flash_map_height(pool));
}

/* Writes a checkpoint. All transactions must have been committed. */
int flash_checkpoint(struct flash_pool *pool, u32 super_flags)
{
	int err;

	lockdep_assert_held(&pool->txn_lock);
	err = flash_map_write(pool) ?: flash_summaries_write(pool);
	err = err ?: flash_table_write(pool);
	err = err ?: flash_flush(pool, flash_all_members(pool));
	err = err ?: flash_error(pool) ?: flash_roll_call(pool);
	update_super(pool, super_flags);
	err = err ?: flash_error(pool) ?: flash_supers_write(pool, flash_all_members(pool));
	if (err) {
		flash_fail(pool, err, "cannot write a checkpoint");
		return err;
	}

	WRITE_ONCE(pool->generation, pool->generation + 1);
	WRITE_ONCE(pool->unflushed, 0);
	pool->journal.older_start = pool->journal.start;
	WRITE_ONCE(pool->journal.start, pool->journal.head);
	pool->journal.unvouched = false;
	flash_segments_checkpointed(pool);
	flash_count(pool, FLASH_COUNT_CHECKPOINTS, 1);
	return 0;
}
