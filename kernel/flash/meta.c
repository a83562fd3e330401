// SPDX-License-Identifier: GPL-2.0-only
/* The cache of users' metadata blocks. */
#include "map/map.h"
#include "meta.h"

/*
 * Reading a bad sector can take a device seconds, so those who only read a stand-in retry the real
 * block at most this often.
 */
#define RECHECK_INTERVAL	HZ

static struct flash_cached_meta *to_cached(struct flash_meta *meta)
{
	return container_of(meta, struct flash_cached_meta, meta);
}

static struct hlist_head *bucket(struct flash_meta_cache *cache, u64 range, u64 block)
{
	return &cache->buckets[hash_64(range * GOLDEN_RATIO_64 + block, cache->bits)];
}

static struct flash_cached_meta *find(struct flash_meta_cache *cache, u64 range, u64 block)
{
	struct flash_cached_meta *cached;

	lockdep_assert_held(&cache->lock);
	hlist_for_each_entry(cached, bucket(cache, range, block), hash)
		if (cached->meta.block == block && cached->meta.range == range)
			return cached;
	return NULL;
}

/* This cannot fail, because the caller may be in a transaction, and those have no rollback. */
static struct flash_cached_meta *meta_alloc(struct flash_pool *pool, u64 range, u64 block)
{
	struct flash_cached_meta *cached = kzalloc(sizeof(*cached), FLASH_GFP_TXN);

	cached->meta.data = page_address(alloc_page(FLASH_GFP_TXN | __GFP_ZERO));
	cached->meta.range = range;
	cached->meta.block = block;
	cached->pool = pool;
	cached->holds = 1;
	INIT_LIST_HEAD(&cached->link);
	return cached;
}

static void meta_free(struct flash_cached_meta *cached)
{
	__free_page(virt_to_page(cached->meta.data));
	kfree(cached);
}

static void unlist(struct flash_meta_cache *cache, struct flash_cached_meta *cached)
{
	if (list_empty(&cached->link))
		return;
	if (cached->dirty)
		cache->dirty_count--;
	else
		WRITE_ONCE(cache->clean_count, cache->clean_count - 1);
	cached->dirty = false;
	list_del_init(&cached->link);
}

static void detach(struct flash_meta_cache *cache, struct flash_cached_meta *cached)
{
	lockdep_assert_held(&cache->lock);
	unlist(cache, cached);
	hlist_del_init(&cached->hash);
	if (!cached->holds)
		meta_free(cached);
}

/* Puts a block where it belongs once nothing holds it. */
static void settle(struct flash_meta_cache *cache, struct flash_cached_meta *cached)
{
	lockdep_assert_held(&cache->lock);
	if (cached->holds || cached->dirty)
		return;
	if (hlist_unhashed(&cached->hash)) {
		meta_free(cached);
	} else {
		list_add_tail(&cached->link, &cache->clean);
		WRITE_ONCE(cache->clean_count, cache->clean_count + 1);
	}
}

static struct flash_cached_meta *find_and_hold(struct flash_meta_cache *cache, u64 range, u64 block)
{
	struct flash_cached_meta *cached = find(cache, range, block);

	if (cached) {
		cached->holds++;
		if (!cached->dirty)
			unlist(cache, cached);
	}
	return cached;
}

void flash_meta_put(struct flash_meta *meta)
{
	struct flash_cached_meta *cached = to_cached(meta);
	struct flash_meta_cache *cache = &cached->pool->meta;

	spin_lock(&cache->lock);
	cached->holds--;
	settle(cache, cached);
	spin_unlock(&cache->lock);
}

static void hash_in(struct flash_meta_cache *cache, struct flash_cached_meta *cached)
{
	lockdep_assert_held(&cache->lock);
	hlist_add_head(&cached->hash, bucket(cache, cached->meta.range, cached->meta.block));
	cache->last_range = max(cache->last_range, cached->meta.range);
}

static void load(struct flash_pool *pool, struct flash_cached_meta *cached,
		 flash_stand_in_fn *stand_in, void *context)
{
	struct flash_read_block read = { .page = virt_to_page(cached->meta.data) };
	struct flash_logical logical = { cached->meta.range, cached->meta.block };
	int err = flash_read_shared(pool, logical, &read);

	if (err && stand_in && flash_is_lost(pool, logical.range, logical.block)) {
		stand_in(context, &cached->meta);
		cached->meta.made_up = true;
		cached->recheck_after = jiffies + RECHECK_INTERVAL;
		err = 0;
	}
	spin_lock(&pool->meta.lock);
	cached->error = err ?: read.state == FLASH_HOLE ? -ENOENT : 0;
	if (cached->error)
		detach(&pool->meta, cached);
	/* Pairs with is_loaded(). */
	smp_store_release(&cached->loading, false);
	spin_unlock(&pool->meta.lock);
	wake_up_all(&pool->meta.loaded);
}

static bool is_loaded(struct flash_cached_meta *cached)
{
	/* Pairs with load(). */
	return !smp_load_acquire(&cached->loading);
}

/* The block goes into the cache before it is read, so that a trim meanwhile can find it. */
static struct flash_cached_meta *hold_or_load(struct flash_pool *pool, u64 range, u64 block,
					      flash_stand_in_fn *stand_in, void *context)
{
	struct flash_cached_meta *fresh = meta_alloc(pool, range, block), *cached;
	struct flash_meta_cache *cache = &pool->meta;
	u32 limit = pool->options.cached_blocks;

	if (limit && READ_ONCE(cache->clean_count) > limit)
		flash_meta_shrink(pool, READ_ONCE(cache->clean_count) - limit);
	fresh->loading = true;
	spin_lock(&cache->lock);
	cached = find_and_hold(cache, range, block);
	if (!cached)
		hash_in(cache, fresh);
	spin_unlock(&cache->lock);

	if (cached) {
		meta_free(fresh);
		return cached;
	}
	load(pool, fresh, stand_in, context);
	return fresh;
}

int flash_meta_get_or(struct flash_pool *pool, u64 range, u64 block, flash_stand_in_fn *stand_in,
		      void *context, struct flash_meta **meta)
{
	struct flash_cached_meta *cached;
	int err;

	spin_lock(&pool->meta.lock);
	cached = find_and_hold(&pool->meta, range, block);
	spin_unlock(&pool->meta.lock);

	if (!cached) {
		struct flash_entry entry;

		if (flash_map_peek_one(pool, (struct flash_logical){ range, block }, &entry) &&
		    !entry.word)
			return -ENOENT;
		cached = hold_or_load(pool, range, block, stand_in, context);
	}
	if (!is_loaded(cached))
		wait_event(pool->meta.loaded, is_loaded(cached));

	err = cached->error;
	if (err)
		flash_meta_put(&cached->meta);
	else
		*meta = &cached->meta;
	return err;
}

int flash_meta_get(struct flash_pool *pool, u64 range, u64 block, struct flash_meta **meta)
{
	return flash_meta_get_or(pool, range, block, NULL, NULL, meta);
}

bool flash_meta_recheck(struct flash_meta *meta, unsigned int flags)
{
	struct flash_cached_meta *cached = to_cached(meta);
	struct flash_pool *pool = cached->pool;

	if (!(flags & FLASH_RECHECK_NOW) && time_before(jiffies, READ_ONCE(cached->recheck_after)))
		return READ_ONCE(meta->withdrawn);
	if (flash_is_lost(pool, meta->range, meta->block)) {
		WRITE_ONCE(cached->recheck_after, jiffies + RECHECK_INTERVAL);
		return READ_ONCE(meta->withdrawn);
	}

	if (!(flags & FLASH_RECHECK_IN_TXN))
		mutex_lock(&pool->txn_lock);
	lockdep_assert_held(&pool->txn_lock);
	if (meta->made_up) {
		spin_lock(&pool->meta.lock);
		detach(&pool->meta, cached);
		WRITE_ONCE(meta->withdrawn, true);
		spin_unlock(&pool->meta.lock);
	}
	if (!(flags & FLASH_RECHECK_IN_TXN))
		mutex_unlock(&pool->txn_lock);
	return READ_ONCE(meta->withdrawn);
}

/* A commit holds txn_lock while it copies the dirty blocks. */
void flash_meta_amend_begin(struct flash_pool *pool)
{
	mutex_lock(&pool->txn_lock);
}

void flash_meta_amend_end(struct flash_pool *pool)
{
	mutex_unlock(&pool->txn_lock);
}

void flash_meta_dirty(struct flash_txn *txn, struct flash_meta *meta)
{
	struct flash_cached_meta *cached = to_cached(meta);
	struct flash_meta_cache *cache = &txn->pool->meta;

	lockdep_assert_held(&txn->pool->txn_lock);
	if (cached->dirty)
		return;
	WRITE_ONCE(meta->made_up, false);
	spin_lock(&cache->lock);
	if (!hlist_unhashed(&cached->hash)) {
		cached->dirty = true;
		cached->has_dirty_leaf = false;
		list_add_tail(&cached->link, &cache->dirty);
		cache->dirty_count++;
	}
	spin_unlock(&cache->lock);
}

/* Caches a block of zeros in place of whatever was cached, and returns it held. */
struct flash_meta *flash_meta_insert(struct flash_pool *pool, u64 range, u64 block)
{
	struct flash_cached_meta *cached = meta_alloc(pool, range, block), *stale;

	spin_lock(&pool->meta.lock);
	stale = find(&pool->meta, range, block);
	if (stale)
		detach(&pool->meta, stale);
	hash_in(&pool->meta, cached);
	spin_unlock(&pool->meta.lock);
	return &cached->meta;
}

/* Drops @count blocks from the cache, because they have been trimmed. */
void flash_meta_forget(struct flash_pool *pool, struct flash_logical logical, u32 count)
{
	lockdep_assert_held(&pool->txn_lock);
	spin_lock(&pool->meta.lock);
	for (u32 i = 0; i < count; i++) {
		struct flash_cached_meta *cached = find(&pool->meta, logical.range,
							logical.block + i);

		if (cached)
			detach(&pool->meta, cached);
	}
	spin_unlock(&pool->meta.lock);
}

static struct flash_cached_meta *find_between(struct hlist_head *head, struct flash_logical first,
					      struct flash_logical end)
{
	struct flash_cached_meta *cached;

	hlist_for_each_entry(cached, head, hash) {
		struct flash_logical logical = { cached->meta.range, cached->meta.block };

		if (!flash_logical_before(logical, first) && flash_logical_before(logical, end))
			return cached;
	}
	return NULL;
}

/* The same for a trimmed gap. That can be too wide to look up block by block, so this scans. */
void flash_meta_forget_gap(struct flash_pool *pool, struct flash_logical first,
			   struct flash_logical end)
{
	struct flash_meta_cache *cache = &pool->meta;
	bool may_hold_any;

	lockdep_assert_held(&pool->txn_lock);
	spin_lock(&cache->lock);
	may_hold_any = first.range <= cache->last_range;
	spin_unlock(&cache->lock);

	for (u32 i = 0; may_hold_any && i < BIT(cache->bits); i++) {
		struct flash_cached_meta *cached;

		spin_lock(&cache->lock);
		while ((cached = find_between(&cache->buckets[i], first, end)))
			detach(cache, cached);
		spin_unlock(&cache->lock);
		cond_resched();
	}
}

/* Makes a dirty block clean, but keeps it cached, since flash does not have it yet. */
void flash_meta_start_write(struct flash_cached_meta *cached)
{
	struct flash_meta_cache *cache = &cached->pool->meta;

	lockdep_assert_held(&cached->pool->txn_lock);
	spin_lock(&cache->lock);
	unlist(cache, cached);
	cached->holds++;
	spin_unlock(&cache->lock);
}

/* After an @error the cache has the only copy, so the block becomes dirty again. */
void flash_meta_end_write(struct flash_cached_meta *cached, int error)
{
	struct flash_pool *pool = cached->pool;

	if (error) {
		mutex_lock(&pool->txn_lock);
		flash_meta_dirty(&(struct flash_txn){ .pool = pool }, &cached->meta);
		mutex_unlock(&pool->txn_lock);
	}
	flash_meta_put(&cached->meta);
}

void flash_meta_clean_all(struct flash_pool *pool)
{
	struct flash_meta_cache *cache = &pool->meta;
	struct flash_cached_meta *cached, *next;

	spin_lock(&cache->lock);
	list_for_each_entry_safe(cached, next, &cache->dirty, link) {
		unlist(cache, cached);
		settle(cache, cached);
	}
	spin_unlock(&cache->lock);
}

unsigned long flash_meta_shrink(struct flash_pool *pool, unsigned long count)
{
	struct flash_meta_cache *cache = &pool->meta;

	spin_lock(&cache->lock);
	count = min(count, cache->clean_count);
	for (unsigned long i = 0; i < count; i++)
		detach(cache, list_first_entry(&cache->clean, struct flash_cached_meta, link));
	spin_unlock(&cache->lock);
	return count;
}
