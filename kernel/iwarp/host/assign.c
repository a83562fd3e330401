// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which worker has a connection. The best is the one on the CPU that receives its packets, whose
 * cache holds them, and then one on the nearest NUMA node. But an overloaded worker costs more than
 * a distant one. So a worker is passed over if it has more than its share of the connections, and
 * is a last resort while it has no CPU time to spare.
 */
#include <linux/topology.h>

#include "host.h"

/* A worker's share is what the emptiest one has, and this fraction more. */
#define SHARE_SLACK	4

/* What speaks against a worker, the weightiest first. */
struct drawbacks {
	bool saturated;
	unsigned int distance;
	unsigned int nr_conns;
};

/* cpus.c sets an entry before it names that CPU to iwarp_assign_to(), and never changes it. */
DEFINE_PER_CPU(struct iwarp_worker *, iwarp_workers);

/* Guards the next two, and each worker's count of connections. */
static DEFINE_MUTEX(assign_lock);
static struct cpumask open_cpus;	/* whose workers take connections */
static LIST_HEAD(all_conns);
static DECLARE_WAIT_QUEUE_HEAD(none_left);

/* Negative if it is not known. */
static int incoming_cpu(const struct iwarp_conn *conn)
{
	return conn->socket ? READ_ONCE(conn->socket->sk->sk_incoming_cpu) : -1;
}

static unsigned int distance(int incoming, int cpu)
{
	if (incoming < 0 || incoming == cpu || cpu_to_node(incoming) == NUMA_NO_NODE)
		return 0;
	return node_distance(cpu_to_node(incoming), cpu_to_node(cpu));
}

static int compare(const struct drawbacks *a, const struct drawbacks *b)
{
	if (a->saturated != b->saturated)
		return a->saturated ? 1 : -1;
	if (a->distance != b->distance)
		return a->distance > b->distance ? 1 : -1;
	return (int)(a->nr_conns - b->nr_conns);
}

static unsigned int fair_share(void)
{
	unsigned int fewest = UINT_MAX;
	int cpu;

	for_each_cpu(cpu, &open_cpus)
		fewest = min(fewest, per_cpu(iwarp_workers, cpu)->nr_conns);
	return fewest + fewest / SHARE_SLACK;
}

/* No worker counts @conn at this point. Of equals, the one that has had it so far wins. */
static struct iwarp_worker *choose_worker(const struct iwarp_conn *conn)
{
	int incoming = incoming_cpu(conn), cpu;
	unsigned int share = fair_share();
	struct iwarp_worker *best = NULL;
	struct drawbacks least = {};

	for_each_cpu(cpu, &open_cpus) {
		struct iwarp_worker *worker = per_cpu(iwarp_workers, cpu);
		struct drawbacks its = {
			.saturated = READ_ONCE(worker->saturated),
			.distance = distance(incoming, cpu),
			.nr_conns = worker->nr_conns,
		};
		int order = best ? compare(&its, &least) : -1;

		if (its.nr_conns <= share && (order < 0 || (!order && worker == conn->worker))) {
			best = worker;
			least = its;
		}
	}
	return best;
}

static void assign(struct iwarp_conn *conn)
{
	lockdep_assert_held(&assign_lock);
	WRITE_ONCE(conn->worker, choose_worker(conn));
	conn->worker->nr_conns++;
}

/* Gives a new connection its worker. IWARP_EVENT_QUEUED must be set. */
void iwarp_worker_join(struct iwarp_conn *conn)
{
	/* A CPU may have become isolated, or ceased to be. If so, the connection moves again. */
	iwarp_cpus_review_soon();

	guard(mutex)(&assign_lock);
	assign(conn);
	list_add_tail(&conn->assigned, &all_conns);
}

/*
 * For a worker that has taken @conn off its list, and has not begun the turn: nobody else can queue
 * the connection then. Returns true if it has gone to another worker, with all its events.
 */
bool iwarp_worker_hand_on(struct iwarp_conn *conn)
{
	struct iwarp_worker *old = conn->worker;

	scoped_guard(mutex, &assign_lock) {
		atomic_andnot(IWARP_EVENT_MOVE, &conn->events);
		old->nr_conns--;
		assign(conn);
	}
	if (conn->worker == old)
		return false;
	if (conn->stream)
		conn->stream->buffers = &conn->worker->buffers;
	iwarp_conn_enqueue(conn);
	return true;
}

void iwarp_worker_leave(struct iwarp_conn *conn)
{
	guard(mutex)(&assign_lock);
	conn->worker->nr_conns--;
	list_del(&conn->assigned);
	if (list_empty(&all_conns))
		wake_up(&none_left);
}

/* From now on, only the workers of @cpus take connections. All choose anew, which spreads them. */
void iwarp_assign_to(const struct cpumask *cpus)
{
	struct iwarp_conn *conn;

	guard(mutex)(&assign_lock);
	cpumask_copy(&open_cpus, cpus);
	list_for_each_entry(conn, &all_conns, assigned) {
		iwarp_signal(conn, IWARP_EVENT_MOVE);
		cond_resched();
	}
}

/* Waits until the last connection has left. */
void iwarp_assign_await_none(void)
{
	wait_event(none_left, list_empty(&all_conns));
}
