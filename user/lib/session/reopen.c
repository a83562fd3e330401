// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens a file on a connection that lacks it: a new one, or that of another link. */
#include "link_parts.h"
#include "locks.h"
#include "path.h"

/* Fails the file's pending works, for the reason in the thread's message. */
static void fail_works_of(struct link *link, struct flashnet_file *file, int err)
{
	struct work *work, *next;
	char why[ERROR_SIZE];

	if (err == -ENOENT || err == -ENOTDIR || err == -ESTALE) {
		err = fail(-ESTALE, "%s", control_status_text(FLASHNET_ERR_STALE));
		if (link->linger_ms < link->session->linger_ms)
			error_set("%s (this node waits only %u s for a lost connection)",
				  flashnet_last_error(), link->linger_ms / 1000);
	}
	snprintf(why, sizeof(why), "%s", flashnet_last_error());
	for (work = TAILQ_FIRST(&link->pending); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->file == file)
			work_finish(link, &link->pending, work, fail(err, "%s", why));
	}
	file_on(file, link)->needs_trail = false;
}

static int reopened(struct link *link, struct flashnet_file *file, struct call *call)
{
	struct link_file *here = file_on(file, link);
	unsigned int status = call->reply.status;

	if (status == FLASHNET_OK) {
		const struct lock_name old_name = file->lock_name;

		file_update(link, file, &call->reply.file);
		if (call->reply.flags & FLASHNET_REOPENED_SAME)
			file->lock_name = old_name;
		return locks_reopened(link, file, call);
	}
	/* During a greeting nothing fails yet. A work that needs the file tries again later. */
	if (link->state != LINK_READY)
		link->export_missing |= status == FLASHNET_ERR_NO_EXPORT &&
					(file->unfinished || file->lock_count);
	else if (!here->needs_trail && strlen(file->path) > FLASHNET_MAX_PATH)
		here->needs_trail = true;
	else
		fail_works_of(link, file, fail_status(status));
	return 0;
}

/* This is left until the REOPEN is sent, since the file may be renamed while that waits. */
void reopen_fill_request(struct link *link, struct flashnet_file *file,
			 struct control_request *request)
{
	const struct link_file *here = file_on(file, link);

	request->flags = file->writable ? FLASHNET_OPEN_WRITE : 0;
	request->id = file->id;
	request->path = path_string(file->path);
	/* The export and the id are enough while any connection of the session holds the file. */
	if (here->needs_trail)
		request->handle = trail_shorten(&link->trail, &request->path);
	else if (request->path.len > FLASHNET_MAX_PATH)
		request->path = path_export(file->path);
	if (!(link->features & FLASHNET_FEATURE_POSIX))
		return;

	/* A file may have been created with a mode that does not let its creator open it. */
	request->flags |= FLASHNET_OPEN_AS_OWNER;
	request->start = file->start;
	if (file->uses_locks) {
		request->serial = file->lock_name.serial;
		request->old_handle = file->lock_name.handle;
	}
}

/* Queues the errand that opens the very same file again. */
int link_reopen(struct link *link, struct flashnet_file *file)
{
	struct call *call = errand_add(link, file, FLASHNET_OP_REOPEN);

	if (!call)
		return fail_no_memory();
	call->replied = reopened;
	file_on(file, link)->wanted = true;
	return 0;
}

/* Takes the next step towards a handle for the file of @work, which is waiting for one. */
int link_reopen_for(struct link *link, const struct work *work)
{
	struct flashnet_file *file = work->file;
	int err = 0;

	if (file_on(file, link)->needs_trail)
		err = trail_walk(link, &link->trail, work, file->path);
	if (err < 0)
		fail_works_of(link, file, err);
	return err ? 0 : link_reopen(link, file);
}
