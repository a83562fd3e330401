// SPDX-License-Identifier: GPL-2.0-only
/* A connection's references, and the ways to get it a turn or to end it. */
#include "conn.h"

/* How long a connection that has failed may take to finish the items before the failure. */
#define ENDING_TIME	(5 * HZ)

struct workqueue_struct *adapter_life_queue;
struct workqueue_struct *adapter_turn_queue;

/* A completion of storage may yet wake the connection, which does nothing once it is disabled. */
static void conn_free(struct kref *kref)
{
	struct adapter_conn *conn = container_of(kref, struct adapter_conn, kref);

	disable_work_sync(&conn->turn);
	timer_shutdown_sync(&conn->timer);
	peer_conn_release(&conn->peer);
	kvfree_rcu(conn, rcu);
}

/* May sleep, if that is the last reference. */
void adapter_conn_put(struct adapter_conn *conn)
{
	kref_put(&conn->kref, conn_free);
}

/* From any context, as long as the connection has its user or its adapter. */
void adapter_signal(struct adapter_conn *conn, enum adapter_event event)
{
	if (test_and_set_bit(event, &conn->events))
		return;
	kref_get(&conn->kref);
	if (!queue_work(adapter_life_queue, &conn->life))
		refcount_dec(&conn->kref.refcount);
}

/* From any context. The turn runs on this CPU, which has the data that woke it. */
void adapter_wake(struct adapter_conn *conn)
{
	queue_work(adapter_turn_queue, &conn->turn);
}

void adapter_wake_in(struct adapter_conn *conn, unsigned int ms)
{
	timer_reduce(&conn->timer, jiffies + msecs_to_jiffies(ms));
}

/* For the turn. No further item is taken, and the connection ends once the older ones are done. */
void adapter_fail(struct adapter_conn *conn, enum adapter_blame blame,
		  const struct transport_end *end)
{
	if (blame <= conn->blame)
		return;
	if (!conn->blame)
		conn->end_at = jiffies + ENDING_TIME;
	conn->blame = blame;
	conn->end = *end;
}

/* The same for a READ, SYNC or WRITE, which has failed after @done bytes. */
void adapter_fail_item(struct adapter_conn *conn, enum adapter_blame blame,
		       const struct bundle_item *item, u32 sequence, u32 done, int error)
{
	bool syncs = item->kind == FLASHNET_ITEM_SYNC;
	bool reads = syncs || item->kind == FLASHNET_ITEM_READ;
	const struct transport_end end = {
		.error = error,
		.failed = reads ? TRANSPORT_READ : TRANSPORT_WRITE,
		.sequence = sequence,
		.rkey = item->rkey | (syncs ? RKEY_SYNC_BIT : 0),
		.offset = item->offset + done,
	};

	adapter_fail(conn, blame, &end);
}
