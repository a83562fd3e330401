// SPDX-License-Identifier: GPL-2.0-only
/* A device whose writes stay in memory, for dry runs. */
#include <search.h>

#include "overlay.h"

#define SECTORS_PER_PAGE	(PAGE_SIZE >> SECTOR_SHIFT)

struct written_block {
	sector_t sector;
	struct page contents;
};

static int compare_sectors(const void *left, const void *right)
{
	sector_t a = *(const sector_t *)left, b = *(const sector_t *)right;

	return (a > b) - (a < b);
}

static struct overlay *overlay_of(const struct bio *bio)
{
	return container_of(bio->bi_bdev, struct overlay, bdev);
}

static struct written_block *find_written(struct overlay *overlay, sector_t sector)
{
	struct written_block **found = tfind(&sector, &overlay->written, compare_sectors);

	return found ? *found : NULL;
}

static void base_read_done(struct bio *below)
{
	struct bio *bio = below->bi_private;
	bool needs_base = false;

	for (int i = 0; i < bio->bi_vcnt; i++) {
		sector_t sector = bio->bi_iter.bi_sector + i * SECTORS_PER_PAGE;
		struct written_block *block = find_written(overlay_of(bio), sector);

		if (block)
			*bio->bi_io_vec[i].bv_page = block->contents;
		needs_base |= !block;
	}
	/* A write heals a block that could not be read. */
	bio->bi_status = needs_base ? below->bi_status : BLK_STS_OK;
	free(below);
	bio_endio(bio);
}

static void keep_write(struct overlay *overlay, sector_t sector, const struct page *page)
{
	struct written_block *block = find_written(overlay, sector);

	if (!block) {
		block = platform_zalloc(sizeof(*block));
		block->sector = sector;
		if (!tsearch(block, &overlay->written, compare_sectors))
			platform_panic("out of memory");
	}
	block->contents = *page;
}

/* The flash controller moves whole blocks only. */
static void overlay_submit(struct bio *bio)
{
	struct overlay *overlay = overlay_of(bio);

	if (bio_op(bio) == REQ_OP_READ) {
		struct bio *below = platform_zalloc(sizeof(*below));

		*below = *bio;
		below->bi_bdev = overlay->base;
		below->bi_end_io = base_read_done;
		below->bi_private = bio;
		overlay->base->submit(below);
		return;
	}
	for (int i = 0; i < bio->bi_vcnt; i++)
		keep_write(overlay, bio->bi_iter.bi_sector + i * SECTORS_PER_PAGE,
			   bio->bi_io_vec[i].bv_page);
	bio_endio(bio);
}

void overlay_init(struct overlay *overlay, struct block_device *base)
{
	*overlay = (struct overlay){
		.bdev = {
			.bytes = base->bytes,
			.sector_size = base->sector_size,
			.submit = overlay_submit,
		},
		.base = base,
	};
}

void overlay_destroy(struct overlay *overlay)
{
	tdestroy(overlay->written, free);
}
