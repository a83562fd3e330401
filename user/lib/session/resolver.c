// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looks up the node's name. A name server can take many seconds to answer, and the fault that cut
 * the connection may have cut it off too. So a lookup for a reconnection gets a thread of its own,
 * and the old addresses serve meanwhile.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "resolver.h"

#define POLL_US	1000

struct lookup {
	struct node_name name;
	struct addrinfo *addresses;	/* NULL if it failed */
	int error, error_number;	/* then the result of getaddrinfo(), and errno */
	atomic_bool released;		/* by the thread or the resolver; the second frees it */
};

static int get_addresses(const struct node_name *name, int flags, struct addrinfo **addresses)
{
	const struct addrinfo hints = {
		.ai_socktype = SOCK_STREAM,
		.ai_flags = AI_NUMERICSERV | flags,
	};

	return getaddrinfo(name->host, name->port, &hints, addresses);
}

static void replace_addresses(struct addrinfo **addresses, struct addrinfo *fresh)
{
	if (*addresses)
		freeaddrinfo(*addresses);
	*addresses = fresh;
}

static void release(struct lookup *lookup)
{
	if (!atomic_exchange(&lookup->released, true))
		return;
	replace_addresses(&lookup->addresses, NULL);
	free(lookup);
}

static void *run_lookup(void *argument)
{
	struct lookup *lookup = argument;
	struct addrinfo *addresses;

	lookup->error = get_addresses(&lookup->name, 0, &addresses);
	lookup->error_number = errno;
	if (!lookup->error)
		lookup->addresses = addresses;
	release(lookup);
	return NULL;
}

/* Takes in the answer of a background lookup. Returns false if it is still to come. */
bool resolver_collect(struct resolver *resolver)
{
	struct lookup *lookup = resolver->lookup;

	if (!lookup)
		return true;
	if (!atomic_load(&lookup->released))
		return false;
	if (lookup->addresses)
		replace_addresses(&resolver->addresses, lookup->addresses);
	free(lookup);
	resolver->lookup = NULL;
	return true;
}

/* Starts a background lookup, unless one runs. If it cannot, the addresses stay as they are. */
void resolver_refresh(struct resolver *resolver, u64 now)
{
	struct lookup *lookup;
	sigset_t all, saved;
	pthread_t thread;
	int err;

	if (resolver->numeric || !resolver_collect(resolver))
		return;
	lookup = calloc(1, sizeof(*lookup));
	if (!lookup)
		return;
	lookup->name = resolver->name;

	/* The program's signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	err = pthread_create(&thread, NULL, run_lookup, lookup);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (err) {
		free(lookup);
		return;
	}
	pthread_detach(thread);
	resolver->lookup = lookup;
	resolver->lookup_started = now;
}

static int fail_to_resolve(const struct resolver *resolver, int error, int error_number)
{
	return fail(-EHOSTUNREACH, "cannot resolve '%s': %s", resolver->name.host,
		    error == EAI_SYSTEM ? strerror(error_number) : gai_strerror(error));
}

static int await_lookup(struct resolver *resolver, bool (*is_interrupted)(void))
{
	const struct lookup *lookup = resolver->lookup;
	int err;

	while (!atomic_load(&lookup->released)) {
		if (is_interrupted())
			return fail_with(EINTR);
		usleep(POLL_US);
	}
	err = lookup->error ? fail_to_resolve(resolver, lookup->error, lookup->error_number) : 0;
	resolver_collect(resolver);
	return err;
}

/* Waits for the answer. getaddrinfo() cannot be interrupted, so for that it needs a thread. */
int resolver_look_up(struct resolver *resolver, bool (*is_interrupted)(void))
{
	struct addrinfo *addresses;
	int err;

	resolver->numeric = !get_addresses(&resolver->name, AI_NUMERICHOST, &addresses);
	if (is_interrupted) {
		resolver_refresh(resolver, 0);
		if (resolver->lookup && !resolver->numeric)
			return await_lookup(resolver, is_interrupted);
	}
	err = resolver->numeric ? 0 : get_addresses(&resolver->name, 0, &addresses);
	if (err)
		return fail_to_resolve(resolver, err, errno);
	replace_addresses(&resolver->addresses, addresses);
	return 0;
}

void resolver_destroy(struct resolver *resolver)
{
	if (resolver->lookup)
		release(resolver->lookup);
	replace_addresses(&resolver->addresses, NULL);
}
