// SPDX-License-Identifier: GPL-2.0-only
/* A worker's thread, which gives its connections turns until none has events. */
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>
#include <net/busy_poll.h>
#include <uapi/linux/sched/types.h>

#include "host.h"

/* So many connections take their turns together, and submit their reads under one plug. */
#define GROUP_SIZE		32
#define IDLE_TIME		HZ
#define SATURATED_PERCENT	75

/*
 * A short scheduler slice lets a worker preempt a program that spins on its completion
 * queue. It does not give the worker more CPU time.
 */
#define SLICE_NS	(200 * NSEC_PER_USEC)

static unsigned int poll_us;
module_param(poll_us, uint, 0644);
MODULE_PARM_DESC(poll_us, "Microseconds that an idle worker polls before it sleeps (default: 0)");

/* Returns the rest of the list. */
static struct llist_node *run_group(struct llist_node *node)
{
	struct iwarp_conn *group[GROUP_SIZE];
	u64 now_ns = ktime_get_ns();
	struct blk_plug plug;
	unsigned int nr = 0;

	blk_start_plug(&plug);
	do {
		struct iwarp_conn *conn = llist_entry(node, struct iwarp_conn, run_link);

		/* Once its turn has begun, a signal may link the connection anew. */
		node = node->next;
		if (unlikely(atomic_read(&conn->events) & IWARP_EVENT_MOVE) &&
		    iwarp_worker_hand_on(conn))
			continue;
		group[nr++] = conn;
		iwarp_turn_begin(conn, now_ns);
	} while (node && nr < GROUP_SIZE);
	blk_finish_plug(&plug);

	now_ns = ktime_get_ns();
	for (unsigned int i = 0; i < nr; i++) {
		if (unlikely(iwarp_turn_end(group[i], now_ns))) {
			iwarp_worker_leave(group[i]);
			iwarp_conn_free(group[i]);
		}
	}
	return node;
}

static void idle_timer_fired(struct timer_list *timer)
{
	struct iwarp_worker *worker = container_of(timer, struct iwarp_worker, idle_timer);

	WRITE_ONCE(worker->idle_check_due, true);
	wake_up_process(worker->task);
}

static void measure_load(struct iwarp_worker *worker)
{
	u64 now_ns = ktime_get_ns(), runtime_ns = READ_ONCE(current->se.sum_exec_runtime);
	u64 limit_ns = (now_ns - worker->checked_ns) / 100 * SATURATED_PERCENT;

	WRITE_ONCE(worker->saturated, worker->busy && runtime_ns - worker->runtime_ns > limit_ns);
	worker->checked_ns = now_ns;
	worker->runtime_ns = runtime_ns;
}

static void check_idle(struct iwarp_worker *worker)
{
	WRITE_ONCE(worker->idle_check_due, false);
	measure_load(worker);
	if (worker->busy) {
		mod_timer(&worker->idle_timer, jiffies + IDLE_TIME);
		/* A cpuset partition can become an isolated one without moving any thread. */
		iwarp_cpus_review_soon();
	} else {
		iwarp_buffers_drain(&worker->buffers);
	}
	worker->busy = false;
}

/* Polling gives way to any other task, which may be the very one that a connection waits for. */
static void poll_for_events(struct iwarp_worker *worker)
{
	u64 end_ns = local_clock() + (u64)READ_ONCE(poll_us) * NSEC_PER_USEC;

	while (llist_empty(&worker->runnable) && !need_resched() && single_task_running() &&
	       local_clock() < end_ns) {
#ifdef CONFIG_NET_RX_BUSY_POLL
		if (worker->napi_id >= MIN_NAPI_ID)
			napi_busy_loop(worker->napi_id, NULL, NULL, false, BUSY_POLL_BUDGET);
#endif
		cpu_relax();
	}
}

/* Returns false once the thread is to end: no connection is left by then. */
static bool await_events(struct iwarp_worker *worker)
{
	if (unlikely(READ_ONCE(poll_us)) && worker->busy)
		poll_for_events(worker);

	set_current_state(TASK_IDLE);
	if (llist_empty(&worker->runnable) && !READ_ONCE(worker->idle_check_due)) {
		if (unlikely(kthread_should_stop())) {
			__set_current_state(TASK_RUNNING);
			return false;
		}
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return true;
}

/* A thread that has been moved off its CPU is a sign that the CPUs were partitioned anew. */
static void notice_migration(struct iwarp_worker *worker)
{
	int cpu = raw_smp_processor_id();

	if (likely(cpu == worker->last_cpu))
		return;
	if (worker->last_cpu == worker->cpu)
		iwarp_cpus_review_soon();
	worker->last_cpu = cpu;
}

static void become_busy(struct iwarp_worker *worker)
{
	/* The time that it was idle is no part of its next load. */
	if (!timer_pending(&worker->idle_timer) && !READ_ONCE(worker->idle_check_due))
		measure_load(worker);
	worker->busy = true;
	timer_reduce(&worker->idle_timer, jiffies + IDLE_TIME);
}

static int worker_run(void *data)
{
	struct iwarp_worker *worker = data;

	complete(&worker->started);
	do {
		struct llist_node *node = llist_reverse_order(llist_del_all(&worker->runnable));

		notice_migration(worker);
		if (node && unlikely(!worker->busy))
			become_busy(worker);
		worker->polls = READ_ONCE(poll_us) && node && !node->next;
		while (node) {
			node = run_group(node);
			cond_resched();
		}
		if (unlikely(READ_ONCE(worker->idle_check_due)))
			check_idle(worker);
	} while (!llist_empty(&worker->runnable) || await_events(worker));

	timer_shutdown_sync(&worker->idle_timer);
	iwarp_buffers_drain(&worker->buffers);
	return 0;
}

/*
 * The thread runs when this returns, and the caller then sets its affinity. It starts on any of
 * the @usable CPUs, since a real-time task may be hogging its own.
 */
struct iwarp_worker *iwarp_worker_start(int cpu, const struct cpumask *usable)
{
	const struct sched_attr policy = { .sched_runtime = SLICE_NS };
	struct iwarp_worker *worker;
	struct task_struct *task;

	worker = kvzalloc_node(sizeof(*worker), GFP_KERNEL, cpu_to_node(cpu));
	if (!worker)
		return ERR_PTR(-ENOMEM);
	task = kthread_create_on_node(worker_run, worker, cpu_to_node(cpu), "flashnet/%d", cpu);
	if (IS_ERR(task)) {
		kvfree(worker);
		return ERR_CAST(task);
	}
	worker->task = get_task_struct(task);
	worker->cpu = cpu;
	worker->last_cpu = cpu;
	init_completion(&worker->started);
	timer_setup(&worker->idle_timer, idle_timer_fired, 0);

	sched_setattr_nocheck(task, &policy);
	/* This holds only for the first wake-up: newer kernels then give it its whole node. */
	set_cpus_allowed_ptr(task, usable);
	wake_up_process(task);
	wait_for_completion(&worker->started);
	return worker;
}

/* No connection may be left. */
void iwarp_worker_stop(struct iwarp_worker *worker)
{
	kthread_stop(worker->task);
}

void iwarp_worker_free(struct iwarp_worker *worker)
{
	put_task_struct(worker->task);
	kvfree(worker);
}
