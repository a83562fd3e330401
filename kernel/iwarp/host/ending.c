// SPDX-License-Identifier: GPL-2.0-only
/* How a connection ends: its deadline, an orderly close or a reset, and then its freeing. */
#include "host.h"

/* Has the connection reset after @timeout, unless it has a deadline already. */
void iwarp_conn_set_deadline(struct iwarp_conn *conn, unsigned long timeout)
{
	if (conn->has_deadline)
		return;
	conn->has_deadline = true;
	conn->deadline = jiffies + timeout;
	mod_timer(&conn->timer, conn->deadline);
}

/*
 * Gives up the socket, with a reset unless TCP has finished. A stream that is ending
 * already keeps its own cause.
 */
void iwarp_conn_reset(struct iwarp_conn *conn, enum iwarp_end_cause cause, int error)
{
	if (conn->phase == IWARP_PHASE_GONE)
		return;
	if (conn->stream)
		iwarp_stream_abort(conn->stream, cause, error);
	conn->end.cause = cause;
	conn->end.error = error;
	conn->phase = IWARP_PHASE_GONE;

	timer_shutdown_sync(&conn->timer);
	tls_server_destroy(conn->tls);
	conn->tls = NULL;
	iwarp_socket_release(conn);
	peer_conn_disconnected(&conn->peer);
	if (conn->listener) {
		iwarp_listener_put(conn->listener);
		conn->listener = NULL;
		iwarp_conn_put(conn);
	}
}

/*
 * Sends FIN, and drops what still arrives until TCP is done. Closing at once
 * would answer that with a reset, which can overtake what we sent last.
 */
void iwarp_conn_linger(struct iwarp_conn *conn)
{
	conn->phase = IWARP_PHASE_LINGERING;
	iwarp_conn_set_deadline(conn, IWARP_ENDING_TIME);
	iwarp_socket_send_fin(conn);
	iwarp_signal(conn, IWARP_EVENT_READABLE);
}

static void conn_free_rcu(struct rcu_head *rcu)
{
	struct iwarp_conn *conn = container_of(rcu, struct iwarp_conn, rcu);

	iwarp_stream_free(conn->stream);
	kfree(conn);
}

void iwarp_conn_free(struct iwarp_conn *conn)
{
	timer_shutdown_sync(&conn->review_timer);
	timer_shutdown_sync(&conn->pause_timer);
	peer_conn_release(&conn->peer);
	call_rcu(&conn->rcu, conn_free_rcu);
}
