// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Many requests in one call, for a language binding. */
#include <stdlib.h>

#include "binding.h"
#include "io.h"
#include "name_op.h"

#define CLOSING_WAIT_MS	100

static struct operation *operation_of(struct name_op *op)
{
	return IS_ERR(op) ? (void *)op : &op->operation;
}

/* Needs the session's lock, and releases it. Frees the array. */
static void finish_all(struct flashnet_session *session, struct operation **operations,
		       size_t count, struct outcome *outcomes)
{
	session_await_all(session, operations, count);
	for (size_t i = 0; i < count; i++) {
		struct operation *operation = operations[i];

		if (IS_ERR(operation)) {
			outcomes[i] = (struct outcome){ PTR_ERR(operation) };
			continue;
		}
		outcomes[i].message = operation->message;
		operation->message = NULL;
		outcomes[i].result = operation_collect(session, operation);
	}
	session_unlock(session);
	free(operations);
}

/* Returns room for the operations with the session's lock held, or an ERR_PTR(). */
static struct operation **begin_all(struct flashnet_session *session, size_t count)
{
	struct operation **operations = calloc(count ?: 1, sizeof(*operations));
	int err = operations ? session_enter(session) : fail_no_memory();

	if (!err)
		return operations;
	free(operations);
	return ERR_PTR(err);
}

int binding_transfer_all(struct flashnet_session *session, const struct flashnet_request *requests,
			 size_t count, struct outcome *outcomes)
{
	struct operation **operations = begin_all(session, count);

	if (IS_ERR(operations))
		return PTR_ERR(operations);
	io_queue_all(session, requests, count, operations);
	session_run(session);
	finish_all(session, operations, count, outcomes);
	return 0;
}

int binding_fstat_all(struct flashnet_session *session, struct flashnet_file *const *files,
		      size_t count, struct flashnet_stat *stats, struct outcome *outcomes)
{
	struct operation **operations = begin_all(session, count);

	if (IS_ERR(operations))
		return PTR_ERR(operations);
	/* A name operation takes the lock itself. */
	session_unlock(session);
	for (size_t i = 0; i < count; i++)
		operations[i] = operation_of(start_fstat(files[i], &stats[i]));
	session_lock(session);
	finish_all(session, operations, count, outcomes);
	return 0;
}

int binding_open_all(struct flashnet_session *session, const char *const *paths, size_t count,
		     struct flashnet_file **files, struct flashnet_stat *stats,
		     struct outcome *outcomes)
{
	struct control_reply *replies = calloc(count ?: 1, sizeof(*replies));
	struct operation **operations;

	operations = replies ? begin_all(session, count) : ERR_PTR(fail_no_memory());
	if (IS_ERR(operations)) {
		free(replies);
		return PTR_ERR(operations);
	}
	session_unlock(session);
	for (size_t i = 0; i < count; i++) {
		const struct control_request request = {
			.op = FLASHNET_OP_OPEN,
			.path = path_string(paths[i]),
		};

		operations[i] = operation_of(start_open_request(session, &request, &replies[i],
								NULL, &files[i]));
	}
	session_lock(session);
	finish_all(session, operations, count, outcomes);

	for (size_t i = 0; i < count; i++)
		if (files[i])
			stat_from_attr(&stats[i], &replies[i].file.attr);
	free(replies);
	return 0;
}

/* The only completions of such a session are those of closes, and nobody wants their results. */
void binding_close(struct flashnet_file *file)
{
	struct flashnet_session *session = file->session;

	if (name_op_post(start_close(file), NULL))
		return;
	session_lock(session);
	operations_discard(&session->completions);
	session->completion_count = 0;
	session_unlock(session);
}

/* With a request unanswered, taking leave of the node would cost a new connection. */
void binding_disconnect(struct flashnet_session *session)
{
	u64 deadline = clock_now() + CLOSING_WAIT_MS;

	if (!session_is_inherited(session)) {
		session_lock(session);
		while (session->unfinished && clock_now() < deadline)
			session_wait(session, deadline);
		session_unlock(session);
	}
	flashnet_disconnect(session);
}

bool binding_is_inherited(const struct flashnet_session *session)
{
	return session_is_inherited(session);
}

int binding_next_entry(struct flashnet_dir *dir, const struct flashnet_dirent **entry)
{
	return listing_next(dir, entry);
}

static void call_on_chosen_link(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	name_op_call(op, op->output, NULL);
}

/* Before a link carries a call, it has the node end the link's last connection. */
int binding_truncate(struct flashnet_file *file, uint64_t size)
{
	const struct control_request request = { .op = FLASHNET_OP_STAT };
	struct flashnet_session *session = file->session;
	int err = 0;

	for (unsigned int i = 1; i < session->link_count && !err; i++) {
		struct name_op *op = name_op_new(sizeof(*op), session, file, &request);

		if (IS_ERR(op))
			return PTR_ERR(op);
		op->output = &session->links[i];
		err = name_op_wait(name_op_start(op, call_on_chosen_link));
	}
	return err ?: flashnet_truncate(file, size);
}
