// SPDX-License-Identifier: GPL-2.0-only
/*
 * Closes remote files before a signal ends the command. The node keeps a dead client's files open,
 * in case it comes back. So the usual signals take effect only once the workers have closed their
 * files, or after GRACE_SECONDS.
 *
 * All threads block these signals, and none consumes them. A signal therefore stays pending, where
 * every thread can see it, and has its usual effect as soon as it is unblocked.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "worker.h"

#define GRACE_SECONDS	2

static sigset_t deferred;
static int signal_fd = -1;
static atomic_bool ending;	/* stays set once the signal has been taken */
/* Held for reading by each worker that has a file open on the node. */
static pthread_rwlock_t open_files = PTHREAD_RWLOCK_INITIALIZER;

static bool is_interrupted(void)
{
	return poll(&(struct pollfd){ .fd = signal_fd, .events = POLLIN }, 1, 0) > 0 || ending;
}

static _Noreturn void give_in(void)
{
	struct timespec deadline;

	ending = true;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += GRACE_SECONDS;
	if (!pthread_rwlock_clockwrlock(&open_files, CLOCK_MONOTONIC, &deadline))
		pthread_rwlock_unlock(&open_files);
	pthread_sigmask(SIG_UNBLOCK, &deferred, NULL);
	for (;;)
		pause();
}

/* This thread ends the command even if every worker is stuck on a pipe or a silent node. */
static void *watch(void *unused)
{
	while (!is_interrupted())
		poll(&(struct pollfd){ .fd = signal_fd, .events = POLLIN }, 1, -1);
	give_in();
}

/* Call this before there are threads. If it fails, signals end the command at once. */
void interrupt_init(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	struct sigaction action;
	pthread_t thread;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(&deferred);
	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
		if (!sigaction(signals[i], NULL, &action) && action.sa_handler != SIG_IGN &&
		    !sigismember(&blocked, signals[i]))
			sigaddset(&deferred, signals[i]);

	signal_fd = signalfd(-1, &deferred, SFD_CLOEXEC);
	if (signal_fd < 0)
		return;
	pthread_sigmask(SIG_BLOCK, &deferred, NULL);
	if (pthread_create(&thread, NULL, watch, NULL))
		pthread_sigmask(SIG_UNBLOCK, &deferred, NULL);
	else
		pthread_detach(thread);
}

/* Becomes readable when interrupt_check() starts to fail. May be negative. */
int interrupt_fd(void)
{
	return signal_fd;
}

/* Fails if the worker is to close its file. */
int interrupt_check(struct worker *worker)
{
	return is_interrupted() ? worker_fail(worker, -EINTR, "interrupted") : 0;
}

/*
 * Call this before opening a remote file, and interrupt_allow() after closing it. Once a signal has
 * come, neither returns.
 */
void interrupt_defer(void)
{
	pthread_rwlock_rdlock(&open_files);
	if (is_interrupted())
		interrupt_allow();
}

void interrupt_allow(void)
{
	pthread_rwlock_unlock(&open_files);
	if (is_interrupted())
		give_in();
}
