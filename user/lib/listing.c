// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists a directory, one batch of entries at a time. The node keeps nothing open for a listing. */
#include <stdlib.h>

#include "name_op.h"

struct flashnet_dir {
	struct flashnet_session *session;
	u64 cursor;			/* where the next batch starts */
	u16 flags;			/* of the reply that brought @batch */
	struct control_string left;	/* the part of @batch that has not been handed out */
	struct flashnet_dirent entry;
	char name[FLASHNET_MAX_NAME + 1];
	char batch[CONTROL_BATCH_ROOM];
	char path[];
};

struct flashnet_dir *listing_new(struct flashnet_session *session, const char *path)
{
	size_t size = strlen(path) + 1;
	struct flashnet_dir *dir = calloc(1, struct_size(dir, path, size));

	if (!dir)
		return NULL;
	dir->session = session;
	dir->entry.name = dir->name;
	memcpy(dir->path, path, size);
	return dir;
}

void flashnet_closedir(struct flashnet_dir *dir)
{
	free(dir);
}

int listing_next(struct flashnet_dir *dir, const struct flashnet_dirent **result)
{
	struct control_entry entry;

	if (!control_next_entry(&dir->left, dir->flags, &entry))
		return dir->flags & FLASHNET_BATCH_END ? 0 : -EAGAIN;
	snprintf(dir->name, sizeof(dir->name), "%.*s", (int)entry.name.len, entry.name.data);
	stat_from_attr(&dir->entry.stat, &entry.attr);
	*result = &dir->entry;
	return 1;
}

static void list_answered(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);
	const struct control_reply *reply = &op->call.reply;
	struct flashnet_dir *dir = op->output;

	if (operation->result)
		return;
	dir->flags = reply->flags;
	if (!(dir->flags & FLASHNET_BATCH_END) && reply->cursor == dir->cursor) {
		name_op_fail(op, fail(-EPROTO, "the node's listing makes no progress"));
		return;
	}
	dir->cursor = reply->cursor;
	dir->left = reply->tail;
}

struct name_op *start_list(struct flashnet_dir *dir)
{
	const struct control_request request = {
		.op = FLASHNET_OP_LIST,
		.path = path_string(dir->path),
		.cursor = dir->cursor,
	};
	struct name_op *op = name_op_new(sizeof(*op), dir->session, NULL, &request);

	if (IS_ERR(op))
		return op;
	op->call.tail = dir->batch;
	op->output = dir;
	return name_op_start_call(op, list_answered);
}
