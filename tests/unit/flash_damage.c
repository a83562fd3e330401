// SPDX-License-Identifier: GPL-2.0-only
/* Damage to each kind of block: it is reported, costs no more than it must, and can be repaired. */
#include "rig.h"

#define FILLED	2000

static u64 unreadable;

static void make_pool(void)
{
	rig_make((u64[]){ 4000, 0 }, (struct flash_format_options){ .segment_blocks = 16,
								    .journal_blocks = 256 });
	for (u32 block = 0; block < FILLED; block += 100)
		assert_int_equal(rig_write(RIG_RANGE, block, 100, 1), 0);
	rig_check();
}

static void write_durably(u64 block, u32 stamp)
{
	assert_int_equal(rig_write(RIG_RANGE, block, 1, stamp), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
}

/* Overwrites all odd blocks until GC has been through every segment that holds even ones. */
static void churn(void)
{
	for (u32 i = 0; i < 20000; i++)
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(FILLED) | 1, 1, 1), 0);
}

static void assert_contains(const char *text, const char *words)
{
	if (!strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text, words);
}

static void assert_intact_but(u64 block, s64 expected)
{
	for (u64 at = 0; at < FILLED; at++)
		assert_int_equal(rig_read(RIG_RANGE, at), at == block ? expected : 1);
}

static void repair(const char *words)
{
	assert_int_equal(rig_repair(), 0);
	assert_contains(rig.reported, words);
	assert_int_equal(rig_open(0), 0);
	rig_check();
}

static void gc_neither_stops_at_a_bad_block_nor_launders_it(void **state)
{
	u64 address;

	make_pool();
	address = rig_address(RIG_RANGE, 10);
	rig_damage(address);
	churn();
	assert_int_equal(rig_address(RIG_RANGE, 10), address);
	msleep(700 * 1000);
	churn();
	assert_int_not_equal(rig_address(RIG_RANGE, 10), address);
	assert_intact_but(10, -EIO);
	write_durably(10, 2);
	assert_intact_but(10, 2);
	rig_check();
}

static void (*working_submit)(struct bio *bio);

static void fail_one_block(struct bio *bio)
{
	u64 first = bio->bi_iter.bi_sector / (PAGE_SIZE >> SECTOR_SHIFT);

	if (bio_op(bio) == REQ_OP_READ && unreadable - first < bio->bi_vcnt) {
		bio->bi_status = BLK_STS_IOERR;
		bio_endio(bio);
	} else {
		working_submit(bio);
	}
}

static void an_unreadable_block_costs_only_itself(void **state)
{
	static struct page pages[3];
	struct flash_read_block blocks[] = { { &pages[0] }, { &pages[1] }, { &pages[2] } };
	struct flash_extent extent;

	make_pool();
	unreadable = rig_address(RIG_RANGE, 10);
	working_submit = xchg(&rig.machine.disks[0].bdev.submit, fail_one_block);
	assert_int_equal(flash_read_sync(rig.pool, RIG_RANGE, 9, blocks, 3), -EIO);
	assert_true(!blocks[0].error && blocks[1].error && !blocks[2].error);

	churn();
	msleep(700 * 1000);
	while (rig_address(RIG_RANGE, 10))
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(FILLED) | 1, 1, 1), 0);
	unreadable = U64_MAX;
	assert_int_equal(flash_next_extent(rig.pool, RIG_RANGE, 10, 11, &extent), 0);
	assert_int_equal(extent.state, FLASH_LOST);
	assert_intact_but(10, -EIO);
	rig_check();
}

static void lost_summaries_are_rebuilt(void **state)
{
	struct flash_layout layout;

	make_pool();
	layout = rig.pool->members[0].layout;
	rig_close();
	for (u64 block = layout.summaries; block < layout.first_segment; block++)
		sim_media_write(&rig.machine.disks[0].media, block, NULL, true);
	assert_int_equal(rig_open(0), 0);
	churn();
	assert_true(rig_stats().rebuilt_summaries);
	assert_intact_but(U64_MAX, 0);
	rig_check();
}

static void damage_before_a_later_commit_is_no_torn_tail(void **state)
{
	u64 address;

	make_pool();
	address = flash_journal_address(rig.pool, rig.pool->journal.head);
	write_durably(FILLED, 2);
	write_durably(5, 3);
	rig_crash();
	rig_damage(address);
	assert_int_equal(rig_open(0), -EUCLEAN);
	assert_contains(rig.why.text, "disk0: the journal is damaged");
	repair("the changes that it held are lost");
	assert_intact_but(5, 3);
}

static void damage_to_the_last_commit_shows_once_the_pool_has_rested(void **state)
{
	u64 address;

	make_pool();
	address = flash_journal_address(rig.pool, rig.pool->journal.head);
	write_durably(5, 2);
	msleep(11000);
	rig_crash();
	rig_damage(address);
	assert_int_equal(rig_open(0), -EUCLEAN);
}

static void damage_to_the_last_commit_shows_in_a_frozen_pool(void **state)
{
	u64 address;

	make_pool();
	address = flash_journal_address(rig.pool, rig.pool->journal.head);
	write_durably(5, 2);
	assert_int_equal(flash_freeze(rig.pool), 0);
	rig_crash();
	rig_damage(address);
	assert_int_equal(rig_open(0), -EUCLEAN);
}

static void a_journal_cannot_pin_unbounded_memory(void **state)
{
	struct flash_txn txn;

	rig_make((u64[]){ SZ_1M, 0 }, (struct flash_format_options){ .dirty_nodes = 32 });
	assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
	for (u64 i = 100; i < 3000; i++) {
		u64 address = i * FLASH_SUMMARY_BLOCKS;
		struct flash_entry entry = flash_entry_make(FLASH_MAPPED, address, 0, 0);

		flash_journal_add(rig.pool, FLASH_RECORD_SET, (struct flash_logical){ RIG_RANGE },
				  &entry, 1);
	}
	flash_txn_end(&txn);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	rig_crash();
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), -EUCLEAN);
}

static void check_repeatedly(void *done)
{
	for (int i = 0; i < 100; i++)
		assert_int_equal(flash_check(rig.pool, NULL, NULL), 0);
	complete(done);
}

static void a_check_beside_remounts_harms_nothing(void **state)
{
	DECLARE_COMPLETION_ONSTACK(done);

	make_pool();
	platform_spawn(check_repeatedly, &done);
	for (bool readonly = true; !done.done || !readonly; readonly = !readonly) {
		assert_int_equal(flash_set_readonly(rig.pool, readonly), 0);
		fsleep(get_random_u32_below(1000));
	}
	rig_check();
}

static void a_damaged_superblock_loses_nothing(void **state)
{
	u64 generation;

	make_pool();
	write_durably(5, 2);
	generation = rig.pool->generation + 1;
	rig_close();
	rig_damage(flash_super_address(0, generation));
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
	assert_int_equal(flash_check(rig.pool, NULL, NULL), 1);
	assert_intact_but(5, 2);
	rig_close();
	repair("disk0: the superblock in block");
	assert_intact_but(5, 2);

	rig_close();
	for (u64 slot = 0; slot < FLASH_SUPER_SLOTS; slot++)
		rig_damage(flash_super_address(0, slot));
	assert_int_equal(rig_repair(), -EUCLEAN);
	assert_contains(rig.why.text, "disk0: both superblocks are damaged");
}

static void a_damaged_table_is_counted_again(void **state)
{
	struct flash_layout layout;

	make_pool();
	layout = rig.pool->members[0].layout;
	rig_close();
	for (u64 block = FLASH_HEAD_BLOCKS; block < layout.journal; block++)
		rig_damage(block);
	assert_int_equal(rig_open(0), -EUCLEAN);
	assert_contains(rig.why.text, "the segment table is damaged; run fsck.contigfs");
	repair("the segment table is damaged");
	churn();
	assert_intact_but(U64_MAX, 0);
}

static struct flash_place damage_node(u32 level)
{
	struct flash_place place;

	rig_close();
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
	assert_int_equal(flash_map_locate(rig.pool, (struct flash_logical){ RIG_RANGE, 500 }, level,
					  &place), 0);
	rig_close();
	rig_damage(place.address);
	return place;
}

static void a_damaged_new_node_falls_back_to_the_older_checkpoint(void **state)
{
	make_pool();
	write_durably(500, 2);
	damage_node(1);
	repair("going on from the one before it");
	assert_intact_but(500, 2);
}

static void a_damaged_old_leaf_costs_only_its_blocks(void **state)
{
	struct flash_place leaf;

	make_pool();
	leaf = damage_node(0);
	assert_int_equal(rig_open(0), 0);
	assert_int_equal(rig_read(RIG_RANGE, 500), -EIO);
	assert_int_equal(flash_check(rig.pool, NULL, NULL), 1);
	rig_close();

	repair("the map node in block");
	for (u64 at = 0; at < FILLED; at++)
		assert_int_equal(rig_read(RIG_RANGE, at), at < leaf.low.block || at >= leaf.high.block);
}

static void a_failed_metadata_write_stops_the_pool(void **state)
{
	make_pool();
	assert_int_equal(rig_write(RIG_RANGE, 5, 1, 2), 0);
	rig.machine.disks[0].bdev.read_only = true;
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), -EIO);
	rig.machine.disks[0].bdev.read_only = false;
	assert_int_equal(rig_write(RIG_RANGE, 6, 1, 2), -EROFS);
	assert_intact_but(5, 2);
	rig_crash();
	assert_int_equal(rig_open(0), 0);
	assert_intact_but(U64_MAX, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(gc_neither_stops_at_a_bad_block_nor_launders_it),
		rig_test(an_unreadable_block_costs_only_itself),
		rig_test(lost_summaries_are_rebuilt),
		rig_test(damage_before_a_later_commit_is_no_torn_tail),
		rig_test(damage_to_the_last_commit_shows_once_the_pool_has_rested),
		rig_test(damage_to_the_last_commit_shows_in_a_frozen_pool),
		rig_test(a_journal_cannot_pin_unbounded_memory),
		rig_test(a_check_beside_remounts_harms_nothing),
		rig_test(a_damaged_superblock_loses_nothing),
		rig_test(a_damaged_table_is_counted_again),
		rig_test(a_damaged_new_node_falls_back_to_the_older_checkpoint),
		rig_test(a_damaged_old_leaf_costs_only_its_blocks),
		rig_test(a_failed_metadata_write_stops_the_pool),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
