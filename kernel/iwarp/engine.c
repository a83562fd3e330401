// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the engine. */
#include "engine.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Two queues, so that jobs stuck on storage never keep a connection out. */
struct workqueue_struct *iwarp_job_queue;
struct workqueue_struct *iwarp_accept_queue;

int iwarp_init(void)
{
	int err = -ENOMEM;

	iwarp_job_queue = alloc_workqueue("flashnet-job", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!iwarp_job_queue)
		return err;
	iwarp_accept_queue = alloc_workqueue("flashnet-accept", WQ_UNBOUND, 0);
	if (!iwarp_accept_queue)
		goto destroy_job_queue;
	err = iwarp_keys_init();
	if (err)
		goto destroy_accept_queue;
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
destroy_accept_queue:
	destroy_workqueue(iwarp_accept_queue);
destroy_job_queue:
	destroy_workqueue(iwarp_job_queue);
	return err;
}

/* Users have let go of everything, but handshakes and refusals may still be under way. */
void iwarp_exit(void)
{
	iwarp_census_exit();
	destroy_workqueue(iwarp_accept_queue);
	destroy_workqueue(iwarp_job_queue);
	iwarp_workers_exit();
	iwarp_keys_exit();
	rcu_barrier();
}
