// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The end of a session, in the process that made it or in a forked child. */
#include <stdlib.h>

#include "session/session.h"

/* A node that takes longer frees the session's files once they have lingered. */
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
		while (is_parting(&session->links[i]) && session_now() < deadline)
			session_wait(session, deadline);
}

/*
 * To the node, a closed socket looks like a lost one, so it must be told not to wait for us. A
 * lost connection's files go with the RECOVER of a new one, which opens none of them again.
 */
static void take_leave(struct flashnet_session *session)
{
	u64 deadline = session_now() + min(session->timeout_ms, FAREWELL_MS);
	struct flashnet_file *file;

	session->linger_ms = 0;
	for (unsigned int i = 0; i < session->link_count; i++) {
		struct link *link = &session->links[i];

		/* The buffers of unfinished requests may be gone already. */
		if (link->load || link->state != LINK_READY)
			link_abandon(link, -ECANCELED);
		else
			link_ask_to_linger(link);
		for (file = LIST_FIRST(&session->files); file; file = LIST_NEXT(file, entry))
			file_key(file, link)->wanted = false;
	}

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
	struct operation *operation, *next_operation;
	struct flashnet_file *file, *next_file;

	for (operation = STAILQ_FIRST(&session->completions); operation;
	     operation = next_operation) {
		next_operation = STAILQ_NEXT(operation, entry);
		free(operation->message);
		free(operation);
	}
	for (file = LIST_FIRST(&session->files); file; file = next_file) {
		next_file = LIST_NEXT(file, entry);
		file_free(file);
	}
	for (buffer = LIST_FIRST(&session->buffers); buffer; buffer = next_buffer) {
		next_buffer = LIST_NEXT(buffer, entry);
		free(buffer);
	}
	resolver_destroy(&session->resolver);
	explicit_bzero(&session->key, sizeof(session->key));
	free(session->name);
	free(session);
}

void flashnet_disconnect(struct flashnet_session *session)
{
	/* In a child, a lock that is held means that the fork caught some thread in mid-change. */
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
