// SPDX-License-Identifier: GPL-2.0-only
/*
 * The orphan list. Deleting or truncating a large file takes many transactions, so the inode is on
 * this list meanwhile, and the next mount finishes what a crash interrupts. table_lock guards the
 * links between the records.
 *
 * Damage cuts the list short, but fails no operation. The orphans beyond the cut keep their space
 * until they are next used, or until fsck runs.
 */
#include "private.h"

static void cut_off(struct contigfs_op *op, struct contigfs_record *orphan)
{
	contigfs_damaged(op->fs, orphan->ino, "the orphan list is broken");
	orphan->ino = 0;
}

/* Leaves @orphan->ino 0 if the list ends, or is cut, at @ino. */
static int get_orphan(struct contigfs_op *op, u64 ino, struct contigfs_record *orphan)
{
	int err;

	orphan->ino = ino;
	if (!ino)
		return 0;
	err = contigfs_record_get(op, ino, orphan);
	if (err && err != -ESTALE && err != -EUCLEAN && orphan->mode != CONTIGFS_MODE_LOST)
		return err;
	if (err || !(orphan->state & CONTIGFS_STATE_ORPHAN))
		cut_off(op, orphan);
	return 0;
}

/* Gets @ino as the orphan that follows @prev, which is 0 for the head. */
static int get_next(struct contigfs_op *op, u64 prev, u64 ino, struct contigfs_record *next)
{
	int err = get_orphan(op, ino, next);

	if (!err && next->ino && (ino == prev || le64_to_cpu(next->disk->orphan_prev) != prev))
		cut_off(op, next);
	return err;
}

int contigfs_orphan_prepare(struct contigfs_op *op, const struct contigfs_record *record,
			    bool orphan, struct contigfs_orphan_move *move)
{
	u64 first, prev;
	int err;

	*move = (struct contigfs_orphan_move){};
	if (orphan == (record && record->state & CONTIGFS_STATE_ORPHAN))
		return 0;

	contigfs_op_lock_table(op);
	first = le64_to_cpu(contigfs_super(op->fs)->first_orphan);
	move->direction = orphan ? CONTIGFS_ORPHAN_JOIN : CONTIGFS_ORPHAN_LEAVE;
	move->at_head = orphan || first == record->ino;
	if (orphan)
		return get_next(op, 0, first, &move->next);

	err = get_next(op, record->ino, le64_to_cpu(record->disk->orphan_next), &move->next);
	if (err || move->at_head)
		return err;
	prev = le64_to_cpu(record->disk->orphan_prev);
	err = get_orphan(op, prev, &move->prev);
	if (!err && move->prev.ino && (prev == record->ino || prev == move->next.ino ||
				       le64_to_cpu(move->prev.disk->orphan_next) != record->ino))
		cut_off(op, &move->prev);
	return err;
}

static void link_neighbours(struct contigfs_op *op, const struct contigfs_orphan_move *move,
			    u64 after_prev, u64 before_next)
{
	if (move->prev.ino) {
		contigfs_record_lock(op, &move->prev)->orphan_next = cpu_to_le64(after_prev);
		contigfs_record_unlock(op);
	} else if (move->at_head) {
		contigfs_super(op->fs)->first_orphan = cpu_to_le64(after_prev);
		flash_meta_dirty(&op->txn, op->fs->super);
	}
	if (move->next.ino) {
		contigfs_record_lock(op, &move->next)->orphan_prev = cpu_to_le64(before_next);
		contigfs_record_unlock(op);
	}
}

void contigfs_orphan_leave(struct contigfs_op *op, const struct contigfs_orphan_move *move, u64 ino)
{
	lockdep_assert_held(&op->fs->table_lock);
	link_neighbours(op, move, move->next.ino, move->prev.ino);
	if (op->fs->next_orphan == ino)
		op->fs->next_orphan = move->next.ino;
}

void contigfs_orphan_apply(struct contigfs_op *op, const struct contigfs_record *record,
			   const struct contigfs_orphan_move *move, u32 nlink, bool truncating)
{
	bool joins = move->direction == CONTIGFS_ORPHAN_JOIN;
	struct contigfs_disk_inode *disk;

	if (joins)
		link_neighbours(op, move, record->ino, record->ino);
	else if (move->direction == CONTIGFS_ORPHAN_LEAVE)
		contigfs_orphan_leave(op, move, record->ino);

	disk = contigfs_record_lock(op, record);
	disk->nlink = cpu_to_le32(nlink);
	disk->state = cpu_to_le16((!nlink || truncating ? CONTIGFS_STATE_ORPHAN : 0) |
				  (truncating ? CONTIGFS_STATE_TRUNCATING : 0) |
				  (le16_to_cpu(disk->state) & CONTIGFS_STATE_LOST));
	if (move->direction != CONTIGFS_ORPHAN_STAY) {
		disk->orphan_prev = 0;
		disk->orphan_next = cpu_to_le64(joins ? move->next.ino : 0);
	}
	contigfs_record_unlock(op);
}

static int take_next(struct contigfs_op *op, struct contigfs_attr *attr)
{
	struct contigfs_core *fs = op->fs;
	struct contigfs_record orphan, next = {};
	int err;

	contigfs_op_lock_table(op);
	err = get_orphan(op, fs->next_orphan, &orphan);
	if (err)
		return err;
	/* Each step checks the backward link, so a damaged list can loop only through its head. */
	if (orphan.ino && (orphan.ino != le64_to_cpu(contigfs_super(fs)->first_orphan) ||
			   !orphan.disk->orphan_prev))
		err = get_next(op, orphan.ino, le64_to_cpu(orphan.disk->orphan_next), &next);
	if (err)
		return err;

	fs->next_orphan = next.ino;
	if (!orphan.ino)
		return -ENOENT;
	contigfs_record_decode(fs, &orphan, attr);
	return 0;
}

int contigfs_orphan_next(struct contigfs_core *fs, struct contigfs_attr *attr)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, take_next(&op, attr));
}
