// SPDX-License-Identifier: GPL-2.0-only
/* Random operations on a file's contents, made as the VFS layer makes them. */
#include "namespace.h"

struct block_write {
	struct flash_write write;
	struct contigfs_core *fs;
	struct contigfs_attr attr;
	struct completion done;
	int error;
};

static struct model_inode *pick_file(struct model *model)
{
	int index = pick_inode(model, S_IFREG);

	return index == NONE ? NULL : &model->inodes[index];
}

static void account(struct contigfs_core *fs, struct flash_txn *txn,
		    const struct contigfs_attr *attr, u64 added)
{
	int err = contigfs_inode_account(fs, txn, attr, CONTIGFS_SET_GROW, (s64)added);

	if (err)
		flash_fail(fs->pool, err, "cannot update an inode");
}

static void write_mapped(struct flash_write *flash, struct flash_txn *txn, u32 first, u32 count,
			 u32 added)
{
	struct block_write *write = container_of(flash, struct block_write, write);

	account(write->fs, txn, &write->attr, added);
}

static void write_done(struct flash_write *flash, int error)
{
	struct block_write *write = container_of(flash, struct block_write, write);

	write->error = error;
	complete(&write->done);
}

int write_block(struct worker *worker, struct model *model, char *buffer)
{
	unsigned int index = get_random_u32_below(MODEL_BLOCKS);
	struct flash_write_block block = { .block = model_block(index),
					   .page = virt_to_page(buffer) };
	struct block_write write = {
		.write = { .count = 1,
			   .blocks = &block,
			   .mapped = write_mapped,
			   .done = write_done },
		.fs = worker->fs,
	};
	struct model_inode *file = pick_file(model);
	struct flash_meta *record;
	int claimed;

	if (!file)
		return 0;
	write.write.range = contigfs_range(CONTIGFS_KIND_DATA, file->ino);
	claimed = flash_claim_block(worker->fs->pool, write.write.range, block.block, 0);
	if (claimed < 0)
		return claimed;

	file->blocks[index] = random_pattern(CONTIGFS_BLOCK_SIZE);
	file->size = max(file->size, block.block * CONTIGFS_BLOCK_SIZE + file->blocks[index].len);
	pattern_fill(file->blocks[index], buffer, CONTIGFS_BLOCK_SIZE);
	write.attr = (struct contigfs_attr){ .ino = file->ino, .size = file->size };
	write.write.claimed = claimed;
	record = contigfs_inode_hold(worker->fs, file->ino);
	flash_write_submit(worker->fs->pool, &write.write, 0);
	wait_for_completion(&write.done);
	contigfs_inode_let_go(record);
	return write.error;
}

/* The model does not see these blocks. They fill the pool, and give deletions work to do. */
int reserve_blocks(struct worker *worker, struct model *model, char *buffer)
{
	u64 block = get_random_u32_below(20000), end = block + get_random_u32_below(300), added = 0;
	struct model_inode *file = pick_file(model);
	struct flash_meta *record;
	struct flash_txn txn;
	int err;

	if (!file)
		return 0;
	record = contigfs_inode_hold(worker->fs, file->ino);
	err = flash_txn_begin(worker->fs->pool, &txn, 0);
	if (!err) {
		err = flash_reserve(&txn, contigfs_range(CONTIGFS_KIND_DATA, file->ino), &block,
				    end, &added);
		account(worker->fs, &txn, &(struct contigfs_attr){ .ino = file->ino }, added);
		flash_txn_end(&txn);
	}
	contigfs_inode_let_go(record);
	return err;
}

int resize(struct worker *worker, struct model *model, char *buffer)
{
	u64 size = model_block(get_random_u32_below(MODEL_BLOCKS)) * CONTIGFS_BLOCK_SIZE +
		   get_random_u32_below(100);
	struct model_inode *file = pick_file(model);
	struct contigfs_attr attr;

	if (!file)
		return 0;
	attr = (struct contigfs_attr){ .ino = file->ino, .size = size };
	if (xchg(&file->size, size) < size)
		return contigfs_inode_store(worker->fs, &attr, CONTIGFS_SET_GROW);

	for (int i = 0; i < MODEL_BLOCKS; i++) {
		u64 start = model_block(i) * CONTIGFS_BLOCK_SIZE;

		if (start >= size)
			file->blocks[i] = (struct pattern){};
		else
			file->blocks[i].len = min_t(u64, file->blocks[i].len, size - start);
	}
	return contigfs_truncate_begin(worker->fs, &attr, 0) ?:
	       contigfs_truncate_finish(worker->fs, file->ino);
}
