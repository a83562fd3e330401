// SPDX-License-Identifier: GPL-2.0-only
/* A commit's first step: writing users' dirty metadata blocks, and mapping them. */
#include "pool.h"

static int map_block(struct flash_pool *pool, const struct flash_cached_meta *cached)
{
	struct flash_logical logical = { cached->meta.range, cached->meta.block };
	u32 crc = flash_page_crc(virt_to_page(cached->meta.data));

	return flash_change_set(pool, logical, flash_entry_make(FLASH_MAPPED, cached->address,
							    flash_heat_of_meta(), crc));
}

/* No transaction can change the blocks meanwhile, so they need not be copied. */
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
		flash_log_release(pool, cached->address);
	}
	flash_count(pool, FLASH_COUNT_META_WRITTEN, pool->meta.dirty_count);
	flash_meta_clean_all(pool);
	return 0;
}
