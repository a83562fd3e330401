// SPDX-License-Identifier: GPL-2.0-only
/* One thread for each CPU, which gives its connections turns until none has events. */
#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <net/busy_poll.h>
#include <uapi/linux/sched/types.h>

#include "host.h"

/* So many connections take their turns together, and submit their reads under one plug. */
#define GROUP_SIZE	32
#define IDLE_TIME	HZ

/*
 * A short scheduler slice lets a worker preempt a program that spins on its completion
 * queue. It does not give the worker more CPU time.
 */
#define SLICE_NS	(200 * NSEC_PER_USEC)

static unsigned int poll_us;
module_param(poll_us, uint, 0644);
MODULE_PARM_DESC(poll_us, "Microseconds that an idle worker polls before it sleeps (default: 0)");

static struct iwarp_worker **workers;
static unsigned int nr_workers;

/* Returns the rest of the list. */
static struct llist_node *run_group(struct llist_node *node)
{
	struct iwarp_conn *group[GROUP_SIZE];
	u64 now_ns = ktime_get_ns();
	struct blk_plug plug;
	unsigned int nr = 0;

	blk_start_plug(&plug);
	do {
		/* Once its turn has begun, a signal may link the connection anew. */
		group[nr] = llist_entry(node, struct iwarp_conn, run_link);
		node = node->next;
		iwarp_turn_begin(group[nr++], now_ns);
	} while (node && nr < GROUP_SIZE);
	blk_finish_plug(&plug);

	now_ns = ktime_get_ns();
	for (unsigned int i = 0; i < nr; i++) {
		if (unlikely(iwarp_turn_end(group[i], now_ns))) {
			iwarp_worker_leave(group[i]->worker);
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

static void check_idle(struct iwarp_worker *worker)
{
	WRITE_ONCE(worker->idle_check_due, false);
	if (worker->busy)
		mod_timer(&worker->idle_timer, jiffies + IDLE_TIME);
	else
		iwarp_buffers_drain(&worker->buffers);
	worker->busy = false;
}

static void poll_for_events(struct iwarp_worker *worker)
{
	u64 end_ns = local_clock() + (u64)READ_ONCE(poll_us) * NSEC_PER_USEC;

	while (llist_empty(&worker->runnable) && !need_resched() && local_clock() < end_ns) {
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
		if (unlikely(!atomic_read(&worker->nr_conns) && kthread_should_stop())) {
			__set_current_state(TASK_RUNNING);
			return false;
		}
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return true;
}

static int worker_run(void *data)
{
	struct iwarp_worker *worker = data;

	do {
		struct llist_node *node = llist_reverse_order(llist_del_all(&worker->runnable));

		if (node && unlikely(!worker->busy)) {
			worker->busy = true;
			timer_reduce(&worker->idle_timer, jiffies + IDLE_TIME);
		}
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

/* Picks the worker with the fewest connections, and counts one more. */
struct iwarp_worker *iwarp_worker_join(void)
{
	struct iwarp_worker *best = workers[0];

	for (unsigned int i = 1; i < nr_workers; i++)
		if (atomic_read(&workers[i]->nr_conns) < atomic_read(&best->nr_conns))
			best = workers[i];
	atomic_inc(&best->nr_conns);
	return best;
}

void iwarp_worker_leave(struct iwarp_worker *worker)
{
	atomic_dec(&worker->nr_conns);
}

/* The affinity is an ordinary one, which taskset can change, and CPU hotplug can break. */
static int worker_start(int cpu)
{
	const struct sched_attr policy = { .sched_runtime = SLICE_NS };
	struct iwarp_worker *worker;
	struct task_struct *task;

	worker = kvzalloc_node(sizeof(*worker), GFP_KERNEL, cpu_to_node(cpu));
	if (!worker)
		return -ENOMEM;
	task = kthread_create_on_node(worker_run, worker, cpu_to_node(cpu), "flashnet/%d", cpu);
	if (IS_ERR(task)) {
		kvfree(worker);
		return PTR_ERR(task);
	}
	worker->task = get_task_struct(task);
	worker->cpu = cpu;
	timer_setup(&worker->idle_timer, idle_timer_fired, 0);
	workers[nr_workers++] = worker;

	sched_setattr_nocheck(task, &policy);
	wake_up_process(task);
	set_cpus_allowed_ptr(task, cpumask_of(cpu));
	return 0;
}

static void workers_stop(void)
{
	for (unsigned int i = 0; i < nr_workers; i++)
		kthread_stop(workers[i]->task);

	/* An interrupt that queued the very last turn may still be waking its worker. */
	synchronize_rcu();
	for (unsigned int i = 0; i < nr_workers; i++) {
		put_task_struct(workers[i]->task);
		kvfree(workers[i]);
	}
	kfree(workers);
}

int iwarp_workers_init(void)
{
	int cpu, err = 0;

	workers = kcalloc(nr_cpu_ids, sizeof(*workers), GFP_KERNEL);
	if (!workers)
		return -ENOMEM;
	for_each_online_cpu(cpu)
		err = err ?: worker_start(cpu);
	err = err ?: iwarp_buffers_init();
	if (err)
		workers_stop();
	return err;
}

void iwarp_workers_exit(void)
{
	workers_stop();
	iwarp_buffers_exit();
}
