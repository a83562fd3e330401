// SPDX-License-Identifier: GPL-2.0-only
/* From a new socket to a stream: TCP's handshake, perhaps TLS's, and the MPA request and reply. */
#include <linux/moduleparam.h>
#include <net/tcp_states.h>

#include "host.h"
#include "../stream/trace.h"

#define MAX_HANDSHAKE_SECONDS	50

/*
 * A responder may not send before the first FPDU has come. But siw sends none of its own
 * accord, so a program that expects its server to speak first would wait for ever. Our
 * responder therefore waits only this long, by when the initiator has surely read the
 * reply. Our initiator repeats its first FPDU if it has heard nothing for this long.
 */
#define FIRST_FPDU_PATIENCE	HZ

/*
 * A driver refuses an MPA revision at once. A responder that gives up later than this has
 * been waiting for its program, which must not get the request twice.
 */
#define REFUSAL_TIME		(5 * HZ)

static unsigned int handshake_timeout = 20;
module_param(handshake_timeout, uint, 0644);
MODULE_PARM_DESC(handshake_timeout, "Seconds to set up a connection, 1 to 50 (default: 20)");

static bool large_fpdus = true;
module_param(large_fpdus, bool, 0644);
MODULE_PARM_DESC(large_fpdus, "When connecting, offer FPDUs larger than a segment (default: Y)");

static void start_clock(struct iwarp_conn *conn)
{
	unsigned int seconds = clamp(READ_ONCE(handshake_timeout), 1, MAX_HANDSHAKE_SECONDS);

	iwarp_conn_set_deadline(conn, conn->peer.surplus ? IWARP_ENDING_TIME : seconds * HZ);
}

/* Returns whether there was an error, which then ends the connection. */
static bool failed(struct iwarp_conn *conn, int err)
{
	if (err < 0)
		iwarp_conn_reset(conn, IWARP_END_LOST, err);
	return err < 0;
}

/* A new socket has room for a frame, unless TCP is out of memory. */
static int send_frame(struct iwarp_conn *conn, const struct iwarp_mpa *mpa)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR };
	u8 frame[IWARP_MPA_MAX_FRAME];
	int size = iwarp_mpa_encode(frame, mpa);
	struct kvec vec = { .iov_base = frame, .iov_len = size };
	int sent;

	if (size < 0)
		return size;
	sent = kernel_sendmsg(conn->socket, &msg, &vec, 1, size);
	if (sent == size)
		return 0;
	return sent < 0 && sent != -EAGAIN ? sent : -ENOBUFS;
}

/* Reads nothing beyond the frame. Returns 0 once @conn->mpa is whole, or -EAGAIN. */
static int receive_frame(struct iwarp_conn *conn, bool reply)
{
	int missing;

	while ((missing = iwarp_mpa_decode(conn->frame, conn->frame_len, reply, &conn->mpa)) > 0) {
		struct kvec vec = { .iov_base = conn->frame + conn->frame_len, .iov_len = missing };
		struct msghdr msg = {};
		int len = kernel_recvmsg(conn->socket, &msg, &vec, 1, missing, MSG_DONTWAIT);

		if (len <= 0)
			return len ?: -ECONNRESET;
		conn->frame_len += len;
	}
	return missing;
}

/* A responder sends @reply last, when nothing else can fail. */
static void establish(struct iwarp_conn *conn, const struct iwarp_terms *terms,
		      const struct iwarp_mpa *reply)
{
	struct iwarp_stream *stream;
	struct iwarp_hello hello;

	stream = iwarp_stream_create(conn, &conn->peer, &conn->worker->buffers, &conn->attr, terms);
	if (failed(conn, stream ? 0 : -ENOMEM))
		return;
	if (reply && failed(conn, send_frame(conn, reply))) {
		iwarp_stream_free(stream);
		return;
	}

	stream->now_ns = ktime_get_ns();
	/* Pairs with the loads in iwarp_conn_query() and conn_idle_ns(). */
	smp_store_release(&conn->stream, stream);
	conn->phase = IWARP_PHASE_STREAMING;
	conn->streaming = true;
	conn->readable = true;
	conn->has_deadline = false;
	if (reply ? !reply->peer_to_peer : terms->rtr == IWARP_RTR_WRITE)
		mod_timer(&conn->timer, jiffies + FIRST_FPDU_PATIENCE);
	else
		timer_delete(&conn->timer);

	trace_iwarp_established(conn, &conn->peer.remote, terms);
	iwarp_terms_hello(&conn->mpa, &hello);
	if (!conn->mpa.enhanced) {
		/* The peer has named no depths, so the user's own hold. */
		hello.ird = terms->ord;
		hello.ord = conn->attr.ird;
	}
	if (conn->attr.ops->established)
		conn->attr.ops->established(conn->attr.context, &hello);
}

/* The user has called iwarp_connect() or iwarp_accept(), perhaps too late. */
void iwarp_handshake_start(struct iwarp_conn *conn)
{
	struct iwarp_terms terms;
	struct iwarp_mpa reply;

	if (conn->phase == IWARP_PHASE_GONE)
		return;
	if (conn->attr.tos)
		iwarp_socket_set_tos(conn->socket, conn->attr.tos);

	if (conn->phase == IWARP_PHASE_UNCONNECTED) {
		conn->phase = IWARP_PHASE_CONNECTING;
		conn->readable = true;
		start_clock(conn);
		failed(conn, iwarp_socket_connect(conn));
	} else {
		iwarp_terms_reply(&conn->attr, &conn->mpa, &reply, &terms);
		establish(conn, &terms, &reply);
	}
}

void iwarp_handshake_reject(struct iwarp_conn *conn, const void *private_data, u16 private_len)
{
	struct iwarp_mpa reply;

	iwarp_terms_reject(&conn->mpa, &reply);
	reply.private_data = private_data;
	reply.private_len = private_len;
	if (failed(conn, send_frame(conn, &reply)))
		return;
	conn->has_deadline = false;
	iwarp_conn_linger(conn);
}

static void send_request(struct iwarp_conn *conn)
{
	struct iwarp_mpa request;

	if (READ_ONCE(conn->socket->sk->sk_state) == TCP_SYN_SENT)
		return;
	kernel_getsockname(conn->socket, (struct sockaddr *)&conn->peer.local);
	if (conn->fell_back)
		iwarp_terms_request_plain(&conn->attr, &request);
	else
		iwarp_terms_request(&conn->attr, READ_ONCE(large_fpdus), &request);
	conn->request_sent = jiffies;
	conn->phase = IWARP_PHASE_AWAITING_REPLY;
	if (!failed(conn, send_frame(conn, &request)))
		iwarp_signal(conn, IWARP_EVENT_READABLE);
}

/*
 * A responder that does not take revision 2 closes the connection without a reply (RFC 6581,
 * section 10), as irdma does unless asked for peer-to-peer mode. Or it rejects the request in
 * revision 1. A program's rejection has the request's revision, or private data.
 */
static bool revision_refused(const struct iwarp_conn *conn, int err)
{
	if (conn->fell_back || time_is_before_jiffies(conn->request_sent + REFUSAL_TIME))
		return false;
	if (err)
		return !conn->frame_len && (err == -ECONNRESET || err == -EPIPE);
	return conn->mpa.reject && conn->mpa.revision == 1 && !conn->mpa.private_len;
}

/* Starts over with revision 1, under the same deadline. The user gets no event for it. */
static void fall_back(struct iwarp_conn *conn)
{
	pr_info_ratelimited("%pISpc refused MPA revision 2; trying revision 1\n",
			    &conn->peer.remote);
	conn->fell_back = true;
	conn->frame_len = 0;
	conn->phase = IWARP_PHASE_CONNECTING;
	failed(conn, iwarp_socket_reconnect(conn));
}

static void take_reply(struct iwarp_conn *conn)
{
	int err = receive_frame(conn, true);
	struct iwarp_terms terms;

	if (revision_refused(conn, err)) {
		fall_back(conn);
		return;
	}
	if (err == -EAGAIN || failed(conn, err))
		return;
	if (conn->mpa.reject) {
		iwarp_terms_hello(&conn->mpa, &conn->end.hello);
		iwarp_conn_reset(conn, IWARP_END_REJECTED, -ECONNREFUSED);
	} else if (conn->mpa.markers) {
		pr_info_ratelimited("leaving %pISpc: it asks for MPA markers\n",
				    &conn->peer.remote);
		iwarp_conn_reset(conn, IWARP_END_LOST, -EPROTONOSUPPORT);
	} else {
		iwarp_terms_conclude(&conn->attr, &conn->mpa, &terms);
		establish(conn, &terms, NULL);
	}
}

static void take_request(struct iwarp_conn *conn)
{
	struct iwarp_listener *listener = conn->listener;
	int err;

	err = receive_frame(conn, false);
	if (err == -EAGAIN || failed(conn, err))
		return;

	conn->phase = IWARP_PHASE_AWAITING_USER;
	conn->listener = NULL;
	if (conn->mpa.markers) {
		pr_info_ratelimited("refusing %pISpc: it asks for MPA markers\n",
				    &conn->peer.remote);
		iwarp_handshake_reject(conn, NULL, 0);
		iwarp_conn_put(conn);
	} else if (!iwarp_listener_offer(listener, conn)) {
		iwarp_handshake_reject(conn, listener->attr.busy_data, listener->attr.busy_len);
		iwarp_conn_put(conn);
	}
	iwarp_listener_put(listener);
}

static void tls_has_news(struct peer_conn *peer)
{
	iwarp_signal(container_of(peer, struct iwarp_conn, peer), IWARP_EVENT_READABLE);
}

static void take_first_byte(struct iwarp_conn *conn)
{
	peer_find_key_t *find_key = conn->listener->attr.find_key;
	struct msghdr msg = {};
	u8 byte;
	struct kvec vec = { .iov_base = &byte, .iov_len = 1 };
	int len = kernel_recvmsg(conn->socket, &msg, &vec, 1, 1, MSG_DONTWAIT | MSG_PEEK);

	start_clock(conn);
	if (len == -EAGAIN || failed(conn, len ?: -ECONNRESET))
		return;
	if (!find_key || !tls_server_recognizes(byte)) {
		conn->phase = IWARP_PHASE_AWAITING_REQUEST;
		return;
	}
	conn->phase = IWARP_PHASE_AWAITING_TLS;
	conn->tls = tls_server_create(&conn->peer, find_key, tls_has_news);
	failed(conn, conn->tls ? 0 : -ENOMEM);
}

static void advance_tls(struct iwarp_conn *conn)
{
	int err = tls_server_advance(conn->tls, conn->socket);

	if (err == -EAGAIN)
		return;
	tls_server_destroy(conn->tls);
	conn->tls = NULL;
	/* A reset could overtake the alert that tells the peer why. */
	if (err == -EKEYREJECTED) {
		conn->has_deadline = false;
		iwarp_conn_linger(conn);
	} else if (!failed(conn, err)) {
		conn->phase = IWARP_PHASE_AWAITING_REQUEST;
	}
}

/* Takes the next step, after the socket has received data or changed its state. */
void iwarp_handshake_advance(struct iwarp_conn *conn)
{
	conn->readable = false;
	if (conn->phase == IWARP_PHASE_AWAITING_BYTE)
		take_first_byte(conn);
	if (conn->phase == IWARP_PHASE_AWAITING_TLS)
		advance_tls(conn);

	if (conn->phase == IWARP_PHASE_AWAITING_REQUEST)
		take_request(conn);
	else if (conn->phase == IWARP_PHASE_AWAITING_REPLY)
		take_reply(conn);
	else if (conn->phase == IWARP_PHASE_CONNECTING || conn->phase == IWARP_PHASE_AWAITING_USER)
		failed(conn, iwarp_socket_error(conn));

	if (conn->phase == IWARP_PHASE_CONNECTING)
		send_request(conn);
}
