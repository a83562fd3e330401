// SPDX-License-Identifier: GPL-2.0-only
/* The reshaper: the work item that takes the planner's steps, until the pool matches its goal. */
#include "../drive/drive.h"
#include "../member/member.h"
#include "copies.h"

/* A step returns one of these, or an error. */
enum { FINISHED, GO_ON, PAUSED };

static int settle_roster(struct flash_pool *pool)
{
	int err;

	mutex_lock(&pool->commit_lock);
	err = flash_roster_settle(pool);
	mutex_unlock(&pool->commit_lock);
	return err;
}

/* The first drive that replaces it gets its number. */
static void pass_on_number(struct flash_pool *pool, u8 number)
{
	bool taken = false;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		struct flash_drive_record *record = &pool->drives.slots[slot].record;

		if (record->state == FLASH_DRIVE_UNUSED || record->heir_of != number)
			continue;
		record->heir_of = 0;
		if (!taken && !record->leaving)
			WRITE_ONCE(record->number, number);
		taken |= !record->leaving;
	}
}

/* Clears the drive's bit in @mask, and returns what that was. */
static unsigned long take_out_of(struct flash_pool *pool, unsigned long *mask, u32 slot)
{
	unsigned long flags, old;

	spin_lock_irqsave(&pool->drives.lock, flags);
	old = *mask;
	WRITE_ONCE(*mask, old & ~BIT(slot));
	spin_unlock_irqrestore(&pool->drives.lock, flags);
	return old & BIT(slot);
}

/*
 * Takes a drive without legs off the roster. Its superblocks go too, if it still answers. It first
 * learns that it has no vote, so that the others need not outvote it if one of them fails now.
 */
static int dismiss(struct flash_pool *pool, u32 slot)
{
	struct flash_drive *drive = &pool->drives.slots[slot];
	unsigned long working;
	int err;

	mutex_lock(&pool->commit_lock);
	if (take_out_of(pool, &pool->drives.current_ones, slot))
		flash_roster_write(pool);
	working = take_out_of(pool, &pool->drives.writable, slot);
	WRITE_ONCE(drive->record.state, FLASH_DRIVE_UNUSED);
	pool->roster.informed &= ~BIT(slot);
	pass_on_number(pool, drive->record.number);
	err = flash_roster_write(pool);
	mutex_unlock(&pool->commit_lock);

	if (!err)
		flash_heads_erase(pool, working, 0, FLASH_HEAD_BLOCKS);
	flash_drive_detach(pool, slot);
	if (err)
		return err;
	flash_drives_await_detached(pool);
	pr_info("%s: has left the pool\n", drive->name);
	return GO_ON;
}

/* One at a time, so that a crash cannot leave a majority of the voters outside the pool. */
static int dismiss_one(struct flash_pool *pool)
{
	unsigned long holders = flash_placement_drives(flash_placement_of(pool));

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		const struct flash_drive_record *record = &pool->drives.slots[slot].record;

		if (READ_ONCE(record->state) != FLASH_DRIVE_UNUSED && record->leaving &&
		    !(holders & BIT(slot)))
			return dismiss(pool, slot);
	}
	return FINISHED;
}

static int fill_and_complete(struct flash_pool *pool, struct flash_placement *plan,
			     unsigned long behind, struct flash_message *why)
{
	const struct flash_slice *slice;
	unsigned long needed = behind, slot;
	int err;

	flash_for_each_slice(slice, plan)
		needed |= flash_slice_drives(slice, slice->count) &
			  ~flash_slice_drives(slice, slice->sound);
	err = flash_fill(pool, needed, why);
	if (err)
		return err;
	flash_plan_complete(plan, flash_current_drives(pool) | needed);
	err = flash_plan_install(pool, plan, needed);
	for_each_set_bit(slot, &behind, FLASH_DRIVE_SLOTS)
		if (!err)
			pr_info("%s: drive %u is up to date\n", pool->drives.slots[slot].name,
				pool->drives.slots[slot].record.number);
	return err ?: GO_ON;
}

static int shrink(struct flash_pool *pool, const struct flash_placement *plan,
		  struct flash_message *why)
{
	int err = flash_empty(pool, plan, why) ?: flash_plan_install(pool, plan, 0);

	if (err && !flash_error(pool))
		flash_empty_undo(pool);
	return err ?: GO_ON;
}

static int say_no_room(struct flash_pool *pool, const struct flash_goal *goal,
		       struct flash_message *why)
{
	unsigned long away = goal->staying & ~goal->working;

	if (away)
		return flash_say(why, -ENOSPC, "drive %u has dropped out; replace or remove it",
				 pool->drives.slots[__ffs(away)].record.number);
	return flash_say(why, -ENOSPC, "the drives have no room for the copies; add a drive");
}

/* A drive that has dropped out since the request can make the goal too small for the data. */
static int plan_next(struct flash_pool *pool, struct flash_placement *plan,
		     const struct flash_goal *goal)
{
	u64 promised = min(pool->roster.promised_blocks, flash_placement_blocks(plan));
	struct flash_limits limits = pool->limits;

	flash_plan_rehearse(plan, goal);
	flash_limits_resize(&limits, plan);
	if (flash_placement_blocks(plan) < promised || !flash_max_capacity(&limits))
		return -ENOSPC;
	flash_plan_copy_current(pool, plan);
	return flash_plan_step(plan, goal);
}

static int take_step(struct flash_pool *pool, struct flash_placement *plan,
		     struct flash_message *why)
{
	unsigned long behind;
	struct flash_goal goal;
	int result = flash_reshaper_interrupted(pool) ?: settle_roster(pool);

	if (result)
		return result;
	flash_goal_init(pool, &goal);
	flash_plan_copy_current(pool, plan);
	/* A drive catches up only on what is recent, so its unfinished legs must go first. */
	if (flash_plan_drop_fills(plan, ~(goal.staying & goal.working)))
		return flash_plan_install(pool, plan, 0) ?: GO_ON;
	if (flash_readmit_drives(pool, ~goal.working))
		return GO_ON;
	behind = goal.working & flash_writable_drives(pool) & ~flash_current_drives(pool);
	if (behind || flash_plan_has_marks(plan))
		return pool->roster.paused ? PAUSED : fill_and_complete(pool, plan, behind, why);

	result = plan_next(pool, plan, &goal);
	if (result <= 0)
		return dismiss_one(pool) ?: result ? say_no_room(pool, &goal, why) : FINISHED;
	if (pool->roster.paused)
		return PAUSED;
	return result == FLASH_STEP_SHRINK ? shrink(pool, plan, why) :
					     flash_plan_install(pool, plan, 0) ?: GO_ON;
}

static void report_obstacle(struct flash_pool *pool, int error, struct flash_message *why)
{
	struct flash_progress *progress = &pool->reshaper.progress;
	bool is_new;

	if (error == -ENOMEM)
		flash_say(why, error, "out of memory");
	else if (!why->text[0])
		flash_say(why, error, "error %d", error);
	spin_lock(&pool->reshaper.lock);
	is_new = strcmp(progress->obstacle.text, why->text);
	progress->obstacle = *why;
	spin_unlock(&pool->reshaper.lock);
	if (is_new)
		pr_err_ratelimited("%s: the work on the drives has to wait: %s\n", pool->name,
				   why->text);
}

static void reshape_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(to_delayed_work(work), struct flash_pool,
					       reshaper.work);
	/* A freeze waits for this work, so reclaim must not enter the file system. */
	unsigned int nofs = memalloc_nofs_save();
	struct flash_placement *plan = kvmalloc(sizeof(*plan), GFP_KERNEL);
	struct flash_message why = {};
	int result = plan ? GO_ON : -ENOMEM;

	while (result == GO_ON || result == -EAGAIN)
		result = take_step(pool, plan, &why);
	kvfree(plan);
	memalloc_nofs_restore(nofs);
	if (flash_reshaper_interrupted(pool))
		return;

	if (result == FINISHED)
		flash_progress_set(pool, FLASH_TASK_NONE, 0, 0);
	if (result < 0)
		report_obstacle(pool, result, &why);
	if (result < 0 || flash_has_drives_to_retry(pool))
		queue_delayed_work(pool->queues[FLASH_QUEUE_RESHAPE], &pool->reshaper.work,
				   FLASH_RETRY_DELAY);
}

void flash_reshaper_start(struct flash_pool *pool)
{
	struct flash_progress *progress = &pool->reshaper.progress;

	if (!flash_has_roster(pool) || pool->options.flags & FLASH_OPEN_REPAIR)
		return;
	/* Whoever asks from now on sees work until the planner has found none. */
	spin_lock(&pool->reshaper.lock);
	progress->task = progress->task ?: FLASH_TASK_PLANNING;
	progress->obstacle.text[0] = '\0';
	spin_unlock(&pool->reshaper.lock);

	mutex_lock(&pool->commit_lock);
	WRITE_ONCE(pool->reshaper.stopped, false);
	queue_delayed_work(pool->queues[FLASH_QUEUE_RESHAPE], &pool->reshaper.work, 0);
	mutex_unlock(&pool->commit_lock);
}

void flash_reshaper_stop(struct flash_pool *pool)
{
	mutex_lock(&pool->commit_lock);
	WRITE_ONCE(pool->reshaper.stopped, true);
	mutex_unlock(&pool->commit_lock);
	cancel_delayed_work_sync(&pool->reshaper.work);
}

void flash_reshaper_init(struct flash_pool *pool)
{
	pool->reshaper.stopped = true;
	spin_lock_init(&pool->reshaper.lock);
	INIT_DELAYED_WORK(&pool->reshaper.work, reshape_work);
}
