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

/*
 * How many nodes may be changed before a checkpoint is due. The rest of the limit is for changes
 * during it. That is a quarter, or half while changes come about as fast as checkpoints write them.
 */
u32 flash_checkpoint_due_nodes(const struct flash_pool *pool)
{
	return pool->limits.dirty_nodes / 4 * (READ_ONCE(pool->checkpoint.is_pressed) ? 2 : 3);
}

u32 flash_checkpoint_due_summaries(const struct flash_pool *pool)
{
	return pool->limits.dirty_summaries / 4 * 3;
}

/* The running checkpoint has got further, so changes may take @share more. */
void flash_checkpoint_advance(struct flash_pool *pool, u32 share)
{
	atomic_add((int)share, &pool->checkpoint.share);
	wake_up_all(&pool->checkpoint.advanced);
}

static bool is_past_share(u32 count, u32 due, u32 limit, u32 share)
{
	return count > due + (limit - due) * share / FLASH_SHARE_WHOLE;
}

/*
 * Whether the changes of @rank have got ahead of the checkpoint that is running or due. GC lets
 * users go first, since they wait for it anyway once they have used what it has freed.
 */
bool flash_checkpoint_lags(const struct flash_pool *pool, enum flash_rank rank)
{
	u32 share = FLASH_SHARE_FIRST + atomic_read(&pool->checkpoint.share) +
		    (rank == FLASH_RANK_USER ? FLASH_SHARE_USERS : 0);

	return is_past_share(READ_ONCE(pool->map.touched) + READ_ONCE(pool->map.frozen_touched),
			     flash_checkpoint_due_nodes(pool), pool->limits.dirty_nodes, share) ||
	       is_past_share(READ_ONCE(pool->summaries.count) +
			     READ_ONCE(pool->summaries.frozen_count),
			     flash_checkpoint_due_summaries(pool), pool->limits.dirty_summaries,
			     share);
}

/* Transactions and commits wait for a checkpoint at their limits. It frees segments. */
bool flash_checkpoint_is_awaited(const struct flash_pool *pool)
{
	/* A waiter that this misses is seen before the next bio, so it needs no barrier. */
	return atomic_read(&pool->checkpoint.waiters) ||
	       READ_ONCE(pool->checkpoint.blocks_commit) || flash_space_is_awaited(pool);
}

static bool checkpoint_is_awaited(const struct flash_bios *bios)
{
	return flash_checkpoint_is_awaited(bios->pool);
}

void flash_io_init_for_checkpoint(struct flash_io *io, struct flash_pool *pool)
{
	flash_io_init(io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	io->bios.is_awaited = checkpoint_is_awaited;
}
