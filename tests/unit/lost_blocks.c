// SPDX-License-Identifier: GPL-2.0-only
/* A file system that stays in use after losing one block of each kind. */
#include "private.h"
#include "rig.h"

#define ROOT		CONTIGFS_ROOT_INO
#define FILES		60
#define FILE_BLOCKS	20

static struct contigfs_core fs;
static u64 dir, files[FILES], orphans[3];
static const struct timespec64 now;

/* Long, so that a few fill a block. */
static const struct contigfs_name *name_of(u32 number)
{
	static char text[201];
	static struct contigfs_name name = { text, sizeof(text) - 1 };

	snprintf(text, sizeof(text), "%0200u", number);
	return &name;
}

static u64 data_of(u64 ino)
{
	return contigfs_range(CONTIGFS_KIND_DATA, ino);
}

static u64 create(u64 parent, u32 number, u16 type)
{
	static const char value[300];
	struct contigfs_new_inode new = {
		.attr.mode = type | 0755,
		.xattrs = &(struct contigfs_xattr){ "user.long", value, sizeof(value) },
		.xattr_count = 1,
	};

	if (parent)
		assert_int_equal(contigfs_ns_create(&fs, parent, name_of(number), &new), 0);
	else
		assert_int_equal(contigfs_ns_tmpfile(&fs, &new), 0);
	return new.attr.ino;
}

/* Block 0 stays a hole. */
static u64 create_file(u64 parent, u32 number)
{
	struct contigfs_attr attr = { create(parent, number, S_IFREG), .size = FILE_BLOCKS * PAGE_SIZE };
	struct flash_txn txn;

	assert_int_equal(rig_write(data_of(attr.ino), 1, FILE_BLOCKS - 1, number + 1), 0);
	assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
	assert_int_equal(contigfs_inode_account(&fs, &txn, &attr, CONTIGFS_SET_GROW, FILE_BLOCKS - 1), 0);
	flash_txn_end(&txn);
	return attr.ino;
}

static void open_fs(unsigned int flags)
{
	const char *why;

	assert_int_equal(rig_open(flags), 0);
	assert_int_equal(contigfs_core_open(&fs, rig.pool, &why), 0);
}

static void close_fs(void)
{
	contigfs_core_close(&fs);
	rig_close();
}

static void populate(void)
{
	rig_make((u64[]){ 8000, 0 }, (struct flash_format_options){ .segment_blocks = 16 });
	assert_int_equal(contigfs_core_format(rig.pool, &(struct contigfs_attr){ .mode = 0755 }), 0);
	rig_close();
	open_fs(0);
	dir = create(ROOT, 0, S_IFDIR);
	for (u32 i = 0; i < FILES; i++) {
		files[i] = create_file(dir, i);
		if (i % 20 == 0)
			orphans[i / 20] = create(0, 0, S_IFREG);
	}
	close_fs();
	open_fs(FLASH_OPEN_READONLY);
}

static void damage(u64 address)
{
	close_fs();
	rig_damage(address);
	open_fs(FLASH_OPEN_READONLY);
}

static void lose(enum contigfs_kind kind, u64 ino, u64 block)
{
	populate();
	damage(rig_address(contigfs_range(kind, ino), block));
}

static void lose_leaf(u64 range, u64 block)
{
	struct flash_place place;

	assert_int_equal(flash_map_locate(rig.pool, (struct flash_logical){ range, block }, 0,
					  &place), 0);
	damage(place.address);
}

/* A file reads as it was written, or gives EIO. Returns whether all of it is there. */
static bool is_intact(u64 parent, u32 number)
{
	struct contigfs_attr attr;
	int err = contigfs_dir_lookup(&fs, parent, name_of(number), &attr);
	bool intact = true;

	if (err || attr.lost) {
		assert_true(!err || err == -EIO);
		return false;
	}
	for (u32 block = 0; block < FILE_BLOCKS; block++) {
		s64 stamp = rig_read(data_of(attr.ino), block);

		if (stamp == -EIO)
			intact = false;
		else
			assert_int_equal(stamp, block ? number + 1 : 0);
	}
	return intact;
}

static u32 count_intact(void)
{
	struct contigfs_attr attr;
	u32 intact = 0;

	if (contigfs_dir_lookup(&fs, ROOT, name_of(0), &attr))
		return 0;
	for (u32 i = 0; i < FILES; i++)
		intact += is_intact(attr.ino, i);
	return intact;
}

/* How many ranges of this kind the scrub reports. */
static u32 count_scrubbed(enum contigfs_kind kind)
{
	struct contigfs_scrub scrub = { .fs = &fs };
	u64 last = 0;
	u32 count = 0;

	while (!scrub.done) {
		assert_int_equal(contigfs_scrub_step(rig.pool, &scrub), 0);
		if (scrub.damaged && FIELD_GET(CONTIGFS_RANGE_KIND, scrub.range) == kind)
			count += xchg(&last, scrub.range) != scrub.range;
	}
	return count;
}

static void remove_if_named(u64 parent, u32 number)
{
	struct contigfs_attr attr;

	if (contigfs_dir_lookup(&fs, parent, name_of(number), &attr))
		return;
	assert_int_equal((S_ISDIR(attr.mode) ? contigfs_ns_rmdir : contigfs_ns_unlink)
			 (&fs, parent, name_of(number), now), 0);
	assert_int_equal(contigfs_inode_load(&fs, attr.ino, &attr), 0);
	if (!attr.nlink)
		assert_int_equal(contigfs_inode_delete(&fs, attr.ino), 0);
}

/* Makes files beside the old ones, sees that they last, and removes all that has a name. */
static void work_goes_on(void)
{
	u32 intact = count_intact();
	struct contigfs_attr attr;
	u64 parent;

	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
	assert_int_equal(contigfs_orphans_recover(&fs), 0);
	parent = contigfs_dir_lookup(&fs, ROOT, name_of(0), &attr) ? create(ROOT, 0, S_IFDIR) : dir;
	for (u32 i = FILES; i < 2 * FILES; i++)
		create_file(i % 2 ? parent : ROOT, i);
	close_fs();

	open_fs(0);
	if (parent == dir)
		assert_int_equal(count_intact(), intact);
	for (u32 i = FILES; i < 2 * FILES; i++)
		assert_true(is_intact(i % 2 ? parent : ROOT, i));
	assert_int_equal(contigfs_ns_rmdir(&fs, ROOT, name_of(0), now), -ENOTEMPTY);
	for (u32 i = 0; i < 2 * FILES; i++)
		remove_if_named(parent, i);
	remove_if_named(ROOT, 0);
	assert_int_equal(contigfs_inode_load(&fs, parent, &attr), -ESTALE);
	close_fs();
}

static void the_header_costs_no_file(void **state)
{
	lose(CONTIGFS_KIND_SUPER, 0, 0);
	assert_int_equal(count_intact(), FILES);
	assert_int_equal(count_scrubbed(CONTIGFS_KIND_SUPER), 1);
	work_goes_on();
}

static void the_bitmap_costs_no_file(void **state)
{
	lose(CONTIGFS_KIND_BITMAP, 0, 0);
	assert_int_equal(count_intact(), FILES);
	work_goes_on();
}

static void the_first_inodes_cost_no_directory(void **state)
{
	lose(CONTIGFS_KIND_INODES, 0, 0);
	/* The block also held the root, the directory and an orphan. */
	assert_int_equal(count_intact(), FILES - (CONTIGFS_INODES_PER_BLOCK - 3));
	assert_int_equal(count_scrubbed(CONTIGFS_KIND_INODES), 1);
	work_goes_on();
}

static void inodes_on_the_orphan_list_cost_only_themselves(void **state)
{
	for (u32 i = 1; i < ARRAY_SIZE(orphans); i++) {
		populate();
		damage(rig_address(TABLE_RANGE, (orphans[i] - 1) / CONTIGFS_INODES_PER_BLOCK));
		assert_int_equal(count_intact(), FILES - (CONTIGFS_INODES_PER_BLOCK - 1));
		work_goes_on();
		rig_teardown(state);
	}
}

static void a_lost_inode_can_be_started_afresh(void **state)
{
	static const char value[200];
	struct contigfs_xattr xattr = { "user.new", value, sizeof(value) };
	struct contigfs_attr attr;

	lose(CONTIGFS_KIND_INODES, 0, 1);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
	assert_int_equal(contigfs_dir_lookup(&fs, dir, name_of(15), &attr), 0);
	assert_true(attr.lost);
	attr.size = 1;
	assert_int_equal(contigfs_truncate_begin(&fs, &attr, 0), -EIO);
	attr.size = 0;
	assert_int_equal(contigfs_truncate_begin(&fs, &attr, 0), 0);
	assert_int_equal(contigfs_truncate_finish(&fs, attr.ino), 0);
	assert_int_equal(contigfs_xattr_set(&fs, &attr, 0, &xattr, 0), 0);
	close_fs();

	open_fs(0);
	assert_int_equal(contigfs_dir_lookup(&fs, dir, name_of(15), &attr), 0);
	assert_false(attr.lost);
	assert_int_equal(rig_read(data_of(attr.ino), 1), 0);
	assert_false(is_intact(dir, 16));
	assert_int_equal(count_scrubbed(CONTIGFS_KIND_INODES), 1);
	close_fs();
}

static bool count_entry(void *context, const struct contigfs_dirent *entry)
{
	++*(u32 *)context;
	return true;
}

static void a_directory_leaf_costs_only_its_names(void **state)
{
	u32 listed = 0, errors = 0;

	lose(CONTIGFS_KIND_DIR, 2, 1);
	for (u64 pos = 0; pos < CONTIGFS_DIR_END_COOKIE;)
		errors += contigfs_dir_iterate(&fs, dir, &pos, count_entry, &listed) == -EIO;
	assert_int_equal(errors, 1);
	assert_in_range(listed, FILES - 18, FILES - 1);
	assert_int_equal(count_intact(), listed);
	assert_int_equal(count_scrubbed(CONTIGFS_KIND_DIR), 1);
	work_goes_on();
}

static void a_directory_outlives_its_top_block(void **state)
{
	for (u64 ino = ROOT; ino <= 2; ino++) {
		lose(CONTIGFS_KIND_DIR, ino, 0);
		work_goes_on();
		rig_teardown(state);
	}
}

static void xattrs_cost_no_data(void **state)
{
	lose(CONTIGFS_KIND_XATTR, 3, 0);
	assert_true(contigfs_xattrs_are_lost(&fs, 3));
	assert_false(contigfs_xattrs_are_lost(&fs, 2));
	assert_int_equal(count_intact(), FILES);
	work_goes_on();
}

static void a_scrub_names_just_the_files_of_a_lost_leaf(void **state)
{
	for (u32 file = FILES / 2; file < FILES; file += FILES / 2 - 1) {
		populate();
		lose_leaf(data_of(files[file]), FILE_BLOCKS - 1);
		assert_in_range(count_intact(), FILES - 20, FILES - 1);
		assert_int_equal(count_scrubbed(CONTIGFS_KIND_DATA), FILES - count_intact());
		work_goes_on();
		open_fs(0);
		assert_int_equal(count_scrubbed(CONTIGFS_KIND_DATA), 0);
		close_fs();
		rig_teardown(state);
	}
}

static void the_first_leaf_frees_no_number_that_was_in_use(void **state)
{
	populate();
	lose_leaf(SUPER_RANGE, 0);
	assert_int_equal(count_scrubbed(CONTIGFS_KIND_INODES), 1);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
	assert_true(create(ROOT, 1, S_IFIFO) > files[FILES - 1]);
	work_goes_on();
}

static void a_block_that_comes_back_has_lost_nothing(void **state)
{
	struct contigfs_attr attr = { .ino = 2, .atime.tv_sec = 1 };
	struct flash_txn txn;

	populate();
	/* To a reader, to a change of attributes, and to a write of data. A change may fail once. */
	for (int turn = 0; turn < 3; turn++) {
		rig.machine.disks[0].unreadable = rig_address(TABLE_RANGE, 0);
		close_fs();
		open_fs(0);
		assert_true(count_intact() < FILES);
		rig.machine.disks[0].unreadable = U64_MAX;
		if (turn == 0)
			msleep(2000);
		if (turn == 1 && contigfs_inode_store(&fs, &attr, CONTIGFS_SET_ATIME))
			assert_int_equal(contigfs_inode_store(&fs, &attr, CONTIGFS_SET_ATIME), 0);
		if (turn == 2) {
			assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
			assert_int_equal(contigfs_inode_account(&fs, &txn, &attr, 0, 0), 0);
			flash_txn_end(&txn);
		}
		assert_int_equal(count_intact(), FILES);
		close_fs();
		open_fs(0);
	}

	rig.machine.disks[0].unreadable = rig_address(contigfs_range(CONTIGFS_KIND_DIR, dir), 0);
	close_fs();
	open_fs(0);
	assert_false(is_intact(dir, 0));
	rig.machine.disks[0].unreadable = U64_MAX;
	if (contigfs_ns_link(&fs, dir, name_of(FILES), files[0], now))
		assert_int_equal(contigfs_ns_link(&fs, dir, name_of(FILES), files[0], now), 0);
	assert_int_equal(count_intact(), FILES);
	close_fs();
}

static void earlier_versions_are_kept_out_before_a_partial_directory_is_written(void **state)
{
	lose(CONTIGFS_KIND_DIR, 2, 0);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
	assert_int_equal(le64_to_cpu(rig.pool->super->incompat), 0);
	create(dir, FILES, S_IFIFO);
	contigfs_core_close(&fs);
	rig_crash();
	open_fs(FLASH_OPEN_READONLY);
	assert_int_equal(le64_to_cpu(rig.pool->super->incompat), FLASH_INCOMPAT_LOSSES);
	close_fs();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(the_header_costs_no_file),
		rig_test(the_bitmap_costs_no_file),
		rig_test(the_first_inodes_cost_no_directory),
		rig_test(inodes_on_the_orphan_list_cost_only_themselves),
		rig_test(a_lost_inode_can_be_started_afresh),
		rig_test(a_directory_leaf_costs_only_its_names),
		rig_test(a_directory_outlives_its_top_block),
		rig_test(xattrs_cost_no_data),
		rig_test(a_scrub_names_just_the_files_of_a_lost_leaf),
		rig_test(the_first_leaf_frees_no_number_that_was_in_use),
		rig_test(a_block_that_comes_back_has_lost_nothing),
		rig_test(earlier_versions_are_kept_out_before_a_partial_directory_is_written),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
