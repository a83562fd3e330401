// SPDX-License-Identifier: GPL-2.0-only
/* Every connection that has a socket: for the limits, and for namespaces that die. */
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <net/ipv6.h>
#include <net/net_namespace.h>

#include "engine.h"

/* Connections past a limit that get as far as being told so. Any more are reset. */
#define MAX_SURPLUS	128U

/* A connection can take half of this, besides its data. */
#define RAM_PER_CONNECTION	(160 * SZ_1K)
#define DEFAULT_MAX_CONNECTIONS	(1UL << 18)
/* What one busy client machine may want, if a small node can afford it. */
#define AMPLE_FOR_ADDRESS	2048U

/* Once one has turned up that is cheap to drop, so many more are compared with it. */
#define IDLE_SAMPLE	256

static unsigned int max_connections;
module_param(max_connections, uint, 0644);
MODULE_PARM_DESC(max_connections, "Incoming connections in all (default: 1 per 160 KiB of RAM)");

static unsigned int max_connections_per_address;
module_param(max_connections_per_address, uint, 0644);
MODULE_PARM_DESC(max_connections_per_address,
		 "Those from one address (default: a quarter of them, or more on a small node)");

/* An address that connections come from. */
struct iwarp_origin {
	struct hlist_node link;
	const struct net *net;
	struct in6_addr address;
	unsigned int nr_conns;
	struct iwarp_account account;
};

static DEFINE_MUTEX(census_lock);	/* guards these five, and all origins */
static LIST_HEAD(conns);
static DEFINE_HASHTABLE(origins, 12);
static unsigned int nr_admitted;
static unsigned int nr_surplus;
static unsigned int nr_displaced;	/* of the admitted ones */

static struct iwarp_account outgoing;

static DECLARE_WAIT_QUEUE_HEAD(socket_gone);

static struct in6_addr address_of(const struct sockaddr_storage *remote)
{
	struct in6_addr address;

	if (remote->ss_family == AF_INET6)
		return ((const struct sockaddr_in6 *)remote)->sin6_addr;
	ipv6_addr_set_v4mapped(((const struct sockaddr_in *)remote)->sin_addr.s_addr, &address);
	return address;
}

static struct iwarp_origin *origin_get(const struct iwarp_conn *conn)
{
	struct in6_addr address = address_of(&conn->remote);
	u32 hash = jhash(&address, sizeof(address), net_hash_mix(conn->net));
	struct iwarp_origin *origin;

	lockdep_assert_held(&census_lock);
	hash_for_each_possible(origins, origin, link, hash)
		if (origin->net == conn->net && ipv6_addr_equal(&origin->address, &address))
			goto found;

	origin = kzalloc(sizeof(*origin), GFP_KERNEL);
	if (!origin)
		return NULL;
	origin->net = conn->net;
	origin->address = address;
	hash_add(origins, &origin->link, hash);
found:
	origin->nr_conns++;
	return origin;
}

static void origin_put(struct iwarp_origin *origin)
{
	lockdep_assert_held(&census_lock);
	if (--origin->nr_conns)
		return;
	hash_del(&origin->link);
	kfree(origin);
}

/* Searches on from where the last search stopped. With @own, among @origin's connections only. */
static struct iwarp_conn *find_idle(const struct iwarp_origin *origin, bool own)
{
	struct iwarp_idle_search search = {
		.now_ns = ktime_get_ns(),
		.newcomer_conns = origin->nr_conns,
	};
	unsigned int compared = 0;
	struct iwarp_conn *conn;

	lockdep_assert_held(&census_lock);
	list_for_each_entry(conn, &conns, census_link) {
		if (!conn->origin || conn->displaced || (own && conn->origin != origin))
			continue;
		iwarp_idle_consider(&search, conn, conn->origin->nr_conns);
		if (search.choice.conn && search.choice.stake <= IWARP_STAKE_FILES &&
		    ++compared > IDLE_SAMPLE) {
			list_rotate_to_front(&conn->census_link, &conns);
			break;
		}
	}
	return search.choice.conn;
}

/* The newcomer does not wait for the other to be freed, so the limits are passed for a moment. */
static bool displace_idle(const struct iwarp_origin *origin, bool own)
{
	struct iwarp_conn *idle;

	lockdep_assert_held(&census_lock);
	if (nr_displaced >= max(READ_ONCE(max_connections) / 4, MAX_SURPLUS))
		return false;
	idle = find_idle(origin, own);
	if (!idle)
		return false;
	pr_notice_ratelimited("dropping idle %pISpc: max_connections%s reached\n", &idle->remote,
			      own ? "_per_address" : "");
	idle->displaced = true;
	nr_displaced++;
	iwarp_signal(idle, IWARP_EVENT_EVICT);
	return true;
}

static int admit(struct iwarp_conn *conn)
{
	struct iwarp_origin *origin = origin_get(conn);
	bool full = nr_admitted >= READ_ONCE(max_connections);
	bool origin_full;

	if (!origin)
		return -ENOMEM;
	origin_full = origin->nr_conns > READ_ONCE(max_connections_per_address);
	if (!(full || origin_full) || displace_idle(origin, origin_full)) {
		conn->origin = origin;
		conn->account = &origin->account;
		nr_admitted++;
		return 0;
	}

	origin_put(origin);
	pr_notice_ratelimited("refusing %pISpc: max_connections%s reached\n", &conn->remote,
			      full ? "" : "_per_address");
	if (nr_surplus == MAX_SURPLUS)
		return -EBUSY;
	conn->surplus = true;
	nr_surplus++;
	return 0;
}

unsigned int iwarp_census_limit(void)
{
	return READ_ONCE(max_connections);
}

int iwarp_census_add(struct iwarp_conn *conn, bool incoming)
{
	int err;

	guard(mutex)(&census_lock);
	conn->account = &outgoing;
	err = incoming ? admit(conn) : 0;
	if (!err)
		list_add(&conn->census_link, &conns);
	return err;
}

void iwarp_census_remove(struct iwarp_conn *conn)
{
	guard(mutex)(&census_lock);
	list_del(&conn->census_link);
	nr_surplus -= conn->surplus;
	wake_up_all(&socket_gone);
}

/* A connection counts until it is freed, or a peer could pile up ones that wait for storage. */
void iwarp_census_forget(struct iwarp_conn *conn)
{
	if (!conn->origin)
		return;
	guard(mutex)(&census_lock);
	origin_put(conn->origin);
	nr_admitted--;
	nr_displaced -= conn->displaced;
}

/* Returns whether @net had any. */
static bool evict_conns(const struct net *net)
{
	struct iwarp_conn *conn;
	bool found = false;

	guard(mutex)(&census_lock);
	list_for_each_entry(conn, &conns, census_link) {
		if (conn->net != net)
			continue;
		iwarp_signal(conn, IWARP_EVENT_EVICT);
		found = true;
	}
	return found;
}

/* An evicted connection gives up its socket at once, even if its storage is stuck. */
static void empty_namespace(struct net *net)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&socket_gone, &wait);
	while (evict_conns(net))
		wait_woken(&wait, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&socket_gone, &wait);
}

static struct pernet_operations census_net_ops = {
	.pre_exit = empty_namespace,
};

int iwarp_census_init(void)
{
	if (!max_connections)
		max_connections = min(totalram_pages() / DIV_ROUND_UP(RAM_PER_CONNECTION, PAGE_SIZE),
				      DEFAULT_MAX_CONNECTIONS);
	if (!max_connections_per_address)
		max_connections_per_address = max(max_connections / 4,
						  min(max_connections - max_connections / 8,
						      AMPLE_FOR_ADDRESS));
	return register_pernet_subsys(&census_net_ops);
}

/* This empties every namespace. */
void iwarp_census_exit(void)
{
	unregister_pernet_subsys(&census_net_ops);
}
