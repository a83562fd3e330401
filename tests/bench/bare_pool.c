// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <sys/mman.h>

#include "bare_pool.h"

#define BLOCK_NS	2000ULL
#define LATENCY_NS	20000

struct request {
	struct platform_timer timer;
	struct bio *bio;
};

struct awaited_write {
	struct flash_write write;
	struct completion done;
};

static void forget(struct bare_pool *bare, u64 block)
{
	if (test_bit(block, bare->kept)) {
		clear_bit(block, bare->kept);
		madvise(&bare->blocks[block], PAGE_SIZE, MADV_DONTNEED);
	}
}

static void transfer(struct bare_pool *bare, u64 block, struct page *page, bool reads)
{
	if (reads && test_bit(block, bare->kept)) {
		*page = bare->blocks[block];
	} else if (reads) {
		clear_page(page);
	} else if (get_unaligned_le32(page)) {
		/* The controller's own blocks start with a magic number. */
		set_bit(block, bare->kept);
		bare->blocks[block] = *page;
	} else {
		forget(bare, block);
	}
	bare->blocks_read += reads;
}

static void end_request(struct platform_timer *timer)
{
	struct request *request = container_of(timer, struct request, timer);

	bio_endio(request->bio);
	free(request);
}

static void submit(struct bio *bio)
{
	struct bare_pool *bare = container_of(bio->bi_bdev, struct bare_pool, bdev);
	u64 first = bio->bi_iter.bi_sector / (PAGE_SIZE >> SECTOR_SHIFT);
	struct request *request;

	if (bare->off)
		bio->bi_status = BLK_STS_IOERR;
	else if (bare->on_write && bio_op(bio) == REQ_OP_WRITE)
		bare->on_write();
	for (u32 i = 0; i < bio->bi_vcnt && !bare->off; i++)
		transfer(bare, first + i, bio->bi_io_vec[i].bv_page, bio_op(bio) == REQ_OP_READ);

	/* One request after the other, so that GC and writers take turns as on a real device. */
	bare->busy_until = max(bare->busy_until, ktime_get_ns()) + bio->bi_vcnt * BLOCK_NS;
	request = platform_zalloc(sizeof(*request));
	*request = (struct request){ { LIST_HEAD_INIT(request->timer.link), 0, end_request }, bio };
	platform_timer_start(&request->timer, bare->busy_until - ktime_get_ns() + LATENCY_NS);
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

void bare_format(struct bare_pool *bare, u64 blocks, struct flash_format_options options)
{
	struct flash_message why;

	*bare = (struct bare_pool){
		.bdev = { .bytes = blocks * PAGE_SIZE, .sector_size = PAGE_SIZE, .submit = submit },
		.blocks = map_sparse(blocks * PAGE_SIZE),
		.kept = map_sparse(BITS_TO_LONGS(blocks) * sizeof(long)),
	};
	get_random_bytes(options.uuid, sizeof(options.uuid));
	if (flash_format(&(struct flash_device){ &bare->bdev, "disk" }, 1, &options, &why))
		errx(1, "%s", why.text);
}

void bare_open(struct bare_pool *bare, const struct flash_open_options *options)
{
	struct flash_message why;

	if (flash_open(&(struct flash_device){ &bare->bdev, "disk" }, 1, options, &bare->pool, &why))
		errx(1, "%s", why.text);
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
	static struct flash_write_block blocks[FLASH_WRITE_BLOCKS];
	static struct page zeros;
	struct awaited_write awaited = { { .range = 1, .blocks = blocks, .done = write_done } };

	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (u32 i = 0; i < count; i++)
		if (!i || numbers[i] != numbers[i - 1])
			blocks[awaited.write.count++] = (struct flash_write_block){ numbers[i], &zeros };
	flash_write_submit(bare->pool, &awaited.write, 0);
	wait_for_completion(&awaited.done);
}

struct flash_stats bare_stats(struct bare_pool *bare)
{
	struct flash_stats stats;

	flash_get_stats(bare->pool, &stats);
	return stats;
}
