// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the engine. */
#include "engine.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Apart, so that writes stuck on a frozen pool do not hold up new connections. */
struct workqueue_struct *iwarp_place_queue;
struct workqueue_struct *iwarp_accept_queue;

static void queues_destroy(void)
{
	if (iwarp_accept_queue)
		destroy_workqueue(iwarp_accept_queue);
	if (iwarp_place_queue)
		destroy_workqueue(iwarp_place_queue);
}

int iwarp_init(void)
{
	int err = -ENOMEM;

	iwarp_place_queue = alloc_workqueue("flashnet-place", WQ_UNBOUND, WQ_MAX_ACTIVE);
	iwarp_accept_queue = alloc_workqueue("flashnet-accept", WQ_UNBOUND, 0);
	if (!iwarp_place_queue || !iwarp_accept_queue)
		goto destroy_queues;
	err = iwarp_keys_init();
	if (err)
		goto destroy_queues;
	err = iwarp_workers_init();
	if (err)
		goto exit_keys;
	err = iwarp_census_init();
	if (err)
		goto exit_workers;
	return 0;

exit_workers:
	iwarp_workers_exit();
exit_keys:
	iwarp_keys_exit();
destroy_queues:
	queues_destroy();
	return err;
}

/* Users have let go of everything, but handshakes and refusals may still be under way. */
void iwarp_exit(void)
{
	iwarp_census_exit();
	queues_destroy();
	iwarp_workers_exit();
	iwarp_keys_exit();
	rcu_barrier();
}
