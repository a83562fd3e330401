// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Operations that are given as requests of the protocol. */
#include <stdlib.h>

#include "name_op.h"
#include "session/locks.h"

/* How often a value is read anew because it has changed between two pieces. */
#define VALUE_ATTEMPTS	8

struct value_op {
	struct name_op op;
	struct control_reply *reply;
	u32 checksum;			/* as the first piece had it */
	unsigned int attempts;
	char piece[CONTROL_BATCH_ROOM];
};

/* Whether the request makes a change that only a sync of its file makes durable. */
static bool needs_sync(const struct control_request *request)
{
	switch (request->op) {
	case FLASHNET_OP_RESIZE:
	case FLASHNET_OP_PUNCH:
	case FLASHNET_OP_ALLOCATE:
	case FLASHNET_OP_APPEND:
	case FLASHNET_OP_COPY:
		return true;
	default:
		return request->flags & FLASHNET_DEFER;
	}
}

static int file_answered(struct link *link, struct flashnet_file *file, struct call *call)
{
	const struct name_op *op = container_of(call, struct name_op, call);

	if (call->request.op == FLASHNET_OP_LOCK)
		locks_note(file, call);
	if (call->reply.status != FLASHNET_OK)
		return 0;
	if (call->request.op == FLASHNET_OP_PUBLISH && call->request.flags & FLASHNET_PUBLISH_CLOSE)
		*file_on(file, link) = (struct link_file){};
	if (call->reply.file.handle)
		file_update(link, file, &call->reply.file);
	else if (call->reply.file.attr.type)
		file->size = call->reply.file.attr.size;
	if (needs_sync(&call->request))
		file->written = max(file->written, op->operation.sequence);
	return 0;
}

static void request_answered(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	name_op_give_reply(op, op->output);
}

static void begin_request(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	if (op->file) {
		op->call.replied = file_answered;
		op->file->is_changed_by_calls |= needs_sync(&op->call.request);
		op->file->uses_locks |= op->call.request.op == FLASHNET_OP_LOCK;
	}
	name_op_call(op, &op->session->links[0], request_answered);
}

struct name_op *start_request(struct flashnet_session *session, struct flashnet_file *file,
			      const struct control_request *request, struct control_reply *reply,
			      char *tail)
{
	struct name_op *op;

	if (request->data.len > FLASHNET_MAX_DATA)
		return ERR_PTR(fail(-E2BIG, "%zu bytes are too many: the limit is %u",
				    request->data.len, FLASHNET_MAX_DATA));
	if (request->text.len > FLASHNET_MAX_PATH)
		return ERR_PTR(fail_status(FLASHNET_ERR_NAME_TOO_LONG));
	op = name_op_new(sizeof(*op), session, file, request);
	if (IS_ERR(op))
		return op;
	op->output = reply;
	op->call.tail = tail;
	return name_op_start(op, begin_request);
}

struct name_op *start_copy_request(struct flashnet_file *from, struct flashnet_file *to,
				   const struct control_request *request,
				   struct control_reply *reply)
{
	struct name_op *op = name_op_new(sizeof(*op), to->session, to, request);

	if (IS_ERR(op))
		return op;
	op->output = reply;
	op->call.source = from;
	return name_op_start(op, begin_request);
}

/* Returns 1 if more is to be asked for, from the request's cursor on. */
static int take_piece(struct value_op *value)
{
	const struct control_reply *reply = &value->op.call.reply;
	u64 *cursor = &value->op.call.request.cursor;

	if (*cursor && reply->checksum != value->checksum) {
		*cursor = 0;
		return ++value->attempts < VALUE_ATTEMPTS ?
		       1 : fail(-EBUSY, "the value keeps changing");
	}
	if (reply->total > FLASHNET_MAX_DATA || *cursor + reply->tail.len > reply->total ||
	    (!reply->tail.len && *cursor < reply->total))
		return fail(-EPROTO, "the node sent a malformed value");
	memcpy((char *)value->op.output + *cursor, value->piece, reply->tail.len);
	value->checksum = reply->checksum;
	*cursor += reply->tail.len;
	return *cursor < reply->total;
}

static void piece_answered(struct operation *operation)
{
	struct value_op *value = container_of(operation, struct value_op, op.operation);
	struct name_op *op = &value->op;
	int result;

	name_op_give_reply(op, value->reply);
	if (operation->result)
		return;
	result = take_piece(value);
	if (result < 0)
		name_op_fail(op, result);
	else if (result)
		name_op_call(op, &op->session->links[0], piece_answered);
	else
		operation->result = op->call.reply.total;
}

struct name_op *start_value_request(struct flashnet_session *session, struct flashnet_file *file,
				    const struct control_request *request,
				    struct control_reply *reply, char *bytes)
{
	struct value_op *value;
	struct name_op *op;

	if (request->text.len > FLASHNET_MAX_PATH)
		return ERR_PTR(fail_status(FLASHNET_ERR_NAME_TOO_LONG));
	op = name_op_new(sizeof(*value), session, file, request);
	if (IS_ERR(op))
		return op;
	value = container_of(op, struct value_op, op);
	value->reply = reply;
	op->call.tail = value->piece;
	op->output = bytes;
	return name_op_start_call(op, piece_answered);
}

struct flashnet_file *file_duplicate(const struct flashnet_file *file, bool writable)
{
	struct flashnet_file *copy;

	session_lock(file->session);
	copy = file_new(file->session, file->path, writable);
	if (copy) {
		copy->id = file->id;
		copy->start = file->start;
		copy->size = file->size;
	}
	session_unlock(file->session);
	return copy;
}

int file_moved(struct flashnet_file *file, const struct control_id *start, const char *path)
{
	char *copy = strdup(path);

	if (!copy)
		return fail_no_memory();
	session_lock(file->session);
	free(file->path);
	file->path = copy;
	file->start = *start;
	session_unlock(file->session);
	return 0;
}

bool file_is_fenced(const struct flashnet_file *file)
{
	bool fenced;

	session_lock(file->session);
	fenced = file->fenced;
	session_unlock(file->session);
	return fenced;
}

bool file_has_lost_writes(const struct flashnet_file *file)
{
	bool lost;

	session_lock(file->session);
	lost = file->lost > file->synced;
	session_unlock(file->session);
	return lost;
}
