// SPDX-License-Identifier: GPL-2.0-only
/* The life of an operation: its lock, its transaction, and the blocks that it holds. */
#include "private.h"

void contigfs_op_init(struct contigfs_op *op, struct contigfs_core *fs)
{
	memset(op, 0, offsetof(struct contigfs_op, held));
	op->fs = fs;
}

void contigfs_op_lock_table(struct contigfs_op *op)
{
	if (op->table_locked)
		return;
	mutex_lock(&op->fs->table_lock);
	/* Reclaim can evict an inode, and deleting one takes this lock. */
	op->nofs = memalloc_nofs_save();
	op->table_locked = true;
}

/* What does not fit the list is only slower: the transaction then reads that part of the map. */
static void add_need(struct contigfs_op *op, struct flash_need need)
{
	if (need.count && op->need_count < CONTIGFS_OP_NEEDS)
		op->needs[op->need_count++] = need;
}

void contigfs_op_will_create(struct contigfs_op *op, u64 range, u64 block, u32 count)
{
	op->new_blocks += count;
	add_need(op, (struct flash_need){ range, block, count });
}

void contigfs_op_will_free(struct contigfs_op *op, u64 range, u64 block, u32 count)
{
	add_need(op, (struct flash_need){ range, block, count, .trims = true });
}

static int begin(struct contigfs_op *op)
{
	return flash_txn_begin_for(op->fs->pool, &op->txn, op->new_blocks, op->needs,
				   op->need_count);
}

/* As begin(), but -EIO if the real block behind one of the stand-ins has come back. */
static int begin_with_stand_ins(struct contigfs_op *op)
{
	int err;

	for (unsigned int i = 0; i < op->held_count; i++)
		if (READ_ONCE(op->held[i]->made_up))
			flash_meta_recheck(op->held[i], FLASH_RECHECK_NOW);
	err = begin(op);
	for (unsigned int i = 0; !err && i < op->held_count; i++) {
		if (op->held[i]->withdrawn) {
			flash_txn_end(&op->txn);
			err = -EIO;
		}
	}
	return err;
}

int contigfs_op_begin(struct contigfs_op *op)
{
	int err;

	if (!op->fs->can_write)
		return -EROFS;
	if (unlikely(op->has_stand_ins))
		err = begin_with_stand_ins(op);
	else
		err = begin(op);
	op->begun = !err;
	return err;
}

void contigfs_op_keep(struct contigfs_op *op, unsigned int count)
{
	while (op->held_count > count)
		flash_meta_put(op->held[--op->held_count]);
}

int contigfs_op_end(struct contigfs_op *op, int result)
{
	if (op->begun) {
		if (result < 0)
			flash_fail(op->fs->pool, result, "contigfs could not finish an update");
		flash_txn_end(&op->txn);
	}
	contigfs_op_keep(op, 0);
	if (op->table_locked) {
		memalloc_nofs_restore(op->nofs);
		mutex_unlock(&op->fs->table_lock);
	}
	return result;
}
