// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's life. It gets its queues only once the export layer accepts it. At its end it is
 * first "detached" from the adapter, which waits for neither storage nor the client, so an adapter
 * can always be removed. The turn then waits for storage, and makes the last call.
 */
#include <rdma/ib_cm.h>

#include "conn.h"

/* For the client's adapter: wait for a receive without limit. Only a wrong client ever has to. */
#define RNR_RETRY_FOREVER	7

static void hand_to_turn(struct adapter_conn *conn, enum adapter_state state)
{
	/* Pairs with take_turn(). */
	smp_store_release(&conn->state, state);
	adapter_wake(conn);
}

static void reject(struct adapter_conn *conn)
{
	struct rdma_cm_id *id = conn->queue.id;

	rdma_lock_handler(id);
	rdma_reject(id, conn->refusal.data, conn->refusal.len, IB_CM_REJ_CONSUMER_DEFINED);
	rdma_unlock_handler(id);
}

static int establish(struct adapter_conn *conn)
{
	struct rdma_cm_id *id = conn->queue.id;
	const struct ib_device_attr *limits = &id->device->attrs;
	struct rdma_conn_param param = {
		.private_data = conn->welcome.data,
		.private_data_len = conn->welcome.len,
		.responder_resources = min_t(int, conn->read_depth, limits->max_qp_rd_atom),
		.initiator_depth = min_t(int, conn->read_depth, limits->max_qp_init_rd_atom),
		.rnr_retry_count = RNR_RETRY_FOREVER,
	};
	int err;

	/*
	 * Without RDMA READs the node could neither pull nor probe. This comes after the hello, so
	 * that a client of the tcp transport, which offers none, is told of its mistake.
	 */
	if (!conn->read_depth) {
		conn->refusal.len = 0;
		reject(conn);
		return -ECONNREFUSED;
	}
	err = adapter_queue_create(conn);
	if (err) {
		pr_notice_ratelimited("refusing %pISpc: no queue pair on %s (%pe)\n",
				      &conn->peer.remote, dev_name(&id->device->dev), ERR_PTR(err));
		reject(conn);
		return err;
	}
	rdma_lock_handler(id);
	err = rdma_accept(id, &param);
	rdma_unlock_handler(id);
	return err;
}

/* The removal of an adapter waits for its ids, so the id goes last. */
static void detach(struct adapter_conn *conn)
{
	struct rdma_cm_id *id = conn->queue.id;

	/* Later turns see ADAPTER_END, and do nothing. */
	flush_work(&conn->turn);
	if (conn->state == ADAPTER_RUNNING)
		rdma_disconnect(id);
	if (id->qp)
		ib_drain_qp(id->qp);
	adapter_turn_retire(conn, true);
	adapter_queue_destroy(conn);
	rdma_destroy_id(id);
	conn->queue.id = NULL;
	peer_conn_disconnected(&conn->peer);
	adapter_conn_put(conn);
}

/* Runs after each event, and does what is left to do for all of them. */
static void live(struct work_struct *work)
{
	struct adapter_conn *conn = container_of(work, struct adapter_conn, life);
	/* Pairs with adapter_signal(), which follows the writing of the greetings. */
	unsigned long events = smp_load_acquire(&conn->events);
	bool ends = events & (BIT(ADAPTER_END) | BIT(ADAPTER_REJECT));

	if (conn->queue.id && events & BIT(ADAPTER_REJECT))
		reject(conn);
	if (conn->queue.id && events == BIT(ADAPTER_ACCEPT) && conn->state == ADAPTER_NEW) {
		ends = establish(conn);
		if (!ends)
			hand_to_turn(conn, ADAPTER_RUNNING);
	}
	if (conn->queue.id && ends)
		detach(conn);
	if (!conn->queue.id && events & BIT(ADAPTER_ACCEPT) &&
	    READ_ONCE(conn->state) < ADAPTER_DETACHED)
		hand_to_turn(conn, ADAPTER_DETACHED);
	adapter_conn_put(conn);
}

/* Every other event, the removal of the adapter included, is the end. */
static int on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event != RDMA_CM_EVENT_ESTABLISHED)
		adapter_signal(id->context, ADAPTER_END);
	return 0;
}

static s64 conn_idle_ns(const struct peer_conn *peer, u64 now_ns)
{
	const struct adapter_conn *conn = container_of_const(peer, struct adapter_conn, peer);

	return READ_ONCE(conn->keeps_peer_waiting) ? 0 : now_ns - READ_ONCE(conn->active_ns);
}

static void conn_evict(struct peer_conn *peer)
{
	adapter_signal(container_of(peer, struct adapter_conn, peer), ADAPTER_END);
}

const struct peer_conn_ops adapter_peer_ops = {
	.idle_ns = conn_idle_ns,
	.evict = conn_evict,
};

/*
 * For the handler of a connection request. Takes over @id, and returns the user's reference; or
 * else NULL. Until the user says otherwise, a refusal says that the node is @busy.
 */
struct adapter_conn *adapter_conn_create(struct rdma_cm_id *id, u8 read_depth,
					 const struct adapter_greeting *busy)
{
	struct adapter_conn *conn = kvzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->base.ops = &transport_adapter;
	conn->base.peer = &conn->peer;
	conn->peer.ops = &adapter_peer_ops;
	conn->peer.net = &init_net;
	conn->peer.local = id->route.addr.src_addr;
	conn->peer.remote = id->route.addr.dst_addr;
	conn->peer.heavy = true;
	conn->read_depth = read_depth;
	conn->refusal = *busy;
	conn->active_ns = ktime_get_ns();
	conn->queue.id = id;
	kref_init(&conn->kref);
	kref_get(&conn->kref);
	INIT_WORK(&conn->life, live);
	adapter_turn_init(conn);

	/* It may be evicted from here on, but rdma_destroy_id() waits until the handler returns. */
	if (peer_conn_admit(&conn->peer, true)) {
		kvfree(conn);
		return NULL;
	}
	id->context = conn;
	id->event_handler = on_event;
	return conn;
}
