// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a caller's operation: queued as works, finished with the last of them, collected. */
#include <stdlib.h>

#include "session.h"

/* What a work weighs beyond its bytes, when links are compared. */
#define WORK_OVERHEAD	SZ_4K

struct operation *operation_new(size_t works)
{
	struct operation *operation = malloc(struct_size(operation, works, works));

	if (operation)
		*operation = (struct operation){ .unfinished = works };
	return operation;
}

static void operation_finish(struct flashnet_session *session, struct operation *operation)
{
	session->news = true;
	session->unfinished--;
	if (!operation->asynchronous)
		return;
	session->unfinished_asynchronous--;
	session->completion_count++;
	STAILQ_INSERT_TAIL(&session->completions, operation, entry);
}

void operation_start(struct flashnet_session *session, struct operation *operation)
{
	operation->sequence = ++session->sequence;
	session->unfinished++;
	session->unfinished_asynchronous += operation->asynchronous;
	if (!operation->unfinished)
		operation_finish(session, operation);
}

/* Frees a finished operation, and returns its result with the message set. */
s64 operation_collect(struct flashnet_session *session, struct operation *operation)
{
	s64 result = operation->result;

	if (operation->tells_of_gap)
		size_failure_collected(session, operation);
	if (result < 0) {
		error_set("%s", operation->message ?: strerror((int)-result));
		free(operation->message);
	}
	free(operation);
	return result;
}

s64 operation_wait(struct flashnet_session *session, struct operation *operation)
{
	session_run(session);
	while (operation->unfinished)
		session_wait(session, NEVER);
	return operation_collect(session, operation);
}

void work_queue(struct link *link, struct work *work)
{
	TAILQ_INSERT_TAIL(&link->pending, work, entry);
	link->load += WORK_OVERHEAD + (work->type == WORK_CALL ? 0 : work->transfer.length);
	if (work->file)
		work->file->unfinished++;
}

/* Says what failed, in front of the thread's message, which says why. */
static char *describe_failure(const struct link *link, const struct work *work)
{
	const char *node = link->session->name, *why = flashnet_last_error();
	const struct control_request *request;

	if (work->type == WORK_READ || work->type == WORK_WRITE) {
		error_set("%s/%s: cannot %s at offset %llu: %s", node, work->file->path,
			  work->type == WORK_READ ? "read" : "write",
			  (unsigned long long)work->transfer.offset, why);
	} else if (work->type == WORK_SYNC) {
		error_set("%s/%s: cannot sync: %s", node, work->file->path, why);
	} else if (work->file) {
		error_set("%s/%s: %s", node, work->file->path, why);
	} else {
		request = &work->call->request;
		error_set("%s/%s%s%s: %s", node, request->path.data ?: "",
			  request->new_path.data ? " -> " : "", request->new_path.data ?: "", why);
	}
	return strdup(flashnet_last_error());
}

/* Like fsync(), a sync reports a loss once: the next one vouches only for later writes. */
static int settle_sync(struct flashnet_file *file, u64 sequence)
{
	bool lost = file->lost > file->synced;

	file->synced = max(file->synced, sequence);
	if (lost)
		return fail(-EIO, "%s", control_status_text(FLASHNET_ERR_LOST_WRITES));
	return 0;
}

/* Takes a caller's work off @list for good. With an error, the thread's message says why. */
void work_finish(struct link *link, struct work_list *list, struct work *work, int err)
{
	struct operation *operation = work->operation;
	struct flashnet_file *file = work->file;

	TAILQ_REMOVE(list, work, entry);
	link->load -= WORK_OVERHEAD + (work->type == WORK_CALL ? 0 : work->transfer.length);
	link->give_up_at = NEVER;
	link->session->news = true;
	if (file) {
		file->unfinished--;
		if (!err && work->type == WORK_WRITE) {
			file->written = max(file->written, operation->sequence);
			if (link->features & FLASHNET_FEATURE_GROW)
				file->size = max(file->size, work_end(work));
		} else if (!err && work->type == WORK_SYNC) {
			err = settle_sync(file, operation->sequence);
		}
		if (err && (work->type == WORK_WRITE || work->type == WORK_SYNC) &&
		    file->gap_until == U64_MAX)
			operation->tells_of_gap = true;
	}

	if (err && operation->result >= 0) {
		operation->result = err;
		operation->message = describe_failure(link, work);
	}
	if (!--operation->unfinished)
		operation_finish(link->session, operation);
}

/* The same, with the node's verdict. */
void work_finish_status(struct link *link, struct work_list *list, struct work *work,
			unsigned int status)
{
	if (status == FLASHNET_OK) {
		work_finish(link, list, work, 0);
		return;
	}
	if (work->type == WORK_SYNC && status != FLASHNET_ERR_STALE)
		settle_sync(work->file, work->operation->sequence);
	work_finish(link, list, work, fail_status(status));
}

/* Makes a call for the caller, on the handle of @file if there is one, and waits for it. */
int link_call(struct link *link, struct flashnet_file *file, struct call *call)
{
	struct operation *operation = operation_new(1);

	if (!operation)
		return fail_no_memory();
	operation->works[0] = (struct work){
		.operation = operation,
		.file = file,
		.call = call,
		.type = WORK_CALL,
	};
	operation_start(link->session, operation);
	work_queue(link, &operation->works[0]);
	return (int)operation_wait(link->session, operation);
}

/* The same for a caller that does not hold the lock. */
int session_call(struct flashnet_session *session, struct flashnet_file *file, struct call *call)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = link_call(&session->links[0], file, call);
	session_unlock(session);
	return err;
}
