// SPDX-License-Identifier: GPL-2.0-only
/* Adding and removing names. */
#include "private.h"

int contigfs_check_subdirs(struct contigfs_op *op, const struct contigfs_record *dir, int subdirs)
{
	if (subdirs > 0 && dir->nlink == CONTIGFS_LINK_MAX)
		return -EMLINK;
	if (subdirs < 0 && dir->nlink <= 2)
		return contigfs_damaged(op->fs, dir->ino, "its link count is too low");
	return 0;
}

static int create_named(struct contigfs_op *op, u64 dir, const struct contigfs_name *name,
			struct contigfs_birth *birth)
{
	const struct contigfs_attr *attr = &birth->new->attr;
	int subdirs = S_ISDIR(attr->mode);
	struct contigfs_cursor cursor;
	int err;

	err = contigfs_dir_find(op, dir, name, &cursor);
	if (!err)
		err = contigfs_dir_prepare_insert(op, &cursor);
	if (!err)
		err = contigfs_check_subdirs(op, &cursor.dir, subdirs);
	if (!err)
		err = contigfs_birth_prepare(op, birth);
	if (!err)
		err = contigfs_op_begin(op);
	if (!err)
		err = contigfs_birth_apply(op, birth, dir);
	if (err)
		return err;

	contigfs_record_touch_dir(op, &cursor.dir, subdirs, attr->btime);
	return contigfs_dir_insert(op, &cursor, attr->ino, contigfs_mode_to_type(attr->mode));
}

int contigfs_ns_create(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		       struct contigfs_new_inode *new)
{
	struct contigfs_birth birth = { .new = new };
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = contigfs_op_end(&op, create_named(&op, dir, name, &birth));
	kvfree(birth.xattrs);
	return err;
}

static int create_unnamed(struct contigfs_op *op, struct contigfs_birth *birth)
{
	struct contigfs_orphan_move move;
	int err;

	if (S_ISDIR(birth->new->attr.mode))
		return -EISDIR;
	err = contigfs_birth_prepare(op, birth);
	if (!err)
		err = contigfs_orphan_prepare(op, NULL, true, &move);
	if (!err)
		err = contigfs_op_begin(op);
	if (!err)
		err = contigfs_birth_apply(op, birth, 0);
	if (!err)
		contigfs_orphan_apply(op, &birth->record, &move, 0, false);
	return err;
}

int contigfs_ns_tmpfile(struct contigfs_core *fs, struct contigfs_new_inode *new)
{
	struct contigfs_birth birth = { .new = new };
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = contigfs_op_end(&op, create_unnamed(&op, &birth));
	kvfree(birth.xattrs);
	return err;
}

static int add_link(struct contigfs_op *op, u64 dir, const struct contigfs_name *name, u64 ino,
		    bool replace, struct timespec64 now)
{
	struct contigfs_orphan_move move;
	struct contigfs_victim victim;
	struct contigfs_cursor cursor;
	struct contigfs_record record;
	bool truncating;
	int err;

	err = contigfs_record_get(op, ino, &record) ?: contigfs_dir_find(op, dir, name, &cursor);
	if (err)
		return err;
	if (S_ISDIR(record.mode))
		return -EPERM;
	if (record.nlink == CONTIGFS_LINK_MAX)
		return -EMLINK;
	truncating = contigfs_record_is_truncating(&record);

	if (replace && cursor.ino && cursor.ino != ino)
		err = contigfs_victim_prepare(op, &cursor, false, &victim);
	else
		err = contigfs_dir_prepare_insert(op, &cursor);
	if (!err)
		err = contigfs_orphan_prepare(op, &record, truncating, &move);
	if (!err)
		err = contigfs_op_begin(op);
	if (err)
		return err;

	contigfs_orphan_apply(op, &record, &move, record.nlink + 1, truncating);
	contigfs_record_touch(op, &record, now);
	contigfs_record_touch_dir(op, &cursor.dir, 0, now);
	if (!cursor.ino)
		return contigfs_dir_insert(op, &cursor, ino, contigfs_mode_to_type(record.mode));

	/* Plan again: the orphan list may have a new head by now. @op holds that block already. */
	err = contigfs_victim_prepare(op, &cursor, false, &victim);
	if (err)
		return err;
	contigfs_victim_apply(op, &victim, now);
	contigfs_dir_repoint(op, &cursor, ino, contigfs_mode_to_type(record.mode));
	return 0;
}

int contigfs_ns_link(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name, u64 ino,
		     struct timespec64 now)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, add_link(&op, dir, name, ino, false, now));
}

int contigfs_ns_link_over(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
			  u64 ino, struct timespec64 now)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, add_link(&op, dir, name, ino, true, now));
}

int contigfs_victim_prepare(struct contigfs_op *op, const struct contigfs_cursor *cursor,
			    bool is_dir, struct contigfs_victim *victim)
{
	struct contigfs_record *record = &victim->record;
	int err;

	err = contigfs_dir_get_target(op, cursor, record);
	if (err)
		return err;
	if (is_dir != S_ISDIR(record->mode))
		return is_dir ? -ENOTDIR : -EISDIR;
	if (is_dir && record->size) {
		err = contigfs_dir_check_empty(op->fs, record->ino);
		if (err)
			return err;
	}

	/* If the link count is a guess, other names may lead here, so the inode stays for fsck. */
	victim->nlink = is_dir ? 0 : record->nlink - !(record->guessed & CONTIGFS_GUESSED_LINKS);
	return contigfs_orphan_prepare(op, record,
				       !victim->nlink || contigfs_record_is_truncating(record),
				       &victim->move);
}

void contigfs_victim_apply(struct contigfs_op *op, const struct contigfs_victim *victim,
			   struct timespec64 now)
{
	contigfs_orphan_apply(op, &victim->record, &victim->move, victim->nlink,
			      contigfs_record_is_truncating(&victim->record));
	contigfs_record_touch(op, &victim->record, now);
}

static int remove_name(struct contigfs_op *op, u64 dir, const struct contigfs_name *name,
		       bool is_dir, struct timespec64 now)
{
	int subdirs = is_dir ? -1 : 0;
	struct contigfs_victim victim;
	struct contigfs_cursor cursor;
	int err;

	err = contigfs_dir_find(op, dir, name, &cursor);
	if (!err)
		err = contigfs_victim_prepare(op, &cursor, is_dir, &victim);
	if (!err)
		err = contigfs_check_subdirs(op, &cursor.dir, subdirs);
	if (err)
		return err;
	contigfs_dir_prepare_remove(op, &cursor);
	err = contigfs_op_begin(op);
	if (err)
		return err;

	contigfs_victim_apply(op, &victim, now);
	contigfs_record_touch_dir(op, &cursor.dir, subdirs, now);
	return contigfs_dir_remove(op, &cursor);
}

int contigfs_ns_unlink(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		       struct timespec64 now)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, remove_name(&op, dir, name, false, now));
}

int contigfs_ns_rmdir(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		      struct timespec64 now)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, remove_name(&op, dir, name, true, now));
}
