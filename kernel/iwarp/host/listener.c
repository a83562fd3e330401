// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listening sockets. Each accepted socket becomes a connection on a worker, which reads
 * its MPA request; offer.c then passes it to the user.
 */
#include <net/ipv6.h>

#include "host.h"

#define ACCEPT_RETRY_TIME	(HZ / 10)

static void accept_all(struct work_struct *work)
{
	struct iwarp_listener *listener =
		container_of(work, struct iwarp_listener, accept_work.work);
	struct socket *socket;
	int err;

	while (!(err = kernel_accept(listener->socket, &socket, O_NONBLOCK))) {
		/* It has inherited our callback, and must not keep it past the module's life. */
		WRITE_ONCE(socket->sk->sk_data_ready, listener->data_ready);
		iwarp_conn_adopt(socket, listener);
		cond_resched();
		if (READ_ONCE(listener->closed))
			return;
	}
	if (err != -EAGAIN)
		queue_delayed_work(iwarp_accept_queue, &listener->accept_work, ACCEPT_RETRY_TIME);
}

/* Sockets that wait to be accepted inherit this callback, but not its user data. */
static void connection_arrived(struct sock *sk)
{
	struct iwarp_listener *listener;

	guard(rcu)();
	listener = rcu_dereference_sk_user_data(sk);
	if (listener)
		queue_delayed_work(iwarp_accept_queue, &listener->accept_work, 0);
}

static int start_listening(struct iwarp_listener *listener)
{
	const struct iwarp_listen_attr *attr = &listener->attr;
	struct socket *socket = listener->socket;
	struct sock *sk = socket->sk;
	int err;

	sock_set_reuseaddr(sk);
	sk->sk_bound_dev_if = attr->ifindex;
	sk->sk_ipv6only = attr->v6only && sk->sk_family == AF_INET6;
	if (attr->tos)
		iwarp_socket_set_tos(socket, attr->tos);
	err = iwarp_socket_bind(socket, &listener->address);
	if (err)
		return err;
	kernel_getsockname(socket, (struct sockaddr *)&listener->address);

	listener->data_ready = sk->sk_data_ready;
	sk->sk_data_ready = connection_arrived;
	__rcu_assign_sk_user_data_with_flags(sk, listener, SK_USER_DATA_NOCOPY);
	return kernel_listen(socket, clamp(peer_max_connections(), SOMAXCONN, INT_MAX));
}

struct iwarp_listener *iwarp_listen(const struct iwarp_listen_attr *attr)
{
	struct iwarp_listener *listener;
	int err;

	if (attr->busy_len > IWARP_MAX_PRIVATE_DATA)
		return ERR_PTR(-EMSGSIZE);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	refcount_set(&listener->refs, 1);
	INIT_DELAYED_WORK(&listener->accept_work, accept_all);
	init_rwsem(&listener->lock);
	listener->attr = *attr;
	listener->address = *attr->addr;
	listener->attr.addr = &listener->address;
	if (attr->busy_len)
		memcpy(listener->busy_data, attr->busy_data, attr->busy_len);
	listener->attr.busy_data = listener->busy_data;

	err = iwarp_socket_create(attr->net, attr->addr->ss_family, &listener->socket);
	if (!err) {
		err = start_listening(listener);
		if (!err)
			return listener;
		sock_release(listener->socket);
	}
	kfree(listener);
	return ERR_PTR(err);
}

const struct sockaddr_storage *iwarp_listener_addr(const struct iwarp_listener *listener)
{
	return &listener->address;
}

void iwarp_listener_close(struct iwarp_listener *listener)
{
	struct sock *sk = listener->socket->sk;

	down_write(&listener->lock);
	WRITE_ONCE(listener->closed, true);
	up_write(&listener->lock);

	/* After the grace period no softirq has the listener, or is copying our callback. */
	rcu_assign_sk_user_data(sk, NULL);
	WRITE_ONCE(sk->sk_data_ready, listener->data_ready);
	synchronize_rcu();
	disable_delayed_work_sync(&listener->accept_work);
	sock_release(listener->socket);
	iwarp_listener_put(listener);
}
