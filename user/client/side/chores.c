// SPDX-License-Identifier: GPL-2.0-only
/* Runs a chore over the items of a tree. */
#include "side.h"

#define TASKS_PER_ITEM	4
/* Items that share a commit. */
#define BATCH_ITEMS	1024

struct run {
	struct worker *worker;
	const struct side *side;
	const struct chore *chore;
	struct task_list list;
	struct item *items[BATCH_ITEMS];
	size_t ends[BATCH_ITEMS];	/* of each item's tasks in @list */
	size_t count;
	int result;
};

/* The list takes over both strings, and any buffer that the caller gives the task. */
struct flashnet_task *task_add(struct task_list *list, enum flashnet_task_type type, char *path,
			       char *other)
{
	struct flashnet_task *task = &list->tasks[list->count++];

	*task = (struct flashnet_task){ .type = type, .path = path, .other = other };
	return task;
}

int first_error(const struct task_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->tasks[i].result < 0)
			return (int)list->tasks[i].result;
	return 0;
}

static void clear_list(struct task_list *list)
{
	while (list->count) {
		struct flashnet_task *task = &list->tasks[--list->count];

		free((char *)task->path);
		free((char *)task->other);
		free(task->buffer);
	}
}

static int try_alone(struct run *run, struct item *item)
{
	struct flashnet_task tasks[TASKS_PER_ITEM];
	struct task_list list = { tasks, .again = true, .context = run->list.context };
	int err = 0;

	run->chore->plan(&list, item);
	if (list.count) {
		err = run->side->batch(run->worker, tasks, list.count);
		if (!run->worker->lost)
			err = run->chore->judge(run->worker, &list, item);
	}
	clear_list(&list);
	return err;
}

static void settle(struct run *run, struct item *item, const struct task_list *list)
{
	int err = run->chore->judge(run->worker, list, item);

	for (int attempts = 0; err && !run->worker->lost && attempts < MAX_ATTEMPTS; attempts++) {
		if (attempts && !worth_repeating(err))
			break;
		item->doubted |= worth_repeating(err);
		err = try_alone(run, item);
	}
	if (!err)
		return;
	item->failed = true;
	run->result = worker_report(run->worker, err);
}

static void flush(struct run *run)
{
	int err = run->side->batch(run->worker, run->list.tasks, run->list.count);

	if (run->worker->lost)
		run->result = worker_report(run->worker, err);
	for (size_t i = 0, start = 0; i < run->count && !run->worker->lost; start = run->ends[i++])
		settle(run, run->items[i], &(struct task_list){
			.tasks = run->list.tasks + start,
			.count = run->ends[i] - start,
			.context = run->list.context,
		});
	clear_list(&run->list);
	run->count = 0;
}

/* Skips the items that have failed. Reports and marks those that fail now. */
int run_chore(struct worker *worker, const struct side *side, const struct tree *tree,
	      const struct chore *chore, void *context)
{
	size_t room = MIN(tree->count + 1, BATCH_ITEMS) * TASKS_PER_ITEM;
	struct run run = { worker, side, chore, .list.context = context };

	run.list.tasks = must(reallocarray(NULL, room, sizeof(*run.list.tasks)));
	for (size_t i = 0; i < tree->count && !(worker->owner ?: worker)->lost; i++) {
		struct item *item = tree->items[chore->backwards ? tree->count - 1 - i : i];
		size_t before = run.list.count;

		if (!item->failed)
			chore->plan(&run.list, item);
		if (run.list.count == before)
			continue;
		run.items[run.count] = item;
		run.ends[run.count++] = run.list.count;
		if (run.count == BATCH_ITEMS)
			flush(&run);
	}
	if (run.count)
		flush(&run);
	free(run.list.tasks);
	return run.result;
}
