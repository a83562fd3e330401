// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-wa lanes|greedy SKEW MIB PASSES [SEED]
 *
 * Overwrites a pool of which 90% is live, with Zipf's distribution of exponent SKEW, and prints its
 * write amplification as JSON. A pass writes the size of the pool. The last third is counted.
 */
#include <err.h>
#include <math.h>

#include "bare_pool.h"

#define SEGMENTS	2048
#define BATCH		16

struct popularity {
	u32 count;
	double *cumulative;	/* by rank */
	u32 *block;		/* by rank, so that popular blocks lie all over the file */
};

static void popularity_init(struct popularity *popularity, u32 count, double skew)
{
	double sum = 0;

	popularity->count = count;
	popularity->cumulative = platform_zalloc(count * sizeof(double));
	popularity->block = platform_zalloc(count * sizeof(u32));
	for (u32 rank = 0; rank < count; rank++) {
		u32 other = get_random_u32_below(rank + 1);

		sum += pow(rank + 1, -skew);
		popularity->cumulative[rank] = sum;
		popularity->block[rank] = popularity->block[other];
		popularity->block[other] = rank;
	}
}

static u32 draw(const struct popularity *popularity)
{
	u32 low = 0, high = popularity->count - 1;
	double target = ldexp((double)get_random_u64(), -64) * popularity->cumulative[high];

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (popularity->cumulative[middle] < target)
			low = middle + 1;
		else
			high = middle;
	}
	return popularity->block[low];
}

static void overwrite(struct bare_pool *bare, const struct popularity *popularity, u64 blocks)
{
	u64 numbers[BATCH];

	for (u64 done = 0; done < blocks; done += BATCH) {
		for (u32 i = 0; i < BATCH; i++)
			numbers[i] = draw(popularity);
		bare_write(bare, numbers, BATCH);
	}
}

static void fill(struct bare_pool *bare, u32 live)
{
	u64 numbers[FLASH_WRITE_BLOCKS];

	for (u32 first = 0; first < live; first += FLASH_WRITE_BLOCKS) {
		u32 count = min_t(u32, live - first, FLASH_WRITE_BLOCKS);

		for (u32 i = 0; i < count; i++)
			numbers[i] = first + i;
		bare_write(bare, numbers, count);
	}
}

int main(int argc, char **argv)
{
	static struct popularity popularity;
	struct flash_stats before, after;
	double user, data, metadata;
	struct bare_pool bare;
	u64 raw, total, seed;

	if (argc < 5)
		errx(2, "usage: bench-wa lanes|greedy SKEW MIB PASSES [SEED]");
	raw = strtoull(argv[3], NULL, 0) * (SZ_1M / PAGE_SIZE);
	total = strtoull(argv[4], NULL, 0) * raw;
	seed = argc > 5 ? strtoull(argv[5], NULL, 0) : 1;
	platform_seed(seed);
	bare_format(&bare, raw, (struct flash_format_options){
		.spare_percent = 10,
		.segment_blocks = raw / SEGMENTS,
	});
	bare_open(&bare, &(struct flash_open_options){
		.flags = strcmp(argv[1], "greedy") ? 0 : FLASH_OPEN_ONE_LANE,
	});

	popularity_init(&popularity, bare_stats(&bare).capacity, strtod(argv[2], NULL));
	fill(&bare, popularity.count);
	overwrite(&bare, &popularity, total - total / 3);
	before = bare_stats(&bare);
	overwrite(&bare, &popularity, total / 3);
	after = bare_stats(&bare);

	user = (double)(after.user_written - before.user_written);
	data = user + (double)(after.gc_written - before.gc_written);
	metadata = (double)(after.map_written - before.map_written);
	printf("{\"seed\": %llu, \"data\": %.3f, \"total\": %.3f, \"wear\": %.2f}\n", seed, data / user,
	       (data + metadata) / user,
	       (double)after.max_wear * after.segments / (double)after.total_wear);
	return !!flash_close(bare.pool);
}
