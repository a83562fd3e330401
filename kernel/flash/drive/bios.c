// SPDX-License-Identifier: GPL-2.0-only
/* Turning blocks into bios, and waiting for them. */
#include "drive.h"

#define SPARE_BIOS	16

/* A bio with up to this many vectors comes from a small slab. That suits scattered blocks. */
#define FEW_VECS	16

/* The lowest that cannot starve. A greater number is a lower priority. */
#define BACKGROUND_PRIORITY	IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, IOPRIO_NR_LEVELS - 1)

int flash_bio_sets_init(struct flash_pool *pool)
{
	unsigned int front = offsetof(struct flash_bio, bio);

	return bioset_init(&pool->read_bios, SPARE_BIOS, front, BIOSET_NEED_BVECS) ?:
	       bioset_init(&pool->write_bios, SPARE_BIOS, front, BIOSET_NEED_BVECS);
}

void flash_bio_sets_exit(struct flash_pool *pool)
{
	bioset_exit(&pool->read_bios);
	bioset_exit(&pool->write_bios);
}

void flash_bios_submit(struct flash_bios *bios)
{
	struct bio *bio = bios->bio;

	if (!bio)
		return;
	if (bio_op(bio) == REQ_OP_WRITE)
		atomic64_add(bio->bi_iter.bi_size >> FLASH_BLOCK_SHIFT,
			     &flash_bio_of(bio)->member->written);
	if (unlikely(bios->pace == FLASH_PACE_YIELDING))
		flash_yield_begin(bios, flash_bio_of(bio));
	bios->bio = NULL;
	atomic_inc(bios->pending);
	flash_bio_submit(bios->pool, flash_bio_of(bio)->member, bio, bios->opf);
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

static struct bio *bios_open(struct flash_bios *bios, u64 address, u32 vecs)
{
	gfp_t gfp = bios->opf & REQ_NOWAIT ? GFP_NOWAIT | __GFP_NOWARN : GFP_NOIO;
	struct flash_pool *pool = bios->pool;
	struct flash_member *member = flash_member_at(pool, address);
	bool reads = (bios->opf & REQ_OP_MASK) == REQ_OP_READ;
	struct bio *bio;

	bio = bio_alloc_bioset(member->drive.device.bdev, vecs, bios->opf, gfp,
			       reads ? &pool->read_bios : &pool->write_bios);
	if (!bio)
		return NULL;
	flash_bio_of(bio)->member = member;
	flash_bio_of(bio)->job = NULL;
	bio->bi_iter.bi_sector = flash_address_sector(address);
	bio->bi_end_io = bios->end_io;
	bio->bi_private = bios->context;
	set_urgency(bio, bios->pace);
	/* Everybody waits for a commit, so the limits of the task that writes it must not apply. */
	if (bios->opf & REQ_META)
		bio_disown(bio);
	else if (bios->cgroup)
		bio_associate_blkg_from_css(bio, bios->cgroup);
	return bio;
}

/* Begins the next bio, once the drive has room for it. */
static bool bios_begin(struct flash_bios *bios, u64 address, u32 blocks)
{
	struct flash_member *member = flash_member_at(bios->pool, address);

	if (unlikely(bios->is_awaited))
		bios->pace = flash_yield(bios, member);
	else if ((bios->opf & (REQ_OP_MASK | REQ_META)) == REQ_OP_READ)
		flash_member_note_read(member);
	bios->room = min(blocks, bios->pace == FLASH_PACE_YIELDING ? member->drive.piece_blocks :
								     BIO_MAX_VECS);
	bios->bio = bios_open(bios, address, bios->room);
	return bios->bio;
}

/* @more is how many blocks may follow this one. Fails only with REQ_NOWAIT. */
bool flash_bios_add(struct flash_bios *bios, u64 address, struct page *page, u32 more)
{
	if (bios->bio && (address != bios->next || bios->bio->bi_vcnt == bios->room))
		flash_bios_submit(bios);
	if (!bios->bio && !bios_begin(bios, address, more + 1))
		return false;
	__bio_add_page(bios->bio, page, FLASH_BLOCK_SIZE, 0);
	bios->next = address + 1;
	return true;
}

static void io_end(struct bio *bio)
{
	struct flash_io *io = flash_bio_context(bio);

	if (flash_bio_end(bio))
		WRITE_ONCE(io->error, -EIO);
	if (atomic_dec_and_test(&io->pending))
		complete(&io->done);
}

void flash_io_init(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf)
{
	io->bios = (struct flash_bios){
		.pool = pool,
		.opf = opf,
		.end_io = io_end,
		.context = io,
		.pending = &io->pending,
	};
	atomic_set(&io->pending, 1);
	io->error = 0;
	init_completion(&io->done);
}

void flash_io_add(struct flash_io *io, u64 address, void *data)
{
	bool continues = address == io->bios.next;

	flash_bios_add(&io->bios, address, virt_to_page(data),
		       continues ? BIO_MAX_VECS : FEW_VECS - 1);
}

int flash_io_wait(struct flash_io *io)
{
	int err;

	flash_bios_submit(&io->bios);
	if (!atomic_dec_and_test(&io->pending))
		wait_for_completion_io(&io->done);
	err = io->error;
	io->error = 0;
	atomic_set(&io->pending, 1);
	return err;
}

/* Makes durable every write to @members that has completed. */
int flash_flush(struct flash_pool *pool, unsigned long members)
{
	struct flash_io io;
	unsigned long member;

	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_PREFLUSH);
	for_each_set_bit(member, &members, pool->member_count) {
		atomic_inc(&io.pending);
		submit_bio(bios_open(&io.bios, flash_address(member, 0), 0));
		flash_count(pool, FLASH_COUNT_FLUSHES, 1);
	}
	return flash_io_wait(&io);
}

/* As flash_device_read(), but a failure counts as an IO error of the member. */
int flash_block_read(struct flash_pool *pool, u64 address, struct page *page)
{
	struct flash_member *member = flash_member_at(pool, address);
	int err = flash_device_read(&member->drive.device, flash_address_block(address), page);

	if (err)
		flash_member_count_error(member);
	return err;
}

/* Tells the drive that these blocks are unused, and waits. Returns whether it took the advice. */
bool flash_discard(struct flash_pool *pool, u64 address, u32 blocks)
{
	struct flash_member *member = flash_member_at(pool, address);
	struct block_device *bdev = member->drive.device.bdev;
	int err;

	if (!bdev_max_discard_sectors(bdev))
		return false;
	err = blkdev_issue_discard(bdev, flash_address_sector(address),
				   flash_address_sector(blocks), GFP_NOIO);
	if (err && err != -EOPNOTSUPP)
		flash_member_count_error(member);
	return !err;
}
