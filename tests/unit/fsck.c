// SPDX-License-Identifier: GPL-2.0-only
/* fsck must find each kind of damage, say what it is, and repair it at the least loss. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pool.h"
#include "check.h"
#include "sample.h"

#define PLACE(range, block, base, type, field) \
	{ range, block, (base) + offsetof(type, field), sizeof_field(type, field) }
#define SUPER(field)	PLACE(RANGE(SUPER, 0), 0, 0, struct contigfs_disk_super, field)
/* For those in the table's first block. */
#define INODE(ino, field) \
	PLACE(RANGE(INODES, 0), 0, 0, struct contigfs_disk_inode_block, inodes[(ino) - 1].field)
#define ONLY_ENTRY(field) \
	PLACE(RANGE(DIR, SAMPLE_SUBDIR), 0, offsetof(struct contigfs_disk_dir_node, items), \
	      struct contigfs_disk_dirent, field)
/* The block's copies on the device get a flipped bit. */
#define ROT(kind, ino, block)	{ RANGE(kind, ino), block, 0, 0 }

static const struct damage {
	const char *name;
	struct {
		u64 range, block;
		size_t offset, len;
	};
	u64 value;
	const char *expected;
	bool lossless;
} damages[] = {
	{ "inode count", SUPER(inode_count), 3, "there are 48 inodes, not 3", true },
	{ "hash seed", SUPER(hash_seed[0]), 3, "inode 2: the directory is not sound", true },
	{ "empty orphan list", SUPER(first_orphan), 0, "orphan list is broken", true },
	{ "circular orphan list", INODE(SAMPLE_ORPHAN, orphan_next), 7, "orphan list", true },
	{ "bitmap", { RANGE(BITMAP, 0), 0, 32, 1 }, 0xf0, "inode bitmap is wrong", true },
	{ "link count", INODE(SAMPLE_FILE, nlink), 7, "it has 1 links, not 7", true },
	{ "no links", INODE(SAMPLE_FILE, nlink), 0, "its state is impossible", true },
	{ "parent", INODE(SAMPLE_SUBDIR, parent), 1, "its parent is 2, not 1", true },
	{ "block count", INODE(SAMPLE_FILE, blocks), 9, "it has 3 blocks, not 9", true },
	{ "size", INODE(SAMPLE_FILE, size), 1, "data past its size", true },
	{ "time", INODE(SAMPLE_FILE, mtime.nanoseconds), ~0U, "times is impossible", true },
	{ "next block", INODE(SAMPLE_DIR, next_dir_block), 1, "not sound", true },
	{ "entry type", ONLY_ENTRY(type), 1, "has the wrong type", true },
	{ "entry cookie", ONLY_ENTRY(cookie), 400, "not sound", true },
	{ "stray block", { RANGE(DIR, SAMPLE_LAST), 5, 0, 1 }, 1, "1 stray block", true },
	{ "dangling entry", ONLY_ENTRY(ino), 999, "Lost: /lost+found/#4: its name", false },
	{ "directory loop", ONLY_ENTRY(ino), SAMPLE_DIR, "second name for directory 2", false },
	{ "file type", INODE(SAMPLE_FILE, mode), 0170000, "Lost: /dir/sub/file: its owner", false },
	{ "rotten header", ROT(SUPER, 0, 0), 0, "header is damaged", true },
	{ "rotten bitmap", ROT(BITMAP, 0, 0), 0, "inode bitmap is wrong", true },
	{ "rotten index", ROT(DIR, SAMPLE_DIR, 0), 0,
	  "inode 2: the directory is not sound", true },
	{ "rotten leaf", ROT(DIR, SAMPLE_SUBDIR, 0), 0,
	  "Lost: /dir/sub: a part of the dir", false },
	{ "rotten root", ROT(DIR, CONTIGFS_ROOT_INO, 0), 0,
	  "Lost: /lost+found/#2: its name", false },
	{ "rotten first inodes", ROT(INODES, 0, 0), 0, "Lost: /symlink: the whole file", false },
	{ "rotten last inodes", ROT(INODES, 0, 3), 0, "Lost: /last: its owner", false },
	{ "rotten xattrs", ROT(XATTR, SAMPLE_FILE, 0), 0,
	  "Lost: /dir/sub/file: its xattrs", false },
	{ "rotten target", ROT(SYMLINK, SAMPLE_SYMLINK, 0), 0, "Lost: /symlink: the whole", false },
	{ "rotten data", ROT(DATA, SAMPLE_FILE, 1), 0, "Lost: /dir/sub/file: bytes 4096 to 8191",
	  false },
};

static struct sample sample;
static struct page page, wanted;

static int read_block(u64 range, u64 block, struct page *to)
{
	return flash_read_sync(sample.fs.pool, range, block,
			       &(struct flash_read_block){ .page = to }, 1);
}

static void flip_bit(u64 block)
{
	sample_transfer(&sample, REQ_OP_READ, block, &page);
	page.bytes[100] ^= 4;
	sample_transfer(&sample, REQ_OP_WRITE, block, &page);
}

static void inflict(const struct damage *damage)
{
	__le64 value = cpu_to_le64(damage->value);

	assert_int_equal(sample_mount(&sample), 0);
	if (damage->len)
		sample_edit(&sample, damage->range, damage->block, damage->offset, &value,
			    damage->len);
	else
		assert_int_equal(read_block(damage->range, damage->block, &wanted), 0);
	sample_unmount(&sample);

	for (u64 block = 0; !damage->len && block < SAMPLE_BLOCKS; block++) {
		sample_transfer(&sample, REQ_OP_READ, block, &page);
		if (!memcmp(&page, &wanted, sizeof(page)))
			flip_bit(block);
	}
}

static char *run_fsck(bool repair, struct check_result *result)
{
	struct check_options options = { .repair = repair };
	struct flash_message why;
	char *report;
	size_t len;
	int err;

	options.report = open_memstream(&report, &len);
	err = check_pool(&sample.device, 1, &options, result, &why);
	fclose(options.report);
	if (err)
		fail_msg("%s%s", report, why.text);
	return report;
}

static void expect_clean(void)
{
	struct check_result result;
	char *report = run_fsck(false, &result);

	assert_string_equal(report, "");
	assert_int_equal(result.problems, 0);
	free(report);
}

static void expect_data(u64 ino, u64 block, char letter)
{
	assert_int_equal(read_block(contigfs_range(CONTIGFS_KIND_DATA, ino), block, &page), 0);
	assert_null(memchr_inv(&page, letter, sizeof(page)));
}

static void damage_is_repaired(void **state)
{
	const struct damage *damage = *state;
	struct check_result result;
	char *foretold, *done;

	sample_create(&sample);
	inflict(damage);
	foretold = run_fsck(false, &result);
	done = run_fsck(true, &result);
	if (!strstr(done, damage->expected))
		fail_msg("'%s' is not in:\n%s", damage->expected, done);
	assert_string_equal(foretold, done);
	assert_int_equal(!result.losses, damage->lossless);
	if (damage->lossless)
		assert_int_equal(result.inodes, SAMPLE_LAST);
	expect_clean();

	assert_int_equal(sample_mount(&sample), 0);
	assert_int_equal(contigfs_orphans_recover(&sample.fs), 0);
	expect_data(SAMPLE_FILE, 0, 'A');
	expect_data(SAMPLE_FILE, 2, 'C');
	expect_data(SAMPLE_LAST, 0, 'D');
	sample_unmount(&sample);
	expect_clean();
	sample_destroy(&sample);
	free(foretold);
	free(done);
}

/* With reserved blocks, which may lie past the end of a file. */
static void fill_pool(void)
{
	struct contigfs_attr attr = { .ino = SAMPLE_LAST };
	u64 block = 1;
	int err = 0;

	assert_int_equal(sample_mount(&sample), 0);
	while (!err) {
		struct flash_txn txn;
		u64 added = 0;

		assert_int_equal(flash_txn_begin(sample.fs.pool, &txn, 0), 0);
		err = flash_reserve(&txn, RANGE(DATA, SAMPLE_LAST), &block, SAMPLE_BLOCKS, &added);
		assert_int_equal(contigfs_inode_account(&sample.fs, &txn, &attr, 0, (s64)added), 0);
		flash_txn_end(&txn);
	}
	assert_int_equal(err, -ENOSPC);
	sample_unmount(&sample);
}

static void a_full_pool_is_repaired(void **state)
{
	struct check_result result;

	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		sample_create(&sample);
		if (damages[i].len)
			inflict(&damages[i]);
		fill_pool();
		if (!damages[i].len)
			inflict(&damages[i]);
		free(run_fsck(true, &result));
		assert_true(result.problems);
		expect_clean();

		assert_int_equal(sample_mount(&sample), 0);
		expect_data(SAMPLE_LAST, 0, 'D');
		if (result.used_blocks >= result.capacity)
			assert_int_equal(flash_claim(sample.fs.pool, 1), -ENOSPC);
		assert_int_equal(contigfs_orphans_recover(&sample.fs), 0);
		sample_unmount(&sample);
		sample_destroy(&sample);
	}
}

/* This reaches the flash controller's superblocks, journal, segment table and map as well. */
static void any_one_block_may_rot(void **state)
{
	unsigned int noticed = 0;
	struct check_result result;

	for (u64 block = 0; block < SAMPLE_BLOCKS; block++) {
		sample_create(&sample);
		sample_transfer(&sample, REQ_OP_READ, block, &page);
		if (memchr_inv(&page, 0, sizeof(page))) {
			flip_bit(block);
			free(run_fsck(true, &result));
			noticed += !!result.problems;
			expect_clean();
			assert_int_equal(sample_mount(&sample), 0);
			if (!result.problems)
				expect_data(SAMPLE_FILE, 1, 'B');
			sample_unmount(&sample);
		}
		sample_destroy(&sample);
	}
	assert_true(noticed > 20);
}

static void expect_report(const char *words)
{
	struct check_result result;
	char *report = run_fsck(true, &result);

	if (!strstr(report, words))
		fail_msg("'%s' is not in:\n%s", words, report);
	free(report);
	expect_clean();
}

static void every_name_of_a_file_is_listed(void **state)
{
	static const struct damage rot = { "data", ROT(DATA, SAMPLE_FILE, 1) };

	sample_create(&sample);
	assert_int_equal(sample_mount(&sample), 0);
	assert_int_equal(contigfs_ns_link(&sample.fs, CONTIGFS_ROOT_INO,
					  &(struct contigfs_name){ "a\nb", 3 }, SAMPLE_FILE,
					  (struct timespec64){}), 0);
	sample_unmount(&sample);
	inflict(&rot);
	expect_report("Lost: /a\\012b: bytes 4096 to 8191, which read as errors until they are rewritten\n"
		      "Lost: /dir/sub/file: bytes 4096 to 8191");
	sample_destroy(&sample);
}

static void a_block_that_gc_lost_is_named_once(void **state)
{
	struct flash_txn txn;

	sample_create(&sample);
	assert_int_equal(sample_mount(&sample), 0);
	assert_int_equal(flash_txn_begin(sample.fs.pool, &txn, 0), 0);
	assert_int_equal(flash_change_set(sample.fs.pool,
					  (struct flash_logical){ RANGE(DATA, SAMPLE_LAST) },
					  flash_entry_make(FLASH_LOST, 0, 0, 0)), 0);
	flash_txn_end(&txn);
	sample_unmount(&sample);
	expect_report("Lost: /last: bytes 0 to 4095");
	sample_destroy(&sample);
}

/* A pool of the first release has no note of the seed for name hashes. */
static void a_header_is_remade_without_the_note(void **state)
{
	struct check_result result;

	sample_create(&sample);
	assert_int_equal(sample_mount(&sample), 0);
	flash_set_note(sample.fs.pool, &(struct contigfs_disk_note){});
	sample_edit(&sample, RANGE(SUPER, 0), 0, 0, "rust", 4);
	sample_unmount(&sample);
	free(run_fsck(true, &result));
	assert_int_equal(result.losses, 0);
	assert_int_equal(result.inodes, SAMPLE_LAST);
	expect_clean();
	sample_destroy(&sample);
}

/* Version 1 of the ledger, as an interrupted repair leaves it, and later ones must read it. */
static void an_interrupted_repair_forbids_writing_until_it_is_finished(void **state)
{
	static const struct damage unfinished = { "bit", SUPER(ro_compat), 1 };
	static const u8 ledger[] = {
		1, [16] = SAMPLE_FILE, [24] = 1, [32] = 3, [40] = 2,
		[42] = SAMPLE_DIR, [66] = 7, 2, 'o', 'k',
	};
	struct contigfs_block_header header = { cpu_to_le32(CONTIGFS_MAGIC), 0,
						cpu_to_le64(RANGE(LEDGER, 0)) };

	sample_create(&sample);
	assert_int_equal(sample_mount(&sample), 0);
	header.fs_id = cpu_to_le64(sample.fs.fs_id);
	sample_edit(&sample, RANGE(LEDGER, 0), 0, 0, &header, sizeof(header));
	sample_edit(&sample, RANGE(LEDGER, 0), 0, sizeof(header), ledger, sizeof(ledger));
	sample_unmount(&sample);
	inflict(&unfinished);
	assert_int_equal(sample_mount(&sample), 0);
	assert_true(sample.fs.repairing && !sample.fs.can_write);
	sample_unmount(&sample);

	expect_report("interrupted; finishing it\nLost: /dir/ok: the whole file\n"
		      "Lost: /dir/sub/file: bytes 4096 to 12287");
	assert_int_equal(sample_mount(&sample), 0);
	assert_true(sample.fs.can_write);
	sample_unmount(&sample);
	sample_destroy(&sample);
}

static u32 device_checksum(void)
{
	u32 crc = ~0U;

	for (u64 block = 0; block < SAMPLE_BLOCKS; block++) {
		sample_transfer(&sample, REQ_OP_READ, block, &page);
		crc = crc32c(crc, &page, sizeof(page));
	}
	return crc;
}

static void expect_refusal(void)
{
	struct check_options options = { .repair = true };
	u32 before = device_checksum();
	struct check_result result;
	struct flash_message why;

	assert_int_equal(check_pool(&sample.device, 1, &options, &result, &why), -EOPNOTSUPP);
	assert_int_equal(device_checksum(), before);
	assert_int_equal(result.problems, 0);
}

static void unknown_features_leave_the_pool_unchanged(void **state)
{
	static const struct damage rot = { "data", ROT(DATA, SAMPLE_FILE, 1) };
	static const struct damage features[] = {
		{ "incompatible", SUPER(incompat), BIT_ULL(63) },
		{ "read-only", SUPER(ro_compat), BIT_ULL(63) },
		{ "version", SUPER(version), CONTIGFS_VERSION + 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		sample_create(&sample);
		inflict(&rot);
		inflict(&features[i]);
		expect_refusal();
		/* The flash controller would repair this as it opens the pool. */
		flip_bit(flash_super_address(0, 0));
		expect_refusal();
		sample_destroy(&sample);
	}
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(damages) + 7] = {
		cmocka_unit_test(any_one_block_may_rot),
		cmocka_unit_test(a_full_pool_is_repaired),
		cmocka_unit_test(every_name_of_a_file_is_listed),
		cmocka_unit_test(a_block_that_gc_lost_is_named_once),
		cmocka_unit_test(a_header_is_remade_without_the_note),
		cmocka_unit_test(an_interrupted_repair_forbids_writing_until_it_is_finished),
		cmocka_unit_test(unknown_features_leave_the_pool_unchanged),
	};

	for (size_t i = 0; i < ARRAY_SIZE(damages); i++)
		tests[i + 7] = (struct CMUnitTest){
			.name = damages[i].name,
			.test_func = damage_is_repaired,
			.initial_state = (void *)&damages[i],
		};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
