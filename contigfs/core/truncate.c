// SPDX-License-Identifier: GPL-2.0-only
/* Freeing a file's data, or what is left of a damaged directory, in bounded steps. */
#include "private.h"

/*
 * The first block to free, or FLASH_RANGE_BLOCKS if there is none. The caller has to say whether it
 * is @deleting, since a file without links may still be open.
 */
static u64 first_doomed(const struct contigfs_record *record, bool deleting)
{
	if (deleting)
		return S_ISREG(record->mode) || (S_ISDIR(record->mode) && record->size) ?
		       0 : FLASH_RANGE_BLOCKS;
	if (contigfs_record_is_truncating(record))
		return DIV_ROUND_UP_ULL(record->size, CONTIGFS_BLOCK_SIZE);
	return FLASH_RANGE_BLOCKS;
}

static int free_some(struct contigfs_op *op, u64 ino, bool deleting, u64 *block)
{
	struct contigfs_record record;
	enum contigfs_kind kind;
	u64 freed = 0;
	int err;

	err = contigfs_record_get(op, ino, &record);
	if (err)
		return err;
	*block = max(*block, first_doomed(&record, deleting));
	if (*block >= FLASH_RANGE_BLOCKS)
		return 0;
	err = contigfs_op_begin(op);
	if (err)
		return err;

	kind = S_ISDIR(record.mode) ? CONTIGFS_KIND_DIR : CONTIGFS_KIND_DATA;
	err = flash_trim(&op->txn, contigfs_range(kind, ino), block, FLASH_RANGE_BLOCKS, &freed);
	if (freed && kind == CONTIGFS_KIND_DATA)
		contigfs_record_add_blocks(op, &record, -(s64)freed);
	return err;
}

int contigfs_free_step(struct contigfs_core *fs, u64 ino, bool deleting, u64 *block)
{
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = free_some(&op, ino, deleting, block);
	/* A trim that stops half way leaves the inode consistent, so it need not fail the pool. */
	contigfs_op_end(&op, 0);
	return err ?: *block < FLASH_RANGE_BLOCKS;
}

int contigfs_free_data(struct contigfs_core *fs, u64 ino, bool deleting)
{
	u64 block = 0;
	int more;

	while ((more = contigfs_free_step(fs, ino, deleting, &block)) > 0)
		cond_resched();
	return more;
}

static int start_truncating(struct contigfs_op *op, const struct contigfs_attr *attr,
			    unsigned int mask)
{
	struct contigfs_disk_inode *disk;
	struct contigfs_orphan_move move;
	struct contigfs_record record;
	int err;

	err = contigfs_record_get(op, attr->ino, &record);
	if (err)
		return err;
	if (!S_ISREG(record.mode))
		return -EINVAL;
	if (record.state & CONTIGFS_STATE_LOST && attr->size)
		return -EIO;
	if (contigfs_record_is_truncating(&record) && attr->size > record.size)
		return -EBUSY;
	err = contigfs_orphan_prepare(op, &record, true, &move) ?: contigfs_op_begin(op);
	if (err)
		return err;

	contigfs_orphan_apply(op, &record, &move, record.nlink, true);
	contigfs_record_store(op, &record, attr, mask);
	disk = contigfs_record_lock(op, &record);
	disk->size = cpu_to_le64(attr->size);
	disk->state &= ~cpu_to_le16(CONTIGFS_STATE_LOST);
	contigfs_record_unlock(op);
	return 0;
}

int contigfs_truncate_begin(struct contigfs_core *fs, const struct contigfs_attr *attr,
			    unsigned int mask)
{
	struct contigfs_op op;
	int err;

	if (attr->size > CONTIGFS_MAX_FILE_SIZE)
		return -EFBIG;
	contigfs_op_init(&op, fs);
	err = contigfs_op_end(&op, start_truncating(&op, attr, mask));
	if (err != -EBUSY)
		return err;

	/* The new size would uncover blocks that an earlier truncation has yet to free. */
	err = contigfs_truncate_finish(fs, attr->ino);
	if (err)
		return err;
	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, start_truncating(&op, attr, mask));
}

/* Overwrites a block that is no hole, and waits. */
static int overwrite_block(struct contigfs_core *fs, u64 ino, u64 block, struct page *page)
{
	struct flash_write_block one = { .block = block, .page = page };
	struct flash_write write = {
		.range = contigfs_range(CONTIGFS_KIND_DATA, ino),
		.count = 1,
		.blocks = &one,
	};

	flash_write_submit(fs->pool, &write, FLASH_WAIT);
	return write.error;
}

/*
 * Zeroes the last block from @size on. If the block cannot be read now but might be later, its old
 * bytes could reappear, so that is an error and the truncation stays unfinished.
 */
static int zero_tail(struct contigfs_core *fs, u64 ino, u64 size)
{
	unsigned int kept = size % CONTIGFS_BLOCK_SIZE;
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino);
	u64 block = size >> CONTIGFS_BLOCK_SHIFT;
	struct flash_read_block read = {};
	int err;

	if (!kept)
		return 0;
	read.page = alloc_page(GFP_NOFS);
	if (!read.page)
		return -ENOMEM;

	err = flash_read_sync(fs->pool, range, block, &read, 1);
	if (!err) {
		void *tail = page_address(read.page) + kept;

		if (memchr_inv(tail, 0, CONTIGFS_BLOCK_SIZE - kept)) {
			memset(tail, 0, CONTIGFS_BLOCK_SIZE - kept);
			err = overwrite_block(fs, ino, block, read.page);
		}
	}
	__free_page(read.page);
	return read.error && flash_is_lost(fs->pool, range, block) ? 0 : err;
}

static int stop_truncating(struct contigfs_op *op, u64 ino)
{
	struct contigfs_orphan_move move;
	struct contigfs_record record;
	int err;

	err = contigfs_record_get(op, ino, &record);
	if (err)
		return err;
	err = contigfs_orphan_prepare(op, &record, !record.nlink, &move) ?: contigfs_op_begin(op);
	if (err)
		return err;
	contigfs_orphan_apply(op, &record, &move, record.nlink, false);
	/* Blocks that went with a damaged leaf were never taken off the count. */
	if (!record.size)
		contigfs_record_add_blocks(op, &record, -(s64)CONTIGFS_RANGE_BLOCKS);
	return 0;
}

int contigfs_truncate_finish(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr;
	struct contigfs_op op;
	int err;

	err = contigfs_inode_load(fs, ino, &attr);
	if (err || !attr.truncating)
		return err;
	err = contigfs_free_data(fs, ino, false);
	if (!err)
		err = zero_tail(fs, ino, attr.size);
	if (err)
		return err;
	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, stop_truncating(&op, ino));
}
