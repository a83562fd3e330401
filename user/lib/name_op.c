// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts name operations, queues their calls, and delivers their results. */
#include <stdlib.h>

#include "name_op.h"

/* Copies a path to @room with a NUL, which the session relies on. Returns the end of the copy. */
static char *keep_path(struct control_string *path, char *room)
{
	if (path->data)
		path->data = memcpy(room, path->data, path->len);
	room[path->len] = '\0';
	return room + path->len + 1;
}

struct name_op *name_op_new(size_t size, struct flashnet_session *session,
			    struct flashnet_file *file, const struct control_request *request)
{
	struct name_op *op = calloc(1, size + request->path.len + 1 + request->new_path.len + 1 +
				       request->text.len + 1 + request->data.len + 1);
	char *room;

	if (!op)
		return ERR_PTR(fail_no_memory());
	op->session = session;
	op->file = file;
	op->call.request = *request;
	room = keep_path(&op->call.request.path, (char *)op + size);
	room = keep_path(&op->call.request.new_path, room);
	room = keep_path(&op->call.request.text, room);
	keep_path(&op->call.request.data, room);
	return op;
}

void name_op_call(struct name_op *op, struct link *link, operation_step *then)
{
	op->work = (struct work){
		.operation = &op->operation,
		.file = op->file,
		.call = &op->call,
		.type = WORK_CALL,
	};
	op->operation.unfinished = 1;
	op->operation.next_step = then;
	work_queue(link, &op->work);
}

void name_op_give_reply(const struct name_op *op, struct control_reply *reply)
{
	if (reply)
		*reply = op->call.reply;
}

void name_op_clear_failure(struct name_op *op)
{
	free(op->operation.message);
	op->operation.message = NULL;
	op->operation.result = 0;
}

void name_op_fail(struct name_op *op, int err)
{
	free(op->operation.message);
	op->operation.message = strdup(flashnet_last_error());
	op->operation.result = err;
}

struct name_op *name_op_start(struct name_op *op, operation_step *first)
{
	int err = session_enter(op->session);

	if (err) {
		free(op);
		return ERR_PTR(err);
	}
	first(&op->operation);
	operation_start(op->session, &op->operation);
	session_kick(op->session);
	session_unlock(op->session);
	return op;
}

static void queue_first_call(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	name_op_call(op, &op->session->links[0], operation->next_step);
}

struct name_op *name_op_start_call(struct name_op *op, operation_step *then)
{
	op->operation.next_step = then;
	return name_op_start(op, queue_first_call);
}

struct name_op *name_op_simple(struct flashnet_session *session, struct flashnet_file *file,
			       const struct control_request *request)
{
	struct name_op *op = name_op_new(sizeof(*op), session, file, request);

	if (IS_ERR(op))
		return op;
	op->call.needs_no_reply = true;
	return name_op_start_call(op, NULL);
}

int name_op_wait(struct name_op *op)
{
	int result = PTR_ERR_OR_ZERO(op) ?: session_enter(op->session);
	struct flashnet_session *session;

	if (result)
		return result;
	session = op->session;
	result = (int)session_await(session, &op->operation);
	session_unlock(session);
	return result;
}

int name_op_post(struct name_op *op, void *context)
{
	int err = PTR_ERR_OR_ZERO(op) ?: session_enter(op->session);
	struct flashnet_session *session;

	if (err)
		return err;
	session = op->session;
	operation_post(session, &op->operation, context);
	/* If it has finished already, a thread that waits in flashnet_reap() must be woken. */
	if (session->news)
		session_kick(session);
	session_unlock(session);
	return 0;
}
