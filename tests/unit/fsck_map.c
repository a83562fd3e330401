// SPDX-License-Identifier: GPL-2.0-only
/* fsck and the map, where the simulator's pools are too small or its damage too little. */
#include "check.h"
#include "private.h"
#include "rig.h"

#define LEAF	334		/* entries of a dense file in one leaf */
#define BLOCKS	(6 * LEAF)
#define INO	2
#define DATA	contigfs_range(CONTIGFS_KIND_DATA, INO)

static struct contigfs_core fs;
static char *report;

static void mount_pool(void)
{
	const char *why;

	assert_int_equal(rig_open(0), 0);
	assert_int_equal(contigfs_core_open(&fs, rig.pool, &why), 0);
}

static void unmount_pool(void)
{
	contigfs_core_close(&fs);
	rig_close();
}

static void remount(void)
{
	unmount_pool();
	mount_pool();
}

static void account(s64 added, u64 end)
{
	struct contigfs_attr attr = { .ino = INO, .size = end * PAGE_SIZE };
	struct flash_txn txn;

	assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
	assert_int_equal(contigfs_inode_account(&fs, &txn, &attr, CONTIGFS_SET_GROW, added), 0);
	flash_txn_end(&txn);
}

/* All of its blocks share one segment, whose count therefore tells no leaf from another. */
static void make_file(u32 count, u64 stride)
{
	struct contigfs_new_inode new = { .attr.mode = S_IFREG };

	rig_make((u64[]){ SZ_256K, 0 }, (struct flash_format_options){ .segment_blocks = 2048,
								       .journal_blocks = 64 });
	assert_int_equal(contigfs_core_format(rig.pool, &(struct contigfs_attr){}), 0);
	rig_close();
	mount_pool();
	assert_int_equal(contigfs_ns_create(&fs, CONTIGFS_ROOT_INO, &(struct contigfs_name){ "f", 1 },
					    &new), 0);
	for (u64 i = 0; i < count; i++)
		assert_int_equal(rig_write(DATA, i * stride, 1, 1), 0);
	account(count, count * stride);
	remount();
}

static struct flash_place locate(u64 block, u32 level)
{
	struct flash_place place;

	assert_int_equal(flash_map_locate(rig.pool, (struct flash_logical){ DATA, block }, level,
					  &place), 0);
	return place;
}

static void erase(u64 address)
{
	sim_media_write(&rig.machine.disks[0].media, address, NULL, true);
}

/* Returns the root's address. Both checkpoints share that node. */
static u64 close_for_damage(void)
{
	u64 root;

	remount();
	root = locate(0, 1).address;
	unmount_pool();
	return root;
}

static void erase_journal(void)
{
	u64 first = FLASH_HEAD_BLOCKS + FLASH_SUPER_SLOTS;

	for (u64 block = first; block < first + 64; block++)
		erase(block);
}

static u64 repair(void)
{
	struct check_options options = { .repair = true };
	struct check_result result;
	size_t len;

	free(report);
	options.report = open_memstream(&report, &len);
	if (check_pool(rig.machine.devices, 1, &options, &result, &rig.why))
		fail_msg("%s", rig.why.text);
	fclose(options.report);
	assert_true(result.problems);
	mount_pool();
	return result.losses;
}

static struct flash_place punch_leaf(void)
{
	struct flash_place leaf = locate(3 * LEAF, 0);

	rig_trim(DATA, leaf.low.block, leaf.high.block);
	account((s64)(leaf.low.block - leaf.high.block), 0);
	return leaf;
}

static bool is_in(const struct flash_place *leaf, u64 block)
{
	return block >= leaf->low.block && block < leaf->high.block;
}

static void expect_all_but(const struct flash_place *leaf, s64 expected)
{
	for (u64 block = 0; block < BLOCKS; block++)
		assert_int_equal(rig_read(DATA, block), is_in(leaf, block) ? expected : 1);
	contigfs_core_close(&fs);
}

static void the_roots_remains_refute_a_punched_leaf(void **state)
{
	struct flash_place leaf;

	make_file(BLOCKS, 1);
	leaf = punch_leaf();
	rig_damage(close_for_damage());
	erase_journal();
	assert_int_equal(repair(), 0);
	expect_all_but(&leaf, 0);
}

static void an_old_journal_refutes_a_punched_leaf(void **state)
{
	struct flash_place leaf;

	make_file(BLOCKS, 1);
	leaf = punch_leaf();
	erase(close_for_damage());
	assert_int_equal(repair(), 0);
	expect_all_but(&leaf, 0);
}

static void an_old_root_refutes_a_punched_leaf(void **state)
{
	struct flash_place leaf;

	make_file(BLOCKS, 1);
	leaf = punch_leaf();
	assert_int_equal(flash_checkpoint(rig.pool, 0), 0);
	assert_int_equal(rig_write(DATA, 0, 1, 1), 0);
	erase(close_for_damage());
	erase_journal();
	assert_int_equal(repair(), 0);
	expect_all_but(&leaf, 0);
}

static void a_leaf_that_nothing_refutes_is_not_read(void **state)
{
	struct flash_place leaf;

	make_file(BLOCKS, 1);
	leaf = punch_leaf();
	erase(close_for_damage());
	erase_journal();
	assert_true(repair());
	assert_non_null(strstr(report, "Lost: /f: bytes"));
	for (u64 block = leaf.low.block; block < leaf.high.block; block++)
		assert_int_equal(rig_read(DATA, block), -EIO);
	contigfs_core_close(&fs);
}

static void the_inode_refutes_truncated_leaves(void **state)
{
	struct contigfs_attr attr = { .ino = INO, .size = 3 * LEAF * PAGE_SIZE };

	make_file(BLOCKS, 1);
	assert_int_equal(contigfs_truncate_begin(&fs, &attr, 0), 0);
	assert_int_equal(contigfs_truncate_finish(&fs, INO), 0);
	erase(close_for_damage());
	erase_journal();
	assert_int_equal(repair(), 0);
	expect_all_but(&(struct flash_place){ .low.block = 3 * LEAF, .high.block = BLOCKS }, 0);
}

static void an_earlier_version_does_not_replace_a_damaged_leaf(void **state)
{
	struct flash_place leaf;

	make_file(BLOCKS, 1);
	assert_int_equal(rig_write(DATA, 3 * LEAF, 1, 2), 0);
	remount();
	leaf = locate(3 * LEAF, 0);
	rig_damage(close_for_damage());
	rig_damage(leaf.address);
	assert_int_equal(repair(), 1);
	expect_all_but(&leaf, -EIO);
}

static void a_sparse_file_loses_its_data_and_keeps_its_holes(void **state)
{
	const u64 stride = SZ_1G;
	struct flash_place leaf;

	make_file(500, stride);
	leaf = locate(250 * stride, 0);
	close_for_damage();
	erase(leaf.address);
	repair();
	for (u64 block = 0; block < 500 * stride; block += stride) {
		assert_int_equal(rig_read(DATA, block), is_in(&leaf, block) ? -EIO : 1);
		assert_int_equal(rig_read(DATA, block + 1), 0);
	}
	contigfs_core_close(&fs);
}

static void a_flipped_bit_in_the_first_leaf_costs_no_name(void **state)
{
	struct contigfs_attr attr;
	u64 leaf;

	make_file(BLOCKS, 1);
	leaf = locate(0, 0).address;
	close_for_damage();
	rig_damage(leaf);
	repair();
	assert_non_null(strstr(report, "Lost: /f: bytes 0 to"));
	assert_int_equal(contigfs_dir_lookup(&fs, CONTIGFS_ROOT_INO, &(struct contigfs_name){ "f", 1 },
					     &attr), 0);
	assert_int_equal(attr.size, BLOCKS * PAGE_SIZE);
	contigfs_core_close(&fs);
}

static void a_member_that_stops_answering_loses_nothing(void **state)
{
	struct check_options options = { .repair = true };
	struct sim_disk *disk = &rig.machine.disks[0];
	struct check_result result;
	unsigned int stopped = 0;

	make_file(LEAF, 1);
	unmount_pool();
	for (u32 start = 0; start < 100; start++) {
		disk->ios_until_outage = start;
		disk->outage_ios = 1 + get_random_u32_below(50);
		if (check_pool(rig.machine.devices, 1, &options, &result, &rig.why))
			stopped += !!strstr(rig.why.text, "disk0: has stopped answering");
		disk->outage_ios = 0;
		assert_int_equal(result.losses, 0);
		assert_int_equal(check_pool(rig.machine.devices, 1, &(struct check_options){}, &result,
					    &rig.why), 0);
		assert_int_equal(result.problems, 0);
	}
	assert_true(stopped);
	mount_pool();
	for (u64 block = 0; block < LEAF; block++)
		assert_int_equal(rig_read(DATA, block), 1);
	contigfs_core_close(&fs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(the_roots_remains_refute_a_punched_leaf),
		rig_test(an_old_journal_refutes_a_punched_leaf),
		rig_test(an_old_root_refutes_a_punched_leaf),
		rig_test(a_leaf_that_nothing_refutes_is_not_read),
		rig_test(the_inode_refutes_truncated_leaves),
		rig_test(an_earlier_version_does_not_replace_a_damaged_leaf),
		rig_test(a_sparse_file_loses_its_data_and_keeps_its_holes),
		rig_test(a_flipped_bit_in_the_first_leaf_costs_no_name),
		rig_test(a_member_that_stops_answering_loses_nothing),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
