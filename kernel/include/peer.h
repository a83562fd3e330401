/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a peer may reach and take, whatever transport it comes by. A peer is the
 * other end of a connection. It reaches regions through rkeys (rkey.h). It takes
 * a place among the node's connections, and memory for the data that is on its
 * way. This header bounds those two, over all transports together. share.h
 * bounds how fast it is served.
 *
 * A transport embeds a &struct peer_conn in each of its connections. The layers
 * above a transport use the same struct, and so need not know which one it is.
 */
#ifndef FLASHNET_PEER_H
#define FLASHNET_PEER_H

#include "platform.h"

#ifdef __KERNEL__
#include <linux/socket.h>
#else
#include <sys/socket.h>
#endif

struct net;
struct peer_account;
struct peer_conn;
struct peer_origin;

int peer_init(void);
void peer_exit(void);

/*
 * At a limit on connections, an idle incoming one is dropped to make room for a
 * new one. A connection's stake says what its peer would lose by that. The
 * lowest stake is dropped first.
 */
enum peer_stake {
	PEER_STAKE_NOTHING,		/* every connection starts with this */
	PEER_STAKE_FILES,		/* open files, which the peer can open again */
	PEER_STAKE_UNNAMED_FILES,	/* files that are lost unless the peer comes back soon */
	PEER_STAKE_PROGRAM,		/* a verbs program, which may not know how to reconnect */
	PEER_STAKE_ANSWER,		/* the peer waits for our answer, and is never dropped */
};

#define PEER_KEY_SIZE	32

/* A key that a peer and the node both have, for encrypting a connection. */
struct peer_key {
	u8 secret[PEER_KEY_SIZE];
	u8 id[PEER_KEY_SIZE];		/* tells keys apart, and gives nothing away */
};

/*
 * Finds the key that a peer at @remote calls @identity. Returns 0, -EKEYREVOKED if it has been
 * withdrawn, or another error if there is none. May sleep, but not for storage.
 */
typedef int peer_find_key_t(const struct sockaddr_storage *remote, const u8 *identity, size_t len,
			    struct peer_key *key);

/* The peer's READs and WRITEs so far. The transport adds to these without a lock. */
struct peer_counters {
	u64 reads;
	u64 read_bytes;
	u64 writes;
	u64 write_bytes;
};

/**
 * struct peer_conn_ops - what admission needs of a transport. Both are called
 *	from any thread under a mutex that the peer_conn_*() calls below take.
 * @idle_ns: for how long nothing has happened on the connection; 0 while the
 *	peer waits for us. It may be a little out of date.
 * @evict: starts to abort the connection. peer_conn_disconnected() must follow
 *	soon, even if storage is stuck. May be called more than once.
 */
struct peer_conn_ops {
	s64 (*idle_ns)(const struct peer_conn *peer, u64 now_ns);
	void (*evict)(struct peer_conn *peer);
};

/**
 * struct peer_conn - the part of a connection that all transports have. The
 *	transport zeroes it, and sets the first five fields before peer_conn_admit().
 * @ops: the transport's operations
 * @net: holds no reference; a dying namespace evicts its connections and waits
 * @local: our address; final once the connection is established
 * @remote: the peer's address
 * @heavy: it has an adapter's queues, and so counts against a second, lower limit
 * @counters: see peer_conn_read_counters()
 * @encrypted: set by the transport, if so, before its user gets the connection
 * @key_id: of the key that it is then encrypted with
 * @surplus: set by peer_conn_admit(): the connection is past a limit, and the
 *	transport keeps it only to tell the peer that the node is busy
 * @stake: see peer_conn_set_stake(). This and the rest are private to kernel/peer.
 * @displaced: it was evicted to make room for another; guarded by conns_lock
 * @was_short: the log has said that it lacks memory
 * @link: in the list of all connections; guarded by conns_lock
 * @origin: the address that it counts against, if it is incoming and not surplus
 * @account: where its pages are charged
 */
struct peer_conn {
	const struct peer_conn_ops *ops;
	struct net *net;
	struct sockaddr_storage local;
	struct sockaddr_storage remote;
	bool heavy;
	struct peer_counters counters;
	bool encrypted;
	u8 key_id[PEER_KEY_SIZE];
	bool surplus;

	enum peer_stake stake;
	bool displaced;
	bool was_short;
	struct list_head link;
	struct peer_origin *origin;
	struct peer_account *account;
};

/* For the connection's user, from any context. */
static inline void peer_conn_set_stake(struct peer_conn *peer, enum peer_stake stake)
{
	WRITE_ONCE(peer->stake, stake);
}

/* For the connection's user, from any context. Each counter is read at a moment of its own. */
static inline void peer_conn_read_counters(const struct peer_conn *peer,
					   struct peer_counters *counters)
{
	counters->reads = READ_ONCE(peer->counters.reads);
	counters->read_bytes = READ_ONCE(peer->counters.read_bytes);
	counters->writes = READ_ONCE(peer->counters.writes);
	counters->write_bytes = READ_ONCE(peer->counters.write_bytes);
}

/* Admission, for transports. These may sleep. */

/*
 * Takes a new connection in; only an @incoming one counts against the limits.
 * @peer->ops may be called before this returns. After an error the transport
 * drops the connection at once. After 0 it owes the next two calls, in order.
 */
int peer_conn_admit(struct peer_conn *peer, bool incoming);

/* The connection no longer uses its namespace. Its @ops are not called after this. */
void peer_conn_disconnected(struct peer_conn *peer);

/* The connection is about to be freed, and has no pages charged. It stops counting. */
void peer_conn_release(struct peer_conn *peer);

/* For a transport that stops: evicts its connections, and waits until all are disconnected. */
void peer_evict_all(const struct peer_conn_ops *ops);

/* The limit on incoming connections, by which a listener sizes its backlog. */
unsigned int peer_max_connections(void);

/* For how long a peer may be dead, or take no data, before its connection ends. At least 2. */
unsigned int peer_timeout_seconds(void);

/*
 * The budget of pages for data, for transports. These never sleep. The calls for
 * one connection come from one thread at a time, in process context.
 */

enum peer_way { PEER_IN, PEER_OUT, PEER_WAYS };

/*
 * Returns whether the connection may hold @pages more. They are @needed if it
 * cannot go on without them; pages that only make it faster are refused sooner.
 */
bool peer_charge(struct peer_conn *peer, enum peer_way way, unsigned int pages, bool needed);
void peer_uncharge(struct peer_conn *peer, enum peer_way way, unsigned int pages);

/* Whether so many needed pages would be refused. */
bool peer_is_short(const struct peer_conn *peer, enum peer_way way, unsigned int pages);

/*
 * A connection's allowance is the number of pages that it may hold one way. It grows in steps and
 * shrinks now and then, so that a steady connection does not take the budget's lock for a request.
 * The first pages are free of charge, so that a payload of one block always gets through.
 */
#define PEER_FREE_PAGES		3U
/* Enough for iWARP's largest frame, or two gets. More than this only makes a connection faster. */
#define PEER_NEEDED_PAGES	32U
#define PEER_REVIEW_MS		250

/* Raises *@allowance to at least @pages, which is more, or fails and leaves it. */
static inline bool peer_allowance_grow(struct peer_conn *peer, enum peer_way way,
				       unsigned int *allowance, unsigned int pages)
{
	/* Incoming pages are held until the drives have them, and many drives need many at once. */
	unsigned int most = way == PEER_IN ? 2048 : 512;

	pages = roundup_pow_of_two(pages);
	if (pages > most || !peer_charge(peer, way, pages - *allowance, pages <= PEER_NEEDED_PAGES))
		return false;
	*allowance = pages;
	return true;
}

/* Lowers *@allowance to @pages, if it is more. Returns whether some of it is still charged. */
static inline bool peer_allowance_shrink(struct peer_conn *peer, enum peer_way way,
					 unsigned int *allowance, unsigned int pages)
{
	pages = max(pages, PEER_FREE_PAGES);
	if (pages < *allowance) {
		peer_uncharge(peer, way, *allowance - pages);
		*allowance = pages;
	}
	return *allowance > PEER_FREE_PAGES;
}

#endif /* FLASHNET_PEER_H */
