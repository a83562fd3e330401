// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists the connections of all transports, and enforces the limits on incoming
 * ones. The same list serves to empty a network namespace that is dying.
 */
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <net/ipv6.h>
#include <net/net_namespace.h>

#include "internal.h"

/*
 * A connection past a limit is kept for a moment, so that its peer can be told that the
 * node is busy. This is the most that are kept at once. Any more are dropped unanswered.
 */
#define MAX_SURPLUS	128U

/*
 * By default, the node takes one connection for each 160 KiB of its RAM. A connection's
 * own state is about 80 KiB at most, so all of them together stay within half of the RAM.
 */
#define RAM_PER_CONNECTION	(160 * SZ_1K)
/* With its queues and receives, a heavy connection can take nearly 1 MiB. */
#define RAM_PER_HEAVY		SZ_2M
#define DEFAULT_MAX_CONNECTIONS	(1UL << 18)
/*
 * By default, one address gets a quarter of the connections. On a small node that is too
 * few for a busy client, so it is raised to this number, but not past 7/8 of them.
 */
#define AMPLE_FOR_ADDRESS	2048U

/*
 * A search for an idle connection need not walk the whole list. Once it has found one
 * whose stake is PEER_STAKE_FILES or lower, it looks at this many more, and stops.
 */
#define IDLE_SAMPLE	256

/* The most that TCP's keepalive takes. */
#define MAX_PEER_SECONDS	32767U

static unsigned int max_connections;
module_param(max_connections, uint, 0644);
MODULE_PARM_DESC(max_connections, "Incoming connections in all (default: 1 per 160 KiB of RAM)");

static unsigned int max_connections_per_address;
module_param(max_connections_per_address, uint, 0644);
MODULE_PARM_DESC(max_connections_per_address,
		 "Those from one address (default: a quarter of them, or more on a small node)");

static unsigned int max_rdma_connections;
module_param(max_rdma_connections, uint, 0644);
MODULE_PARM_DESC(max_rdma_connections, "Those through RDMA adapters (default: 1 per 2 MiB of RAM)");

static unsigned int peer_timeout = 120;
module_param(peer_timeout, uint, 0644);
MODULE_PARM_DESC(peer_timeout, "Seconds that a peer may be dead, or take no data (default: 120)");

/* An address that connections come from. */
struct peer_origin {
	struct hlist_node link;
	const struct net *net;
	struct in6_addr address;
	unsigned int nr_conns;
	unsigned int nr_heavy;
	struct peer_account account;
};

/* The limit that a new connection has met. Only one that counts against it can make room. */
struct limit {
	const char *name;
	bool own;		/* it is that of the newcomer's address */
	bool heavy;
};

static DEFINE_MUTEX(conns_lock);	/* guards the next six, and all origins */
static LIST_HEAD(conns);		/* until they are disconnected */
static DEFINE_HASHTABLE(origins, 12);
static unsigned int nr_admitted;
static unsigned int nr_heavy;		/* of the admitted ones */
static unsigned int nr_displaced;	/* likewise */
static unsigned int nr_surplus;

static struct peer_account outgoing;	/* for all connections without an origin */

static DECLARE_WAIT_QUEUE_HEAD(disconnection);

static struct in6_addr address_of(const struct sockaddr_storage *remote)
{
	struct in6_addr address;

	if (remote->ss_family == AF_INET6)
		return ((const struct sockaddr_in6 *)remote)->sin6_addr;
	ipv6_addr_set_v4mapped(((const struct sockaddr_in *)remote)->sin_addr.s_addr, &address);
	return address;
}

static struct peer_origin *origin_get(const struct peer_conn *peer)
{
	struct in6_addr address = address_of(&peer->remote);
	u32 hash = jhash(&address, sizeof(address), net_hash_mix(peer->net));
	struct peer_origin *origin;

	lockdep_assert_held(&conns_lock);
	hash_for_each_possible(origins, origin, link, hash)
		if (origin->net == peer->net && ipv6_addr_equal(&origin->address, &address))
			goto found;

	origin = kzalloc(sizeof(*origin), GFP_KERNEL);
	if (!origin)
		return NULL;
	origin->net = peer->net;
	origin->address = address;
	hash_add(origins, &origin->link, hash);
found:
	origin->nr_conns++;
	return origin;
}

static void origin_put(struct peer_origin *origin)
{
	lockdep_assert_held(&conns_lock);
	if (--origin->nr_conns)
		return;
	hash_del(&origin->link);
	kfree(origin);
}

/* Finds a connection to drop for a new one from @origin. A search begins where the last stopped. */
static struct peer_conn *find_idle(const struct peer_origin *origin, const struct limit *limit)
{
	struct peer_idle_search search = {
		.now_ns = ktime_get_ns(),
		.newcomer_conns = origin->nr_conns,
	};
	unsigned int compared = 0;
	struct peer_conn *peer;

	lockdep_assert_held(&conns_lock);
	list_for_each_entry(peer, &conns, link) {
		if (!peer->origin || peer->displaced || (limit->own && peer->origin != origin) ||
		    (limit->heavy && !peer->heavy))
			continue;
		peer_idle_consider(&search, peer, peer->origin->nr_conns);
		if (search.best.peer && search.best.stake <= PEER_STAKE_FILES &&
		    ++compared > IDLE_SAMPLE) {
			list_rotate_to_front(&peer->link, &conns);
			break;
		}
	}
	return search.best.peer;
}

/* The newcomer does not wait until the idle one is freed, so a limit is exceeded for a moment. */
static bool displace_idle(const struct peer_origin *origin, const struct limit *limit)
{
	struct peer_conn *idle;

	lockdep_assert_held(&conns_lock);
	if (nr_displaced >= max(READ_ONCE(max_connections) / 4, MAX_SURPLUS))
		return false;
	idle = find_idle(origin, limit);
	if (!idle)
		return false;
	pr_notice_ratelimited("dropping idle %pISpc: %s reached\n", &idle->remote, limit->name);
	idle->displaced = true;
	nr_displaced++;
	idle->ops->evict(idle);
	return true;
}

static unsigned int part_for_address(unsigned int total)
{
	return max(total / 4, min(total - total / 8, AMPLE_FOR_ADDRESS));
}

/* Has no name if there is room. @origin counts the newcomer in @nr_conns alone. */
static struct limit limit_met(const struct peer_conn *peer, const struct peer_origin *origin)
{
	unsigned int max_heavy = READ_ONCE(max_rdma_connections);
	bool origin_full = origin->nr_conns > READ_ONCE(max_connections_per_address);
	bool origin_heavy = origin->nr_heavy >= part_for_address(max_heavy);

	lockdep_assert_held(&conns_lock);
	if (peer->heavy && (origin_heavy || nr_heavy >= max_heavy))
		return (struct limit){ "max_rdma_connections", origin_full || origin_heavy, true };
	if (origin_full)
		return (struct limit){ "max_connections_per_address", true };
	if (nr_admitted >= READ_ONCE(max_connections))
		return (struct limit){ "max_connections" };
	return (struct limit){};
}

static int admit_incoming(struct peer_conn *peer)
{
	struct peer_origin *origin = origin_get(peer);
	struct limit limit;

	lockdep_assert_held(&conns_lock);
	if (!origin)
		return -ENOMEM;
	limit = limit_met(peer, origin);
	if (!limit.name || displace_idle(origin, &limit)) {
		peer->origin = origin;
		peer->account = &origin->account;
		origin->nr_heavy += peer->heavy;
		nr_heavy += peer->heavy;
		nr_admitted++;
		return 0;
	}

	origin_put(origin);
	pr_notice_ratelimited("refusing %pISpc: %s reached\n", &peer->remote, limit.name);
	if (nr_surplus == MAX_SURPLUS)
		return -EBUSY;
	peer->surplus = true;
	nr_surplus++;
	return 0;
}

unsigned int peer_max_connections(void)
{
	return READ_ONCE(max_connections);
}

unsigned int peer_timeout_seconds(void)
{
	return clamp(READ_ONCE(peer_timeout), 2, MAX_PEER_SECONDS);
}

int peer_conn_admit(struct peer_conn *peer, bool incoming)
{
	int err;

	guard(mutex)(&conns_lock);
	peer->account = &outgoing;
	err = incoming ? admit_incoming(peer) : 0;
	if (!err)
		list_add(&peer->link, &conns);
	return err;
}

void peer_conn_disconnected(struct peer_conn *peer)
{
	guard(mutex)(&conns_lock);
	list_del(&peer->link);
	nr_surplus -= peer->surplus;
	wake_up_all(&disconnection);
}

/*
 * A connection counts against the limits until it is freed, not only until it is
 * disconnected. Otherwise a peer could pile up dead connections that wait for storage.
 */
void peer_conn_release(struct peer_conn *peer)
{
	if (!peer->origin)
		return;
	guard(mutex)(&conns_lock);
	peer->origin->nr_heavy -= peer->heavy;
	nr_heavy -= peer->heavy;
	origin_put(peer->origin);
	nr_admitted--;
	nr_displaced -= peer->displaced;
}

/* Evicts the connections that are in @net or have @ops. Returns whether there were any. */
static bool evict_matching(const struct net *net, const struct peer_conn_ops *ops)
{
	struct peer_conn *peer;
	bool found = false;

	guard(mutex)(&conns_lock);
	list_for_each_entry(peer, &conns, link) {
		if (peer->net != net && peer->ops != ops)
			continue;
		peer->ops->evict(peer);
		found = true;
	}
	return found;
}

/* The wait is short: an evicted connection disconnects even if its storage is stuck. */
static void evict_and_wait(const struct net *net, const struct peer_conn_ops *ops)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&disconnection, &wait);
	while (evict_matching(net, ops))
		wait_woken(&wait, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&disconnection, &wait);
}

void peer_evict_all(const struct peer_conn_ops *ops)
{
	evict_and_wait(NULL, ops);
}

static void empty_namespace(struct net *net)
{
	evict_and_wait(net, NULL);
}

static struct pernet_operations admission_net_ops = {
	.pre_exit = empty_namespace,
};

int peer_admission_init(void)
{
	unsigned long affordable = totalram_pages() / DIV_ROUND_UP(RAM_PER_CONNECTION, PAGE_SIZE);

	if (!max_connections)
		max_connections = min(affordable, DEFAULT_MAX_CONNECTIONS);
	if (!max_connections_per_address)
		max_connections_per_address = part_for_address(max_connections);
	if (!max_rdma_connections)
		max_rdma_connections = min(totalram_pages() / (RAM_PER_HEAVY / PAGE_SIZE),
					   DEFAULT_MAX_CONNECTIONS);
	return register_pernet_subsys(&admission_net_ops);
}

void peer_admission_exit(void)
{
	unregister_pernet_subsys(&admission_net_ops);
}
