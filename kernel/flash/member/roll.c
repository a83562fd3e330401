// SPDX-License-Identifier: GPL-2.0-only
/*
 * The roll call shows when a drive is an old copy of itself. It writes a rising number, the round,
 * to all drives. A round starts only once the one before is durable everywhere, so a power cut
 * leaves no drive more than one round behind. A call writes two rounds, so any copy that was made
 * before the call is at least two behind.
 */
#include "member.h"

/* Commits in quick succession share a call, so that they seldom pay for one. */
#define CALL_INTERVAL_MS	100

static int write_round(struct flash_pool *pool)
{
	const struct flash_roll *roll = &pool->roll;
	unsigned long drives = flash_writable_drives(pool), slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		struct flash_disk_roll *disk = page_address(pool->head_pages[slot]);

		clear_page(disk);
		disk->round = cpu_to_le64(roll->round);
		disk->token = cpu_to_le64(roll->token);
		disk->previous_token = cpu_to_le64(roll->previous_token);
		disk->journal_head = cpu_to_le64(pool->journal.head);
	}
	return flash_heads_write(pool, drives, FLASH_TYPE_ROLL, FLASH_ROLL_BLOCK, pool->generation) ?:
		       flash_roster_settle(pool);
}

static int next_round(struct flash_pool *pool)
{
	struct flash_roll *roll = &pool->roll;

	roll->round++;
	roll->previous_token = roll->token;
	roll->token = get_random_u64();
	return write_round(pool);
}

/* All that has been committed must be durable. After an error, the caller fails the pool. */
int flash_roll_call(struct flash_pool *pool)
{
	struct flash_roll *roll = &pool->roll;
	int err = 0;

	if (is_power_of_2(flash_writable_drives(pool)))
		return 0;
	/* A power cut may have left the last round unfinished. */
	if (!roll->agreed)
		err = write_round(pool);
	err = err ?: next_round(pool);
	err = err ?: next_round(pool);
	roll->agreed = !err;
	roll->owed = false;
	roll->not_before = jiffies + msecs_to_jiffies(CALL_INTERVAL_MS);
	return err;
}

int flash_roll_after_commit(struct flash_pool *pool)
{
	struct flash_roll *roll = &pool->roll;
	unsigned long now = jiffies;

	lockdep_assert_held(&pool->commit_lock);
	if (is_power_of_2(flash_writable_drives(pool)) || !time_before(now, roll->not_before))
		return flash_roll_call(pool);
	if (!roll->owed)
		queue_delayed_work(pool->queues[FLASH_QUEUE_COMMIT], &roll->work,
				   roll->not_before - now);
	roll->owed = true;
	return 0;
}

static void call_if_owed(struct flash_pool *pool)
{
	int err = 0;

	mutex_lock(&pool->commit_lock);
	if (pool->roll.owed && !flash_error(pool))
		err = flash_roll_call(pool);
	if (err)
		flash_fail(pool, err, "cannot write the roll call");
	mutex_unlock(&pool->commit_lock);
}

static void roll_work(struct work_struct *work)
{
	call_if_owed(container_of(to_delayed_work(work), struct flash_pool, roll.work));
}

/* Makes the call that is still owed, if any. The caller has stopped commits. */
void flash_roll_quiesce(struct flash_pool *pool)
{
	cancel_delayed_work_sync(&pool->roll.work);
	call_if_owed(pool);
}

void flash_roll_init(struct flash_pool *pool)
{
	pool->roll.not_before = jiffies;
	INIT_DELAYED_WORK(&pool->roll.work, roll_work);
}
