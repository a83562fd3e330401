// SPDX-License-Identifier: GPL-2.0-only
/* Recycling spares the data path the allocator, and the zeroing that it may do. */
#include "pool.h"
#include "../stream/stream.h"

/* With this many pages behind it, one that TCP still holds is given up. */
#define PATIENCE_PAGES	(IWARP_POOL_PAGES / 2)
#define MAX_FREE_CHUNKS	256

static struct kmem_cache *chunk_cache;

int iwarp_pools_init(void)
{
	chunk_cache = KMEM_CACHE(iwarp_chunk, SLAB_HWCACHE_ALIGN);
	return chunk_cache ? 0 : -ENOMEM;
}

void iwarp_pools_exit(void)
{
	kmem_cache_destroy(chunk_cache);
}

static struct page *take_oldest(struct iwarp_pool *pool)
{
	return pool->pages[pool->oldest++ % IWARP_POOL_PAGES];
}

/* Only the reference count says that TCP, and a reader on loopback, are done with a page. */
struct page *iwarp_pool_get_page(struct iwarp_pool *pool)
{
	while (pool->oldest != pool->newest) {
		if (likely(page_ref_count(pool->pages[pool->oldest % IWARP_POOL_PAGES]) == 1))
			return take_oldest(pool);
		if (pool->newest - pool->oldest < PATIENCE_PAGES)
			break;
		put_page(take_oldest(pool));
	}
	return alloc_page(GFP_KERNEL | __GFP_NOWARN);
}

void iwarp_pool_put_page(struct iwarp_pool *pool, struct page *page)
{
	if (unlikely(pool->newest - pool->oldest == IWARP_POOL_PAGES))
		put_page(take_oldest(pool));
	pool->pages[pool->newest++ % IWARP_POOL_PAGES] = page;
}

struct page *iwarp_pool_get_staging(struct iwarp_pool *pool)
{
	if (pool->nr_staging)
		return pool->staging[--pool->nr_staging];
	return alloc_page(REGION_STAGING_GFP | __GFP_NOWARN);
}

void iwarp_pool_put_staging(struct iwarp_pool *pool, struct page *page)
{
	if (pool->nr_staging < IWARP_POOL_STAGING)
		pool->staging[pool->nr_staging++] = page;
	else
		put_page(page);
}

static struct iwarp_chunk *take_chunk(struct iwarp_pool *pool)
{
	struct iwarp_chunk *chunk = pool->chunks;

	pool->chunks = chunk->next;
	pool->nr_chunks--;
	return chunk;
}

struct iwarp_chunk *iwarp_pool_get_chunk(struct iwarp_pool *pool)
{
	return pool->chunks ? take_chunk(pool) : kmem_cache_alloc(chunk_cache, GFP_KERNEL);
}

void iwarp_pool_put_chunk(struct iwarp_pool *pool, struct iwarp_chunk *chunk)
{
	if (pool->nr_chunks == MAX_FREE_CHUNKS) {
		kmem_cache_free(chunk_cache, chunk);
		return;
	}
	chunk->next = pool->chunks;
	pool->chunks = chunk;
	pool->nr_chunks++;
}

void iwarp_pool_drain(struct iwarp_pool *pool)
{
	while (pool->oldest != pool->newest)
		put_page(take_oldest(pool));
	while (pool->nr_staging)
		put_page(pool->staging[--pool->nr_staging]);
	while (pool->chunks)
		kmem_cache_free(chunk_cache, take_chunk(pool));
}
