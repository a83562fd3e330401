// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A session's lock and event loop. Of the threads that wait, one polls and the others sleep. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "session.h"

/* The coarse clock lags by up to a tick, and must have passed a deadline when its timer fires. */
#define CLOCK_LAG_MS	10
#define MAX_EVENTS	16
#define INTERRUPT_MS	40

/* Grows in the child of each fork(), so that a session can tell cheaply that it is a copy. */
static unsigned int forks;

static void count_fork(void)
{
	forks++;
}

static void __attribute__((constructor)) watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

bool session_is_inherited(const struct flashnet_session *session)
{
	return session->forks != forks;
}

static struct timespec wakeup_time(u64 deadline)
{
	u64 at = deadline + CLOCK_LAG_MS;

	return (struct timespec){ (time_t)(at / 1000), (long)(at % 1000) * 1000000 };
}

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int session_events_init(struct flashnet_session *session)
{
	pthread_condattr_t attributes;

	pthread_mutex_init(&session->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&session->changed, &attributes);
	pthread_condattr_destroy(&attributes);

	session->forks = forks;
	session->timer_at = NEVER;
	session->poll_fd = -1;
	session->ready_fd = -1;
	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	session->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (session->epoll_fd < 0 || session->timer_fd < 0 || session->wake_fd < 0)
		return fail_errno("cannot create a descriptor");
	return epoll_watch(session->epoll_fd, EPOLL_CTL_ADD, session->timer_fd, EPOLLIN,
			   &session->timer_fd) ?:
	       epoll_watch(session->epoll_fd, EPOLL_CTL_ADD, session->wake_fd, EPOLLIN,
			   &session->wake_fd);
}

void session_events_destroy(struct flashnet_session *session)
{
	close_if_open(&session->poll_fd);
	close_if_open(&session->ready_fd);
	close_if_open(&session->wake_fd);
	close_if_open(&session->timer_fd);
	close_if_open(&session->epoll_fd);
	/* In a child, destroying these would wait for threads that exist only in its parent. */
	if (session_is_inherited(session))
		return;
	pthread_cond_destroy(&session->changed);
	pthread_mutex_destroy(&session->lock);
}

static void drain(int fd)
{
	eventfd_t count;

	eventfd_read(fd, &count);
}

static void signal_completions(struct flashnet_session *session)
{
	bool ready = session->completion_count;

	if (session->ready_fd < 0 || ready == session->ready_signalled)
		return;
	if (ready)
		eventfd_write(session->ready_fd, 1);
	else
		drain(session->ready_fd);
	session->ready_signalled = ready;
}

void session_lock(struct flashnet_session *session)
{
	pthread_mutex_lock(&session->lock);
}

int session_enter(struct flashnet_session *session)
{
	if (session_is_inherited(session))
		return fail(-EBADF, "a forked child cannot use its parent's session: connect anew");
	session_lock(session);
	return 0;
}

void session_unlock(struct flashnet_session *session)
{
	signal_completions(session);
	pthread_mutex_unlock(&session->lock);
}

/* Never sets the timer later: letting it fire too early saves a system call for each batch. */
static void arm_timer(struct flashnet_session *session, u64 deadline)
{
	struct itimerspec setting = {};

	if (deadline >= session->timer_at)
		return;
	setting.it_value = wakeup_time(deadline);
	timerfd_settime(session->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
	session->timer_at = deadline;
}

void session_run(struct flashnet_session *session)
{
	u64 now = clock_now(), deadline;
	bool news = false;

	/* A work that one link finishes may be what a step or another link waits for. */
	do {
		if (!STAILQ_EMPTY(&session->resumable))
			operations_resume(session);
		news |= session->news;
		session->news = false;
		deadline = NEVER;
		for (unsigned int i = 0; i < session->link_count; i++) {
			u64 again = link_run(&session->links[i], now);

			deadline = min(deadline, again);
		}
	} while (session->news);

	arm_timer(session, deadline);
	session->wakeups += news;
	if (news && session->polling)
		eventfd_write(session->wake_fd, 1);
}

static void poll_once(struct flashnet_session *session, int timeout_ms)
{
	struct epoll_event events[MAX_EVENTS];
	int count;

	session->polling = true;
	session_unlock(session);
	count = epoll_wait(session->epoll_fd, events, MAX_EVENTS, timeout_ms);
	session_lock(session);
	session->polling = false;

	for (int i = 0; i < count; i++) {
		void *owner = events[i].data.ptr;

		if (owner == &session->timer_fd) {
			drain(session->timer_fd);
			session->timer_at = NEVER;
		} else if (owner == &session->wake_fd) {
			drain(session->wake_fd);
		} else if ((uintptr_t)owner - (uintptr_t)session->readable < SESSION_WATCHES) {
			*(bool *)owner = true;
		} else {
			link_progress(owner);
		}
	}
	session_run(session);
	pthread_cond_broadcast(&session->changed);
}

void session_wait(struct flashnet_session *session, u64 deadline)
{
	if (!session->polling) {
		s64 left = deadline == NEVER ? -1 : max_t(s64, deadline - clock_now(), 0);

		poll_once(session, (int)left);
	} else if (deadline == NEVER) {
		signal_completions(session);
		pthread_cond_wait(&session->changed, &session->lock);
	} else if (deadline) {
		struct timespec until = wakeup_time(deadline);

		signal_completions(session);
		pthread_cond_timedwait(&session->changed, &session->lock, &until);
	}
}

bool session_wait_unless_interrupted(struct flashnet_session *session)
{
	u64 wakeups = session->wakeups;
	bool interrupted;
	u64 deadline;

	if (!session->is_interrupted) {
		session_wait(session, NEVER);
		return true;
	}
	session_unlock(session);
	interrupted = session->is_interrupted();
	session_lock(session);
	/* What the caller waits for may have happened while the lock was free. */
	if (interrupted || session->wakeups != wakeups)
		return !interrupted;

	/* The session's timer serves many polls, whereas a timeout is set up anew for each. */
	deadline = clock_now() + INTERRUPT_MS;
	arm_timer(session, deadline);
	session_wait(session, session->polling ? deadline : NEVER);
	return true;
}

static bool is_unfinished(const struct operation *operation)
{
	return !IS_ERR(operation) && operation->unfinished;
}

static void cancel(struct flashnet_session *session, struct operation *const *operations,
		   size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_unfinished(operations[i]))
			operations[i]->result = -EINTR;
	for (unsigned int i = 0; i < session->link_count; i++)
		link_drop_interrupted(&session->links[i]);
	session_run(session);
}

void session_await_all(struct flashnet_session *session, struct operation *const *operations,
		       size_t count)
{
	bool interrupted = false;

	/* A cancelled name operation may take a further step, which must be cancelled too. */
	for (size_t i = 0; i < count; i++)
		while (is_unfinished(operations[i])) {
			interrupted = interrupted || !session_wait_unless_interrupted(session);
			if (interrupted)
				cancel(session, operations + i, count - i);
		}
}

s64 session_await(struct flashnet_session *session, struct operation *operation)
{
	if (unlikely(session->is_interrupted))
		session_await_all(session, &operation, 1);
	while (operation->unfinished)
		session_wait(session, NEVER);
	return operation_collect(session, operation);
}

static int create_poll_fd(struct flashnet_session *session)
{
	session->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->ready_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (session->poll_fd < 0 || session->ready_fd < 0)
		return fail_errno("cannot create a descriptor");
	return epoll_watch(session->poll_fd, EPOLL_CTL_ADD, session->epoll_fd, EPOLLIN, NULL) ?:
	       epoll_watch(session->poll_fd, EPOLL_CTL_ADD, session->ready_fd, EPOLLIN, NULL);
}

int session_poll_fd(struct flashnet_session *session)
{
	int err = session->poll_fd < 0 ? create_poll_fd(session) : 0;

	if (err) {
		close_if_open(&session->poll_fd);
		close_if_open(&session->ready_fd);
	}
	return err ?: session->poll_fd;
}
