// SPDX-License-Identifier: GPL-2.0-only
/* Pools with copies: where reads go, what is mended, and which drives are enough to open. */
#include "rig.h"

#define FILLED	2000

static void make(const u64 *blocks, u32 copies)
{
	rig_make(blocks, (struct flash_format_options){ .copies = copies, .segment_blocks = 16 });
	for (u32 block = 0; block < FILLED; block += 50)
		assert_int_equal(rig_write(RIG_RANGE, block, 50, 1), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
}

static void read_all(void)
{
	for (u32 block = 0; block < FILLED; block++)
		assert_int_equal(rig_read(RIG_RANGE, block), 1);
}

static int open_only(unsigned long disks, unsigned int flags)
{
	struct flash_open_options options = { .flags = flags };
	struct flash_device devices[FLASH_MAX_DRIVES];
	unsigned long disk, count = 0;

	for_each_set_bit(disk, &disks, FLASH_MAX_DRIVES)
		devices[count++] = rig.machine.devices[disk];
	return flash_open(devices, count, &options, &rig.pool, &rig.why);
}

static void reads_spread_over_the_copies_and_avoid_a_slow_drive(void **state)
{
	struct sim_disk *disks = rig.machine.disks;
	u64 before;

	make((u64[]){ 9000, 9000, 0 }, 2);
	disks[0].block_ns = 20 * NSEC_PER_USEC;
	disks[1].block_ns = 20 * NSEC_PER_USEC;
	disks[0].blocks_read = 0;
	disks[1].blocks_read = 0;
	read_all();
	assert_in_range(disks[0].blocks_read, FILLED / 3, FILLED * 2 / 3);
	assert_int_equal(disks[0].blocks_read + disks[1].blocks_read, FILLED);

	disks[1].block_ns = 5 * NSEC_PER_MSEC;
	read_all();
	before = disks[1].blocks_read;
	read_all();
	assert_in_range(disks[1].blocks_read - before, 0, FILLED / 20);

	disks[1].block_ns = 20 * NSEC_PER_USEC;
	for (int turn = 0; turn < 20; turn++) {
		msleep(200);
		before = disks[1].blocks_read;
		read_all();
	}
	assert_in_range(disks[1].blocks_read - before, FILLED / 3, FILLED * 2 / 3);
}

static void a_read_mends_the_copy_that_it_finds_wrong(void **state)
{
	make((u64[]){ 9000, 9000, 0 }, 2);
	for (u64 block = 1000; block < 9000; block++)
		sim_media_write(&rig.machine.disks[0].media, block, NULL, true);
	for (int turn = 0; turn < 10; turn++)
		read_all();
	/* Not every read goes to that drive, and no block is found wrong twice. */
	assert_in_range(rig_stats().mended, FILLED / 10, FILLED);
	assert_int_equal(rig_stats().checksum_errors, rig_stats().mended);
}

static void unequal_drives_hold_as_much_as_the_copies_allow(void **state)
{
	static const struct {
		u64 drives[5];
		u32 copies;
		u64 blocks;
	} cases[] = {
		{ { 40000, 20000, 20000 }, 2, 40000 },
		{ { 20000, 20000, 20000 }, 2, 30000 },
		{ { 90000, 20000, 10000 }, 2, 30000 },
		{ { 30000, 30000, 20000, 10000 }, 3, 30000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 count = FILLED, available;

		make(cases[i].drives, cases[i].copies);
		assert_in_range(flash_placement_blocks(flash_placement_of(rig.pool)),
				cases[i].blocks * 99 / 100, cases[i].blocks);
		available = rig_stats().available;
		while (!rig_write(RIG_RANGE, count, 1, 1))
			count++;
		assert_in_range(count - FILLED, available * 99 / 100, available);
		rig_teardown(state);
	}
}

static void a_minority_opens_only_by_force_or_if_it_saw_the_others_go(void **state)
{
	make((u64[]){ 9000, 9000, 9000, 0 }, 3);
	rig_close();
	assert_int_equal(open_only(BIT(0), 0), -ENOLINK);
	assert_int_equal(open_only(BIT(0) | BIT(1), 0), 0);
	assert_true(rig_stats().degraded);
	rig.machine.disks[1].dead = true;
	assert_int_equal(rig_write(RIG_RANGE, 0, 1, 2), 0);
	rig_close();
	rig.machine.disks[1].dead = false;

	assert_int_equal(open_only(BIT(1) | BIT(2), 0), -ENOLINK);
	assert_int_equal(open_only(BIT(0), 0), 0);
	assert_int_equal(rig_read(RIG_RANGE, 0), 2);
}

static void a_pool_that_lacks_every_copy_of_some_data_names_a_drive(void **state)
{
	make((u64[]){ 9000, 9000, 9000, 0 }, 2);
	rig_close();
	assert_int_equal(open_only(BIT(0), FLASH_OPEN_DEGRADED), -ENODEV);
	assert_non_null(strstr(rig.why.text, "is missing, and has the only current copy"));
}

/* The checksums stay right, as on a disk that was made to do harm. */
static void any_roster_opens_or_is_refused(void **state)
{
	u32 opened = 0;

	make((u64[]){ 5000, 4000, 3000, 0 }, 2);
	for (int turn = 0; turn < 1000; turn++) {
		struct flash_disk_roster *head = flash_roster_head(rig.pool);
		u32 index = platform_one_in(2), offset;
		struct page *page = rig.pool->roster.pages[index], right = *page, wrong;
		struct flash_open_options options = { .flags = FLASH_OPEN_READONLY };
		u64 block = flash_roster_block(le64_to_cpu(head->epoch), index);
		struct flash_pool *pool;

		do
			offset = get_random_u32_below(FLASH_BLOCK_SIZE);
		while (!right.bytes[offset] && !platform_one_in(30));
		wrong = right;
		wrong.bytes[offset] ^= BIT(get_random_u32_below(BITS_PER_BYTE));
		flash_block_seal(rig.pool, wrong.bytes,
				 index ? FLASH_TYPE_SLICES : FLASH_TYPE_ROSTER, block,
				 rig.pool->generation);
		for (int disk = 0; disk < 3; disk++)
			sim_media_write(&rig.machine.disks[disk].media, block, &wrong, true);
		if (!flash_open(rig.machine.devices, 3, &options, &pool, &rig.why)) {
			swap(pool, rig.pool);
			for (u32 at = 0; at < FILLED; at += 97) {
				s64 stamp = rig_read(RIG_RANGE, at);

				assert_true(stamp == 1 || stamp == -EIO);
			}
			swap(pool, rig.pool);
			flash_close(pool);
			opened++;
		}
		for (int disk = 0; disk < 3; disk++)
			sim_media_write(&rig.machine.disks[disk].media, block, &right, true);
	}
	assert_in_range(opened, 50, 950);
}

static void gc_reads_copies_with_no_memory_left(void **state)
{
	make((u64[]){ 4000, 4000, 0 }, 2);
	platform_chaos.fail_allocation_one_in = 1;
	for (u32 turn = 0; turn < 10000; turn++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(FILLED), 1, 1), 0);
	platform_chaos.fail_allocation_one_in = 0;
	assert_true(rig_stats().gc_written);
	read_all();
}

static struct sim_disk *disk_with(u64 address, u32 leg, u64 *block)
{
	const struct flash_slice *slice = flash_slice_at(flash_placement_of(rig.pool), address);

	*block = slice->legs[leg].block + address - slice->address;
	return &rig.machine.disks[slice->legs[leg].drive];
}

/* Cuts the power after a commit. Of its block, one copy is then @spoilt and one unreadable. */
static void lose_last_commit(void (*spoil)(struct page *page))
{
	struct sim_disk *spoilt, *unreadable;
	u64 address, block, other;
	struct page page;

	make((u64[]){ 9000, 9000, 0 }, 2);
	assert_int_equal(rig_write(RIG_RANGE, 0, 1, 2), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	address = flash_journal_address(rig.pool, rig.pool->journal.head - 1);
	spoilt = disk_with(address, 0, &block);
	unreadable = disk_with(address, 1, &other);
	rig_crash();

	sim_media_read(&spoilt->media, block, &page);
	spoil(&page);
	sim_media_write(&spoilt->media, block, &page, true);
	unreadable->unreadable = other;
}

static void flip_a_bit(struct page *page)
{
	page->bytes[200] ^= 1;
}

static void erase(struct page *page)
{
	clear_page(page);
}

static void a_last_commit_that_is_bad_on_every_drive_is_not_taken_for_torn(void **state)
{
	lose_last_commit(flip_a_bit);
	assert_int_equal(rig_open(0), -EUCLEAN);
	assert_non_null(strstr(rig.why.text, "the journal is damaged"));
	assert_int_equal(rig_repair(), 0);
	assert_non_null(strstr(rig.reported, "the journal may have gone on"));
}

static void a_commit_that_never_reached_one_drive_may_be_unreadable_on_the_other(void **state)
{
	lose_last_commit(erase);
	assert_int_equal(rig_open(0), 0);
	read_all();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(reads_spread_over_the_copies_and_avoid_a_slow_drive),
		rig_test(a_read_mends_the_copy_that_it_finds_wrong),
		rig_test(unequal_drives_hold_as_much_as_the_copies_allow),
		rig_test(a_minority_opens_only_by_force_or_if_it_saw_the_others_go),
		rig_test(a_pool_that_lacks_every_copy_of_some_data_names_a_drive),
		rig_test(a_last_commit_that_is_bad_on_every_drive_is_not_taken_for_torn),
		rig_test(a_commit_that_never_reached_one_drive_may_be_unreadable_on_the_other),
		rig_test(any_roster_opens_or_is_refused),
		rig_test(gc_reads_copies_with_no_memory_left),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
