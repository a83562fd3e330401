// SPDX-License-Identifier: GPL-2.0-only
/* Recycles a worker's pages and chunks, which spares the data path allocating and zeroing. */
#include "buffers.h"
#include "../stream/stream.h"

#define MAX_FREE_CHUNKS	256

/* Adjacent pages only save work, so they are not worth reclaiming or compacting for. */
#define IF_AT_HAND(gfp)	(((gfp) & ~__GFP_RECLAIM) | __GFP_NOMEMALLOC | __GFP_NOWARN)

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

/* Each ring keeps the same amount of memory. */
static __always_inline unsigned int ring_size(unsigned int order)
{
	return IWARP_KEPT_PAGES >> order;
}

static __always_inline struct page *take_oldest(struct iwarp_sent_ring *ring, unsigned int order)
{
	return ring->pages[ring->oldest++ % ring_size(order)];
}

static bool oldest_is_released(const struct iwarp_sent_ring *ring, unsigned int order)
{
	/* Only the reference count says that TCP, and a reader on loopback, are done with it. */
	return ring->oldest != ring->newest &&
	       page_ref_count(ring->pages[ring->oldest % ring_size(order)]) == 1;
}

/* If TCP still holds the oldest buffer when the ring is half full, that one is dropped. */
static noinline struct page *take_or_allocate(struct iwarp_sent_ring *ring, unsigned int order)
{
	while (ring->newest - ring->oldest >= ring_size(order) / 2) {
		put_page(take_oldest(ring, order));
		if (oldest_is_released(ring, order))
			return take_oldest(ring, order);
	}
	return alloc_pages(order ? IF_AT_HAND(GFP_KERNEL) | __GFP_COMP : GFP_KERNEL | __GFP_NOWARN,
			   order);
}

static __always_inline struct page *take_sent(struct iwarp_sent_ring *ring, unsigned int order)
{
	if (likely(oldest_is_released(ring, order)))
		return take_oldest(ring, order);
	return take_or_allocate(ring, order);
}

static __always_inline void keep_sent(struct iwarp_sent_ring *ring, unsigned int order,
				      struct page *page)
{
	if (likely(ring->newest - ring->oldest < ring_size(order)))
		ring->pages[ring->newest++ % ring_size(order)] = page;
	else
		put_page(page);
}

static void drain_sent(struct iwarp_sent_ring *ring, unsigned int order)
{
	while (ring->oldest != ring->newest)
		put_page(take_oldest(ring, order));
}

struct page *iwarp_buffers_get_page(struct iwarp_buffers *buffers)
{
	return take_sent(&buffers->pages, IWARP_PAGE);
}

void iwarp_buffers_put_page(struct iwarp_buffers *buffers, struct page *page)
{
	keep_sent(&buffers->pages, IWARP_PAGE, page);
}

struct page *iwarp_buffers_get_pair(struct iwarp_buffers *buffers)
{
	return take_sent(&buffers->pairs, IWARP_PAIR);
}

void iwarp_buffers_put_pair(struct iwarp_buffers *buffers, struct page *pair)
{
	keep_sent(&buffers->pairs, IWARP_PAIR, pair);
}

struct page *iwarp_buffers_get_span(struct iwarp_buffers *buffers)
{
	return take_sent(&buffers->spans, IWARP_SPAN);
}

void iwarp_buffers_put_span(struct iwarp_buffers *buffers, struct page *span)
{
	keep_sent(&buffers->spans, IWARP_SPAN, span);
}

/* Pages that leave the stack in ascending order make one segment of a drive's request. */
static noinline struct page *stock_staging(struct iwarp_buffers *buffers)
{
	struct page *first = alloc_pages(IF_AT_HAND(REGION_STAGING_GFP), IWARP_SPAN);

	if (!first)
		return alloc_page(REGION_STAGING_GFP | __GFP_NOWARN);
	split_page(first, IWARP_SPAN);
	for (unsigned int i = BIT(IWARP_SPAN) - 1; i; i--)
		buffers->staging[buffers->nr_staging++] = first + i;
	return first;
}

struct page *iwarp_buffers_get_staging(struct iwarp_buffers *buffers)
{
	if (likely(buffers->nr_staging))
		return buffers->staging[--buffers->nr_staging];
	return stock_staging(buffers);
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
	drain_sent(&buffers->pages, IWARP_PAGE);
	drain_sent(&buffers->pairs, IWARP_PAIR);
	drain_sent(&buffers->spans, IWARP_SPAN);
	while (buffers->nr_staging)
		put_page(buffers->staging[--buffers->nr_staging]);
	while (buffers->chunks)
		kmem_cache_free(chunk_cache, take_chunk(buffers));
}
