// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Settles the works that a lost connection left in doubt: each is finished, or sent again. */
#include "link_parts.h"

/* The culprit is the READ or WRITE whose failure made the node end the connection. */
static bool may_be_culprit(const struct work *work, const struct control_outcome *outcome)
{
	bool write = outcome->failed == FLASHNET_FAILED_WRITE;

	return work->type != WORK_CALL && (work->type == WORK_WRITE) == write &&
	       work->transfer.rkey == outcome->rkey && outcome->offset >= work->transfer.offset &&
	       outcome->offset < work_end(work);
}

static struct work *find_culprit(struct link *link, const struct control_outcome *outcome)
{
	struct work *work, *culprit = NULL;

	for (work = TAILQ_FIRST(&link->in_doubt); work; work = TAILQ_NEXT(work, entry)) {
		if (!may_be_culprit(work, outcome))
			continue;
		if (work->type == WORK_WRITE || work->number == outcome->read_msn)
			return work;
		/* An adapter may spend a READ of its own on setting up the connection. */
		if (work->number + 1 == outcome->read_msn)
			culprit = work;
	}
	return culprit;
}

static void fail_culprit(struct link *link, const struct control_outcome *outcome)
{
	unsigned int status = outcome->status ?: FLASHNET_ERR_IO;
	struct work *work = find_culprit(link, outcome);

	if (!work)
		return;
	/*
	 * Two failures only mean that another client shrank the file, and the work is sent again:
	 * BUSY for a READ, and TOO_BIG for a WRITE on a node whose WRITEs do not grow files.
	 */
	if (work->type == WORK_READ && status == FLASHNET_ERR_BUSY)
		return;
	if (work->type == WORK_WRITE && work_end(work) > work->file->size) {
		if (status == FLASHNET_ERR_TOO_BIG && !(link->features & FLASHNET_FEATURE_GROW))
			return;
		file_fell_short(work->file, status);
	}
	work_finish_status(link, &link->in_doubt, work, status);
}

/* Whether repeating a request that has succeeded could fail, or do harm. */
static bool happens_once(const struct control_request *request)
{
	switch (request->op) {
	case FLASHNET_OP_MKDIR:
	case FLASHNET_OP_RENAME:
	case FLASHNET_OP_REMOVE:
	case FLASHNET_OP_PUBLISH:
	case FLASHNET_OP_MKNODE:
	case FLASHNET_OP_LINK:
	case FLASHNET_OP_APPEND:
		return true;
	case FLASHNET_OP_SETXATTR:
		return request->flags & (FLASHNET_SETXATTR_CREATE | FLASHNET_SETXATTR_REMOVE);
	case FLASHNET_OP_CREATE:
		return request->flags & FLASHNET_CREATE_EXCLUSIVE;
	default:
		return false;
	}
}

static bool was_carried_out(const struct work *work, const struct control_outcome *outcome)
{
	return outcome && (s32)(work->number - outcome->executed) < 0;
}

/* A request is carried out after the WRITEs before it. Sent again, they could undo a truncation. */
static void finish_arrived_writes(struct link *link, const struct control_outcome *outcome)
{
	struct work *work, *next, *last = NULL;

	for (work = TAILQ_FIRST(&link->in_doubt); work; work = TAILQ_NEXT(work, entry))
		if (work->type == WORK_CALL && was_carried_out(work, outcome))
			last = work;
	for (work = TAILQ_FIRST(&link->in_doubt); last && work != last; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->type == WORK_WRITE)
			work_finish(link, &link->in_doubt, work, 0);
	}
}

/*
 * A request has succeeded, but its reply is gone, with any handle and attributes. If the caller
 * needs those, this changes the request into one that only fetches them, and returns true.
 */
static bool ask_for_reply(const struct link *link, struct control_request *request)
{
	const struct control_request same_path = { .path = request->path, .start = request->start };
	bool has_long_form = link->features & FLASHNET_FEATURE_POSIX;

	switch (request->op) {
	case FLASHNET_OP_CREATE:
		request->flags &= ~FLASHNET_CREATE_EXCLUSIVE;
		if (!has_long_form || request->flags & FLASHNET_CREATE_TEMPORARY)
			return true;
		/* The file's new mode may not let its creator open it. */
		*request = same_path;
		request->op = FLASHNET_OP_OPEN;
		request->flags = FLASHNET_OPEN_WRITE | FLASHNET_OPEN_AS_OWNER;
		return true;
	case FLASHNET_OP_MKDIR:
	case FLASHNET_OP_MKNODE:
	case FLASHNET_OP_LINK:
		if (!(request->flags & FLASHNET_LONG))
			return false;
		*request = same_path;
		request->op = FLASHNET_OP_STAT;
		return true;
	default:
		return false;
	}
}

/* By now the path may lead to another file, which a later request has put there. */
static bool is_settled_by_status(const struct work *work)
{
	const struct call *call = work->call;

	return happens_once(&call->request) ||
	       (call->request.op == FLASHNET_OP_SETATTR && call->needs_no_reply && !work->file);
}

static void settle_call(struct link *link, struct work *work, const struct control_outcome *outcome)
{
	struct control_request *request = &work->call->request;
	unsigned int status;

	if (!was_carried_out(work, outcome)) {
		if (outcome || !happens_once(request))
			return;
		error_set("the connection was lost, and the change may or may not have been made");
		work_finish(link, &link->in_doubt, work, -ECONNRESET);
		return;
	}

	status = outcome->results[work->number % FLASHNET_MAX_CREDITS];
	/* This connection may have a better key. */
	if (status == FLASHNET_ERR_NO_EXPORT)
		return;
	if (status == FLASHNET_OK)
		work->call->has_succeeded = true;
	if ((status == FLASHNET_OK && ask_for_reply(link, request)) || !is_settled_by_status(work))
		return;
	if (status == FLASHNET_OK && work->file && request->op != FLASHNET_OP_PUBLISH)
		work->file->written = max(work->file->written, work->operation->sequence);
	work->call->reply.status = status;
	work_finish_status(link, &link->in_doubt, work, status);
}

/* @outcome is NULL if the node does not remember the connection. */
void link_replay(struct link *link, const struct control_outcome *outcome)
{
	struct work *work, *next;

	if (outcome && outcome->failed != FLASHNET_FAILED_NOTHING)
		fail_culprit(link, outcome);
	finish_arrived_writes(link, outcome);
	for (work = TAILQ_FIRST(&link->in_doubt); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->type == WORK_CALL)
			settle_call(link, work, outcome);
	}

	TAILQ_CONCAT(&link->in_doubt, &link->pending, entry);
	TAILQ_CONCAT(&link->pending, &link->in_doubt, entry);
	link->doubt_serial = 0;

	/* A reboot may have undone what had succeeded. */
	for (work = TAILQ_FIRST(&link->pending); work && !outcome; work = TAILQ_NEXT(work, entry))
		if (work->type == WORK_CALL)
			work->call->has_succeeded = false;
}
