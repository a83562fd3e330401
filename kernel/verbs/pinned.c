// SPDX-License-Identifier: GPL-2.0-only
/* Regions of ordinary memory. Position 0 is the start of the first page. */
#include <linux/highmem.h>
#include <rdma/ib_umem.h>

#include "objects.h"
#include "region.h"

struct pinned_region {
	struct region region;
	struct ib_umem *umem;
	size_t nr_pages;
	struct page *pages[] __counted_by(nr_pages);
};

static struct pinned_region *to_pinned(struct region *region)
{
	return container_of(region, struct pinned_region, region);
}

static bool pinned_covers(const struct pinned_region *pinned, u64 pos, u32 len)
{
	return (pos + len - 1) >> PAGE_SHIFT < pinned->nr_pages;
}

/* The program may store into its pages at any time, so it is the copy that is summed. */
static int pinned_get(struct region *region, struct region_get *get)
{
	struct pinned_region *pinned = to_pinned(region);
	size_t first = get->pos >> PAGE_SHIFT;
	u32 offset = offset_in_page(get->pos);

	if (!pinned_covers(pinned, get->pos, get->len))
		return -ERANGE;

	for (u32 i = 0, left = get->len; left; i++, offset = 0) {
		u32 len = min_t(u32, left, PAGE_SIZE - offset);
		void *copy = kmap_local_page(get->pages[i]);

		memcpy_from_page(copy + offset, pinned->pages[first + i], offset, len);
		if (len == PAGE_SIZE && !(get->flags & REGION_GET_NO_CRC))
			get->crcs[i] = checksum_block(copy);
		kunmap_local(copy);
		left -= len;
	}
	return 0;
}

static int pinned_get_finish(struct region *region, struct region_get *get)
{
	return 0;
}

static void pinned_get_abort(struct region *region, struct region_get *get)
{
}

static void place_block(struct page *page, const struct region_put *put)
{
	u32 offset = offset_in_page(put->pos);
	u32 last = offset + put->len - 1;
	const u8 *from = kmap_local_page(put->page);
	u8 *to = kmap_local_page(page);

	memcpy(to + offset, from + offset, put->len - 1);
	/* Many programs wait for a WRITE by polling its last byte. */
	smp_store_release(&to[last], from[last]);
	kunmap_local(to);
	kunmap_local(from);
	flush_dcache_page(page);
}

static int pinned_put(struct region *region, struct region_put *puts, unsigned int nr,
		      unsigned int flags)
{
	struct pinned_region *pinned = to_pinned(region);

	for (unsigned int i = 0; i < nr; i++) {
		if (!pinned_covers(pinned, puts[i].pos, puts[i].len))
			return i ?: -ERANGE;
		place_block(pinned->pages[puts[i].pos >> PAGE_SHIFT], &puts[i]);
	}
	return nr;
}

static void pinned_destroy(struct region *region)
{
	struct pinned_region *pinned = to_pinned(region);

	ib_umem_release(pinned->umem);
	kvfree(pinned);
}

static const struct region_ops pinned_ops = {
	.get = pinned_get,
	.get_finish = pinned_get_finish,
	.get_abort = pinned_get_abort,
	.put = pinned_put,
	.destroy = pinned_destroy,
};

/* Pins part of the caller's memory, within its memlock limit. Returns an ERR_PTR on failure. */
struct region *verbs_pinned_create(struct ib_device *ibdev, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, length, access);
	struct pinned_region *pinned;
	struct sg_page_iter iter;
	size_t nr_pages, i = 0;

	if (IS_ERR(umem))
		return ERR_CAST(umem);

	nr_pages = ib_umem_num_pages(umem);
	pinned = kvmalloc(struct_size(pinned, pages, nr_pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!pinned) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}

	pinned->region = (struct region){ .ops = &pinned_ops };
	pinned->umem = umem;
	pinned->nr_pages = nr_pages;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		pinned->pages[i++] = sg_page_iter_page(&iter);
	return &pinned->region;
}
