// SPDX-License-Identifier: GPL-2.0-only
/* Compares what a listing does not show: the targets of links, and the checksums of files. */
#include "copy.h"

static void plan_source_sum(struct task_list *list, struct item *item)
{
	if (item->action == ACTION_VERIFY && S_ISREG(item->facts.mode))
		task_add(list, FLASHNET_TASK_CHECKSUM, item_source(item), NULL);
}

static int judge_source_sum(struct worker *worker, const struct task_list *list, struct item *item)
{
	item_extra(item)->checksum = (uint32_t)list->tasks->result;
	return first_error(list);
}

static void plan_comparison(struct task_list *list, struct item *item)
{
	struct flashnet_task *task;

	if (item->action != ACTION_VERIFY)
		return;
	task = task_add(list, FLASHNET_TASK_CHECKSUM, item_destination(item), NULL);
	if (S_ISLNK(item->facts.mode)) {
		task->type = FLASHNET_TASK_READLINK;
		task->length = PATH_MAX;
		task->buffer = must(malloc(task->length));
	}
}

/* A destination that cannot be read is replaced. */
static int judge_comparison(struct worker *worker, const struct task_list *list, struct item *item)
{
	const struct flashnet_task *task = list->tasks;
	bool same;

	if (task->result == -EOPNOTSUPP || (worth_repeating((int)MIN(task->result, 0)) && !list->again))
		return (int)task->result;
	if (task->type == FLASHNET_TASK_READLINK)
		same = task->result >= 0 && !strcmp(task->buffer, item->extra->target);
	else
		same = task->result == item->extra->checksum;
	item->action = same ? ACTION_KEEP : ACTION_MAKE;
	return 0;
}

/* Turns each ACTION_VERIFY into ACTION_KEEP or ACTION_MAKE, or fails its item. */
int verify_contents(struct worker *worker, struct copy *copy)
{
	static const struct chore source_sums = { plan_source_sum, judge_source_sum };
	static const struct chore comparison = { plan_comparison, judge_comparison };
	int result = read_targets(worker, copy, ACTION_VERIFY);

	result = run_chore(source_of(worker), copy->from, &copy->plan, &source_sums, NULL) ?: result;
	return run_chore(worker, copy->to, &copy->plan, &comparison, NULL) ?: result;
}
