// SPDX-License-Identifier: GPL-2.0-only
/* Finding a drive that is an old copy of itself, before anything is written. */
#include "../drive/drive.h"
#include "member.h"

/* Returns -ESTALE, unless the caller has asked to go on. */
int flash_refuse_stale(struct flash_pool *pool, u32 slot, struct flash_message *why)
{
	if (pool->options.flags & FLASH_OPEN_ACCEPT_STALE)
		return 0;
	return flash_say(why, -ESTALE, "%s: is stale: the pool has been written without it",
			 pool->drives.slots[slot].name);
}

static struct flash_disk_roll *roll_of(struct flash_pool *pool, u32 slot)
{
	return page_address(pool->head_pages[slot]);
}

/* A roll call that is missing or damaged becomes zeros, which count against no drive. */
static void read_roll(struct flash_pool *pool, u32 slot)
{
	u64 address = flash_address(slot, FLASH_ROLL_BLOCK);
	struct flash_disk_roll *disk = roll_of(pool, slot);

	if (flash_head_read(pool, slot, FLASH_ROLL_BLOCK, pool->head_pages[slot]) ||
	    !flash_block_is_valid(pool, disk, FLASH_TYPE_ROLL, address) ||
	    le64_to_cpu(disk->round) > S64_MAX)
		clear_page(disk);
}

/*
 * Whether the drive has the latest round or the one before. The random tokens tell apart two
 * copies of a pool that have reached the same round separately.
 */
static bool answers(const struct flash_roll *roll, const struct flash_disk_roll *disk)
{
	u64 round = le64_to_cpu(disk->round), token = le64_to_cpu(disk->token);

	return !round || (round == roll->round && token == roll->token) ||
	       (round + 1 == roll->round && token == roll->previous_token);
}

static void find_latest_round(struct flash_pool *pool, unsigned long drives)
{
	struct flash_roll *roll = &pool->roll;
	unsigned long slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		const struct flash_disk_roll *disk = roll_of(pool, slot);

		read_roll(pool, slot);
		pool->evidence[slot].journal_head = le64_to_cpu(disk->journal_head);
		/*
		 * Ignore a call from before the last two checkpoints: a version without roll calls
		 * has written the pool since, or a drive by itself.
		 */
		if (!(flash_current_drives(pool) & BIT(slot)) ||
		    le64_to_cpu(disk->round) <= roll->round ||
		    le64_to_cpu(disk->header.generation) + 1 < pool->generation)
			continue;
		roll->round = le64_to_cpu(disk->round);
		roll->token = le64_to_cpu(disk->token);
		roll->previous_token = le64_to_cpu(disk->previous_token);
	}
}

/* Those of the drives that should take writes, and yet lack a superblock or a round. */
unsigned long flash_find_stale(struct flash_pool *pool)
{
	unsigned long drives = flash_writable_drives(pool), stale = 0, slot;

	if (is_power_of_2(drives))
		return 0;
	find_latest_round(pool, drives);
	/* A power cut during a checkpoint leaves some drives one generation behind, not two. */
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (pool->drives.slots[slot].generation + 1 < pool->generation ||
		    (pool->roll.round && !answers(&pool->roll, roll_of(pool, slot))))
			stale |= BIT(slot);
	return stale;
}
