/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The cache of users' metadata blocks. Users change these in place, inside transactions, and the
 * commit writes copies of the dirty ones to new places in the log.
 */
#ifndef FLASHNET_FLASH_META_H
#define FLASHNET_FLASH_META_H

#include "base/base.h"

struct flash_cached_meta {
	struct flash_meta meta;
	struct flash_pool *pool;
	struct hlist_node hash;		/* unhashed once it is trimmed */
	struct list_head link;		/* in meta.clean or meta.dirty, or empty */
	u32 holds;
	bool loading;
	bool dirty;
	bool has_dirty_leaf;		/* guarded by txn_lock */
	int error;			/* of loading */
	unsigned long recheck_after;	/* in jiffies, for a stand-in */
};

/* meta.c */

struct flash_meta *flash_meta_insert(struct flash_pool *pool, u64 range, u64 block);
void flash_meta_forget(struct flash_pool *pool, struct flash_logical logical, u32 count);
void flash_meta_forget_gap(struct flash_pool *pool, struct flash_logical first,
			   struct flash_logical end);
void flash_meta_start_write(struct flash_cached_meta *cached);
void flash_meta_end_write(struct flash_cached_meta *cached, int error);
void flash_meta_clean_all(struct flash_pool *pool);
unsigned long flash_meta_shrink(struct flash_pool *pool, unsigned long count);

/* meta_write.c */

int flash_meta_freeze(struct flash_pool *pool, struct list_head *copies);
int flash_meta_write(struct flash_pool *pool, struct list_head *copies);

/*
 * For whoever has looked up a block that may be metadata, and is going to read it from flash and
 * not through the cache. Returns once that address has been written.
 */
static inline void flash_meta_await_writes(struct flash_pool *pool)
{
	/* Pairs with flash_meta_write(). */
	u32 writes = smp_load_acquire(&pool->meta.writes);

	if (writes % 2)
		wait_event(pool->meta.loaded, READ_ONCE(pool->meta.writes) != writes);
}

/* read.c; how the cache loads a block */

int flash_read_shared(struct flash_pool *pool, struct flash_logical logical,
		      struct flash_read_block *block);

#endif /* FLASHNET_FLASH_META_H */
