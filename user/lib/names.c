// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The name operations that are one call on a path. */
#include "name_op.h"

struct name_op *start_stat(struct flashnet_session *session, const char *path,
			   struct flashnet_stat *stat)
{
	const struct control_request request = {
		.op = FLASHNET_OP_STAT,
		.path = path_string(path),
	};
	struct name_op *op = name_op_new(sizeof(*op), session, NULL, &request);

	if (IS_ERR(op))
		return op;
	op->output = stat;
	return name_op_start_call(op, stat_answered);
}

struct name_op *start_setattr(struct flashnet_session *session, const char *path,
			      const struct flashnet_attributes *attributes)
{
	struct control_request request = { .path = path_string(path) };
	int err = request_set_attributes(&request, attributes);

	return err ? ERR_PTR(err) : name_op_simple(session, NULL, &request);
}

struct name_op *start_mkdir(struct flashnet_session *session, const char *path, unsigned int mode)
{
	const struct control_request request = {
		.op = FLASHNET_OP_MKDIR,
		.path = path_string(path),
		.mode = mode,
	};

	return name_op_simple(session, NULL, &request);
}

int request_set_rename(struct control_request *request, const char *from, const char *to,
		       unsigned int flags)
{
	unsigned int unknown = flags & ~(FLASHNET_NO_REPLACE | FLASHNET_EXCHANGE);

	*request = (struct control_request){
		.op = FLASHNET_OP_RENAME,
		.flags = (flags & FLASHNET_NO_REPLACE ? FLASHNET_RENAME_NOREPLACE : 0) |
			 (flags & FLASHNET_EXCHANGE ? FLASHNET_RENAME_EXCHANGE : 0),
		.path = path_string(from),
		.new_path = path_string(to),
	};
	return unknown ? fail(-EINVAL, "unknown rename flags %#x", unknown) : 0;
}

struct name_op *start_rename(struct flashnet_session *session, const char *from, const char *to,
			     unsigned int flags)
{
	struct control_request request;
	int err = request_set_rename(&request, from, to, flags);

	return err ? ERR_PTR(err) : name_op_simple(session, NULL, &request);
}

static struct name_op *start_remove(struct flashnet_session *session, const char *path, u16 flags)
{
	const struct control_request request = {
		.op = FLASHNET_OP_REMOVE,
		.flags = flags,
		.path = path_string(path),
	};

	return name_op_simple(session, NULL, &request);
}

struct name_op *start_unlink(struct flashnet_session *session, const char *path)
{
	return start_remove(session, path, 0);
}

struct name_op *start_rmdir(struct flashnet_session *session, const char *path)
{
	return start_remove(session, path, FLASHNET_REMOVE_DIRECTORY);
}
