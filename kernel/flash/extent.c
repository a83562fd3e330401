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

/* Whether @logical, which is before @limit in the same range, starts a gap. */
static bool measure_gap(struct flash_pool *pool, struct flash_logical logical,
			struct flash_logical limit, struct flash_extent *extent)
{
	struct flash_logical end = flash_map_gap_end(pool, logical);

	*extent = (struct flash_extent){
		.block = logical.block,
		.count = (flash_logical_before(end, limit) ? end.block : limit.block) -
			 logical.block,
		.state = FLASH_UNKNOWN,
	};
	return extent->count;
}

int flash_next_extent(struct flash_pool *pool, u64 range, u64 block, u64 end,
		      struct flash_extent *extent)
{
	struct flash_logical logical = { range, block };
	struct flash_logical limit = { range, min(end, FLASH_RANGE_BLOCKS) };
	struct flash_entry entries[RUN_BLOCKS];
	int count;

	count = flash_map_next_sure(pool, &logical, limit, entries, RUN_BLOCKS);
	if (count < 0) {
		if (measure_gap(pool, logical, limit, extent))
			return 0;
		count = flash_map_next(pool, &logical, limit, entries, RUN_BLOCKS);
	}
	if (count <= 0)
		return count ?: -ENOENT;

	*extent = (struct flash_extent){ .block = logical.block,
					 .state = flash_entry_state(entries[0]) };
	for (int runs = 0; count > 0 && runs < MAX_RUNS; runs++) {
		int alike = count_alike(entries, count, extent->state);

		extent->count += alike;
		logical.block += alike;
		if (alike < count || logical.block >= end)
			break;
		count = flash_map_peek(pool, logical, entries,
				       min_t(u64, end - logical.block, RUN_BLOCKS));
	}
	return 0;
}

int flash_next_sums(struct flash_pool *pool, u64 range, u64 block, u64 end, struct flash_sums *sums)
{
	struct flash_entry entries[FLASH_SUMS_BLOCKS];
	struct flash_logical logical = { range, block };
	const struct flash_logical limit = { range, end };
	int count = flash_map_next_sure(pool, &logical, limit, entries, FLASH_SUMS_BLOCKS);
	int reserved;

	if (!count || (count < 0 && logical.block > block)) {
		sums->block = count ? logical.block : end;
		sums->count = 0;
		return 0;
	}
	/* A partial leaf still knows the blocks that it lists. */
	if (count < 0)
		count = flash_map_get(pool, logical, entries,
				      min_t(u64, end - block, FLASH_SUMS_BLOCKS));
	if (count <= 0)
		return -EIO;
	reserved = count_alike(entries, count, FLASH_RESERVED);
	sums->block = logical.block + reserved;
	sums->count = count_alike(entries + reserved, count - reserved, FLASH_MAPPED);
	for (u32 i = 0; i < sums->count; i++)
		sums->crcs[i] = entries[reserved + i].crc;
	return reserved || sums->count ? 0 : -EIO;
}

int flash_next_range(struct flash_pool *pool, u64 *range)
{
	struct flash_logical logical = { *range, 0 };
	struct flash_entry entry;
	int count = flash_map_next(pool, &logical, FLASH_LOGICAL_END, &entry, 1);

	if (count <= 0)
		return count ?: -ENOENT;
	*range = logical.range;
	return 0;
}

int flash_next_range_or_gap(struct flash_pool *pool, u64 *range)
{
	struct flash_logical logical = { *range, 0 };
	struct flash_entry entry;

	if (!flash_map_next_sure(pool, &logical, FLASH_LOGICAL_END, &entry, 1))
		return -ENOENT;
	*range = logical.range;
	return 0;
}

int flash_trim(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count)
{
	int err = flash_change_trim(txn->pool, &txn->fetch, range, block,
				    min(end, FLASH_RANGE_BLOCKS), count);

	if (!err && *block >= FLASH_RANGE_BLOCKS)
		*block = end;
	return err;
}

static int fill_holes(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count, bool claim)
{
	int err = -EINVAL;

	if (range < FLASH_RANGE_LIMIT && end <= FLASH_RANGE_BLOCKS)
		err = flash_change_reserve(txn->pool, &txn->fetch, range, block, end, count, claim);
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

	/*
	 * Claim first, even past the capacity, so that nobody else can claim what the trim frees.
	 */
	atomic64_add(most, &txn->pool->taken);
	trim_err = flash_trim(txn, range, block, next + most, &freed);
	while (!err && next < *block)
		err = flash_reserve_claimed(txn, range, &next, *block, &filled);
	flash_unclaim(txn->pool, most - filled);
	return err ?: trim_err;
}
