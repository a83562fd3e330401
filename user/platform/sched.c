// SPDX-License-Identifier: GPL-2.0-only
/* Fibers, and the virtual clock. */
#include <execinfo.h>
#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "platform.h"

#define STACK_SIZE	SZ_256K
#define GUARD_SIZE	SZ_64K
#define STEP_NS		200		/* what a switch costs, so that timers fire under load */

#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __sanitizer_print_stack_trace

static struct task_struct main_task;
static struct task_struct *previous;
static struct task_struct *panicking;
static LIST_HEAD(tasks);
static LIST_HEAD(runnable);
static LIST_HEAD(idle);
static LIST_HEAD(timers);		/* soonest first */
static u64 now = NSEC_PER_SEC;

struct task_struct *current = &main_task;
struct platform_chaos platform_chaos;
unsigned int platform_atomic_depth;

u64 ktime_get_ns(void)
{
	return now;
}

void platform_timer_start(struct platform_timer *timer, u64 delay_ns)
{
	struct list_head *after;

	list_del(&timer->link);
	timer->expires = now + delay_ns;
	for (after = timers.prev; after != &timers; after = after->prev)
		if (list_entry(after, struct platform_timer, link)->expires <= timer->expires)
			break;
	list_add(&timer->link, after);
}

/* Runs the timers that are due. While no task can run, the clock jumps from one to the next. */
static void advance_clock(void)
{
	now += STEP_NS;
	while (!list_empty(&timers)) {
		struct platform_timer *timer = list_first_entry(&timers, typeof(*timer), link);

		if (timer->expires > now && !list_empty(&runnable))
			break;
		now = max(now, timer->expires);
		list_del_init(&timer->link);
		platform_atomic_depth++;
		timer->expire(timer);
		platform_atomic_depth--;
	}
}

static void make_runnable(struct task_struct *task)
{
	if (platform_chaos.preempt_one_in && platform_one_in(2))
		list_add(&task->link, &runnable);
	else
		list_add_tail(&task->link, &runnable);
}

static void wake_task(struct task_struct *task)
{
	hlist_del(&task->waiting);
	list_del_init(&task->timeout.link);
	make_runnable(task);
}

static void task_timed_out(struct platform_timer *timer)
{
	wake_task(container_of(timer, struct task_struct, timeout));
}

static void finish_switch(void *fake_stack)
{
	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(fake_stack, &previous->stack,
						&previous->stack_size);
}

static noinline __attribute__((no_sanitize_address)) void resume(struct task_struct *task)
{
	if (task->start)
		setcontext(task->start);
	__builtin_longjmp(task->registers, 1);
}

static void print_stack(void)
{
	void *frames[32];

	fprintf(stderr, "task %p:\n", (void *)current);
	if (__sanitizer_print_stack_trace)
		__sanitizer_print_stack_trace();
	else
		backtrace_symbols_fd(frames, backtrace(frames, ARRAY_SIZE(frames)), STDERR_FILENO);
}

static noinline void switch_to(struct task_struct *next)
{
	void *fake_stack = NULL;

	if (next == current)
		return;
	previous = current;
	current = next;
	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(&fake_stack, next->stack, next->stack_size);
	if (!__builtin_setjmp(previous->registers))
		resume(next);
	finish_switch(fake_stack);

	if (panicking && panicking != current) {
		print_stack();
		switch_to(panicking);
	}
}

void platform_panic(const char *format, ...)
{
	struct task_struct *task;
	va_list args;

	fflush(stdout);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);

	panicking = current;
	print_stack();
	switch_to(&main_task);
	list_for_each_entry(task, &tasks, all)
		if (task->run && !task->start)
			switch_to(task);
	abort();
}

static void schedule(void)
{
	struct task_struct *next;

	advance_clock();
	if (list_empty(&runnable))
		platform_panic("deadlock: every task is waiting");
	next = list_first_entry(&runnable, struct task_struct, link);
	list_del(&next->link);
	switch_to(next);
}

void platform_preempt(void)
{
	if (platform_atomic_depth || !platform_one_in(platform_chaos.preempt_one_in))
		return;
	list_add_tail(&current->link, &runnable);
	schedule();
}

void platform_wait(wait_queue_head_t *queue, u64 deadline)
{
	might_sleep();
	hlist_add_head(&current->waiting, &queue->tasks);
	INIT_LIST_HEAD(&current->timeout.link);
	current->timeout.expire = task_timed_out;
	if (deadline != U64_MAX)
		platform_timer_start(&current->timeout, deadline - min(deadline, now));
	schedule();
}

void wake_up_all(wait_queue_head_t *queue)
{
	while (waitqueue_active(queue))
		wake_task(container_of(queue->tasks.first, struct task_struct, waiting));
}

void platform_sleep(u64 ns)
{
	static wait_queue_head_t sleepers;

	platform_wait(&sleepers, now + ns);
}

static void task_main(void)
{
	finish_switch(NULL);
	free(current->start);
	current->start = NULL;
	for (;;) {
		current->run(current->arg);
		might_sleep();
		current->run = NULL;
		list_add(&current->link, &idle);
		schedule();
	}
}

static struct task_struct *task_create(void)
{
	struct task_struct *task = platform_zalloc(sizeof(*task));
	void *area = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (area == MAP_FAILED || mprotect(area, GUARD_SIZE, PROT_NONE))
		platform_panic("out of memory");
	task->stack = area + GUARD_SIZE;
	task->stack_size = STACK_SIZE;
	task->start = platform_zalloc(sizeof(*task->start));
	getcontext(task->start);
	task->start->uc_stack = (stack_t){ .ss_sp = area + GUARD_SIZE, .ss_size = STACK_SIZE };
	makecontext(task->start, task_main, 0);
	list_add_tail(&task->all, &tasks);
	return task;
}

void platform_spawn(void (*run)(void *arg), void *arg)
{
	struct task_struct *task = list_first_entry_or_null(&idle, struct task_struct, link);

	if (task)
		list_del(&task->link);
	else
		task = task_create();
	task->run = run;
	task->arg = arg;
	make_runnable(task);
}
