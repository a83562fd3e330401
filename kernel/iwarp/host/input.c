// SPDX-License-Identifier: GPL-2.0-only
/* Feeds a stream with the bytes that its socket has received, straight from TCP's buffers. */
#include <net/tcp.h>

#include "host.h"

/* The most that a connection reads in one turn. */
#define RECEIVE_BUDGET		SZ_256K

/* What remains to be fed to a stream: @len bytes, after @skip more have been passed over. */
struct feed {
	struct iwarp_stream *stream;
	size_t skip;
	size_t len;
};

struct record_reader {
	read_descriptor_t desc;
	struct sock *sk;
	u32 first_seq;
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

/* A record may be all padding, so the budget of an encrypted connection counts what TCP gave. */
static int receive_record(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			  size_t len)
{
	struct record_reader *reader = container_of(desc, struct record_reader, desc);
	int taken = receive_skb(desc, skb, offset, len);

	if (tcp_sk(reader->sk)->copied_seq - reader->first_seq >= RECEIVE_BUDGET)
		desc->count = 0;
	return taken;
}

/*
 * Only whole records that have passed their check get this far. Fails with -EINVAL at an alert, or
 * any other record that is not data.
 */
static read_descriptor_t read_records(struct iwarp_conn *conn, read_descriptor_t desc)
{
	struct sock *sk = conn->socket->sk;
	struct record_reader reader = { desc, sk, tcp_sk(sk)->copied_seq };
	int result;

	/* A read that has brought data does not tell how it ended. */
	do {
		result = READ_ONCE(conn->socket->ops)->read_sock(sk, &reader.desc, receive_record);
		if (result > 0 && iwarp_socket_wear_keys(conn, result))
			result = -EKEYEXPIRED;
	} while (result > 0 && reader.desc.count);
	if (result < 0 && result != -EAGAIN)
		reader.desc.error = result;
	return reader.desc;
}

/* Feeds the stream, or drops the data if there is none. An error means that TCP is over. */
int iwarp_socket_receive(struct iwarp_conn *conn)
{
	read_descriptor_t desc = { .count = RECEIVE_BUDGET, .arg.data = conn->stream };
	struct iwarp_stream *stream = conn->stream;
	struct sock *sk = conn->socket->sk;
	int err;

	/* Leave the bytes of a parked stream with TCP, whose window then closes. */
	if (unlikely(stream && stream->rx.parked))
		return iwarp_socket_error(conn);

	lock_sock(sk);
	if (conn->peer.encrypted)
		desc = read_records(conn, desc);
	else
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
