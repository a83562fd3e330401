// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * READs and WRITEs at the end of a file. The size that a session last heard may be out of date. If
 * it is too small, a STAT corrects it before a READ is cut short. If it is too large, the node
 * sends a notice ahead of the READ's answer.
 */
#include "link_parts.h"

static int grown(struct link *link, struct flashnet_file *file, struct call *call)
{
	struct work *work, *next;

	if (call->reply.status == FLASHNET_OK) {
		if (call->reply.file.attr.size < call->request.size)
			call->reply.file.attr.size = call->request.size;
		file_update(link, file, &call->reply.file);
		return 0;
	}
	/* Fail only the WRITEs that needed this size. The others ask again, for less. */
	for (work = TAILQ_FIRST(&link->pending); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->file == file && work->type == WORK_WRITE &&
		    work_end(work) >= call->request.size)
			work_finish_status(link, &link->pending, work, call->reply.status);
	}
	return 0;
}

/* For a node whose WRITEs do not grow files. One RESIZE makes room for all that are queued. */
static int grow(struct link *link, struct flashnet_file *file)
{
	struct call *call = errand_add(link, file, FLASHNET_OP_RESIZE);
	struct work *work;

	if (!call)
		return fail_no_memory();
	call->request.flags = FLASHNET_RESIZE_GROW;
	call->replied = grown;
	for (work = TAILQ_FIRST(&link->pending); work; work = TAILQ_NEXT(work, entry))
		if (work->file == file && work->type == WORK_WRITE)
			call->request.size = max(call->request.size, work_end(work));
	return 0;
}

/* A WRITE past the end is sent as it is, unless it would leave a gap: see file_fell_short(). */
static int prepare_growth(struct link *link, struct work *work)
{
	struct flashnet_file *file = work->file;

	if (work->operation->sequence <= file->gap_until) {
		if (work->transfer.offset > file->size) {
			work_finish_status(link, &link->pending, work, file->gap_status);
			return SIZE_HANDLED;
		}
		/* The caller writes from the file's real end again, so there is no gap. */
		if (file->gap_until == U64_MAX)
			file->gap_until = 0;
	}
	return link->features & FLASHNET_FEATURE_GROW ? 0 : grow(link, file) ?: SIZE_HANDLED;
}

static void cut_result(struct operation *operation, u64 size)
{
	operation->result = min_t(s64, operation->result,
				  max(size, operation->offset) - operation->offset);
}

static void cut_read(struct link *link, struct work *work, u64 size)
{
	u32 length;

	work->sized = true;
	if (work_end(work) <= size)
		return;
	length = max(size, work->transfer.offset) - work->transfer.offset;
	link->load -= work->transfer.length - length;
	work->transfer.length = length;
	cut_result(work->operation, size);
	if (!length)
		work_finish(link, &link->pending, work, 0);
}

static int measured(struct link *link, struct flashnet_file *file, struct call *call)
{
	struct work *work, *next;

	if (call->reply.status == FLASHNET_OK)
		file->size = call->reply.file.attr.size;
	for (work = TAILQ_FIRST(&link->pending); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->file != file || !work->asking_size)
			continue;
		work->asking_size = false;
		if (call->reply.status == FLASHNET_OK)
			cut_read(link, work, file->size);
		else
			work_finish_status(link, &link->pending, work, call->reply.status);
	}
	return 0;
}

/* Asks for the size. Sending the READs unchecked would fetch zeros for all past the end. */
static int measure(struct link *link, struct flashnet_file *file)
{
	struct call *call = errand_add(link, file, FLASHNET_OP_STAT);
	struct work *work;

	if (!call)
		return fail_no_memory();
	call->replied = measured;
	for (work = TAILQ_FIRST(&link->pending); work; work = TAILQ_NEXT(work, entry))
		if (work->file == file && work->type == WORK_READ)
			work->asking_size = true;
	return 0;
}

/*
 * For a READ or WRITE that ends past the size last heard. Returns 0 if it can be sent, an error, or
 * SIZE_HANDLED if it has been finished or must wait for an errand.
 */
int size_prepare(struct link *link, struct work *work)
{
	if (work->type == WORK_WRITE)
		return prepare_growth(link, work);
	return work->sized ? 0 : measure(link, work->file) ?: SIZE_HANDLED;
}

void size_take_notice(struct link *link, const struct control_notice *notice)
{
	struct work *work;

	for (work = TAILQ_FIRST(&link->sent); work; work = TAILQ_NEXT(work, entry)) {
		/* An adapter may spend a READ of its own on setting up the connection. */
		if (work->type != WORK_READ || notice->read_msn - work->number > 1 ||
		    work->transfer.rkey != notice->rkey ||
		    work->transfer.offset != notice->offset || work_end(work) <= notice->size)
			continue;
		work->file->size = notice->size;
		cut_result(work->operation, notice->size);
	}
}
