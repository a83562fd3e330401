// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the items of bundles, in order. An item that has to wait parks the connection, and keeps
 * its bundle from being taken, which holds the client back. Nothing else waits for it.
 */
#include "conn.h"

#define THAW_POLL_MS	250

/* These return false, as an item that parks does. */
static bool refuse(struct adapter_conn *conn, int error)
{
	adapter_fail(conn, ADAPTER_BLAME_RECEIVE, &(struct transport_end){ .error = error });
	return false;
}

static bool refuse_item(struct adapter_conn *conn, u32 sequence, int error)
{
	adapter_fail_item(conn, ADAPTER_BLAME_RECEIVE, &conn->rx.item, sequence, conn->rx.staged,
			  error);
	return false;
}

static bool take_read(struct adapter_conn *conn, u64 arrival_ns)
{
	struct adapter_fetch *fetch = &conn->fetch;
	struct adapter_rx *rx = &conn->rx;
	int err = 0;

	if (!adapter_is_fence(&rx->item))
		err = PTR_ERR_OR_ZERO(adapter_access(conn, &rx->item, RKEY_REMOTE_READ));
	if (unlikely(err))
		return refuse_item(conn, fetch->received + 1, err);
	if (unlikely(fetch->received - conn->tx.told.reads == FLASHNET_READ_WINDOW))
		return refuse(conn, -ENOBUFS);
	*adapter_read_at(conn, ++fetch->received) = (struct adapter_read){
		.item = rx->item,
		.arrival_ns = arrival_ns,
		.after_blocks = conn->place.staged,
	};
	if (rx->item.kind == FLASHNET_ITEM_SYNC) {
		rx->last_sync = fetch->received;
		rx->syncing = true;
	}
	conn->peer.counters.reads++;
	conn->peer.counters.read_bytes += rx->item.length;
	return true;
}

static bool stage_write(struct adapter_conn *conn, u64 arrival_ns)
{
	struct adapter_rx *rx = &conn->rx;
	struct rkey *rkey = adapter_access(conn, &rx->item, RKEY_REMOTE_WRITE);

	if (IS_ERR(rkey))
		return refuse_item(conn, rx->nr_writes + 1, PTR_ERR(rkey));
	/* Staging it would use up the pages that the client needs for WRITEs to other pools. */
	if (unlikely(region_is_frozen(rkey->attr.region))) {
		adapter_wake_in(conn, THAW_POLL_MS);
		return false;
	}
	rx->paid = rx->paid || adapter_pay(conn, rkey, &rx->ticket, rx->item.length);
	while (rx->paid && rx->staged < rx->item.length) {
		int staged = adapter_stage(conn, rkey, arrival_ns);

		if (staged <= 0)
			return staged && refuse_item(conn, rx->nr_writes + 1, staged);
		rx->staged += staged;
	}
	return rx->paid;
}

static bool take_write(struct adapter_conn *conn, u64 arrival_ns)
{
	struct adapter_rx *rx = &conn->rx;

	if (rx->item.length && !stage_write(conn, arrival_ns))
		return false;
	rx->staged = 0;
	rx->paid = false;
	rx->nr_writes++;
	conn->peer.counters.writes++;
	conn->peer.counters.write_bytes += rx->item.length;
	return true;
}

/* A request is carried out after the WRITEs and SYNCs that came before it. */
static bool take_request(struct adapter_conn *conn)
{
	const struct transport_events *events = conn->user.events;
	const struct bundle_item *item = &conn->rx.item;
	struct transport_buffer buffer;
	int err;

	if (conn->place.nr_jobs || conn->rx.syncing)
		return false;
	err = events->next_recv(conn->user.context, &buffer);
	if (err)
		return err != -EAGAIN && refuse(conn, err);
	if (unlikely(item->length > buffer.len)) {
		events->recv_done(conn->user.context, -EMSGSIZE);
		return refuse(conn, -EMSGSIZE);
	}
	memcpy(buffer.data, item->bytes, item->length);
	events->recv_done(conn->user.context, item->length);
	return true;
}

static bool take_item(struct adapter_conn *conn, u64 arrival_ns)
{
	switch (conn->rx.item.kind) {
	case FLASHNET_ITEM_READ:
	case FLASHNET_ITEM_SYNC:
		return take_read(conn, arrival_ns);
	case FLASHNET_ITEM_REQUEST:
		return take_request(conn);
	case FLASHNET_ITEM_PING:
		conn->tx.pinged = true;
		return true;
	default:
		return take_write(conn, arrival_ns);
	}
}

static bool take_bundle(struct adapter_conn *conn, struct adapter_receive *bundle)
{
	struct adapter_rx *rx = &conn->rx;

	while (rx->parked || bundle->items.left) {
		if (!rx->parked && unlikely(bundle_next_item(&bundle->items, &rx->item)))
			return refuse(conn, -EPROTO);
		rx->parked = !take_item(conn, bundle->arrival_ns);
		if (rx->parked)
			return false;
	}
	rx->taken++;
	list_del(&bundle->link);
	adapter_queue_receive(conn, bundle);
	return true;
}

/* A header counts at once, even behind a parked item, which may be waiting for room to answer. */
static void take_header(struct adapter_conn *conn, struct adapter_receive *bundle)
{
	struct adapter_tx *tx = &conn->tx;
	u32 answers;

	ib_dma_sync_single_for_cpu(conn->queue.id->device, bundle->dma, FLASHNET_MAX_BUNDLE,
				   DMA_FROM_DEVICE);
	if (unlikely(bundle_decode_header(bundle->data, bundle->len, &answers, &bundle->items) ||
		     !bundle_count_is_valid(answers, tx->taken, tx->sent))) {
		refuse(conn, -EPROTO);
		return;
	}
	if (tx->taken != answers)
		tx->progress = jiffies;
	tx->taken = answers;
	if (!bundle->items.left) {
		adapter_queue_receive(conn, bundle);
	} else if (unlikely(conn->rx.nr_bundles++ - tx->told.bundles >= FLASHNET_BUNDLE_WINDOW)) {
		refuse(conn, -ENOBUFS);
	} else {
		bundle->arrival_ns = conn->now_ns;
		list_add_tail(&bundle->link, &conn->rx.bundles);
	}
}

void adapter_receive(struct adapter_conn *conn)
{
	struct llist_node *arrived = llist_reverse_order(llist_del_all(&conn->queue.arrived));
	struct adapter_receive *bundle, *next;
	struct adapter_rx *rx = &conn->rx;

	llist_for_each_entry_safe(bundle, next, arrived, arrival)
		take_header(conn, bundle);
	if (rx->syncing && (s32)(conn->fetch.finished - rx->last_sync) >= 0)
		rx->syncing = false;
	if (unlikely(conn->blame))
		return;
	list_for_each_entry_safe(bundle, next, &rx->bundles, link)
		if (!take_bundle(conn, bundle))
			return;
}
