// SPDX-License-Identifier: GPL-2.0-only
/* Answers a hello, and ties the session to its connection. */
#include <linux/random.h>

#include "registry/registry.h"

static enum flashnet_status status_of_terminate(int error)
{
	return error == -ENOKEY ? FLASHNET_ERR_STALE : control_errno_to_status(error);
}

static void session_closed(void *context, const struct iwarp_end *end)
{
	struct session *session = context;
	struct control_outcome *outcome = &session->outcome;

	if (end->cause == IWARP_END_TERMINATE_SENT) {
		this_cpu_inc(export_node_counters.terminated);
		outcome->status = status_of_terminate(end->error);
		if (end->opcode == IWARP_OP_READ || end->opcode == IWARP_OP_WRITE) {
			outcome->failed = FLASHNET_FAILED_WRITE;
			outcome->rkey = end->stag;
			outcome->offset = end->addr;
		}
		if (end->opcode == IWARP_OP_READ) {
			outcome->failed = FLASHNET_FAILED_READ;
			outcome->read_msn = end->sequence;
		}
	}
	session_raise_flag(session, &session->closed);
	session_put(session);
}

static const struct iwarp_conn_ops session_ops = {
	.next_send = channel_next_send,
	.send_done = channel_send_done,
	.next_recv = channel_next_recv,
	.recv_done = channel_recv_done,
	.short_read = channel_short_read,
	.closed = session_closed,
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
	struct iwarp_conn_attr attr = {
		.ops = &session_ops,
		.context = session,
		.domain = session,
		.private_data = data,
		.ird = IWARP_MAX_READ_DEPTH,
		.crc = true,
	};
	int err;

	welcome->version = FLASHNET_WIRE_VERSION;
	welcome->features = SESSION_FEATURES | EXPORT_FEATURES;
	welcome->credits = FLASHNET_MAX_CREDITS;
	welcome->max_handles = export_handle_limit();
	get_random_bytes(session->nonce, sizeof(session->nonce));
	memcpy(welcome->nonce, session->nonce, sizeof(welcome->nonce));
	attr.private_len = control_encode_welcome(data, sizeof(data), welcome);

	kref_get(&session->kref);
	err = iwarp_accept(session->conn, &attr);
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
	session->features = hello.features & (SESSION_FEATURES | EXPORT_FEATURES);
	return hello.path.len ? export_open_short(session, &hello, file) : FLASHNET_OK;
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
		iwarp_reject(session->conn, data,
			     session_encode_refusal(data, sizeof(data), status));
	if (accepted)
		this_cpu_inc(export_node_counters.accepted);
	else
		this_cpu_inc(export_node_counters.refused);
	kfree(session->hello);

	spin_lock(&session->lock);
	session->state = SESSION_OPEN;
	session->closed |= !accepted;
	session->forgotten |= !accepted;
	spin_unlock(&session->lock);
	return true;
}
