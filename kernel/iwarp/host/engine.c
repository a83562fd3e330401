// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the engine. */
#include "engine.h"

#define CREATE_TRACE_POINTS
#include "../stream/trace.h"

struct workqueue_struct *iwarp_accept_queue;

int iwarp_init(void)
{
	int err;

	iwarp_budget_init();
	iwarp_accept_queue = alloc_workqueue("flashnet-accept", WQ_UNBOUND, 0);
	if (!iwarp_accept_queue)
		return -ENOMEM;
	err = rkeys_init();
	if (err)
		goto destroy_queue;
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
	rkeys_exit();
destroy_queue:
	destroy_workqueue(iwarp_accept_queue);
	return err;
}

/* Users have let go of everything, but handshakes and refusals may still be under way. */
void iwarp_exit(void)
{
	iwarp_census_exit();
	destroy_workqueue(iwarp_accept_queue);
	iwarp_workers_exit();
	rkeys_exit();
	rcu_barrier();
}
