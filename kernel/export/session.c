// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's life, from its hello until some seconds after its end: a client that comes back
 * by then can reopen its files, and ask what became of its requests.
 *
 * The table, the engine and a queued work item each hold a reference. The timer needs none,
 * because it is shut down before the table's goes.
 */
#include <crypto/utils.h>
#include <linux/moduleparam.h>
#include <linux/socket.h>

#include "internal.h"

#define LINGER_TIME	(10 * HZ)
#define MAX_LINGERING	4096
#define RETRY_TIME	msecs_to_jiffies(20)

struct session_hello {
	u16 ord;
	u16 len;
	u8 data[] __counted_by(len);
};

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

/* Guards the list of ended sessions, oldest first, and its length. */
static DEFINE_SPINLOCK(lingering_lock);
static LIST_HEAD(lingering);
static unsigned int nr_lingering;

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
static void raise_flag(struct session *session, bool *flag)
{
	spin_lock(&session->lock);
	*flag = true;
	if (session->state != SESSION_GONE)
		session_wake(session);
	spin_unlock(&session->lock);
}

/* False if the connection had ended before. */
static bool session_abort(struct session *session)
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

static bool has_token(const struct session *session)
{
	return memchr_inv(session->token, 0, sizeof(session->token));
}

bool session_same_client(const struct session *a, const struct session *b)
{
	return has_token(a) && !crypto_memneq(a->token, b->token, sizeof(a->token));
}

void session_notice(const struct session *session, const char *what)
{
	struct sockaddr_storage socket;

	export_address_to_socket(&session->remote, &socket);
	pr_notice_ratelimited("client %pISpc: %s\n", &socket, what);
}

static enum flashnet_status status_of_terminate(int error)
{
	return error == -ENOKEY ? FLASHNET_ERR_STALE : control_errno_to_status(error);
}

static void session_closed(void *context, const struct iwarp_end *end)
{
	struct session *session = context;
	struct control_outcome *outcome = &session->outcome;

	if (end->cause == IWARP_END_TERMINATE_SENT) {
		this_cpu_inc(export_node_counters.terminated);
		outcome->status = status_of_terminate(end->error);
		if (end->opcode == IWARP_OP_READ || end->opcode == IWARP_OP_WRITE) {
			outcome->failed = FLASHNET_FAILED_WRITE;
			outcome->rkey = end->stag;
			outcome->offset = end->addr;
		}
		if (end->opcode == IWARP_OP_READ) {
			outcome->failed = FLASHNET_FAILED_READ;
			outcome->read_msn = end->sequence;
		}
	}
	raise_flag(session, &session->closed);
	session_put(session);
}

static const struct iwarp_conn_ops session_ops = {
	.next_send = channel_next_send,
	.send_done = channel_send_done,
	.next_recv = channel_next_recv,
	.recv_done = channel_recv_done,
	.closed = session_closed,
};

int session_encode_refusal(void *buf, size_t room, enum flashnet_status status)
{
	const struct control_welcome welcome = {
		.version = FLASHNET_WIRE_VERSION,
		.status = status,
	};

	return control_encode_welcome(buf, room, &welcome);
}

static int accept_connection(struct session *session, struct control_welcome *welcome)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct iwarp_conn_attr attr = {
		.ops = &session_ops,
		.context = session,
		.domain = session,
		.private_data = data,
		.ird = roundup_pow_of_two(clamp_t(u16, session->hello->ord, 1,
						  IWARP_MAX_READ_DEPTH)),
		.crc = true,
	};
	int err;

	welcome->version = FLASHNET_WIRE_VERSION;
	welcome->credits = FLASHNET_MAX_CREDITS;
	welcome->max_handles = export_handle_limit();
	get_random_bytes(session->nonce, sizeof(session->nonce));
	memcpy(welcome->nonce, session->nonce, sizeof(welcome->nonce));
	attr.private_len = control_encode_welcome(data, sizeof(data), welcome);

	kref_get(&session->kref);
	err = iwarp_accept(session->conn, &attr);
	if (err)
		session_put(session);
	return err;
}

static enum flashnet_status consider_hello(struct session *session, struct control_file *file)
{
	struct control_hello hello;

	if (control_decode_hello(session->hello->data, session->hello->len, &hello))
		return FLASHNET_ERR_MALFORMED;
	if (hello.version < FLASHNET_WIRE_VERSION)
		return FLASHNET_ERR_VERSION;
	if (hello.flags & ~FLASHNET_HELLO_WRITE)
		return FLASHNET_ERR_UNSUPPORTED;
	return hello.path.len ? export_open_short(session, &hello, file) : FLASHNET_OK;
}

static void greet(struct session *session)
{
	u8 data[sizeof(struct flashnet_wire_welcome)];
	struct control_welcome welcome = {};
	enum flashnet_status status = consider_hello(session, &welcome.file);
	bool accepted = !status && !accept_connection(session, &welcome);

	if (status)
		iwarp_reject(session->conn, data,
			     session_encode_refusal(data, sizeof(data), status));
	if (accepted)
		this_cpu_inc(export_node_counters.accepted);
	else
		this_cpu_inc(export_node_counters.refused);
	kfree(session->hello);
	session->deadline = jiffies + (unsigned long)READ_ONCE(auth_timeout) * HZ;

	spin_lock(&session->lock);
	session->state = SESSION_OPEN;
	session->closed |= !accepted;
	session->forgotten |= !accepted;
	spin_unlock(&session->lock);
}

static bool has_business(const struct session *session)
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

static void serve(struct session *session)
{
	bool fed = channel_feed(session);

	if (!export_serve(session) || !fed)
		timer_reduce(&session->timer, jiffies + RETRY_TIME);

	if (session->vetted)
		return;
	if (time_before(jiffies, session->deadline)) {
		timer_reduce(&session->timer, session->deadline);
		return;
	}
	session->vetted = true;
	if (!has_business(session)) {
		session_notice(session, "dropped, since no export is open to it");
		session_abort(session);
	}
}

static void start_lingering(struct session *session)
{
	struct session *oldest = NULL;

	spin_lock(&lingering_lock);
	list_add_tail(&session->lingering, &lingering);
	if (++nr_lingering > MAX_LINGERING) {
		oldest = list_first_entry(&lingering, struct session, lingering);
		list_del_init(&oldest->lingering);
		nr_lingering--;
		kref_get(&oldest->kref);
	}
	spin_unlock(&lingering_lock);

	if (oldest) {
		raise_flag(oldest, &oldest->forgotten);
		session_put(oldest);
	}
}

static void stop_lingering(struct session *session)
{
	spin_lock(&lingering_lock);
	if (!list_empty(&session->lingering)) {
		list_del(&session->lingering);
		nr_lingering--;
	}
	spin_unlock(&lingering_lock);
}

static void end(struct session *session)
{
	struct iwarp_conn *conn = session->conn;
	bool lingers;

	channel_drain(&session->channel);
	session->deadline = jiffies + LINGER_TIME;
	atomic_dec(&nr_connected);

	spin_lock(&session->lock);
	session->conn = NULL;
	session->state = SESSION_ENDED;
	session->forgotten |= !has_token(session);
	lingers = !session->forgotten;
	spin_unlock(&session->lock);

	iwarp_conn_put(conn);
	wake_up_all(&session_ended);
	if (lingers)
		start_lingering(session);
}

static void linger(struct session *session)
{
	bool recovered, expired;

	spin_lock(&session->lock);
	recovered = session->recovered;
	expired = session->forgotten || !time_before(jiffies, session->deadline);
	if (expired)
		session->state = SESSION_GONE;
	spin_unlock(&session->lock);

	if (recovered || expired)
		export_handles_close_all(session);
	if (!expired) {
		mod_timer(&session->timer, session->deadline);
		return;
	}
	timer_shutdown_sync(&session->timer);
	stop_lingering(session);
	xa_erase(&sessions, session->id);
	wake_up_all(&session_ended);
	session_put(session);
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

	if (session->state == SESSION_NEW)
		greet(session);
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
	INIT_LIST_HEAD(&session->lingering);
	xa_init_flags(&session->handles, XA_FLAGS_ALLOC1);
	session->started = jiffies;
	session->conn = conn;
	export_address_from_socket(&session->local, iwarp_conn_local(conn));
	export_address_from_socket(&session->remote, iwarp_conn_remote(conn));

	session->hello->ord = greeting->ord;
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
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct session *session = kzalloc(sizeof(*session), gfp);

	if (!session)
		return -ENOMEM;
	session->hello = kzalloc(struct_size(session->hello, data, greeting->private_len), gfp);
	if (!session->hello)
		goto free;
	session_init(session, conn, greeting);

	/* Once it is in the table, others may wake it, and it may go at any time. */
	kref_get(&session->kref);
	atomic_inc(&nr_connected);
	if (xa_alloc_cyclic(&sessions, &session->id, session, xa_limit_31b, &next_session_id,
			    gfp) < 0) {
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

/* This never waits for the other session, which may be recovering this one. */
static int recover(struct session *other, struct control_outcome *outcome)
{
	if (session_abort(other))
		return CALL_LATER;
	*outcome = other->outcome;
	raise_flag(other, &other->recovered);
	return 0;
}

int export_op_recover(struct export_call *call)
{
	struct session *other;
	unsigned long id = 0;

	for_each_session(other, id) {
		if (other != call->session && other->serial == call->request.serial &&
		    session_same_client(other, call->session)) {
			int err = recover(other, &call->reply.outcome);

			session_put(other);
			return err;
		}
	}
	return -ENOTCONN;
}

static bool is_chosen(const struct session *session, const struct flashnet_disconnect *args)
{
	if (args->by == FLASHNET_DISCONNECT_ID)
		return session->id == args->id;
	return args->by == FLASHNET_DISCONNECT_ALL ||
	       export_network_holds(&args->network, &session->remote);
}

int session_disconnect(struct flashnet_disconnect *args)
{
	unsigned long id = 0, last = 0;
	struct session *session;
	int err = 0;

	args->count = 0;
	for_each_session(session, id) {
		if (is_chosen(session, args) && session_abort(session)) {
			args->count++;
			last = id;
		}
	}

	id = 0;
	for_each_session(session, id)
		if (!err && id <= last && is_chosen(session, args) && session_stopping(session))
			err = wait_event_killable(session_ended, session_has_ended(session));
	return err;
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
		raise_flag(session, &session->forgotten);
	}
	wait_event(session_ended, xa_empty(&sessions));
	destroy_workqueue(session_queue);
}
