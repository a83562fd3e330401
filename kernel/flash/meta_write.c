// SPDX-License-Identifier: GPL-2.0-only
/* Entering metadata blocks in the map: when they are created, and when a commit writes them. */
#include "commit.h"
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "meta.h"

/* A block as it was when its commit closed. Transactions go on changing the block itself. */
struct meta_copy {
	struct list_head link;
	struct flash_cached_meta *cached;
	struct page *page;
	u64 address;
};

/* The map says FLASH_RESERVED until the commit has written the block. */
int flash_meta_create(struct flash_txn *txn, u64 range, u64 block, struct flash_meta **meta)
{
	struct flash_logical logical = { range, block };
	struct flash_pool *pool = txn->pool;
	struct flash_entry old;
	int err = -EINVAL;

	if (range < FLASH_RANGE_LIMIT && block < FLASH_RANGE_BLOCKS)
		err = flash_map_prepare(pool, NULL, logical, &old);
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

static struct flash_logical logical_of(const struct flash_cached_meta *cached)
{
	return (struct flash_logical){ cached->meta.range, cached->meta.block };
}

/* Dirties the blocks' leaves, which keeps them cached. -EAGAIN: one has to be fetched first. */
static int dirty_leaves(struct flash_pool *pool, struct flash_fetch *fetch)
{
	struct flash_cached_meta *cached;

	list_for_each_entry(cached, &pool->meta.dirty, link) {
		struct flash_entry old;
		int err;

		if (cached->has_dirty_leaf)
			continue;
		err = flash_map_prepare(pool, fetch, logical_of(cached), &old);
		if (err)
			return err;
		cached->has_dirty_leaf = true;
	}
	return 0;
}

static int freeze_block(struct flash_pool *pool, struct flash_cached_meta *cached,
			struct list_head *copies)
{
	struct meta_copy *copy;
	u64 address;

	if (!flash_log_allocate(pool, FLASH_LANE_META, FLASH_RANK_COMMIT, 1, &address))
		return -ENOSPC;
	copy = kmalloc(sizeof(*copy), FLASH_GFP_TXN);
	*copy = (struct meta_copy){
		.cached = cached, .page = alloc_page(FLASH_GFP_TXN), .address = address
	};
	copy_page(page_address(copy->page), cached->meta.data);
	if (list_empty(copies))
		WRITE_ONCE(pool->meta.writes, pool->meta.writes + 1);
	list_add_tail(&copy->link, copies);
	flash_meta_start_write(cached);
	return flash_change_set(pool, logical_of(cached),
				flash_entry_make(FLASH_MAPPED, address, flash_heat_of_meta(),
						 flash_page_crc(copy->page)));
}

/*
 * A commit's first step: it copies the dirty blocks to @copies, and maps them. Before that it may
 * release txn_lock for a while, to read leaves. Call flash_meta_write() even if this fails.
 */
int flash_meta_freeze(struct flash_pool *pool, struct list_head *copies)
{
	struct flash_cached_meta *cached, *next;
	struct flash_fetch fetch = {};
	int err;

	lockdep_assert_held(&pool->txn_lock);
	while ((err = dirty_leaves(pool, &fetch)) == -EAGAIN) {
		mutex_unlock(&pool->txn_lock);
		flash_map_fetch(pool, &fetch);
		mutex_lock(&pool->txn_lock);
	}
	list_for_each_entry_safe(cached, next, &pool->meta.dirty, link)
		err = err ?: freeze_block(pool, cached, copies);
	return err;
}

/* Writes and frees @copies. The caller does not hold txn_lock. */
int flash_meta_write(struct flash_pool *pool, struct list_head *copies)
{
	struct meta_copy *copy, *next;
	struct flash_io io;
	int err;

	if (list_empty(copies))
		return 0;
	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	list_for_each_entry(copy, copies, link)
		flash_io_add(&io, copy->address, page_address(copy->page));
	err = flash_io_wait(&io);
	/* Pairs with flash_meta_await_writes(). */
	smp_store_release(&pool->meta.writes, pool->meta.writes + 1);
	wake_up_all(&pool->meta.loaded);

	list_for_each_entry_safe(copy, next, copies, link) {
		flash_meta_end_write(copy->cached, err);
		flash_log_put(pool, copy->address);
		flash_count(pool, FLASH_COUNT_META_WRITTEN, !err);
		list_del(&copy->link);
		__free_page(copy->page);
		kfree(copy);
	}
	return err;
}
