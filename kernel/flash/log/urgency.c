// SPDX-License-Identifier: GPL-2.0-only
/* How short free segments are, and whether anybody waits for the controller's background jobs. */
#include "../drive/drive.h"
#include "log.h"

/*
 * The floor of @rank: how many free segments it must leave for the ranks after it. Commits and
 * checkpoints cannot wait for space, so they may take the last one.
 */
u32 flash_log_floor(const struct flash_pool *pool, enum flash_rank rank)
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
	/* Each victim may fill a segment before it frees one. GC's reserve covers the first. */
	return (blocks >> limits->segment_shift) + 2 + FLASH_GC_SEGMENTS +
	       max(READ_ONCE(pool->gc.victims), 1U) - 1;
}

/* Whether writers are being slowed for lack of free segments, or the pool is coming to rest. */
bool flash_space_is_awaited(const struct flash_pool *pool)
{
	return READ_ONCE(pool->gc.stopped) ||
	       READ_ONCE(pool->log.free) <=
		       flash_log_floor(pool, FLASH_RANK_USER) + pool->limits.gc_band / 2;
}

static bool collection_is_awaited(const struct flash_bios *bios)
{
	return flash_space_is_awaited(bios->pool);
}

void flash_io_init_for_gc(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf)
{
	flash_io_init(io, pool, opf);
	io->bios.is_awaited = collection_is_awaited;
}

/* Transactions and commits wait for a checkpoint at their limits. It frees segments. */
static bool checkpoint_is_awaited(const struct flash_bios *bios)
{
	struct flash_pool *pool = bios->pool;

	/* A waiter that this misses is seen before the next bio, so it needs no barrier. */
	return atomic_read(&pool->checkpoint.waiters) ||
	       READ_ONCE(pool->checkpoint.blocks_commit) || flash_space_is_awaited(pool);
}

void flash_io_init_for_checkpoint(struct flash_io *io, struct flash_pool *pool)
{
	flash_io_init(io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	io->bios.is_awaited = checkpoint_is_awaited;
}
