// SPDX-License-Identifier: GPL-2.0-only
/* flashnet du. Only the directories that lead to the current one are in memory, with their own. */
#include <search.h>

#include "client.h"
#include "json_build.h"

struct usage {
	uint64_t allocated, size, files, directories;
};

struct level {
	struct level *up;
	struct item *item;
	unsigned int depth;
	struct usage usage;
	struct tree below;	/* the directories that have yet to be entered */
};

struct du {
	struct json_object *array;	/* for --json */
	void *counted;			/* a tsearch() tree of the files that have several names */
	struct level *level;
};

static int compare_files(const void *a, const void *b)
{
	return compare_ids(a, b);
}

static bool is_counted(struct du *du, const struct facts *facts)
{
	struct facts *copy;

	if (tfind(facts, &du->counted, compare_files))
		return true;
	copy = must(malloc(sizeof(*copy)));
	*copy = *facts;
	return !must(tsearch(copy, &du->counted, compare_files));
}

static void count_file(struct du *du, const struct flashnet_stat *stat)
{
	struct usage *usage = &du->level->usage;
	struct facts facts = facts_of(stat);

	usage->files++;
	if (facts.linked && is_counted(du, &facts))
		return;
	usage->allocated += stat->allocated;
	usage->size += stat->size;
}

static void count_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct du *du = context;
	struct facts facts = facts_of(stat);

	facts.size = stat->allocated;
	if (stat->kind == FLASHNET_DIRECTORY)
		tree_add(&du->level->below, item_new(du->level->item, name, facts));
	else
		count_file(du, stat);
}

static int compare_backwards(const void *a, const void *b)
{
	return strcmp((*(struct item *const *)b)->name, (*(struct item *const *)a)->name);
}

/* Takes over @item. A directory's size is the space that it takes itself. */
static int enter(struct worker *worker, struct du *du, struct item *item)
{
	struct level *level = must(calloc(1, sizeof(*level)));
	struct tree *below = &level->below;
	char *path;
	int err;

	*level = (struct level){ du->level, item, du->level ? du->level->depth + 1 : 0 };
	du->level = level;
	if (!is_directory(item))
		return 0;
	level->usage = (struct usage){ .allocated = item->facts.size, .directories = 1 };
	path = item_source(item);
	err = worker_report(worker, node_list(worker, path, count_entry, du));
	if (below->count)
		qsort(below->items, below->count, sizeof(*below->items), compare_backwards);
	free(path);
	return err;
}

static void show(struct du *du, const char *name, const struct usage *usage)
{
	struct json_object *object;
	char size[TEXT_SIZE];

	if (!du->array) {
		printf("%s\t", format_size(size, usage->allocated));
		print_name(stdout, name);
		putchar('\n');
		return;
	}
	object = new_object();
	set_value(object, "name", json_name(name));
	set_number(object, "allocated", usage->allocated);
	set_number(object, "size", usage->size);
	set_number(object, "files", usage->files);
	set_number(object, "directories", usage->directories);
	append(du->array, object);
}

static void leave(struct worker *worker, struct du *du)
{
	struct level *level = du->level, *up = level->up;

	if (level->depth <= settings.depth && !worker->lost) {
		char *path = item_source(level->item), *name = path_join(worker->address, path);

		show(du, name, &level->usage);
		free(name);
		free(path);
	}
	if (up) {
		up->usage.allocated += level->usage.allocated;
		up->usage.size += level->usage.size;
		up->usage.files += level->usage.files;
		up->usage.directories += level->usage.directories;
	}
	du->level = up;
	tree_clear(&level->below);
	item_free(level->item);
	free(level);
}

static int du_one(struct worker *worker, const char *path, void *context)
{
	struct du *du = context;
	struct flashnet_stat stat;
	struct item *top;
	int result = worker_report(worker, node_stat(worker, path, &stat));

	if (result)
		return result;
	top = item_new_operand(path, NULL, &stat);
	top->facts.size = stat.allocated;
	result = enter(worker, du, top);
	if (stat.kind != FLASHNET_DIRECTORY)
		count_file(du, &stat);
	while (du->level) {
		struct tree *below = &du->level->below;

		if (below->count && !worker->lost)
			result = enter(worker, du, below->items[--below->count]) ?: result;
		else
			leave(worker, du);
	}
	return result;
}

int command_du(int count, char **operands)
{
	struct du du = { settings.json ? new_array() : NULL };
	int result = visit_remotes(count, operands,
				   &(struct visitor){ du_one, NULL, &du, .expands = true });

	if (du.array)
		print_json(du.array);
	tdestroy(du.counted, free);
	return result;
}
