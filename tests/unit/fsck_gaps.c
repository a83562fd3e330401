// SPDX-License-Identifier: GPL-2.0-only
/* After fsck, a block that may have held data never reads as zeros, however little is known. */
#include "check.h"
#include "private.h"
#include "rig.h"

#define INO		2
#define DATA		contigfs_range(CONTIGFS_KIND_DATA, INO)
#define STRIDE		((u64)SZ_1M)	/* from one written block of a sparse file to the next */
#define PLACES		500		/* its written blocks, which fill several leaves */
#define SIZE		(PLACES * STRIDE)
#define MIDDLE		(SIZE / 2)
#define JOURNAL_BLOCKS	64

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

/* Twice, so that neither checkpoint can stand in for a node that is damaged next. */
static void settle(void)
{
	for (int i = 0; i < 2; i++) {
		unmount_pool();
		mount_pool();
	}
}

static void make_pool(u64 blocks, u32 segment_blocks)
{
	rig_make((u64[]){ blocks, 0 }, (struct flash_format_options){
		.segment_blocks = segment_blocks, .journal_blocks = JOURNAL_BLOCKS,
		.dirty_nodes = 64 });
	assert_int_equal(contigfs_core_format(rig.pool, &(struct contigfs_attr){}), 0);
	rig_close();
	mount_pool();
}

static void account(u64 ino, s64 added, u64 end)
{
	struct contigfs_attr attr = { .ino = ino, .size = end * PAGE_SIZE };
	struct flash_txn txn;

	assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
	assert_int_equal(contigfs_inode_account(&fs, &txn, &attr, CONTIGFS_SET_GROW, added), 0);
	flash_txn_end(&txn);
}

/* Its name is its inode number. It gets fewer than @count blocks only if the pool is full. */
static void add_file(u64 ino, u64 count, u64 stride)
{
	struct contigfs_new_inode new = { .attr.mode = S_IFREG };
	char text[24];
	struct contigfs_name name = { text, sprintf(text, "%llu", ino) };
	u64 done = 0;

	assert_int_equal(contigfs_ns_create(&fs, CONTIGFS_ROOT_INO, &name, &new), 0);
	assert_int_equal(new.attr.ino, ino);
	while (done < count &&
	       !rig_write(contigfs_range(CONTIGFS_KIND_DATA, ino), done * stride, 1, 1))
		done++;
	account(ino, done, done * stride);
}

static void make_sparse_file(void)
{
	make_pool(SZ_32K, 64);
	add_file(INO, PLACES, STRIDE);
	settle();
}

static struct flash_place locate(u64 range, u64 block, u32 level)
{
	struct flash_logical logical = { range, block };
	struct flash_place place;

	assert_int_equal(flash_map_locate(rig.pool, logical, level, &place), 0);
	return place;
}

static void erase(u64 address)
{
	sim_media_write(&rig.machine.disks[0].media, address, NULL, true);
}

static void unmount_and_erase(u64 address)
{
	unmount_pool();
	erase(address);
}

static void unmount_and_erase_with_summaries(u64 address)
{
	struct flash_layout layout = rig.pool->members[0].layout;

	unmount_and_erase(address);
	for (u64 block = layout.summaries; block < layout.first_segment; block++)
		erase(block);
}

static struct check_result run_fsck(void)
{
	struct check_options options = { .repair = true };
	struct check_result result;
	size_t len;

	free(report);
	options.report = open_memstream(&report, &len);
	if (check_pool(rig.machine.devices, 1, &options, &result, &rig.why))
		fail_msg("%s", rig.why.text);
	fclose(options.report);
	return result;
}

static void mount_if_clean(void)
{
	if (run_fsck().problems)
		fail_msg("%s", report);
	mount_pool();
}

static u64 look_up(u64 dir, const char *text)
{
	struct contigfs_name name = { text, strlen(text) };
	struct contigfs_attr attr;

	assert_int_equal(contigfs_dir_lookup(&fs, dir, &name, &attr), 0);
	return attr.ino;
}

/* The file must be named in the pool's list, and a second run must find nothing. */
static void repair(void)
{
	struct check_result result = run_fsck();
	const char *list = strrchr(result.list, '/');
	static struct page page;
	u64 ino;

	assert_non_null(list++);
	mount_if_clean();
	ino = look_up(look_up(CONTIGFS_ROOT_INO, "lost+found"), list);
	assert_int_equal(flash_read_sync(rig.pool, contigfs_range(CONTIGFS_KIND_DATA, ino), 0,
					 &(struct flash_read_block){ &page }, 1), 0);
	assert_non_null(memmem(&page, sizeof(page), "Lost: /2: ", 10));
}

static bool is_in(const struct flash_place *leaf, u64 range, u64 block)
{
	struct flash_logical logical = { range, block };

	return !flash_logical_before(logical, leaf->low) &&
	       flash_logical_before(logical, leaf->high);
}

static void expect_data_lost_in(const struct flash_place *leaf)
{
	for (u64 block = 0; block < SIZE; block += STRIDE)
		assert_int_equal(rig_read(DATA, block), is_in(leaf, DATA, block) ? -EIO : 1);
	assert_int_equal(rig_read(DATA, SIZE), 0);
}

/* Leaves the pool repaired and mounted. */
static struct flash_place lose_leaf_without_trace(u64 block)
{
	struct flash_place leaf;

	make_sparse_file();
	leaf = locate(DATA, block, 0);
	unmount_and_erase_with_summaries(leaf.address);
	repair();
	return leaf;
}

static void a_leaf_that_leaves_no_trace_reads_as_errors(void **state)
{
	for (u64 place = MIDDLE; place < SIZE; place += MIDDLE - 1) {
		struct flash_place leaf = lose_leaf_without_trace(place);

		expect_data_lost_in(&leaf);
		for (u64 hole = 1; hole < SIZE; hole += STRIDE)
			assert_int_equal(rig_read(DATA, hole), is_in(&leaf, DATA, hole) ? -EIO : 0);
		assert_int_equal(rig_read(DATA + 100, 0), 0);
		unmount_pool();
		rig_teardown(state);
	}
}

/* Version 1.0.0 knows no feature bit and no flag of a leaf, but it compares these checksums. */
static void the_first_release_can_read_all_but_the_gap(void **state)
{
	struct flash_disk_node node;
	struct flash_place gap;

	lose_leaf_without_trace(MIDDLE);
	assert_int_equal(rig_write(DATA, MIDDLE, 1, 2), 0);
	settle();
	assert_int_equal(le64_to_cpu(rig.pool->super->incompat), 0);
	assert_int_not_equal(le64_to_cpu(rig.pool->super->ro_compat), 0);
	gap = locate(DATA, MIDDLE, 0);
	sim_media_read(&rig.machine.disks[0].media, gap.address, &node);
	assert_int_not_equal(le32_to_cpu(node.header.crc), gap.crc);
	unmount_pool();
}

static void a_gap_ends_where_it_is_rewritten_or_removed(void **state)
{
	for (int deleting = 0; deleting < 2; deleting++) {
		struct contigfs_attr attr = { .ino = INO };

		lose_leaf_without_trace(MIDDLE);
		assert_int_equal(rig_write(DATA, MIDDLE, 1, 2), 0);
		account(INO, 1, 0);
		rig_trim(DATA, MIDDLE + 1, MIDDLE + 2);
		unmount_pool();
		mount_if_clean();
		assert_int_equal(rig_read(DATA, MIDDLE), 2);
		assert_int_equal(rig_read(DATA, MIDDLE + 1), 0);
		assert_int_equal(rig_read(DATA, MIDDLE + 2), -EIO);

		if (deleting)
			assert_int_equal(contigfs_ns_unlink(&fs, CONTIGFS_ROOT_INO,
							    &(struct contigfs_name){ "2", 1 },
							    (struct timespec64){}) ?:
					 contigfs_inode_delete(&fs, INO), 0);
		else
			assert_int_equal(contigfs_truncate_begin(&fs, &attr, 0) ?:
					 contigfs_truncate_finish(&fs, INO), 0);
		assert_int_equal(rig_read(DATA, MIDDLE + 2), 0);
		unmount_pool();
		mount_if_clean();
		assert_int_equal(le64_to_cpu(rig.pool->super->ro_compat), 0);
		unmount_pool();
		rig_teardown(state);
	}
}

static void a_gap_outlasts_damage_to_its_leaf_or_the_root(void **state)
{
	for (u32 level = 0; level < 2; level++) {
		struct flash_place leaf = lose_leaf_without_trace(MIDDLE);

		settle();
		unmount_and_erase_with_summaries(locate(DATA, MIDDLE, level).address);
		repair();
		expect_data_lost_in(&leaf);
		unmount_pool();
		rig_teardown(state);
	}
}

static void a_gap_outlasts_the_inode(void **state)
{
	struct flash_place leaf = lose_leaf_without_trace(MIDDLE);

	unmount_and_erase(rig_address(TABLE_RANGE, 0));
	repair();
	expect_data_lost_in(&leaf);
	unmount_pool();
}

static void a_repair_that_keeps_a_gap_can_be_interrupted(void **state)
{
	bool was_cut = true;

	for (u32 writes = 1; was_cut; writes++) {
		struct check_result result;
		struct flash_place leaf;

		make_sparse_file();
		leaf = locate(DATA, MIDDLE, 0);
		unmount_and_erase_with_summaries(leaf.address);
		rig.machine.counted = REQ_OP_WRITE;
		rig.machine.ios_until_cut = writes;
		check_pool(rig.machine.devices, 1, &(struct check_options){ .repair = true },
			   &result, &rig.why);
		was_cut = xchg(&rig.machine.off, false);
		rig.machine.ios_until_cut = 0;
		run_fsck();
		mount_if_clean();
		expect_data_lost_in(&leaf);
		unmount_pool();
		rig_teardown(state);
	}
}

/* Summaries name a block that was punched, but none that an earlier repair has marked as lost. */
static void a_punched_block_does_not_pass_for_a_missing_one(void **state)
{
	for (u64 punched = 1; punched <= 2; punched++) {
		struct flash_place leaf;
		u64 address;

		make_sparse_file();
		address = rig_address(DATA, MIDDLE);
		for (u64 i = 1; i <= punched; i++)
			assert_int_equal(rig_write(DATA, MIDDLE + i, 1, 1), 0);
		rig_trim(DATA, MIDDLE + 1, MIDDLE + 1 + punched);
		/* GC forgets the block's owner in the same way, when it reuses the segment. */
		mutex_lock(&rig.pool->txn_lock);
		flash_summary_note(rig.pool, address, (struct flash_owner){}, 1);
		mutex_unlock(&rig.pool->txn_lock);
		unmount_and_erase(address);
		repair();

		settle();
		leaf = locate(DATA, MIDDLE, 0);
		unmount_and_erase(leaf.address);
		repair();
		expect_data_lost_in(&leaf);
		unmount_pool();
		rig_teardown(state);
	}
}

static void a_full_pool_keeps_the_gaps_of_many_files(void **state)
{
	struct contigfs_attr filler = { .ino = 301 };
	const u64 last = filler.ino - 1;
	struct check_result result;
	struct flash_place leaf;

	make_pool(SZ_4K, 16);
	for (u64 ino = INO; ino <= last; ino++)
		add_file(ino, 1, STRIDE);
	add_file(filler.ino, U64_MAX, 1);
	settle();
	leaf = locate(DATA + last / 2, 0, 0);
	unmount_and_erase_with_summaries(leaf.address);

	/* In so small a pool, the new leaves take the room that the list of losses needs. */
	assert_int_equal(check_pool(rig.machine.devices, 1,
				    &(struct check_options){ .repair = true },
				    &result, &rig.why), -ENOSPC);
	mount_pool();
	assert_int_equal(contigfs_truncate_begin(&fs, &filler, 0) ?:
			 contigfs_truncate_finish(&fs, filler.ino), 0);
	unmount_pool();
	assert_int_equal(run_fsck().losses, leaf.high.range - leaf.low.range);
	mount_if_clean();
	for (u64 range = DATA; range <= DATA + last - INO; range++)
		assert_int_equal(rig_read(range, 0), is_in(&leaf, range, 0) ? -EIO : 1);
	unmount_pool();
}

static void commit_and_crash(void)
{
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	contigfs_core_close(&fs);
	rig_crash();
}

static void reserve_and_crash(u64 block, u64 end, u64 holes)
{
	struct flash_txn txn;
	u64 added = 0;

	while (block < end) {
		assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
		assert_int_equal(flash_reserve(&txn, DATA, &block, end, &added), 0);
		flash_txn_end(&txn);
	}
	assert_int_equal(added, holes);
	account(INO, holes, 0);
	commit_and_crash();
}

/* The record of a reservation covers the blocks that were there, as well as the holes. */
static void a_replayed_reservation_does_not_cover_missing_data(void **state)
{
	struct flash_place leaf;
	u64 root;

	make_pool(SZ_32K, 64);
	add_file(INO, 1000, 1);
	settle();
	root = locate(DATA, 0, 1).address;
	leaf = locate(DATA, 500, 0);
	reserve_and_crash(0, 1001, 1);
	rig_damage(root);
	erase(leaf.address);
	repair();
	for (u64 block = 0; block < 1000; block++)
		assert_int_equal(rig_read(DATA, block), is_in(&leaf, DATA, block) ? -EIO : 1);
	unmount_pool();
}

/* All blocks share a segment, so only the inode could tell the punched leaf from the others. */
static void a_damaged_inode_does_not_refute_its_leaves(void **state)
{
	struct flash_place leaf;
	struct flash_layout layout;
	u64 table;

	make_pool(SZ_256K, 2048);
	add_file(INO, 2000, 1);
	settle();
	leaf = locate(DATA, 1000, 0);
	rig_trim(DATA, leaf.low.block, leaf.high.block);
	account(INO, (s64)(leaf.low.block - leaf.high.block), 0);
	settle();
	table = rig_address(TABLE_RANGE, 0);
	layout = rig.pool->members[0].layout;
	unmount_and_erase(locate(DATA, 0, 1).address);
	erase(table);
	for (u64 block = layout.summaries - JOURNAL_BLOCKS; block < layout.summaries; block++)
		erase(block);
	repair();
	for (u64 block = 0; block < 2000; block++)
		assert_true(is_in(&leaf, DATA, block) || rig_read(DATA, block));
	unmount_pool();
}

/* The block's checksum stays right. */
static void edit_inode(size_t offset, u64 value, size_t len)
{
	struct contigfs_disk_inode_block *inodes;
	__le64 bytes = cpu_to_le64(value);
	struct flash_meta *meta;
	struct flash_txn txn;

	assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
	assert_int_equal(flash_meta_get(rig.pool, TABLE_RANGE, 0, &meta), 0);
	inodes = meta->data;
	memcpy((void *)&inodes->inodes[INO - 1] + offset, &bytes, len);
	flash_meta_dirty(&txn, meta);
	flash_meta_put(meta);
	flash_txn_end(&txn);
}

#define set_field(field, value) \
	edit_inode(offsetof(struct contigfs_disk_inode, field), value, \
		   sizeof_field(struct contigfs_disk_inode, field))

static void a_flawed_inode_still_tells_where_its_file_ends(void **state)
{
	struct flash_place leaf;

	make_sparse_file();
	set_field(atime.nanoseconds, NSEC_PER_SEC);
	settle();
	leaf = locate(DATA, SIZE, 0);
	unmount_and_erase(leaf.address);
	repair();
	expect_data_lost_in(&leaf);
	unmount_pool();
}

static void a_replayed_reservation_does_not_cover_a_kept_gap(void **state)
{
	struct flash_place leaf = lose_leaf_without_trace(MIDDLE);
	u64 root;

	settle();
	root = locate(DATA, 0, 1).address;
	reserve_and_crash(MIDDLE, MIDDLE + 1, 1);
	rig_damage(root);
	repair();
	expect_data_lost_in(&leaf);
	unmount_pool();
}

static void a_gap_outlasts_an_impossible_size(void **state)
{
	struct flash_place leaf = lose_leaf_without_trace(MIDDLE);

	set_field(size, U64_MAX);
	unmount_pool();
	run_fsck();
	mount_if_clean();
	expect_data_lost_in(&leaf);
	unmount_pool();
}

static void a_gap_that_its_inode_does_not_expect_is_named(void **state)
{
	lose_leaf_without_trace(MIDDLE);
	set_field(has_gaps, 0);
	unmount_pool();
	repair();
	unmount_pool();
}

static struct contigfs_attr remembered;

static bool recall(struct contigfs_core *core, struct contigfs_attr *attr)
{
	if (attr->ino != INO)
		return false;
	*attr = remembered;
	return true;
}

static void a_gap_outlasts_an_inode_that_a_mount_writes_again(void **state)
{
	struct flash_place leaf = lose_leaf_without_trace(MIDDLE);

	assert_int_equal(contigfs_inode_load(&fs, INO, &remembered), 0);
	unmount_and_erase(rig_address(TABLE_RANGE, 0));
	mount_pool();
	fs.recall = recall;
	assert_int_equal(contigfs_inode_store(&fs, &remembered, CONTIGFS_SET_ATIME), 0);
	settle();
	unmount_and_erase(locate(DATA, MIDDLE, 0).address);
	run_fsck();
	mount_if_clean();
	expect_data_lost_in(&leaf);
	unmount_pool();
}

/* The journal loses a write to a hole, so any hole may have been data. The pool is left closed. */
static void lose_journal_block(u64 places)
{
	u64 position;

	make_pool(SZ_32K, 64);
	add_file(INO, places, STRIDE);
	settle();
	position = rig.pool->journal.head;
	assert_int_equal(rig_write(DATA, 1, 1, 1), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	account(INO, 1, 0);
	position = flash_journal_address(rig.pool, position);
	commit_and_crash();
	erase(position);
}

/* The generation of the leaf that takes @block. */
static u64 written_in(u64 block)
{
	struct flash_disk_node node;

	sim_media_read(&rig.machine.disks[0].media, locate(DATA, block, 0).address, &node);
	return le64_to_cpu(node.header.generation);
}

/* A checkpoint has room for only so many nodes. */
static void a_gap_over_many_leaves_takes_several_checkpoints(void **state)
{
	const u64 places = 12000;
	struct check_result result;

	for (u32 writes = 60; writes < 400; writes += 110) {
		lose_journal_block(places);
		rig.machine.counted = REQ_OP_WRITE;
		rig.machine.ios_until_cut = writes;
		check_pool(rig.machine.devices, 1, &(struct check_options){ .repair = true },
			   &result, &rig.why);
		rig.machine.off = false;
		rig.machine.ios_until_cut = 0;
		run_fsck();
		mount_if_clean();
		for (u64 block = 0; block < places * STRIDE; block += 50 * STRIDE) {
			assert_int_equal(rig_read(DATA, block), 1);
			assert_int_equal(rig_read(DATA, block + 1), -EIO);
		}
		assert_true(written_in(places * STRIDE - 1) > written_in(1));
		unmount_pool();
		rig_teardown(state);
	}
}

/* Returns whether the pool can be mounted read-only. If so, no block that was lost is a hole. */
static bool mounts_without_zeros(u64 places)
{
	const char *why;
	int err;

	if (rig_open(FLASH_OPEN_READONLY))
		return false;
	err = contigfs_core_open(&fs, rig.pool, &why);
	if (err) {
		assert_non_null(strstr(why, "run fsck.contigfs"));
		rig_close();
		return false;
	}
	for (u64 block = 0; block < places * STRIDE; block += 50 * STRIDE)
		assert_int_equal(rig_read(DATA, block + 1), -EIO);
	unmount_pool();
	return true;
}

static void an_interrupted_repair_shows_no_zeros(void **state)
{
	const u64 places = 12000;
	struct check_result result;
	bool finished = false;

	for (u32 writes = 20; !finished; writes += 20) {
		lose_journal_block(places);
		rig.machine.counted = REQ_OP_WRITE;
		rig.machine.ios_until_cut = writes;
		check_pool(rig.machine.devices, 1, &(struct check_options){ .repair = true },
			   &result, &rig.why);
		finished = !rig.machine.off;
		rig.machine.off = false;
		rig.machine.ios_until_cut = 0;
		assert_true(mounts_without_zeros(places) || !finished);
		rig_teardown(state);
	}
}

static void a_replay_ends_any_number_of_kept_leaves(void **state)
{
	struct contigfs_attr attr = { .ino = INO };
	struct flash_gap gap;

	lose_journal_block(2000);
	repair();
	assert_int_equal(contigfs_truncate_begin(&fs, &attr, 0) ?:
			 contigfs_truncate_finish(&fs, INO), 0);
	commit_and_crash();
	mount_pool();
	assert_int_equal(flash_next_gap(rig.pool, 0, 0, &gap), -ENOENT);
	unmount_pool();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_leaf_that_leaves_no_trace_reads_as_errors),
		rig_test(the_first_release_can_read_all_but_the_gap),
		rig_test(a_gap_ends_where_it_is_rewritten_or_removed),
		rig_test(a_gap_outlasts_damage_to_its_leaf_or_the_root),
		rig_test(a_gap_outlasts_the_inode),
		rig_test(a_repair_that_keeps_a_gap_can_be_interrupted),
		rig_test(a_punched_block_does_not_pass_for_a_missing_one),
		rig_test(a_full_pool_keeps_the_gaps_of_many_files),
		rig_test(a_replayed_reservation_does_not_cover_missing_data),
		rig_test(a_damaged_inode_does_not_refute_its_leaves),
		rig_test(a_flawed_inode_still_tells_where_its_file_ends),
		rig_test(a_replayed_reservation_does_not_cover_a_kept_gap),
		rig_test(a_gap_outlasts_an_impossible_size),
		rig_test(a_gap_that_its_inode_does_not_expect_is_named),
		rig_test(a_gap_outlasts_an_inode_that_a_mount_writes_again),
		rig_test(a_gap_over_many_leaves_takes_several_checkpoints),
		rig_test(an_interrupted_repair_shows_no_zeros),
		rig_test(a_replay_ends_any_number_of_kept_leaves),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
