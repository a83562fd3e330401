// SPDX-License-Identifier: GPL-2.0-only
/* Finding a member that is an old copy of itself, before anything is written. */
#include "../pool.h"

/* One wrong block is damage. This many, being the last that a member got, are writes it missed. */
#define MISSED_BLOCKS	2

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

/* What is missing or damaged says nothing, and becomes zeros. */
static void read_roll(struct flash_pool *pool, u32 member)
{
	u64 address = flash_address(member, FLASH_ROLL_BLOCK);
	struct flash_disk_roll *disk = roll_of(pool, member);

	if (flash_block_read(pool, address, pool->scratch[member]) ||
	    !flash_block_is_valid(pool, disk, FLASH_TYPE_ROLL, address) ||
	    le64_to_cpu(disk->round) > S64_MAX)
		clear_page(disk);
}

/* The tokens tell apart two copies of a pool that were each written on their own. */
static bool answers(const struct flash_roll *roll, const struct flash_disk_roll *disk)
{
	u64 round = le64_to_cpu(disk->round), token = le64_to_cpu(disk->token);

	return !round || (round == roll->round && token == roll->token) ||
	       (round + 1 == roll->round && token == roll->previous_token);
}

/* Takes up the latest round that any member has, and holds the others against it. */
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
		/* Every checkpoint calls the roll, unless a release that has none wrote it. */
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

void flash_roll_note_replayed(struct flash_pool *pool, struct flash_logical logical, struct flash_entry entry)
{
	u64 address = flash_entry_address(entry);
	struct flash_evidence *evidence = &pool->evidence[FIELD_GET(FLASH_ADDRESS_MEMBER, address)];

	if (address)
		evidence->recent[evidence->count++ % FLASH_RECENT_BLOCKS] =
			(struct flash_recent_block){ logical, entry };
}

static bool missed_writes(struct flash_pool *pool, const struct flash_evidence *evidence)
{
	u32 missed = 0;

	for (u32 age = 1; age <= min_t(u32, evidence->count, FLASH_RECENT_BLOCKS); age++) {
		const struct flash_recent_block *block =
			&evidence->recent[(evidence->count - age) % FLASH_RECENT_BLOCKS];
		struct flash_entry now;

		/* A block that is no longer mapped may have been discarded. */
		if (flash_map_get(pool, block->logical, &now, 1) < 0 || now.word != block->entry.word ||
		    now.crc != block->entry.crc)
			continue;
		if (flash_block_read(pool, flash_entry_address(now), pool->scratch[0]) ||
		    flash_page_crc(pool->scratch[0]) == now.crc)
			return false;
		if (++missed == MISSED_BLOCKS)
			return true;
	}
	return false;
}

/* For commits that no roll call has followed, the journal's checksums are the evidence. */
int flash_roll_check_replay(struct flash_pool *pool, struct flash_message *why)
{
	int err = 0;

	if (pool->member_count == 1)
		return 0;
	for (u32 i = 0; i < pool->member_count && !err; i++)
		if (pool->evidence[i].journal_head < pool->journal.head &&
		    missed_writes(pool, &pool->evidence[i]))
			err = flash_refuse_stale(pool, i, why);
	return err;
}
