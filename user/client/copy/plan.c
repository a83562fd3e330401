// SPDX-License-Identifier: GPL-2.0-only
/* Carries out a plan. Each step is a chore, and so costs few round trips and one commit. */
#include "copy.h"

static bool is_to_make(const struct item *item)
{
	return item->action != ACTION_KEEP && !item->done;
}

/* Fails the item if its directory has failed. That has been reported, so this is not. */
static bool is_orphan(struct item *item)
{
	item->failed |= item->parent && item->parent->failed;
	return item->failed;
}

/* Only an empty directory makes way for a file. */
static void plan_clearing(struct task_list *list, struct item *item)
{
	if (is_to_make(item) && S_ISDIR(item->old_mode) && !is_directory(item) && !is_orphan(item))
		task_add(list, FLASHNET_TASK_RMDIR, item_destination(item), NULL);
}

static int judge_clearing(struct worker *worker, const struct task_list *list, struct item *item)
{
	const struct copy *copy = list->context;
	int err = first_error(list);

	if (err == -ENOTEMPTY && !settings.delete)
		return side_fail(worker, copy->to, err, list->tasks->path,
				 "a directory that is not empty is in the way; use --delete");
	if (err && err != -ENOENT)
		return err;
	item->old_mode = 0;
	return 0;
}

/* Whatever its final mode, the owner may write to a new directory for now. */
static void plan_directory(struct task_list *list, struct item *item)
{
	if (!is_directory(item) || !is_to_make(item) || is_orphan(item))
		return;
	if (item->old_mode)
		task_add(list, FLASHNET_TASK_UNLINK, item_destination(item), NULL);
	task_add(list, FLASHNET_TASK_MKDIR, item_destination(item), NULL)->attributes.mode =
		(item->facts.mode & ACCESSPERMS) | S_IRWXU;
	if (list->again || !item->parent || !item->parent->created)
		task_add(list, FLASHNET_TASK_STAT, item_destination(item), NULL);
}

static int judge_directory(struct worker *worker, const struct task_list *list, struct item *item)
{
	const struct flashnet_task *last = &list->tasks[list->count - 1];
	const struct flashnet_task *made = last->type == FLASHNET_TASK_MKDIR ? last : last - 1;
	bool is_there = last != made && !last->result;
	struct copy *copy = list->context;

	if (is_orphan(item))
		return 0;
	if (worth_repeating((int)made->result) || (made->result && !is_there))
		return (int)made->result;
	if (made->result && last->stat.kind != FLASHNET_DIRECTORY)
		return side_fail(worker, copy->to, -ENOTDIR, made->path,
				 "exists, and is not a directory");
	copy->surprised |= made->result && !item->doubted;
	item->created = !made->result || item->doubted;
	item->stale = item->created || settings.exact;
	item->done = true;
	progress_count(&item->facts);
	return 0;
}

static void plan_survey(struct task_list *list, struct item *item)
{
	if (!is_directory(item) && !is_orphan(item) && !(item->parent && item->parent->created))
		task_add(list, FLASHNET_TASK_STAT, item_destination(item), NULL);
}

/* If this has failed, whatever is then tried with the name will say why. */
static int judge_survey(struct worker *worker, const struct task_list *list, struct item *item)
{
	const struct flashnet_task *task = list->tasks;
	struct facts old = facts_of(&task->stat);

	if (task->result != -ENOENT)
		item->old_mode = task->result || !(old.mode & S_IFMT) ? S_IFMT : old.mode;
	item->old_inode = old.inode;
	return 0;
}

static void plan_touch(struct task_list *list, struct item *item)
{
	if (item->stale && !is_directory(item))
		plan_attributes(list, item, item_destination(item));
}

static int judge_touch(struct worker *worker, const struct task_list *list, struct item *item)
{
	return first_error(list);
}

/* Returns whether any item has turned out to need a copy of its own. */
static bool has_files_left(const struct tree *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->items[i]->action == ACTION_MAKE && !plan->items[i]->done &&
		    !plan->items[i]->failed)
			return true;
	return false;
}

static int make_contents(struct worker *worker, struct copy *copy)
{
	int result = copy_files(worker, copy);

	result = read_targets(worker, copy, ACTION_MAKE) ?: result;
	return make_nodes(worker, copy) ?: result;
}

/* Does all but give the directories their modes and times. */
int plan_carry_out(struct worker *worker, struct copy *copy)
{
	static const struct chore clearing = { plan_clearing, judge_clearing };
	static const struct chore directories = { plan_directory, judge_directory };
	static const struct chore survey = { plan_survey, judge_survey };
	static const struct chore touch = { plan_touch, judge_touch };
	struct tree *plan = &copy->plan;
	int result = run_chore(worker, copy->to, plan, &clearing, copy);

	result = run_chore(worker, copy->to, plan, &directories, copy) ?: result;
	for (size_t i = 0; i < plan->count; i++)
		is_orphan(plan->items[i]);
	if (!copy->compares) {
		result = run_chore(worker, copy->to, plan, &survey, copy) ?: result;
		choose_hard_links(copy);
	}
	result = make_contents(worker, copy) ?: result;
	result = make_hard_links(worker, copy) ?: result;
	if (has_files_left(plan))
		result = make_contents(worker, copy) ?: result;
	return run_chore(worker, copy->to, plan, &touch, copy) ?: result;
}

static void plan_finish(struct task_list *list, struct item *item)
{
	const struct copy *copy = list->context;
	struct flashnet_attributes *attributes = &list->tasks[list->count].attributes;

	if (!is_directory(item) || !item->stale)
		return;
	plan_attributes(list, item, item_destination(item));
	if (settings.exact)
		return;
	/* It was made with its mode, but for the owner's bits. */
	attributes->mode = item->facts.mode & ACCESSPERMS & ~(copy->to->is_node ? 0 : settings.umask);
	attributes->set = FLASHNET_SET_MTIME | (~attributes->mode & S_IRWXU ? FLASHNET_SET_MODE : 0);
}

static int judge_finish(struct worker *worker, const struct task_list *list, struct item *item)
{
	static bool node_cannot;
	int err = first_error(list);

	if (err != -EOPNOTSUPP || settings.exact || (!list->again && !node_cannot))
		return err;
	if (!node_cannot)
		report("warning: %s; new directories have the present time, and their owner may write to them",
		       worker->message);
	node_cannot = true;
	return 0;
}

/* Works from the bottom up, because a directory's final mode may shut its owner out. */
int plan_finish_directories(struct worker *worker, struct copy *copy, const struct tree *tree)
{
	static const struct chore finish = { plan_finish, judge_finish, .backwards = true };

	return run_chore(worker, copy->to, tree, &finish, copy);
}
