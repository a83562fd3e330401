// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a drive that has missed the last commits. No roll call has followed those, so the
 * evidence is whether the drive holds the last blocks that the journal maps on it alone.
 */
#include "pool.h"

/*
 * One wrong block may be damage. If this many of a drive's last are wrong, it has missed writes.
 */
#define MISSED_BLOCKS	2

void flash_evidence_note(struct flash_pool *pool, struct flash_logical logical,
			 struct flash_entry entry)
{
	u64 address = flash_entry_address(entry);
	unsigned long drives = address ? flash_holders_of(pool, address).sound : 0;
	struct flash_evidence *evidence;

	if (!is_power_of_2(drives))
		return;
	evidence = &pool->evidence[__ffs(drives)];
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
		if (flash_map_get(pool, block->logical, &now, 1) < 0 ||
		    now.word != block->entry.word || now.crc != block->entry.crc)
			continue;
		if (flash_block_read(pool, flash_entry_address(now), pool->scratch[0]) ||
		    flash_page_crc(pool->scratch[0]) == now.crc)
			return false;
		if (++missed == MISSED_BLOCKS)
			return true;
	}
	return false;
}

/* After the replay, refuses a drive that lacks the blocks of commits after its last roll call. */
int flash_evidence_check(struct flash_pool *pool, struct flash_message *why)
{
	int err = 0;

	if (is_power_of_2(flash_writable_drives(pool)))
		return 0;
	for (u32 i = 0; i < FLASH_DRIVE_SLOTS && !err; i++)
		if (pool->evidence[i].journal_head < pool->journal.head &&
		    missed_writes(pool, &pool->evidence[i]))
			err = flash_refuse_stale(pool, i, why);
	return err;
}
