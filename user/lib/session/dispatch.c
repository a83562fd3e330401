// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sends a link's works in order, as one batch. Where the next work needs something first (a
 * handle, a longer file, the present size), an errand fetches it while the rest wait.
 */
#include "link_parts.h"
#include "locks.h"

/* Bytes of WRITEs that may be unconfirmed. If the connection is lost, all are sent again. */
#define WRITE_WINDOW	SZ_8M

static bool holds_earlier_write(const struct work_list *list, const struct work *later)
{
	const struct work *work;

	for (work = TAILQ_FIRST(list); work; work = TAILQ_NEXT(work, entry))
		if (work->type == WORK_WRITE && work->file == later->file &&
		    work->operation->sequence <= later->operation->sequence)
			return true;
	return false;
}

/* The node orders a sync or a call after the WRITEs of its own connection only. */
static bool waits_for_other_links(const struct link *link, const struct work *work)
{
	for (unsigned int i = 0; i < link->session->link_count; i++) {
		const struct link *other = &link->session->links[i];

		if (other != link && (holds_earlier_write(&other->sent, work) ||
				      holds_earlier_write(&other->in_doubt, work) ||
				      holds_earlier_write(&other->pending, work)))
			return true;
	}
	return false;
}

/*
 * If the connection is lost, unanswered changes to a file are sent again, but a PUBLISH that was
 * carried out is not. They would then undo the time and mode that it set, so it waits for them. A
 * truncation waits for READs: the node would have to end the connection to cut one short.
 */
static bool waits_for_own_link(const struct link *link, const struct work *later)
{
	const struct control_request *request = later->type == WORK_CALL ? &later->call->request : NULL;
	const struct work *work;
	unsigned int awaited = 0;

	if (request && request->op == FLASHNET_OP_PUBLISH)
		awaited = BIT(WORK_CALL) | BIT(WORK_WRITE);
	else if (request && request->op == FLASHNET_OP_SETATTR &&
		 request->flags & FLASHNET_SETATTR_SIZE)
		awaited = BIT(WORK_READ);
	for (work = TAILQ_FIRST(&link->sent); awaited && work; work = TAILQ_NEXT(work, entry))
		if (work->file == later->file && awaited & BIT(work->type))
			return true;
	return false;
}

/* The node does not order a READ or WRITE after the requests that were sent before it. */
static bool waits_for_calls(const struct link *link, const struct work *transfer)
{
	const struct work *work;

	if (likely(!transfer->file->is_changed_by_calls) || link->calls_sent == link->calls_answered)
		return false;
	for (work = TAILQ_FIRST(&link->sent); work; work = TAILQ_NEXT(work, entry))
		if (work->file == transfer->file && work->type == WORK_CALL)
			return true;
	return false;
}

/* How much of a request's data has to go ahead of it. */
static size_t staged_length(const struct control_request *request)
{
	size_t strings = min_t(size_t, request->path.len, FLASHNET_MAX_PATH) + request->text.len;

	if (strings + request->data.len <= CONTROL_TAIL_ROOM)
		return 0;
	return min(request->data.len,
		   round_up(strings + request->data.len, CONTROL_TAIL_ROOM) - CONTROL_TAIL_ROOM);
}

/* Queues the errands that go just ahead of a call with long data. */
static int stage(struct link *link, struct call *call)
{
	size_t length = staged_length(&call->request);

	for (size_t at = 0; at < length; at += CONTROL_TAIL_ROOM) {
		struct call *part = errand_add(link, NULL, FLASHNET_OP_STAGE);

		if (!part)
			return fail_no_memory();
		part->request.staged = at;
		part->request.data = (struct control_string){
			call->request.data.data + at, min_t(size_t, length - at, CONTROL_TAIL_ROOM),
		};
	}
	call->staged_on = link->serial;
	return 0;
}

/* Whenever the node can, callers get the details of files, and may set the times of links. */
static bool takes_long_form(const struct link *link, const struct work *work,
			    const struct control_request *request)
{
	if (work->operation && (request->op == FLASHNET_OP_STAT || request->op == FLASHNET_OP_LIST ||
				request->op == FLASHNET_OP_SETATTR))
		return link->features & FLASHNET_FEATURE_POSIX;
	return control_needs_long_form(request);
}

/* A second truncation would discard what others have appended since the first. */
static void keep_size(struct control_request *request)
{
	if (request->op == FLASHNET_OP_SETATTR) {
		request->flags &= ~FLASHNET_SETATTR_SIZE;
	} else if (request->op == FLASHNET_OP_RESIZE) {
		request->flags = FLASHNET_RESIZE_GROW;
		request->size = 0;
	}
}

static int send_call(struct link *link, struct work *work)
{
	struct control_request request = work->call->request;
	u8 message[FLASHNET_MAX_REQUEST];
	int length, err;

	if (link->calls_sent - link->calls_answered >= link->credits)
		return -EAGAIN;
	request.tag = link->calls_sent;
	if (request.op == FLASHNET_OP_REOPEN)
		reopen_fill_request(link, work->file, &request);
	else if (work->file)
		request.handle = file_on(work->file, link)->handle;
	if (work->call->source)
		request.source = file_on(work->call->source, link)->handle;
	if (work->call->staged_on == link->serial) {
		request.staged = staged_length(&request);
		request.data.data += request.staged;
		request.data.len -= request.staged;
	}
	trails_shorten(link, &request);
	work->call->long_form = takes_long_form(link, work, &request);
	if (work->call->long_form)
		request.flags |= FLASHNET_LONG;
	if (work->call->has_succeeded)
		keep_size(&request);
	/* An older node would refuse this flag, and keeps the file's mode in any case. */
	if (request.op == FLASHNET_OP_PUBLISH && !(link->features & FLASHNET_FEATURE_SETATTR))
		request.flags &= ~FLASHNET_PUBLISH_KEEP_MODE;
	length = control_encode_request(message, sizeof(message), &request);
	if (length < 0)
		return fail(length, "cannot encode a request: %s", strerror(-length));
	err = link->endpoint.transport->send(&link->endpoint, message, length);
	if (err)
		return err;
	work->number = link->calls_sent++;
	if (work->operation)
		trails_tidy(link, work);
	return 0;
}

static int send_transfer(struct link *link, struct work *work)
{
	struct endpoint *endpoint = &link->endpoint;
	u32 rkey = file_on(work->file, link)->rkey;
	int err;

	/* A WRITE needs room for a READ too, since only the answer to a later READ confirms it. */
	if (link->reads_sent - link->reads_answered >= endpoint->max_reads)
		return -EAGAIN;
	work->transfer.rkey = work->type == WORK_SYNC ? FLASHNET_SYNC_KEY(rkey) : rkey;

	if (work->type == WORK_WRITE) {
		if (link->unproven >= WRITE_WINDOW)
			return -EAGAIN;
		err = endpoint->transport->write(endpoint, &work->transfer);
		if (err)
			return err;
		link->unproven += work->transfer.length;
		link->unfenced = work;
		return 0;
	}

	err = endpoint->transport->read(endpoint, &work->transfer);
	if (err)
		return err;
	work->number = ++link->reads_sent;
	link->unfenced = NULL;
	return 0;
}

static int send_first(struct link *link, struct work_list *list)
{
	struct work *work = TAILQ_FIRST(list);
	int err = work->type == WORK_CALL ? send_call(link, work) : send_transfer(link, work);

	if (unlikely(err == -EFAULT) && work->type != WORK_CALL) {
		if (work->type == WORK_WRITE && work_end(work) > work->file->size)
			file_fell_short(work->file, FLASHNET_ERR_IO);
		work_finish(link, list, work, err);
		return 0;
	}
	if (err)
		return err;
	TAILQ_REMOVE(list, work, entry);
	TAILQ_INSERT_TAIL(&link->sent, work, entry);
	return 0;
}

static bool needs_copying(const struct control_request *request)
{
	return request->op >= FLASHNET_OP_COMMIT ||
	       (request->op == FLASHNET_OP_PUBLISH &&
		request->flags & (FLASHNET_PUBLISH_MOVE | FLASHNET_DEFER));
}

/* Returns 0 if a caller's call can be sent, TRAIL_WALKING, or an error that fails the call. */
static int prepare_call(struct link *link, const struct work *work)
{
	if (work->call->request.op == FLASHNET_OP_SETATTR &&
	    !(link->features & FLASHNET_FEATURE_SETATTR))
		return fail(-EOPNOTSUPP, NODE_LACKS "set modes and times");
	if (work->call->request.op == FLASHNET_OP_STATFS &&
	    !(link->features & FLASHNET_FEATURE_POSIX))
		return fail(-EOPNOTSUPP, NODE_LACKS "be mounted, or report its free space");
	if (!(link->features & FLASHNET_FEATURE_COPYING) && needs_copying(&work->call->request))
		return fail(-EOPNOTSUPP, NODE_LACKS "sum or copy files, or resume a copy");
	/* The greeting has tried to reopen it. */
	if (work->call->source && !file_on(work->call->source, link)->handle)
		return fail_status(FLASHNET_ERR_STALE);
	if (!(link->features & FLASHNET_FEATURE_POSIX) &&
	    control_needs_long_form(&work->call->request))
		return fail(-EOPNOTSUPP, NODE_LACKS "be mounted, or take links, xattrs and locks");
	return trails_walk(link, work);
}

static int send_pending(struct link *link, struct work *work)
{
	if (work->type == WORK_CALL && work->call->staged_on != link->serial &&
	    staged_length(&work->call->request))
		return stage(link, work->call);
	return send_first(link, &link->pending);
}

/* Sends one work or errand, or queues an errand. Returns -EAGAIN if neither can be done. */
static int step(struct link *link)
{
	struct work *work = TAILQ_FIRST(&link->pending);
	struct flashnet_file *file;

	if (!TAILQ_EMPTY(&link->errands))
		return send_first(link, &link->errands);
	if (!work || link->errands_unanswered || link->state != LINK_READY)
		return -EAGAIN;

	if (work->type == WORK_CALL) {
		int err = prepare_call(link, work);

		if (err < 0)
			work_finish(link, &link->pending, work, err);
		if (err)
			return 0;
	}

	file = work->file;
	if (!file)
		return send_pending(link, work);
	if (unlikely(file->fenced) && locks_forbid(work)) {
		work_finish(link, &link->pending, work,
			    fail(-ENOLCK, "the node has lost a lock on the file"));
		return 0;
	}
	if (!file_on(file, link)->handle) {
		if (work->type != WORK_CALL || work->call->request.op != FLASHNET_OP_CLOSE)
			return link_reopen_for(link, work);
		work_finish(link, &link->pending, work, 0);
		return 0;
	}

	if (work->type != WORK_CALL && waits_for_calls(link, work))
		return -EAGAIN;
	if (work->type == WORK_READ || work->type == WORK_WRITE) {
		int result = work_end(work) > file->size ? size_prepare(link, work) : 0;

		if (result)
			return min(result, 0);
	} else if (waits_for_own_link(link, work) || waits_for_other_links(link, work)) {
		return -EAGAIN;
	}
	return send_pending(link, work);
}

static int send_fence(struct link *link)
{
	struct work *fence = &link->fences[link->reads_sent % TRANSPORT_MAX_READS];
	int err;

	*fence = (struct work){ .type = WORK_FENCE, .file = link->unfenced->file };
	err = send_transfer(link, fence);
	if (!err)
		TAILQ_INSERT_TAIL(&link->sent, fence, entry);
	return err;
}

int link_dispatch(struct link *link)
{
	int err;

	do {
		err = step(link);
	} while (!err);
	if (err != -EAGAIN)
		return err;

	err = link->unfenced ? send_fence(link) : 0;
	return err ?: link->endpoint.transport->flush(&link->endpoint);
}
