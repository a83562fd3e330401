// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends the bytes of READs, and answers. An answer follows its bytes through the same queue, so it
 * need not wait for their completion. While the client has no receive for one, READs go on, and the
 * next answer counts them all.
 */
#include "conn.h"

static bool can_answer(const struct adapter_conn *conn)
{
	return conn->tx.sent - conn->tx.taken < FLASHNET_ANSWER_WINDOW &&
	       adapter_post_has_room(&conn->queue, 1) &&
	       !test_bit(ADAPTER_END, &conn->events);
}

/* A message is copied, since it may lie in memory that an adapter cannot reach. */
static void send_answer(struct adapter_conn *conn, const void *message, u32 len)
{
	u8 *answer = kmalloc(BUNDLE_ANSWER_SIZE + len, GFP_KERNEL | __GFP_NOWARN);
	struct adapter_tx *tx = &conn->tx;

	if (unlikely(!answer)) {
		adapter_signal(conn, ADAPTER_END);
		return;
	}
	tx->told.bundles = conn->rx.taken;
	tx->told.reads = conn->fetch.posted;
	tx->pinged = false;
	tx->sent++;
	tx->progress = jiffies;
	bundle_encode_answer(answer, &tx->told);
	if (len)
		memcpy(answer + BUNDLE_ANSWER_SIZE, message, len);
	adapter_post_answer(conn, answer, BUNDLE_ANSWER_SIZE + len);
}

static void send_notice(struct adapter_conn *conn, struct adapter_piece *piece,
			const struct bundle_item *item)
{
	const struct transport_short_read read = {
		.sequence = piece->sequence,
		.rkey = item->rkey,
		.offset = item->offset,
		.size = piece->get.size,
	};
	u8 notice[TRANSPORT_NOTICE_ROOM];

	send_answer(conn, notice, conn->user.events->short_read(conn->user.context, &read, notice));
	piece->owes_notice = false;
}

/* Returns false if the piece has to wait. */
static bool send_piece(struct adapter_conn *conn, struct adapter_piece *piece)
{
	const struct bundle_item *item = &adapter_read_at(conn, piece->sequence)->item;

	if (unlikely(piece->owes_notice)) {
		if (!can_answer(conn))
			return false;
		send_notice(conn, piece, item);
	}
	if (!piece->len)
		list_move(&piece->link, &conn->fetch.spares);
	else if (!adapter_post_piece(conn, piece))
		return false;
	conn->fetch.posted += piece->offset + piece->len == item->length;
	return true;
}

/* Word of the bundles that were taken can wait for the next answer, until the client runs short. */
static bool has_news(const struct adapter_conn *conn)
{
	return conn->fetch.posted != conn->tx.told.reads || conn->tx.pinged ||
	       conn->rx.taken - conn->tx.told.bundles > FLASHNET_BUNDLE_WINDOW / 2;
}

void adapter_answer(struct adapter_conn *conn)
{
	const struct transport_events *events = conn->user.events;
	struct adapter_piece *piece, *next;
	struct transport_buffer message;

	list_for_each_entry_safe(piece, next, &conn->fetch.fetched, link)
		if (!send_piece(conn, piece))
			break;
	while (can_answer(conn) && conn->queue.answer_bytes < ADAPTER_ANSWER_BYTES &&
	       events->next_send(conn->user.context, &message)) {
		send_answer(conn, message.data, message.len);
		events->send_done(conn->user.context);
	}
	if (has_news(conn) && can_answer(conn))
		send_answer(conn, NULL, 0);
	adapter_post_flush(conn);
}
