// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A link's connections: making them, hearing from them, losing them, and when to give up. */
#include <stdlib.h>

#include "session.h"

#define FIRST_BACKOFF_MS	10U
#define MAX_BACKOFF_MS		500U
/* A node that is starting may swallow an attempt, which must not use up the time for the rest. */
#define MAX_RECONNECT_WAIT_MS	10000U

struct errand {
	struct work work;
	struct call call;
};

static struct link *link_of(struct endpoint *endpoint)
{
	return container_of(endpoint, struct link, endpoint);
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
	link->errands_unanswered++;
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
	if (welcome.status != FLASHNET_OK)
		return fail(control_status_to_errno(welcome.status), "%s",
			    control_status_text(welcome.status));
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

static int on_message(struct endpoint *endpoint, const void *data, size_t length)
{
	struct link *link = link_of(endpoint);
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
		work_finish_status(link, &link->sent, work, reply.status);
	} else {
		TAILQ_REMOVE(&link->sent, work, entry);
		link->errands_unanswered--;
		free(container_of(work, struct errand, work));
	}
	return err;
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

/* Handles end with their connection, so there is nothing left to close. */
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
	if (link->state == LINK_READY)
		link->doubt_serial = link->serial;
	link->state = LINK_DOWN;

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

	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry))
		file_key(file, link)->handle = 0;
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

/* Ends the connection for the reason in the thread's message, and decides when to try again. */
static void link_fail(struct link *link, int err)
{
	u64 now = session_now();

	link->error = err;
	snprintf(link->why, sizeof(link->why), "%s", flashnet_last_error());
	disconnect(link);

	if (!has_work(link) || err == -EKEYREJECTED || err == -EPROTONOSUPPORT) {
		link_abandon(link, err);
	} else if (link->give_up_at == NEVER) {
		link->give_up_at = now + link->session->reconnect_ms;
		link->backoff_ms = FIRST_BACKOFF_MS;
		link->deadline = now;
	} else if (now + link->backoff_ms < link->give_up_at) {
		link->deadline = now + link->backoff_ms;
		link->backoff_ms = min(2 * link->backoff_ms, MAX_BACKOFF_MS);
	} else {
		link_abandon(link, err == -EPROTO || err == -ESTALE ? err : -ETIMEDOUT);
	}
}

static u64 silence_deadline(const struct link *link, u64 now)
{
	const struct flashnet_session *session = link->session;

	if (link->state == LINK_READY || !session->established)
		return now + session->timeout_ms;
	if (link->state == LINK_GREETING)
		return min(now + session->timeout_ms, link->give_up_at);
	return min(now + min(session->timeout_ms, MAX_RECONNECT_WAIT_MS), link->give_up_at);
}

void link_connect(struct link *link)
{
	struct flashnet_session *session = link->session;
	struct control_hello hello = {
		.version = FLASHNET_WIRE_VERSION,
		.features = LIBRARY_FEATURES,
	};
	u8 data[FLASHNET_MAX_PRIVATE];
	int length, err;

	link->state = LINK_CONNECTING;
	link->serial = ++session->last_serial;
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
	link->endpoint.heard = false;
	link->deadline = silence_deadline(link, session_now());

	hello.serial = link->serial;
	memcpy(hello.session, session->id, sizeof(hello.session));
	length = control_encode_hello(data, sizeof(data), &hello);
	err = session->transport->connect(&link->endpoint, session->address->ai_addr,
					  session->address->ai_addrlen, data, length);
	if (err)
		link_fail(link, err);
}

void link_progress(struct link *link)
{
	int err;

	/* Another thread may have closed the connection since the event was reported. */
	if (link->state == LINK_DOWN)
		return;
	err = link->endpoint.transport->progress(&link->endpoint);
	if (err)
		link_fail(link, err);
}

static void check_silence(struct link *link, u64 now)
{
	/* The caller may have been away, with answers waiting all along. */
	link_progress(link);
	if (link->state != LINK_DOWN && !link->endpoint.heard && now >= link->deadline)
		link_fail(link, fail(-ETIMEDOUT, "the node does not answer"));
}

void link_run(struct link *link, u64 now)
{
	if (link->state != LINK_DOWN && !link->endpoint.heard && now >= link->deadline)
		check_silence(link, now);

	if (link->state >= LINK_GREETING) {
		int err = link_dispatch(link);

		if (err)
			link_fail(link, err);
	}

	if (link->state == LINK_DOWN) {
		if (has_work(link) && (link->deadline == NEVER || now >= link->deadline))
			link_connect(link);
		return;
	}
	if (link->state == LINK_READY && TAILQ_EMPTY(&link->sent))
		link->deadline = NEVER;
	else if (link->endpoint.heard || link->deadline == NEVER)
		link->deadline = silence_deadline(link, now);
	link->endpoint.heard = false;
}
