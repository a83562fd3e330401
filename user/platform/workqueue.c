// SPDX-License-Identifier: GPL-2.0-only
/* Workqueues, whose items run as fibers. */
#include "platform.h"

#define DEFAULT_MAX_ACTIVE	32

struct workqueue_struct {
	struct list_head waiting;
	unsigned int workers;
	unsigned int max_active;
};

/* A work item may free itself, so what is running is known by address alone. */
struct running_work {
	struct list_head link;
	const struct work_struct *work;
};

static LIST_HEAD(running);
static wait_queue_head_t work_finished;

static bool is_running(const struct work_struct *work)
{
	struct running_work *entry;

	list_for_each_entry(entry, &running, link)
		if (entry->work == work)
			return true;
	return false;
}

static struct work_struct *next_work(struct workqueue_struct *queue)
{
	struct work_struct *work;

	list_for_each_entry(work, &queue->waiting, link)
		if (!is_running(work))
			return work;
	return NULL;
}

static void worker(void *arg)
{
	struct workqueue_struct *queue = arg;
	struct work_struct *work;

	while ((work = next_work(queue))) {
		struct running_work entry = { .work = work };

		list_del_init(&work->link);
		work->pending = false;
		list_add(&entry.link, &running);
		work->func(work);
		list_del(&entry.link);
		wake_up_all(&work_finished);
	}
	queue->workers--;
	wake_up_all(&work_finished);
}

static void enqueue(struct work_struct *work)
{
	struct workqueue_struct *queue = work->queue;

	list_add_tail(&work->link, &queue->waiting);
	if (queue->workers < queue->max_active) {
		queue->workers++;
		platform_spawn(worker, queue);
	}
}

static void delay_expired(struct platform_timer *timer)
{
	enqueue(&container_of(timer, struct delayed_work, timer)->work);
}

void INIT_WORK(struct work_struct *work, void (*func)(struct work_struct *work))
{
	*work = (struct work_struct){ .func = func, .link = LIST_HEAD_INIT(work->link) };
}

void INIT_DELAYED_WORK(struct delayed_work *delayed, void (*func)(struct work_struct *work))
{
	INIT_WORK(&delayed->work, func);
	INIT_LIST_HEAD(&delayed->timer.link);
	delayed->timer.expire = delay_expired;
}

struct workqueue_struct *alloc_workqueue(const char *name, unsigned int flags, int max_active, ...)
{
	struct workqueue_struct *queue = kzalloc(sizeof(*queue), GFP_KERNEL);

	if (!queue)
		return NULL;
	INIT_LIST_HEAD(&queue->waiting);
	queue->max_active = max_active ?: DEFAULT_MAX_ACTIVE;
	return queue;
}

void flush_workqueue(struct workqueue_struct *queue)
{
	wait_event(work_finished, !queue->workers);
}

void destroy_workqueue(struct workqueue_struct *queue)
{
	flush_workqueue(queue);
	kfree(queue);
}

static bool make_pending(struct workqueue_struct *queue, struct work_struct *work)
{
	if (work->pending || work->cancelling)
		return false;
	work->pending = true;
	work->queue = queue;
	return true;
}

static bool withdraw(struct work_struct *work)
{
	bool was_pending = work->pending;

	list_del_init(&work->link);
	work->pending = false;
	return was_pending;
}

bool queue_work(struct workqueue_struct *queue, struct work_struct *work)
{
	if (!make_pending(queue, work))
		return false;
	enqueue(work);
	platform_preempt();
	return true;
}

bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			unsigned long delay)
{
	if (!delay)
		return queue_work(queue, &delayed->work);
	if (!make_pending(queue, &delayed->work))
		return false;
	platform_timer_start(&delayed->timer, (u64)delay * NSEC_PER_MSEC);
	return true;
}

bool flush_work(struct work_struct *work)
{
	bool busy = !list_empty(&work->link) || is_running(work);

	wait_event(work_finished, list_empty(&work->link) && !is_running(work));
	return busy;
}

bool cancel_work_sync(struct work_struct *work)
{
	bool was_pending = withdraw(work);

	work->cancelling = true;
	wait_event(work_finished, !is_running(work));
	work->cancelling = false;
	return was_pending;
}

bool cancel_delayed_work_sync(struct delayed_work *delayed)
{
	list_del_init(&delayed->timer.link);
	return cancel_work_sync(&delayed->work);
}
