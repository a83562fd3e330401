// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Registered buffers. The session remembers them, to register them with each new connection. */
#include <stdlib.h>

#include "session/session.h"

static bool link_registers(const struct link *link)
{
	return link->endpoint.transport->register_buffer && link->state >= LINK_GREETING;
}

static struct registered_buffer *find_buffer(struct flashnet_session *session, const void *start)
{
	struct registered_buffer *buffer = LIST_FIRST(&session->buffers);

	while (buffer && buffer->start != start)
		buffer = LIST_NEXT(buffer, entry);
	return buffer;
}

static void unregister_from_links(struct flashnet_session *session, void *start)
{
	for (unsigned int i = 0; i < session->link_count; i++)
		if (link_registers(&session->links[i]))
			session->transport->unregister_buffer(&session->links[i].endpoint, start);
}

static int add_buffer(struct flashnet_session *session, void *start, size_t length)
{
	struct registered_buffer *buffer;
	int err = 0;

	if (!start || !length)
		return fail(-EINVAL, "cannot register an empty buffer");
	if (find_buffer(session, start))
		return fail(-EEXIST, "the buffer at %p is already registered", start);
	buffer = malloc(sizeof(*buffer));
	if (!buffer)
		return fail_no_memory();

	for (unsigned int i = 0; i < session->link_count && !err; i++)
		if (link_registers(&session->links[i]))
			err = session->transport->register_buffer(&session->links[i].endpoint,
								  start, length);
	if (err) {
		unregister_from_links(session, start);
		free(buffer);
		return err;
	}
	buffer->start = start;
	buffer->length = length;
	LIST_INSERT_HEAD(&session->buffers, buffer, entry);
	return 0;
}

static int remove_buffer(struct flashnet_session *session, void *start)
{
	struct registered_buffer *buffer = find_buffer(session, start);

	if (!buffer)
		return fail(-ENOENT, "no buffer is registered at %p", start);
	if (session->unfinished)
		return fail(-EBUSY, "cannot unregister a buffer while requests are unfinished");
	unregister_from_links(session, start);
	LIST_REMOVE(buffer, entry);
	free(buffer);
	return 0;
}

int flashnet_register_buffer(struct flashnet_session *session, void *buffer, size_t length)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = add_buffer(session, buffer, length);
	session_unlock(session);
	return err;
}

int flashnet_unregister_buffer(struct flashnet_session *session, void *buffer)
{
	int err = session_enter(session);

	if (err)
		return err;
	err = remove_buffer(session, buffer);
	session_unlock(session);
	return err;
}
