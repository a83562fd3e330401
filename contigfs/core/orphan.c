// SPDX-License-Identifier: GPL-2.0-only
/*
 * The orphan list, which makes it safe to truncate and delete in many
 * transactions. table_lock guards the links between the records.
 */
#include "private.h"

static int list_damaged(struct contigfs_op *op, u64 ino)
{
	return contigfs_damaged(op->fs, ino, "the orphan list is broken");
}

static int get_orphan(struct contigfs_op *op, u64 ino, struct contigfs_record *record)
{
	int err = contigfs_record_get(op, ino, record);

	if (err == -ESTALE || (!err && !(record->state & CONTIGFS_STATE_ORPHAN)))
		return list_damaged(op, ino);
	return err;
}

int contigfs_orphan_prepare(struct contigfs_op *op, const struct contigfs_record *record,
			    bool orphan, struct contigfs_orphan_move *move)
{
	u64 first, prev = 0, next, self = 0;
	int err;

	*move = (struct contigfs_orphan_move){};
	if (orphan == (record && record->state & CONTIGFS_STATE_ORPHAN))
		return 0;

	contigfs_op_lock_table(op);
	first = le64_to_cpu(contigfs_super(op->fs)->first_orphan);
	if (orphan) {
		move->direction = CONTIGFS_ORPHAN_JOIN;
		next = first;
	} else {
		move->direction = CONTIGFS_ORPHAN_LEAVE;
		self = record->ino;
		prev = le64_to_cpu(record->disk->orphan_prev);
		next = le64_to_cpu(record->disk->orphan_next);
		if (!prev != (first == self) || prev == self || (prev && prev == next))
			return list_damaged(op, self);
	}

	if (prev) {
		err = get_orphan(op, prev, &move->prev);
		if (err)
			return err;
		if (le64_to_cpu(move->prev.disk->orphan_next) != self)
			return list_damaged(op, prev);
	}
	if (next) {
		err = get_orphan(op, next, &move->next);
		if (err)
			return err;
		if (le64_to_cpu(move->next.disk->orphan_prev) != self)
			return list_damaged(op, next);
	}
	return 0;
}

static void link_neighbours(struct contigfs_op *op, const struct contigfs_orphan_move *move,
			    u64 after_prev, u64 before_next)
{
	if (move->prev.ino) {
		contigfs_record_lock(op, &move->prev)->orphan_next = cpu_to_le64(after_prev);
		contigfs_record_unlock(op);
	} else {
		contigfs_super(op->fs)->first_orphan = cpu_to_le64(after_prev);
		flash_meta_dirty(&op->txn, op->fs->super);
	}
	if (move->next.ino) {
		contigfs_record_lock(op, &move->next)->orphan_prev = cpu_to_le64(before_next);
		contigfs_record_unlock(op);
	}
}

void contigfs_orphan_apply(struct contigfs_op *op, const struct contigfs_record *record,
			   const struct contigfs_orphan_move *move, u32 nlink, bool truncating)
{
	bool joins = move->direction == CONTIGFS_ORPHAN_JOIN;
	struct contigfs_disk_inode *disk;

	if (joins)
		link_neighbours(op, move, record->ino, record->ino);
	else if (move->direction == CONTIGFS_ORPHAN_LEAVE)
		link_neighbours(op, move, move->next.ino, move->prev.ino);

	disk = contigfs_record_lock(op, record);
	disk->nlink = cpu_to_le32(nlink);
	disk->state = cpu_to_le16((!nlink || truncating ? CONTIGFS_STATE_ORPHAN : 0) |
				  (truncating ? CONTIGFS_STATE_TRUNCATING : 0));
	if (move->direction != CONTIGFS_ORPHAN_STAY) {
		disk->orphan_prev = 0;
		disk->orphan_next = cpu_to_le64(joins ? move->next.ino : 0);
	}
	contigfs_record_unlock(op);
}

static int free_blob(struct contigfs_op *op, const struct contigfs_attr *attr,
		     enum contigfs_kind kind, size_t len)
{
	return contigfs_block_free(op, contigfs_range(kind, attr->ino), 0,
				   contigfs_blob_blocks(kind, attr->mode, len));
}

static int free_inode(struct contigfs_op *op, const struct contigfs_attr *attr)
{
	struct contigfs_orphan_move move;
	struct contigfs_record record;
	struct contigfs_slot slot;
	int err;

	err = contigfs_record_get(op, attr->ino, &record);
	if (!err)
		err = contigfs_orphan_prepare(op, &record, false, &move);
	if (!err)
		err = contigfs_slot_of(op, &record, &slot);
	if (!err)
		err = contigfs_op_begin(op);
	if (!err && S_ISLNK(attr->mode))
		err = free_blob(op, attr, CONTIGFS_KIND_SYMLINK, attr->size);
	if (!err)
		err = free_blob(op, attr, CONTIGFS_KIND_XATTR, attr->xattr_bytes);
	if (err)
		return err;

	link_neighbours(op, &move, move.next.ino, move.prev.ino);
	return contigfs_slot_free(op, &slot, &record);
}

int contigfs_inode_delete(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr;
	struct contigfs_op op;
	int err;

	err = contigfs_inode_load(fs, ino, &attr);
	if (err)
		return err;
	if (attr.nlink)
		return contigfs_damaged(fs, ino, "it has links but no name");
	if (S_ISDIR(attr.mode) && attr.blocks)
		return contigfs_damaged(fs, ino, "a removed directory has entries");
	if (S_ISREG(attr.mode)) {
		err = contigfs_free_data(fs, ino, 0);
		if (err)
			return err;
	}
	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, free_inode(&op, &attr));
}

/* Leaves @first->ino 0 if the list is empty. */
static int get_first_orphan(struct contigfs_op *op, struct contigfs_record *first)
{
	contigfs_op_lock_table(op);
	first->ino = le64_to_cpu(contigfs_super(op->fs)->first_orphan);
	return first->ino ? get_orphan(op, first->ino, first) : 0;
}

/* Each turn leaves one orphan fewer or fails, so even a circular list comes to an end. */
int contigfs_orphans_recover(struct contigfs_core *fs)
{
	for (;;) {
		struct contigfs_record first;
		struct contigfs_op op;
		int err;

		contigfs_op_init(&op, fs);
		err = contigfs_op_end(&op, get_first_orphan(&op, &first));
		if (err || !first.ino)
			return err;
		if (first.nlink)
			err = contigfs_truncate_finish(fs, first.ino);
		else
			err = contigfs_inode_delete(fs, first.ino);
		if (err)
			return err;
	}
}
