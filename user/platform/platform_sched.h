/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tasks, time, waiting and work.
 *
 * All tasks are fibers of the one thread that calls into the runtime. They switch only when one
 * waits or passes a preemption point, and the clock is virtual: it jumps whenever all of them
 * wait. So a run is a function of its seed.
 */
#ifndef FLASHNET_PLATFORM_SCHED_H
#define FLASHNET_PLATFORM_SCHED_H

#include <time.h>

#include "platform_containers.h"

/* For programs and tests; the kernel has nothing like these. */

struct platform_chaos {
	u32 preempt_one_in;		/* preemption points that switch tasks; 0: none */
	u32 fail_allocation_one_in;	/* allocations that fail where they may; 0: none */
};

extern struct platform_chaos platform_chaos;
extern bool platform_quiet;		/* drop log lines */

/* Until this is called, random numbers come from the system. */
void platform_seed(u64 seed);
bool platform_one_in(u32 n);

/* @run starts once the caller waits. */
void platform_spawn(void (*run)(void *arg), void *arg);
void platform_preempt(void);

/* Prints the stack of every task, and aborts. */
void platform_panic(const char *format, ...) __printf(1, 2) __noreturn;

#define platform_assert(test) \
	((test) ? (void)0 : platform_panic("%s:%d: %s is false", __FILE__, __LINE__, #test))

/* Logging */

void platform_log(const char *format, ...) __printf(1, 2);

#define pr_err			platform_log
#define pr_warn			platform_log
#define pr_info			platform_log
#define pr_err_ratelimited	platform_log
#define pr_warn_ratelimited	platform_log

#define WARN_ON_ONCE(test)	({ platform_assert(!(test)); false; })

/* Random numbers */

u64 get_random_u64(void);
void get_random_bytes(void *to, size_t len);

#define get_random_u32()		((u32)get_random_u64())
#define get_random_u32_below(limit)	((u32)(get_random_u64() % (limit)))

/* Time */

#define HZ		1000
#define NSEC_PER_USEC	1000L
#define NSEC_PER_MSEC	1000000L
#define NSEC_PER_SEC	1000000000L

struct timespec64 {
	s64 tv_sec;
	long tv_nsec;
};

u64 ktime_get_ns(void);

#define jiffies			((unsigned long)(ktime_get_ns() / NSEC_PER_MSEC))
#define msecs_to_jiffies(ms)	((unsigned long)(ms))
#define time_after(a, b)	((long)((b) - (a)) < 0)
#define time_before(a, b)	time_after(b, a)

struct platform_timer {
	struct list_head link;	/* empty unless it is running */
	u64 expires;
	void (*expire)(struct platform_timer *timer);
};

void platform_timer_start(struct platform_timer *timer, u64 delay_ns);
void platform_sleep(u64 ns);

#define msleep(ms)		platform_sleep((u64)(ms) * NSEC_PER_MSEC)
#define fsleep(us)		platform_sleep((u64)(us) * NSEC_PER_USEC)
#define usleep_range(us, max)	fsleep(us)
#define cpu_relax()		fsleep(10)	/* or a loop that spins would stop the clock */

/* Waiting */

/* All but @plug is the scheduler's own. */
struct task_struct {
	void *registers[5];		/* swapcontext() would make a system call at every switch */
	struct ucontext_t *start;	/* until it has run */
	const void *stack;
	size_t stack_size;
	void (*run)(void *arg);		/* NULL while it is idle */
	void *arg;
	struct list_head all;
	struct list_head link;		/* in runnable or idle */
	struct hlist_node waiting;
	struct platform_timer timeout;
	struct blk_plug *plug;
};

extern struct task_struct *current;
extern unsigned int platform_atomic_depth;	/* spinlocks, RCU sections and interrupts */

#define fatal_signal_pending(task)	false
#define might_sleep()		platform_assert(!platform_atomic_depth)
#define cond_resched()		(might_sleep(), platform_preempt())
#define preempt_disable()	((void)platform_atomic_depth++)
#define preempt_enable()	((void)platform_atomic_depth--, platform_preempt())

typedef struct wait_queue_head {
	struct hlist_head tasks;
} wait_queue_head_t;

/* Sleeps until @queue is woken, or until the clock reaches @deadline. */
void platform_wait(wait_queue_head_t *queue, u64 deadline);
void wake_up_all(wait_queue_head_t *queue);

#define init_waitqueue_head(queue)	INIT_HLIST_HEAD(&(queue)->tasks)
#define waitqueue_active(queue)		(!hlist_empty(&(queue)->tasks))

#define wait_event(queue, condition)				\
	do {							\
		cond_resched();					\
		while (!(condition))				\
			platform_wait(&(queue), U64_MAX);	\
	} while (0)

#define wait_event_timeout(queue, condition, timeout)				\
({										\
	u64 deadline_ = ktime_get_ns() + (u64)(timeout) * NSEC_PER_MSEC;	\
	bool met_;								\
										\
	cond_resched();								\
	while (met_ = (condition), !met_ && ktime_get_ns() < deadline_)		\
		platform_wait(&(queue), deadline_);				\
	(long)met_;								\
})

/* Work */

#define WQ_UNBOUND	0
#define WQ_MEM_RECLAIM	0

struct workqueue_struct;

struct work_struct {
	void (*func)(struct work_struct *work);
	struct list_head link;			/* in @queue, while it waits to run */
	struct workqueue_struct *queue;
	bool pending;				/* queued or delayed */
	bool cancelling;
};

struct delayed_work {
	struct work_struct work;
	struct platform_timer timer;
};

void INIT_WORK(struct work_struct *work, void (*func)(struct work_struct *work));
void INIT_DELAYED_WORK(struct delayed_work *delayed, void (*func)(struct work_struct *work));

#define to_delayed_work(item)	container_of(item, struct delayed_work, work)

struct workqueue_struct *alloc_workqueue(const char *name, unsigned int flags, int max_active, ...);
void flush_workqueue(struct workqueue_struct *queue);
void destroy_workqueue(struct workqueue_struct *queue);
bool queue_work(struct workqueue_struct *queue, struct work_struct *work);
bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			unsigned long delay);
bool flush_work(struct work_struct *work);
bool cancel_work_sync(struct work_struct *work);
bool cancel_delayed_work_sync(struct delayed_work *delayed);

#endif /* FLASHNET_PLATFORM_SCHED_H */
