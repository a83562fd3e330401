// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hands a stream's pages to TCP without copying them.
 *
 * MSG_SPLICE_PAGES does that, but it cuts every buffer into single pages, and pays an iterator for
 * each. So where TCP lets a sender fill in the fragments of an skb, we do that ourselves. The skbs
 * come out as spliced ones do: they hold references to their pages, and count against TCP's memory.
 */
#include <net/hotdata.h>
#include <net/tcp.h>

#include "host.h"

struct output {
	struct msghdr msg;
	struct sock *sk;
	bool lacks_memory;
};

/* Without SKBFL_ZEROCOPY_ENABLE, no skb reports its end. The pages' reference counts tell that. */
static const struct ubuf_info_ops no_reports;

static int fill_fragments(struct sk_buff *skb, struct iov_iter *from, size_t length)
{
	struct output *out = container_of(from, struct output, msg.msg_iter);
	struct skb_shared_info *shared = skb_shinfo(skb);
	unsigned int nr = shared->nr_frags, most = READ_ONCE(net_hotdata.sysctl_max_skb_frags);
	const struct bio_vec *vec = from->bvec;
	size_t skip = from->iov_offset, left = length;

	/* TCP would not count a new skb's pages, but a peer must not hold them for free. */
	if (skb_zcopy_pure(skb)) {
		out->lacks_memory = !sk_wmem_schedule(out->sk, length);
		if (out->lacks_memory)
			return -EFAULT;
		shared->flags &= ~SKBFL_PURE_ZEROCOPY;
	}
	for (; left && nr < most; vec++, skip = 0) {
		size_t len = min(vec->bv_len - skip, left);

		get_page(vec->bv_page);
		__skb_fill_page_desc_noacc(shared, nr++, vec->bv_page, vec->bv_offset + skip, len);
		left -= len;
		skip += len;
		if (skip < vec->bv_len)
			break;
	}
	shared->nr_frags = nr;
	/* TCP then begins the next skb without asking for more of this one. */
	if (nr == most)
		TCP_SKB_CB(skb)->eor = 1;
	skb_len_add(skb, length - left);
	iov_iter_bvec(from, ITER_SOURCE, vec, from->nr_segs - (vec - from->bvec),
		      from->count - (length - left));
	from->iov_offset = skip;
	return left ? -EMSGSIZE : 0;
}

/* The peer's Terminate may still wait to be read, and is the better explanation. */
static size_t note_failure(struct iwarp_conn *conn, int err)
{
	conn->send_error = err;
	iwarp_signal(conn, IWARP_EVENT_READABLE);
	return 0;
}

static size_t send_rest(struct iwarp_conn *conn, struct msghdr *msg, unsigned int flags)
{
	int sent;

	msg->msg_flags = flags | MSG_DONTWAIT | MSG_NOSIGNAL;
	sent = tcp_sendmsg(conn->socket->sk, msg, msg_data_left(msg));
	if (likely(sent >= 0))
		return sent;
	return sent == -EAGAIN || sent == -EFAULT ? 0 : note_failure(conn, sent);
}

/*
 * Kernel TLS encrypts straight from our pages into its own, even without MSG_SPLICE_PAGES. With
 * that flag, Linux before 6.12.55 sends stray memory after a record of many fragments.
 */
static noinline size_t send_encrypted(struct iwarp_conn *conn, struct msghdr *msg,
				      unsigned int flags)
{
	struct sock *sk = conn->socket->sk;
	size_t bytes = msg_data_left(msg);
	int sent;

	if (iwarp_socket_wear_keys(conn, 0))
		return note_failure(conn, -EKEYEXPIRED);
	msg->msg_flags = flags | MSG_DONTWAIT | MSG_NOSIGNAL;
	/* Otherwise each record would be a packet of its own. */
	tcp_sock_set_cork(sk, true);
	sent = sock_sendmsg(conn->socket, msg);
	tcp_sock_set_cork(sk, false);
	if (sent < 0 && sent != -EAGAIN)
		return note_failure(conn, sent);
	sent = max(sent, 0);
	iwarp_socket_wear_keys(conn, sent);
	/* If it lacked memory, and not room in the socket, nothing else would wake us. */
	if (sent < bytes && sk_stream_memory_free(sk))
		iwarp_host_pause(conn->stream, IWARP_TLS_RETRY_MS);
	return sent;
}

size_t iwarp_host_send(struct iwarp_stream *stream, const struct bio_vec *vecs,
		       unsigned int nr_vecs, size_t bytes, bool more)
{
	struct ubuf_info sender = {
		.ops = &no_reports,
		.refcnt = REFCOUNT_INIT(1),
		.flags = SKBFL_SHARED_FRAG,
	};
	struct output out = {
		.msg = { .msg_ubuf = &sender, .sg_from_iter = fill_fragments },
		.sk = stream->conn->socket->sk,
	};
	unsigned int flags = more ? MSG_MORE : 0;
	size_t sent = 0;

	iov_iter_bvec(&out.msg.msg_iter, ITER_SOURCE, vecs, nr_vecs, bytes);
	if (stream->conn->peer.encrypted) {
		out.msg.msg_ubuf = NULL;
		return send_encrypted(stream->conn, &out.msg, flags);
	}
	if (COMPAT_FILLS_TCP_FRAGMENTS) {
		sent = send_rest(stream->conn, &out.msg, flags | MSG_ZEROCOPY);
		if (likely(!out.lacks_memory))
			return sent;
	}
	/* When TCP's memory is short, splicing sends what it may, and asks for a wake-up. */
	out.msg.msg_ubuf = NULL;
	return sent + send_rest(stream->conn, &out.msg, flags | MSG_SPLICE_PAGES);
}
