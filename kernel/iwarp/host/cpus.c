// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a worker on each usable CPU, which is one that is online and not isolated.
 *
 * A worker whose CPU ceases to be usable retires: it moves to the other CPUs, hands its connections
 * on, and sleeps until its own is back. Its thread lasts as long as the module, so a late wake-up
 * is harmless, and hotplug never waits for a worker.
 *
 * The threads are not bound with kthread_bind(), because then the kernel would leave them on a CPU
 * that joins an isolated cpuset partition, of which it tells no module. In return, it widens their
 * affinity when partitions change, and newer kernels also do when any CPU comes online. Each review
 * repairs that.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/sched/isolation.h>

#include "host.h"

#define NO_CPU	(-1)

/* Guards the masks and the starting of workers. It follows the hotplug lock. */
static DEFINE_MUTEX(cpus_lock);
static struct cpumask usable;
static struct cpumask staffed;		/* the usable CPUs that have a worker */
static struct cpumask scratch;

static enum cpuhp_state hotplug_state;
struct workqueue_struct *iwarp_cpus_queue;

static bool is_isolated(int cpu)
{
	guard(rcu)();
	/* In newer kernels, cpu_is_isolated() leaves nohz_full out. */
	return cpu_is_isolated(cpu) || !housekeeping_cpu(cpu, HK_TYPE_TICK);
}

/* Returns whether they have changed. */
static bool find_usable(int leaving)
{
	int cpu, last_resort = 0;

	cpumask_clear(&scratch);
	for_each_online_cpu(cpu) {
		if (cpu == leaving)
			continue;
		if (is_isolated(cpu))
			last_resort = cpu;
		else
			__cpumask_set_cpu(cpu, &scratch);
	}
	if (cpumask_empty(&scratch)) {
		pr_warn_once("all online CPUs are isolated, so one of them gets a worker\n");
		__cpumask_set_cpu(last_resort, &scratch);
	}
	if (cpumask_equal(&scratch, &usable))
		return false;
	cpumask_copy(&usable, &scratch);
	return true;
}

static void start_worker(int cpu)
{
	struct iwarp_worker *worker = iwarp_worker_start(cpu, &usable);

	if (IS_ERR(worker))
		pr_warn_ratelimited("cannot start a worker for CPU %d: %pe\n", cpu, worker);
	else
		per_cpu(iwarp_workers, cpu) = worker;
}

/* A worker that taskset or a partition has moved off its CPU stays away, but on usable ones. */
static void set_affinity(struct iwarp_worker *worker)
{
	const struct cpumask *allowed = &worker->task->cpus_mask;
	int cpu = worker->cpu;

	if (cpumask_test_cpu(cpu, &usable) &&
	    (cpumask_test_cpu(cpu, allowed) || !cpumask_test_cpu(cpu, &staffed)))
		cpumask_copy(&scratch, cpumask_of(cpu));
	else if (!cpumask_and(&scratch, allowed, &usable))
		cpumask_copy(&scratch, &usable);

	if (!cpumask_equal(&scratch, allowed))
		set_cpus_allowed_ptr(worker->task, &scratch);
}

static void staff_usable(void)
{
	int cpu;

	lockdep_assert_held(&cpus_lock);
	for_each_possible_cpu(cpu) {
		if (cpumask_test_cpu(cpu, &usable) && !per_cpu(iwarp_workers, cpu))
			start_worker(cpu);
		if (per_cpu(iwarp_workers, cpu))
			set_affinity(per_cpu(iwarp_workers, cpu));
	}

	cpumask_clear(&scratch);
	for_each_cpu(cpu, &usable)
		if (per_cpu(iwarp_workers, cpu))
			__cpumask_set_cpu(cpu, &scratch);
	/* If no new worker could start, the old ones carry on, away from their CPUs. */
	if (cpumask_empty(&scratch) || cpumask_equal(&scratch, &staffed))
		return;
	cpumask_copy(&staffed, &scratch);
	iwarp_assign_to(&staffed);
}

/* Needs the hotplug lock. The CPU that is @leaving still counts as online. */
static void review(int leaving)
{
	guard(mutex)(&cpus_lock);
	find_usable(leaving);
	/* No lock that a module can take keeps partitions from changing meanwhile. */
	do {
		staff_usable();
	} while (find_usable(leaving));
}

static void run_review(struct work_struct *work)
{
	cpus_read_lock();
	review(NO_CPU);
	cpus_read_unlock();
}

DECLARE_WORK(iwarp_cpus_review, run_review);

static int cpu_arrived(unsigned int cpu)
{
	review(NO_CPU);
	return 0;
}

static int cpu_leaves(unsigned int cpu)
{
	review(cpu);
	return 0;
}

static void stop_workers(void)
{
	int cpu;

	disable_work_sync(&iwarp_cpus_review);
	for_each_possible_cpu(cpu)
		if (per_cpu(iwarp_workers, cpu))
			iwarp_worker_stop(per_cpu(iwarp_workers, cpu));

	/* An interrupt that queued the very last turn may still be waking its worker. */
	synchronize_rcu();
	for_each_possible_cpu(cpu)
		if (per_cpu(iwarp_workers, cpu))
			iwarp_worker_free(per_cpu(iwarp_workers, cpu));
}

static int start_workers(void)
{
	int state = -ENOMEM;

	cpus_read_lock();
	review(NO_CPU);
	if (!cpumask_empty(&staffed))
		state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "flashnet:online",
							     cpu_arrived, cpu_leaves);
	cpus_read_unlock();
	if (state < 0) {
		stop_workers();
		return state;
	}
	hotplug_state = state;
	return 0;
}

int iwarp_workers_init(void)
{
	int err = iwarp_buffers_init();

	if (err)
		return err;
	iwarp_cpus_queue = alloc_workqueue("flashnet-cpus", WQ_UNBOUND, 0);
	if (!iwarp_cpus_queue) {
		err = -ENOMEM;
		goto exit_buffers;
	}
	err = start_workers();
	if (!err)
		return 0;

	destroy_workqueue(iwarp_cpus_queue);
exit_buffers:
	iwarp_buffers_exit();
	return err;
}

void iwarp_workers_exit(void)
{
	/* For as long as there is a connection, it may move to any worker. */
	iwarp_assign_await_none();
	cpuhp_remove_state_nocalls(hotplug_state);
	stop_workers();
	destroy_workqueue(iwarp_cpus_queue);
	iwarp_buffers_exit();
}
