// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls on paths, and directory streams. */
#include <stdlib.h>

#include "session/session.h"

struct flashnet_dir {
	struct flashnet_session *session;
	struct call call;	/* its reply's tail holds the entries that are left */
	struct flashnet_dirent entry;
	char name[FLASHNET_MAX_NAME + 1];
	char tail[CONTROL_BATCH_ROOM];
	char path[];
};

static int call_on_path(struct flashnet_session *session, const char *path, struct call *call)
{
	call->request.path = path_string(path);
	return session_call(session, NULL, call);
}

int flashnet_stat(struct flashnet_session *session, const char *path, struct flashnet_stat *stat)
{
	struct call call = { .request.op = FLASHNET_OP_STAT };
	int err = call_on_path(session, path, &call);

	if (!err)
		stat_from_attr(stat, &call.reply.file.attr);
	return err;
}

int flashnet_setattr(struct flashnet_session *session, const char *path,
		     const struct flashnet_attributes *attributes)
{
	struct call call = {};

	return call_set_attributes(&call, attributes) ?: call_on_path(session, path, &call);
}

int flashnet_mkdir(struct flashnet_session *session, const char *path, unsigned int mode)
{
	struct call call = { .request = { .op = FLASHNET_OP_MKDIR, .mode = mode } };

	return call_on_path(session, path, &call);
}

int flashnet_rename(struct flashnet_session *session, const char *from, const char *to,
		    unsigned int flags)
{
	struct call call = {
		.request = {
			.op = FLASHNET_OP_RENAME,
			.flags = flags & FLASHNET_NO_REPLACE ? FLASHNET_RENAME_NOREPLACE : 0,
			.new_path = path_string(to),
		},
	};

	if (flags & ~FLASHNET_NO_REPLACE)
		return fail(-EINVAL, "unknown rename flags %#x", flags & ~FLASHNET_NO_REPLACE);
	return call_on_path(session, from, &call);
}

int flashnet_unlink(struct flashnet_session *session, const char *path)
{
	struct call call = { .request.op = FLASHNET_OP_REMOVE };

	return call_on_path(session, path, &call);
}

int flashnet_rmdir(struct flashnet_session *session, const char *path)
{
	struct call call = {
		.request = { .op = FLASHNET_OP_REMOVE, .flags = FLASHNET_REMOVE_DIRECTORY },
	};

	return call_on_path(session, path, &call);
}

static int fetch_entries(struct flashnet_dir *dir)
{
	struct call *call = &dir->call;
	int err = call_on_path(dir->session, dir->path, call);

	if (!err && !(call->reply.flags & FLASHNET_BATCH_END) &&
	    call->reply.cursor == call->request.cursor)
		err = fail(-EPROTO, "the node's listing makes no progress");
	if (err)
		call->reply = (struct control_reply){};
	else
		call->request.cursor = call->reply.cursor;
	return err;
}

int flashnet_opendir(struct flashnet_session *session, const char *path,
		     struct flashnet_dir **result)
{
	size_t size = strlen(path) + 1;
	struct flashnet_dir *dir = calloc(1, struct_size(dir, path, size));
	int err;

	*result = NULL;
	if (!dir)
		return fail_no_memory();
	dir->session = session;
	dir->call.request.op = FLASHNET_OP_LIST;
	dir->call.tail = dir->tail;
	dir->entry.name = dir->name;
	memcpy(dir->path, path, size);

	err = fetch_entries(dir);
	if (err)
		free(dir);
	else
		*result = dir;
	return err;
}

int flashnet_readdir(struct flashnet_dir *dir, const struct flashnet_dirent **result)
{
	struct control_entry entry;

	while (!control_next_entry(&dir->call.reply.tail, &entry)) {
		int err;

		if (dir->call.reply.flags & FLASHNET_BATCH_END)
			return 0;
		err = fetch_entries(dir);
		if (err)
			return err;
	}
	snprintf(dir->name, sizeof(dir->name), "%.*s", (int)entry.name.len, entry.name.data);
	stat_from_attr(&dir->entry.stat, &entry.attr);
	*result = &dir->entry;
	return 1;
}

void flashnet_closedir(struct flashnet_dir *dir)
{
	free(dir);
}
