// SPDX-License-Identifier: GPL-2.0-only
/* A connection's TCP socket. Its callbacks only signal the worker, which never blocks on it. */
#include <linux/moduleparam.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/tcp.h>
#include <net/tls.h>

#include "host.h"

#define KEEPALIVE_PROBES	4

static unsigned int tls_key_mib = SZ_256K;
module_param(tls_key_mib, uint, 0644);
MODULE_PARM_DESC(tls_key_mib, "MiB after which an encrypted client must reconnect (default: 262144)");

int iwarp_socket_create(struct net *net, sa_family_t family, struct socket **socket)
{
	if (family != AF_INET && family != AF_INET6)
		return -EAFNOSUPPORT;
	return sock_create_kern(net, family, SOCK_STREAM, IPPROTO_TCP, socket);
}

int iwarp_socket_bind(struct socket *socket, const struct sockaddr_storage *address)
{
	return kernel_bind(socket, (void *)address, sizeof(*address));
}

int iwarp_socket_connect(struct iwarp_conn *conn)
{
	int err = kernel_connect(conn->socket, (void *)&conn->peer.remote,
				 sizeof(conn->peer.remote), O_NONBLOCK);

	return err == -EINPROGRESS ? 0 : err;
}

/* Resets what is left of the connection, and makes another. The socket keeps its settings. */
int iwarp_socket_reconnect(struct iwarp_conn *conn)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	return kernel_connect(conn->socket, (void *)&nowhere, sizeof(nowhere), 0) ?:
	       iwarp_socket_connect(conn);
}

void iwarp_socket_set_tos(struct socket *socket, u8 tos)
{
	ip_sock_set_tos(socket->sk, tos);
	if (IS_ENABLED(CONFIG_IPV6) && socket->sk->sk_family == AF_INET6)
		WRITE_ONCE(inet6_sk(socket->sk)->tclass, tos & ~INET_ECN_MASK);
}

/* Closes with a reset. An orphaned socket's timers could outlive its namespace. */
void iwarp_socket_discard(struct socket *socket)
{
	sock_no_linger(socket->sk);
	sock_release(socket);
}

static void signal_owner(struct sock *sk, unsigned int events)
{
	struct iwarp_conn *conn;

	guard(rcu)();
	conn = rcu_dereference_sk_user_data(sk);
	if (likely(conn))
		iwarp_signal(conn, events);
}

static void socket_has_news(struct sock *sk)
{
	signal_owner(sk, IWARP_EVENT_READABLE);
}

static void socket_has_space(struct sock *sk)
{
	if (!sk_stream_is_writeable(sk))
		return;
	clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	signal_owner(sk, IWARP_EVENT_WRITABLE);
}

static void swap_callbacks(struct iwarp_conn *conn, struct iwarp_conn *owner)
{
	struct sock *sk = conn->socket->sk;
	typeof(sk->sk_data_ready) *data_ready = &sk->sk_data_ready;
	typeof(sk->sk_write_space) *write_space = &sk->sk_write_space;

	lock_sock(sk);
	/* Kernel TLS has put two callbacks in front of ours, and puts ours back later. */
	if (IS_ENABLED(CONFIG_TLS) && inet_csk_has_ulp(sk)) {
		struct tls_context *tls = tls_get_ctx(sk);

		if (*data_ready != socket_has_news)
			data_ready = &tls_sw_ctx_rx(tls)->saved_data_ready;
		if (*write_space != socket_has_space)
			write_space = &tls->sk_write_space;
	}
	rcu_assign_sk_user_data(sk, owner);
	swap(*data_ready, conn->saved.data_ready);
	swap(*write_space, conn->saved.write_space);
	swap(sk->sk_state_change, conn->saved.state_change);
	swap(sk->sk_error_report, conn->saved.error_report);
	release_sock(sk);
}

void iwarp_socket_attach(struct iwarp_conn *conn)
{
	unsigned int seconds = peer_timeout_seconds();
	struct sock *sk = conn->socket->sk;

	tcp_sock_set_nodelay(sk);
	tcp_sock_set_keepidle(sk, seconds / 2);
	tcp_sock_set_keepintvl(sk, DIV_ROUND_UP(seconds / 2, KEEPALIVE_PROBES));
	tcp_sock_set_user_timeout(sk, seconds * MSEC_PER_SEC);
	sock_set_keepalive(sk);

	conn->saved = (struct iwarp_socket_callbacks) {
		.data_ready = socket_has_news,
		.write_space = socket_has_space,
		.state_change = socket_has_news,
		.error_report = socket_has_news,
	};
	swap_callbacks(conn, conn);
}

void iwarp_socket_release(struct iwarp_conn *conn)
{
	swap_callbacks(conn, NULL);
	iwarp_socket_discard(conn->socket);
	conn->socket = NULL;
}

static bool holds_records(struct sock *sk)
{
	bool holds;

	lock_sock(sk);
	holds = !list_empty(&tls_sw_ctx_tx(tls_get_ctx(sk))->tx_list);
	release_sock(sk);
	return holds;
}

/* FIN must not overtake what kernel TLS still holds. Then a later turn tries again. */
void iwarp_socket_send_fin(struct iwarp_conn *conn)
{
	struct sock *sk = conn->socket->sk;

	if (READ_ONCE(sk->sk_shutdown) & SEND_SHUTDOWN)
		return;
	if (conn->peer.encrypted && holds_records(sk))
		timer_reduce(&conn->pause_timer, jiffies + msecs_to_jiffies(IWARP_TLS_RETRY_MS));
	else
		kernel_sock_shutdown(conn->socket, SHUT_WR);
}

/*
 * One key of AES-GCM is safe for about 360 GiB (RFC 8446, section 5.5), and kernel TLS cannot agree
 * on the next. Returns true once the connection must end for that, so that the client makes
 * another.
 */
bool iwarp_socket_wear_keys(struct iwarp_conn *conn, size_t bytes)
{
	conn->tls_bytes += bytes;
	return conn->tls_bytes / SZ_1M >= clamp_t(unsigned int, READ_ONCE(tls_key_mib), 1, SZ_256K);
}

/* Returns 0 for as long as TCP lives. */
int iwarp_socket_error(struct iwarp_conn *conn)
{
	struct sock *sk = conn->socket->sk;

	if (likely(!conn->send_error && READ_ONCE(sk->sk_state) != TCP_CLOSE))
		return 0;
	return sock_error(sk) ?: conn->send_error ?: -ECONNRESET;
}

/* In bytes, the MPA frame included. */
u64 iwarp_socket_received(struct iwarp_conn *conn)
{
	return READ_ONCE(tcp_sk(conn->socket->sk)->bytes_received);
}

u32 iwarp_host_mss(const struct iwarp_stream *stream)
{
	return READ_ONCE(tcp_sk(stream->conn->socket->sk)->mss_cache);
}
