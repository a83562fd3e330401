// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries exports over the module's own iWARP. The hello and its answer are MPA private data, and
 * each control message is one SEND.
 */
#include "iwarp.h"
#include "list.h"

static_assert(TRANSPORT_NOTICE_ROOM <= IWARP_MAX_INLINE);

struct listener {
	struct transport_listener base;
	struct iwarp_listener *iwarp;
	int (*hello)(struct transport_conn *conn, const void *hello, u16 len);
};

struct connection {
	struct transport_conn base;
	struct iwarp_conn *iwarp;		/* holds a reference */
	const struct transport_events *events;
	void *context;
};

static struct connection *to_connection(struct transport_conn *conn)
{
	return container_of(conn, struct connection, base);
}

static void set_buffer(struct iwarp_work *work, const struct transport_buffer *buffer)
{
	work->flags = IWARP_WORK_BUFFER;
	work->buffer = buffer->data;
	work->length = buffer->len;
}

static int on_next_recv(void *context, struct iwarp_work *work)
{
	struct connection *connection = context;
	struct transport_buffer buffer;
	int err = connection->events->next_recv(connection->context, &buffer);

	if (!err)
		set_buffer(work, &buffer);
	return err;
}

static void on_recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct connection *connection = context;

	connection->events->recv_done(connection->context,
				      status == IWARP_SUCCESS ? (int)work->length : -ECONNRESET);
}

static bool on_next_send(void *context, struct iwarp_work *work)
{
	struct connection *connection = context;
	struct transport_buffer buffer;

	if (!connection->events->next_send(connection->context, &buffer))
		return false;
	work->opcode = IWARP_OP_SEND;
	set_buffer(work, &buffer);
	return true;
}

static void on_send_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct connection *connection = context;

	connection->events->send_done(connection->context);
}

static u32 on_short_read(void *context, const struct iwarp_short_read *iwarp, void *payload)
{
	struct connection *connection = context;
	const struct transport_short_read read = {
		.sequence = iwarp->msn,
		.rkey = iwarp->stag,
		.offset = iwarp->addr,
		.size = iwarp->size,
	};

	return connection->events->short_read(connection->context, &read, payload);
}

static void on_delayed(void *context)
{
	struct connection *connection = context;

	connection->events->delayed(connection->context);
}

static void describe_terminate(const struct iwarp_end *iwarp, struct transport_end *end)
{
	end->error = iwarp->error;
	if (iwarp->opcode != IWARP_OP_READ && iwarp->opcode != IWARP_OP_WRITE)
		return;
	end->failed = iwarp->opcode == IWARP_OP_READ ? TRANSPORT_READ : TRANSPORT_WRITE;
	end->sequence = iwarp->sequence;
	end->rkey = iwarp->stag;
	end->offset = iwarp->addr;
}

static void on_closed(void *context, const struct iwarp_end *iwarp)
{
	struct connection *connection = context;
	struct transport_end end = {};

	if (iwarp->cause == IWARP_END_TERMINATE_SENT)
		describe_terminate(iwarp, &end);
	/* Another thread may free @connection before this call returns. */
	connection->events->closed(connection->context, &end);
}

static const struct iwarp_conn_ops connection_callbacks = {
	.next_recv = on_next_recv,
	.recv_done = on_recv_done,
	.next_send = on_next_send,
	.send_done = on_send_done,
	.short_read = on_short_read,
	.delayed = on_delayed,
	.closed = on_closed,
};

static int connection_accept(struct transport_conn *conn, const struct transport_accept_attr *attr)
{
	struct connection *connection = to_connection(conn);
	const struct iwarp_conn_attr iwarp = {
		.ops = &connection_callbacks,
		.context = connection,
		.domain = attr->domain,
		.private_data = attr->welcome,
		.private_len = attr->welcome_len,
		.ird = IWARP_MAX_READ_DEPTH,
		.crc = true,
	};

	connection->events = attr->events;
	connection->context = attr->context;
	return iwarp_accept(connection->iwarp, &iwarp);
}

static void connection_reject(struct transport_conn *conn, const void *refusal, u16 len)
{
	iwarp_reject(to_connection(conn)->iwarp, refusal, len);
}

static void connection_release(struct transport_conn *conn)
{
	struct connection *connection = to_connection(conn);

	iwarp_conn_put(connection->iwarp);
	kfree(connection);
}

static void connection_kick(struct transport_conn *conn)
{
	iwarp_conn_kick(to_connection(conn)->iwarp);
}

static void connection_abort(struct transport_conn *conn)
{
	iwarp_conn_close(to_connection(conn)->iwarp, true);
}

static void connection_report(struct transport_conn *conn, struct flashnet_connection_info *info)
{
	struct iwarp_conn_info iwarp;

	iwarp_conn_query(to_connection(conn)->iwarp, &iwarp);
	info->cpu = iwarp.cpu;
	info->read_depth = iwarp.ird;
	if (iwarp.crc)
		info->flags |= FLASHNET_CONNECTION_CRC;
}

static int on_request(void *context, struct iwarp_conn *iwarp, const struct iwarp_hello *hello)
{
	struct connection *connection = kzalloc(sizeof(*connection), GFP_KERNEL);
	struct listener *listener = context;
	int err;

	if (!connection)
		return -ENOMEM;
	connection->base.ops = &transport_iwarp;
	connection->base.peer = iwarp_conn_peer(iwarp);
	connection->iwarp = iwarp;
	err = listener->hello(&connection->base, hello->private_data, hello->private_len);
	if (err)
		kfree(connection);
	return err;
}

static struct transport_listener *listener_open(const struct transport_listen_attr *attr)
{
	struct iwarp_listen_attr iwarp = {
		.net = attr->net,
		.addr = attr->addr,
		.v6only = true,
		.request = on_request,
		.find_key = attr->find_key,
		.busy_data = attr->busy,
		.busy_len = attr->busy_len,
	};
	struct listener *listener;
	int err;

	if (attr->wait)
		return ERR_PTR(-EINVAL);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);
	iwarp.context = listener;
	listener->base.ops = &transport_iwarp;
	listener->hello = attr->hello;
	listener->iwarp = iwarp_listen(&iwarp);
	err = PTR_ERR_OR_ZERO(listener->iwarp);
	if (err) {
		kfree(listener);
		return ERR_PTR(err);
	}
	listener->base.addr = *iwarp_listener_addr(listener->iwarp);
	return &listener->base;
}

static void listener_close(struct transport_listener *base)
{
	struct listener *listener = container_of(base, struct listener, base);

	iwarp_listener_close(listener->iwarp);
	kfree(listener);
}

const struct transport_ops transport_iwarp = {
	.flags = 0,	/* the default */
	.listen = listener_open,
	.unlisten = listener_close,
	.accept = connection_accept,
	.reject = connection_reject,
	.release = connection_release,
	.kick = connection_kick,
	.abort = connection_abort,
	.report = connection_report,
};
