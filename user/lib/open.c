// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens and closes files. A file opens on the first link, and on others when they first use it. */
#include <sys/stat.h>

#include "name_op.h"

#define KNOWN_OPEN_FLAGS	(FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_EXCLUSIVE | \
				 FLASHNET_O_TRUNCATE | FLASHNET_O_TEMPORARY)
#define READABLE_BY_OTHERS	(S_IRGRP | S_IROTH)

struct close_op {
	struct name_op op;
	unsigned int next_link;
};

struct open_op {
	struct close_op close;		/* an open that fails halfway ends as a close */
	struct flashnet_file *file;
	unsigned int flags;
	unsigned int mode;
	bool deferred;			/* only a sync makes it durable */
	struct control_reply *reply;	/* the caller's, or NULL */
};

static struct close_op *close_op_of(struct operation *operation)
{
	return container_of(operation, struct close_op, op.operation);
}

static struct open_op *open_op_of(struct operation *operation)
{
	return container_of(operation, struct open_op, close.op.operation);
}

/* Closes the file on the next link that has it open, or frees the file if no link is left. */
static void close_next(struct close_op *close, operation_step *then)
{
	struct name_op *op = &close->op;

	while (close->next_link < op->session->link_count) {
		struct link *link = &op->session->links[close->next_link++];
		struct link_file *here = file_on(op->file, link);
		bool wanted = here->wanted;

		here->wanted = false;
		/* A link that is still greeting may be about to reopen the file: wait for it. */
		if (wanted && link->state >= LINK_GREETING) {
			op->call = (struct call){ .request.op = FLASHNET_OP_CLOSE };
			name_op_call(op, link, then);
			return;
		}
	}
	file_free(op->file);
}

/* A handle is gone whatever the node answers to its CLOSE. */
static void close_remaining(struct operation *operation)
{
	name_op_clear_failure(name_op_of(operation));
	close_next(close_op_of(operation), close_remaining);
}

/* Closes and frees the file of an open that has failed. That failure stays the result. */
static void undo_open(struct operation *operation)
{
	close_next(close_op_of(operation), undo_open);
}

static void begin_close(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	if (op->file->unfinished)
		name_op_fail(op, fail(-EBUSY, "%s/%s: cannot close while requests are unfinished",
				      op->session->name, op->file->path));
	else
		close_remaining(operation);
}

struct name_op *start_close(struct flashnet_file *file)
{
	const struct control_request request = { .op = FLASHNET_OP_CLOSE };
	struct name_op *op = name_op_new(sizeof(struct close_op), file->session, file, &request);

	return IS_ERR(op) ? op : name_op_start(op, begin_close);
}

/* The last step of an open. */
static void end_open(struct operation *operation)
{
	struct open_op *open = open_op_of(operation);
	struct flashnet_file **result = open->close.op.output;

	if (operation->result)
		undo_open(operation);
	else
		*result = open->file;
}

/* An OPEN request cannot truncate as a CREATE can. If that is wanted, a RESIZE follows. */
static void open_answered(struct operation *operation)
{
	struct open_op *open = open_op_of(operation);
	struct name_op *op = name_op_of(operation);

	op->file = open->file;
	name_op_give_reply(op, open->reply);
	if (operation->result || !(open->flags & FLASHNET_O_TRUNCATE) ||
	    (open->flags & FLASHNET_O_CREATE)) {
		end_open(operation);
		return;
	}
	op->call = (struct call){ .request.op = FLASHNET_OP_RESIZE, .replied = file_changed };
	name_op_call(op, &op->session->links[0], end_open);
}

/*
 * Notes the new file's handle and id. This is not left to the next step, because the connection may
 * end before that runs, and the next connection must know that it has this file to reopen.
 */
static int opened(struct link *link, struct flashnet_file *unused, struct call *call)
{
	struct open_op *open = container_of(call, struct open_op, close.op.call);
	struct flashnet_file *file = open->file;

	if (call->reply.status != FLASHNET_OK)
		return 0;
	file->id = call->reply.file.attr.id;
	file->start = call->request.start;
	/* The reply has brought the whole file. It is opened if it is used. */
	if (!call->reply.file.handle && (call->request.flags & FLASHNET_OPEN_FETCH)) {
		file->size = call->reply.file.attr.size;
		return 0;
	}
	file->first_verifier = call->reply.file.verifier;
	file_update(link, file, &call->reply.file);
	file_on(file, link)->wanted = true;
	if (open->deferred)
		file->written = ++link->session->sequence;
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

static void send_open(struct open_op *open)
{
	struct name_op *op = &open->close.op;

	fill_open_request(&op->call.request, open->flags, open->mode);
	op->call.replied = opened;
	name_op_call(op, &op->session->links[0], open_answered);
}

/*
 * A node without SETATTR publishes a file with the mode that it was created with. A replacement
 * must be no more widely readable than the file it replaces, so its mode is narrowed beforehand.
 * This step follows the STAT of that file.
 */
static void narrow_mode(struct operation *operation)
{
	struct open_op *open = open_op_of(operation);
	struct name_op *op = name_op_of(operation);
	const struct control_attr *replaced = &op->call.reply.file.attr;

	if (!operation->result && replaced->type == FLASHNET_TYPE_FILE &&
	    (open->mode & ~replaced->mode & READABLE_BY_OTHERS)) {
		open->file->narrowed = true;
		open->mode &= replaced->mode | S_IRWXU;
	}
	name_op_clear_failure(op);
	send_open(open);
}

static void begin_open(struct operation *operation)
{
	struct open_op *open = open_op_of(operation);
	struct name_op *op = name_op_of(operation);
	struct link *link = &op->session->links[0];

	open->file = file_new(op->session, op->call.request.path.data,
			      open->flags & (FLASHNET_O_WRITE | FLASHNET_O_TEMPORARY));
	if (!open->file) {
		name_op_fail(op, fail_no_memory());
	} else if ((open->flags & FLASHNET_O_TEMPORARY) &&
		   !(link->features & FLASHNET_FEATURE_SETATTR)) {
		op->call.request.op = FLASHNET_OP_STAT;
		name_op_call(op, link, narrow_mode);
	} else {
		send_open(open);
	}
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

struct name_op *start_open(struct flashnet_session *session, const char *path, unsigned int flags,
			   unsigned int mode, struct flashnet_file **file)
{
	const struct control_request request = { .path = path_string(path) };
	int err = check_open_flags(flags);
	struct open_op *open;
	struct name_op *op;

	*file = NULL;
	op = err ? ERR_PTR(err) : name_op_new(sizeof(*open), session, NULL, &request);
	if (IS_ERR(op))
		return op;
	op->output = file;
	open = open_op_of(&op->operation);
	open->flags = flags;
	open->mode = mode;
	return name_op_start(op, begin_open);
}

static void begin_open_request(struct operation *operation)
{
	struct open_op *open = open_op_of(operation);
	struct name_op *op = name_op_of(operation);
	const struct control_request *request = &op->call.request;

	open->file = file_new(op->session, request->path.data, request->op == FLASHNET_OP_CREATE ||
			      (request->flags & FLASHNET_OPEN_WRITE));
	if (open->file)
		name_op_call(op, &op->session->links[0], open_answered);
	else
		name_op_fail(op, fail_no_memory());
}

struct name_op *start_open_request(struct flashnet_session *session,
				   const struct control_request *request,
				   struct control_reply *reply, char *tail,
				   struct flashnet_file **file)
{
	struct name_op *op = name_op_new(sizeof(struct open_op), session, NULL, request);

	*file = NULL;
	if (IS_ERR(op))
		return op;
	op->output = file;
	op->call.tail = tail;
	op->call.replied = opened;
	open_op_of(&op->operation)->reply = reply;
	open_op_of(&op->operation)->deferred = request->flags & FLASHNET_DEFER;
	return name_op_start(op, begin_open_request);
}
