/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the node's name into addresses, and keeps them up to date. */
#ifndef LIB_RESOLVER_H
#define LIB_RESOLVER_H

#include <netdb.h>

#include "../error.h"

struct node_name {
	char host[NI_MAXHOST];
	char port[NI_MAXSERV];
};

struct resolver {
	struct node_name name;
	bool numeric;			/* the host is an address, and cannot move */
	struct addrinfo *addresses;	/* from the latest lookup that succeeded */
	struct lookup *lookup;		/* that runs in the background, or NULL */
	u64 lookup_started;
};

/* address.c */
int address_parse(const char *address, unsigned int default_port, struct node_name *name);

/* resolver.c */
int resolver_look_up(struct resolver *resolver, bool (*is_interrupted)(void));
void resolver_refresh(struct resolver *resolver, u64 now);
bool resolver_collect(struct resolver *resolver);
void resolver_destroy(struct resolver *resolver);

#endif /* LIB_RESOLVER_H */
