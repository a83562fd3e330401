// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lets a session's event loop serve as a daemon's. */
#include <sys/epoll.h>

#include "loop.h"
#include "session/session.h"

int loop_attend(struct flashnet_session *session, uint32_t linger_ms)
{
	struct link *link = &session->links[0];
	int err;

	session_lock(session);
	session->attended = true;
	session->linger_ms = linger_ms;
	err = link->state == LINK_READY ? link_ask_to_linger(link) : 0;
	session_unlock(session);
	return err;
}

int loop_watch(struct flashnet_session *session, unsigned int number, int fd, bool on)
{
	return epoll_watch(session->epoll_fd, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, EPOLLIN,
			   &session->readable[number]);
}

unsigned int loop_wait(struct flashnet_session *session)
{
	unsigned int ready = 0;

	session_lock(session);
	session_run(session);
	session_wait(session, session->completion_count ? 0 : NEVER);
	for (unsigned int i = 0; i < SESSION_WATCHES; i++) {
		ready |= session->readable[i] << i;
		session->readable[i] = false;
	}
	session_unlock(session);
	return ready;
}

bool loop_reap(struct flashnet_session *session, struct flashnet_completion *completion)
{
	bool found;

	session_lock(session);
	found = session->completion_count;
	if (found)
		session_collect_first(session, completion);
	session_unlock(session);
	return found;
}

bool loop_has_unsent(struct flashnet_session *session)
{
	bool unsent;

	session_lock(session);
	unsent = !TAILQ_EMPTY(&session->links[0].pending);
	session_unlock(session);
	return unsent;
}

bool loop_has_range(struct flashnet_session *session)
{
	const struct grant_limits limits = credential_limits(&session->keyring.latest);

	return grant_has_range(&limits);
}

const char *loop_outage(struct flashnet_session *session, bool *refused)
{
	const struct link *link = &session->links[0];
	const char *why;

	session_lock(session);
	why = link->state == LINK_READY ? NULL : link->why;
	*refused = why && is_final_error(link->error);
	session_unlock(session);
	return why;
}
