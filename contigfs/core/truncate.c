// SPDX-License-Identifier: GPL-2.0-only
/* Freeing a file's data in bounded steps. */
#include "private.h"

static int free_data_step(struct contigfs_op *op, u64 ino, u64 *block)
{
	struct contigfs_record record;
	u64 freed = 0;
	int err;

	err = contigfs_record_get(op, ino, &record) ?: contigfs_op_begin(op);
	if (err)
		return err;
	err = flash_trim(&op->txn, contigfs_range(CONTIGFS_KIND_DATA, ino), block,
			 CONTIGFS_RANGE_BLOCKS, &freed);
	if (freed)
		contigfs_record_add_blocks(op, &record, -(s64)freed);
	return err;
}

int contigfs_free_data(struct contigfs_core *fs, u64 ino, u64 block)
{
	struct contigfs_op op;
	int err = 0;

	while (!err && block < CONTIGFS_RANGE_BLOCKS) {
		contigfs_op_init(&op, fs);
		err = contigfs_op_end(&op, free_data_step(&op, ino, &block));
		cond_resched();
	}
	return err;
}

static int start_truncating(struct contigfs_op *op, const struct contigfs_attr *attr,
			    unsigned int mask)
{
	struct contigfs_orphan_move move;
	struct contigfs_record record;
	int err;

	err = contigfs_record_get(op, attr->ino, &record);
	if (err)
		return err;
	if (!S_ISREG(record.mode))
		return -EINVAL;
	if (contigfs_record_is_truncating(&record) && attr->size > record.size)
		return -EBUSY;
	err = contigfs_orphan_prepare(op, &record, true, &move) ?: contigfs_op_begin(op);
	if (err)
		return err;

	contigfs_orphan_apply(op, &record, &move, record.nlink, true);
	contigfs_record_store(op, &record, attr, mask);
	contigfs_record_lock(op, &record)->size = cpu_to_le64(attr->size);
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

/* A read error may pass, and then uncover the old bytes. So it leaves the truncation owed. */
static int zero_tail(struct contigfs_core *fs, u64 ino, u64 size)
{
	unsigned int kept = size % CONTIGFS_BLOCK_SIZE;
	u64 block = size >> CONTIGFS_BLOCK_SHIFT;
	struct flash_read_block read = {};
	int err;

	if (!kept)
		return 0;
	read.page = alloc_page(GFP_NOFS);
	if (!read.page)
		return -ENOMEM;

	err = flash_read_sync(fs->pool, contigfs_range(CONTIGFS_KIND_DATA, ino), block, &read, 1);
	if (!err) {
		void *tail = page_address(read.page) + kept;

		if (memchr_inv(tail, 0, CONTIGFS_BLOCK_SIZE - kept)) {
			memset(tail, 0, CONTIGFS_BLOCK_SIZE - kept);
			err = overwrite_block(fs, ino, block, read.page);
		}
	}
	__free_page(read.page);
	return err;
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
	if (!err)
		contigfs_orphan_apply(op, &record, &move, record.nlink, false);
	return err;
}

int contigfs_truncate_finish(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr;
	struct contigfs_op op;
	int err;

	err = contigfs_inode_load(fs, ino, &attr);
	if (err || !attr.truncating)
		return err;
	err = contigfs_free_data(fs, ino, DIV_ROUND_UP_ULL(attr.size, CONTIGFS_BLOCK_SIZE));
	if (!err)
		err = zero_tail(fs, ino, attr.size);
	if (err)
		return err;
	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, stop_truncating(&op, ino));
}
