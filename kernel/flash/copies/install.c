// SPDX-License-Identifier: GPL-2.0-only
/* Making a plan the placement in use, in memory and on flash. */
#include "../gc/gc.h"
#include "../log/log.h"
#include "../map/map.h"
#include "../member/member.h"
#include "copies.h"

static void free_new_members(struct flash_pool *pool, const struct flash_placement *plan)
{
	for (u32 i = pool->member_count; i < plan->member_count; i++)
		flash_member_free(&pool->members[i]);
}

static int equip_new_members(struct flash_pool *pool, const struct flash_placement *plan)
{
	int err = 0;

	for (u32 i = pool->member_count; i < plan->member_count && !err; i++) {
		flash_member_layout(&pool->limits, i, plan->member_blocks[i],
				    &pool->members[i].layout);
		err = flash_member_equip(&pool->members[i], i);
	}
	return err;
}

/* Returns the old placement, or NULL if a drive has dropped out that the plan counts on. */
static struct flash_placement *publish(struct flash_pool *pool, struct flash_placement *plan,
				       unsigned long needed)
{
	struct flash_drives *drives = &pool->drives;
	struct flash_placement *old = NULL;
	unsigned long flags;

	spin_lock_irqsave(&drives->lock, flags);
	if (!(needed & ~drives->writable) &&
	    flash_fewest_copies(plan, drives->current_ones | needed)) {
		WRITE_ONCE(drives->current_ones, drives->current_ones | needed);
		WRITE_ONCE(drives->has_copies, flash_placement_has_copies(plan));
		old = rcu_replace_pointer(drives->placement, plan, lockdep_is_held(&drives->lock));
	}
	spin_unlock_irqrestore(&drives->lock, flags);
	return old;
}

static int record(struct flash_pool *pool, const struct flash_placement *plan,
		  const struct flash_limits *limits)
{
	struct flash_roster *roster = &pool->roster;

	for (u32 i = pool->member_count; i < plan->member_count; i++)
		pool->members[i].born = pool->generation + 1;
	/* A pool that is to shrink has had its capacity lowered by the request. */
	if (limits->raw_blocks > pool->limits.raw_blocks) {
		roster->promised_blocks = max(roster->promised_blocks, limits->raw_blocks);
		roster->capacity = max(roster->capacity,
				       flash_capacity(limits, roster->spare_percent));
	}
	roster->cursor_range = 0;
	roster->cursor_block = 0;
	roster->cursor_count = 0;
	return flash_roster_write(pool);
}

/* New segments are handed out only now that the roster has their place. */
static void adapt_log(struct flash_pool *pool, const struct flash_placement *plan)
{
	bool has_new_members = plan->member_count > pool->member_count;

	mutex_lock(&pool->txn_lock);
	WRITE_ONCE(pool->member_count, plan->member_count);
	for (u64 generation = 0; generation < FLASH_SUPER_SLOTS && has_new_members; generation++)
		flash_table_dirty_all(pool, generation);
	flash_limits_resize(&pool->limits, plan);
	flash_map_charge_nodes(pool);
	flash_log_shelve(pool);
	WRITE_ONCE(pool->limits.capacity, pool->roster.capacity);
	mutex_unlock(&pool->txn_lock);
	wake_up_all(&pool->space_wait);
}

/* Commits and checkpoints are kept out, so none relies on the plan before it is durable. */
static struct flash_placement *switch_to(struct flash_pool *pool, struct flash_placement *plan,
					 unsigned long needed, const struct flash_limits *limits)
{
	struct flash_placement *old;

	mutex_lock(&pool->gc.choice_lock);
	mutex_lock(&pool->gc.recount_lock);
	mutex_lock(&pool->checkpoint.lock);
	mutex_lock(&pool->commit_lock);
	old = publish(pool, plan, needed);
	if (old && !record(pool, plan, limits))
		adapt_log(pool, plan);
	mutex_unlock(&pool->commit_lock);
	mutex_unlock(&pool->checkpoint.lock);
	mutex_unlock(&pool->gc.recount_lock);
	mutex_unlock(&pool->gc.choice_lock);
	return old;
}

/*
 * Makes a copy of @plan the placement, and makes the drives @needed current. -EAGAIN if one of them
 * has dropped out. Afterwards no write goes by the old placement, and a read that does tries again.
 */
int flash_plan_install(struct flash_pool *pool, const struct flash_placement *plan,
		       unsigned long needed)
{
	struct flash_placement *copy = kvmalloc(sizeof(*copy), GFP_KERNEL), *old = NULL;
	struct flash_limits limits = pool->limits;
	int err;

	flash_limits_resize(&limits, plan);
	err = copy ? equip_new_members(pool, plan) ?: flash_gc_equip(pool, limits.width) : -ENOMEM;
	if (!err) {
		memcpy(copy, plan, sizeof(*copy));
		old = switch_to(pool, copy, needed, &limits);
	}
	if (!old) {
		free_new_members(pool, plan);
		kvfree(copy);
		return err ?: -EAGAIN;
	}
	synchronize_srcu(&pool->drives.writes);
	synchronize_rcu();
	flash_log_release_legs(pool);
	kvfree(old);
	return flash_error(pool);
}
