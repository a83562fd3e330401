// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's life, from its hello until some time after its end: a client that comes back
 * by then can reopen its files, and ask what became of its requests.
 *
 * The table, the engine and a queued work item each hold a reference. The timer needs none,
 * because it is shut down before the table's goes.
 */
#include <linux/moduleparam.h>
#include <linux/socket.h>

#include "registry/registry.h"

#define RETRY_TIME	msecs_to_jiffies(20)
#define THAW_POLL_TIME	HZ
/* How soon a lingering session notices that an export is gone, or that max_linger is lower. */
#define REVIEW_TIME	(10UL * HZ)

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

/* False if the connection had ended before. */
bool session_abort(struct session *session)
{
	bool connected;

	spin_lock(&session->lock);
	connected = session->conn;
	if (connected) {
		session->aborted = true;
		iwarp_conn_close(session->conn, true);
	}
	spin_unlock(&session->lock);
	return connected;
}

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

int session_wait_for_end(struct session *session)
{
	return wait_event_killable(session_ended, session_has_ended(session));
}

void session_notice(const struct session *session, const char *what)
{
	struct sockaddr_storage socket;

	export_address_to_socket(&session->remote, &socket);
	pr_notice_ratelimited("client %pISpc: %s\n", &socket, what);
}

/* Whether some export is open to it. For the session's work item. */
bool session_has_business(const struct session *session)
{
	struct export *export;
	unsigned long id = 0;

	if (session->nr_secrets || session->nr_handles)
		return true;
	for_each_export(export, id) {
		if (export_admits(export, session)) {
			export_put(export);
			return true;
		}
	}
	return false;
}

static enum peer_stake stake_when_idle(struct session *session)
{
	if (!session->nr_handles) {
		session->may_have_unnamed = false;
		return PEER_STAKE_NOTHING;
	}
	return session->may_have_unnamed ? PEER_STAKE_UNNAMED_FILES : PEER_STAKE_FILES;
}

static void serve(struct session *session)
{
	bool fed;

	peer_conn_set_stake(iwarp_conn_peer(session->conn), PEER_STAKE_ANSWER);
	fed = channel_feed(session);
	if (!export_serve(session) || !fed)
		timer_reduce(&session->timer, jiffies + RETRY_TIME);
	else
		peer_conn_set_stake(iwarp_conn_peer(session->conn), stake_when_idle(session));

	if (session->vetted)
		return;
	if (time_before(jiffies, session->deadline)) {
		timer_reduce(&session->timer, session->deadline);
		return;
	}
	session->vetted = true;
	if (!session_has_business(session)) {
		session_notice(session, "dropped, since no export is open to it");
		session_abort(session);
	}
}

static void end(struct session *session)
{
	struct iwarp_conn *conn = session->conn;
	bool lingers;

	channel_drain(&session->channel);
	session->ended = jiffies;
	atomic_dec(&nr_connected);

	spin_lock(&session->lock);
	session->conn = NULL;
	session->state = SESSION_ENDED;
	session->forgotten |= !session_has_token(session) || !session->linger_ms;
	lingers = !session->forgotten;
	spin_unlock(&session->lock);

	/* Otherwise a client could leave any number of sessions behind until the thaw. */
	if (export_handles_must_wait(session))
		session->ended_conn = conn;
	else
		iwarp_conn_put(conn);
	wake_up_all(&session_ended);
	if (lingers)
		linger_begin(session);
}

static void release_ended_conn(struct session *session)
{
	if (session->ended_conn)
		iwarp_conn_put(session->ended_conn);
	session->ended_conn = NULL;
}

/* Their files are closed already, but the handles would still count against the node's limit. */
static void drop_revoked_handles(struct session *session)
{
	struct export_handle *handle;
	unsigned long id;

	xa_for_each(&session->handles, id, handle) {
		if (export_enter(handle->export))
			export_leave(handle->export);
		else
			export_handle_close(session, id);
		cond_resched();
	}
}

static void vanish(struct session *session)
{
	spin_lock(&session->lock);
	session->state = SESSION_GONE;
	spin_unlock(&session->lock);
	timer_shutdown_sync(&session->timer);
	linger_end(session);
	siblings_remove(session);
	release_ended_conn(session);
	xa_erase(&sessions, session->id);
	wake_up_all(&session_ended);
	session_put(session);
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
	drop_revoked_handles(session);
	linger_recount(session);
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
		session->deadline = jiffies + (unsigned long)READ_ONCE(auth_timeout) * HZ;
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

static void session_init(struct session *session, struct iwarp_conn *conn,
			 const struct iwarp_hello *greeting)
{
	struct control_hello hello;

	kref_init(&session->kref);
	spin_lock_init(&session->lock);
	spin_lock_init(&session->channel.lock);
	INIT_WORK(&session->work, session_work);
	timer_setup(&session->timer, session_timer, 0);
	xa_init_flags(&session->handles, XA_FLAGS_ALLOC1);
	session->started = jiffies;
	session->linger_ms = SESSION_LINGER_MS;
	session->conn = conn;
	peer_conn_set_stake(iwarp_conn_peer(conn), PEER_STAKE_ANSWER);
	export_address_from_socket(&session->local, &iwarp_conn_peer(conn)->local);
	export_address_from_socket(&session->remote, &iwarp_conn_peer(conn)->remote);

	session->hello->len = greeting->private_len;
	memcpy(session->hello->data, greeting->private_data, greeting->private_len);
	if (!control_decode_hello(greeting->private_data, greeting->private_len, &hello)) {
		memcpy(session->token, hello.session, sizeof(session->token));
		session->serial = hello.serial;
	}
}

/* The listener's callback. The answer may take a path lookup, so the work item gives it. */
int session_request(void *context, struct iwarp_conn *conn, const struct iwarp_hello *greeting)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	session->hello = kzalloc(struct_size(session->hello, data, greeting->private_len),
				 GFP_KERNEL);
	if (!session->hello)
		goto free;
	session_init(session, conn, greeting);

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

void sessions_report(struct flashnet_node_info *info)
{
	info->connections = atomic_read(&nr_connected);
	info->auth_timeout = READ_ONCE(auth_timeout);
}

int sessions_init(void)
{
	session_queue = alloc_workqueue("flashnet-control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return session_queue ? 0 : -ENOMEM;
}

/* No listener is left, so no session is added. */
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
