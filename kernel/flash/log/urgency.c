// SPDX-License-Identifier: GPL-2.0-only
/* Whether anybody waits for the controller's own background jobs. These are only hints. */
#include "../drive/drive.h"
#include "log.h"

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

/* A checkpoint keeps out transactions and commits, and frees segments. */
static bool checkpoint_is_awaited(const struct flash_bios *bios)
{
	struct flash_pool *pool = bios->pool;

	/* A waiter that this misses is seen before the next bio, so it needs no barrier. */
	return waitqueue_active(&pool->commit_wait) || atomic_read(&pool->held_up) ||
	       flash_space_is_awaited(pool);
}

void flash_io_init_for_checkpoint(struct flash_io *io, struct flash_pool *pool)
{
	flash_io_init(io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	io->bios.is_awaited = checkpoint_is_awaited;
}
