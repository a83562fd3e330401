// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Releases the GIL for a call of the library, and runs Python's signal handlers while it waits. */
#include "native.h"

#include <time.h>
#include <unistd.h>

/* Taking the GIL can cost a whole switch interval, so a call that ends sooner never does. */
#define CHECK_INTERVAL_MS	40

static __thread struct wait *current_wait;

void wait_begin(struct wait *wait)
{
	*wait = (struct wait){ .outer = current_wait };
	current_wait = wait;
	wait->thread = PyEval_SaveThread();
}

bool wait_end(struct wait *wait)
{
	PyEval_RestoreThread(wait->thread);
	current_wait = wait->outer;
	return !wait->interrupted;
}

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool wait_is_interrupted(void)
{
	struct wait *wait = current_wait;
	uint64_t now = milliseconds();

	if (!wait->check_at)
		wait->check_at = now + CHECK_INTERVAL_MS;
	/*
	 * Only the main thread runs handlers. Another one could be ended for taking the GIL while
	 * Python exits, and would leave its requests behind.
	 */
	if (wait->interrupted || now < wait->check_at || gettid() != getpid())
		return wait->interrupted;

	PyEval_RestoreThread(wait->thread);
	wait->interrupted = PyErr_CheckSignals();
	wait->thread = PyEval_SaveThread();
	wait->check_at = milliseconds() + CHECK_INTERVAL_MS;
	return wait->interrupted;
}
