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
		return true;
	case FLASHNET_OP_CREATE:
		return request->flags & FLASHNET_CREATE_EXCLUSIVE;
	default:
		return false;
	}
}

static void settle_call(struct link *link, struct work *work, const struct control_outcome *outcome)
{
	struct control_request *request = &work->call->request;
	unsigned int status;

	if (!happens_once(request))
		return;
	if (!outcome) {
		error_set("the connection was lost, and the change may or may not have been made");
		work_finish(link, &link->in_doubt, work, -ECONNRESET);
		return;
	}
	if ((s32)(work->number - outcome->executed) >= 0)
		return;

	/* It was carried out. A CREATE is still sent again, since its handle is gone. */
	status = outcome->results[work->number % FLASHNET_MAX_CREDITS];
	if (status == FLASHNET_OK && request->op == FLASHNET_OP_CREATE)
		request->flags &= ~FLASHNET_CREATE_EXCLUSIVE;
	else
		work_finish_status(link, &link->in_doubt, work, status);
}

/* @outcome is NULL if the node does not remember the connection. */
void link_replay(struct link *link, const struct control_outcome *outcome)
{
	struct work *work, *next;

	if (outcome && outcome->failed != FLASHNET_FAILED_NOTHING)
		fail_culprit(link, outcome);
	for (work = TAILQ_FIRST(&link->in_doubt); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->type == WORK_CALL)
			settle_call(link, work, outcome);
	}

	TAILQ_CONCAT(&link->in_doubt, &link->pending, entry);
	TAILQ_CONCAT(&link->pending, &link->in_doubt, entry);
	link->doubt_serial = 0;
}
