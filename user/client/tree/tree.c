// SPDX-License-Identifier: GPL-2.0-only
/* Lists of items. */
#include "tree.h"

struct listing {
	struct tree *tree;
	struct item *directory;
};

/* Returns @item. */
struct item *tree_add(struct tree *tree, struct item *item)
{
	if (tree->count == tree->room) {
		tree->room = 2 * tree->room + 16;
		tree->items = must(reallocarray(tree->items, tree->room, sizeof(*tree->items)));
	}
	tree->items[tree->count++] = item;
	return item;
}

static void add_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct listing *listing = context;

	tree_add(listing->tree, item_new(listing->directory, name, facts_of(stat)));
}

/* Adds what is in a remote @directory; after a failure, as much as it could list. */
int tree_list_remote(struct worker *worker, struct tree *tree, struct item *directory)
{
	char *path = item_source(directory);
	int err = node_list(worker, path, add_entry, &(struct listing){ tree, directory });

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

/* Empties a tree whose items belong to another. */
void tree_forget(struct tree *tree)
{
	free(tree->items);
	*tree = (struct tree){};
}

void tree_clear(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		item_free(tree->items[i]);
	tree_forget(tree);
}
