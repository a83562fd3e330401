// SPDX-License-Identifier: GPL-2.0-only
/* The calls of a connection's user. They run on any thread, so they only signal the worker. */
#include "host.h"

static int hand_over(struct iwarp_conn *conn, const struct iwarp_conn_attr *attr,
		     enum iwarp_event event)
{
	if (attr->private_len > IWARP_MAX_PRIVATE_DATA)
		return -EMSGSIZE;
	if (attr->ird > IWARP_MAX_READ_DEPTH || attr->ord > IWARP_MAX_READ_DEPTH)
		return -EINVAL;

	conn->attr = *attr;
	conn->attr.private_data = conn->private_data;
	if (attr->private_len)
		memcpy(conn->private_data, attr->private_data, attr->private_len);
	iwarp_signal(conn, event);
	return 0;
}

int iwarp_connect(struct iwarp_conn *conn, const struct iwarp_conn_attr *attr)
{
	return hand_over(conn, attr, IWARP_EVENT_START);
}

int iwarp_accept(struct iwarp_conn *conn, const struct iwarp_conn_attr *attr)
{
	return hand_over(conn, attr, IWARP_EVENT_START);
}

int iwarp_reject(struct iwarp_conn *conn, const void *private_data, u16 private_len)
{
	struct iwarp_conn_attr attr = { .private_data = private_data, .private_len = private_len };

	return hand_over(conn, &attr, IWARP_EVENT_REJECT);
}

void iwarp_conn_kick(struct iwarp_conn *conn)
{
	iwarp_signal(conn, IWARP_EVENT_KICK);
}

void iwarp_conn_close(struct iwarp_conn *conn, bool abort)
{
	iwarp_signal(conn, abort ? IWARP_EVENT_ABORT : IWARP_EVENT_CLOSE);
}

bool iwarp_conn_awaits_answer(const struct iwarp_conn *conn)
{
	return READ_ONCE(conn->phase) == IWARP_PHASE_AWAITING_USER;
}

void iwarp_conn_get(struct iwarp_conn *conn)
{
	refcount_inc(&conn->users);
}

void iwarp_conn_put(struct iwarp_conn *conn)
{
	if (refcount_dec_and_test(&conn->users))
		iwarp_signal(conn, IWARP_EVENT_RELEASED);
}

struct peer_conn *iwarp_conn_peer(struct iwarp_conn *conn)
{
	return &conn->peer;
}

void iwarp_conn_query(const struct iwarp_conn *conn, struct iwarp_conn_info *info)
{
	/* Pairs with the store that ends the handshake. */
	const struct iwarp_stream *stream = smp_load_acquire(&conn->stream);

	*info = (struct iwarp_conn_info) { .cpu = READ_ONCE(conn->worker)->cpu };
	if (!stream)
		return;
	info->crc = stream->terms.crc;
	info->ird = stream->terms.ird;
	info->ord = stream->terms.ord;
}
