// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the files that have no contents to copy: symbolic links, FIFOs, sockets, and hard links.
 * One that replaces another is made under a temporary name, and then renamed.
 */
#include "copy.h"

/* Adds the task that gives the file at @path the item's mode and time. */
void plan_attributes(struct task_list *list, const struct item *item, char *path)
{
	mode_t mode = item->facts.mode;

	/* No client may make a privileged program on a node, and no node may on a client. */
	task_add(list, FLASHNET_TASK_SETATTR, path, NULL)->attributes = (struct flashnet_attributes){
		.set = FLASHNET_SET_MTIME | (S_ISLNK(mode) ? 0 : FLASHNET_SET_WHOLE_MODE),
		.mode = mode & (S_ISDIR(mode) ? ALLPERMS : ACCESSPERMS),
		.mtime = mtime_of(&item->facts),
	};
}

static void plan_reading(struct task_list *list, struct item *item)
{
	struct flashnet_task *task;

	if (!S_ISLNK(item->facts.mode) || item->action != *(enum action *)list->context ||
	    item_extra(item)->target)
		return;
	task = task_add(list, FLASHNET_TASK_READLINK, item_source(item), NULL);
	task->length = PATH_MAX;
	task->buffer = must(malloc(task->length));
}

static int judge_reading(struct worker *worker, const struct task_list *list, struct item *item)
{
	int err = first_error(list);

	if (!err)
		item->extra->target = must(strdup(list->tasks->buffer));
	return err;
}

/* Reads the targets of the symbolic links that have this @action. */
int read_targets(struct worker *worker, struct copy *copy, enum action action)
{
	static const struct chore reading = { plan_reading, judge_reading };

	return run_chore(source_of(worker), copy->from, &copy->plan, &reading, &action);
}

static void plan_creation(struct task_list *list, const struct item *item, const char *path)
{
	mode_t mode = item->facts.mode;

	if (item->action == ACTION_LINK) {
		task_add(list, FLASHNET_TASK_LINK, must(strdup(path)),
			 item_destination(leader_of(item)));
		return;
	}
	if (S_ISLNK(mode))
		task_add(list, FLASHNET_TASK_SYMLINK, must(strdup(path)),
			 must(strdup(item->extra->target)));
	else
		task_add(list, FLASHNET_TASK_MKNOD, must(strdup(path)), NULL)->attributes.mode =
			mode & (S_IFMT | ACCESSPERMS);
	plan_attributes(list, item, must(strdup(path)));
}

/* The last task removes the temporary name if it is left, and so is expected to fail. */
static void plan_making(struct task_list *list, const struct item *item)
{
	char *path = item_destination(item), *temporary;

	if (!item->old_mode && !item->doubted) {
		plan_creation(list, item, path);
		free(path);
		return;
	}
	temporary = path_temporary(path);
	plan_creation(list, item, temporary);
	task_add(list, FLASHNET_TASK_RENAME, path, must(strdup(temporary)))->flags =
		settings.no_clobber && item->old_mode ? FLASHNET_NO_REPLACE : 0;
	task_add(list, FLASHNET_TASK_UNLINK, temporary, NULL);
}

static int judge_making(struct worker *worker, const struct task_list *list, struct item *item)
{
	struct task_list needed = *list;
	int err;

	needed.count -= list->tasks[list->count - 1].type == FLASHNET_TASK_UNLINK;
	err = first_error(&needed);
	/* The name is taken by now, if only by this very item. */
	if (err && (!list->tasks->result || list->tasks->result == -EEXIST) && !item->old_mode)
		item->old_mode = S_IFMT;
	item->done = !err;
	if (!err)
		progress_count_file(0);
	return err;
}

static void plan_node(struct task_list *list, struct item *item)
{
	if (item->action == ACTION_MAKE && !item->done && !is_directory(item) &&
	    !S_ISREG(item->facts.mode))
		plan_making(list, item);
}

int make_nodes(struct worker *worker, struct copy *copy)
{
	static const struct chore nodes = { plan_node, judge_making };

	return run_chore(worker, copy->to, &copy->plan, &nodes, copy);
}

/*
 * A hard link has its leader's permissions. So where it would replace a file that may be more
 * private than that, the file is copied instead.
 */
void choose_hard_links(struct copy *copy)
{
	for (size_t i = 0; i < copy->plan.count; i++) {
		struct item *item = copy->plan.items[i];
		const struct item *leader = item->action == ACTION_LINK ? leader_of(item) : NULL;

		if (!leader || !item->old_mode || S_ISLNK(item->old_mode))
			continue;
		if (!S_ISREG(item->old_mode) || settings.no_clobber ||
		    !(settings.keep_mode ||
		      (S_ISREG(leader->old_mode) && item->old_inode == leader->old_inode)))
			item->action = ACTION_MAKE;
	}
}

static void plan_hard_link(struct task_list *list, struct item *item)
{
	if (item->action != ACTION_LINK)
		return;
	if (leader_of(item)->failed)
		item->action = ACTION_MAKE;
	else
		plan_making(list, item);
}

/* Not every file system has hard links, or enough of them. Then the name gets a copy. */
static int judge_hard_link(struct worker *worker, const struct task_list *list, struct item *item)
{
	int err = judge_making(worker, list, item);

	if (!err || worth_repeating(err) || !list->again)
		return err;
	if (settings.exact)
		report("warning: %s; the hard link becomes a copy", worker->message);
	item->action = ACTION_MAKE;
	return 0;
}

int make_hard_links(struct worker *worker, struct copy *copy)
{
	static const struct chore links = { plan_hard_link, judge_hard_link };

	return run_chore(worker, copy->to, &copy->plan, &links, copy);
}
