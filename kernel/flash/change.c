// SPDX-License-Identifier: GPL-2.0-only
/* The three changes to the map, with their accounting. Transactions and replay both use these. */
#include "pool.h"

#define RUN_BLOCKS	32

/* One call of trim or reserve ends after FLASH_STEP_BLOCKS, or once it has dirtied this many. */
#define STEP_NODES	8

static void count_used(struct flash_pool *pool, s64 change)
{
	WRITE_ONCE(pool->used, pool->used + change);
}

/* Follows flash_map_prepare(), which gave @old. A hole that is filled must have been claimed. */
void flash_change_replace(struct flash_pool *pool, struct flash_key key, struct flash_entry old,
			  struct flash_entry entry)
{
	flash_map_store(pool, key, entry);
	if (flash_entry_address(entry))
		flash_segment_gain(pool, flash_entry_address(entry), (struct flash_owner){ key });
	if (flash_entry_address(old))
		flash_segment_lose(pool, flash_entry_address(old));
	else if (!old.word)
		count_used(pool, 1);
	flash_journal_add(pool, FLASH_RECORD_SET, key, entry);
}

int flash_change_set(struct flash_pool *pool, struct flash_key key, struct flash_entry entry)
{
	struct flash_entry old;
	int err = flash_map_prepare(pool, key, &old);

	if (!err)
		flash_change_replace(pool, key, old, entry);
	return err;
}

static void journal_extent(struct flash_pool *pool, enum flash_record_type type, u64 range,
			   u64 block, u64 end)
{
	flash_journal_add(pool, type, (struct flash_key){ range, block },
			  (struct flash_entry){ .word = end });
}

/* Returns how many blocks it freed, and leaves *@key after them; or 0 if none is left. */
static int trim_run(struct flash_pool *pool, struct flash_key *key, u64 end)
{
	struct flash_entry entries[RUN_BLOCKS];
	int count;

	count = flash_map_next(pool, key, (struct flash_key){ key->range, end }, entries, RUN_BLOCKS);
	if (count > 0)
		count = flash_map_remove(pool, *key, count);
	if (count <= 0)
		return count;

	for (int i = 0; i < count; i++)
		if (flash_entry_address(entries[i]))
			flash_segment_lose(pool, flash_entry_address(entries[i]));
	flash_meta_forget(pool, *key, count);
	key->block += count;
	return count;
}

int flash_change_trim(struct flash_pool *pool, u64 range, u64 *block, u64 end, u64 *count)
{
	u32 touched = pool->map.touched, freed = 0;
	u64 start = *block;
	int step = 0;

	while (*block < end && freed < FLASH_STEP_BLOCKS && pool->map.touched - touched < STEP_NODES) {
		struct flash_key key = { range, *block };

		step = trim_run(pool, &key, end);
		if (step < 0)
			break;
		freed += step;
		*block = step ? key.block : end;
	}
	if (freed)
		journal_extent(pool, FLASH_RECORD_TRIM, range, start, *block);
	count_used(pool, -(s64)freed);
	atomic64_sub(freed, &pool->taken);
	*count += freed;
	return min(step, 0);
}

/* Returns 1 if it filled a hole, and 0 if there was none. */
static int reserve_block(struct flash_pool *pool, struct flash_key key)
{
	struct flash_entry old;
	int err = flash_map_get(pool, key, &old, 1);

	if (err < 0 || old.word)
		return min(err, 0);
	/* A replay repeats what was granted, and its totals are set afterwards. */
	err = pool->log.running ? flash_claim(pool, 1) : 0;
	if (err)
		return err;
	err = flash_map_prepare(pool, key, &old);
	if (err)
		return err;
	flash_map_store(pool, key, flash_entry_make(FLASH_RESERVED, 0, 0, 0));
	return 1;
}

int flash_change_reserve(struct flash_pool *pool, u64 range, u64 *block, u64 end, u64 *count)
{
	u32 touched = pool->map.touched, filled = 0;
	u64 start = *block;
	int step = 0;

	end = min(end, start + FLASH_STEP_BLOCKS);
	for (; *block < end && pool->map.touched - touched < STEP_NODES; (*block)++) {
		step = reserve_block(pool, (struct flash_key){ range, *block });
		if (step < 0)
			break;
		filled += step;
	}
	if (filled)
		journal_extent(pool, FLASH_RECORD_RESERVE, range, start, *block);
	count_used(pool, filled);
	*count += filled;
	return min(step, 0);
}
