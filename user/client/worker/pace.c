// SPDX-License-Identifier: GPL-2.0-only
/* Keeps all workers together within --bwlimit. */
#include <poll.h>
#include <pthread.h>

#include "worker.h"

/* Time that was not used is made up for, but only this much. */
#define SLACK_SECONDS	0.1

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double paid_until;	/* guarded by @lock */

/* Waits until it is the turn of @bytes more. Fails if a signal comes meanwhile. */
int pace(struct worker *worker, uint64_t bytes)
{
	struct pollfd signal = { .fd = interrupt_fd(), .events = POLLIN };
	double until;

	if (!settings.bwlimit)
		return 0;
	pthread_mutex_lock(&lock);
	until = MAX(paid_until, clock_seconds() - SLACK_SECONDS) +
		(double)bytes / (double)settings.bwlimit;
	paid_until = until;
	pthread_mutex_unlock(&lock);

	for (;;) {
		double left = until - clock_seconds();

		if (left <= 0)
			return 0;
		if (poll(&signal, 1, (int)(MIN(left, 1) * 1000) + 1) > 0)
			return interrupt_check(worker);
	}
}
