// SPDX-License-Identifier: GPL-2.0-only
/* Full pools: overwriting and deleting always work, and wear is spread. */
#include "rig.h"

/* Returns how many blocks fit. */
static u32 fill(u32 stride)
{
	u32 count = 0;
	int err;

	while (!(err = rig_write(RIG_RANGE, (u64)count * stride, 1, 1)))
		count++;
	assert_int_equal(err, -ENOSPC);
	return count;
}

static void statfs_tells_the_truth(void **state)
{
	u64 capacity;

	rig_make((u64[]){ 4000, 0 }, (struct flash_format_options){ .segment_blocks = 16 });
	capacity = rig_stats().available;
	assert_int_equal(fill(1), capacity);
	assert_int_equal(rig_stats().available, 0);
	rig_trim(RIG_RANGE, 0, FLASH_RANGE_BLOCKS);
	assert_int_equal(rig_stats().available, capacity);
	assert_int_equal(fill(1), capacity);
	assert_true(rig_stats().discarded_segments);
}

/* The worst case for nodes: each write dirties a leaf, and checkpoints follow each other closely. */
static void a_full_pool_with_a_sparse_map_can_be_overwritten(void **state)
{
	u32 count;

	rig_make((u64[]){ 9000, 7000, 0 }, (struct flash_format_options){ .segment_blocks = 16,
									  .dirty_nodes = 32 });
	count = fill(2);
	assert_true(rig_stats().map_nodes > 4 * 32);
	for (u32 i = 0; i < count / 2; i++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(count) * 2ULL, 1, 2), 0);
	assert_true(rig_stats().collected_segments);
	assert_int_equal(rig_stats().rebuilt_summaries, 0);
	rig_check();
}

static void long_skewed_use_wears_no_segment_over_4_times_the_mean(void **state)
{
	struct flash_stats stats;

	rig_make((u64[]){ 4000, 0 }, (struct flash_format_options){ .segment_blocks = 8 });
	fill(1);
	/* Nothing but the first 32 blocks ever changes, so GC itself has no cause to move the rest. */
	for (u32 i = 0; i < 6000; i++) {
		assert_int_equal(rig_write(RIG_RANGE, 0, 32, i), 0);
		assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	}
	rig_check();
	stats = rig_stats();
	print_message("most wear %u, mean %llu\n", stats.max_wear, stats.total_wear / stats.segments);
	assert_true((u64)stats.max_wear * stats.segments <= 4 * stats.total_wear);
}

static void the_shortest_journal_never_overflows(void **state)
{
	rig_make((u64[]){ 200000, 0 }, (struct flash_format_options){
		.journal_blocks = FLASH_MIN_JOURNAL,
		.dirty_nodes = FLASH_MAX_DIRTY_NODES,
	});
	for (u32 i = 0; i < 200; i++) {
		assert_int_equal(rig_write(RIG_RANGE, 0, 1 + i % 2 * 255, 1), 0);
		assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	}
}

static void a_frozen_pool_writes_nothing(void **state)
{
	u64 ios;

	rig_make((u64[]){ 4000, 0 }, (struct flash_format_options){ .segment_blocks = 16 });
	for (u32 count = fill(1), i = 0; i < 2000; i++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(count), 1, 2), 0);
	assert_int_equal(flash_freeze(rig.pool), 0);
	ios = rig.machine.ios;
	msleep(60000);
	assert_int_equal(rig.machine.ios, ios);
	flash_thaw(rig.pool);
	for (u32 i = 0; i < 2000; i++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(100), 1, 3), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(statfs_tells_the_truth),
		rig_test(a_full_pool_with_a_sparse_map_can_be_overwritten),
		rig_test(long_skewed_use_wears_no_segment_over_4_times_the_mean),
		rig_test(the_shortest_journal_never_overflows),
		rig_test(a_frozen_pool_writes_nothing),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
