// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of sessions, their references, and the ways to signal one.
 *
 * The table, the transport and a queued work item each hold a reference. The timer needs none,
 * because it is shut down before the table's goes.
 */
#include <linux/moduleparam.h>
#include <linux/socket.h>

#include "session.h"

static unsigned int auth_timeout = 10;
module_param(auth_timeout, uint, 0644);
MODULE_PARM_DESC(auth_timeout, "Seconds for which a connection may stay with no export open to it");

DEFINE_PER_CPU(struct node_counters, export_node_counters);

static struct workqueue_struct *session_queue;
static DEFINE_XARRAY_ALLOC1(sessions);
static u32 next_session_id;			/* guarded by the table's lock */
static atomic_t nr_connected;

/* Woken when a session ends or goes. */
static DECLARE_WAIT_QUEUE_HEAD(session_ended);

static void session_free(struct kref *kref)
{
	kfree_sensitive(container_of(kref, struct session, kref));
}

void session_put(struct session *session)
{
	kref_put(&session->kref, session_free);
}

/* Returns a reference to the first session from *@id on, or NULL. */
struct session *session_next(unsigned long *id)
{
	struct session *session;

	cond_resched();
	xa_lock(&sessions);
	session = xa_find(&sessions, id, U32_MAX, XA_PRESENT);
	if (session)
		kref_get(&session->kref);
	xa_unlock(&sessions);
	return session;
}

void session_wake(struct session *session)
{
	kref_get(&session->kref);
	if (!queue_work(session_queue, &session->work))
		session_put(session);
}

static void session_timer(struct timer_list *timer)
{
	session_wake(container_of(timer, struct session, timer));
}

/* Sets a flag that the session's lock guards, and lets the work item act on it. */
void session_raise_flag(struct session *session, bool *flag)
{
	spin_lock(&session->lock);
	*flag = true;
	if (session->state != SESSION_GONE)
		session_wake(session);
	spin_unlock(&session->lock);
}

/*
 * Returns false if the connection had ended before. The work item clears session->conn under the
 * lock before it releases the connection, so the lock keeps the connection here.
 */
bool session_abort(struct session *session)
{
	bool connected;

	spin_lock(&session->lock);
	connected = session->conn;
	if (connected) {
		session->aborted = true;
		session->conn->ops->abort(session->conn);
	}
	spin_unlock(&session->lock);
	return connected;
}

/* Whether the connection is ending, so that no further request may be carried out. */
bool session_stopping(struct session *session)
{
	bool result;

	spin_lock(&session->lock);
	result = session->aborted || session->closed;
	spin_unlock(&session->lock);
	return result;
}

static bool session_has_ended(struct session *session)
{
	bool result;

	spin_lock(&session->lock);
	result = session->state >= SESSION_ENDED;
	spin_unlock(&session->lock);
	return result;
}

/* After 0, no request, READ or WRITE of the session has any further effect. */
int session_wait_for_end(struct session *session)
{
	return wait_event_killable(session_ended, session_has_ended(session));
}

/* A client that sends no token cannot come back to its session. */
bool session_has_token(const struct session *session)
{
	return memchr_inv(session->token, 0, sizeof(session->token));
}

void session_log(const struct session *session, const char *what)
{
	struct sockaddr_storage socket;

	export_address_to_socket(&session->remote, &socket);
	pr_notice_ratelimited("client %pISpc: %s\n", &socket, what);
}

static void session_init(struct session *session, struct transport_conn *conn, work_func_t work)
{
	struct control_hello hello;

	kref_init(&session->kref);
	spin_lock_init(&session->lock);
	spin_lock_init(&session->channel.lock);
	INIT_WORK(&session->work, work);
	timer_setup(&session->timer, session_timer, 0);
	xa_init_flags(&session->handles, XA_FLAGS_ALLOC1);
	session->started = jiffies;
	session->linger_ms = SESSION_LINGER_MS;
	session->conn = conn;
	peer_conn_set_stake(conn->peer, PEER_STAKE_ANSWER);
	export_address_from_socket(&session->remote, &conn->peer->remote);

	if (!control_decode_hello(session->hello->data, session->hello->len, &hello)) {
		memcpy(session->token, hello.session, sizeof(session->token));
		session->serial = hello.serial;
	}
}

/* Makes a session, and queues its work item. After 0, @conn is the session's. */
int session_start(struct transport_conn *conn, const void *hello, u16 len, work_func_t work)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	session->hello = kzalloc(struct_size(session->hello, data, len), GFP_KERNEL);
	if (!session->hello)
		goto free;
	session->hello->len = len;
	memcpy(session->hello->data, hello, len);
	session_init(session, conn, work);

	/* Once it is in the table, others may wake it, and it may go at any time. */
	kref_get(&session->kref);
	atomic_inc(&nr_connected);
	if (xa_alloc_cyclic(&sessions, &session->id, session, xa_limit_31b, &next_session_id,
			    GFP_KERNEL) < 0) {
		atomic_dec(&nr_connected);
		goto free;
	}
	session_wake(session);
	session_put(session);
	return 0;

free:
	kfree(session->hello);
	kfree(session);
	return -ENOMEM;
}

/* Takes the connection from the session. Returns whether the session is to linger. */
bool session_mark_ended(struct session *session)
{
	bool lingers;

	session->ended = jiffies;
	atomic_dec(&nr_connected);

	spin_lock(&session->lock);
	session->conn = NULL;
	session->state = SESSION_ENDED;
	session->forgotten |= !session_has_token(session) || !session->linger_ms;
	lingers = !session->forgotten;
	spin_unlock(&session->lock);
	return lingers;
}

/* Lets session_wait_for_end() see that a session has ended. */
void session_wake_waiters(void)
{
	wake_up_all(&session_ended);
}

/* After this, neither a flag nor the timer queues the work item again. */
void session_mark_gone(struct session *session)
{
	spin_lock(&session->lock);
	session->state = SESSION_GONE;
	spin_unlock(&session->lock);
	timer_shutdown_sync(&session->timer);
}

/* Drops the table's reference. */
void session_remove(struct session *session)
{
	xa_erase(&sessions, session->id);
	session_wake_waiters();
	session_put(session);
}

/* In seconds. */
unsigned int session_auth_timeout(void)
{
	return READ_ONCE(auth_timeout);
}

void sessions_report(struct flashnet_node_info *info)
{
	info->connections = atomic_read(&nr_connected);
	info->auth_timeout = session_auth_timeout();
}

int sessions_init(void)
{
	session_queue = alloc_workqueue("flashnet-control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return session_queue ? 0 : -ENOMEM;
}

/*
 * No listener is left, so no session is added. A session leaves the table only after it has
 * released its connection and shut down its timer, and then nothing queues its work item. The last
 * work items may still run, and destroy_workqueue() waits for them.
 */
void sessions_exit(void)
{
	struct session *session;
	unsigned long id = 0;

	for_each_session(session, id) {
		session_abort(session);
		session_raise_flag(session, &session->forgotten);
	}
	wait_event(session_ended, xa_empty(&sessions));
	destroy_workqueue(session_queue);
}
