// SPDX-License-Identifier: GPL-2.0-only
#include "disk.h"
#include "pool.h"

#define SECTORS_PER_BLOCK	(PAGE_SIZE >> SECTOR_SHIFT)

struct request {
	struct platform_timer timer;
	struct hlist_node link;
	struct sim_disk *disk;
	struct bio *bio;
	bool must_flush;	/* its first step, with REQ_PREFLUSH */
	u64 flush_below;
	bool interrupted;	/* it fails, and touches nothing */
};

static u64 queueing_latency(struct sim_disk *disk, const struct bio *bio)
{
	u64 now = ktime_get_ns(), blocks = bio->bi_iter.bi_size / PAGE_SIZE;

	disk->idle_at = max(disk->idle_at, now) + blocks * disk->block_ns;
	disk->longest_queue = max(disk->longest_queue, (disk->idle_at - now) / disk->block_ns);
	if (bio->bi_opf & REQ_BACKGROUND && bio->bi_ioprio)
		disk->background_blocks += blocks;
	return disk->idle_at - now;
}

static u64 latency(const struct request *request)
{
	if (request->disk->block_ns)
		return queueing_latency(request->disk, request->bio);
	if (platform_one_in(300))
		return get_random_u32_below(100 * NSEC_PER_MSEC);
	return 10 * NSEC_PER_USEC + get_random_u32_below(300 * NSEC_PER_USEC);
}

/* Data moves at the last moment, so that a page or a block that is reused too early shows. */
static void transfer(struct request *request, bool durable)
{
	struct sim_machine *machine = request->disk->machine;
	struct sim_media *media = &request->disk->media;
	const struct bio *bio = request->bio;
	u64 block = bio->bi_iter.bi_sector / SECTORS_PER_BLOCK;

	if (bio_op(bio) == REQ_OP_DISCARD) {
		for (u64 i = 0; i < bio->bi_iter.bi_size / PAGE_SIZE; i++)
			sim_media_write(media, block + i, NULL, false);
		return;
	}
	for (int i = 0; i < bio->bi_vcnt; i++) {
		const struct bio_vec *vec = &bio->bi_io_vec[i];

		platform_assert(!vec->bv_offset && vec->bv_len == PAGE_SIZE);
		if (bio_op(bio) == REQ_OP_READ) {
			sim_media_read(media, block + i, vec->bv_page);
			request->disk->blocks_read++;
		} else {
			sim_media_write(media, block + i, vec->bv_page, durable);
			machine->blocks_written++;
			request->disk->blocks_written++;
		}
	}
}

/* A write that did not succeed may have reached the cache all the same. */
static void transfer_perhaps(struct request *request)
{
	if (bio_op(request->bio) != REQ_OP_READ && !request->must_flush && platform_one_in(2))
		transfer(request, false);
}

static bool inject_failure(struct sim_disk *disk, const struct bio *bio)
{
	sector_t sector = bio->bi_iter.bi_sector;

	if (disk->failing_writes && bio_op(bio) == REQ_OP_WRITE)
		return disk->failing_writes--;
	if (!platform_one_in(disk->machine->fail_one_in))
		return false;
	return xchg(&disk->last_failure, sector) != sector;
}

static bool meets_bad_block(struct sim_disk *disk, const struct bio *bio)
{
	if (disk->unreadable - bio->bi_iter.bi_sector / SECTORS_PER_BLOCK >= bio->bi_vcnt)
		return false;
	if (bio_op(bio) == REQ_OP_READ)
		return true;
	/* What it held is gone, whether or not this write lasts. */
	sim_media_write(&disk->media, xchg(&disk->unreadable, U64_MAX), NULL, true);
	return false;
}

static bool is_away(struct sim_disk *disk)
{
	if (disk->ios_until_outage) {
		disk->ios_until_outage--;
		return false;
	}
	if (!disk->outage_ios)
		return false;
	disk->outage_ios--;
	return true;
}

static void step(struct platform_timer *timer)
{
	struct request *request = container_of(timer, struct request, timer);
	struct sim_machine *machine = request->disk->machine;
	struct bio *bio = request->bio;

	if (ktime_get_ns() < request->disk->hangs_until) {
		request->interrupted = true;
		platform_timer_start(timer, request->disk->hangs_until - ktime_get_ns());
		return;
	}
	if (machine->ios_until_cut && (bio->bi_opf & machine->counted) == machine->counted &&
	    !--machine->ios_until_cut)
		sim_cut_power(machine);

	if (request->interrupted || request->disk->dead || is_away(request->disk) ||
	    meets_bad_block(request->disk, bio)) {
		bio->bi_status = BLK_STS_IOERR;
	} else if (inject_failure(request->disk, bio)) {
		transfer_perhaps(request);
		bio->bi_status = BLK_STS_IOERR;
	} else if (!request->must_flush) {
		transfer(request, bio->bi_opf & REQ_FUA);
	} else {
		sim_media_flush(&request->disk->media, request->flush_below);
		request->must_flush = false;
		platform_timer_start(timer, latency(request));
		return;
	}
	hlist_del(&request->link);
	free(request);
	/* Stacked drivers remap a bio, so these mean nothing to whoever gets it back. */
	bio->bi_bdev = NULL;
	memset(&bio->bi_iter, 0xa5, sizeof(bio->bi_iter));
	bio_endio(bio);
}

static void submit(struct bio *bio)
{
	struct sim_disk *disk = container_of(bio->bi_bdev, struct sim_disk, bdev);
	struct sim_machine *machine = disk->machine;
	struct request *request;

	platform_assert(bio->bi_iter.bi_sector % SECTORS_PER_BLOCK == 0);
	platform_assert(!disk->bdev.bd_disk || !(bio->bi_opf & (REQ_NOWAIT | REQ_POLLED)));
	if (machine->watched && lockdep_is_held(&machine->watched->txn_lock) &&
	    !machine->watched->map.has_unreadable)
		platform_panic("IO under txn_lock");
	if (bio->bi_opf & REQ_NOWAIT && platform_one_in(20)) {
		bio_wouldblock_error(bio);
		return;
	}

	request = platform_zalloc(sizeof(*request));
	*request = (struct request){
		.timer = { .link = LIST_HEAD_INIT(request->timer.link), .expire = step },
		.disk = disk,
		.bio = bio,
		.must_flush = bio->bi_opf & REQ_PREFLUSH,
		.flush_below = disk->media.writes,
		.interrupted = machine->off,
	};
	machine->ios++;
	hlist_add_head(&request->link, &machine->in_flight);
	platform_timer_start(&request->timer, latency(request));
}

void sim_cut_power(struct sim_machine *machine)
{
	static const u32 survival_percent[] = { 0, 10, 50, 50, 90, 98, 100 };
	struct request *request;

	if (machine->off)
		return;
	machine->off = true;
	machine->ios_until_cut = 0;
	hlist_for_each_entry(request, &machine->in_flight, link) {
		if (!request->interrupted && !request->disk->dead &&
		    ktime_get_ns() >= request->disk->hangs_until)
			transfer_perhaps(request);
		request->interrupted = true;
	}
	if (platform_one_in(machine->cache_survives_one_in))
		return;
	for (unsigned int i = 0; i < machine->count; i++) {
		struct sim_disk *disk = &machine->disks[i];
		u32 choice = get_random_u32_below(ARRAY_SIZE(survival_percent));

		sim_media_lose_cache(&disk->media, survival_percent[choice], disk->bdev.sector_size);
	}
}

struct sim_disk *sim_add_disk(struct sim_machine *machine, u64 blocks, unsigned int sector_size)
{
	struct sim_disk *disk = &machine->disks[machine->count];

	disk->bdev = (struct block_device){
		.bytes = blocks * PAGE_SIZE,
		.sector_size = sector_size,
		.can_discard = true,
		.submit = submit,
	};
	disk->machine = machine;
	disk->last_failure = U64_MAX;
	disk->unreadable = U64_MAX;
	sim_media_init(&disk->media, blocks);
	snprintf(disk->name, sizeof(disk->name), "disk%u", machine->count);
	machine->devices[machine->count++] =
		(struct flash_device){ &disk->bdev, disk->name, .owner = disk };
	return disk;
}

void sim_make_stacked(struct sim_disk *disk)
{
	static struct gendisk array = { "md0" };

	disk->bdev.bd_disk = &array;
}

void sim_destroy(struct sim_machine *machine)
{
	platform_assert(hlist_empty(&machine->in_flight));
	while (machine->count)
		sim_media_destroy(&machine->disks[--machine->count].media);
}
