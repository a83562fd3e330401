// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying the live blocks to the legs that lack them: those that are filling, and those of drives
 * that are catching up. Such legs already take every new write. A block that was written before
 * that keeps its entry for as long as it lives, so one walk over the map meets it.
 *
 * The walk goes by the map in memory. A crash could bring back an entry that it never saw, so it
 * commits before it saves its cursor, and ends with checkpoints.
 */
#include "../commit.h"
#include "../drive/drive.h"
#include "../gc/gc.h"
#include "../log/log.h"
#include "../map/map.h"
#include "../member/member.h"
#include "copies.h"

#define RUN_BLOCKS	32
#define SAVE_INTERVAL	(10 * HZ)

struct fill {
	struct flash_own_pass pass;
	struct flash_pool *pool;
	unsigned long needed;		/* drives that are being written to */
	unsigned long behind;		/* those of them that are catching up */
	struct flash_logical cursor;
	u64 count;			/* of the entries before @cursor */
	unsigned long save_after;	/* in jiffies */
};

/* Where a leg is to go and none takes its place, the others must first prove to be right. */
static struct flash_wants wants_of(struct flash_own_pass *pass, u64 address, u64 written)
{
	struct fill *fill = container_of(pass, struct fill, pass);
	struct flash_holders holders = flash_holders_of(fill->pool, address);
	struct flash_wants wants = { holders.filling, holders.parting && !holders.filling };
	unsigned long behind = holders.sound & fill->behind, slot;

	for_each_set_bit(slot, &behind, FLASH_DRIVE_SLOTS)
		if (written >= READ_ONCE(fill->pool->drives.slots[slot].record.since))
			wants.lacking |= BIT(slot);
	return wants;
}

static int interrupted(struct flash_own_pass *pass)
{
	struct fill *fill = container_of(pass, struct fill, pass);

	if (fill->needed & ~flash_writable_drives(fill->pool))
		return -EAGAIN;
	if (pass->mender->tally.unmended)
		return -EIO;
	return flash_reshaper_interrupted(fill->pool);
}

static int save_cursor(struct fill *fill)
{
	struct flash_pool *pool = fill->pool;
	int err = flash_mender_run(fill->pass.mender);

	err = err ?: flash_commit(pool, FLASH_COMMIT_ALL) ?: flash_flush(pool, fill->needed);
	if (err || fill->pass.mender->tally.unmended)
		return err;
	mutex_lock(&pool->commit_lock);
	pool->roster.cursor_range = fill->cursor.range;
	pool->roster.cursor_block = fill->cursor.block;
	pool->roster.cursor_count = fill->count;
	err = flash_roster_write(pool);
	mutex_unlock(&pool->commit_lock);
	fill->save_after = jiffies + SAVE_INTERVAL;
	return err;
}

static int copy_entry(struct fill *fill, struct flash_logical logical, struct flash_entry entry)
{
	u64 address = flash_entry_address(entry);
	struct flash_wants wants;

	if (!address)
		return 0;
	wants = wants_of(&fill->pass, address,
			 READ_ONCE(flash_segment_at(fill->pool, address)->stamp));
	if (!wants.lacking && !wants.all)
		return 0;
	return flash_mender_add_entry(fill->pass.mender, logical, entry, wants);
}

static int copy_run(struct fill *fill)
{
	struct flash_logical logical = fill->cursor;
	struct flash_entry entries[RUN_BLOCKS];
	int count = flash_map_next(fill->pool, &logical, FLASH_LOGICAL_END, entries, RUN_BLOCKS);
	int err = 0;

	/* The blocks of a leaf that no copy has are lost already. Below a branch they are not. */
	if (count < 0)
		return flash_mender_run(fill->pass.mender) ?:
		       flash_gc_give_up(fill->pool, flash_logical_previous(logical), true);
	for (int i = 0; i < count && !err; i++, logical.block++)
		err = copy_entry(fill, logical, entries[i]);
	if (err)
		return err;
	fill->cursor = count ? flash_logical_at(logical.range, logical.block) : FLASH_LOGICAL_END;
	fill->count += count;
	return 0;
}

static int copy_entries(struct fill *fill)
{
	struct flash_pool *pool = fill->pool;
	int err = 0;

	while (fill->cursor.range < FLASH_RANGE_LIMIT && !err) {
		flash_progress_set(pool, FLASH_TASK_COPYING, fill->count, READ_ONCE(pool->used));
		err = copy_run(fill) ?: interrupted(&fill->pass);
		if (err == -EINTR || (!err && time_after(jiffies, fill->save_after)))
			err = save_cursor(fill) ?: err;
		cond_resched();
	}
	return err ?: save_cursor(fill);
}

static int copy_everything(struct fill *fill)
{
	int err;

	fill->pass.mender = flash_mender_alloc(fill->pool);
	if (!fill->pass.mender)
		return -ENOMEM;
	synchronize_srcu(&fill->pool->drives.writes);
	err = copy_entries(fill);
	err = err ?: flash_pass_over_nodes(&fill->pass);
	err = err ?: flash_pass_over_fixed_blocks(&fill->pass);
	flash_mender_free(fill->pass.mender);
	return err;
}

/* Fills the legs on the drives @needed. -EAGAIN: one has dropped out. -EINTR: it must stop. */
int flash_fill(struct flash_pool *pool, unsigned long needed, struct flash_message *why)
{
	const struct flash_placement *placement = flash_placement_of(pool);
	struct fill fill = {
		.pass = { .wants = wants_of, .interrupted = interrupted },
		.pool = pool,
		.needed = needed,
		.behind = needed & ~flash_current_drives(pool),
		.cursor = { pool->roster.cursor_range, pool->roster.cursor_block },
		.count = pool->roster.cursor_count,
		.save_after = jiffies + SAVE_INTERVAL,
	};
	int err = 0;

	if (flash_plan_has_marks(placement) || fill.behind & flash_placement_drives(placement))
		err = copy_everything(&fill);
	/* After these, no recovery needs a block that the walk has not seen. */
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && !err; slot++)
		err = flash_checkpoint(pool, 0);
	if (err == -EUCLEAN)
		return flash_say(why, err, "the map is damaged; unmount, and run fsck.contigfs");
	if (err == -EIO)
		return flash_say(why, err,
				 "a drive that holds the only copy of some blocks is failing");
	return err;
}
