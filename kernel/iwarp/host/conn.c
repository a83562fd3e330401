// SPDX-License-Identifier: GPL-2.0-only
/* A connection as other threads see it: they make one, and then signal its worker. */
#include "host.h"

static void timer_fired(struct timer_list *timer)
{
	iwarp_signal(container_of(timer, struct iwarp_conn, timer), IWARP_EVENT_TIMER);
}

static void review_timer_fired(struct timer_list *timer)
{
	struct iwarp_conn *conn = container_of(timer, struct iwarp_conn, review_timer);

	WRITE_ONCE(conn->stream->allowance.review_due, true);
	iwarp_signal(conn, 0);
}

void iwarp_host_review_in(struct iwarp_stream *stream, unsigned int ms)
{
	timer_reduce(&stream->conn->review_timer, jiffies + msecs_to_jiffies(ms));
}

static void run_place_job(struct work_struct *work)
{
	struct iwarp_conn *conn = container_of(work, struct iwarp_conn, place_job);

	iwarp_place_run(conn->stream);
	/* This thread is the pool's, so only a grace period keeps the worker for it. */
	guard(rcu)();
	iwarp_signal(conn, IWARP_EVENT_PLACED);
}

void iwarp_host_defer(struct iwarp_stream *stream)
{
	queue_work(stream->place.job_rkey->attr.region->store->queue, &stream->conn->place_job);
}

void iwarp_host_synced(struct iwarp_stream *stream)
{
	/* This thread is the region's, so only a grace period keeps the worker for it. */
	guard(rcu)();
	iwarp_signal(stream->conn, IWARP_EVENT_SYNCED);
}

void iwarp_host_wake(struct iwarp_stream *stream)
{
	iwarp_signal(stream->conn, 0);
}

/* A stream notes the time of each turn anyway, so measuring this costs the data path nothing. */
static s64 conn_idle_ns(const struct peer_conn *peer, u64 now_ns)
{
	const struct iwarp_conn *conn = container_of_const(peer, struct iwarp_conn, peer);
	/* Pairs with the store that ends the handshake. */
	const struct iwarp_stream *stream = smp_load_acquire(&conn->stream);

	if (!stream)
		return now_ns - conn->created_ns;
	return iwarp_stream_keeps_peer_waiting(stream) ? 0 : now_ns - READ_ONCE(stream->now_ns);
}

static void conn_evict(struct peer_conn *peer)
{
	iwarp_signal(container_of(peer, struct iwarp_conn, peer), IWARP_EVENT_EVICT);
}

const struct peer_conn_ops iwarp_peer_ops = {
	.idle_ns = conn_idle_ns,
	.evict = conn_evict,
};

/* Takes over @socket if it succeeds. Only an incoming connection has a @listener. */
static struct iwarp_conn *conn_create(struct socket *socket, const struct sockaddr_storage *remote,
				      struct iwarp_listener *listener)
{
	struct iwarp_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	int err;

	if (!conn)
		return ERR_PTR(-ENOMEM);
	refcount_set(&conn->users, 1);
	timer_setup(&conn->timer, timer_fired, 0);
	timer_setup(&conn->review_timer, review_timer_fired, 0);
	INIT_WORK(&conn->place_job, run_place_job);
	conn->socket = socket;
	conn->peer.ops = &iwarp_peer_ops;
	conn->peer.net = sock_net(socket->sk);
	conn->peer.remote = *remote;
	kernel_getsockname(socket, (struct sockaddr *)&conn->peer.local);
	conn->listener = listener;
	conn->created_ns = ktime_get_ns();
	conn->phase = listener ? IWARP_PHASE_AWAITING_REQUEST : IWARP_PHASE_UNCONNECTED;

	/* Events gather, but bring no turn, until the connection is whole. */
	atomic_set(&conn->events, IWARP_EVENT_QUEUED | IWARP_EVENT_READABLE);
	conn->worker = iwarp_worker_join();
	err = peer_conn_admit(&conn->peer, listener);
	if (err) {
		iwarp_worker_leave(conn->worker);
		kfree(conn);
		return ERR_PTR(err);
	}
	if (listener)
		iwarp_listener_get(listener);
	iwarp_socket_attach(conn);
	iwarp_worker_enqueue(conn);
	return conn;
}

struct iwarp_conn *iwarp_conn_create(struct net *net, const struct sockaddr_storage *local,
				     const struct sockaddr_storage *remote)
{
	struct iwarp_conn *conn;
	struct socket *socket;
	int err;

	/* A namespace that has begun to die would not wait for this socket. */
	if (!maybe_get_net(net))
		return ERR_PTR(-ENETDOWN);
	err = iwarp_socket_create(net, remote->ss_family, &socket);
	if (err) {
		put_net(net);
		return ERR_PTR(err);
	}

	err = local ? iwarp_socket_bind(socket, local) : 0;
	conn = err ? ERR_PTR(err) : conn_create(socket, remote, NULL);
	if (IS_ERR(conn))
		iwarp_socket_discard(socket);
	put_net(net);
	return conn;
}

/* The connection's one reference goes with @conn->listener, until a user takes it. */
void iwarp_conn_adopt(struct socket *socket, struct iwarp_listener *listener)
{
	struct sockaddr_storage remote = {};

	if (kernel_getpeername(socket, (struct sockaddr *)&remote) < 0 ||
	    IS_ERR(conn_create(socket, &remote, listener)))
		iwarp_socket_discard(socket);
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
	peer_conn_release(&conn->peer);
	iwarp_worker_leave(conn->worker);
	call_rcu(&conn->rcu, conn_free_rcu);
}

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

	*info = (struct iwarp_conn_info) { .cpu = conn->worker->cpu };
	if (!stream)
		return;
	info->crc = stream->terms.crc;
	info->ird = stream->terms.ird;
	info->ord = stream->terms.ord;
}
