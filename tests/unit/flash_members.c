// SPDX-License-Identifier: GPL-2.0-only
/* Pools of many shapes, and members that do not belong. */
#include "rig.h"

#define GIB	(SZ_1G / PAGE_SIZE)

static void refused(int error, const char *words)
{
	assert_int_equal(rig_open(0), error);
	if (!strstr(rig.why.text, words))
		fail_msg("\"%s\" lacks \"%s\"", rig.why.text, words);
}

static void make_closed_pair(void)
{
	rig_make((u64[]){ 40000, 30000, 0 }, (struct flash_format_options){});
	rig_close();
}

static void writes_spread_over_32_unequal_members(void **state)
{
	u64 sizes[FLASH_MAX_DRIVES + 1] = {};

	for (u32 i = 0; i < FLASH_MAX_DRIVES; i++)
		sizes[i] = 8000 + 500 * i;
	rig_make(sizes, (struct flash_format_options){ .segment_blocks = 64 });
	for (u32 i = 0; i < 64; i++)
		assert_int_equal(rig_write(RIG_RANGE, i * 256ULL, 256, i + 1), 0);
	for (u32 i = 0; i < FLASH_MAX_DRIVES; i++) {
		struct flash_drive_stats member;

		flash_get_drive_stats(rig.pool, i, &member);
		assert_in_range(member.written, 16384 * sizes[i] / 504000 / 2, 16384 / 16);
	}

	swap(rig.machine.devices[0], rig.machine.devices[17]);
	rig_check();
	for (u32 i = 0; i < 64; i++)
		assert_int_equal(rig_read(RIG_RANGE, i * 256ULL + i), i + 1);
}

static void pools_from_256_mib_to_100_tib_work(void **state)
{
	static const u64 sizes[] = { GIB / 4, 16 * GIB, 1024 * GIB, 102400 * GIB };

	for (u32 i = 0; i < ARRAY_SIZE(sizes); i++) {
		rig_make((u64[]){ sizes[i], 0 }, (struct flash_format_options){});
		assert_true(rig_stats().capacity >= sizes[i] / 100 * 80);
		assert_int_equal(rig_write(RIG_RANGE, 5, 1, 7), 0);
		rig_close();
		assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
		assert_int_equal(rig_read(RIG_RANGE, 5), 7);
		rig_teardown(state);
	}
}

static void a_missing_member_is_refused(void **state)
{
	make_closed_pair();
	rig.machine.count--;
	refused(-ENODEV, "member 2 of the pool's 2 is missing");
	rig.machine.count++;
}

static void a_foreign_member_is_refused(void **state)
{
	struct flash_format_options other = { .uuid = { 1 } };

	make_closed_pair();
	assert_int_equal(flash_format(&rig.machine.devices[1], 1, &other, &rig.why), 0);
	refused(-EINVAL, "disk1: belongs to another pool than disk0");
}

static void a_member_named_twice_is_refused(void **state)
{
	make_closed_pair();
	rig.machine.devices[1].bdev = rig.machine.devices[0].bdev;
	refused(-EINVAL, "disk1: is the same member of the pool as disk0");
}

static void a_stale_member_is_refused(void **state)
{
	struct sim_media *media = &rig.machine.disks[1].media;
	static struct page head[FLASH_HEAD_BLOCKS];

	make_closed_pair();
	for (u32 i = 0; i < FLASH_HEAD_BLOCKS; i++)
		sim_media_read(media, i, &head[i]);
	assert_int_equal(rig_open(0), 0);
	rig_crash();
	for (u32 i = 0; i < FLASH_HEAD_BLOCKS; i++)
		sim_media_write(media, i, &head[i], true);
	refused(-ESTALE, "disk1: is stale");
}

#define SMALL_BLOCKS	2000

static struct page *copy_member(u32 member)
{
	struct page *copy = platform_zalloc(SMALL_BLOCKS * sizeof(*copy));

	for (u32 i = 0; i < SMALL_BLOCKS; i++)
		sim_media_read(&rig.machine.disks[member].media, i, &copy[i]);
	return copy;
}

static void put_back(u32 member, struct page *copy)
{
	for (u32 i = 0; i < SMALL_BLOCKS; i++)
		sim_media_write(&rig.machine.disks[member].media, i, &copy[i], true);
	free(copy);
}

static void make_small_pair(void)
{
	rig_make((u64[]){ SMALL_BLOCKS, SMALL_BLOCKS, 0 },
		 (struct flash_format_options){ .segment_blocks = 8 });
}

static void write_durably(u32 count, u32 stamp)
{
	assert_int_equal(rig_write(RIG_RANGE, 0, count, stamp), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
}

/* The pool is closed, and opens with the right member only. */
static void refuses_copy(u32 member, struct page *old, u32 stamp)
{
	struct page *right = copy_member(member);
	u64 written = rig.machine.blocks_written;
	char words[32];

	put_back(member, old);
	snprintf(words, sizeof(words), "disk%u: is stale", member);
	refused(-ESTALE, words);
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), -ESTALE);
	assert_int_equal(rig.machine.blocks_written, written);
	put_back(member, right);
	assert_int_equal(rig_open(0), 0);
	assert_int_equal(rig_read(RIG_RANGE, 0), stamp);
}

static void a_copy_taken_while_open_is_refused(void **state)
{
	enum { CRASH, CRASH_AFTER_BURST, CRASH_WHILE_FROZEN, CLOSE, ENDINGS };

	make_small_pair();
	for (u32 turn = 0; turn < 2 * ENDINGS; turn++) {
		u32 member = turn % 2, ending = turn / 2;
		struct page *old;

		msleep(1000);
		if (ending != CRASH)
			write_durably(1, 99);
		old = copy_member(member);
		write_durably(1, turn + 1);
		if (ending == CRASH_AFTER_BURST)
			msleep(1000);
		if (ending == CRASH_WHILE_FROZEN)
			assert_int_equal(flash_freeze(rig.pool), 0);
		if (ending == CLOSE)
			rig_close();
		else
			rig_crash();
		refuses_copy(member, old, turn + 1);
	}
}

static void the_journal_shows_what_no_roll_call_has(void **state)
{
	struct page *old;

	make_small_pair();
	old = copy_member(1);
	rig.pool->roll.not_before = jiffies + 60 * HZ;
	write_durably(64, 1);
	rig_crash();
	refuses_copy(1, old, 1);

	rig.pool->roll.not_before = jiffies + 60 * HZ;
	write_durably(64, 2);
	rig_damage(rig_address(RIG_RANGE, 63));
	rig_crash();
	assert_int_equal(rig_open(0), 0);
	assert_int_equal(rig_read(RIG_RANGE, 63), -EIO);
}

static void copies_that_were_written_apart_do_not_mix(void **state)
{
	struct page *first, *second, *other;

	make_small_pair();
	rig_close();
	first = copy_member(0);
	second = copy_member(1);
	assert_int_equal(rig_open(0), 0);
	write_durably(1, 1);
	rig_close();
	other = copy_member(1);

	put_back(0, first);
	put_back(1, second);
	assert_int_equal(rig_open(0), 0);
	write_durably(1, 2);
	rig_close();
	put_back(1, other);
	refused(-ESTALE, "is stale");
}

static void a_damaged_roll_call_refuses_nobody(void **state)
{
	make_small_pair();
	for (u32 member = 0; member < 2; member++) {
		write_durably(1, member + 1);
		rig_crash();
		rig_damage(flash_address(member, FLASH_ROLL_BLOCK));
		assert_int_equal(rig_open(0), 0);
		assert_int_equal(rig_read(RIG_RANGE, 0), member + 1);
	}
}

static void a_shrunken_member_is_refused(void **state)
{
	make_closed_pair();
	rig.machine.disks[1].bdev.bytes -= PAGE_SIZE;
	refused(-EINVAL, "disk1: has shrunk");
}

static void set_features(u64 ro_compat, u64 incompat)
{
	assert_int_equal(rig_open(0), 0);
	rig.pool->super->ro_compat = cpu_to_le64(ro_compat);
	rig.pool->super->incompat = cpu_to_le64(incompat);
	rig_close();
}

static void unknown_features_are_refused(void **state)
{
	make_closed_pair();
	set_features(0, BIT(9));
	refused(-EOPNOTSUPP, "needs a newer version");
	rig_teardown(state);

	make_closed_pair();
	set_features(BIT(9), 0);
	refused(-EROFS, "needs a newer version");
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
	assert_int_equal(flash_set_readonly(rig.pool, false), -EROFS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(writes_spread_over_32_unequal_members),
		rig_test(pools_from_256_mib_to_100_tib_work),
		rig_test(a_missing_member_is_refused),
		rig_test(a_foreign_member_is_refused),
		rig_test(a_member_named_twice_is_refused),
		rig_test(a_stale_member_is_refused),
		rig_test(a_copy_taken_while_open_is_refused),
		rig_test(the_journal_shows_what_no_roll_call_has),
		rig_test(copies_that_were_written_apart_do_not_mix),
		rig_test(a_damaged_roll_call_refuses_nobody),
		rig_test(a_shrunken_member_is_refused),
		rig_test(unknown_features_are_refused),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
