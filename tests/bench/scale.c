// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-scale GIB BLOCKS
 *
 * Scatters BLOCKS blocks over a sparse file, then overwrites them and cuts the power just before a
 * checkpoint is due. Prints, as JSON, the most that a mount read, and the most memory that the
 * controller held and that its shrinker could not take.
 */
#include <err.h>
#include <malloc.h>

#include "bare_pool.h"

#define SPREAD		32	/* one block in so many is written */
#define SAMPLE_ONE_IN	16

static const struct flash_open_options options;
static size_t most_heap;

static u64 block_number(u64 index)
{
	return index * SPREAD + hash_64(index, ilog2(SPREAD) - 1);
}

/* A node goes on its second visit, and a parent only after its children. */
static void reclaim(void)
{
	for (int pass = 0; pass < 8; pass++)
		platform_shrink(SZ_1G);
	rcu_barrier();
}

static void sample_heap(void)
{
	struct mallinfo2 heap;

	if (!platform_one_in(SAMPLE_ONE_IN))
		return;
	reclaim();
	heap = mallinfo2();
	most_heap = max(most_heap, heap.uordblks + heap.hblkhd);
}

static void fill(struct bare_pool *bare, u64 count)
{
	u64 numbers[FLASH_WRITE_BLOCKS];

	for (u64 first = 0; first < count; first += FLASH_WRITE_BLOCKS) {
		for (u32 i = 0; i < FLASH_WRITE_BLOCKS; i++)
			numbers[i] = block_number(first + i);
		bare_write(bare, numbers, FLASH_WRITE_BLOCKS);
		if (first % SZ_1M == 0)
			reclaim();
	}
	reclaim();
}

/* Overwrites blocks among the first @count until a checkpoint, or @most times. Returns how often. */
static u64 overwrite(struct bare_pool *bare, u64 count, u64 most)
{
	u64 checkpoints = bare_stats(bare).checkpoints, numbers[FLASH_WRITE_BLOCKS / 2], done;

	for (done = 0; done < most && bare_stats(bare).checkpoints == checkpoints; done++) {
		for (u32 i = 0; i < ARRAY_SIZE(numbers); i++)
			numbers[i] = block_number(get_random_u64() % count);
		bare_write(bare, numbers, ARRAY_SIZE(numbers));
		flash_commit(bare->pool, FLASH_COMMIT_ALL);
	}
	return done;
}

/* Returns the blocks that the mount read. */
static u64 crash_late(struct bare_pool *bare, u64 count)
{
	u64 period = 0, used;

	for (int round = 0; round < 3; round++)
		period = overwrite(bare, count, U64_MAX);
	overwrite(bare, count, period * 97 / 100 - 1);
	used = bare_stats(bare).used;

	bare->off = true;
	flash_close(bare->pool);
	bare->off = false;
	bare->blocks_read = 0;
	bare_open(bare, &options);
	if (bare_stats(bare).used != used)
		errx(1, "the pool lost blocks");
	return bare->blocks_read;
}

int main(int argc, char **argv)
{
	u64 count, all_over, hot;
	struct bare_pool bare;

	if (argc != 3)
		errx(2, "usage: bench-scale GIB BLOCKS");
	count = strtoull(argv[2], NULL, 0);
	platform_seed(1);
	platform_quiet = true;
	bare_format(&bare, strtoull(argv[1], NULL, 0) * (SZ_1G / PAGE_SIZE),
		    (struct flash_format_options){});
	bare_open(&bare, &options);
	fill(&bare, count);

	/* Writes all over the map meet the limit on nodes; with fewer leaves, the journal fills too. */
	bare.on_write = sample_heap;
	all_over = crash_late(&bare, count);
	hot = crash_late(&bare, min_t(u64, count, 350000));
	printf("{\"blocks\": %llu, \"nodes\": %llu, \"mount_read\": %llu, \"heap\": %zu}\n",
	       bare_stats(&bare).used, bare_stats(&bare).map_nodes, max(all_over, hot) * PAGE_SIZE,
	       most_heap);
	return !!flash_close(bare.pool);
}
