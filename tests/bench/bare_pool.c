// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <sys/mman.h>

#include "bare_pool.h"
#include "format.h"

struct request {
	struct platform_timer timer;
	struct bio *bio;
};

struct awaited_write {
	struct flash_write write;
	struct completion done;
};

static void forget(struct bare_drive *drive, u64 block)
{
	if (test_bit(block, drive->kept)) {
		clear_bit(block, drive->kept);
		madvise(&drive->blocks[block], PAGE_SIZE, MADV_DONTNEED);
	}
}

static bool is_worth_keeping(const struct bare_pool *bare, const struct page *page)
{
	const struct flash_disk_header *header = (const void *)page;

	/* The controller's own blocks start with a magic number. */
	return header->magic &&
	       !(bare->drops_nodes && le32_to_cpu(header->type) == FLASH_TYPE_NODE);
}

static void transfer(struct bare_drive *drive, u64 block, struct page *page, bool reads)
{
	if (reads && test_bit(block, drive->kept)) {
		*page = drive->blocks[block];
	} else if (reads) {
		clear_page(page);
	} else if (is_worth_keeping(drive->bare, page)) {
		set_bit(block, drive->kept);
		drive->blocks[block] = *page;
	} else {
		forget(drive, block);
	}
	drive->bare->blocks_read += reads;
}

static u64 latency_of(const struct bare_model *model, const struct bio *bio)
{
	if (bio_op(bio) == REQ_OP_READ)
		return model->read_ns;
	if (bio_op(bio) == REQ_OP_DISCARD)
		return model->discard_ns;
	return bio->bi_opf & (REQ_PREFLUSH | REQ_FUA) ? model->flush_ns : model->write_ns;
}

static void end_request(struct platform_timer *timer)
{
	struct request *request = container_of(timer, struct request, timer);

	bio_endio(request->bio);
	free(request);
}

static void submit(struct bio *bio)
{
	struct bare_drive *drive = container_of(bio->bi_bdev, struct bare_drive, bdev);
	u64 first = bio->bi_iter.bi_sector / (PAGE_SIZE >> SECTOR_SHIFT), now = ktime_get_ns();
	struct bare_pool *bare = drive->bare;
	struct request *request;

	if (bare->off)
		bio->bi_status = BLK_STS_IOERR;
	else if (bare->on_write && bio_op(bio) == REQ_OP_WRITE)
		bare->on_write();
	for (u32 i = 0; i < bio->bi_vcnt && !bare->off; i++)
		transfer(drive, first + i, bio->bi_io_vec[i].bv_page, bio_op(bio) == REQ_OP_READ);

	/* One request after the other, so that GC and writers take turns as on a real device. */
	drive->busy_until = max(drive->busy_until, now) + bio->bi_vcnt * bare->model.block_ns;
	drive->busy_ns += bio->bi_vcnt * bare->model.block_ns;
	request = platform_zalloc(sizeof(*request));
	*request = (struct request){ { LIST_HEAD_INIT(request->timer.link), 0, end_request }, bio };
	platform_timer_start(&request->timer,
			     drive->busy_until - now + latency_of(&bare->model, bio));
}

static void *map_sparse(u64 bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %llu bytes", bytes);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

void bare_format_drives(struct bare_pool *bare, const struct bare_model *model, u32 drives,
			u64 blocks_each, struct flash_format_options options)
{
	struct flash_message why;

	if (drives > BARE_MAX_DRIVES)
		errx(1, "there are at most %u drives", BARE_MAX_DRIVES);
	*bare = (struct bare_pool){ .model = *model, .drive_count = drives };
	for (u32 i = 0; i < drives; i++) {
		bare->drives[i] = (struct bare_drive){
			.bdev = { .bytes = blocks_each * PAGE_SIZE, .sector_size = PAGE_SIZE,
				  .can_discard = model->discard_ns, .submit = submit },
			.bare = bare,
			.blocks = map_sparse(blocks_each * PAGE_SIZE),
			.kept = map_sparse(BITS_TO_LONGS(blocks_each) * sizeof(long)),
		};
		bare->devices[i] = (struct flash_device){ &bare->drives[i].bdev, "disk" };
	}
	get_random_bytes(options.uuid, sizeof(options.uuid));
	if (flash_format(bare->devices, drives, &options, &why))
		errx(1, "%s", why.text);
}

void bare_format(struct bare_pool *bare, u64 blocks, struct flash_format_options options)
{
	static const struct bare_model plain = {
		.block_ns = 2000, .read_ns = 20000, .write_ns = 20000, .flush_ns = 20000
	};

	bare_format_drives(bare, &plain, 1, blocks, options);
}

void bare_open(struct bare_pool *bare, const struct flash_open_options *options)
{
	struct flash_message why;

	if (flash_open(bare->devices, bare->drive_count, options, &bare->pool, &why))
		errx(1, "%s", why.text);
}

void bare_destroy(struct bare_pool *bare)
{
	if (flash_close(bare->pool))
		errx(1, "the pool has failed");
	rcu_barrier();
	for (struct bare_drive *drive = bare->drives; drive < bare->drives + bare->drive_count;
	     drive++) {
		munmap(drive->blocks, drive->bdev.bytes);
		munmap(drive->kept, BITS_TO_LONGS(drive->bdev.bytes / PAGE_SIZE) * sizeof(long));
	}
}

static void write_done(struct flash_write *write, int error)
{
	if (error)
		errx(1, "a write failed: %s", strerror(-error));
	complete(&container_of(write, struct awaited_write, write)->done);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

void bare_write(struct bare_pool *bare, u64 *numbers, u32 count)
{
	struct flash_write_block blocks[FLASH_WRITE_BLOCKS];
	struct awaited_write awaited = {
		{ .range = 1, .summed = true, .blocks = blocks, .done = write_done }
	};
	static struct page zeros;
	u32 crc = checksum_block(&zeros);

	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (u32 i = 0; i < count; i++)
		if (!i || numbers[i] != numbers[i - 1])
			blocks[awaited.write.count++] =
				(struct flash_write_block){ numbers[i], &zeros, crc };
	flash_write_submit(bare->pool, &awaited.write, 0);
	wait_for_completion(&awaited.done);
}

struct flash_stats bare_stats(struct bare_pool *bare)
{
	struct flash_stats stats;

	flash_get_stats(bare->pool, &stats);
	return stats;
}
