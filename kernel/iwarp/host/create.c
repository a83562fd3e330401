// SPDX-License-Identifier: GPL-2.0-only
/* Makes a connection around a socket, has kernel/peer admit it, and gives it to a worker. */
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

static void pause_timer_fired(struct timer_list *timer)
{
	iwarp_signal(container_of(timer, struct iwarp_conn, pause_timer), IWARP_EVENT_WRITABLE);
}

static void run_place_job(struct work_struct *work)
{
	iwarp_place_run(container_of(work, struct iwarp_conn, place_job)->stream);
}

/* A stream notes the time of each turn anyway, so measuring this costs the data path nothing. */
static s64 conn_idle_ns(const struct peer_conn *peer, u64 now_ns)
{
	const struct iwarp_conn *conn = container_of_const(peer, struct iwarp_conn, peer);
	/* Pairs with the store that ends the handshake. */
	const struct iwarp_stream *stream = smp_load_acquire(&conn->stream);

	if (!stream)
		return now_ns - conn->created_ns;
	if (iwarp_stream_keeps_peer_waiting(stream) || timer_pending(&conn->pause_timer))
		return 0;
	return now_ns - READ_ONCE(stream->now_ns);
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
	timer_setup(&conn->pause_timer, pause_timer_fired, 0);
	INIT_WORK(&conn->place_job, run_place_job);
	conn->socket = socket;
	conn->peer.ops = &iwarp_peer_ops;
	conn->peer.net = sock_net(socket->sk);
	conn->peer.remote = *remote;
	kernel_getsockname(socket, (struct sockaddr *)&conn->peer.local);
	conn->listener = listener;
	conn->created_ns = ktime_get_ns();
	conn->phase = listener ? IWARP_PHASE_AWAITING_BYTE : IWARP_PHASE_UNCONNECTED;

	/* With IWARP_EVENT_QUEUED set, signals queue no turn before the connection is set up. */
	atomic_set(&conn->events, IWARP_EVENT_QUEUED | IWARP_EVENT_READABLE);
	iwarp_worker_join(conn);
	err = peer_conn_admit(&conn->peer, listener);
	if (err) {
		iwarp_worker_leave(conn);
		kfree(conn);
		return ERR_PTR(err);
	}
	if (listener)
		iwarp_listener_get(listener);
	iwarp_socket_attach(conn);
	iwarp_conn_enqueue(conn);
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

/*
 * Makes a connection of an accepted socket. Whoever clears @conn->listener drops the
 * connection's first reference, or gives it to the user.
 */
void iwarp_conn_adopt(struct socket *socket, struct iwarp_listener *listener)
{
	struct sockaddr_storage remote = {};

	if (kernel_getpeername(socket, (struct sockaddr *)&remote) < 0 ||
	    IS_ERR(conn_create(socket, &remote, listener)))
		iwarp_socket_discard(socket);
}
