// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds a link its next connection. The node's addresses are tried HEAD_START_MS apart, and the
 * attempts run side by side. So a dead address costs only that delay, and a slow one can still win.
 */
#include <stdlib.h>

#include "link_parts.h"

#define HEAD_START_MS		200U
/* The name is looked up this often, since it may move while an attempt hangs. */
#define LOOKUP_INTERVAL_MS	1000U

/* An attempt on one address. It stays listed when it fails, so that it is not tried twice. */
struct attempt {
	SLIST_ENTRY(attempt) entry;
	struct sockaddr_storage address;
	struct endpoint endpoint;
	u32 serial;		/* its own, since two addresses may reach one node */
};

void dial_start(struct link *link, u64 now)
{
	struct flashnet_session *session = link->session;

	link->dial = (struct dial){ .look_up_at = now + LOOKUP_INTERVAL_MS };
	if (session->established) {
		resolver_refresh(&session->resolver, now);
		keyring_refresh(&session->keyring);
	}
	if (session->keyring.latest.key_len)
		link->credential = session->keyring.latest;
}

/* Ends the attempts that are left, each with @end. */
void dial_stop(struct link *link, void (*end)(struct endpoint *endpoint))
{
	while (!SLIST_EMPTY(&link->dial.attempts)) {
		struct attempt *attempt = SLIST_FIRST(&link->dial.attempts);

		SLIST_REMOVE_HEAD(&link->dial.attempts, entry);
		if (attempt->endpoint.state)
			end(&attempt->endpoint);
		free(attempt);
	}
}

static bool is_address(const struct addrinfo *candidate, const struct sockaddr_storage *address)
{
	return !memcmp(candidate->ai_addr, address, candidate->ai_addrlen);
}

static bool was_tried(const struct dial *dial, const struct addrinfo *candidate)
{
	const struct attempt *attempt = SLIST_FIRST(&dial->attempts);

	while (attempt && !is_address(candidate, &attempt->address))
		attempt = SLIST_NEXT(attempt, entry);
	return attempt;
}

/* The address that answered last comes first. A new session's later links try only that one. */
static const struct addrinfo *next_address(const struct link *link)
{
	const struct flashnet_session *session = link->session;
	const struct addrinfo *candidate, *first = NULL;

	if (link->index && !session->established && !SLIST_EMPTY(&link->dial.attempts))
		return NULL;
	for (candidate = session->resolver.addresses; candidate; candidate = candidate->ai_next) {
		if (was_tried(&link->dial, candidate))
			continue;
		if (is_address(candidate, &session->address))
			return candidate;
		first = first ?: candidate;
	}
	return first;
}

/* Keeps the first error, which is that of the likeliest address, unless a peer answers wrongly. */
static void attempt_failed(struct link *link, struct attempt *attempt, int err)
{
	struct dial *dial = &link->dial;

	if (!dial->error || err == -EPROTO || err == -ENOKEY || is_final_error(err)) {
		dial->error = err;
		snprintf(link->why, sizeof(link->why), "%s", flashnet_last_error());
	}
	if (attempt->endpoint.state)
		attempt->endpoint.transport->close(&attempt->endpoint);
	dial->running--;
	dial->next_at = 0;
}

static int start_attempt(struct link *link, const struct addrinfo *address, u64 now)
{
	struct flashnet_session *session = link->session;
	struct attempt *attempt = calloc(1, sizeof(*attempt));
	struct control_hello hello = {
		.version = FLASHNET_WIRE_VERSION,
		.flags = session->transport->hello_flags,
		.features = LIBRARY_FEATURES,
		.serial = ++session->last_serial,
	};
	u8 data[FLASHNET_MAX_PRIVATE];
	int length, err;

	if (!attempt)
		return fail_no_memory();
	memcpy(&attempt->address, address->ai_addr, address->ai_addrlen);
	attempt->endpoint = link->endpoint;
	attempt->endpoint.credential = session->encrypts ? &link->credential : NULL;
	attempt->serial = hello.serial;
	SLIST_INSERT_HEAD(&link->dial.attempts, attempt, entry);
	link->dial.running++;
	link->dial.next_at = now + HEAD_START_MS;

	memcpy(hello.session, session->id, sizeof(hello.session));
	length = control_encode_hello(data, sizeof(data), &hello);
	err = session->transport->connect(&attempt->endpoint, address->ai_addr, address->ai_addrlen,
					  data, length);
	if (err)
		attempt_failed(link, attempt, err);
	return 0;
}

/* Starts the attempts that are due, and says when to run again. Fails if all have failed. */
int dial_run(struct link *link, u64 now, u64 *again)
{
	struct resolver *resolver = &link->session->resolver;
	struct dial *dial = &link->dial;
	const struct addrinfo *address;

	/* Give a running lookup a moment to answer, before the old addresses are tried. */
	if (!resolver_collect(resolver) && SLIST_EMPTY(&dial->attempts) &&
	    now < resolver->lookup_started + HEAD_START_MS) {
		*again = now;
		return 0;
	}
	if (now >= dial->look_up_at) {
		resolver_refresh(resolver, now);
		dial->look_up_at = now + LOOKUP_INTERVAL_MS;
	}

	while (now >= dial->next_at && (address = next_address(link))) {
		int err = start_attempt(link, address, now);

		if (err)
			return err;
	}
	*again = dial->next_at > now ? dial->next_at : now + HEAD_START_MS;
	if (dial->running)
		return 0;
	/* A node that has just restarted may listen before it has all its exports' keys back. */
	if (dial->error == -ENOKEY)
		dial->error = link->doubt_serial ? -ESTALE : -EKEYREJECTED;
	return fail(dial->error, "%s", link->why);
}

/* The first attempt that the node welcomes becomes the link's connection. */
int dial_progress(struct link *link)
{
	const struct transport *transport = link->session->transport;
	struct attempt *attempt;

	for (attempt = SLIST_FIRST(&link->dial.attempts); attempt;
	     attempt = SLIST_NEXT(attempt, entry)) {
		int err = attempt->endpoint.state ? transport->progress(&attempt->endpoint) : 0;

		if (link->state != LINK_CONNECTING) {
			link->endpoint = attempt->endpoint;
			link->serial = attempt->serial;
			link->session->address = attempt->address;
			attempt->endpoint.state = NULL;
			dial_stop(link, transport->close);
			return err;
		}
		if (link->dial.refused)
			return err;
		if (err)
			attempt_failed(link, attempt, err);
	}
	return 0;
}
