// SPDX-License-Identifier: GPL-2.0-only
/* Putting scattered stretches in order. */
#include "rig.h"

#define STRETCH		FLASH_STRETCH_BLOCKS
#define STRETCHES	8

static void make_pool(u32 drives, u32 copies)
{
	u64 sizes[] = { 20000, drives > 1 ? 20000 : 0, 0 };

	rig_make(sizes, (struct flash_format_options){ .segment_blocks = STRETCH,
						       .copies = copies });
	for (u64 stretch = 0; stretch < STRETCHES; stretch++)
		assert_int_equal(rig_write(RIG_RANGE, stretch * STRETCH, STRETCH, 1), 0);
}

/* Rewrites every block of the stretch, out of order, and stamps it with its own number. */
static void scatter(u64 stretch)
{
	for (u32 i = 0; i < STRETCH; i++) {
		u64 block = stretch * STRETCH + i * 37 % STRETCH;

		assert_int_equal(rig_write(RIG_RANGE, block, 1, block), 0);
	}
}

static u32 breaks_in(u64 stretch)
{
	u32 breaks = 0;

	for (u64 block = stretch * STRETCH + 1; block < (stretch + 1) * STRETCH; block++)
		breaks += rig_address(RIG_RANGE, block) != rig_address(RIG_RANGE, block - 1) + 1;
	return breaks;
}

/* Returns how many blocks were moved. */
static u64 order(u64 stretch)
{
	u64 before = rig_stats().ordered;

	flash_order_soon(rig.pool, RIG_RANGE, stretch * STRETCH + 5);
	flush_work(&rig.pool->order.work);
	return rig_stats().ordered - before;
}

static struct flash_entry entry_of(u64 block)
{
	struct flash_entry entry;

	assert_int_equal(flash_map_get(rig.pool, (struct flash_logical){ RIG_RANGE, block }, &entry,
				       1), 1);
	return entry;
}

static bool reads_as_scattered(u64 block, u32 count)
{
	static struct flash_read_block blocks[16];
	static struct page pages[ARRAY_SIZE(blocks)];

	for (u32 i = 0; i < count; i++)
		blocks[i].page = &pages[i];
	assert_int_equal(flash_read_sync(rig.pool, RIG_RANGE, block, blocks, count), 0);
	return flash_read_was_scattered(&(struct flash_read){ .count = count, .blocks = blocks });
}

static void order_and_crash(u32 drives, u32 copies)
{
	struct flash_entry before;

	make_pool(drives, copies);
	scatter(1);
	before = entry_of(STRETCH);
	assert_true(reads_as_scattered(STRETCH, 16));
	assert_false(reads_as_scattered(STRETCH, 4));
	assert_int_equal(order(1), STRETCH);
	assert_in_range(breaks_in(1), 0, 1);
	assert_false(reads_as_scattered(STRETCH, 16));
	assert_int_equal(entry_of(STRETCH).crc, before.crc);
	assert_int_equal((entry_of(STRETCH).word ^ before.word) & FLASH_ENTRY_HEAT, 0);
	assert_int_equal(order(1), 0);

	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	rig_crash();
	assert_int_equal(rig_open(0), 0);
	assert_in_range(breaks_in(1), 0, 1);
	for (u64 block = STRETCH; block < 2 * STRETCH; block++)
		assert_int_equal(rig_read(RIG_RANGE, block), block);
	rig_check();
}

static void a_scattered_stretch_comes_to_lie_together(void **state)
{
	order_and_crash(1, 1);
}

static void so_it_does_with_two_copies(void **state)
{
	order_and_crash(2, 2);
}

static void a_stretch_that_is_mostly_in_order_stays(void **state)
{
	make_pool(1, 1);
	for (u64 block = 0; block < STRETCH; block += 32)
		assert_int_equal(rig_write(RIG_RANGE, block, 1, 2), 0);
	assert_int_equal(order(0), 0);
	assert_int_equal(order(STRETCHES), 0);
	assert_false(reads_as_scattered(STRETCHES * STRETCH, 16));
}

static void (*working_submit)(struct bio *bio);
static struct completion held, released;

/* Holds up the first background write, which comes after the stretch has been read. */
static void hold_one_write(struct bio *bio)
{
	if (bio_op(bio) == REQ_OP_WRITE && bio->bi_opf & REQ_BACKGROUND) {
		bio->bi_bdev->submit = working_submit;
		complete(&held);
		wait_for_completion(&released);
	}
	working_submit(bio);
}

static void start_order_and_hold_it(u64 stretch)
{
	init_completion(&held);
	init_completion(&released);
	working_submit = xchg(&rig.machine.disks->bdev.submit, hold_one_write);
	flash_order_soon(rig.pool, RIG_RANGE, stretch * STRETCH);
	wait_for_completion(&held);
}

static void finish_order(void)
{
	complete(&released);
	flush_work(&rig.pool->order.work);
}

static void writes_and_trims_win_over_a_move(void **state)
{
	make_pool(1, 1);
	scatter(0);
	start_order_and_hold_it(0);
	assert_int_equal(rig_write(RIG_RANGE, 7, 1, 1000), 0);
	rig_trim(RIG_RANGE, 9, 10);
	finish_order();
	assert_int_equal(rig_read(RIG_RANGE, 7), 1000);
	assert_int_equal(rig_read(RIG_RANGE, 8), 8);
	assert_int_equal(rig_address(RIG_RANGE, 9), 0);
	rig_check();
}

static void so_does_a_write_that_gets_the_old_address_again(void **state)
{
	u64 address;
	u32 turn = 0;

	make_pool(1, 1);
	scatter(0);
	address = rig_address(RIG_RANGE, 0);
	start_order_and_hold_it(0);
	rig_trim(RIG_RANGE, 0, STRETCH);
	/* Block 0 is rewritten until the log has come round to where it was. */
	do {
		assert_in_range(++turn, 1, 200000);
		assert_int_equal(rig_write(RIG_RANGE, 0, 1, turn), 0);
	} while (rig_address(RIG_RANGE, 0) != address);
	finish_order();
	assert_int_equal(rig_read(RIG_RANGE, 0), turn);
}

static void damage_is_neither_moved_nor_counted(void **state)
{
	make_pool(1, 1);
	scatter(0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	rig_damage(rig_address(RIG_RANGE, 3));
	assert_int_equal(order(0), 0);
	assert_int_equal(rig_stats().checksum_errors, 0);
}

static void nothing_moves_in_a_pool_that_must_rest(void **state)
{
	u32 band;

	make_pool(1, 1);
	scatter(0);
	assert_int_equal(flash_freeze(rig.pool), 0);
	assert_int_equal(order(0), 0);
	flash_thaw(rig.pool);

	assert_int_equal(flash_set_readonly(rig.pool, true), 0);
	assert_int_equal(order(0), 0);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);

	band = xchg(&rig.pool->limits.gc_band, 2 * rig.pool->limits.segments);
	assert_int_equal(order(0), 0);
	rig.pool->limits.gc_band = band;
	assert_int_equal(order(0), STRETCH);

	scatter(1);
	flash_fail(rig.pool, -EIO, "a test");
	assert_int_equal(order(1), 0);
}

static void wishes_are_bounded_and_do_not_hold_up_a_close(void **state)
{
	make_pool(1, 1);
	scatter(0);
	for (u32 i = 0; i < 2 * FLASH_ORDER_WISHES; i++)
		flash_order_soon(rig.pool, RIG_RANGE, 0);
	assert_int_equal(rig.pool->order.count, FLASH_ORDER_WISHES);
	fsleep(100);
	rig_check();
	assert_int_equal(rig_read(RIG_RANGE, 5), 5);
}

static void ordering_writes_no_more_than_users_do(void **state)
{
	struct flash_stats stats;

	make_pool(1, 1);
	for (u32 turn = 0; turn < 100; turn++) {
		for (u64 block = 0; block < STRETCH; block += 8)
			assert_int_equal(rig_write(RIG_RANGE, block, 1, turn), 0);
		order(0);
	}
	stats = rig_stats();
	assert_in_range(stats.ordered, stats.used, stats.used + stats.user_written + STRETCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_scattered_stretch_comes_to_lie_together),
		rig_test(so_it_does_with_two_copies),
		rig_test(a_stretch_that_is_mostly_in_order_stays),
		rig_test(writes_and_trims_win_over_a_move),
		rig_test(so_does_a_write_that_gets_the_old_address_again),
		rig_test(damage_is_neither_moved_nor_counted),
		rig_test(nothing_moves_in_a_pool_that_must_rest),
		rig_test(wishes_are_bounded_and_do_not_hold_up_a_close),
		rig_test(ordering_writes_no_more_than_users_do),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
