// SPDX-License-Identifier: GPL-2.0-only
/*
 * The three changes to the map: set, trim and reserve. Each also updates the counts and adds its
 * journal record. Transactions and the replay both use these.
 */
#include "commit.h"
#include "log/log.h"
#include "map/map.h"
#include "meta.h"

#define RUN_BLOCKS	32

/* One call of trim or reserve ends after FLASH_STEP_BLOCKS, or once it has dirtied this many. */
#define STEP_NODES	8

static void count_used(struct flash_pool *pool, s64 change)
{
	WRITE_ONCE(pool->used, pool->used + change);
}

static u64 segment_number(const struct flash_pool *pool, struct flash_entry entry)
{
	return flash_entry_address(entry) >> pool->limits.segment_shift;
}

/* Stops counting the blocks that these entries have led to. */
static void lose_blocks(struct flash_pool *pool, const struct flash_entry *entries, u32 count)
{
	for (u32 first = 0, end; first < count; first = end) {
		u64 segment = segment_number(pool, entries[first]);

		for (end = first + 1; end < count && segment_number(pool, entries[end]) == segment;)
			end++;
		if (flash_entry_address(entries[first]))
			flash_segment_lose(pool, flash_entry_address(entries[first]), end - first);
	}
}

/*
 * Replaces @old, which flash_map_prepare_run() has just given, with @entries. Their addresses are
 * adjacent, within one segment and one summary. If they fill holes, the caller has claimed those.
 */
void flash_change_replace_run(struct flash_pool *pool, struct flash_logical logical,
			      const struct flash_entry *old, const struct flash_entry *entries,
			      u32 count)
{
	flash_map_store(pool, logical, entries, count);
	if (flash_entry_address(*entries))
		flash_segment_gain(pool, flash_entry_address(*entries),
				   (struct flash_owner){ logical }, count);
	if (old->word)
		lose_blocks(pool, old, count);
	else
		count_used(pool, count);
	flash_journal_add(pool, FLASH_RECORD_SET, logical, entries, count);
}

void flash_change_replace(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_entry old, struct flash_entry entry)
{
	flash_change_replace_run(pool, logical, &old, &entry, 1);
}

int flash_change_set(struct flash_pool *pool, struct flash_logical logical,
		     struct flash_entry entry)
{
	struct flash_entry old;
	int err = flash_map_prepare(pool, NULL, logical, &old);

	if (err)
		return err;
	flash_change_replace(pool, logical, old, entry);
	/*
	 * A metadata block that was lost with its leaf is written again without a claim, so it
	 * takes its capacity here. A replay need not: it sets the total when it is done.
	 */
	if (pool->log.running && !old.word)
		atomic64_inc(&pool->taken);
	return 0;
}

/* Stops counting @count blocks of @segment, whose entries were lost with a damaged leaf. */
void flash_change_write_off(struct flash_pool *pool, struct flash_segment *segment, u32 count)
{
	u64 freed = min_t(u64, count, pool->used);

	flash_segment_lose(pool, flash_segment_address(pool, segment), count);
	count_used(pool, -(s64)freed);
	flash_unclaim(pool, freed);
}

static void journal_extent(struct flash_pool *pool, enum flash_record_type type, u64 range,
			   u64 block, u64 end)
{
	flash_journal_add(pool, type, (struct flash_logical){ range, block },
			  &(struct flash_entry){ .word = end }, 1);
}

struct trim {
	struct flash_logical logical;		/* all blocks before this are trimmed */
	struct flash_logical end;
	struct flash_logical gap_end;	/* of the last gap that it closed */
};

/* Returns how many blocks it freed before @end, if any, and advances @trim->logical. */
static int trim_run(struct flash_pool *pool, struct trim *trim, struct flash_logical end)
{
	struct flash_logical logical = trim->logical;
	struct flash_entry entries[RUN_BLOCKS];
	int count;

	if (flash_logical_before(trim->end, end))
		end = trim->end;
	count = flash_map_next_sure(pool, &logical, end, entries, RUN_BLOCKS);
	if (count < 0) {
		count = flash_map_close_gap(pool, logical, &end);
		if (count)
			return count;
		flash_meta_forget_gap(pool, logical, end);
		trim->gap_end = end;
		count = flash_map_next(pool, &logical, end, entries, RUN_BLOCKS);
	}
	if (!count)
		trim->logical = end;
	if (count > 0)
		count = flash_map_remove(pool, logical, count);
	if (count <= 0)
		return count;

	lose_blocks(pool, entries, count);
	flash_meta_forget(pool, logical, count);
	trim->logical = flash_logical_at(logical.range, logical.block + count);
	return count;
}

int flash_change_trim(struct flash_pool *pool, struct flash_fetch *fetch, u64 range, u64 *block,
		      u64 end, u64 *count)
{
	struct trim trim = { { range, *block }, flash_logical_at(range, end) };
	u32 touched = pool->map.touched, freed = 0;
	u64 start = *block;
	int step = 0;

	if (start >= end)
		return 0;
	while (step >= 0 && flash_logical_before(trim.logical, trim.end)) {
		struct flash_logical leaf_end = trim.end;

		/* The record must cover all of a gap that is closed. */
		if (!flash_logical_before(trim.logical, trim.gap_end) &&
		    (freed >= FLASH_STEP_BLOCKS || pool->map.touched - touched >= STEP_NODES ||
		     !flash_map_is_at_hand(pool, fetch, trim.logical, true, &leaf_end)))
			break;
		step = trim_run(pool, &trim, leaf_end);
		freed += max(step, 0);
	}
	*block = flash_logical_before(trim.logical, trim.end) ? trim.logical.block : end;
	if (freed || flash_logical_before((struct flash_logical){ range, start }, trim.gap_end))
		journal_extent(pool, FLASH_RECORD_TRIM, range, start, *block);
	count_used(pool, -(s64)freed);
	atomic64_sub(freed, &pool->taken);
	*count += freed;
	return min(step, 0);
}

/* Returns 1 if it filled a hole, and 0 if there was none. */
static int reserve_block(struct flash_pool *pool, struct flash_logical logical, bool claim)
{
	struct flash_entry old, entry;
	int err = flash_map_get(pool, logical, &old, 1);
	enum flash_state state;

	if (err < 0)
		err = flash_map_give_up(pool, logical) ?: flash_map_get(pool, logical, &old, 1);
	if (err < 0 || (old.word && !flash_entry_is_unknown(old)))
		return min(err, 0);
	state = old.word ? FLASH_LOST : FLASH_RESERVED;
	err = claim ? flash_claim(pool, 1) : 0;
	if (err)
		return err;
	err = flash_map_prepare(pool, NULL, logical, &old);
	if (err)
		return err;
	entry = flash_entry_make(state, 0, 0, 0);
	flash_map_store(pool, logical, &entry, 1);
	return 1;
}

/*
 * With @claim, it claims a block for each hole. Without, the caller has claimed them, or is the
 * replay, which sets the total afterwards.
 */
int flash_change_reserve(struct flash_pool *pool, struct flash_fetch *fetch, u64 range, u64 *block,
			 u64 end, u64 *count, bool claim)
{
	struct flash_logical leaf_end = {};
	u32 touched = pool->map.touched, filled = 0;
	u64 start = *block;
	int step = 0;

	end = min(end, start + FLASH_STEP_BLOCKS);
	for (; *block < end && pool->map.touched - touched < STEP_NODES; (*block)++) {
		struct flash_logical logical = { range, *block };

		if (!flash_logical_before(logical, leaf_end) &&
		    !flash_map_is_at_hand(pool, fetch, logical, false, &leaf_end))
			break;
		step = reserve_block(pool, logical, claim);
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
