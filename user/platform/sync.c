// SPDX-License-Identifier: GPL-2.0-only
/* Sleeping locks, completions and RCU callbacks. */
#include "platform.h"

static struct rcu_head *rcu_callbacks;

bool down_read_trylock(struct rw_semaphore *lock)
{
	if (lock->state.owner || lock->waiting_writers)
		return false;
	lock->state.readers++;
	return true;
}

bool down_write_trylock(struct rw_semaphore *lock)
{
	if (lock->state.owner || lock->state.readers)
		return false;
	lock->state.owner = current;
	return true;
}

void down_read(struct rw_semaphore *lock)
{
	platform_assert(lock->state.owner != current);
	wait_event(lock->released, down_read_trylock(lock));
}

struct lock_waiter {
	struct lock_waiter *next;
	struct completion turn;
};

/* The kernel's locks starve nobody, so times that are measured here must not come from that. */
static void down_write_in_turn(struct rw_semaphore *lock)
{
	struct lock_waiter self = {}, *previous = lock->last_waiter;

	lock->last_waiter = &self;
	if (previous) {
		previous->next = &self;
		wait_for_completion(&self.turn);
	}
	wait_event(lock->released, down_write_trylock(lock));
	if (self.next)
		complete(&self.next->turn);
	else
		lock->last_waiter = NULL;
}

void down_write(struct rw_semaphore *lock)
{
	platform_assert(lock->state.owner != current);
	lock->waiting_writers++;
	if (platform_chaos.preempt_one_in)
		wait_event(lock->released, down_write_trylock(lock));
	else
		down_write_in_turn(lock);
	lock->waiting_writers--;
}

void up_read(struct rw_semaphore *lock)
{
	platform_assert(lock->state.readers);
	if (!--lock->state.readers)
		wake_up_all(&lock->released);
	platform_preempt();
}

void up_write(struct rw_semaphore *lock)
{
	lockdep_assert_held_write(lock);
	lock->state.owner = NULL;
	wake_up_all(&lock->released);
	platform_preempt();
}

void complete(struct completion *event)
{
	event->done++;
	wake_up_all(&event->waiters);
	platform_preempt();
}

void wait_for_completion(struct completion *event)
{
	wait_event(event->waiters, event->done);
	event->done--;
}

static void run_rcu_callbacks(void *unused)
{
	preempt_disable();
	while (rcu_callbacks) {
		struct rcu_head *head = rcu_callbacks;

		rcu_callbacks = head->next;
		head->func(head);
	}
	preempt_enable();
}

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head))
{
	if (!rcu_callbacks)
		platform_spawn(run_rcu_callbacks, NULL);
	*head = (struct rcu_head){ rcu_callbacks, func };
	rcu_callbacks = head;
}

void rcu_barrier(void)
{
	might_sleep();
	run_rcu_callbacks(NULL);
}

/* Readers of both kinds are waited for, since another caller may have switched them meanwhile. */
void synchronize_srcu(struct srcu_struct *srcu)
{
	for (int old = 0; old < 2; old++) {
		while (srcu->readers[old]) {
			srcu->index = !old;
			msleep(1);
		}
	}
}
