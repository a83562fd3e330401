// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands the results of asynchronous operations to the caller. */
#include "session/session.h"

static void await_completions(struct flashnet_session *session, unsigned int count, int timeout_ms)
{
	u64 deadline = timeout_ms < 0 ? NEVER : timeout_ms ? clock_now() + timeout_ms : 0;

	if (session->completion_count >= max(count, 1U))
		return;
	if (!count || !session->unfinished_asynchronous) {
		session_wait(session, 0);
		return;
	}
	do {
		session_wait(session, deadline);
	} while (session->completion_count < count && session->unfinished_asynchronous &&
		 (deadline == NEVER || clock_now() < deadline));
}

int flashnet_reap(struct flashnet_session *session, struct flashnet_completion *completions,
		  unsigned int least, unsigned int most, int timeout_ms)
{
	int count, err;

	if (least > most)
		return fail(-EINVAL, "cannot reap at least %u and at most %u", least, most);

	err = session_enter(session);
	if (err)
		return err;
	await_completions(session, least, timeout_ms);
	count = (int)min3(session->completion_count, (size_t)most, (size_t)INT_MAX);
	for (int i = 0; i < count; i++)
		session_collect_first(session, &completions[i]);
	session_unlock(session);
	return count;
}

int flashnet_poll_fd(struct flashnet_session *session)
{
	int result = session_enter(session);

	if (result)
		return result;
	result = session_poll_fd(session);
	session_unlock(session);
	return result;
}
