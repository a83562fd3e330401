// SPDX-License-Identifier: GPL-2.0-only
/* Removes trees from a destination. Only their directories stay in memory meanwhile. */
#include "side.h"

#define FILES_AT_ONCE	4096

struct purge {
	struct worker *worker;
	const struct side *side;
	const struct purge_rules *rules;
	struct tree files, directories;
	struct item *listed;		/* the directory whose entries are coming in */
	int result;
};

static void spare_above(struct item *item)
{
	for (item = item->parent; item && !item->spared; item = item->parent)
		item->spared = true;
}

static void count_removal(const struct purge *purge, const struct item *item)
{
	if (purge->rules->removed)
		purge->rules->removed(item);
}

static void plan_removal(struct task_list *list, struct item *item)
{
	if (item->spared)
		return;
	if (settings.dry_run)
		count_removal(list->context, item);
	else
		task_add(list, is_directory(item) ? FLASHNET_TASK_RMDIR : FLASHNET_TASK_UNLINK,
			 item_destination(item), NULL);
}

static int judge_removal(struct worker *worker, const struct task_list *list, struct item *item)
{
	int err = first_error(list);

	if (!err || err == -ENOENT) {
		count_removal(list->context, item);
		return 0;
	}
	if (list->again && !worth_repeating(err))
		spare_above(item);
	return err;
}

static void remove_items(struct purge *purge, struct tree *tree)
{
	static const struct chore removal = { plan_removal, judge_removal, .backwards = true };

	purge->result = run_chore(purge->worker, purge->side, tree, &removal, purge) ?:
			purge->result;
	tree_clear(tree);
}

static void take(struct purge *purge, struct item *item)
{
	const struct purge_rules *rules = purge->rules;

	if (rules->spares && rules->spares(item, rules->context)) {
		spare_above(item);
		item_free(item);
		return;
	}
	tree_add(is_directory(item) ? &purge->directories : &purge->files, item);
	if (purge->files.count == FILES_AT_ONCE)
		remove_items(purge, &purge->files);
}

static void take_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct purge *purge = context;

	take(purge, item_new(purge->listed, name, stat ? facts_of(stat) : (struct facts){}));
}

static void empty_directory(struct purge *purge, struct item *directory)
{
	char *path = item_destination(directory);
	int err;

	/* If this is refused, the removals say why they fail. */
	if (~directory->facts.mode & S_IRWXU && !settings.dry_run)
		side_set_mode(purge->worker, purge->side, path, directory->facts.mode | S_IRWXU);
	purge->listed = directory;
	err = purge->side->list(purge->worker, path, false, take_entry, purge);
	if (err && err != -ENOENT) {
		purge->result = worker_report(purge->worker, err);
		directory->spared = true;
		spare_above(directory);
	}
	free(path);
}

/* Removes the destinations of @doomed, with all below them, and clears it. Reports failures. */
int purge(struct worker *worker, const struct side *side, struct tree *doomed,
	  const struct purge_rules *rules)
{
	struct purge purge = { worker, side, rules };

	for (size_t i = 0; i < doomed->count; i++)
		take(&purge, doomed->items[i]);
	tree_forget(doomed);
	for (size_t i = 0; i < purge.directories.count && !worker->lost; i++)
		empty_directory(&purge, purge.directories.items[i]);
	remove_items(&purge, &purge.files);
	remove_items(&purge, &purge.directories);
	return purge.result;
}

int purge_path(struct worker *worker, const struct side *side, const char *path,
	       const struct flashnet_stat *stat)
{
	struct tree doomed = {};

	tree_add(&doomed, item_new_operand(NULL, path, stat));
	return purge(worker, side, &doomed, &(struct purge_rules){});
}
