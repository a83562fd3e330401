// SPDX-License-Identifier: GPL-2.0-only
/* The map against a bitmap, at sizes that give it three levels. Reserved blocks need no data. */
#include "rig.h"

#define RANGES	3
#define BLOCKS	40000

static DECLARE_BITMAP(model[RANGES], BLOCKS);

static u64 range_of(u32 index)
{
	return index == RANGES - 1 ? FLASH_RANGE_LIMIT - 1 : index;
}

/* The last range ends at the greatest logical address. */
static u64 base_of(u32 index)
{
	return index == RANGES - 1 ? FLASH_RANGE_BLOCKS - BLOCKS : 0;
}

static void reserve(u64 range, u64 block, u64 end)
{
	while (block < end) {
		struct flash_txn txn;
		u64 count = 0;

		assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
		assert_int_equal(flash_reserve(&txn, range, &block, end, &count), 0);
		flash_txn_end(&txn);
	}
}

static void change(u32 index, u32 first, u32 count, bool fills)
{
	u32 end = min(first + count, (u32)BLOCKS);

	(fills ? reserve : rig_trim)(range_of(index), base_of(index) + first, base_of(index) + end);
	for (u32 block = first; block < end; block++)
		(fills ? set_bit : clear_bit)(block, model[index]);
}

static void compare(void)
{
	u64 used = 0;

	for (u32 index = 0; index < RANGES; index++) {
		DECLARE_BITMAP(seen, BLOCKS) = {};
		struct flash_extent extent;

		for (u64 at = 0; !flash_next_extent(rig.pool, range_of(index), at, U64_MAX, &extent);) {
			assert_int_equal(extent.state, FLASH_RESERVED);
			for (at = extent.block; at < extent.block + extent.count; at++, used++)
				set_bit(at - base_of(index), seen);
		}
		assert_memory_equal(seen, model[index], sizeof(seen));
	}
	assert_int_equal(rig_stats().used, used);
}

static void make_pool(void)
{
	memset(model, 0, sizeof(model));
	rig.options.cached_blocks = 16;
	rig_make((u64[]){ 200000, 0 }, (struct flash_format_options){ .dirty_nodes = 200 });
}

static void random_changes_survive_crashes(void **state)
{
	u32 height = 0;

	make_pool();
	for (u32 round = 0; round < 12; round++) {
		u32 fill_percent = round < 6 ? 90 : 20;

		for (u32 i = 0; i < 9000; i++)
			change(get_random_u32_below(RANGES), get_random_u32_below(BLOCKS),
			       1 + get_random_u32_below(platform_one_in(1000) ? 3000 : 2),
			       get_random_u32_below(100) < fill_percent);
		height = max(height, flash_map_height(rig.pool));
		assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
		assert_int_equal(rig_stats().rebuilt_summaries, 0);
		rig_crash();
		assert_int_equal(rig_open(0), 0);
		compare();
	}
	assert_int_equal(height, 3);
	rig_check();

	for (u32 index = 0; index < RANGES; index++)
		change(index, 0, BLOCKS, false);
	compare();
	assert_int_equal(rig_stats().map_nodes, 1);
	rig_check();
}

static void appending_fills_leaves(void **state)
{
	make_pool();
	change(0, 0, BLOCKS, true);
	assert_in_range(rig_stats().map_nodes, 1, BLOCKS / 330 + 1);
}

static void descending_order_does_not_waste_leaves(void **state)
{
	make_pool();
	change(0, 0, 334, true);
	for (u32 block = 4000; block > 400; block--)
		change(0, block, 1, true);
	assert_in_range(rig_stats().map_nodes, 1, 4000 / 160 + 1);
	compare();
}

static void a_hole_can_split_a_full_leaf(void **state)
{
	make_pool();
	change(0, 0, 3340, true);
	for (u32 block = 1; block < 3340; block += 2)
		change(0, block, 1, false);
	compare();
	rig_check();
}

static void holes_have_the_checksum_of_zeros(void **state)
{
	static struct page zeros;

	assert_int_equal(flash_page_crc(&zeros), FLASH_CRC_OF_ZEROS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(random_changes_survive_crashes),
		rig_test(appending_fills_leaves),
		rig_test(descending_order_does_not_waste_leaves),
		rig_test(a_hole_can_split_a_full_leaf),
		rig_test(holes_have_the_checksum_of_zeros),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
