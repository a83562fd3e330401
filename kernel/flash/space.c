// SPDX-License-Identifier: GPL-2.0-only
/* Two kinds of space: the capacity, which users claim, and free segments, which they wait for. */
#include "pool.h"

/* A claim made without a look at the map needs this much of the capacity to be left. */
#define PLENTY_SHIFT	5
#define OVERDRAFT_SHIFT	7
#define WAIT_STEP	(HZ / 10)

/* Under half of the garbage that flash_max_capacity() leaves, so GC still finds some. */
static bool may_overdraw(const struct flash_pool *pool, u64 taken)
{
	return (pool->options.flags & FLASH_OPEN_OVERDRAW) &&
	       taken <= pool->limits.capacity + (pool->limits.capacity >> OVERDRAFT_SHIFT);
}

int flash_claim(struct flash_pool *pool, u64 blocks)
{
	s64 taken = atomic64_read(&pool->taken);

	if (blocks > pool->limits.capacity)
		return -ENOSPC;
	do {
		if (blocks && taken + (s64)blocks > (s64)pool->limits.capacity &&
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
	u64 capacity = pool->limits.capacity;
	struct flash_logical logical = { range, block };
	struct flash_entry entry = {};
	int found;

	if (unlikely(flash_error(pool)))
		return -EROFS;
	if (flags & FLASH_NOWAIT) {
		found = flash_map_peek(pool, logical, &entry, 1);
		if (found < 0 && atomic64_read(&pool->taken) > capacity - (capacity >> PLENTY_SHIFT))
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

/* A very sparse map outgrows its allowance. Its segments may be half empty, so it pays double. */
void flash_space_charge_nodes(struct flash_pool *pool)
{
	u64 charge = 2 * (max(pool->map.nodes, pool->limits.node_allowance) -
			  pool->limits.node_allowance);

	lockdep_assert_held(&pool->txn_lock);
	atomic64_add((s64)(charge - pool->node_charge), &pool->taken);
	pool->node_charge = charge;
}

/* The free segments that @rank must leave. Commits and checkpoints cannot wait, so they leave none. */
u32 flash_space_floor(const struct flash_pool *pool, enum flash_rank rank)
{
	const struct flash_limits *limits = &pool->limits;
	u64 nodes = READ_ONCE(pool->map.nodes), budget, held, blocks;

	if (rank == FLASH_RANK_COMMIT)
		return 0;
	budget = flash_node_budget(limits, nodes);
	held = (u64)READ_ONCE(pool->log.nodes_held) << limits->segment_shift;
	blocks = max(budget - min(held, budget),
		     flash_checkpoint_blocks(limits, nodes) + limits->segment_blocks);
	blocks += limits->dirty_metas + FLASH_TXN_BLOCKS;
	if (rank == FLASH_RANK_GC)
		return (blocks >> limits->segment_shift) + 2;
	blocks += atomic_read(&pool->promised);
	return (blocks >> limits->segment_shift) + 2 + FLASH_GC_SEGMENTS;
}

/* Free segments beyond those that users must leave. */
static s64 leeway(const struct flash_pool *pool)
{
	return (s64)READ_ONCE(pool->log.free) - flash_space_floor(pool, FLASH_RANK_USER);
}

/* Returns once users may take a segment, or -EAGAIN or -EROFS. Starts GC in good time. */
int flash_space_wait(struct flash_pool *pool, unsigned int flags)
{
	for (;;) {
		s64 left = leeway(pool);

		if (flash_error(pool))
			return -EROFS;
		if (left + READ_ONCE(pool->log.coming) - READ_ONCE(pool->log.emptied_count) <
		    pool->limits.gc_band * 3 / 4)
			flash_gc_kick(pool);
		if (left > 0)
			return 0;
		if (flags & FLASH_NOWAIT)
			return -EAGAIN;
		wait_event_timeout(pool->space_wait, leeway(pool) > 0 || flash_error(pool), WAIT_STEP);
	}
}

static bool may_write(struct flash_pool *pool)
{
	return atomic_read(&pool->gc.credit) > 0 || !READ_ONCE(pool->gc.active) ||
	       leeway(pool) > pool->limits.gc_band / 2;
}

/* Half way down to the floor, writers fall into step with GC, instead of stopping dead at it. */
void flash_space_pace(struct flash_pool *pool, u32 blocks)
{
	lockdep_assert_held(&pool->admission_lock);
	if (leeway(pool) > pool->limits.gc_band / 2)
		return;
	wait_event_timeout(pool->space_wait, may_write(pool), WAIT_STEP);
	if (atomic_read(&pool->gc.credit) > 0)
		atomic_sub((int)blocks, &pool->gc.credit);
}
