// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a remote file open while its worker is blocked. The library notices a lost connection only
 * during a call, and the node keeps a file that has no name only for a while after that loss. A
 * pipe can block a worker for any length of time, so meanwhile a second thread calls
 * flashnet_fstat() on the file at intervals.
 */
#include <time.h>

#include "transfer.h"

#define INTERVAL_SECONDS	1

static void *keep(void *argument)
{
	struct keeper *keeper = argument;

	for (;;) {
		struct flashnet_stat stat;
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += INTERVAL_SECONDS;
		if (!sem_clockwait(&keeper->stop, CLOCK_MONOTONIC, &deadline))
			return NULL;
		/* If this fails for good, the worker's next call does too. */
		flashnet_fstat(keeper->file, &stat);
	}
}

/* Does nothing unless @needed. If the thread cannot start, the file survives short pauses. */
void keeper_start(struct keeper *keeper, struct flashnet_file *file, bool needed)
{
	keeper->file = file;
	keeper->running = needed && !sem_init(&keeper->stop, 0, 0) &&
			  !pthread_create(&keeper->thread, NULL, keep, keeper);
}

void keeper_stop(struct keeper *keeper)
{
	if (!keeper->running)
		return;
	sem_post(&keeper->stop);
	pthread_join(keeper->thread, NULL);
	sem_destroy(&keeper->stop);
}
