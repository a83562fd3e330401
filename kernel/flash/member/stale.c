// SPDX-License-Identifier: GPL-2.0-only
/* Finding a member that is an old copy of itself, before anything is written. */
#include "../drive/drive.h"
#include "member.h"

/* Returns -ESTALE, unless the caller has asked to go on. */
int flash_refuse_stale(struct flash_pool *pool, u32 member, struct flash_message *why)
{
	if (pool->options.flags & FLASH_OPEN_ACCEPT_STALE)
		return 0;
	return flash_say(why, -ESTALE, "%s: is stale: the pool has been written without it",
			 pool->members[member].name);
}

static struct flash_disk_roll *roll_of(struct flash_pool *pool, u32 member)
{
	return page_address(pool->scratch[member]);
}

/* A roll call that is missing or damaged becomes zeros, which count against no member. */
static void read_roll(struct flash_pool *pool, u32 member)
{
	u64 address = flash_address(member, FLASH_ROLL_BLOCK);
	struct flash_disk_roll *disk = roll_of(pool, member);

	if (flash_block_read(pool, address, pool->scratch[member]) ||
	    !flash_block_is_valid(pool, disk, FLASH_TYPE_ROLL, address) ||
	    le64_to_cpu(disk->round) > S64_MAX)
		clear_page(disk);
}

/*
 * Whether the member has the latest round or the one before. The random tokens tell apart two
 * copies of a pool that have reached the same round separately.
 */
static bool answers(const struct flash_roll *roll, const struct flash_disk_roll *disk)
{
	u64 round = le64_to_cpu(disk->round), token = le64_to_cpu(disk->token);

	return !round || (round == roll->round && token == roll->token) ||
	       (round + 1 == roll->round && token == roll->previous_token);
}

/* Finds the latest round that any member has, and refuses a member that does not match it. */
int flash_roll_check(struct flash_pool *pool, struct flash_message *why)
{
	struct flash_roll *roll = &pool->roll;
	int err = 0;

	if (pool->member_count == 1)
		return 0;
	for (u32 i = 0; i < pool->member_count; i++) {
		const struct flash_disk_roll *disk = roll_of(pool, i);

		read_roll(pool, i);
		pool->evidence[i].journal_head = le64_to_cpu(disk->journal_head);
		/*
		 * Ignore a call from before the last two checkpoints: a version without roll calls
		 * has written the pool since.
		 */
		if (le64_to_cpu(disk->round) <= roll->round ||
		    le64_to_cpu(disk->header.generation) + 1 < pool->generation)
			continue;
		roll->round = le64_to_cpu(disk->round);
		roll->token = le64_to_cpu(disk->token);
		roll->previous_token = le64_to_cpu(disk->previous_token);
	}
	for (u32 i = 0; i < pool->member_count && roll->round && !err; i++)
		if (!answers(roll, roll_of(pool, i)))
			err = flash_refuse_stale(pool, i, why);
	return err;
}
