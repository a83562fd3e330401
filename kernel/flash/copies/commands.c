// SPDX-License-Identifier: GPL-2.0-only
/* The calls by which an administrator changes the drives. Each records a new goal, and returns. */
#include "../commit.h"
#include "../drive/drive.h"
#include "../member/member.h"
#include "copies.h"

static int say_failed(struct flash_message *why, int error)
{
	if (error == -ENOMEM)
		return flash_say(why, error, "out of memory");
	return flash_say(why, error, "the pool has failed, and takes no writes");
}

/*
 * Takes state_lock and stops the reshaper, unless the pool takes no writes. A freeze waits for that
 * lock, so reclaim must not enter the file system meanwhile.
 */
static int begin_command(struct flash_pool *pool, struct flash_message *why)
{
	mutex_lock(&pool->state_lock);
	if (!pool->readonly && !pool->frozen && !flash_error(pool)) {
		pool->reshaper.nofs = memalloc_nofs_save();
		flash_reshaper_stop(pool);
		return 0;
	}
	mutex_unlock(&pool->state_lock);
	if (flash_error(pool))
		return say_failed(why, -EROFS);
	return flash_say(why, -EROFS, "the pool is %s",
			 READ_ONCE(pool->frozen) ? "frozen" : "mounted read-only");
}

static int end_command(struct flash_pool *pool, int result)
{
	flash_reshaper_start(pool);
	memalloc_nofs_restore(pool->reshaper.nofs);
	mutex_unlock(&pool->state_lock);
	return result;
}

/*
 * Gives the pool a roster. It counts only once a superblock says so, and both do before anything
 * else changes, so that no earlier release can open the pool from the older one.
 */
static int upgrade(struct flash_pool *pool, u32 spare_percent, u64 capacity)
{
	struct flash_placement *placement;
	int err;

	if (flash_has_roster(pool))
		return 0;
	placement = kvzalloc(sizeof(*placement), GFP_KERNEL);
	if (!placement)
		return -ENOMEM;
	flash_plan_copy_current(pool, placement);
	mutex_lock(&pool->commit_lock);
	pool->roster.capacity = capacity;
	err = flash_roster_begin(pool, placement, 1, spare_percent);
	mutex_unlock(&pool->commit_lock);

	mutex_lock(&pool->txn_lock);
	flash_limits_resize(&pool->limits, placement);
	mutex_unlock(&pool->txn_lock);
	flash_watchdog_start(pool);
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && !err; slot++)
		err = flash_checkpoint(pool, 0);
	return err;
}

/* Returns the slots that it has attached devices to. It gives the other devices back. */
static unsigned long attach_new_drives(const struct flash_proposal *proposal)
{
	const struct flash_device *device = proposal->request->devices;
	struct flash_pool *pool = proposal->pool;
	unsigned long attached = 0, slot;

	for_each_set_bit(slot, &proposal->added, FLASH_DRIVE_SLOTS) {
		struct flash_drive *drive = &pool->drives.slots[slot];

		drive->record = (struct flash_drive_record){
			.id = get_random_u64() ?: 1,
			.blocks = proposal->goal.sizes[slot],
		};
		atomic64_set(&drive->written, 0);
		atomic64_set(&drive->checksum_errors, 0);
		atomic64_set(&drive->io_errors, 0);
		atomic64_set(&drive->mended, 0);
		if (flash_drive_attach(pool, slot, device))
			flash_device_give_back(pool, device);
		else
			attached |= BIT(slot);
		device++;
	}
	return attached;
}

static void stop_writing(struct flash_pool *pool, unsigned long drives)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->drives.lock, flags);
	WRITE_ONCE(pool->drives.writable, pool->drives.writable & ~drives);
	spin_unlock_irqrestore(&pool->drives.lock, flags);
}

/* A new drive starts out catching up. It needs a superblock, to be found after a crash. */
static int start_new_drives(const struct flash_proposal *proposal)
{
	struct flash_pool *pool = proposal->pool;
	unsigned long failed, slot;
	u8 number = 1;

	if (!flash_drives_admit(pool, proposal->added))
		return flash_say(proposal->why, -ENODEV, "a new device is gone");
	flash_heads_erase(pool, proposal->added, 0, FLASH_HEAD_BLOCKS);
	flash_supers_write(pool, proposal->added);
	failed = proposal->added & ~flash_writable_drives(pool);
	if (failed) {
		stop_writing(pool, proposal->added);
		flash_heads_erase(pool, proposal->added & ~failed, 0, FLASH_HEAD_BLOCKS);
		return flash_say(proposal->why, -EIO, "%s cannot be written",
				 pool->drives.slots[__ffs(failed)].name);
	}
	for_each_set_bit(slot, &proposal->added, FLASH_DRIVE_SLOTS) {
		struct flash_drive_record *record = &pool->drives.slots[slot].record;

		while (flash_slot_of(pool, number) >= 0)
			number++;
		record->number = number;
		if (proposal->leaving >= 0) {
			struct flash_drive_record *old =
				&pool->drives.slots[proposal->leaving].record;

			record->heir_of = old->heir_of ?: old->number;
		}
		WRITE_ONCE(record->state, FLASH_DRIVE_CATCHING_UP);
	}
	return 0;
}

static int record_goal(const struct flash_proposal *proposal)
{
	struct flash_pool *pool = proposal->pool;
	int err = start_new_drives(proposal);
	unsigned long slot;

	lockdep_assert_held(&pool->commit_lock);
	if (err)
		return err;
	for_each_set_bit(slot, &proposal->goal.staying, FLASH_DRIVE_SLOTS)
		WRITE_ONCE(pool->drives.slots[slot].record.blocks, proposal->goal.sizes[slot]);
	if (proposal->leaving >= 0)
		WRITE_ONCE(pool->drives.slots[proposal->leaving].record.leaving, true);
	if (proposal->staying >= 0) {
		struct flash_drive *drive = &pool->drives.slots[proposal->staying];

		WRITE_ONCE(drive->record.leaving, false);
		drive->retry_after = jiffies;
		drive->may_overwrite = proposal->request->overwrite &&
				       !(flash_writable_drives(pool) & BIT(proposal->staying));
	}
	WRITE_ONCE(pool->roster.copies, proposal->goal.copies);
	pool->roster.promised_blocks = proposal->blocks;
	pool->roster.capacity = proposal->capacity;
	err = flash_roster_write(pool);
	return err ? say_failed(proposal->why, err) : 0;
}

static void give_all_back(struct flash_pool *pool, const struct flash_reshape *request)
{
	for (unsigned int i = 0; i < request->count; i++)
		flash_device_give_back(pool, &request->devices[i]);
}

static int carry_out(struct flash_proposal *proposal)
{
	struct flash_pool *pool = proposal->pool;
	unsigned long attached = attach_new_drives(proposal), slot;
	int err;

	mutex_lock(&pool->commit_lock);
	err = attached == proposal->added ? record_goal(proposal) :
					    say_failed(proposal->why, -ENOMEM);
	mutex_unlock(&pool->commit_lock);
	for_each_set_bit(slot, &attached, FLASH_DRIVE_SLOTS)
		if (READ_ONCE(pool->drives.slots[slot].record.state) == FLASH_DRIVE_UNUSED)
			flash_drive_detach(pool, slot);
	return err;
}

static int change_goal(struct flash_pool *pool, const struct flash_reshape *request,
		       struct flash_message *why)
{
	struct flash_proposal *proposal = kvzalloc(sizeof(*proposal), GFP_KERNEL);
	u64 capacity = pool->limits.capacity;
	int err;

	if (!proposal) {
		give_all_back(pool, request);
		return say_failed(why, -ENOMEM);
	}
	proposal->pool = pool;
	proposal->request = request;
	proposal->why = why;
	err = flash_proposal_check(proposal);
	if (!err && !request->dry_run) {
		err = upgrade(pool, proposal->spare_percent, capacity);
		if (err)
			say_failed(why, err);
	}
	if (err || request->dry_run)
		give_all_back(pool, request);
	else
		err = carry_out(proposal);
	WRITE_ONCE(pool->limits.capacity, err || request->dry_run ? capacity : proposal->capacity);
	kvfree(proposal);
	return err;
}

/* @occupied is one of the devices that holds a pool, if any does, and @credentials are its own. */
static int run_request(struct flash_pool *pool, const struct flash_reshape *request,
		       const struct flash_device *occupied,
		       const struct flash_credentials *credentials, struct flash_message *why)
{
	int err = -ENXIO;

	if (!occupied || request->overwrite)
		return change_goal(pool, request, why);
	if (request->count == 1 && !request->copies && !request->dry_run)
		err = flash_take_back(pool, occupied, credentials, request->leaving, why);
	if (err == -ENXIO)
		err = flash_say(why, -EEXIST, "%s holds a contigfs pool; --force overwrites it",
				occupied->name);
	if (err)
		give_all_back(pool, request);
	return err;
}

int flash_reshape(struct flash_pool *pool, const struct flash_reshape *request,
		  struct flash_message *why)
{
	const struct flash_device *occupied = NULL;
	struct flash_credentials credentials;
	int err;

	for (unsigned int i = 0; i < request->count && !occupied; i++)
		if (flash_examine(&request->devices[i], &credentials))
			occupied = &request->devices[i];
	err = begin_command(pool, why);
	if (err) {
		give_all_back(pool, request);
		return err;
	}
	return end_command(pool, run_request(pool, request, occupied, &credentials, why));
}

int flash_rejoin(struct flash_pool *pool, const struct flash_device *device,
		 struct flash_message *why)
{
	struct flash_credentials credentials;
	int err;

	flash_examine(device, &credentials);
	err = begin_command(pool, why);
	if (!err)
		err = end_command(pool, flash_take_back(pool, device, &credentials, 0, why));
	if (err)
		flash_device_give_back(pool, device);
	return err;
}

int flash_reshape_pause(struct flash_pool *pool, bool paused, struct flash_message *why)
{
	int err = begin_command(pool, why);

	if (err)
		return err;
	if (!flash_has_roster(pool))
		return end_command(pool, flash_say(why, -EINVAL, "the pool has no work to %s",
						   paused ? "pause" : "resume"));
	mutex_lock(&pool->commit_lock);
	WRITE_ONCE(pool->roster.paused, paused);
	err = flash_roster_write(pool);
	mutex_unlock(&pool->commit_lock);
	return end_command(pool, err ? say_failed(why, err) : 0);
}
