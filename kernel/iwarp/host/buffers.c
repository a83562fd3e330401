// SPDX-License-Identifier: GPL-2.0-only
/* Recycles a worker's pages and chunks, which spares the data path allocating and zeroing. */
#include "buffers.h"
#include "../stream/stream.h"

/* If TCP still holds the oldest page when the ring has this many, that page is dropped. */
#define PATIENCE_PAGES	(IWARP_KEPT_PAGES / 2)
#define MAX_FREE_CHUNKS	256

static struct kmem_cache *chunk_cache;

int iwarp_buffers_init(void)
{
	chunk_cache = KMEM_CACHE(iwarp_chunk, SLAB_HWCACHE_ALIGN);
	return chunk_cache ? 0 : -ENOMEM;
}

void iwarp_buffers_exit(void)
{
	kmem_cache_destroy(chunk_cache);
}

static struct page *take_oldest(struct iwarp_buffers *buffers)
{
	return buffers->pages[buffers->oldest++ % IWARP_KEPT_PAGES];
}

/* Only the reference count says that TCP, and a reader on loopback, are done with a page. */
struct page *iwarp_buffers_get_page(struct iwarp_buffers *buffers)
{
	while (buffers->oldest != buffers->newest) {
		if (likely(page_ref_count(buffers->pages[buffers->oldest % IWARP_KEPT_PAGES]) == 1))
			return take_oldest(buffers);
		if (buffers->newest - buffers->oldest < PATIENCE_PAGES)
			break;
		put_page(take_oldest(buffers));
	}
	return alloc_page(GFP_KERNEL | __GFP_NOWARN);
}

void iwarp_buffers_put_page(struct iwarp_buffers *buffers, struct page *page)
{
	if (unlikely(buffers->newest - buffers->oldest == IWARP_KEPT_PAGES))
		put_page(take_oldest(buffers));
	buffers->pages[buffers->newest++ % IWARP_KEPT_PAGES] = page;
}

struct page *iwarp_buffers_get_staging(struct iwarp_buffers *buffers)
{
	if (buffers->nr_staging)
		return buffers->staging[--buffers->nr_staging];
	return alloc_page(REGION_STAGING_GFP | __GFP_NOWARN);
}

void iwarp_buffers_put_staging(struct iwarp_buffers *buffers, struct page *page)
{
	if (buffers->nr_staging < IWARP_KEPT_STAGING)
		buffers->staging[buffers->nr_staging++] = page;
	else
		put_page(page);
}

static struct iwarp_chunk *take_chunk(struct iwarp_buffers *buffers)
{
	struct iwarp_chunk *chunk = buffers->chunks;

	buffers->chunks = chunk->next;
	buffers->nr_chunks--;
	return chunk;
}

struct iwarp_chunk *iwarp_buffers_get_chunk(struct iwarp_buffers *buffers)
{
	return buffers->chunks ? take_chunk(buffers) : kmem_cache_alloc(chunk_cache, GFP_KERNEL);
}

void iwarp_buffers_put_chunk(struct iwarp_buffers *buffers, struct iwarp_chunk *chunk)
{
	if (buffers->nr_chunks == MAX_FREE_CHUNKS) {
		kmem_cache_free(chunk_cache, chunk);
		return;
	}
	chunk->next = buffers->chunks;
	buffers->chunks = chunk;
	buffers->nr_chunks++;
}

void iwarp_buffers_drain(struct iwarp_buffers *buffers)
{
	while (buffers->oldest != buffers->newest)
		put_page(take_oldest(buffers));
	while (buffers->nr_staging)
		put_page(buffers->staging[--buffers->nr_staging]);
	while (buffers->chunks)
		kmem_cache_free(chunk_cache, take_chunk(buffers));
}
