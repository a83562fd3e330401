// SPDX-License-Identifier: GPL-2.0-only
/*
 * A session's work item, which takes it through its states: it answers the hello, carries out
 * requests until the connection is closed, lingers, and goes.
 *
 * A work item never runs twice at once, so no request is in progress while the session is torn
 * down. Teardown also waits for the transport's closed(), after which the transport touches neither
 * the buffers nor the files.
 */
#include "service.h"
#include "session/handle.h"

#define RETRY_TIME	msecs_to_jiffies(20)
#define THAW_POLL_TIME	HZ
/* How soon a lingering session notices that an export is gone, or that max_linger is lower. */
#define REVIEW_TIME	(10UL * HZ)

static enum peer_stake stake_when_idle(struct session *session)
{
	if (!session->nr_handles) {
		session->may_have_unnamed = false;
		return PEER_STAKE_NOTHING;
	}
	return session->may_have_unnamed ? PEER_STAKE_UNNAMED_FILES : PEER_STAKE_FILES;
}

/* A client that may use no export must not hold one of the node's connections for long. */
static void drop_if_stranger(struct session *session)
{
	if (session->vetted)
		return;
	if (time_before(jiffies, session->deadline)) {
		timer_reduce(&session->timer, session->deadline);
		return;
	}
	session->vetted = true;
	if (!session_may_use_any(session)) {
		session_log(session, "dropped, since no export is open to it");
		session_abort(session);
	}
}

static void serve(struct session *session)
{
	bool fed;

	peer_conn_set_stake(session->conn->peer, PEER_STAKE_ANSWER);
	fed = channel_feed(session);
	if (!session_run_requests(session) || !fed)
		timer_reduce(&session->timer, jiffies + RETRY_TIME);
	else
		peer_conn_set_stake(session->conn->peer, stake_when_idle(session));
	drop_if_stranger(session);
}

static void end(struct session *session)
{
	struct transport_conn *conn = session->conn;
	bool lingers;

	channel_drain(&session->channel);
	lingers = session_mark_ended(session);

	/*
	 * A frozen pool can keep the session from closing its files. Then the connection goes on
	 * counting against the limits, or a client could leave any number of such sessions behind.
	 */
	if (export_handles_must_wait(session))
		session->ended_conn = conn;
	else
		conn->ops->release(conn);
	session_wake_waiters();
	if (lingers)
		linger_begin(session);
}

static void release_ended_conn(struct session *session)
{
	if (session->ended_conn)
		session->ended_conn->ops->release(session->ended_conn);
	session->ended_conn = NULL;
}

/* The siblings' tree and the lists of linger.c hold no reference, so the table's goes last. */
static void vanish(struct session *session)
{
	session_mark_gone(session);
	linger_end(session);
	siblings_remove(session);
	release_ended_conn(session);
	session_remove(session);
}

static void linger(struct session *session)
{
	unsigned long expiry = session->ended + linger_time(session), now = jiffies;
	bool recovered, expired;

	spin_lock(&session->lock);
	recovered = session->recovered;
	expired = session->forgotten || !time_before(now, expiry);
	spin_unlock(&session->lock);

	if ((recovered || expired) && !export_handles_close_all(session)) {
		mod_timer(&session->timer, jiffies + THAW_POLL_TIME);
		return;
	}
	if (expired) {
		vanish(session);
		return;
	}
	export_handles_close_revoked(session);
	linger_update(session);
	if (session->ended_conn && !export_handles_must_wait(session))
		release_ended_conn(session);
	mod_timer(&session->timer,
		  session->nr_handles ? now + min(expiry - now, REVIEW_TIME) : expiry);
}

static bool is_closed(struct session *session)
{
	bool result;

	spin_lock(&session->lock);
	result = session->closed;
	spin_unlock(&session->lock);
	return result;
}

static void session_work(struct work_struct *work)
{
	struct session *session = container_of(work, struct session, work);

	if (session->state == SESSION_NEW) {
		if (!session_greet(session))
			timer_reduce(&session->timer, jiffies + RETRY_TIME);
		session->deadline = jiffies + (unsigned long)session_auth_timeout() * HZ;
	}
	if (session->state == SESSION_OPEN) {
		if (is_closed(session))
			end(session);
		else
			serve(session);
	}
	if (session->state == SESSION_ENDED)
		linger(session);
	session_put(session);
}

/* A listener's callback. Answering may take a path lookup, so that is left to the work item. */
int session_take_hello(struct transport_conn *conn, const void *hello, u16 len)
{
	return session_start(conn, hello, len, session_work);
}
