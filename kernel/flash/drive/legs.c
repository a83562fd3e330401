// SPDX-License-Identifier: GPL-2.0-only
/*
 * Watched bios: those that the pool could finish without one of their drives. Such a bio is never
 * submitted itself. A clone of it goes to each leg, and it ends when the last of those has ended or
 * been abandoned. A drive that hangs keeps its clones, and a reference to their pages.
 *
 * Submitting must not wait for such a drive either. So a clone goes with REQ_NOWAIT if it can, and
 * otherwise from a work item.
 */
#include "drive.h"

static void send_clone(struct flash_leg_io *leg, blk_opf_t flags);

static void pin_payload(struct bio *bio)
{
	for (struct bio_vec *vec = bio->bi_io_vec; vec < bio->bi_io_vec + bio->bi_vcnt; vec++)
		for (u32 i = 0; i < vec->bv_len / PAGE_SIZE; i++)
			get_page(vec->bv_page + i);
}

static void unpin_payload(struct bio *bio)
{
	for (struct bio_vec *vec = bio->bi_io_vec; vec < bio->bi_io_vec + bio->bi_vcnt; vec++)
		for (u32 i = 0; i < vec->bv_len / PAGE_SIZE; i++)
			put_page(vec->bv_page + i);
}

/* A write that a drive has failed still succeeds, if that drive can be ousted. */
static bool spoils_whole(struct flash_link *link, struct bio *whole, blk_status_t status)
{
	if (bio_op(whole) == REQ_OP_READ)
		return true;
	if (bio_op(whole) == REQ_OP_DISCARD && status == BLK_STS_NOTSUPP)
		return true;
	atomic64_inc(&link->drive->io_errors);
	return bio_op(whole) == REQ_OP_DISCARD ||
	       !flash_drive_oust(link->pool, flash_drive_slot(link->pool, link->drive),
				 "has failed a write");
}

static void stop_awaiting(struct flash_bio *whole, bool failed)
{
	if (failed)
		WRITE_ONCE(whole->bio.bi_status, BLK_STS_IOERR);
	if (atomic_dec_and_test(&whole->awaited))
		whole->bio.bi_end_io(&whole->bio);
}

static void leg_ended(struct flash_leg_io *leg, blk_status_t status)
{
	struct flash_link *link = leg->target.link;
	struct flash_bio *whole = leg->whole;
	/* The drive is ousted first, so that it never looks idle with a failure yet to come. */
	bool failed = status && !READ_ONCE(leg->abandoned) &&
		      spoils_whole(link, &whole->bio, status);
	unsigned long flags;
	bool abandoned;

	spin_lock_irqsave(&link->lock, flags);
	list_del(&leg->entry);
	abandoned = leg->abandoned;
	spin_unlock_irqrestore(&link->lock, flags);

	if (abandoned)
		unpin_payload(&whole->bio);
	else
		stop_awaiting(whole, failed);
	bio_put(&whole->bio);
	flash_link_put(link);
}

static void send_and_maybe_wait(struct work_struct *work)
{
	struct flash_leg_io *leg = container_of(work, struct flash_leg_io, work);

	if (READ_ONCE(leg->abandoned))
		leg_ended(leg, BLK_STS_IOERR);
	else
		send_clone(leg, 0);
}

static void send_later(struct flash_leg_io *leg)
{
	struct flash_link *link = leg->target.link;

	INIT_WORK(&leg->work, send_and_maybe_wait);
	queue_work(leg->whole->bio.bi_opf & REQ_META ? link->meta_queue : link->queue, &leg->work);
}

static void clone_ended(struct bio *clone)
{
	struct flash_leg_io *leg = clone->bi_private;
	blk_status_t status = clone->bi_status;

	bio_put(clone);
	if (status == BLK_STS_AGAIN)
		send_later(leg);
	else
		leg_ended(leg, status);
}

static void send_clone(struct flash_leg_io *leg, blk_opf_t flags)
{
	struct flash_link *link = leg->target.link;
	struct bio *clone = bio_alloc_clone(link->device.bdev, &leg->whole->bio, GFP_NOIO,
					    &link->clones);

	/* Only a clone with an encryption context or integrity data can fail, and this has none. */
	clone->bi_opf |= flags;
	clone->bi_iter.bi_sector = leg->target.block << (FLASH_BLOCK_SHIFT - SECTOR_SHIFT);
	clone->bi_end_io = clone_ended;
	clone->bi_private = leg;
	submit_bio(clone);
}

/* The block layer's writeback throttling makes these wait, even with REQ_NOWAIT. */
static bool is_throttled(const struct bio *bio)
{
	return bio_op(bio) != REQ_OP_READ && !(bio->bi_opf & REQ_IDLE);
}

void flash_legs_submit(struct flash_bio *whole)
{
	struct flash_leg_io *end = whole->legs + whole->leg_count;
	bool throttled = is_throttled(&whole->bio);

	atomic_set(&whole->awaited, whole->leg_count);
	for (struct flash_leg_io *leg = whole->legs; leg < end; leg++)
		bio_get(&whole->bio);
	for (struct flash_leg_io *leg = whole->legs; leg < end; leg++) {
		struct flash_link *link = leg->target.link;
		unsigned long flags;

		leg->whole = whole;
		leg->seconds = 0;
		leg->abandoned = false;
		spin_lock_irqsave(&link->lock, flags);
		list_add_tail(&leg->entry, &link->watched);
		spin_unlock_irqrestore(&link->lock, flags);
		if (link->nowait && !throttled)
			send_clone(leg, REQ_NOWAIT);
		else
			send_later(leg);
	}
}

/* Returns a bio that has one leg fewer to wait for, or NULL. Abandoned legs go to the front. */
static struct flash_bio *abandon_one(struct flash_link *link)
{
	struct flash_bio *whole = NULL;
	struct flash_leg_io *leg;
	unsigned long flags;

	spin_lock_irqsave(&link->lock, flags);
	leg = list_last_entry(&link->watched, struct flash_leg_io, entry);
	if (!list_empty(&link->watched) && !leg->abandoned) {
		whole = leg->whole;
		pin_payload(&whole->bio);
		WRITE_ONCE(leg->abandoned, true);
		list_move(&leg->entry, &link->watched);
	}
	spin_unlock_irqrestore(&link->lock, flags);
	return whole;
}

/* Stops waiting for a drive that has been ousted. Its reads fail, and its writes succeed. */
void flash_legs_abandon(struct flash_link *link)
{
	struct flash_bio *whole;

	while ((whole = abandon_one(link)))
		stop_awaiting(whole, bio_op(&whole->bio) != REQ_OP_WRITE);
}
