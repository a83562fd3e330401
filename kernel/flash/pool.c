// SPDX-License-Identifier: GPL-2.0-only
/* A pool's memory and workqueues. */
#include "pool.h"

#define QUEUE_FLAGS	(WQ_UNBOUND | WQ_MEM_RECLAIM)

static unsigned long count_cached(struct shrinker *shrinker, struct shrink_control *control)
{
	struct flash_pool *pool = shrinker->private_data;

	return READ_ONCE(pool->map.clean_count) + READ_ONCE(pool->meta.clean_count) ?: SHRINK_EMPTY;
}

static unsigned long scan_cached(struct shrinker *shrinker, struct shrink_control *control)
{
	struct flash_pool *pool = shrinker->private_data;
	unsigned long nodes = READ_ONCE(pool->map.clean_count);
	unsigned long all = nodes + READ_ONCE(pool->meta.clean_count);
	unsigned long share = DIV_ROUND_UP(control->nr_to_scan * nodes, max(all, 1UL));

	return flash_map_shrink(pool, share) + flash_meta_shrink(pool, control->nr_to_scan - share);
}

static int start_queues(struct flash_pool *pool)
{
	struct workqueue_struct **queues = pool->queues;

	queues[FLASH_QUEUE_READ] = alloc_workqueue("flash-read", QUEUE_FLAGS, 0);
	queues[FLASH_QUEUE_RELAY] = alloc_workqueue("flash-relay", QUEUE_FLAGS, 0);
	/* Mapping takes txn_lock, so more threads would only queue for that. */
	queues[FLASH_QUEUE_WRITE] = alloc_workqueue("flash-write", QUEUE_FLAGS, 1);
	queues[FLASH_QUEUE_GC] = alloc_workqueue("flash-gc", QUEUE_FLAGS, 0);
	queues[FLASH_QUEUE_COMMIT] = alloc_workqueue("flash-commit", QUEUE_FLAGS, 1);
	queues[FLASH_QUEUE_CHECKPOINT] = alloc_workqueue("flash-checkpoint", QUEUE_FLAGS, 1);
	queues[FLASH_QUEUE_NODES] = alloc_workqueue("flash-nodes", QUEUE_FLAGS, 1);
	queues[FLASH_QUEUE_RELEASE] = alloc_workqueue("flash-release", QUEUE_FLAGS, 0);
	queues[FLASH_QUEUE_WATCH] = alloc_workqueue("flash-watch", QUEUE_FLAGS, 1);
	/* No write waits for these, so they need no rescuer. */
	queues[FLASH_QUEUE_ORDER] = alloc_workqueue("flash-order", WQ_UNBOUND, 1);
	queues[FLASH_QUEUE_RESHAPE] = alloc_workqueue("flash-reshape", WQ_UNBOUND, 1);
	for (u32 i = 0; i < FLASH_QUEUES; i++)
		if (!queues[i])
			return -ENOMEM;
	return 0;
}

/* Allocates as much of a pool as reading the superblocks needs. */
struct flash_pool *flash_pool_alloc(const struct flash_open_options *options)
{
	struct flash_pool *pool = kvzalloc(sizeof(*pool), GFP_KERNEL);

	if (!pool)
		return NULL;
	pool->options = *options;
	pool->readonly = true;
	mutex_init(&pool->state_lock);
	mutex_init(&pool->commit_lock);
	mutex_init(&pool->txn_lock);
	mutex_init(&pool->throttle_lock);
	init_waitqueue_head(&pool->space_wait);
	spin_lock_init(&pool->meta.lock);
	INIT_LIST_HEAD(&pool->meta.clean);
	INIT_LIST_HEAD(&pool->meta.dirty);
	init_waitqueue_head(&pool->meta.loaded);
	flash_map_init(pool);
	flash_log_init(pool);
	flash_commit_init(pool);
	flash_checkpoint_init(pool);
	flash_roll_init(pool);
	flash_roster_init(pool);
	flash_gc_init(pool);
	flash_order_init(pool);
	flash_watchdog_init(pool);
	flash_reshaper_init(pool);

	pool->super = page_address(alloc_page(FLASH_GFP_TXN | __GFP_ZERO));
	for (u32 i = 0; i < FLASH_SCRATCH_PAGES; i++)
		pool->scratch[i] = alloc_page(FLASH_GFP_TXN);
	for (u32 i = 0; i < ARRAY_SIZE(pool->head_pages); i++)
		pool->head_pages[i] = alloc_page(FLASH_GFP_TXN);
	if (!flash_drives_init(pool) && !start_queues(pool))
		return pool;
	flash_pool_free(pool);
	return NULL;
}

/* Allocates the rest, once the drives and the superblock are known. */
int flash_pool_equip(struct flash_pool *pool)
{
	struct flash_meta_cache *cache = &pool->meta;
	int err = 0;

	flash_limits_init(pool);
	for (u32 i = 0; i < pool->member_count && !err; i++)
		err = flash_member_equip(&pool->members[i], i);
	err = err ?: flash_gc_equip(pool, pool->limits.width);
	if (err)
		return err;
	mutex_lock(&pool->txn_lock);
	flash_log_shelve(pool);
	mutex_unlock(&pool->txn_lock);
	if (flash_has_roster(pool))
		flash_watchdog_start(pool);

	cache->bits = clamp(fls64(pool->limits.raw_blocks) - 7, 6, 17);
	cache->buckets = kvcalloc(BIT(cache->bits), sizeof(*cache->buckets), GFP_KERNEL);
	pool->shrinker = shrinker_alloc(0, "flashnet:%s", pool->name);
	if (!cache->buckets || !pool->shrinker)
		return -ENOMEM;
	pool->shrinker->count_objects = count_cached;
	pool->shrinker->scan_objects = scan_cached;
	pool->shrinker->private_data = pool;
	shrinker_register(pool->shrinker);
	return 0;
}

/* Frees a pool, however far it was set up. GC and commits must have been stopped. */
void flash_pool_free(struct flash_pool *pool)
{
	flash_watchdog_stop(pool);
	flash_drives_exit(pool);
	for (u32 i = 0; i < FLASH_QUEUES; i++)
		if (pool->queues[i])
			destroy_workqueue(pool->queues[i]);
	shrinker_free(pool->shrinker);

	flash_meta_clean_all(pool);
	while (flash_meta_shrink(pool, SZ_1K))
		cond_resched();
	kvfree(pool->meta.buckets);
	flash_journal_destroy(pool);
	flash_summaries_drop(pool);
	flash_map_destroy(pool);
	flash_gc_free(pool);
	for (u32 i = 0; i < FLASH_MAX_MEMBERS; i++)
		flash_member_free(&pool->members[i]);
	for (u32 i = 0; i < FLASH_ROSTER_BLOCKS; i++)
		__free_page(pool->roster.pages[i]);
	for (u32 i = 0; i < FLASH_SCRATCH_PAGES; i++)
		__free_page(pool->scratch[i]);
	for (u32 i = 0; i < ARRAY_SIZE(pool->head_pages); i++)
		__free_page(pool->head_pages[i]);
	__free_page(virt_to_page(pool->super));
	mutex_destroy(&pool->throttle_lock);
	mutex_destroy(&pool->txn_lock);
	mutex_destroy(&pool->commit_lock);
	mutex_destroy(&pool->state_lock);
	kvfree(pool);
}

void flash_exit(void)
{
	/* Evicted nodes are freed by a callback in this module. */
	rcu_barrier();
}
