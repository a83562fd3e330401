// SPDX-License-Identifier: GPL-2.0-only
/* The operations whose answers come a batch at a time: LIST and EXTENTS. */
#include <linux/cred.h>
#include <linux/file.h>

#include "ops.h"

struct listing {
	struct dir_context context;
	struct export_call *call;
	bool full;
};

static void start_batch(struct export_call *call)
{
	call->reply.tail = (struct control_string){ .data = call->batch };
	call->reply.count = 0;
}

static bool add_encoded(struct control_reply *reply, int len)
{
	if (len < 0)
		return false;
	reply->tail.len += len;
	reply->count++;
	return true;
}

/* False if the batch is full. */
static bool add_entry(struct export_call *call, const struct control_entry *entry)
{
	size_t used = call->reply.tail.len;

	return add_encoded(&call->reply,
			   control_encode_entry(call->batch + used, CONTROL_BATCH_ROOM - used,
						call->request.flags, entry));
}

static bool add_extent(struct export_call *call, const struct control_extent *extent)
{
	size_t used = call->reply.tail.len;

	return add_encoded(&call->reply, control_encode_extent(call->batch + used,
							       CONTROL_BATCH_ROOM - used, extent));
}

static int stat_root(struct export *export, const struct export_rights *rights,
		     struct control_attr *attr)
{
	const struct cred *saved = override_creds(rights->access->cred);
	struct export_view view;
	int err = export_view_open(&view, export, rights) ?:
		  export_stat(&view, &export_route_to_itself, attr);

	export_view_close(&view);
	revert_creds(saved);
	return err == -ELOOP ? -ENOENT : err;
}

/* Returns -ENOENT if the export is not for this client. */
static int stat_export(struct export_call *call, struct export *export, struct control_attr *attr)
{
	struct export_access *access __free(export_access) = export_get_access(export);
	struct export_rights rights = { .access = access };
	int err = 0;

	if (conn_admit(call->conn, export, &rights) || !export_enter(export))
		return -ENOENT;
	if (*export_granted_names(rights.grant))
		export_describe_waypoint(attr);
	else
		err = stat_root(export, &rights, attr);
	export_leave(export);
	return err;
}

/* Leaves out an export whose path leads nowhere. After other errors, it lists just the name. */
static int list_exports(struct export_call *call)
{
	unsigned long id = call->request.cursor;
	struct export *export;

	for_each_export(export, id) {
		struct control_entry entry = {
			.attr.type = FLASHNET_TYPE_OTHER,
			.name = { export->name, strlen(export->name) },
			.next = id + 1,
		};

		if (stat_export(call, export, &entry.attr) == -ENOENT)
			continue;
		if (!add_entry(call, &entry)) {
			export_put(export);
			call->reply.cursor = id;
			return 0;
		}
	}
	call->reply.flags = FLASHNET_BATCH_END;
	return 0;
}

static bool collect_name(struct dir_context *context, const char *name, int len, loff_t pos,
			 u64 ino, unsigned int type)
{
	struct listing *listing = container_of(context, struct listing, context);
	const struct control_entry entry = { .name = { name, len }, .next = (u64)pos + 1 };

	if (len <= 2 && !memcmp(name, "..", len))
		return true;
	listing->full = !add_entry(listing->call, &entry);
	return !listing->full;
}

static int collect_names(struct export_call *call, struct file *dir)
{
	struct listing listing = { .context.actor = collect_name, .call = call };
	loff_t before = vfs_llseek(dir, call->request.cursor, SEEK_SET);

	if (before < 0)
		return before;
	do {
		int err;

		before = dir->f_pos;
		err = iterate_dir(dir, &listing.context);
		/* Send the names found before the damage. The next batch reports the error. */
		if (err == -EIO && call->reply.count)
			listing.full = true;
		else if (err)
			return err;
	} while (!listing.full && dir->f_pos != before);

	call->reply.cursor = dir->f_pos;
	call->reply.flags = listing.full ? 0 : FLASHNET_BATCH_END;
	return 0;
}

/* Rewrites the batch in place. collect_name() cannot look names up: the directory is locked. */
static int add_attributes(struct export_call *call, const struct path *dir)
{
	struct control_string names = call->reply.tail;
	char name[FLASHNET_MAX_NAME + 1];
	const struct export_destination dest = { .dir = *dir, .name = name };
	struct control_entry entry;

	start_batch(call);
	while (control_next_entry(&names, call->request.flags, &entry)) {
		int err;

		memcpy(name, entry.name.data, entry.name.len);
		name[entry.name.len] = '\0';
		err = export_stat_name(&call->view, &dest, &entry.attr);
		if (err == -ENOENT)
			continue;
		/* A damaged file must not hide the others. Opening it tells why. */
		if (err == -EXDEV || err == -EUCLEAN || err == -EIO)
			entry.attr.type = FLASHNET_TYPE_OTHER;
		else if (err)
			return err;
		add_entry(call, &entry);
	}
	return names.len ? -EUCLEAN : 0;
}

static int list_directory(struct export_call *call, const struct path *path)
{
	struct file *dir;
	int err;

	err = export_check_directory(&call->view, path, MAY_READ);
	if (err)
		return err;
	dir = export_open_directory(path);
	if (IS_ERR(dir))
		return PTR_ERR(dir);
	err = collect_names(call, dir);
	__fput_sync(dir);
	return err ?: add_attributes(call, path);
}

int export_op_list(struct export_call *call)
{
	struct path path;
	int err;

	start_batch(call);
	if (!call->export)
		return list_exports(call);
	err = export_lookup(&call->view, &call->route, &path);
	if (err)
		return err;
	err = list_directory(call, &path);
	path_put(&path);
	return err;
}

int export_op_extents(struct export_call *call)
{
	const struct grant_limits *grant = call->rights.grant;
	loff_t limit = grant ? grant->end : S64_MAX;
	loff_t pos = clamp_t(u64, call->request.cursor, grant ? grant->start : 0, limit);
	struct file *file = call->handle->file;

	if (call->handle->directory)
		return -EISDIR;
	start_batch(call);
	for (;;) {
		loff_t start = vfs_llseek(file, pos, SEEK_DATA);
		loff_t end = start < 0 ? start : min(vfs_llseek(file, start, SEEK_HOLE), limit);
		const struct control_extent extent = { .offset = start, .length = end - start };

		call->reply.cursor = pos;
		if (end == -ENXIO || start >= limit) {
			call->reply.flags = FLASHNET_BATCH_END;
			return 0;
		}
		if (end < 0)
			return end;
		/* An empty extent has just become a hole; the client asks again from there. */
		if (end <= start || !add_extent(call, &extent))
			return 0;
		pos = end;
		cond_resched();
	}
}
