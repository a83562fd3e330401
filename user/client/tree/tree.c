// SPDX-License-Identifier: GPL-2.0-only
/* Lists of the files in a tree. An item keeps only its own name, so depth costs no memory. */
#include "tree.h"

struct item *tree_add(struct tree *tree, struct item *parent, const char *name,
		      const struct flashnet_stat *stat)
{
	struct item *item = must(calloc(1, sizeof(*item) + strlen(name) + 1));

	item->parent = parent;
	item->stat = *stat;
	memcpy(item->name, name, strlen(name) + 1);
	if (tree->count == tree->room) {
		tree->room = 2 * tree->room + 16;
		tree->items = must(reallocarray(tree->items, tree->room, sizeof(*tree->items)));
	}
	tree->items[tree->count++] = item;
	return item;
}

static char *build_path(const struct item *item, bool local)
{
	const struct item *operand = item;
	char *below, *start, *path;
	size_t length = 0;

	for (; operand->parent; operand = operand->parent)
		length += 1 + strlen(operand->name);
	below = must(calloc(length + 2, 1));
	for (start = below + length; item->parent; item = item->parent) {
		start -= strlen(item->name);
		memcpy(start, item->name, strlen(item->name));
		*--start = '/';
	}
	path = path_join(local ? operand->local : operand->name, below + 1);
	free(below);
	return path;
}

/* The caller frees the result of either. */
char *item_remote_path(const struct item *item)
{
	return build_path(item, false);
}

char *item_local_path(const struct item *item)
{
	return build_path(item, true);
}

static void shorten(struct tree *tree, size_t count)
{
	while (tree->count > count) {
		struct item *item = tree->items[--tree->count];

		free(item->local);
		free(item);
	}
}

static int add_entries(struct worker *worker, struct tree *tree, struct item *directory,
		       const char *path)
{
	const struct flashnet_dirent *entry;
	struct flashnet_dir *dir;
	int result = flashnet_opendir(worker->session, path, &dir);

	if (result)
		return worker_check(worker, result);
	while ((result = flashnet_readdir(dir, &entry)) > 0)
		tree_add(tree, directory, entry->name, &entry->stat);
	worker_check(worker, result);
	flashnet_closedir(dir);
	return result;
}

/* Adds what is in a remote @directory; after a failure, as much as it could list. */
int tree_list_remote(struct worker *worker, struct tree *tree, struct item *directory)
{
	char *path = item_remote_path(directory);
	size_t count = tree->count;
	int attempts = 0, err;

	do {
		shorten(tree, count);
		err = add_entries(worker, tree, directory, path);
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	free(path);
	return err;
}

/* Adds all that lies below the tree's directories. Reports those that it cannot list. */
int tree_expand(struct worker *worker, struct tree *tree, tree_lister *list)
{
	int result = 0;

	for (size_t i = 0; i < tree->count && !worker->lost; i++)
		if (is_directory(tree->items[i]))
			result = worker_report(worker, list(worker, tree, tree->items[i])) ?:
				 result;
	return result;
}

void tree_clear(struct tree *tree)
{
	shorten(tree, 0);
	free(tree->items);
	*tree = (struct tree){};
}
