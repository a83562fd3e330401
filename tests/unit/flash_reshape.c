// SPDX-License-Identifier: GPL-2.0-only
/* Changing a pool's drives: how much is written, how much space results, and what is refused. */
#include "rig.h"

#define DRIVE	100000ULL

static u32 filled;

static void make(const u64 *blocks, u32 copies, u32 percent_full)
{
	rig_make(blocks, (struct flash_format_options){ .copies = copies });
	for (filled = 0; filled < rig_stats().capacity * percent_full / 100; filled += 64)
		assert_int_equal(rig_write(RIG_RANGE, filled, 64, 1), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
}

static void check_data(void)
{
	for (u32 block = 0; block < filled; block += 7)
		assert_int_equal(rig_read(RIG_RANGE, block), 1);
}

/* With a new disk of @blocks, unless that is 0. */
static int ask(struct flash_reshape request, u64 blocks)
{
	if (blocks) {
		sim_add_disk(&rig.machine, blocks, SECTOR_SIZE);
		request.devices = &rig.machine.devices[rig.machine.count - 1];
		request.count = 1;
	}
	return flash_reshape(rig.pool, &request, &rig.why);
}

static void finish(void)
{
	struct flash_progress progress;

	do {
		msleep(100);
		flash_get_progress(rig.pool, &progress);
		assert_string_equal(progress.obstacle.text, "");
	} while (progress.task);
	assert_false(rig_stats().degraded);
	check_data();
}

static void expect_refusal(struct flash_reshape request, u64 blocks, const char *reason)
{
	u64 written = rig.machine.blocks_written, capacity = rig_stats().capacity;

	assert_int_not_equal(ask(request, blocks), 0);
	if (!strstr(rig.why.text, reason))
		fail_msg("%s", rig.why.text);
	assert_int_equal(rig.machine.blocks_written, written);
	assert_int_equal(rig_stats().capacity, capacity);
}

static void a_replacement_gets_only_live_blocks(void **state)
{
	make((u64[]){ DRIVE, DRIVE, 0 }, 2, 10);
	rig.machine.disks[1].dead = true;
	assert_int_equal(ask((struct flash_reshape){ .leaving = 2 }, DRIVE), 0);
	finish();
	assert_in_range(rig.machine.disks[2].blocks_written, filled, DRIVE * 15 / 100);
	rig.machine.disks[0].dead = true;
	check_data();
}

static void a_drive_that_returns_gets_only_what_it_missed(void **state)
{
	struct sim_disk *disk = &rig.machine.disks[1];

	make((u64[]){ DRIVE, DRIVE, 0 }, 2, 50);
	rig_close();
	assert_int_equal(rig_open(0), 0);
	disk->dead = true;
	for (u32 block = 0; block < 1000; block += 50)
		assert_int_equal(rig_write(RIG_RANGE, block, 50, 1), 0);
	assert_true(rig_stats().degraded);
	disk->dead = false;
	disk->blocks_written = 0;
	msleep(15000);
	finish();
	assert_in_range(disk->blocks_written, 1000, filled / 10);
	rig.machine.disks[0].dead = true;
	check_data();
}

static void larger_drives_give_their_space(void **state)
{
	u64 capacity;

	make((u64[]){ DRIVE / 4, DRIVE / 4, 0 }, 2, 60);
	capacity = rig_stats().capacity;
	assert_int_equal(ask((struct flash_reshape){ .leaving = 1 }, DRIVE), 0);
	assert_int_equal(ask((struct flash_reshape){ .leaving = 2 }, DRIVE), 0);
	finish();
	assert_true(rig_stats().capacity > capacity * 39 / 10);

	capacity = rig_stats().capacity;
	assert_int_equal(ask((struct flash_reshape){}, DRIVE), 0);
	finish();
	assert_true(rig_stats().capacity > capacity * 29 / 20);
}

static void a_device_that_has_grown_gives_its_space(void **state)
{
	struct sim_disk *disk = sim_add_disk(&rig.machine, DRIVE, SECTOR_SIZE);
	u64 capacity;

	disk->bdev.bytes /= 2;
	make((u64[]){ 0 }, 1, 50);
	capacity = rig_stats().capacity;
	expect_refusal((struct flash_reshape){ .grow = true }, 0, "already uses all");
	disk->bdev.bytes *= 2;
	assert_int_equal(ask((struct flash_reshape){ .grow = true }, 0), 0);
	finish();
	assert_true(rig_stats().capacity > capacity * 19 / 10);
	rig_check();
}

static void what_cannot_fit_is_refused_before_it_starts(void **state)
{
	make((u64[]){ DRIVE / 4, DRIVE / 4, 0 }, 1, 70);
	rig_close();
	assert_int_equal(rig_open(0), 0);
	expect_refusal((struct flash_reshape){ .leaving = 1 }, 0, "are in use");
	expect_refusal((struct flash_reshape){ .leaving = 1 }, DRIVE / 40, "are in use");
	expect_refusal((struct flash_reshape){ .leaving = 7 }, 0, "no drive 7");
	expect_refusal((struct flash_reshape){ .copies = 2 }, 0, "are in use");
	expect_refusal((struct flash_reshape){ .copies = 3 }, 0, "3 copies need 3 drives");
	expect_refusal((struct flash_reshape){ .copies = 4 }, 0, "at most 3");
	expect_refusal((struct flash_reshape){}, 20, "too small");
	assert_false(rig_stats().upgraded);
}

static void two_dead_drives_are_replaced_one_after_the_other(void **state)
{
	make((u64[]){ DRIVE / 4, DRIVE / 4, DRIVE / 4, 0 }, 3, 70);
	for (int disk = 1; disk < 3; disk++) {
		rig.machine.disks[disk].dead = true;
		assert_int_equal(rig_write(RIG_RANGE, 0, 1, 1), 0);
		assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	}
	expect_refusal((struct flash_reshape){ .leaving = 1 }, 0, "no drive that works");
	expect_refusal((struct flash_reshape){ .leaving = 2 }, DRIVE / 20, "are in use");
	assert_int_equal(ask((struct flash_reshape){ .leaving = 2 }, DRIVE / 4), 0);
	assert_int_equal(ask((struct flash_reshape){ .leaving = 3 }, DRIVE / 4), 0);
	finish();
	assert_int_equal(rig_stats().fewest_copies, 3);
}

static void copying_yields_to_reads(void **state)
{
	struct sim_disk *source = &rig.machine.disks[0];
	struct flash_progress progress;

	make((u64[]){ DRIVE / 4, 0 }, 1, 70);
	source->block_ns = 20 * NSEC_PER_USEC;
	assert_int_equal(ask((struct flash_reshape){ .copies = 2 }, DRIVE / 4), 0);
	do {
		assert_int_equal(rig_read(RIG_RANGE, get_random_u32_below(filled)), 1);
		flash_get_progress(rig.pool, &progress);
	} while (progress.task);
	assert_true(source->background_blocks > filled * 9 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_replacement_gets_only_live_blocks),
		rig_test(a_drive_that_returns_gets_only_what_it_missed),
		rig_test(larger_drives_give_their_space),
		rig_test(a_device_that_has_grown_gives_its_space),
		rig_test(what_cannot_fit_is_refused_before_it_starts),
		rig_test(two_dead_drives_are_replaced_one_after_the_other),
		rig_test(copying_yields_to_reads),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
