// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of connections, their references, and the ways to signal one.
 *
 * The table, the transport and a queued work item each hold a reference. The timers need none,
 * because they are shut down before the table's goes.
 */
#include <linux/moduleparam.h>
#include <linux/socket.h>

#include "conn.h"

static unsigned int auth_timeout = 10;
module_param(auth_timeout, uint, 0644);
MODULE_PARM_DESC(auth_timeout, "Seconds for which a connection may stay with no export open to it");

/* The clock may be set, so the end of a grant is not awaited in one piece. */
#define CLOCK_CHECK_MS	5000

DEFINE_PER_CPU(struct node_counters, export_node_counters);

static struct workqueue_struct *conn_queue;
static DEFINE_XARRAY_ALLOC1(conns);
static u32 next_conn_id;			/* guarded by the table's lock */
static atomic_t nr_connected;
static atomic_t nr_on_adapters;			/* of those */

/* Woken when a connection ends or goes. */
static DECLARE_WAIT_QUEUE_HEAD(conn_ended);

static void conn_free(struct kref *kref)
{
	struct export_conn *conn = container_of(kref, struct export_conn, kref);

	kfree(conn->grant);
	kfree_sensitive(conn);
}

void conn_put(struct export_conn *conn)
{
	kref_put(&conn->kref, conn_free);
}

/* Returns a reference to the first connection from *@id on, or NULL. */
struct export_conn *conn_next(unsigned long *id)
{
	struct export_conn *conn;

	cond_resched();
	xa_lock(&conns);
	conn = xa_find(&conns, id, U32_MAX, XA_PRESENT);
	if (conn)
		kref_get(&conn->kref);
	xa_unlock(&conns);
	return conn;
}

void conn_wake(struct export_conn *conn)
{
	kref_get(&conn->kref);
	if (!queue_work(conn_queue, &conn->work))
		conn_put(conn);
}

static void conn_timer(struct timer_list *timer)
{
	conn_wake(container_of(timer, struct export_conn, timer));
}

/* Sets a flag that the connection's lock guards, and lets the work item act on it. */
void conn_raise_flag(struct export_conn *conn, bool *flag)
{
	spin_lock(&conn->lock);
	*flag = true;
	if (conn->state != CONN_GONE)
		conn_wake(conn);
	spin_unlock(&conn->lock);
}

/*
 * Returns false if the connection had ended before. The work item clears conn->transport under the
 * lock before it releases that, so the lock keeps it valid here.
 */
bool conn_abort(struct export_conn *conn)
{
	bool connected;

	spin_lock(&conn->lock);
	connected = conn->transport;
	if (connected) {
		conn->aborted = true;
		conn->transport->ops->abort(conn->transport);
	}
	spin_unlock(&conn->lock);
	return connected;
}

/* Whether the connection is ending, so that no further request may be carried out. */
bool conn_stopping(struct export_conn *conn)
{
	bool result;

	spin_lock(&conn->lock);
	result = conn->aborted || conn->closed;
	spin_unlock(&conn->lock);
	return result;
}

static bool conn_has_ended(struct export_conn *conn)
{
	bool result;

	spin_lock(&conn->lock);
	result = conn->state >= CONN_ENDED;
	spin_unlock(&conn->lock);
	return result;
}

/* After 0, no request, READ or WRITE of the connection has any further effect. */
int conn_wait_for_end(struct export_conn *conn)
{
	return wait_event_killable(conn_ended, conn_has_ended(conn));
}

/* A client that sends no token has no session to come back to. */
bool conn_has_token(const struct export_conn *conn)
{
	return memchr_inv(conn->token, 0, sizeof(conn->token));
}

void conn_log(const struct export_conn *conn, const char *what)
{
	struct sockaddr_storage socket;

	export_address_to_socket(&conn->remote, &socket);
	pr_notice_ratelimited("client %pISpc: %s\n", &socket, what);
}

/* An update has taken rights that the connection uses. Unless @is_admitted, it has none left. */
void conn_cut_off(struct export_conn *conn, bool is_admitted)
{
	spin_lock(&conn->lock);
	WRITE_ONCE(conn->cut_off, true);
	WRITE_ONCE(conn->shut_out, conn->shut_out || !is_admitted);
	spin_unlock(&conn->lock);
	if (conn_abort(conn))
		conn_log(conn, "dropped, since an export's settings have changed");
}

/* Ends a connection whose grant has expired. Its client may come back with a renewed one. */
bool conn_end_if_expired(struct export_conn *conn)
{
	if (!conn->grant || !export_has_expired(&conn->grant->limits))
		return false;
	if (conn_abort(conn))
		conn_log(conn, "dropped, since its grant has expired");
	return true;
}

/* It has a work item of its own, since READs go on while a control request waits for storage. */
static void check_expiry(struct work_struct *work)
{
	struct export_conn *conn = container_of(to_delayed_work(work), struct export_conn, expiry);
	s64 left_ms = conn->grant->limits.expires * MSEC_PER_SEC - ktime_to_ms(ktime_get_real());

	if (!conn_end_if_expired(conn))
		queue_delayed_work(system_highpri_wq, &conn->expiry,
				   msecs_to_jiffies(clamp_t(s64, left_ms, 1, CLOCK_CHECK_MS)));
}

/* For the work item, once the connection has its grant. */
void conn_watch_expiry(struct export_conn *conn)
{
	if (conn->grant->limits.expires < KTIME_SEC_MAX)
		queue_delayed_work(system_highpri_wq, &conn->expiry, 0);
}

static void conn_init(struct export_conn *conn, struct transport_conn *transport, work_func_t work)
{
	struct control_hello hello;

	kref_init(&conn->kref);
	spin_lock_init(&conn->lock);
	spin_lock_init(&conn->channel.lock);
	INIT_WORK(&conn->work, work);
	timer_setup(&conn->timer, conn_timer, 0);
	INIT_DELAYED_WORK(&conn->expiry, check_expiry);
	xa_init_flags(&conn->handles, XA_FLAGS_ALLOC1);
	conn->started = jiffies;
	conn->linger_ms = CONN_LINGER_MS;
	conn->channel.noticed = jiffies;
	conn->transport = transport;
	conn->encrypted = transport->peer->encrypted;
	memcpy(conn->tls_key_id, transport->peer->key_id, sizeof(conn->tls_key_id));
	peer_conn_set_stake(transport->peer, PEER_STAKE_ANSWER);
	export_address_from_socket(&conn->remote, &transport->peer->remote);

	if (!control_decode_hello(conn->hello->data, conn->hello->len, &hello)) {
		memcpy(conn->token, hello.session, sizeof(conn->token));
		conn->serial = hello.serial;
	}
}

static void count_connected(const struct transport_conn *transport, int change)
{
	atomic_add(change, &nr_connected);
	if (transport->ops->flags & FLASHNET_LISTEN_RDMA)
		atomic_add(change, &nr_on_adapters);
}

/* Makes a connection, and queues its work item. After 0, @transport is the connection's. */
int conn_start(struct transport_conn *transport, const void *hello, u16 len, work_func_t work)
{
	struct export_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return -ENOMEM;
	conn->hello = kzalloc(struct_size(conn->hello, data, len), GFP_KERNEL);
	if (!conn->hello)
		goto free;
	conn->hello->len = len;
	memcpy(conn->hello->data, hello, len);
	conn_init(conn, transport, work);

	/* Once it is in the table, others may wake it, and it may go at any time. */
	kref_get(&conn->kref);
	count_connected(transport, 1);
	if (xa_alloc_cyclic(&conns, &conn->id, conn, xa_limit_31b, &next_conn_id,
			    GFP_KERNEL) < 0) {
		count_connected(transport, -1);
		goto free;
	}
	conn_wake(conn);
	conn_put(conn);
	return 0;

free:
	kfree(conn->hello);
	kfree(conn);
	return -ENOMEM;
}

/* Takes the transport from the connection. Returns whether the connection is to linger. */
bool conn_mark_ended(struct export_conn *conn)
{
	bool lingers;

	disable_delayed_work_sync(&conn->expiry);
	conn->ended = jiffies;
	count_connected(conn->transport, -1);

	spin_lock(&conn->lock);
	conn->transport = NULL;
	conn->state = CONN_ENDED;
	conn->forgotten |= !conn_has_token(conn) || !conn->linger_ms;
	lingers = !conn->forgotten;
	spin_unlock(&conn->lock);
	return lingers;
}

/* Lets conn_wait_for_end() see that a connection has ended. */
void conn_wake_waiters(void)
{
	wake_up_all(&conn_ended);
}

/* After this, neither a flag nor the timer queues the work item again. */
void conn_mark_gone(struct export_conn *conn)
{
	spin_lock(&conn->lock);
	conn->state = CONN_GONE;
	spin_unlock(&conn->lock);
	timer_shutdown_sync(&conn->timer);
}

/* Drops the table's reference. */
void conn_remove(struct export_conn *conn)
{
	xa_erase(&conns, conn->id);
	conn_wake_waiters();
	conn_put(conn);
}

/* In seconds. */
unsigned int conn_auth_timeout(void)
{
	return READ_ONCE(auth_timeout);
}

void conns_report(struct flashnet_node_info *info)
{
	info->connections = atomic_read(&nr_connected);
	info->rdma_connections = atomic_read(&nr_on_adapters);
	info->auth_timeout = conn_auth_timeout();
}

int conns_init(void)
{
	conn_queue = alloc_workqueue("flashnet-control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return conn_queue ? 0 : -ENOMEM;
}

/*
 * No listener is left, so no connection is added. A connection leaves the table only after it has
 * released its transport and shut down its timer, and then nothing queues its work item. The last
 * work items may still run, and destroy_workqueue() waits for them.
 */
void conns_exit(void)
{
	struct export_conn *conn;
	unsigned long id = 0;

	for_each_conn(conn, id) {
		conn_abort(conn);
		conn_raise_flag(conn, &conn->forgotten);
	}
	wait_event(conn_ended, xa_empty(&conns));
	destroy_workqueue(conn_queue);
}
