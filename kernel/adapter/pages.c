// SPDX-License-Identifier: GPL-2.0-only
/* A connection's pages for data. It uses them again while it is busy, which spares zeroing them. */
#include "conn.h"

#define RUN_ORDER	4
/* So that no fault of an adapter's can show a client what a page held before. */
#define IN_GFP		(REGION_STAGING_GFP | __GFP_ZERO)

static bool grow(struct adapter_conn *conn, enum peer_way way, unsigned int total)
{
	unsigned int *allowance = &conn->pages[way].allowance;
	unsigned long review_at = jiffies + msecs_to_jiffies(PEER_REVIEW_MS);

	if (total <= *allowance || !peer_allowance_grow(&conn->peer, way, allowance, total))
		return false;
	if (time_before(review_at, conn->review_at))
		conn->review_at = review_at;
	return true;
}

/* How many of the @wanted pages it may take now. That is some, if it holds none. */
unsigned int adapter_pages_room(struct adapter_conn *conn, enum peer_way way, unsigned int wanted)
{
	const struct adapter_pages *pages = &conn->pages[way];
	unsigned int total = pages->held + wanted;

	if (unlikely(total > pages->allowance) && !grow(conn, way, total))
		grow(conn, way, min(total, PEER_NEEDED_PAGES));
	return min(wanted, pages->allowance - pages->held);
}

/* Adjacent pages make one segment for a drive and an adapter, but are not worth reclaiming for. */
static struct page *allocate(struct adapter_pages *pages, gfp_t gfp)
{
	struct page *first = NULL;

	if (pages->held + BIT(RUN_ORDER) <= pages->allowance)
		first = alloc_pages((gfp & ~__GFP_RECLAIM) | __GFP_NOMEMALLOC, RUN_ORDER);
	if (!first)
		return alloc_page(gfp);
	split_page(first, RUN_ORDER);
	for (unsigned int i = 1; i < BIT(RUN_ORDER); i++)
		list_add_tail(&first[i].lru, &pages->spares);
	return first;
}

/* May give NULL. */
struct page *adapter_page_get(struct adapter_conn *conn, enum peer_way way)
{
	struct adapter_pages *pages = &conn->pages[way];
	struct page *page = list_first_entry_or_null(&pages->spares, struct page, lru);

	if (likely(page))
		list_del(&page->lru);
	else
		page = allocate(pages, (way == PEER_IN ? IN_GFP : GFP_KERNEL) | __GFP_NOWARN);
	pages->held += !!page;
	return page;
}

/* @page is NULL if a region has kept it. Pages that are put back last to first stay adjacent. */
void adapter_page_put(struct adapter_conn *conn, enum peer_way way, struct page *page)
{
	struct adapter_pages *pages = &conn->pages[way];

	pages->held--;
	if (!page)
		return;
	/* siw completes a WRITE while TCP still has its pages, and may send them later. */
	if (likely(page_ref_count(page) == 1))
		list_add(&page->lru, &pages->spares);
	else
		put_page(page);
}

/* Gives up all that it does not hold. Returns whether some pages are still charged. */
bool adapter_pages_shrink(struct adapter_conn *conn, enum peer_way way)
{
	struct adapter_pages *pages = &conn->pages[way];
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &pages->spares, lru) {
		list_del(&page->lru);
		put_page(page);
	}
	return peer_allowance_shrink(&conn->peer, way, &pages->allowance, pages->held);
}
