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

#include "resolver.h"

struct lookup {
	struct node_name name;
	struct addrinfo *addresses;	/* NULL if it failed */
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

/* Waits for the answer. */
int resolver_look_up(struct resolver *resolver)
{
	struct addrinfo *addresses;
	int err;

	resolver->numeric = !get_addresses(&resolver->name, AI_NUMERICHOST, &addresses);
	err = resolver->numeric ? 0 : get_addresses(&resolver->name, 0, &addresses);
	if (err)
		return fail(-EHOSTUNREACH, "cannot resolve '%s': %s", resolver->name.host,
			    err == EAI_SYSTEM ? strerror(errno) : gai_strerror(err));
	replace_addresses(&resolver->addresses, addresses);
	return 0;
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

	if (!get_addresses(&lookup->name, 0, &addresses))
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

void resolver_destroy(struct resolver *resolver)
{
	if (resolver->lookup)
		release(resolver->lookup);
	replace_addresses(&resolver->addresses, NULL);
}
