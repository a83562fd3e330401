// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The name operations on an open file. */
#include "name_op.h"

#define KNOWN_PUBLISH_FLAGS	(FLASHNET_NO_REPLACE | FLASHNET_KEEP_MODE)

struct extents_op {
	struct name_op op;
	unsigned int most;
	char batch[CONTROL_BATCH_ROOM];
};

static int examined(struct link *link, struct flashnet_file *file, struct call *call)
{
	if (call->reply.status == FLASHNET_OK)
		file->size = call->reply.file.attr.size;
	return 0;
}

struct name_op *start_fstat(struct flashnet_file *file, struct flashnet_stat *stat)
{
	const struct control_request request = { .op = FLASHNET_OP_STAT };
	struct name_op *op = name_op_new(sizeof(*op), file->session, file, &request);

	if (IS_ERR(op))
		return op;
	op->call.replied = examined;
	op->output = stat;
	return name_op_start_call(op, stat_answered);
}

int file_check_writable(const struct flashnet_file *file)
{
	if (!file->writable)
		return fail(-EBADF, "%s/%s: not open for writing", file->session->name, file->path);
	return 0;
}

struct name_op *start_fsetattr(struct flashnet_file *file,
			       const struct flashnet_attributes *attributes)
{
	struct control_request request = {};
	int err = file_check_writable(file) ?: request_set_attributes(&request, attributes);

	return err ? ERR_PTR(err) : name_op_simple(file->session, file, &request);
}

int file_changed(struct link *link, struct flashnet_file *file, struct call *call)
{
	if (call->reply.status != FLASHNET_OK)
		return 0;
	file_update(link, file, &call->reply.file);
	file->written = ++link->session->sequence;
	return 0;
}

static struct name_op *start_change(struct flashnet_file *file,
				    const struct control_request *request)
{
	int err = file_check_writable(file);
	struct name_op *op;

	op = err ? ERR_PTR(err) : name_op_new(sizeof(*op), file->session, file, request);
	if (IS_ERR(op))
		return op;
	op->call.replied = file_changed;
	return name_op_start_call(op, NULL);
}

struct name_op *start_truncate(struct flashnet_file *file, uint64_t size)
{
	const struct control_request request = { .op = FLASHNET_OP_RESIZE, .size = size };

	return start_change(file, &request);
}

struct name_op *start_reserve(struct flashnet_file *file, uint64_t size)
{
	const struct control_request request = {
		.op = FLASHNET_OP_RESIZE,
		.flags = FLASHNET_RESIZE_GROW | FLASHNET_RESIZE_RESERVE,
		.size = size,
	};

	return start_change(file, &request);
}

struct name_op *start_punch(struct flashnet_file *file, uint64_t offset, uint64_t length)
{
	const struct control_request request = {
		.op = FLASHNET_OP_PUNCH,
		.offset = offset,
		.length = length,
	};

	return start_change(file, &request);
}

static int check_publish_flags(const struct flashnet_file *file, unsigned int flags)
{
	if (flags & ~KNOWN_PUBLISH_FLAGS)
		return fail(-EINVAL, "unknown publish flags %#x", flags & ~KNOWN_PUBLISH_FLAGS);
	if ((flags & FLASHNET_KEEP_MODE) && file->narrowed)
		return fail(-EOPNOTSUPP, "%s/%s: " NODE_LACKS "widen a file's mode",
			    file->session->name, file->path);
	return 0;
}

int request_set_publish(struct control_request *request, const struct flashnet_file *file,
			const struct flashnet_time *mtime, unsigned int flags)
{
	int err = check_publish_flags(file, flags);

	*request = (struct control_request){
		.op = FLASHNET_OP_PUBLISH,
		.flags = (flags & FLASHNET_NO_REPLACE ? FLASHNET_PUBLISH_NOREPLACE : 0) |
			 (flags & FLASHNET_KEEP_MODE ? FLASHNET_PUBLISH_KEEP_MODE : 0) |
			 (mtime ? FLASHNET_PUBLISH_MTIME : 0),
		.path = path_string(file->path),
		.verifier = file->first_verifier,
	};
	return !err && mtime ? request_set_mtime(request, mtime) : err;
}

struct name_op *start_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
			      unsigned int flags)
{
	struct control_request request;
	int err = request_set_publish(&request, file, mtime, flags);

	return err ? ERR_PTR(err) : name_op_simple(file->session, file, &request);
}

/* Copies up to @most extents of a reply, without any part before @offset. Returns how many. */
static int take_extents(struct control_string batch, u64 offset, struct flashnet_extent *extents,
			unsigned int most)
{
	struct control_extent extent;
	unsigned int count = 0;

	while (count < most && control_next_extent(&batch, &extent)) {
		u64 start = max(extent.offset, offset), end = extent.offset + extent.length;

		if (end <= start)
			return fail(-EPROTO, "the node's list of extents is out of order");
		extents[count++] = (struct flashnet_extent){ start, end - start };
		offset = end;
	}
	return (int)count;
}

/* A batch may be empty although more extents follow. Then this asks for the next one. */
static void extents_answered(struct operation *operation)
{
	struct extents_op *search = container_of(operation, struct extents_op, op.operation);
	struct name_op *op = &search->op;
	const struct control_reply *reply = &op->call.reply;
	bool must_go_on = !reply->count && !(reply->flags & FLASHNET_BATCH_END);
	u64 offset = op->call.request.cursor;
	int result;

	if (operation->result)
		return;
	if (must_go_on && reply->cursor > offset) {
		op->call.request.cursor = reply->cursor;
		name_op_call(op, &op->session->links[0], extents_answered);
		return;
	}

	result = must_go_on ? fail(-EPROTO, "the node's list of extents makes no progress") :
			      take_extents(reply->tail, offset, op->output, search->most);
	if (result < 0)
		name_op_fail(op, result);
	else
		operation->result = result;
}

struct name_op *start_extents(struct flashnet_file *file, uint64_t offset,
			      struct flashnet_extent *extents, unsigned int most)
{
	const struct control_request request = { .op = FLASHNET_OP_EXTENTS, .cursor = offset };
	struct extents_op *search;
	struct name_op *op;

	if (!most)
		return ERR_PTR(fail(-EINVAL, "no room for extents"));
	op = name_op_new(sizeof(*search), file->session, file, &request);
	if (IS_ERR(op))
		return op;
	search = container_of(op, struct extents_op, op);
	search->most = most;
	op->call.tail = search->batch;
	op->output = extents;
	return name_op_start_call(op, extents_answered);
}
