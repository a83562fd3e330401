// SPDX-License-Identifier: GPL-2.0-only
/* Renaming, with its variants. */
#include "private.h"

struct rename_plan {
	const struct contigfs_rename *request;
	struct contigfs_cursor from;
	struct contigfs_cursor to;
	struct contigfs_record source;
	struct contigfs_victim target;	/* in an exchange, only its record */
	struct contigfs_birth whiteout;
	int from_subdirs;		/* the subdirectories that each directory gains */
	int to_subdirs;
};

static bool within_one_dir(const struct rename_plan *plan)
{
	return plan->request->old_dir == plan->request->new_dir;
}

static int prepare_target(struct contigfs_op *op, struct rename_plan *plan)
{
	bool moves_dir = S_ISDIR(plan->source.mode);
	int err;

	plan->from_subdirs = -moves_dir;
	plan->to_subdirs = moves_dir;

	if (plan->request->exchange) {
		err = contigfs_dir_get_target(op, &plan->to, &plan->target.record);
		if (!err && S_ISDIR(plan->target.record.mode)) {
			plan->from_subdirs++;
			plan->to_subdirs--;
		}
		return err;
	}
	if (!plan->to.ino)
		return contigfs_dir_prepare_insert(op, &plan->to);
	plan->to_subdirs = 0;
	return contigfs_victim_prepare(op, &plan->to, moves_dir, &plan->target);
}

static int prepare(struct contigfs_op *op, struct rename_plan *plan)
{
	int err = prepare_target(op, plan);

	if (err)
		return err;
	if (!plan->request->exchange && !plan->whiteout.new)
		contigfs_dir_prepare_remove(op, &plan->from);
	if (within_one_dir(plan)) {
		plan->from_subdirs += plan->to_subdirs;
		plan->to_subdirs = 0;
	}
	err = contigfs_check_subdirs(op, &plan->from.dir, plan->from_subdirs);
	if (!err)
		err = contigfs_check_subdirs(op, &plan->to.dir, plan->to_subdirs);
	if (!err && plan->whiteout.new)
		err = contigfs_birth_prepare(op, &plan->whiteout);
	return err;
}

/* Points the name under @cursor, present or not, at @record. */
static int move_to(struct contigfs_op *op, const struct contigfs_record *record,
		   struct contigfs_cursor *cursor, struct timespec64 now)
{
	u8 type = contigfs_mode_to_type(record->mode);

	contigfs_record_touch(op, record, now);
	if (S_ISDIR(record->mode)) {
		contigfs_record_lock(op, record)->parent = cpu_to_le64(cursor->dir.ino);
		contigfs_record_unlock(op);
	}
	if (!cursor->ino)
		return contigfs_dir_insert(op, cursor, record->ino, type);
	contigfs_dir_repoint(op, cursor, record->ino, type);
	return 0;
}

static int vacate_old_name(struct contigfs_op *op, struct rename_plan *plan)
{
	const struct contigfs_rename *request = plan->request;
	const struct contigfs_record *whiteout = &plan->whiteout.record;
	int err;

	if (request->exchange)
		return move_to(op, &plan->target.record, &plan->from, request->now);

	/* Find the old entry again: the insertion may have moved it, to a block that @op holds. */
	if (within_one_dir(plan) && !plan->to.ino) {
		err = contigfs_dir_find(op, request->old_dir, &request->old_name, &plan->from);
		if (err)
			return err;
		if (!plan->from.ino)
			return contigfs_damaged(op->fs, request->old_dir, "an entry is misplaced");
	}
	if (!request->whiteout)
		return contigfs_dir_remove(op, &plan->from);

	err = contigfs_birth_apply(op, &plan->whiteout, request->old_dir);
	if (!err)
		contigfs_dir_repoint(op, &plan->from, whiteout->ino,
				     contigfs_mode_to_type(whiteout->mode));
	return err;
}

static int apply(struct contigfs_op *op, struct rename_plan *plan)
{
	struct timespec64 now = plan->request->now;

	contigfs_record_touch_dir(op, &plan->from.dir, plan->from_subdirs, now);
	if (!within_one_dir(plan))
		contigfs_record_touch_dir(op, &plan->to.dir, plan->to_subdirs, now);
	if (plan->to.ino && !plan->request->exchange)
		contigfs_victim_apply(op, &plan->target, now);
	return move_to(op, &plan->source, &plan->to, now) ?: vacate_old_name(op, plan);
}

static int run(struct contigfs_op *op, struct rename_plan *plan)
{
	const struct contigfs_rename *request = plan->request;
	int err;

	if (request->whiteout && (request->exchange || S_ISDIR(request->whiteout->attr.mode)))
		return -EINVAL;
	err = contigfs_dir_find(op, request->old_dir, &request->old_name, &plan->from);
	if (!err)
		err = contigfs_dir_get_target(op, &plan->from, &plan->source);
	if (!err)
		err = contigfs_dir_find(op, request->new_dir, &request->new_name, &plan->to);
	if (err)
		return err;

	if (plan->to.ino && request->noreplace)
		return -EEXIST;
	/* POSIX leaves two names of one file as they are. */
	if (plan->to.ino == plan->from.ino)
		return 0;

	err = prepare(op, plan) ?: contigfs_op_begin(op);
	return err ?: apply(op, plan);
}

int contigfs_ns_rename(struct contigfs_core *fs, const struct contigfs_rename *rename)
{
	struct rename_plan *plan = kzalloc(sizeof(*plan), GFP_NOFS);
	struct contigfs_op op;
	int err;

	if (!plan)
		return -ENOMEM;
	plan->request = rename;
	plan->whiteout.new = rename->whiteout;

	contigfs_op_init(&op, fs);
	err = contigfs_op_end(&op, run(&op, plan));
	kvfree(plan->whiteout.xattrs);
	kfree(plan);
	return err;
}
