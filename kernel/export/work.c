// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's work item, which takes it through its states: it answers the hello, carries out
 * requests until the transport closes, lingers, and goes.
 *
 * A work item never runs twice at once, so no request is in progress while the connection is torn
 * down. Teardown also waits for the transport's closed(), after which the transport touches neither
 * the buffers nor the files.
 */
#include "conn/audit.h"
#include "conn/handle.h"
#include "service.h"

#define RETRY_TIME	msecs_to_jiffies(20)
#define THAW_POLL_TIME	HZ
/* How soon a lingering connection notices that an export is gone, or that max_linger is lower. */
#define REVIEW_TIME	(10UL * HZ)

static enum peer_stake stake_when_idle(struct export_conn *conn)
{
	if (!conn->nr_handles) {
		conn->may_have_unnamed = false;
		return PEER_STAKE_NOTHING;
	}
	return conn->may_have_unnamed ? PEER_STAKE_UNNAMED_FILES : PEER_STAKE_FILES;
}

/* A client that may use no export must not hold one of the node's connections for long. */
static void drop_if_stranger(struct export_conn *conn)
{
	if (conn->vetted)
		return;
	if (time_before(jiffies, conn->deadline)) {
		timer_reduce(&conn->timer, conn->deadline);
		return;
	}
	conn->vetted = true;
	if (!conn_may_use_any(conn)) {
		conn_log(conn, "dropped, since no export is open to it");
		conn_abort(conn);
	}
}

static void serve(struct export_conn *conn)
{
	bool fed;

	peer_conn_set_stake(conn->transport->peer, PEER_STAKE_ANSWER);
	fed = channel_feed(conn);
	if (!conn_run_requests(conn) || !fed)
		timer_reduce(&conn->timer, jiffies + RETRY_TIME);
	else
		peer_conn_set_stake(conn->transport->peer, stake_when_idle(conn));
	drop_if_stranger(conn);
}

static void end(struct export_conn *conn)
{
	struct transport_conn *transport = conn->transport;
	bool lingers;

	channel_drain(&conn->channel);
	conn_drop_staged(conn);
	if (export_any_audited())
		audit_note_failed_transfer(conn);
	lingers = conn_mark_ended(conn);

	/*
	 * A frozen pool can keep the connection from closing its files. Then its transport goes on
	 * counting against the limits, or a client could leave any number of such connections
	 * behind.
	 */
	if (export_handles_must_wait(conn))
		conn->ended_transport = transport;
	else
		transport->ops->release(transport);
	conn_wake_waiters();
	if (lingers)
		linger_begin(conn);
}

static void release_ended_transport(struct export_conn *conn)
{
	if (conn->ended_transport)
		conn->ended_transport->ops->release(conn->ended_transport);
	conn->ended_transport = NULL;
}

/* The siblings' tree and the lists of linger.c hold no reference, so the table's goes last. */
static void vanish(struct export_conn *conn)
{
	conn_mark_gone(conn);
	linger_end(conn);
	siblings_remove(conn);
	release_ended_transport(conn);
	conn_remove(conn);
}

static void linger(struct export_conn *conn)
{
	unsigned long expiry = conn->ended + linger_time(conn), now = jiffies;
	unsigned long lock_expiry = conn->ended + CONN_LOCK_LINGER;
	bool recovered, expired;

	spin_lock(&conn->lock);
	recovered = conn->recovered;
	expired = conn->forgotten || !time_before(now, expiry);
	spin_unlock(&conn->lock);

	if ((recovered || expired) && !export_handles_close_all(conn)) {
		mod_timer(&conn->timer, jiffies + THAW_POLL_TIME);
		return;
	}
	if (expired) {
		vanish(conn);
		return;
	}
	export_handles_close_revoked(conn);
	if (conn->nr_locks && !time_before(now, lock_expiry))
		export_locks_expire(conn);
	else if (conn->nr_locks && time_before(lock_expiry, expiry))
		expiry = lock_expiry;
	linger_update(conn);
	if (conn->ended_transport && !export_handles_must_wait(conn))
		release_ended_transport(conn);
	mod_timer(&conn->timer,
		  conn->nr_handles ? now + min(expiry - now, REVIEW_TIME) : expiry);
}

static bool is_closed(struct export_conn *conn)
{
	bool result;

	spin_lock(&conn->lock);
	result = conn->closed;
	spin_unlock(&conn->lock);
	return result;
}

static void conn_work(struct work_struct *work)
{
	struct export_conn *conn = container_of(work, struct export_conn, work);

	if (conn->state == CONN_NEW) {
		if (!conn_greet(conn))
			timer_reduce(&conn->timer, jiffies + RETRY_TIME);
		conn->deadline = jiffies + (unsigned long)conn_auth_timeout() * HZ;
	}
	if (conn->state == CONN_OPEN) {
		if (is_closed(conn))
			end(conn);
		else
			serve(conn);
	}
	if (conn->state == CONN_ENDED)
		linger(conn);
	conn_put(conn);
}

/* A listener's callback. Answering may take a path lookup, so that is left to the work item. */
int conn_take_hello(struct transport_conn *transport, const void *hello, u16 len)
{
	return conn_start(transport, hello, len, conn_work);
}
