// SPDX-License-Identifier: GPL-2.0-only
/* Reading and changing blocks and records that may hold anything. */
#include "checker.h"

void array_grow(void **items, size_t count, size_t size)
{
	if (count && !is_power_of_2(count))
		return;
	*items = reallocarray(*items, count ? 2 * count : 1, size);
	if (!*items)
		platform_panic("out of memory");
}

bool succeeded(struct checker *checker, int err)
{
	if (!checker->error && err < 0)
		checker->error = err;
	return !checker->error;
}

bool is_damage(struct checker *checker, int err)
{
	if (err == -EUCLEAN || err == -EIO || err == -ENOENT)
		return succeeded(checker, flash_error(checker->pool));
	succeeded(checker, err);
	return false;
}

bool next_extent(struct checker *checker, u64 range, u64 block, struct flash_extent *extent)
{
	int err;

	if (checker->error || block >= FLASH_RANGE_BLOCKS)
		return false;
	err = flash_next_extent(checker->pool, range, block, FLASH_RANGE_BLOCKS, extent);
	return err != -ENOENT && succeeded(checker, err);
}

bool next_block(struct checker *checker, u64 range, u64 *block)
{
	struct flash_extent extent;

	if (!next_extent(checker, range, *block, &extent))
		return false;
	*block = extent.block;
	return true;
}

u64 count_blocks(struct checker *checker, u64 range)
{
	struct flash_extent extent = {};
	u64 count = 0;

	while (next_extent(checker, range, extent.block + extent.count, &extent))
		count += extent.count;
	return count;
}

u64 drop_blocks(struct checker *checker, u64 range, u64 block, u64 end)
{
	struct flash_txn txn;
	u64 dropped = 0;

	while (next_block(checker, range, &block) && block < end &&
	       succeeded(checker, flash_txn_begin(checker->pool, &txn, 0))) {
		succeeded(checker, flash_trim(&txn, range, &block, end, &dropped));
		flash_txn_end(&txn);
	}
	return dropped;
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

static int get_for_writing(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta)
{
	int err = contigfs_block_get(op, range, block, meta);

	if (err != -ENOENT)
		return err ?: contigfs_op_begin(op);
	op->new_blocks = 1;
	return contigfs_op_begin(op) ?: contigfs_block_create(op, range, block, meta);
}

void write_bytes(struct checker *checker, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len)
{
	struct flash_meta *meta = NULL;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, &checker->fs);
	err = checker->error ?: get_for_writing(&op, range, block, &meta);
	if (!err) {
		memcpy(meta->data + offset, bytes, len);
		flash_meta_dirty(&op.txn, meta);
	}
	succeeded(checker, contigfs_op_end(&op, err));
}

void read_record(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	struct contigfs_disk_inode_block block;

	if (read_block(checker, TABLE_RANGE, (ino - 1) / CONTIGFS_INODES_PER_BLOCK, &block))
		*disk = block.inodes[(ino - 1) % CONTIGFS_INODES_PER_BLOCK];
	else
		*disk = (struct contigfs_disk_inode){};
}

void write_record(struct checker *checker, u64 ino, const struct contigfs_disk_inode *disk)
{
	size_t offset = offsetof(struct contigfs_disk_inode_block, inodes) +
			(ino - 1) % CONTIGFS_INODES_PER_BLOCK * sizeof(*disk);

	write_bytes(checker, TABLE_RANGE, (ino - 1) / CONTIGFS_INODES_PER_BLOCK, offset, disk,
		    sizeof(*disk));
}

static int compare_ino(const void *key, const void *item)
{
	u64 wanted = *(const u64 *)key, ino = ((const struct known_inode *)item)->ino;

	return (wanted > ino) - (wanted < ino);
}

struct known_inode *find_inode(struct checker *checker, u64 ino)
{
	if (!checker->inodes.count)
		return NULL;
	return bsearch(&ino, checker->inodes.items, checker->inodes.count,
		       sizeof(struct known_inode), compare_ino);
}
