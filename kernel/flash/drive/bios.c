// SPDX-License-Identifier: GPL-2.0-only
/* Turning blocks into bios. */
#include "drive.h"

/* The lowest that cannot starve. A greater number is a lower priority. */
#define BACKGROUND_PRIORITY	IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, IOPRIO_NR_LEVELS - 1)

/* A write to chosen drives has nothing to do once those are out. Other IO needs a drive. */
static void end_at_once(const struct flash_bios *bios, struct bio *bio)
{
	if (bio_op(bio) != REQ_OP_WRITE || !(bios->only || bios->by_drive))
		bio->bi_status = BLK_STS_IOERR;
	bio->bi_end_io(bio);
}

void flash_bios_submit(struct flash_bios *bios)
{
	struct bio *bio = bios->bio;
	struct flash_bio *ours;

	if (!bio)
		return;
	ours = flash_bio_of(bio);
	ours->blocks = bio_op(bio) == REQ_OP_DISCARD ? 0 :
		       bio->bi_iter.bi_size >> FLASH_BLOCK_SHIFT;
	for (u32 i = 0; i < ours->leg_count && bio_op(bio) == REQ_OP_WRITE; i++)
		atomic64_add(ours->blocks, &ours->legs[i].target.link->drive->written);
	if (unlikely(bios->pace == FLASH_PACE_YIELDING))
		flash_yield_begin(bios, ours);
	bios->bio = NULL;
	atomic_inc(bios->pending);
	if (unlikely(!ours->leg_count))
		end_at_once(bios, bio);
	else if (ours->watched)
		flash_legs_submit(ours);
	else
		flash_bio_submit(ours->legs->target.link, bio, bios->opf);
}

/*
 * The block layer's writeback throttling holds back every write that lacks REQ_SYNC or REQ_IDLE,
 * and schedulers go by the priority. A checkpoint's bios are never demoted: nothing could promote
 * them again once a writer waits.
 */
static void set_urgency(struct bio *bio, enum flash_pace pace)
{
	if (bio->bi_opf & REQ_META) {
		if (bio_op(bio) == REQ_OP_WRITE)
			bio->bi_opf |= REQ_IDLE;
	} else if (unlikely(pace != FLASH_PACE_FOREGROUND)) {
		bio->bi_opf = (bio->bi_opf & ~(REQ_SYNC | REQ_IDLE)) | REQ_BACKGROUND;
		bio->bi_ioprio = max_t(int, get_current_ioprio(), BACKGROUND_PRIORITY);
	}
}

/* It takes over the references of @route. */
static struct bio *bios_open(struct flash_bios *bios, const struct flash_route *route, u32 vecs)
{
	gfp_t gfp = bios->opf & REQ_NOWAIT ? GFP_NOWAIT | __GFP_NOWARN : GFP_NOIO;
	struct flash_link *first = route->count ? route->targets->link : NULL;
	bool reads = (bios->opf & REQ_OP_MASK) == REQ_OP_READ;
	struct flash_pool *pool = bios->pool;
	struct flash_bio *ours;
	struct bio *bio = NULL;

	/* A write that may go to several legs has to wait for its clones. */
	if (reads || !(bios->opf & REQ_NOWAIT && route->dispensable))
		bio = bio_alloc_bioset(route->count ? first->device.bdev : NULL, vecs, bios->opf,
				       gfp, reads ? &pool->read_bios : &pool->write_bios);
	if (!bio) {
		for (u32 i = 0; i < route->count; i++)
			flash_link_put(route->targets[i].link);
		return NULL;
	}
	ours = flash_bio_of(bio);
	ours->drive = first ? first->drive : NULL;
	ours->job = NULL;
	ours->timed = false;
	ours->watched = route->dispensable && (!reads || bios->may_abandon);
	ours->leg_count = route->count;
	for (u32 i = 0; i < route->count; i++)
		ours->legs[i].target = route->targets[i];
	bio->bi_end_io = bios->end_io;
	bio->bi_private = bios->context;
	if (unlikely(!first))
		return bio;

	bio->bi_iter.bi_sector = route->targets->block << (FLASH_BLOCK_SHIFT - SECTOR_SHIFT);
	set_urgency(bio, bios->pace);
	/* Everybody waits for a commit, so the limits of the task that writes it must not apply. */
	if (bios->opf & REQ_META)
		bio_disown(bio);
	else if (bios->cgroup)
		bio_associate_blkg_from_css(bio, bios->cgroup);
	return bio;
}

/* Begins the next bio, once the drive has room for it. The first drive stands for all. */
bool flash_bios_begin(struct flash_bios *bios, u64 address, u32 blocks)
{
	struct flash_drive *drive;
	struct flash_route route;

	flash_bios_submit(bios);
	flash_route(bios, address, &route);
	drive = route.count ? route.targets->link->drive : NULL;
	bios->pace = unlikely(bios->is_awaited) && drive ? flash_yield(bios, drive) :
							   FLASH_PACE_FOREGROUND;
	bios->room = min(blocks, route.room);
	if (drive && bios->pace == FLASH_PACE_YIELDING)
		bios->room = min(bios->room, drive->piece_blocks);
	bios->bio = bios_open(bios, &route, bios->room);
	if (bios->bio && drive && !bios->is_awaited &&
	    (bios->opf & (REQ_OP_MASK | REQ_META)) == REQ_OP_READ)
		flash_bio_of(bios->bio)->timed = flash_drive_note_read(bios->pool, drive);
	return bios->bio;
}

/* Submits a bio that has no pages: a flush, or a discard of @blocks within one segment. */
void flash_bios_send_bare(struct flash_bios *bios, u64 address, u32 blocks)
{
	struct flash_route route;

	flash_route(bios, address, &route);
	bios->bio = bios_open(bios, &route, 0);
	bios->bio->bi_iter.bi_size = blocks << FLASH_BLOCK_SHIFT;
	flash_bios_submit(bios);
}
