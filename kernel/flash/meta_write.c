// SPDX-License-Identifier: GPL-2.0-only
/* Entering metadata blocks in the map: when they are created, and when a commit writes them. */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "meta.h"

/* The map says FLASH_RESERVED until the commit has written the block. */
int flash_meta_create(struct flash_txn *txn, u64 range, u64 block, struct flash_meta **meta)
{
	struct flash_logical logical = { range, block };
	struct flash_pool *pool = txn->pool;
	struct flash_entry old;
	int err = -EINVAL;

	if (range < FLASH_RANGE_LIMIT && block < FLASH_RANGE_BLOCKS)
		err = flash_map_prepare(pool, logical, &old);
	if (err) {
		flash_fail(pool, err, "cannot add a metadata block to the map");
		return err;
	}
	if (old.word)
		return -EEXIST;
	if (txn->claimed)
		txn->claimed--;
	else if (flash_claim(pool, 1))
		return -ENOSPC;

	*meta = flash_meta_insert(pool, range, block);
	flash_change_replace(pool, logical, old, flash_entry_make(FLASH_RESERVED, 0, 0, 0));
	flash_meta_dirty(txn, *meta);
	return 0;
}

static int map_block(struct flash_pool *pool, const struct flash_cached_meta *cached)
{
	struct flash_logical logical = { cached->meta.range, cached->meta.block };
	u32 crc = flash_page_crc(virt_to_page(cached->meta.data));

	return flash_change_set(pool, logical, flash_entry_make(FLASH_MAPPED, cached->address,
							    flash_heat_of_meta(), crc));
}

/* A commit's first step. It holds txn_lock, so the blocks cannot change and need not be copied. */
int flash_meta_write(struct flash_pool *pool)
{
	struct flash_cached_meta *cached;
	struct flash_io io;
	int err = 0;

	lockdep_assert_held(&pool->txn_lock);
	if (!pool->meta.dirty_count)
		return 0;

	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	list_for_each_entry(cached, &pool->meta.dirty, link) {
		if (!flash_log_allocate(pool, FLASH_LANE_META, FLASH_RANK_COMMIT, 1,
					&cached->address)) {
			err = -ENOSPC;
			break;
		}
		flash_io_add(&io, cached->address, cached->meta.data);
	}
	err = flash_io_wait(&io) ?: err;
	if (err)
		return err;

	list_for_each_entry(cached, &pool->meta.dirty, link) {
		err = map_block(pool, cached);
		if (err)
			return err;
		flash_log_put(pool, cached->address);
	}
	flash_count(pool, FLASH_COUNT_META_WRITTEN, pool->meta.dirty_count);
	flash_meta_clean_all(pool);
	return 0;
}
