// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the engine. */
#include "host.h"

struct workqueue_struct *iwarp_accept_queue;

int iwarp_init(void)
{
	int err;

	iwarp_accept_queue = alloc_workqueue("flashnet-accept", WQ_UNBOUND, 0);
	if (!iwarp_accept_queue)
		return -ENOMEM;
	err = iwarp_workers_init();
	if (err)
		destroy_workqueue(iwarp_accept_queue);
	return err;
}

/* The users have dropped all connections, but handshakes and rejections may be under way. */
void iwarp_exit(void)
{
	peer_evict_all(&iwarp_peer_ops);
	destroy_workqueue(iwarp_accept_queue);
	iwarp_workers_exit();
	rcu_barrier();
}
