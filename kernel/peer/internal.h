/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The inside of the peer layer; peer.h and rkey.h give its idea. It has three
 * parts. rkey.c is the table of rkeys. admission.c lists all connections, counts
 * the incoming ones by the address that they come from, and at a limit asks
 * idle.c which one to drop. budget.c bounds the pages that connections hold,
 * with an account for each such address. shares.h has the rest.
 */
#ifndef FLASHNET_PEER_INTERNAL_H
#define FLASHNET_PEER_INTERNAL_H

#include "peer.h"

/* rkey.c */
int rkey_table_init(void);
void rkey_table_exit(void);

/* admission.c */
int peer_admission_init(void);
void peer_admission_exit(void);

/* idle.c */

/* A connection that has been idle for long enough to be dropped. */
struct peer_candidate {
	struct peer_conn *peer;
	enum peer_stake stake;
	unsigned int origin_conns;	/* how many connections its address has */
	s64 idle_ns;
};

/* A search for the connection that makes room for a new one. */
struct peer_idle_search {
	u64 now_ns;
	unsigned int newcomer_conns;	/* how many the new one's address has, with it */
	struct peer_candidate best;
};

void peer_idle_consider(struct peer_idle_search *search, struct peer_conn *peer,
			unsigned int origin_conns);

/* budget.c */

/* The pages that a group of connections has been charged; guarded by budget_lock. */
struct peer_account {
	u64 pages[PEER_WAYS];
};

void peer_budget_init(void);

#endif /* FLASHNET_PEER_INTERNAL_H */
