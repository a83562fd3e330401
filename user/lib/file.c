// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Open files. A file opens on the first link, and on each other one when it is first used there. */
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "session/session.h"

#define KNOWN_OPEN_FLAGS	(FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_EXCLUSIVE | \
				 FLASHNET_O_TRUNCATE | FLASHNET_O_TEMPORARY)
#define KNOWN_PUBLISH_FLAGS	(FLASHNET_NO_REPLACE | FLASHNET_KEEP_MODE)
#define READABLE_BY_OTHERS	(S_IRGRP | S_IROTH)

struct open_call {
	struct call call;
	struct flashnet_file *file;
};

/* A WRITE on a connection that still stands will not be sent again, so it is at risk too. */
static void note_loss(struct flashnet_file *file)
{
	const struct flashnet_session *session = file->session;
	const struct work *work;

	file->lost = max(file->lost, file->written);
	for (unsigned int i = 0; i < session->link_count; i++)
		for (work = TAILQ_FIRST(&session->links[i].sent); work;
		     work = TAILQ_NEXT(work, entry))
			if (work->type == WORK_WRITE && work->file == file)
				file->lost = max(file->lost, work->operation->sequence);
}

/* Takes in what the node has just said of a file on @link. */
void file_update(struct link *link, struct flashnet_file *file, const struct control_file *state)
{
	struct file_key *key = file_key(file, link);

	if (!key->handle)
		link_renew_linger(link);
	key->handle = state->handle;
	key->rkey = state->rkey;
	if (file->verifier != state->verifier) {
		note_loss(file);
		if (state->attr.size < file->size && file->lost > file->synced)
			size_fell_short(file, FLASHNET_ERR_LOST_WRITES);
	}
	file->size = state->attr.size;
	file->verifier = state->verifier;
}

void file_free(struct flashnet_file *file)
{
	free(file->path);
	free(file);
}

/* Runs on the reply itself, so that a connection lost right after it finds the file listed. */
static int opened(struct link *link, struct flashnet_file *unused, struct call *call)
{
	struct flashnet_file *file = container_of(call, struct open_call, call)->file;

	if (call->reply.status != FLASHNET_OK)
		return 0;
	file->id = call->reply.file.attr.id;
	file->first_verifier = call->reply.file.verifier;
	file_update(link, file, &call->reply.file);
	file_key(file, link)->wanted = true;
	LIST_INSERT_HEAD(&link->session->files, file, entry);
	return 0;
}

static int check_open_flags(unsigned int flags)
{
	if (flags & ~KNOWN_OPEN_FLAGS)
		return fail(-EINVAL, "unknown open flags %#x", flags & ~KNOWN_OPEN_FLAGS);
	if (flags & FLASHNET_O_TEMPORARY) {
		if (flags & ~(FLASHNET_O_TEMPORARY | FLASHNET_O_WRITE))
			return fail(-EINVAL, "a temporary file is always new and empty");
		return 0;
	}
	if (flags && !(flags & FLASHNET_O_WRITE))
		return fail(-EINVAL, "creating or truncating needs FLASHNET_O_WRITE");
	if ((flags & FLASHNET_O_EXCLUSIVE) && !(flags & FLASHNET_O_CREATE))
		return fail(-EINVAL, "FLASHNET_O_EXCLUSIVE needs FLASHNET_O_CREATE");
	return 0;
}

static void fill_open_request(struct control_request *request, unsigned int flags,
			      unsigned int mode)
{
	if (!(flags & (FLASHNET_O_CREATE | FLASHNET_O_TEMPORARY))) {
		request->op = FLASHNET_OP_OPEN;
		request->flags = flags & FLASHNET_O_WRITE ? FLASHNET_OPEN_WRITE : 0;
		return;
	}
	request->op = FLASHNET_OP_CREATE;
	request->mode = mode;
	request->flags = (flags & FLASHNET_O_EXCLUSIVE ? FLASHNET_CREATE_EXCLUSIVE : 0) |
			 (flags & FLASHNET_O_TRUNCATE ? FLASHNET_CREATE_TRUNCATE : 0) |
			 (flags & FLASHNET_O_TEMPORARY ? FLASHNET_CREATE_TEMPORARY : 0);
}

/*
 * A node without SETATTR publishes a file with the mode that it was created with. So that a
 * replacement is no more open than the file it replaces, its mode must be narrowed beforehand.
 */
static unsigned int mode_for_old_node(struct flashnet_file *file, const char *path,
				      unsigned int mode)
{
	struct flashnet_stat replaced;
	u32 features;

	if (session_enter(file->session))
		return mode;
	features = file->session->links[0].features;
	session_unlock(file->session);
	if ((features & FLASHNET_FEATURE_SETATTR) || flashnet_stat(file->session, path, &replaced) ||
	    replaced.kind != FLASHNET_FILE)
		return mode;
	file->narrowed = mode & ~replaced.mode & READABLE_BY_OTHERS;
	return file->narrowed ? mode & (replaced.mode | S_IRWXU) : mode;
}

int flashnet_open(struct flashnet_session *session, const char *path, unsigned int flags,
		  unsigned int mode, struct flashnet_file **result)
{
	struct open_call open = { .call.replied = opened };
	int err = check_open_flags(flags);
	struct flashnet_file *file;

	*result = NULL;
	if (err)
		return err;
	file = calloc(1, struct_size(file, keys, session->link_count));
	if (!file)
		return fail_no_memory();
	file->session = session;
	file->writable = flags & (FLASHNET_O_WRITE | FLASHNET_O_TEMPORARY);
	file->path = strdup(path);

	if (flags & FLASHNET_O_TEMPORARY)
		mode = mode_for_old_node(file, path, mode);
	open.file = file;
	open.call.request.path = path_string(path);
	fill_open_request(&open.call.request, flags, mode);
	err = file->path ? session_call(session, NULL, &open.call) : fail_no_memory();
	if (err) {
		file_free(file);
		return err;
	}

	if ((flags & FLASHNET_O_TRUNCATE) && !(flags & FLASHNET_O_CREATE)) {
		err = flashnet_truncate(file, 0);
		if (err) {
			char why[ERROR_SIZE];

			snprintf(why, sizeof(why), "%s", flashnet_last_error());
			flashnet_close(file);
			return fail(err, "%s", why);
		}
	}
	*result = file;
	return 0;
}

static int close_handles(struct flashnet_file *file)
{
	struct flashnet_session *session = file->session;

	if (file->unfinished)
		return fail(-EBUSY, "%s/%s: cannot close while requests are unfinished",
			    session->name, file->path);

	for (unsigned int i = 0; i < session->link_count; i++) {
		struct call call = { .request.op = FLASHNET_OP_CLOSE };
		struct link *link = &session->links[i];
		bool wanted = file->keys[i].wanted;

		/* A link that is still greeting may be about to reopen the file: wait for it. */
		file->keys[i].wanted = false;
		if (wanted && link->state >= LINK_GREETING &&
		    link_call(link, file, &call) == -ENOMEM && !call.reply.op) {
			file->keys[i].wanted = true;
			return -ENOMEM;
		}
	}
	LIST_REMOVE(file, entry);
	return 0;
}

int flashnet_close(struct flashnet_file *file)
{
	int err;

	/* A child's copy of the file is freed with its copy of the session. */
	if (!file || session_is_inherited(file->session))
		return 0;
	session_lock(file->session);
	err = close_handles(file);
	session_unlock(file->session);
	if (!err)
		file_free(file);
	return err;
}

static int examined(struct link *link, struct flashnet_file *file, struct call *call)
{
	if (call->reply.status == FLASHNET_OK)
		file->size = call->reply.file.attr.size;
	return 0;
}

int flashnet_fstat(struct flashnet_file *file, struct flashnet_stat *stat)
{
	struct call call = { .request.op = FLASHNET_OP_STAT, .replied = examined };
	int err = session_call(file->session, file, &call);

	if (!err)
		stat_from_attr(stat, &call.reply.file.attr);
	return err;
}

static int check_writable(const struct flashnet_file *file)
{
	if (!file->writable)
		return fail(-EBADF, "%s/%s: not open for writing", file->session->name, file->path);
	return 0;
}

int flashnet_fsetattr(struct flashnet_file *file, const struct flashnet_attributes *attributes)
{
	struct call call = {};

	return check_writable(file) ?: call_set_attributes(&call, attributes) ?:
	       session_call(file->session, file, &call);
}

static int changed(struct link *link, struct flashnet_file *file, struct call *call)
{
	if (call->reply.status != FLASHNET_OK)
		return 0;
	file_update(link, file, &call->reply.file);
	file->written = ++link->session->sequence;
	return 0;
}

static int change_file(struct flashnet_file *file, struct call *call)
{
	call->replied = changed;
	return check_writable(file) ?: session_call(file->session, file, call);
}

int flashnet_truncate(struct flashnet_file *file, uint64_t size)
{
	struct call call = { .request = { .op = FLASHNET_OP_RESIZE, .size = size } };

	return change_file(file, &call);
}

int flashnet_reserve(struct flashnet_file *file, uint64_t size)
{
	struct call call = {
		.request = {
			.op = FLASHNET_OP_RESIZE,
			.flags = FLASHNET_RESIZE_GROW | FLASHNET_RESIZE_RESERVE,
			.size = size,
		},
	};

	return change_file(file, &call);
}

int flashnet_punch(struct flashnet_file *file, uint64_t offset, uint64_t length)
{
	struct call call = {
		.request = { .op = FLASHNET_OP_PUNCH, .offset = offset, .length = length },
	};

	return change_file(file, &call);
}

int flashnet_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
		     unsigned int flags)
{
	struct call call = {
		.request = {
			.op = FLASHNET_OP_PUBLISH,
			.flags = (flags & FLASHNET_NO_REPLACE ? FLASHNET_PUBLISH_NOREPLACE : 0) |
				 (flags & FLASHNET_KEEP_MODE ? FLASHNET_PUBLISH_KEEP_MODE : 0) |
				 (mtime ? FLASHNET_PUBLISH_MTIME : 0),
			.path = path_string(file->path),
			.verifier = file->first_verifier,
		},
	};
	int err;

	if (flags & ~KNOWN_PUBLISH_FLAGS)
		return fail(-EINVAL, "unknown publish flags %#x", flags & ~KNOWN_PUBLISH_FLAGS);
	if ((flags & FLASHNET_KEEP_MODE) && file->narrowed)
		return fail(-EOPNOTSUPP, "%s/%s: " NODE_LACKS "widen a file's mode",
			    file->session->name, file->path);
	err = mtime ? request_set_mtime(&call.request, mtime) : 0;
	return err ?: session_call(file->session, file, &call);
}

int flashnet_extents(struct flashnet_file *file, uint64_t offset, struct flashnet_extent *extents,
		     unsigned int most)
{
	char tail[CONTROL_BATCH_ROOM];
	struct call call = { .request.op = FLASHNET_OP_EXTENTS, .tail = tail };
	struct control_extent extent;
	unsigned int count = 0;

	if (!most)
		return fail(-EINVAL, "no room for extents");
	for (;;) {
		int err;

		call.request.cursor = offset;
		err = session_call(file->session, file, &call);
		if (err)
			return err;
		if (call.reply.count || (call.reply.flags & FLASHNET_BATCH_END))
			break;
		if (call.reply.cursor <= offset)
			return fail(-EPROTO, "the node's list of extents makes no progress");
		offset = call.reply.cursor;
	}

	while (count < most && control_next_extent(&call.reply.tail, &extent)) {
		u64 start = max(extent.offset, offset), end = extent.offset + extent.length;

		if (end <= start)
			return fail(-EPROTO, "the node's list of extents is out of order");
		extents[count++] = (struct flashnet_extent){ .offset = start, .length = end - start };
		offset = end;
	}
	return (int)count;
}
