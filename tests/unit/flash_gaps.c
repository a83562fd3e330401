// SPDX-License-Identifier: GPL-2.0-only
/* A pool that stays in use with damaged leaves in its map. */
#include "rig.h"

#define FILLED		2000
#define RANGES		6
#define RANGE_BLOCKS	400

static void make_pool(void)
{
	rig_make((u64[]){ 4000, 0 }, (struct flash_format_options){ .segment_blocks = 16,
								    .journal_blocks = 256 });
}

static void fill(void)
{
	make_pool();
	for (u32 block = 0; block < FILLED; block += 100)
		assert_int_equal(rig_write(RIG_RANGE, block, 100, 1), 0);
}

/* Leaves the pool open, with the node not cached. */
static struct flash_place find_node(u64 range, u64 block, u32 level)
{
	struct flash_place place;

	rig_close();
	assert_int_equal(rig_open(0), 0);
	while (rig.pool->map.clean_count)
		flash_map_shrink(rig.pool, SZ_1K);
	assert_int_equal(flash_map_locate(rig.pool, (struct flash_logical){ range, block }, level,
					  &place), 0);
	return place;
}

static struct flash_place damage_leaf(u64 range, u64 block)
{
	struct flash_place place = find_node(range, block, 0);

	rig_damage(place.address);
	return place;
}

static bool takes(const struct flash_place *place, u64 range, u64 block)
{
	struct flash_logical logical = { range, block };

	return !flash_logical_before(logical, place->low) &&
	       flash_logical_before(logical, place->high);
}

static void commit_and_crash(void)
{
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	rig_crash();
}

static void reserve(u64 range, u64 block, u64 end)
{
	while (block < end) {
		struct flash_txn txn;
		u64 taken = 0;

		assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
		assert_int_equal(flash_reserve(&txn, range, &block, end, &taken), 0);
		flash_txn_end(&txn);
	}
}

static void what_a_leaf_held_reads_as_eio_until_it_is_rewritten(void **state)
{
	struct flash_extent extent;
	struct flash_place leaf;

	fill();
	leaf = damage_leaf(RIG_RANGE, 500);
	assert_int_equal(rig_write(RIG_RANGE, 500, 1, 2), 0);
	rig_trim(RIG_RANGE, 510, 520);
	reserve(RIG_RANGE, 530, 540);

	/* As it stands, after a replay, and after a checkpoint. */
	for (int turn = 0; turn < 3; turn++) {
		for (u64 at = 0; at < FILLED; at++) {
			s64 expected = at == 500 ? 2 : at >= 510 && at < 520 ? 0 : -EIO;

			assert_int_equal(rig_read(RIG_RANGE, at),
					 takes(&leaf, RIG_RANGE, at) ? expected : 1);
		}
		assert_int_equal(flash_next_extent(rig.pool, RIG_RANGE, 501, FILLED, &extent), 0);
		assert_true(extent.state == FLASH_UNKNOWN && extent.block == 501 && extent.count == 9);
		commit_and_crash();
		assert_int_equal(rig_open(0), 0);
	}

	/* Versions that would read the gap as zeros are kept out until a repair. */
	assert_int_equal(le64_to_cpu(rig.pool->super->incompat), FLASH_INCOMPAT_LOSSES);
	rig_close();
	assert_int_equal(rig_repair(), 0);
	assert_int_equal(rig_open(0), 0);
	rig_check();
	assert_int_equal(le64_to_cpu(rig.pool->super->incompat), 0);
}

static void a_replay_gets_past_a_damaged_leaf(void **state)
{
	struct flash_place leaf;

	fill();
	leaf = find_node(RIG_RANGE, 500, 0);
	assert_int_equal(rig_write(RIG_RANGE, 500, 1, 2), 0);
	rig_trim(RIG_RANGE, 501, 502);
	commit_and_crash();
	rig_damage(leaf.address);
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
	assert_int_equal(rig_read(RIG_RANGE, 500), 2);
	assert_int_equal(rig_read(RIG_RANGE, 501), 0);
	assert_int_equal(rig_read(RIG_RANGE, 502), -EIO);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
}

static void ranges_that_are_cleared_in_turn_share_a_leaf(void **state)
{
	u64 nodes;

	fill();
	damage_leaf(RIG_RANGE, FILLED);
	nodes = rig_stats().map_nodes;
	for (u64 range = 10; range < 110; range++) {
		rig_trim(range, 0, FLASH_RANGE_BLOCKS);
		assert_int_equal(rig_write(range, 1, 1, 2), 0);
		assert_int_equal(rig_read(range, 0), 0);
	}
	assert_in_range(rig_stats().map_nodes, nodes, nodes + 2);
	assert_int_equal(rig_read(110, 0), -EIO);
}

static void gc_wins_back_the_segments_that_a_lost_leaf_pinned(void **state)
{
	struct flash_place leaf;

	fill();
	for (u32 i = 0; i < 4000; i++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(FILLED), 1, 1), 0);
	leaf = damage_leaf(RIG_RANGE, 500);
	for (u32 i = 0; i < 20000; i++) {
		u64 block = get_random_u32_below(FILLED);

		if (!takes(&leaf, RIG_RANGE, block))
			assert_int_equal(rig_write(RIG_RANGE, block, 1, 1), 0);
		if (i == 10000)
			msleep(700 * 1000);
	}
	for (u64 at = 0; at < FILLED; at++)
		assert_int_equal(rig_read(RIG_RANGE, at), takes(&leaf, RIG_RANGE, at) ? -EIO : 1);
	assert_int_equal(rig_stats().used, FILLED - (leaf.high.block - leaf.low.block));
	rig_check();
}

static int try_to_trim(void)
{
	u64 block = 500, freed = 0;
	struct flash_txn txn;
	int err;

	do {
		assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
		err = flash_trim(&txn, RIG_RANGE, &block, 501, &freed);
		flash_txn_end(&txn);
	} while (!err && block < 501);
	return err;
}

static void nothing_is_given_up_that_may_come_back(void **state)
{
	struct flash_place root;

	fill();
	root = find_node(RIG_RANGE, 500, 1);
	rig_damage(root.address);
	assert_int_equal(try_to_trim(), -EUCLEAN);
	assert_false(flash_is_lost(rig.pool, RIG_RANGE, 500));
	rig_damage(root.address);

	find_node(RIG_RANGE, 500, 0);
	rig.machine.off = true;
	assert_int_equal(try_to_trim(), -EIO);
	assert_int_equal(rig_write(RIG_RANGE, 500, 1, 2), -EIO);
	assert_false(flash_is_lost(rig.pool, RIG_RANGE, 500));
	rig.machine.off = false;

	for (u64 at = 0; at < FILLED; at++)
		assert_int_equal(rig_read(RIG_RANGE, at), 1);
	rig_check();
}

static void a_checkpoint_gives_up_no_leaf_for_a_read_error(void **state)
{
	struct flash_place leaf;

	fill();
	leaf = find_node(RIG_RANGE, 500, 0);
	rig.machine.disks[0].unreadable = leaf.address;
	/* Each turn leaves garbage among the nodes, so that their segments are compacted. */
	for (u64 turn = 0; turn < 100; turn++) {
		u64 block = turn * FLASH_LEAF_ENTRIES % FILLED;

		if (!takes(&leaf, RIG_RANGE, block))
			assert_int_equal(rig_write(RIG_RANGE, block, 1, 1), 0);
		assert_int_equal(flash_checkpoint(rig.pool, 0), 0);
	}
	assert_true(flash_segment_at(rig.pool, leaf.address)->failures);
	rig.machine.disks[0].unreadable = U64_MAX;
	assert_int_equal(rig_read(RIG_RANGE, 500), 1);
	rig_check();
}

static struct {
	u32 stamp;
	bool may_be_lost;
} model[RANGES][RANGE_BLOCKS];

static void change_at_random(u32 stamp)
{
	u32 range = get_random_u32_below(RANGES), first = get_random_u32_below(RANGE_BLOCKS);
	u32 count = 1 + get_random_u32_below(platform_one_in(4) ? 200 : 8);
	u32 end = min(first + count, RANGE_BLOCKS);

	if (platform_one_in(20)) {
		rig_trim(range, 0, FLASH_RANGE_BLOCKS);
		first = 0;
		end = RANGE_BLOCKS;
		stamp = 0;
	} else if (platform_one_in(2)) {
		rig_trim(range, first, end);
		stamp = 0;
	} else {
		assert_int_equal(rig_write(range, first, end - first, stamp), 0);
	}
	for (u32 block = first; block < end; block++) {
		model[range][block].stamp = stamp;
		model[range][block].may_be_lost = false;
	}
}

static void compare_with_model(void)
{
	for (u32 range = 0; range < RANGES; range++) {
		for (u32 block = 0; block < RANGE_BLOCKS; block++) {
			s64 found = rig_read(range, block);

			assert_int_equal(found, model[range][block].may_be_lost ?
					 -EIO : (s64)model[range][block].stamp);
		}
	}
}

static void random_changes_among_gaps_match_a_model(void **state)
{
	rig.options.cached_blocks = 4;
	rig_make((u64[]){ 8000, 0 }, (struct flash_format_options){ .segment_blocks = 16 });
	for (u32 turn = 1; turn <= 40; turn++) {
		struct flash_place leaf = damage_leaf(get_random_u32_below(RANGES),
						      get_random_u32_below(RANGE_BLOCKS));

		for (u32 range = 0; range < RANGES; range++)
			for (u32 block = 0; block < RANGE_BLOCKS; block++)
				model[range][block].may_be_lost |= takes(&leaf, range, block);
		for (int i = 0; i < 6; i++)
			change_at_random(turn);
		if (turn % 2) {
			commit_and_crash();
			assert_int_equal(rig_open(0), 0);
		}
		for (int i = 0; i < 40; i++)
			change_at_random(turn);
		compare_with_model();

		/* Damage that nothing has met must not be flipped back by a later turn. */
		mutex_lock(&rig.pool->txn_lock);
		assert_int_equal(flash_map_give_up(rig.pool, leaf.low), 0);
		mutex_unlock(&rig.pool->txn_lock);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(what_a_leaf_held_reads_as_eio_until_it_is_rewritten),
		rig_test(a_replay_gets_past_a_damaged_leaf),
		rig_test(ranges_that_are_cleared_in_turn_share_a_leaf),
		rig_test(gc_wins_back_the_segments_that_a_lost_leaf_pinned),
		rig_test(nothing_is_given_up_that_may_come_back),
		rig_test(a_checkpoint_gives_up_no_leaf_for_a_read_error),
		rig_test(random_changes_among_gaps_match_a_model),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
