// SPDX-License-Identifier: GPL-2.0-only
/* The transport's table of operations, and its start and stop. */
#include "conn.h"

static struct adapter_conn *to_conn(struct transport_conn *base)
{
	return container_of(base, struct adapter_conn, base);
}

static int conn_accept(struct transport_conn *base, const struct transport_accept_attr *attr)
{
	struct adapter_conn *conn = to_conn(base);

	conn->user = *attr;
	adapter_greeting_set(&conn->welcome, attr->welcome, attr->welcome_len);
	adapter_signal(conn, ADAPTER_ACCEPT);
	return 0;
}

static void conn_reject(struct transport_conn *base, const void *refusal, u16 len)
{
	adapter_greeting_set(&to_conn(base)->refusal, refusal, len);
	adapter_signal(to_conn(base), ADAPTER_REJECT);
}

static void conn_release(struct transport_conn *base)
{
	adapter_conn_put(to_conn(base));
}

static void conn_kick(struct transport_conn *base)
{
	adapter_wake(to_conn(base));
}

static void conn_abort(struct transport_conn *base)
{
	adapter_signal(to_conn(base), ADAPTER_END);
}

static void conn_report(struct transport_conn *base, struct flashnet_connection_info *info)
{
	info->cpu = READ_ONCE(to_conn(base)->cpu);
	info->read_depth = FLASHNET_READ_WINDOW;
	info->flags |= FLASHNET_CONNECTION_RDMA;
}

const struct transport_ops transport_adapter = {
	.flags = FLASHNET_LISTEN_RDMA,
	.hello_flags = FLASHNET_HELLO_BUNDLES,
	.listen = adapter_listen,
	.unlisten = adapter_unlisten,
	.accept = conn_accept,
	.reject = conn_reject,
	.release = conn_release,
	.kick = conn_kick,
	.abort = conn_abort,
	.report = conn_report,
};

int adapter_init(void)
{
	int err = -ENOMEM;

	adapter_turn_queue = alloc_workqueue("flashnet-rdma", WQ_PERCPU, WQ_MAX_ACTIVE);
	if (!adapter_turn_queue)
		return err;
	adapter_life_queue = alloc_workqueue("flashnet-rdma-life", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!adapter_life_queue)
		goto destroy_turns;
	err = adapter_listeners_init();
	if (!err)
		return 0;

	destroy_workqueue(adapter_life_queue);
destroy_turns:
	destroy_workqueue(adapter_turn_queue);
	return err;
}

/* No listener is left, and every connection is released. Refused ones may not be detached yet. */
void adapter_exit(void)
{
	peer_evict_all(&adapter_peer_ops);
	adapter_listeners_exit();
	destroy_workqueue(adapter_life_queue);
	destroy_workqueue(adapter_turn_queue);
}
