// SPDX-License-Identifier: GPL-2.0-only
/* Directories too large for the simulator's models. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "check.h"
#include "sample.h"

#define NAMES	6000

static struct sample sample;

static const struct contigfs_name *long_name(unsigned int number)
{
	static char text[CONTIGFS_NAME_MAX + 1];
	static struct contigfs_name name = { text, CONTIGFS_NAME_MAX };

	snprintf(text, sizeof(text), "%0255u", number);
	return &name;
}

static void expect_sound(void)
{
	struct check_result result;
	struct flash_message why;

	sample_unmount(&sample);
	assert_int_equal(check_pool(&sample.device, 1, &(struct check_options){ .report = stderr },
				    &result, &why), 0);
	assert_int_equal(result.problems, 0);
	assert_int_equal(sample_mount(&sample), 0);
}

static bool count_entry(void *context, const struct contigfs_dirent *entry)
{
	++*(unsigned int *)context;
	return true;
}

static void a_tree_grows_three_levels_and_shrinks_back(void **state)
{
	struct contigfs_core *fs = &sample.fs;
	const struct timespec64 now = {};
	struct contigfs_cursor cursor;
	unsigned int listed = 0;
	struct contigfs_attr attr;
	struct contigfs_op op;
	u64 pos = 0;

	sample_create(&sample);
	assert_int_equal(sample_mount(&sample), 0);
	for (unsigned int i = 0; i < NAMES; i++)
		assert_false(contigfs_ns_link(fs, SAMPLE_SUBDIR, long_name(i), SAMPLE_FILE, now));
	expect_sound();

	contigfs_op_init(&op, fs);
	assert_int_equal(contigfs_op_end(&op, contigfs_dir_find(&op, SAMPLE_SUBDIR, long_name(0),
								&cursor)), 0);
	assert_int_equal(cursor.height, 3);
	assert_int_equal(contigfs_dir_iterate(fs, SAMPLE_SUBDIR, &pos, count_entry, &listed), 0);
	assert_int_equal(listed, NAMES + 1);

	for (unsigned int i = 0; i < NAMES; i++) {
		assert_int_equal(contigfs_ns_unlink(fs, SAMPLE_SUBDIR, long_name(i), now), 0);
		if (i == NAMES - 100)
			expect_sound();
	}
	assert_int_equal(contigfs_ns_unlink(fs, SAMPLE_SUBDIR, &(struct contigfs_name){ "file", 4 },
					    now), 0);
	assert_int_equal(contigfs_inode_load(fs, SAMPLE_SUBDIR, &attr), 0);
	assert_int_equal(attr.blocks, 0);
	expect_sound();
	sample_unmount(&sample);
	sample_destroy(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_grows_three_levels_and_shrinks_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
