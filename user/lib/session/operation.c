// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a caller's operation: queued as works, finished with the last of them, collected. */
#include <stdlib.h>

#include "file.h"
#include "session.h"

/* What each work adds to its link's load, beyond its bytes. */
#define WORK_OVERHEAD	SZ_4K

static void complete(struct flashnet_session *session, struct operation *operation)
{
	session->unfinished_asynchronous--;
	session->completion_count++;
	STAILQ_INSERT_TAIL(&session->completions, operation, entry);
}

/*
 * The operation has no work left. A next step is left for session_run() to call, since a link may
 * be in the middle of a list of works here, or of losing its connection.
 */
static void works_done(struct flashnet_session *session, struct operation *operation)
{
	session->news = true;
	if (operation->next_step) {
		STAILQ_INSERT_TAIL(&session->resumable, operation, entry);
		return;
	}
	session->unfinished--;
	if (operation->asynchronous)
		complete(session, operation);
}

void operation_start(struct flashnet_session *session, struct operation *operation)
{
	operation->sequence = ++session->sequence;
	session->unfinished++;
	session->unfinished_asynchronous += operation->asynchronous;
	if (!operation->unfinished)
		works_done(session, operation);
}

void operation_post(struct flashnet_session *session, struct operation *operation, void *context)
{
	operation->context = context;
	operation->asynchronous = true;
	session->unfinished_asynchronous++;
	if (!operation->unfinished) {
		session->news = true;
		complete(session, operation);
	}
}

void operations_resume(struct flashnet_session *session)
{
	while (!STAILQ_EMPTY(&session->resumable)) {
		struct operation *operation = STAILQ_FIRST(&session->resumable);
		operation_step *step = operation->next_step;

		STAILQ_REMOVE_HEAD(&session->resumable, entry);
		operation->next_step = NULL;
		/* What the step queues comes after all that has been submitted meanwhile. */
		operation->sequence = ++session->sequence;
		step(operation);
		if (!operation->unfinished)
			works_done(session, operation);
	}
}

s64 operation_collect(struct flashnet_session *session, struct operation *operation)
{
	s64 result = operation->result;

	if (operation->gap_file)
		file_gap_reported(session, operation->gap_file);
	if (result < 0) {
		error_set("%s", operation->message ?: strerror((int)-result));
		free(operation->message);
	}
	free(operation);
	return result;
}

void session_collect_first(struct flashnet_session *session,
			   struct flashnet_completion *completion)
{
	struct operation *operation = STAILQ_FIRST(&session->completions);

	STAILQ_REMOVE_HEAD(&session->completions, entry);
	session->completion_count--;
	*completion = (struct flashnet_completion){ .context = operation->context };
	completion->result = operation_collect(session, operation);
}

void operation_free(struct operation *operation)
{
	free(operation->message);
	free(operation);
}

void operations_discard(struct operation_queue *queue)
{
	struct operation *operation, *next;

	for (operation = STAILQ_FIRST(queue); operation; operation = next) {
		next = STAILQ_NEXT(operation, entry);
		operation_free(operation);
	}
	STAILQ_INIT(queue);
}

void work_queue(struct link *link, struct work *work)
{
	TAILQ_INSERT_TAIL(&link->pending, work, entry);
	link->load += WORK_OVERHEAD + (work->type == WORK_CALL ? 0 : work->transfer.length);
	if (work->file)
		work->file->unfinished++;
	if (work->type == WORK_CALL && work->call->source)
		work->call->source->unfinished++;
}

/* The thread's message says why a work failed. Returns a copy that also says what failed. */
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

void work_finish(struct link *link, struct work_list *list, struct work *work, int err)
{
	struct operation *operation = work->operation;
	struct flashnet_file *file = work->file;

	TAILQ_REMOVE(list, work, entry);
	link->load -= WORK_OVERHEAD + (work->type == WORK_CALL ? 0 : work->transfer.length);
	link->give_up_at = NEVER;
	link->session->news = true;
	if (work->type == WORK_CALL && work->call->source)
		work->call->source->unfinished--;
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
			operation->gap_file = file;
	}

	if (err && operation->result >= 0) {
		operation->result = err;
		operation->message = describe_failure(link, work);
	}
	if (!--operation->unfinished)
		works_done(link->session, operation);
}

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
