// SPDX-License-Identifier: GPL-2.0-only
/* Telling a bad block from a device that has stopped answering. */
#include "guard.h"

/* Blocks that are spread over the device, since it may be made of several disks. */
#define PROBES	9

static bool can_read(const struct guard *guard, unsigned int probe)
{
	u64 blocks = bdev_nr_bytes(guard->base.bdev) >> FLASH_BLOCK_SHIFT;
	u64 block = (blocks - 1) * probe / (PROBES - 1);
	struct bio_vec vec;
	struct page page;
	struct bio bio;

	bio_init(&bio, guard->base.bdev, &vec, 1, REQ_OP_READ | REQ_FUA);
	bio.bi_iter.bi_sector = block << (FLASH_BLOCK_SHIFT - SECTOR_SHIFT);
	__bio_add_page(&bio, &page, PAGE_SIZE, 0);
	return !submit_bio_wait(&bio);
}

static bool still_answers(struct guard *guard)
{
	bool answers = guard->readable;

	for (unsigned int probe = 0; probe < PROBES && answers; probe++)
		answers = !(guard->readable & BIT(probe)) || can_read(guard, probe);
	if (!answers && !guard->outage->device) {
		guard->outage->device = guard->base.name;
		*guard->outage->error = -EIO;
	}
	return answers;
}

static bool try_read(const struct guard *guard, const struct bio *bio)
{
	struct bio copy = *bio;

	copy.bi_bdev = guard->base.bdev;
	copy.bi_opf = REQ_OP_READ;
	return !submit_bio_wait(&copy);
}

/* A block is bad if it fails while the device answers both before and after. */
static bool read_carefully(struct guard *guard, const struct bio *bio)
{
	if (try_read(guard, bio))
		return true;
	if (!still_answers(guard))
		return false;
	if (try_read(guard, bio))
		return true;
	still_answers(guard);
	return false;
}

static void guard_submit(struct bio *bio)
{
	struct guard *guard = container_of(bio->bi_bdev, struct guard, bdev);

	if (!guard->outage->device && bio_op(bio) != REQ_OP_READ) {
		bio->bi_bdev = guard->base.bdev;
		submit_bio(bio);
		return;
	}
	if (guard->outage->device || !read_carefully(guard, bio))
		bio->bi_status = BLK_STS_IOERR;
	bio_endio(bio);
}

void guard_init(struct guard *guard, const struct flash_device *base, struct outage *outage)
{
	*guard = (struct guard){ .bdev = *base->bdev, .base = *base, .outage = outage };
	guard->bdev.submit = guard_submit;
	for (unsigned int probe = 0; probe < PROBES; probe++)
		if (can_read(guard, probe))
			guard->readable |= BIT(probe);
}
