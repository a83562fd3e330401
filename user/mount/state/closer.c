// SPDX-License-Identifier: GPL-2.0-only
/* Closes handles on the node, when that costs no packet of its own, or at the next tick. */
#include "base.h"

struct closing {
	STAILQ_ENTRY(closing) entry;
	struct task task;
	struct flashnet_file *handle;
};

STAILQ_HEAD(closing_list, closing);

static struct closing_list waiting = STAILQ_HEAD_INITIALIZER(waiting);
/* These had requests that were unfinished. */
static struct closing_list busy = STAILQ_HEAD_INITIALIZER(busy);

static void closed(struct task *task, s64 result)
{
	struct closing *closing = container_of(task, struct closing, task);

	if (result) {
		STAILQ_INSERT_TAIL(&busy, closing, entry);
		tick_within(TICK_MS);
	} else {
		free(closing);
	}
}

void close_later(struct flashnet_file *handle)
{
	struct closing *closing;

	if (!handle)
		return;
	closing = must(malloc(sizeof(*closing)));
	*closing = (struct closing){ .task.done = closed, .handle = handle };
	STAILQ_INSERT_TAIL(&waiting, closing, entry);
	tick_within(TICK_MS);
}

void closer_send(void)
{
	while (!STAILQ_EMPTY(&waiting)) {
		struct closing *closing = STAILQ_FIRST(&waiting);
		int err;

		STAILQ_REMOVE_HEAD(&waiting, entry);
		err = task_await(&closing->task, start_close(closing->handle));
		if (err)
			closed(&closing->task, err);
	}
}

void closer_tick(void)
{
	STAILQ_CONCAT(&waiting, &busy);
	closer_send();
}
