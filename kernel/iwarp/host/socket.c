// SPDX-License-Identifier: GPL-2.0-only
/* A connection's TCP socket. Its callbacks only signal the worker, which never blocks on it. */
#include <linux/moduleparam.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/tcp.h>

#include "host.h"

/* A connection's share of a turn. */
#define RECEIVE_BUDGET		SZ_256K

#define KEEPALIVE_PROBES	4
#define MAX_PEER_SECONDS	32767U

static unsigned int peer_timeout = 120;
module_param(peer_timeout, uint, 0644);
MODULE_PARM_DESC(peer_timeout, "Seconds that a peer may be dead, or take no data (default: 120)");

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
	int err = kernel_connect(conn->socket, (void *)&conn->peer.remote, sizeof(conn->peer.remote),
				 O_NONBLOCK);

	return err == -EINPROGRESS ? 0 : err;
}

void iwarp_socket_set_tos(struct socket *socket, u8 tos)
{
	ip_sock_set_tos(socket->sk, tos);
	if (IS_ENABLED(CONFIG_IPV6) && socket->sk->sk_family == AF_INET6)
		WRITE_ONCE(inet6_sk(socket->sk)->tclass, tos & ~INET_ECN_MASK);
}

/* Leaves no orphan behind: its timers could outlive the namespace, which it does not hold. */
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

	lock_sock(sk);
	rcu_assign_sk_user_data(sk, owner);
	swap(sk->sk_data_ready, conn->saved.data_ready);
	swap(sk->sk_write_space, conn->saved.write_space);
	swap(sk->sk_state_change, conn->saved.state_change);
	swap(sk->sk_error_report, conn->saved.error_report);
	release_sock(sk);
}

void iwarp_socket_attach(struct iwarp_conn *conn)
{
	unsigned int seconds = clamp(READ_ONCE(peer_timeout), 2, MAX_PEER_SECONDS);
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

/* What remains to be fed to a stream: @len bytes, after @skip more have been passed over. */
struct feed {
	struct iwarp_stream *stream;
	size_t skip;
	size_t len;
};

/* Returns false once there is no point in going on. */
static bool feed_bytes(struct feed *feed, const u8 *data, size_t size)
{
	if (feed->skip >= size) {
		feed->skip -= size;
		return true;
	}
	feed->len -= iwarp_receive(feed->stream, data + feed->skip,
				   min(size - feed->skip, feed->len));
	feed->skip = 0;
	return feed->len && !feed->stream->rx.parked;
}

/* skb_seq_read() would do, but it disables preemption, and a stream allocates memory. */
static bool feed_skb(struct feed *feed, const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);
	const struct sk_buff *part;

	if (!feed_bytes(feed, skb->data, skb_headlen(skb)))
		return false;
	for (unsigned int i = 0; i < shared->nr_frags; i++)
		if (!feed_bytes(feed, skb_frag_address(&shared->frags[i]),
				skb_frag_size(&shared->frags[i])))
			return false;
	skb_walk_frags(skb, part)
		if (!feed_skb(feed, part))
			return false;
	return true;
}

static int receive_skb(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
		       size_t len)
{
	struct feed feed = { .stream = desc->arg.data, .skip = offset, .len = len };

	if (!desc->count)
		return 0;
	if (unlikely(!skb_frags_readable(skb))) {
		desc->error = -EFAULT;
		return 0;
	}
	if (likely(feed.stream)) {
		feed_skb(&feed, skb);
		len -= feed.len;
	}
	desc->count -= feed.stream && feed.stream->rx.parked ? desc->count : min(desc->count, len);
	return len;
}

/* Feeds the stream, or drops the data if there is none. An error means that TCP is over. */
int iwarp_socket_receive(struct iwarp_conn *conn)
{
	read_descriptor_t desc = { .count = RECEIVE_BUDGET, .arg.data = conn->stream };
	struct iwarp_stream *stream = conn->stream;
	struct sock *sk = conn->socket->sk;
	int err;

	/* Not reading is the back-pressure. */
	if (unlikely(stream && stream->rx.parked))
		return iwarp_socket_error(conn);

	lock_sock(sk);
	tcp_read_sock(sk, &desc, receive_skb);
#ifdef CONFIG_NET_RX_BUSY_POLL
	conn->worker->napi_id = sk->sk_napi_id;
#endif
	conn->readable = !desc.count;

	/* Reading stops for good at urgent data, which MPA has no use for. */
	err = tcp_sk(sk)->urg_data ? -EPROTO : desc.error;
	if (!err && !conn->readable)
		err = iwarp_socket_error(conn);
	if (unlikely(sk->sk_shutdown & RCV_SHUTDOWN) && !err && !conn->readable && stream)
		iwarp_receive_eof(stream);
	release_sock(sk);

	if (conn->readable)
		iwarp_signal(conn, 0);
	return err;
}

size_t iwarp_host_send(struct iwarp_stream *stream, const struct bio_vec *vecs,
		       unsigned int nr_vecs, size_t bytes, bool more)
{
	struct msghdr msg = {
		.msg_flags = MSG_SPLICE_PAGES | MSG_DONTWAIT | MSG_NOSIGNAL | (more ? MSG_MORE : 0),
	};
	struct iwarp_conn *conn = stream->conn;
	int sent;

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, vecs, nr_vecs, bytes);
	sent = tcp_sendmsg(conn->socket->sk, &msg, bytes);
	if (likely(sent >= 0))
		return sent;

	/* The peer's Terminate may still wait to be read, and is the better explanation. */
	if (sent != -EAGAIN) {
		conn->send_error = sent;
		iwarp_signal(conn, IWARP_EVENT_READABLE);
	}
	return 0;
}

u32 iwarp_host_mss(const struct iwarp_stream *stream)
{
	return READ_ONCE(tcp_sk(stream->conn->socket->sk)->mss_cache);
}
