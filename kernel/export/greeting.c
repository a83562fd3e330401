// SPDX-License-Identifier: GPL-2.0-only
/* Answers a hello, and ties the session to its connection by the transport's events. */
#include <linux/random.h>

#include "ops/call.h"
#include "service.h"

static u32 encode_short_read(void *context, const struct transport_short_read *read, void *buffer)
{
	const struct control_notice notice = {
		.op = FLASHNET_NOTICE_SHORT_READ,
		.read_msn = read->sequence,
		.rkey = read->rkey,
		.offset = read->offset,
		.size = read->size,
	};

	static_assert(sizeof(struct flashnet_wire_header) +
		      sizeof(struct flashnet_wire_short_read) <= TRANSPORT_NOTICE_ROOM);
	return control_encode_notice(buffer, TRANSPORT_NOTICE_ROOM, &notice);
}

/* Keeps the failure that ended the connection, for the client to ask about with RECOVER. */
static void note_failure(struct control_outcome *outcome, const struct transport_end *end)
{
	outcome->status = end->error == -ENOKEY ? FLASHNET_ERR_STALE :
						  control_errno_to_status(end->error);
	if (end->failed == TRANSPORT_NO_REQUEST)
		return;
	outcome->rkey = end->rkey;
	outcome->offset = end->offset;
	if (end->failed == TRANSPORT_READ) {
		outcome->failed = FLASHNET_FAILED_READ;
		outcome->read_msn = end->sequence;
	} else {
		outcome->failed = FLASHNET_FAILED_WRITE;
	}
}

/* The work item may tear the session down once the flag is raised, so the outcome comes first. */
static void connection_closed(void *context, const struct transport_end *end)
{
	struct session *session = context;

	if (end->error) {
		this_cpu_inc(export_node_counters.terminated);
		note_failure(&session->outcome, end);
	}
	session_raise_flag(session, &session->closed);
	session_put(session);
}

static const struct transport_events session_events = {
	.next_recv = channel_next_recv,
	.recv_done = channel_recv_done,
	.next_send = channel_next_send,
	.send_done = channel_send_done,
	.short_read = encode_short_read,
	.closed = connection_closed,
};

int session_encode_refusal(void *buf, size_t room, enum flashnet_status status)
{
	const struct control_welcome welcome = {
		.version = FLASHNET_WIRE_VERSION,
		.status = status,
	};

	return control_encode_welcome(buf, room, &welcome);
}

static int accept_connection(struct session *session, struct control_welcome *welcome)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct transport_accept_attr attr = {
		.events = &session_events,
		.context = session,
		.domain = session,
		.welcome = data,
	};
	int err;

	welcome->version = FLASHNET_WIRE_VERSION;
	welcome->features = SESSION_FEATURES | CALL_FEATURES;
	welcome->credits = FLASHNET_MAX_CREDITS;
	welcome->max_handles = export_handle_limit();
	get_random_bytes(session->nonce, sizeof(session->nonce));
	memcpy(welcome->nonce, session->nonce, sizeof(welcome->nonce));
	attr.welcome_len = control_encode_welcome(data, sizeof(data), welcome);

	/* This is the transport's reference, which connection_closed() drops. */
	kref_get(&session->kref);
	err = session->conn->ops->accept(session->conn, &attr);
	if (err)
		session_put(session);
	return err;
}

/* Returns a status, or CALL_LATER. */
static int consider_hello(struct session *session, struct control_file *file)
{
	struct control_hello hello;

	if (control_decode_hello(session->hello->data, session->hello->len, &hello))
		return FLASHNET_ERR_MALFORMED;
	if (hello.version < FLASHNET_WIRE_VERSION)
		return FLASHNET_ERR_VERSION;
	if (hello.flags & ~FLASHNET_HELLO_WRITE)
		return FLASHNET_ERR_UNSUPPORTED;
	session->features = hello.features & (SESSION_FEATURES | CALL_FEATURES);
	return hello.path.len ? session_open_from_hello(session, &hello, file) : FLASHNET_OK;
}

/* For the session's work item. False if it wants to be tried again shortly. */
bool session_greet(struct session *session)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct control_welcome welcome = {};
	int status = consider_hello(session, &welcome.file);
	bool accepted;

	if (status == CALL_LATER)
		return false;
	siblings_add(session);
	accepted = !status && !accept_connection(session, &welcome);
	if (status)
		session->conn->ops->reject(session->conn, data,
					   session_encode_refusal(data, sizeof(data), status));
	if (accepted)
		this_cpu_inc(export_node_counters.accepted);
	else
		this_cpu_inc(export_node_counters.refused);
	kfree(session->hello);

	/* No closed() comes for a connection that was not accepted, so act as if it had. */
	spin_lock(&session->lock);
	session->state = SESSION_OPEN;
	session->closed |= !accepted;
	session->forgotten |= !accepted;
	spin_unlock(&session->lock);
	return true;
}
