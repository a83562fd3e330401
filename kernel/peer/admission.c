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

static unsigned int max_connections;
module_param(max_connections, uint, 0644);
MODULE_PARM_DESC(max_connections, "Incoming connections in all (default: 1 per 160 KiB of RAM)");

static unsigned int max_connections_per_address;
module_param(max_connections_per_address, uint, 0644);
MODULE_PARM_DESC(max_connections_per_address,
		 "Those from one address (default: a quarter of them, or more on a small node)");

/* An address that connections come from. */
struct peer_origin {
	struct hlist_node link;
	const struct net *net;
	struct in6_addr address;
	unsigned int nr_conns;
	struct peer_account account;
};

static DEFINE_MUTEX(conns_lock);	/* guards the next five, and all origins */
static LIST_HEAD(conns);		/* until they are disconnected */
static DEFINE_HASHTABLE(origins, 12);
static unsigned int nr_admitted;
static unsigned int nr_surplus;
static unsigned int nr_displaced;	/* of the admitted ones */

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

/*
 * Finds a connection to drop for a new one from @origin; with @own, among those
 * of @origin only. Each search begins where the last one stopped.
 */
static struct peer_conn *find_idle(const struct peer_origin *origin, bool own)
{
	struct peer_idle_search search = {
		.now_ns = ktime_get_ns(),
		.newcomer_conns = origin->nr_conns,
	};
	unsigned int compared = 0;
	struct peer_conn *peer;

	lockdep_assert_held(&conns_lock);
	list_for_each_entry(peer, &conns, link) {
		if (!peer->origin || peer->displaced || (own && peer->origin != origin))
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
static bool displace_idle(const struct peer_origin *origin, bool own)
{
	struct peer_conn *idle;

	lockdep_assert_held(&conns_lock);
	if (nr_displaced >= max(READ_ONCE(max_connections) / 4, MAX_SURPLUS))
		return false;
	idle = find_idle(origin, own);
	if (!idle)
		return false;
	pr_notice_ratelimited("dropping idle %pISpc: max_connections%s reached\n", &idle->remote,
			      own ? "_per_address" : "");
	idle->displaced = true;
	nr_displaced++;
	idle->ops->evict(idle);
	return true;
}

static int admit_incoming(struct peer_conn *peer)
{
	struct peer_origin *origin = origin_get(peer);
	bool full = nr_admitted >= READ_ONCE(max_connections);
	bool origin_full;

	lockdep_assert_held(&conns_lock);
	if (!origin)
		return -ENOMEM;
	origin_full = origin->nr_conns > READ_ONCE(max_connections_per_address);
	if (!(full || origin_full) || displace_idle(origin, origin_full)) {
		peer->origin = origin;
		peer->account = &origin->account;
		nr_admitted++;
		return 0;
	}

	origin_put(origin);
	pr_notice_ratelimited("refusing %pISpc: max_connections%s reached\n", &peer->remote,
			      full ? "" : "_per_address");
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
		max_connections_per_address = max(max_connections / 4,
						  min(max_connections - max_connections / 8,
						      AMPLE_FOR_ADDRESS));
	return register_pernet_subsys(&admission_net_ops);
}

void peer_admission_exit(void)
{
	unregister_pernet_subsys(&admission_net_ops);
}
