// SPDX-License-Identifier: GPL-2.0-only
/* The map as users see it: finding, trimming and reserving runs of blocks. */
#include "pool.h"

#define RUN_BLOCKS	32
#define MAX_RUNS	1024	/* in one extent */
#define ZERO_BLOCKS	512	/* in one step */

static int count_alike(const struct flash_entry *entries, int count, enum flash_state state)
{
	int alike = 0;

	while (alike < count && flash_entry_state(entries[alike]) == state &&
	       !flash_entry_is_unknown(entries[alike]))
		alike++;
	return alike;
}

/* Whether @key, which is before @limit in the same range, starts a gap. */
static bool measure_gap(struct flash_pool *pool, struct flash_key key, struct flash_key limit,
			struct flash_extent *extent)
{
	struct flash_key end = flash_map_gap_end(pool, key);

	*extent = (struct flash_extent){
		.block = key.block,
		.count = (flash_key_before(end, limit) ? end.block : limit.block) - key.block,
		.state = FLASH_UNKNOWN,
	};
	return extent->count;
}

int flash_next_extent(struct flash_pool *pool, u64 range, u64 block, u64 end,
		      struct flash_extent *extent)
{
	struct flash_key key = { range, block }, limit = { range, min(end, FLASH_RANGE_BLOCKS) };
	struct flash_entry entries[RUN_BLOCKS];
	int count;

	count = flash_map_next_sure(pool, &key, limit, entries, RUN_BLOCKS);
	if (count < 0) {
		if (measure_gap(pool, key, limit, extent))
			return 0;
		count = flash_map_next(pool, &key, limit, entries, RUN_BLOCKS);
	}
	if (count <= 0)
		return count ?: -ENOENT;

	*extent = (struct flash_extent){ .block = key.block, .state = flash_entry_state(entries[0]) };
	for (int runs = 0; count > 0 && runs < MAX_RUNS; runs++) {
		int alike = count_alike(entries, count, extent->state);

		extent->count += alike;
		key.block += alike;
		if (alike < count || key.block >= end)
			break;
		count = flash_map_peek(pool, key, entries, min_t(u64, end - key.block, RUN_BLOCKS));
	}
	return 0;
}

int flash_next_range(struct flash_pool *pool, u64 *range)
{
	struct flash_key key = { *range, 0 };
	struct flash_entry entry;
	int count = flash_map_next(pool, &key, FLASH_KEY_END, &entry, 1);

	if (count <= 0)
		return count ?: -ENOENT;
	*range = key.range;
	return 0;
}

int flash_next_range_or_gap(struct flash_pool *pool, u64 *range)
{
	struct flash_key key = { *range, 0 };
	struct flash_entry entry;

	if (!flash_map_next_sure(pool, &key, FLASH_KEY_END, &entry, 1))
		return -ENOENT;
	*range = key.range;
	return 0;
}

int flash_trim(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count)
{
	int err = flash_change_trim(txn->pool, range, block, min(end, FLASH_RANGE_BLOCKS), count);

	if (!err && *block >= FLASH_RANGE_BLOCKS)
		*block = end;
	return err;
}

static int fill_holes(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count, bool claim)
{
	int err = -EINVAL;

	if (range < FLASH_RANGE_LIMIT && end <= FLASH_RANGE_BLOCKS)
		err = flash_change_reserve(txn->pool, range, block, end, count, claim);
	if (err && err != -ENOSPC)
		flash_fail(txn->pool, err, "cannot reserve blocks in the map");
	return err;
}

int flash_reserve(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count)
{
	return fill_holes(txn, range, block, end, count, true);
}

int flash_reserve_claimed(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count)
{
	return fill_holes(txn, range, block, end, count, false);
}

int flash_zero(struct flash_txn *txn, u64 range, u64 *block, u64 end)
{
	u64 next = *block, most = min_t(u64, end - next, ZERO_BLOCKS), freed = 0, filled = 0;
	int trim_err, err = 0;

	/* Taken past the capacity, if need be, so that nobody can claim what the trim frees. */
	atomic64_add(most, &txn->pool->taken);
	trim_err = flash_trim(txn, range, block, next + most, &freed);
	while (!err && next < *block)
		err = flash_reserve_claimed(txn, range, &next, *block, &filled);
	flash_unclaim(txn->pool, most - filled);
	return err ?: trim_err;
}
