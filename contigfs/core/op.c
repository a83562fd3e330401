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

/* As flash_txn_begin(), but -EIO if the real block behind one of the stand-ins has come back. */
static int begin_with_stand_ins(struct contigfs_op *op)
{
	int err;

	for (unsigned int i = 0; i < op->held_count; i++)
		if (READ_ONCE(op->held[i]->made_up))
			flash_meta_recheck(op->held[i], FLASH_RECHECK_NOW);
	err = flash_txn_begin(op->fs->pool, &op->txn, op->new_blocks);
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
		err = flash_txn_begin(op->fs->pool, &op->txn, op->new_blocks);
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
