// SPDX-License-Identifier: GPL-2.0-only
/* The daemon's loop. */
#include <malloc.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "loop.h"
#include "mount.h"

/* How long the node keeps the files of a lost connection. */
#define LINGER_MS	(10 * 60 * 1000)
/* At the end, how long a silent node is waited for. */
#define FAREWELL_MS	30000
/* Requests that are read in a row share their packets to the node. */
#define REQUESTS_A_TURN	16
/* Freed buffers are kept for reuse, until the mount has been idle for this long. */
#define TRIM_MS		5000

enum { WATCH_KERNEL, WATCH_TIMER, WATCH_SIGNALS };

static int signal_fd;
static bool has_shaken_hands, reads_requests, is_ending;
static u64 trim_at;

static void watch_kernel(bool on)
{
	if (on != reads_requests &&
	    !loop_watch(state.session, WATCH_KERNEL, fuse_session_fd(state.fuse), on))
		reads_requests = on;
}

int serve_prepare(void)
{
	int fuse_fd = fuse_session_fd(state.fuse);
	sigset_t signals;

	/* A buffer that is mapped anew each time would cost a page fault for each block. */
	mallopt(M_MMAP_THRESHOLD, SZ_16M);
	mallopt(M_TRIM_THRESHOLD, INBOX_FULL);

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	state.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (signal_fd < 0 || state.timer_fd < 0 || fcntl(fuse_fd, F_SETFL, O_NONBLOCK)) {
		report("cannot set up the daemon: %s", strerror(errno));
		return -EIO;
	}
	if (loop_attend(state.session, LINGER_MS) ||
	    loop_watch(state.session, WATCH_TIMER, state.timer_fd, true) ||
	    loop_watch(state.session, WATCH_SIGNALS, signal_fd, true)) {
		report("%s", flashnet_last_error());
		return -EIO;
	}
	return 0;
}

/* It is read straight into the inbox, so that a write's data need not be copied. */
static bool take_request(void)
{
	struct fuse_buf request = { .mem = inbox_room() };
	ssize_t length = read(fuse_session_fd(state.fuse), request.mem, INBOX_ROOM);

	if (length < 0) {
		/* ENOENT is for a request that has been withdrawn. */
		is_ending |= errno != EAGAIN && errno != EINTR && errno != ENOENT;
		return false;
	}
	request.size = length;
	if (has_shaken_hands)
		fuse_session_process_buf(state.fuse, &request);
	else if (handshake(&request))
		is_ending = true;
	has_shaken_hands = true;
	is_ending |= fuse_session_exited(state.fuse);
	return true;
}

static void take_requests(void)
{
	for (int i = 0; i < REQUESTS_A_TURN && inbox_bytes() < INBOX_LIMIT && take_request(); i++)
		;
	if (!trim_at)
		tick_within(TRIM_MS);
	trim_at = state.now + TRIM_MS;
}

static void drain(int fd)
{
	struct signalfd_siginfo largest;

	if (read(fd, &largest, sizeof(largest)) < 0 && errno != EAGAIN)
		is_ending = true;
}

static void tick(void)
{
	drain(state.timer_fd);
	state.timer_at = 0;
	backlogs_tick();
	shared_tick();
	extents_tick();
	ops_tick();
	jobs_tick();
	closer_tick();
	if (trim_at > state.now) {
		tick_within(TRIM_MS);
	} else if (trim_at) {
		malloc_trim(0);
		trim_at = 0;
	}
}

static void log_outage(void)
{
	static bool was_away, was_refused;
	bool refused;
	const char *why = loop_outage(state.session, &refused);

	if (refused && !was_refused)
		report("%s: %s refuses the connection: %s", settings.directory,
		       settings.remote.address, why);
	else if (why && !was_away)
		report("%s: lost the connection to %s: %s", settings.directory,
		       settings.remote.address, why);
	else if (!why && was_away)
		report("%s: connected to %s again", settings.directory, settings.remote.address);
	was_away = why;
	was_refused = refused;
}

static void turn(void)
{
	unsigned int ready = loop_wait(state.session);
	struct flashnet_completion completion;

	read_clock();
	while (loop_reap(state.session, &completion)) {
		struct task *task = completion.context;

		state.heard_at = state.now;
		task->done(task, completion.result);
	}
	jobs_run();
	if (ready & BIT(WATCH_KERNEL))
		take_requests();
	if (ready & BIT(WATCH_TIMER))
		tick();
	if (ready & BIT(WATCH_SIGNALS)) {
		drain(signal_fd);
		is_ending = true;
	}
	jobs_run();
	if (loop_has_unsent(state.session))
		closer_send();
	log_outage();
}

int serve(void)
{
	unsigned int failed_before;

	read_clock();
	while (!is_ending) {
		watch_kernel(inbox_bytes() < INBOX_LIMIT);
		turn();
	}
	watch_kernel(false);

	failed_before = state.failed_files;
	state.heard_at = state.now;
	while (backlogs_sync() && state.now < state.heard_at + FAREWELL_MS)
		turn();
	if (!backlogs_sync())
		return state.failed_files == failed_before ? 0 : -EIO;
	report("%s: the node does not answer, so writes that were not synced may be lost",
	       settings.directory);
	return -EIO;
}
