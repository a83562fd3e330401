// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A link's connections: making them, hearing from them, losing them, and when to give up. */
#include <stdlib.h>

#include "session.h"

#define FIRST_BACKOFF_MS	10U
#define MAX_BACKOFF_MS		500U
/* A node that is starting may swallow an attempt, which must not use up the time for the rest. */
#define MAX_RECONNECT_WAIT_MS	10000U
/* Even the last attempt needs time to succeed. */
#define MIN_RECONNECT_WAIT_MS	500U
/* After so long without a look, a connection may have ended unnoticed. */
#define UNWATCHED_MS		100U
/* A link that is reconnecting runs this often, unless the caller is away. */
#define TICK_MS			500U

struct errand {
	struct work work;
	struct call call;
};

static struct link *link_of(struct endpoint *endpoint)
{
	return endpoint->owner;
}

/* Callers' works wait for the reply to an errand, unless it can tell them nothing. */
static bool is_awaited(unsigned int op)
{
	return op != FLASHNET_OP_LINGER && op != FLASHNET_OP_CLOSE;
}

/* Queues a call of the link's own, for the caller to fill in. Returns NULL without memory. */
struct call *link_add_errand(struct link *link, struct flashnet_file *file, unsigned int op)
{
	struct errand *errand = calloc(1, sizeof(*errand));

	if (!errand)
		return NULL;
	errand->work.type = WORK_CALL;
	errand->work.file = file;
	errand->work.call = &errand->call;
	errand->call.request.op = op;
	TAILQ_INSERT_TAIL(&link->errands, &errand->work, entry);
	link->errands_unanswered += is_awaited(op);
	return &errand->call;
}

static int on_answered(struct endpoint *endpoint, bool accepted, const void *data, size_t length)
{
	struct link *link = link_of(endpoint);
	struct registered_buffer *buffer;
	struct control_welcome welcome;

	if (control_decode_welcome(data, length, &welcome))
		return accepted ? fail(-EPROTO, "the peer is not a FlashNet storage node") :
				  fail_with(ECONNREFUSED);
	link->dial.refused = welcome.status != FLASHNET_OK;
	if (link->dial.refused)
		return fail_status(welcome.status);
	if (!accepted || !welcome.credits || welcome.version != FLASHNET_WIRE_VERSION)
		return fail(-EPROTO, "the node's welcome is malformed");

	link->credits = min_t(unsigned int, welcome.credits, TRANSPORT_MAX_MESSAGES);
	link->features = welcome.features & LIBRARY_FEATURES;
	memcpy(link->nonce, welcome.nonce, sizeof(link->nonce));
	link->state = LINK_GREETING;

	/* A buffer that cannot be registered again still works, with a copy. */
	if (endpoint->transport->register_buffer)
		for (buffer = LIST_FIRST(&link->session->buffers); buffer;
		     buffer = LIST_NEXT(buffer, entry))
			endpoint->transport->register_buffer(endpoint, buffer->start,
							     buffer->length);
	return link_greet(link);
}

/* The oldest READ has been answered, which also proves every WRITE that was sent before it. */
static void on_read_done(struct endpoint *endpoint)
{
	struct link *link = link_of(endpoint);
	struct work *work, *next;

	link->reads_answered++;
	for (work = TAILQ_FIRST(&link->sent); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		switch (work->type) {
		case WORK_CALL:
			break;
		case WORK_WRITE:
			link->unproven -= work->transfer.length;
			work_finish(link, &link->sent, work, 0);
			break;
		case WORK_FENCE:
			TAILQ_REMOVE(&link->sent, work, entry);
			return;
		default:
			work_finish(link, &link->sent, work, 0);
			return;
		}
	}
}

static void note_export(struct link *link, const char *path)
{
	struct control_string export = path_export(path);

	snprintf(link->last_export, sizeof(link->last_export), "%.*s", (int)export.len, export.data);
}

static int on_reply(struct link *link, const void *data, size_t length)
{
	struct work *work = TAILQ_FIRST(&link->sent);
	struct control_reply reply;
	struct call *call;
	int err;

	while (work && work->type != WORK_CALL)
		work = TAILQ_NEXT(work, entry);
	if (!work || control_decode_reply(data, length, &reply) || reply.tag != work->number ||
	    reply.op != work->call->request.op)
		return fail(-EPROTO, "the node sent a malformed or unexpected reply");

	call = work->call;
	call->reply = reply;
	if (call->tail && reply.tail.len) {
		if (reply.tail.len > CONTROL_BATCH_ROOM)
			return fail(-EPROTO, "the node sent an oversized reply");
		call->reply.tail.data = memcpy(call->tail, reply.tail.data, reply.tail.len);
	}
	link->calls_answered++;
	err = call->replied ? call->replied(link, work->file, call) : 0;

	if (work->operation) {
		if (reply.status == FLASHNET_OK && call->request.path.len)
			note_export(link, call->request.path.data);
		work_finish_status(link, &link->sent, work, reply.status);
	} else {
		TAILQ_REMOVE(&link->sent, work, entry);
		link->errands_unanswered -= is_awaited(reply.op);
		free(container_of(work, struct errand, work));
	}
	return err;
}

static int on_message(struct endpoint *endpoint, const void *data, size_t length)
{
	struct link *link = link_of(endpoint);
	struct control_notice notice;
	int err = control_decode_notice(data, length, &notice);

	if (err == -ENOMSG)
		return on_reply(link, data, length);
	if (err || !(link->features & FLASHNET_FEATURE_NOTIFY))
		return fail(-EPROTO, "the node sent a malformed or unexpected message");
	if (notice.op == FLASHNET_NOTICE_SHORT_READ)
		size_take_notice(link, &notice);
	return 0;
}

static const struct endpoint_events link_events = {
	.answered = on_answered,
	.read_done = on_read_done,
	.message = on_message,
};

void link_init(struct link *link, struct flashnet_session *session, unsigned int index)
{
	link->endpoint.transport = session->transport;
	link->endpoint.events = &link_events;
	link->endpoint.owner = link;
	link->endpoint.epoll_fd = session->epoll_fd;
	link->session = session;
	link->index = index;
	TAILQ_INIT(&link->pending);
	TAILQ_INIT(&link->errands);
	TAILQ_INIT(&link->sent);
	TAILQ_INIT(&link->in_doubt);
	link->sync_buffer = (struct iovec){ &link->sync_byte, 1 };
	link->deadline = NEVER;
	link->give_up_at = NEVER;
}

/* A lost connection's handles go with the next RECOVER, so there is nothing left to close. */
static void finish_closes(struct link *link, struct work_list *list)
{
	struct work *work, *next;

	for (work = TAILQ_FIRST(list); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->type == WORK_CALL && work->call->request.op == FLASHNET_OP_CLOSE)
			work_finish(link, list, work, 0);
	}
}

static void disconnect(struct link *link)
{
	struct flashnet_file *file;
	struct work *work, *next;

	if (link->endpoint.state)
		link->endpoint.transport->close(&link->endpoint);
	if (link->state == LINK_CONNECTING)
		dial_stop(link, link->endpoint.transport->close);
	else if (link->state == LINK_READY)
		link->doubt_serial = link->serial;
	else if (link->state == LINK_GREETING && link->doubt_serial)
		link->stray_serial = link->serial;
	link->state = LINK_DOWN;
	trails_forget(link);

	TAILQ_CONCAT(&link->sent, &link->errands, entry);
	for (work = TAILQ_FIRST(&link->sent); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		if (work->operation)
			TAILQ_INSERT_TAIL(&link->in_doubt, work, entry);
		else if (work->type == WORK_CALL)
			free(container_of(work, struct errand, work));
	}
	TAILQ_INIT(&link->sent);
	finish_closes(link, &link->in_doubt);
	finish_closes(link, &link->pending);

	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry)) {
		struct file_key *key = file_key(file, link);

		link->left_files |= key->handle != 0;
		key->handle = 0;
		key->needs_trail = false;
	}
}

/* A blocking call's own structures are on a stack that the child does not have. */
static void free_works(struct work_list *list)
{
	struct work *work, *next;

	for (work = TAILQ_FIRST(list); work; work = next) {
		struct operation *operation = work->operation;

		next = TAILQ_NEXT(work, entry);
		if (operation && !--operation->unfinished) {
			free(operation->message);
			free(operation);
		} else if (!operation && work->type == WORK_CALL) {
			free(container_of(work, struct errand, work));
		}
	}
}

/* For a forked child: frees its copy of the link, and says nothing to the node or the kernel. */
void link_disown(struct link *link)
{
	if (link->endpoint.state)
		link->endpoint.transport->disown(&link->endpoint);
	dial_stop(link, link->endpoint.transport->disown);
	trails_forget(link);
	free_works(&link->pending);
	free_works(&link->errands);
	free_works(&link->sent);
	free_works(&link->in_doubt);
}

/* Fails all the link's works, for the reason in @link->why. Later ones start afresh. */
void link_abandon(struct link *link, int err)
{
	disconnect(link);
	TAILQ_CONCAT(&link->in_doubt, &link->pending, entry);
	while (!TAILQ_EMPTY(&link->in_doubt)) {
		error_set("lost the connection to the node: %s", link->why);
		work_finish(link, &link->in_doubt, TAILQ_FIRST(&link->in_doubt), err);
	}
	link->deadline = NEVER;
	link->give_up_at = NEVER;
}

static bool has_work(const struct link *link)
{
	return !TAILQ_EMPTY(&link->pending) || !TAILQ_EMPTY(&link->in_doubt);
}

static void start_reconnecting(struct link *link, u64 now)
{
	link->give_up_at = now + link->session->reconnect_ms;
	link->backoff_ms = FIRST_BACKOFF_MS;
	link->deadline = now;
}

static void give_up(struct link *link, int err)
{
	link_abandon(link, err);
	link->gave_up = true;
	link->last_export[0] = '\0';
}

/* Ends the connection for the reason in the thread's message, and decides when to try again. */
static void link_fail(struct link *link, int err)
{
	u64 now = session_now();

	link->error = err;
	snprintf(link->why, sizeof(link->why), "%s", flashnet_last_error());
	disconnect(link);

	if (is_final_error(err)) {
		give_up(link, err);
	} else if (!has_work(link)) {
		link_abandon(link, err);
	} else if (link->give_up_at == NEVER) {
		start_reconnecting(link, now);
	} else if (now < link->give_up_at) {
		link->deadline = min(now + link->backoff_ms, link->give_up_at);
		link->backoff_ms = min(2 * link->backoff_ms, MAX_BACKOFF_MS);
	} else {
		give_up(link, err == -EPROTO || err == -ESTALE ? err : -ETIMEDOUT);
	}
}

static u64 silence_deadline(const struct link *link, u64 now)
{
	const struct flashnet_session *session = link->session;
	u32 wait_ms = session->timeout_ms;

	if (link->state == LINK_READY || link->give_up_at == NEVER)
		return now + wait_ms;
	if (link->state == LINK_CONNECTING)
		wait_ms = min(wait_ms, MAX_RECONNECT_WAIT_MS);
	return min(now + wait_ms, max(link->give_up_at, now + MIN_RECONNECT_WAIT_MS));
}

void link_connect(struct link *link)
{
	u64 now = session_now();

	link->state = LINK_CONNECTING;
	link->credits = 0;
	link->errands_unanswered = 0;
	link->calls_sent = 0;
	link->calls_answered = 0;
	link->reads_sent = 0;
	link->reads_answered = 0;
	link->unproven = 0;
	link->unfenced = NULL;
	link->secret_refused = false;
	link->export_missing = false;
	link->linger_renewed = false;
	link->endpoint.heard = false;
	link->deadline = silence_deadline(link, now);
	link->last_run = now;
	dial_start(link, now);
}

void link_progress(struct link *link)
{
	int err;

	/* Another thread may have closed the connection since the event was reported. */
	if (link->state == LINK_DOWN)
		return;
	if (link->state == LINK_CONNECTING) {
		/* Some RDMA drivers block while they connect, which is no absence of the caller. */
		u64 before = session_now();

		err = dial_progress(link);
		link->last_run += session_now() - before;
	} else {
		err = link->endpoint.transport->progress(&link->endpoint);
	}
	if (err)
		link_fail(link, err);
}

/* Nothing has happened on the link for @absence, since the caller made no call or it waited. */
static void catch_up(struct link *link, u64 absence)
{
	/* Time in which no attempt could be made does not count against the node. */
	if (link->give_up_at != NEVER && absence > 2 * TICK_MS) {
		link->give_up_at += absence - 2 * TICK_MS;
		if (link->state == LINK_CONNECTING)
			link->deadline += absence - 2 * TICK_MS;
	}

	/*
	 * A change that is sent on a connection that has ended is in doubt, and the node may have
	 * forgotten that connection by now. The end may hide behind a last reply.
	 */
	link_progress(link);
	if (link->endpoint.heard)
		link_progress(link);
}

static void check_silence(struct link *link, u64 now)
{
	/* The caller may have been away, with answers waiting all along. */
	link_progress(link);
	if (link->state != LINK_DOWN && !link->endpoint.heard && now >= link->deadline)
		link_fail(link, fail(-ETIMEDOUT, "the node does not answer"));
}

/* Returns when the link must run again, at the latest. */
u64 link_run(struct link *link, u64 now)
{
	u64 again = NEVER;

	if (now >= link->last_run + UNWATCHED_MS)
		catch_up(link, now - link->last_run);
	link->last_run = max(link->last_run, now);
	if (link->state != LINK_DOWN && !link->endpoint.heard && now >= link->deadline)
		check_silence(link, now);

	if (link->state >= LINK_GREETING) {
		int err = link_dispatch(link);

		if (err)
			link_fail(link, err);
	}

	if (link->state == LINK_DOWN && has_work(link)) {
		if (link->give_up_at == NEVER)
			start_reconnecting(link, now);
		if (now >= link->deadline)
			link_connect(link);
	}
	if (link->state == LINK_CONNECTING) {
		int err = dial_run(link, now, &again);

		if (err)
			link_fail(link, err);
	} else if (link->state == LINK_READY && TAILQ_EMPTY(&link->sent)) {
		link->deadline = NEVER;
	} else if (link->state != LINK_DOWN && (link->endpoint.heard || link->deadline == NEVER)) {
		link->deadline = silence_deadline(link, now);
	}
	link->endpoint.heard = false;
	return min3(again, link->deadline, link->give_up_at == NEVER ? NEVER : now + TICK_MS);
}
