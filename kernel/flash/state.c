// SPDX-License-Identifier: GPL-2.0-only
/* Switching an open pool between read-only, writable and frozen, and closing it. */
#include "pool.h"

static unsigned long lagging_drives(const struct flash_pool *pool)
{
	unsigned long drives = 0;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (pool->drives.slots[slot].generation < pool->generation)
			drives |= BIT(slot);
	return drives;
}

static int secure(struct flash_pool *pool)
{
	int err = 0;

	/* Each mount makes new epochs, so that two copies of a pool drift apart visibly. */
	if (flash_has_roster(pool))
		err = flash_roster_write(pool);
	if (!err && pool->fell_back)
		err = flash_heads_erase(pool, flash_writable_drives(pool),
					flash_super_address(0, pool->generation + 1), 1);
	err = err ?: flash_journal_agree(pool);
	err = err ?: flash_flush(pool, flash_writable_drives(pool));
	err = err ?: flash_roster_settle(pool);
	err = err ?: flash_supers_write(pool, lagging_drives(pool));
	return err ?: flash_roster_settle(pool);
}

/*
 * Prepares for the pool's first write. The drives that are missing are recorded as out. What the
 * open has read may have come from a drive's cache, so every drive is flushed. Drives that lack the
 * newest superblock then get it.
 */
int flash_pool_secure(struct flash_pool *pool)
{
	int err;

	if (pool->started)
		return 0;
	pool->started = true;
	flash_table_dirty_all(pool, pool->generation + 1);
	/* A member that was added after this checkpoint lacks the other copy too. */
	for (u32 i = 0; i < pool->member_count; i++)
		if (pool->members[i].born > pool->generation)
			flash_table_dirty_all(pool, pool->generation);
	mutex_lock(&pool->checkpoint.lock);
	mutex_lock(&pool->commit_lock);
	err = secure(pool);
	mutex_unlock(&pool->commit_lock);
	mutex_unlock(&pool->checkpoint.lock);
	return err;
}

/*
 * Makes the pool writable. The journal skips a whole ring, so that no block that a crash left in it
 * can ever pass for a new one. No replay can cross the skipped positions, so both checkpoints are
 * written anew.
 */
int flash_pool_start(struct flash_pool *pool)
{
	int err = flash_pool_secure(pool);

	if (err) {
		flash_fail(pool, err, "cannot write to the pool");
		return err;
	}

	pool->journal.head += pool->limits.journal_blocks;
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && !err; slot++)
		err = flash_checkpoint(pool, 0);
	if (err)
		return err;
	mutex_lock(&pool->txn_lock);
	WRITE_ONCE(pool->readonly, false);
	mutex_unlock(&pool->txn_lock);
	WRITE_ONCE(pool->gc.stopped, false);
	flash_order_start(pool);
	flash_reshaper_start(pool);
	return 0;
}

/* Reads go on, but from now on they see that they may not write. */
static void await_mends(struct flash_pool *pool)
{
	if (flash_has_copies(pool))
		synchronize_srcu(&pool->drives.writes);
}

/* Ordering can wake GC, so it stops first. */
static void stop_moving(struct flash_pool *pool)
{
	flash_reshaper_stop(pool);
	flash_order_stop(pool);
	flash_gc_stop(pool);
}

static int stop(struct flash_pool *pool)
{
	int err;

	lockdep_assert_held(&pool->state_lock);
	stop_moving(pool);
	/* Commits check this flag, so none can follow the checkpoint below. */
	mutex_lock(&pool->txn_lock);
	WRITE_ONCE(pool->readonly, true);
	mutex_unlock(&pool->txn_lock);
	flash_commit_quiesce(pool);
	await_mends(pool);

	err = flash_error(pool) ?: flash_checkpoint(pool, FLASH_SUPER_CLEAN);
	flash_segments_await_release(pool);
	return err;
}

int flash_writable_check(struct flash_pool *pool, struct flash_message *why)
{
	if (le64_to_cpu(pool->super->ro_compat) & ~FLASH_RO_COMPAT_KNOWN)
		return flash_say(why, -EROFS,
				 "%s: writing to the pool needs a newer version of FlashNet",
				 pool->name);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (flash_writable_drives(pool) & BIT(slot) &&
		    flash_drive_facts(pool, slot).read_only)
			return flash_say(why, -EROFS, "%s: is write-protected",
					 pool->drives.slots[slot].name);
	return 0;
}

static int restart(struct flash_pool *pool)
{
	struct flash_message why;
	int err;

	lockdep_assert_held(&pool->state_lock);
	if (flash_error(pool))
		return -EROFS;
	err = flash_writable_check(pool, &why);
	if (err)
		pr_err("%s\n", why.text);
	return err ?: flash_pool_start(pool);
}

int flash_set_readonly(struct flash_pool *pool, bool readonly)
{
	int err = 0;

	mutex_lock(&pool->state_lock);
	if (readonly != pool->readonly)
		err = readonly ? stop(pool) : restart(pool);
	mutex_unlock(&pool->state_lock);
	return err;
}

int flash_close(struct flash_pool *pool)
{
	int err = flash_set_readonly(pool, true);

	flash_commit_quiesce(pool);
	err = err ?: flash_error(pool);
	flash_pool_free(pool);
	return err;
}

int flash_freeze(struct flash_pool *pool)
{
	int err;

	mutex_lock(&pool->state_lock);
	stop_moving(pool);
	WRITE_ONCE(pool->frozen, true);
	mutex_unlock(&pool->state_lock);
	await_mends(pool);
	flash_commit(pool, FLASH_COMMIT_ALL);
	flash_commit_quiesce(pool);
	flash_commit_vouch(pool);
	err = flash_error(pool) ? -EIO : 0;
	if (err)
		flash_thaw(pool);
	return err;
}

void flash_thaw(struct flash_pool *pool)
{
	mutex_lock(&pool->state_lock);
	WRITE_ONCE(pool->frozen, false);
	if (!pool->readonly) {
		WRITE_ONCE(pool->gc.stopped, false);
		flash_order_start(pool);
		flash_commit_soon(pool);
		flash_reshaper_start(pool);
	}
	mutex_unlock(&pool->state_lock);
}
