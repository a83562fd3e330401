// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The end of a session, in the process that made it or in a forked child. */
#include <stdlib.h>

#include "buffer.h"
#include "session/file.h"
#include "session/session.h"

/* How long to wait for the node. If it takes longer, it frees the files when it stops lingering. */
#define FAREWELL_MS	1000U

/* Returns whether the node has yet to confirm that it keeps nothing for @link. */
static bool is_parting(const struct link *link)
{
	if (link->state == LINK_READY)
		return !TAILQ_EMPTY(&link->errands) || !TAILQ_EMPTY(&link->sent);
	return link->state != LINK_DOWN;
}

static void await_parting(struct flashnet_session *session, u64 deadline)
{
	session_run(session);
	for (unsigned int i = 0; i < session->link_count; i++)
		while (is_parting(&session->links[i]) && clock_now() < deadline)
			session_wait(session, deadline);
}

/*
 * Makes the node let go of the session's files. It cannot tell a closed socket from a lost one, so
 * each live connection asks it not to linger. A link whose connection is already lost makes a new
 * one and reopens nothing on it; the RECOVER in its greeting then closes the old handles.
 */
static void take_leave(struct flashnet_session *session)
{
	u64 deadline = clock_now() + min(session->timeout_ms, FAREWELL_MS);
	struct flashnet_file *file;

	session->linger_ms = 0;
	session->attended = false;
	for (unsigned int i = 0; i < session->link_count; i++) {
		struct link *link = &session->links[i];

		/* The buffers of unfinished requests may be gone already. */
		if (link->load || link->state != LINK_READY)
			link_abandon(link, -ECANCELED);
		else
			link_ask_to_linger(link);
		for (file = LIST_FIRST(&session->files); file; file = LIST_NEXT(file, entry))
			file_on(file, link)->wanted = false;
	}
	/* Name operations that were just abandoned must take no further step. */
	operations_discard(&session->resumable);
	await_parting(session, deadline);

	for (unsigned int i = 0; i < session->link_count; i++) {
		struct link *link = &session->links[i];

		if (link->state == LINK_DOWN && link->left_files && !link->gave_up)
			link_connect(link);
	}
	await_parting(session, deadline);
}

static void close_links(struct flashnet_session *session)
{
	char why[ERROR_SIZE];

	/* A caller may clean up first, and ask for the cause of its failure afterwards. */
	snprintf(why, sizeof(why), "%s", flashnet_last_error());
	if (session->established)
		take_leave(session);
	for (unsigned int i = 0; i < session->link_count; i++)
		link_abandon(&session->links[i], -ECANCELED);
	error_set("%s", why);
}

static void free_session(struct flashnet_session *session)
{
	struct registered_buffer *buffer, *next_buffer;
	struct flashnet_file *file, *next_file;

	operations_discard(&session->completions);
	for (file = LIST_FIRST(&session->files); file; file = next_file) {
		next_file = LIST_NEXT(file, entry);
		file_free(file);
	}
	for (buffer = LIST_FIRST(&session->buffers); buffer; buffer = next_buffer) {
		next_buffer = LIST_NEXT(buffer, entry);
		buffer_free(session, buffer);
	}
	resolver_destroy(&session->resolver);
	keyring_close(&session->keyring);
	for (unsigned int i = 0; i < session->link_count; i++)
		explicit_bzero(&session->links[i].credential, sizeof(struct credential));
	free(session->name);
	free(session);
}

void flashnet_disconnect(struct flashnet_session *session)
{
	/* If a child finds the lock held, a thread was changing the session: it cannot be freed. */
	if (!session || (session_is_inherited(session) && pthread_mutex_trylock(&session->lock)))
		return;

	if (session_is_inherited(session)) {
		for (unsigned int i = 0; i < session->link_count; i++)
			link_disown(&session->links[i]);
	} else {
		session_lock(session);
		close_links(session);
		session_unlock(session);
	}
	session_events_destroy(session);
	free_session(session);
}
