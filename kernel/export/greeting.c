// SPDX-License-Identifier: GPL-2.0-only
/* Answers a hello, and takes the events of the connection's transport. */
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
static void note_failure(struct export_conn *conn, const struct transport_end *end)
{
	struct control_outcome *outcome = &conn->outcome;

	outcome->status = end->error == -ENOKEY ? FLASHNET_ERR_STALE :
						  control_errno_to_status(end->error);
	if ((end->error == -ERANGE || end->error == -EFBIG) && conn_count_secrets(conn) &&
	    conn->grant && grant_has_range(&conn->grant->limits))
		outcome->status = FLASHNET_ERR_NOT_GRANTED;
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

/*
 * The work item may tear the connection down once the flag is raised, so the outcome comes first.
 */
static void connection_closed(void *context, const struct transport_end *end)
{
	struct export_conn *conn = context;

	if (end->error) {
		this_cpu_inc(export_node_counters.terminated);
		note_failure(conn, end);
	}
	conn_raise_flag(conn, &conn->closed);
	conn_put(conn);
}

static const struct transport_events conn_events = {
	.next_recv = channel_next_recv,
	.recv_done = channel_recv_done,
	.next_send = channel_next_send,
	.send_done = channel_send_done,
	.short_read = encode_short_read,
	.delayed = channel_delayed,
	.closed = connection_closed,
};

int conn_encode_refusal(void *buf, size_t room, enum flashnet_status status)
{
	const struct control_welcome welcome = {
		.version = FLASHNET_WIRE_VERSION,
		.status = status,
	};

	return control_encode_welcome(buf, room, &welcome);
}

static int accept_connection(struct export_conn *conn, struct control_welcome *welcome)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct transport_accept_attr attr = {
		.events = &conn_events,
		.context = conn,
		.domain = conn,
		.welcome = data,
	};
	int err;

	welcome->version = FLASHNET_WIRE_VERSION;
	welcome->features = CONN_FEATURES | CALL_FEATURES;
	welcome->credits = FLASHNET_MAX_CREDITS;
	welcome->max_handles = conn_handle_limit();
	get_random_bytes(conn->nonce, sizeof(conn->nonce));
	memcpy(welcome->nonce, conn->nonce, sizeof(welcome->nonce));
	attr.welcome_len = control_encode_welcome(data, sizeof(data), welcome);

	/* This is the transport's reference, which connection_closed() drops. */
	kref_get(&conn->kref);
	err = conn->transport->ops->accept(conn->transport, &attr);
	if (err)
		conn_put(conn);
	return err;
}

/* Returns a status, or CALL_LATER. */
static int consider_hello(struct export_conn *conn, struct control_file *file)
{
	struct control_hello hello;

	if (control_decode_hello(conn->hello->data, conn->hello->len, &hello))
		return FLASHNET_ERR_MALFORMED;
	if (hello.version < FLASHNET_WIRE_VERSION)
		return FLASHNET_ERR_VERSION;
	if (hello.flags & ~(FLASHNET_HELLO_WRITE | FLASHNET_HELLO_BUNDLES))
		return FLASHNET_ERR_UNSUPPORTED;
	if ((hello.flags & FLASHNET_HELLO_BUNDLES) != conn->transport->ops->hello_flags)
		return FLASHNET_ERR_TRANSPORT;
	conn->features = hello.features & (CONN_FEATURES | CALL_FEATURES);
	return hello.path.len ? conn_open_from_hello(conn, &hello, file) : FLASHNET_OK;
}

/* For the connection's work item. False if it wants to be tried again shortly. */
bool conn_greet(struct export_conn *conn)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct control_welcome welcome = {};
	int status = consider_hello(conn, &welcome.file);
	bool accepted;

	if (status == CALL_LATER)
		return false;
	siblings_add(conn);
	accepted = !status && !accept_connection(conn, &welcome);
	if (status)
		conn->transport->ops->reject(conn->transport, data,
					   conn_encode_refusal(data, sizeof(data), status));
	if (accepted)
		this_cpu_inc(export_node_counters.accepted);
	else
		this_cpu_inc(export_node_counters.refused);
	kfree(conn->hello);

	/* No closed() comes for a connection that was not accepted, so act as if it had. */
	spin_lock(&conn->lock);
	conn->state = CONN_OPEN;
	conn->closed |= !accepted;
	conn->forgotten |= !accepted;
	spin_unlock(&conn->lock);
	return true;
}
