// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes a session: checks its options, and connects its links for the first time. */
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "binding.h"
#include "session/session.h"
#include "version.h"

#define DEFAULT_TIMEOUT_MS	30000
#define DEFAULT_RECONNECT_MS	60000
#define RETRY_PAUSE_MS		200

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
	if ((options->flags & ~(FLASHNET_RETRY_CONNECT | FLASHNET_PLAINTEXT)) ||
	    options->reserved || memchr_inv((const char *)given + known, 0, given->size - known))
		return fail(-EOPNOTSUPP, "an option is set that libflashnet %s does not know",
			    flashnet_version());
	if (options->connections > FLASHNET_MAX_CONNECTIONS)
		return fail(-EINVAL, "%u connections are too many: the limit is %u",
			    options->connections, FLASHNET_MAX_CONNECTIONS);
	return 0;
}

static int apply_options(struct flashnet_session *session, const struct flashnet_options *options)
{
	int err;

	session->timeout_ms = options->timeout_ms ?: DEFAULT_TIMEOUT_MS;
	session->reconnect_ms = options->reconnect_ms ?: DEFAULT_RECONNECT_MS;
	/* The node may see a connection end a whole timeout before we do. */
	session->linger_ms = min_t(u64, (u64)session->timeout_ms + session->reconnect_ms, U32_MAX);
	session->retry_connect = options->flags & FLASHNET_RETRY_CONNECT;

	session->transport = transport_find(options->transport);
	if (!session->transport)
		return fail(-EINVAL, "unknown transport '%s': expected " TRANSPORT_NAMES,
			    unless_secret(options->transport));
	err = session->transport->prepare ? session->transport->prepare() : 0;

	if (err || !options->key_file)
		return err;
	session->encrypts = session->transport->can_encrypt &&
			    !(options->flags & FLASHNET_PLAINTEXT);
	return keyring_open(&session->keyring, options->key_file);
}

/* Connects the links from @first up to @end side by side, with one attempt each. */
static int connect_links(struct flashnet_session *session, unsigned int first, unsigned int end,
			 u64 give_up_at)
{
	for (unsigned int i = first; i < end; i++) {
		session->links[i].give_up_at = give_up_at;
		link_connect(&session->links[i]);
	}
	session_run(session);

	for (unsigned int i = first; i < end; i++) {
		struct link *link = &session->links[i];

		while (link->state != LINK_READY && link->state != LINK_DOWN)
			if (!session_wait_unless_interrupted(session))
				return fail_with(EINTR);
		if (link->state == LINK_DOWN)
			return fail(link->error, "cannot connect to %s: %s", session->name,
				    link->why);
		link->give_up_at = NEVER;
	}
	return 0;
}

static int try_to_establish(struct flashnet_session *session, u64 give_up_at)
{
	int err = resolver_look_up(&session->resolver, session->is_interrupted);

	if (err)
		return err;
	/* The first link finds an address that works, and the others follow it there. */
	session_lock(session);
	err = connect_links(session, 0, 1, give_up_at) ?:
	      connect_links(session, 1, session->link_count, give_up_at);
	session->established = !err;
	for (unsigned int i = 0; err && i < session->link_count; i++) {
		link_abandon(&session->links[i], err);
		session->links[i].doubt_serial = 0;
	}
	session_unlock(session);
	return err;
}

static int establish(struct flashnet_session *session)
{
	u64 give_up_at = session->retry_connect ? clock_now() + session->reconnect_ms : NEVER;

	for (;;) {
		int err = try_to_establish(session, give_up_at);
		u64 now = clock_now();

		if (!err || !session->retry_connect || is_final_error(err) || now >= give_up_at)
			return err;
		if (session->is_interrupted && session->is_interrupted())
			return fail_with(EINTR);
		usleep(min_t(u64, give_up_at - now, RETRY_PAUSE_MS) * 1000);
	}
}

static int set_up(struct flashnet_session *session, const char *address,
		  const struct flashnet_options *options)
{
	int err = session_events_init(session) ?: apply_options(session, options) ?:
		  address_parse(address, session->transport->default_port, &session->resolver.name);

	for (unsigned int i = 0; i < session->link_count; i++)
		link_init(&session->links[i], session, i);
	if (err)
		return err;

	session->name = strdup(address);
	if (!session->name)
		return fail_no_memory();
	if (getrandom(session->id, sizeof(session->id), 0) != sizeof(session->id))
		return fail_errno("getrandom");
	return establish(session);
}

int binding_connect(const char *address, const struct flashnet_options *given,
		    bool (*is_interrupted)(void), struct flashnet_session **result)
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
	session->is_interrupted = is_interrupted;
	STAILQ_INIT(&session->resumable);
	STAILQ_INIT(&session->completions);

	err = set_up(session, address, &options);
	if (err)
		flashnet_disconnect(session);
	else
		*result = session;
	return err;
}

int flashnet_connect(const char *address, const struct flashnet_options *options,
		     struct flashnet_session **result)
{
	return binding_connect(address, options, NULL, result);
}
