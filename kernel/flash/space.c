// SPDX-License-Identifier: GPL-2.0-only
/* Claims on the pool's capacity. Waiting for free segments is a separate matter: throttle.c. */
#include "map/map.h"

/* A claim made without a look at the map needs this much of the capacity to be left. */
#define PLENTY_SHIFT	5
#define OVERDRAFT_SHIFT	7

/* fsck may overdraw by under half of flash_max_capacity()'s margin, so GC still finds garbage. */
static bool may_overdraw(const struct flash_pool *pool, u64 taken)
{
	return (pool->options.flags & FLASH_OPEN_OVERDRAW) &&
	       taken <= pool->limits.capacity + (pool->limits.capacity >> OVERDRAFT_SHIFT);
}

int flash_claim(struct flash_pool *pool, u64 blocks)
{
	u64 capacity = READ_ONCE(pool->limits.capacity);
	s64 taken = atomic64_read(&pool->taken);

	if (blocks > capacity)
		return -ENOSPC;
	do {
		if (blocks && taken + (s64)blocks > (s64)capacity &&
		    !may_overdraw(pool, taken + blocks))
			return -ENOSPC;
	} while (!atomic64_try_cmpxchg(&pool->taken, &taken, taken + (s64)blocks));
	return 0;
}

void flash_unclaim(struct flash_pool *pool, u64 blocks)
{
	atomic64_sub((s64)blocks, &pool->taken);
}

int flash_claim_block(struct flash_pool *pool, u64 range, u64 block, unsigned int flags)
{
	u64 capacity = READ_ONCE(pool->limits.capacity);
	struct flash_logical logical = { range, block };
	struct flash_entry entry = {};
	int found;

	if (unlikely(flash_error(pool)))
		return -EROFS;
	if (flags & FLASH_NOWAIT) {
		found = flash_map_peek(pool, logical, &entry, 1);
		if (found < 0 &&
		    atomic64_read(&pool->taken) > capacity - (capacity >> PLENTY_SHIFT))
			return found;
		if (found < 0)
			entry.word = 0;
	} else {
		found = flash_map_get_for_write(pool, logical, &entry);
		if (found < 0)
			return found;
	}
	if (entry.word && likely(!flash_entry_is_unknown(entry)))
		return 0;
	return flash_claim(pool, 1) ?: 1;
}
