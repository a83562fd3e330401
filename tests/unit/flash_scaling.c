// SPDX-License-Identifier: GPL-2.0-only
/* Short versions of scripts/bench writes. Time is virtual, so every run gives the same figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "write_load.h"

#define GIB_BLOCKS	(SZ_1G / PAGE_SIZE)

static double rate_of(u32 drives)
{
	return write_load_run(&(struct write_load){
		.drives = drives,
		.drive_blocks = 4 * GIB_BLOCKS,
		.large = true,
		.format = { .segment_blocks = 1024, .dirty_nodes = 512 * drives },
	}).bytes_per_second;
}

static void eight_drives_take_writes_six_times_as_fast_as_one(void **state)
{
	double speedup = rate_of(8) / rate_of(1);

	print_message("%.2f times\n", speedup);
	assert_true(speedup >= 6);
}

static void no_write_or_fsync_waits_for_a_whole_checkpoint(void **state)
{
	struct write_figures figures = write_load_run(&(struct write_load){
		.drives = 1,
		.drive_blocks = 4 * GIB_BLOCKS,
		.format = { .segment_blocks = 512, .dirty_nodes = 4096 },
	});

	print_message("writes %.2f, fsyncs %.2f\n", figures.write_overlap, figures.fsync_overlap);
	assert_true(figures.checkpoints >= 50);
	assert_true(figures.write_overlap <= 0.75);
	assert_true(figures.fsync_overlap <= 0.75);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(eight_drives_take_writes_six_times_as_fast_as_one),
		cmocka_unit_test(no_write_or_fsync_waits_for_a_whole_checkpoint),
	};

	print_message("seed 1\n");
	platform_seed(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
