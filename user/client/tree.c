// SPDX-License-Identifier: GPL-2.0-only
/* Paths, and lists of the files in a remote tree. */
#include "client.h"

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);
	bool separate = length && directory[length - 1] != '/' && *name;
	char *path;

	return must(asprintf(&path, "%s%s%s", directory, separate ? "/" : "", name) < 0 ? NULL :
											  path);
}

/* The last component, or "" if that is no name: joined to a directory, it gives the directory. */
char *path_name(const char *path)
{
	const char *end = strchr(path, '\0'), *start;

	while (end > path && end[-1] == '/')
		end--;
	start = end;
	while (start > path && start[-1] != '/')
		start--;
	if (end - start <= 2 && !strncmp(start, "..", end - start))
		start = end;
	return must(strndup(start, end - start));
}

/* Such a path is meant as a directory, but the node takes it for a file's too. */
bool ends_in_slash(const char *path)
{
	return *path && path[strlen(path) - 1] == '/';
}

/* Takes over both strings. */
void tree_add(struct tree *tree, char *remote, char *local, const struct flashnet_stat *stat)
{
	if (tree->count == tree->room) {
		tree->room = 2 * tree->room + 16;
		tree->items = must(reallocarray(tree->items, tree->room, sizeof(*tree->items)));
	}
	tree->items[tree->count++] = (struct item){ remote, local, *stat };
}

int tree_add_children(struct tree *tree, struct worker *worker, size_t parent)
{
	const char *remote = tree->items[parent].remote, *local = tree->items[parent].local;
	const struct flashnet_dirent *entry;
	struct flashnet_dir *dir;
	int result = flashnet_opendir(worker->session, remote, &dir);

	if (result)
		return worker_check(worker, result);
	while ((result = flashnet_readdir(dir, &entry)) > 0)
		tree_add(tree, path_join(remote, entry->name),
			 local ? path_join(local, entry->name) : NULL, &entry->stat);
	flashnet_closedir(dir);
	return worker_check(worker, result);
}

/* Adds all that lies below the tree's directories. Reports those that it cannot list. */
int tree_expand(struct tree *tree, struct worker *worker)
{
	int result = 0;

	for (size_t i = 0; i < tree->count && !is_fatal(result); i++)
		if (tree->items[i].stat.kind == FLASHNET_DIRECTORY)
			result = worker_report(worker, tree_add_children(tree, worker, i)) ?: result;
	return result;
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		free(tree->items[i].remote);
		free(tree->items[i].local);
	}
	free(tree->items);
}
