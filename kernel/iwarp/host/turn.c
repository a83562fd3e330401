// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's turn on its worker, in two halves. The first handles events, reads the
 * socket and starts storage IO. The second sends what is ready, and moves an ending
 * connection on. The worker submits the IO of a whole group between the halves.
 */
#include <linux/blkdev.h>

#include "host.h"
#include "../stream/trace.h"

#define MAX_ANNOUNCED	32U

#define STREAM_EVENTS	(IWARP_EVENT_WRITABLE | IWARP_EVENT_KICK | IWARP_EVENT_SYNCED)
#define LIFE_EVENTS	(~(IWARP_EVENT_QUEUED | IWARP_EVENT_READABLE | STREAM_EVENTS))

static bool is_ending(const struct iwarp_conn *conn)
{
	return conn->phase >= IWARP_PHASE_LINGERING || (conn->stream && conn->stream->ending);
}

/* See FIRST_FPDU_PATIENCE. */
static void end_patience(struct iwarp_conn *conn)
{
	if (!conn->mpa.peer_to_peer)
		conn->stream->tx.allowed = true;
	if (iwarp_socket_received(conn) == conn->frame_len)
		iwarp_request_repeat_rtr(conn->stream);
}

static void take_timer(struct iwarp_conn *conn)
{
	if (conn->has_deadline && time_after_eq(jiffies, conn->deadline))
		iwarp_conn_reset(conn, IWARP_END_LOST, -ETIMEDOUT);
	else if (conn->phase == IWARP_PHASE_STREAMING)
		end_patience(conn);
}

static void take_life_events(struct iwarp_conn *conn, unsigned int events)
{
	if (events & IWARP_EVENT_START) {
		conn->owes_closed = true;
		iwarp_handshake_start(conn);
	}
	if ((events & IWARP_EVENT_REJECT) && conn->phase == IWARP_PHASE_AWAITING_USER)
		iwarp_handshake_reject(conn, conn->attr.private_data, conn->attr.private_len);

	if ((events & IWARP_EVENT_CLOSE) && conn->stream)
		iwarp_stream_close(conn->stream);
	if ((events & IWARP_EVENT_ABORT) ||
	    ((events & (IWARP_EVENT_CLOSE | IWARP_EVENT_RELEASED)) && !is_ending(conn)))
		iwarp_conn_reset(conn, IWARP_END_CLOSED, 0);
	if (events & IWARP_EVENT_RELEASED)
		conn->released = true;

	if (events & IWARP_EVENT_EVICT)
		iwarp_conn_reset(conn, IWARP_END_LOST, -ENETDOWN);
	if (events & IWARP_EVENT_TIMER)
		take_timer(conn);
	/* This came just too late for the worker, which looks for it before a turn. */
	if (events & IWARP_EVENT_MOVE)
		iwarp_signal(conn, IWARP_EVENT_MOVE);
}

static void take_stream_events(struct iwarp_stream *stream, unsigned int events)
{
	if (events & IWARP_EVENT_WRITABLE && stream->tx.blocked) {
		stream->tx.blocked = false;
		stream->pace.unblocked_ns = stream->now_ns;
	}
	if (events & IWARP_EVENT_KICK)
		iwarp_stream_kick(stream);
	if (events & IWARP_EVENT_SYNCED)
		iwarp_sync_done(stream);
}

static void advance_handshake(struct iwarp_conn *conn)
{
	bool connecting = conn->phase == IWARP_PHASE_CONNECTING;

	iwarp_handshake_advance(conn);
	/* Only the peer's first packet shows which receive queue an outgoing connection has. */
	if (connecting && conn->phase == IWARP_PHASE_AWAITING_REPLY)
		iwarp_signal(conn, IWARP_EVENT_MOVE);
}

static void take_input(struct iwarp_conn *conn)
{
	int err;

	if (conn->phase < IWARP_PHASE_STREAMING)
		advance_handshake(conn);
	if (conn->phase != IWARP_PHASE_STREAMING && conn->phase != IWARP_PHASE_LINGERING)
		return;
	err = iwarp_socket_receive(conn);
	if (unlikely(err))
		iwarp_conn_reset(conn, IWARP_END_LOST, err);
}

/*
 * Tells the plug how many reads follow, so that the block layer allocates their requests
 * at once.
 */
static void announce_reads(const struct iwarp_ring *ring)
{
	current->plug->nr_ios = clamp(ring->admitted - ring->fetched, 1U, MAX_ANNOUNCED);
}

void iwarp_turn_begin(struct iwarp_conn *conn, u64 now_ns)
{
	unsigned int events = atomic_xchg(&conn->events, 0);

	if (unlikely(events & LIFE_EVENTS))
		take_life_events(conn, events);
	if (likely(conn->streaming)) {
		conn->stream->now_ns = now_ns;
		conn->stream->polls = conn->worker->polls;
		if (events & STREAM_EVENTS)
			take_stream_events(conn->stream, events);
		if (unlikely(conn->stream->rx.parked))
			iwarp_receive(conn->stream, NULL, 0);
	}
	if (events & IWARP_EVENT_READABLE)
		conn->readable = true;
	if (conn->readable)
		take_input(conn);
	if (likely(conn->streaming)) {
		announce_reads(&conn->stream->ring);
		iwarp_stream_start_io(conn->stream);
	}
}

static void follow_ending_stream(struct iwarp_conn *conn)
{
	struct iwarp_stream *stream = conn->stream;

	conn->streaming = !iwarp_stream_finished(stream);
	if (conn->phase != IWARP_PHASE_STREAMING)
		return;
	if (!stream->halted)
		iwarp_conn_set_deadline(conn, IWARP_ENDING_TIME);
	else if (stream->end.cause == IWARP_END_LOST)
		iwarp_conn_reset(conn, IWARP_END_LOST, stream->end.error);
	else
		iwarp_conn_linger(conn);
}

static void report_closed(struct iwarp_conn *conn)
{
	const struct iwarp_end *end = conn->stream ? &conn->stream->end : &conn->end;

	if (end->cause == IWARP_END_TERMINATE_SENT)
		pr_info_ratelimited("sent Terminate %#06x to %pISpc: %s (%pe)\n", end->terminate,
				    &conn->peer.remote, iwarp_term_name(end->terminate),
				    ERR_PTR(end->error));
	trace_iwarp_closed(conn, end);
	conn->owes_closed = false;
	conn->attr.ops->closed(conn->attr.context, end);
}

/* Returns true if that was its last turn, so that the worker must free the connection. */
bool iwarp_turn_end(struct iwarp_conn *conn, u64 now_ns)
{
	if (likely(conn->streaming)) {
		conn->stream->now_ns = now_ns;
		iwarp_stream_transmit(conn->stream);
		if (likely(!conn->stream->ending))
			return false;
		follow_ending_stream(conn);
	}
	if (conn->phase == IWARP_PHASE_LINGERING)
		iwarp_socket_send_fin(conn);
	if (conn->streaming || conn->phase != IWARP_PHASE_GONE)
		return false;
	if (conn->owes_closed)
		report_closed(conn);

	/* If it is queued again, its next turn frees it. If not, nothing can queue it now. */
	return conn->released &&
	       !(atomic_fetch_or(IWARP_EVENT_QUEUED, &conn->events) & IWARP_EVENT_QUEUED);
}
