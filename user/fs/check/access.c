// SPDX-License-Identifier: GPL-2.0-only
/* Reading and changing blocks and records that may hold anything. */
#include "checker.h"

#define STEP_BLOCKS	256

bool next_range(struct checker *checker, u64 *range)
{
	int err;

	if (checker->error || *range >= FLASH_RANGE_LIMIT)
		return false;
	err = flash_next_range(checker->pool, range);
	return err != -ENOENT && succeeded(checker, err);
}

bool next_extent_before(struct checker *checker, u64 range, u64 block, u64 end,
			struct flash_extent *extent)
{
	int err;

	if (checker->error || block >= end)
		return false;
	err = flash_next_extent(checker->pool, range, block, end, extent);
	return err != -ENOENT && succeeded(checker, err);
}

bool next_extent(struct checker *checker, u64 range, u64 block, struct flash_extent *extent)
{
	return next_extent_before(checker, range, block, FLASH_RANGE_BLOCKS, extent);
}

/* This avoids next_extent(), which would measure the whole extent for each of its blocks. */
bool next_block(struct checker *checker, u64 range, u64 *block)
{
	struct flash_logical logical = { range, *block }, end = { range, FLASH_RANGE_BLOCKS };
	struct flash_entry entry;
	int found = checker->error ?: flash_map_next(checker->pool, &logical, end, &entry, 1);

	if (!succeeded(checker, found) || !found)
		return false;
	*block = logical.block;
	return true;
}

u64 count_blocks(struct checker *checker, u64 range)
{
	struct flash_extent extent = {};
	u64 count = 0;

	while (next_extent(checker, range, extent.block + extent.count, &extent))
		if (extent.state != FLASH_UNKNOWN)
			count += extent.count;
	return count;
}

u64 written_end(struct checker *checker, u64 range)
{
	struct flash_extent extent = {};
	u64 end = 0;

	while (next_extent(checker, range, extent.block + extent.count, &extent))
		if (extent.state != FLASH_RESERVED && extent.block < CONTIGFS_RANGE_BLOCKS)
			end = min(extent.block + extent.count, CONTIGFS_RANGE_BLOCKS);
	return end;
}

static bool begin(struct checker *checker, struct contigfs_op *op)
{
	contigfs_op_init(op, &checker->fs);
	return !checker->error && succeeded(checker, repair_txn_begin(&checker->repair, &op->txn));
}

/* An error fails the pool, so that a half-made change never becomes durable. */
static void finish(struct checker *checker, struct contigfs_op *op, int err)
{
	if (!succeeded(checker, err))
		flash_fail(checker->pool, err, "cannot complete a step of the repair");
	repair_txn_end(&checker->repair, &op->txn);
	contigfs_op_end(op, 0);
}

u64 drop_blocks(struct checker *checker, u64 range, u64 block, u64 end)
{
	struct contigfs_op op;
	u64 dropped = 0;

	while (next_block(checker, range, &block) && block < end && begin(checker, &op))
		finish(checker, &op, flash_trim(&op.txn, range, &block, end, &dropped));
	return dropped;
}

void drop_gaps(struct checker *checker, u64 range, u64 block, u64 end)
{
	struct flash_extent extent;
	struct contigfs_op op;
	u64 dropped = 0;

	while (next_extent_before(checker, range, block, end, &extent)) {
		block = extent.block + extent.count;
		while (extent.state == FLASH_UNKNOWN && extent.block < block && begin(checker, &op))
			finish(checker, &op,
			       flash_trim(&op.txn, range, &extent.block, block, &dropped));
	}
}

void mark_lost(struct checker *checker, u64 ino, u64 block, u64 end)
{
	struct flash_logical logical = { contigfs_range(CONTIGFS_KIND_DATA, ino), block };
	struct flash_entry mark = flash_entry_make(FLASH_LOST, 0, 0, NAMED_MARK);
	struct contigfs_op op;

	while (logical.block < end && begin(checker, &op)) {
		int err = 0;

		for (u64 stop = min(end, logical.block + STEP_BLOCKS); logical.block < stop && !err;
		     logical.block++)
			err = flash_change_set(checker->pool, logical, mark);
		finish(checker, &op, err);
	}
}

bool read_block(struct checker *checker, u64 range, u64 block, void *copy)
{
	struct flash_meta *meta;
	bool sound;
	int err;

	err = checker->error ?: flash_meta_get(checker->pool, range, block, &meta);
	if (err) {
		is_damage(checker, err);
		return false;
	}
	memcpy(copy, meta->data, CONTIGFS_BLOCK_SIZE);
	sound = !contigfs_block_flaw(&checker->fs, meta);
	flash_meta_put(meta);
	return sound;
}

static int store(struct contigfs_op *op, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len)
{
	struct flash_meta *meta;
	int err = contigfs_block_get(op, range, block, &meta);

	if (err == -ENOENT)
		err = contigfs_block_create(op, range, block, &meta);
	if (err)
		return err;
	memcpy(meta->data + offset, bytes, len);
	flash_meta_dirty(&op->txn, meta);
	return 0;
}

void write_bytes(struct checker *checker, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len)
{
	struct contigfs_op op;

	if (begin(checker, &op))
		finish(checker, &op, store(&op, range, block, offset, bytes, len));
}

void replace_block(struct checker *checker, u64 range, u64 block, const void *copy, size_t len)
{
	const size_t skip = sizeof(struct contigfs_block_header);
	struct contigfs_op op;

	if (begin(checker, &op))
		finish(checker, &op, contigfs_block_free(&op, range, block, block + 1) ?:
				     store(&op, range, block, skip, copy + skip, len - skip));
}

bool read_record(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	struct contigfs_disk_inode_block block;

	*disk = (struct contigfs_disk_inode){};
	if (!read_block(checker, TABLE_RANGE, (ino - 1) / CONTIGFS_INODES_PER_BLOCK, &block))
		return false;
	*disk = block.inodes[(ino - 1) % CONTIGFS_INODES_PER_BLOCK];
	return true;
}

void write_record(struct checker *checker, u64 ino, const struct contigfs_disk_inode *disk)
{
	size_t offset = offsetof(struct contigfs_disk_inode_block, inodes) +
			(ino - 1) % CONTIGFS_INODES_PER_BLOCK * sizeof(*disk);

	write_bytes(checker, TABLE_RANGE, (ino - 1) / CONTIGFS_INODES_PER_BLOCK, offset, disk,
		    sizeof(*disk));
}

void raise_change(struct contigfs_disk_inode *disk)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	disk->change = cpu_to_le64(max((u64)now.tv_sec * NSEC_PER_SEC + now.tv_nsec,
				       le64_to_cpu(disk->change) + 1));
}

struct known_inode *find_inode(struct checker *checker, u64 ino)
{
	return array_find(&checker->inodes, &ino, compare_first_u64);
}
