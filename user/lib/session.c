// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "session.h"
#include "version.h"

#define DEFAULT_TIMEOUT_MS	30000
#define DEFAULT_RECONNECT_MS	60000

/* The size of the options in the first release. Later ones are longer. */
#define FIRST_OPTIONS_SIZE	offsetofend(struct flashnet_options, reserved)

const char *flashnet_version(void)
{
	return FLASHNET_VERSION;
}

/* The caller may have been built against an older header, or a newer one. */
static int copy_options(struct flashnet_options *options, const struct flashnet_options *given)
{
	size_t known;

	if (!given)
		return 0;
	if (given->size < FIRST_OPTIONS_SIZE)
		return fail(-EINVAL, "set options.size to sizeof(struct flashnet_options)");
	known = min_t(size_t, given->size, sizeof(*options));
	memcpy(options, given, known);
	if ((options->flags & ~FLASHNET_RETRY_CONNECT) || options->reserved ||
	    memchr_inv((const char *)given + known, 0, given->size - known))
		return fail(-EOPNOTSUPP, "an option is set that libflashnet %s does not know",
			    flashnet_version());
	if (options->connections > FLASHNET_MAX_CONNECTIONS)
		return fail(-EINVAL, "%u connections are too many: the limit is %u",
			    options->connections, FLASHNET_MAX_CONNECTIONS);
	return 0;
}

static int apply_options(struct flashnet_session *session, const struct flashnet_options *options)
{
	char why[ERROR_SIZE];
	int err;

	session->timeout_ms = options->timeout_ms ?: DEFAULT_TIMEOUT_MS;
	session->reconnect_ms = options->reconnect_ms ?: DEFAULT_RECONNECT_MS;
	session->retry_connect = options->flags & FLASHNET_RETRY_CONNECT;

	if (!options->transport || !strcmp(options->transport, tcp_transport.name))
		session->transport = &tcp_transport;
	else if (!strcmp(options->transport, verbs_transport.name))
		session->transport = &verbs_transport;
	else
		return fail(-EINVAL, "unknown transport '%s': expected tcp or verbs",
			    options->transport);

	if (!options->key_file)
		return 0;
	err = key_file_read(options->key_file, &session->key, why, sizeof(why));
	return err ? fail(err, "%s", why) : 0;
}

/* Connects the links from @first up to @end side by side, with one attempt each. */
static int connect_links(struct flashnet_session *session, unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end; i++)
		link_connect(&session->links[i]);
	session_run(session);

	for (unsigned int i = first; i < end; i++) {
		struct link *link = &session->links[i];

		while (link->state != LINK_READY && link->state != LINK_DOWN)
			session_wait(session, NEVER);
		if (link->state == LINK_DOWN)
			return fail(link->error, "cannot connect to %s: %s", session->name,
				    link->why);
	}
	return 0;
}

static int establish(struct flashnet_session *session)
{
	int err;

	session->address = session->addresses;
	for (;;) {
		err = connect_links(session, 0, 1);
		/* Once a node has answered, its refusal says more than the next address would. */
		if (!err || !session->address->ai_next || session->links[0].credits)
			break;
		session->address = session->address->ai_next;
	}
	err = err ?: connect_links(session, 1, session->link_count);
	session->established = !err;
	return err;
}

static int set_up(struct flashnet_session *session, const char *address,
		  const struct flashnet_options *options)
{
	int err = session_events_init(session) ?: apply_options(session, options);
	u64 give_up_at;

	for (unsigned int i = 0; i < session->link_count; i++)
		link_init(&session->links[i], session, i);
	if (err)
		return err;

	session->name = strdup(address);
	if (!session->name)
		return fail_no_memory();
	if (getrandom(session->id, sizeof(session->id), 0) != sizeof(session->id))
		return fail_errno("getrandom");

	give_up_at = session->retry_connect ? session_now() + session->reconnect_ms : 0;
	for (;;) {
		err = session->addresses ? 0 : address_resolve(address, &session->addresses);
		if (!err) {
			session_lock(session);
			err = establish(session);
			session_unlock(session);
		}
		if (!err || err == -EINVAL || err == -EKEYREJECTED || session_now() >= give_up_at)
			return err;
		for (unsigned int i = 0; i < session->link_count; i++)
			link_abandon(&session->links[i], err);
		usleep(100000);
	}
}

int flashnet_connect(const char *address, const struct flashnet_options *given,
		     struct flashnet_session **result)
{
	struct flashnet_options options = {};
	struct flashnet_session *session;
	int err = copy_options(&options, given);

	*result = NULL;
	if (err)
		return err;
	session = calloc(1, struct_size(session, links, options.connections ?: 1));
	if (!session)
		return fail_no_memory();
	session->link_count = options.connections ?: 1;
	STAILQ_INIT(&session->completions);

	err = set_up(session, address, &options);
	if (err)
		flashnet_disconnect(session);
	else
		*result = session;
	return err;
}

void flashnet_disconnect(struct flashnet_session *session)
{
	struct registered_buffer *buffer, *next_buffer;
	struct operation *operation, *next_operation;
	struct flashnet_file *file, *next_file;

	if (!session)
		return;
	for (unsigned int i = 0; i < session->link_count; i++)
		link_abandon(&session->links[i], -ECANCELED);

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
	if (session->addresses)
		freeaddrinfo(session->addresses);
	session_events_destroy(session);
	explicit_bzero(&session->key, sizeof(session->key));
	free(session->name);
	free(session);
}
