// SPDX-License-Identifier: GPL-2.0-only
/* Expands a pattern on a node, as a shell would a local one. */
#include <fnmatch.h>

#include "worker.h"

struct search {
	const char *directory;
	const char *pattern;		/* of one name */
	bool wants_directory;
	struct paths *matches;
};

bool is_pattern(const char *path)
{
	return !settings.no_glob && strpbrk(path, "*?[");
}

static void match_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct search *search = context;

	if (search->wants_directory && stat->kind != FLASHNET_DIRECTORY)
		return;
	if (!fnmatch(search->pattern, name, FNM_PERIOD))
		paths_add(search->matches, path_join(search->directory, name));
}

static bool means_absent(int err)
{
	return err == -ENOENT || err == -ENOTDIR || err == -ELOOP || err == -ENAMETOOLONG;
}

/* A name without wildcards needs no listing, and so no right to read the directory. */
static int search_directory(struct worker *worker, struct search *search)
{
	struct flashnet_stat stat;
	char *path;
	int err;

	if (strpbrk(search->pattern, "*?[\\")) {
		err = node_list(worker, search->directory, match_entry, search);
	} else {
		path = path_join(search->directory, search->pattern);
		err = node_stat(worker, path, &stat);
		if (!err)
			match_entry(search, search->pattern, &stat);
		free(path);
	}
	return means_absent(err) ? 0 : err;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int search_all(struct worker *worker, const char *pattern, struct paths *matches)
{
	int err = 0;

	paths_add(matches, must(strdup("")));
	while (*pattern && !err) {
		char *name = must(strndup(pattern, strcspn(pattern, "/")));
		struct paths directories = *matches;

		pattern += strlen(name);
		*matches = (struct paths){};
		for (size_t i = 0; i < directories.count && !err; i++)
			err = search_directory(worker, &(struct search){ directories.each[i], name,
									 *pattern, matches });
		pattern += strspn(pattern, "/");
		paths_clear(&directories);
		free(name);
	}
	if (matches->count)
		qsort(matches->each, matches->count, sizeof(*matches->each), compare_paths);
	return err;
}

/*
 * Gives the paths that an operand stands for, in order. That is the operand itself, if it has no
 * wildcards or a file has that very name. The caller clears @matches even after a failure.
 */
int node_expand(struct worker *worker, const char *pattern, struct paths *matches)
{
	struct flashnet_stat stat;
	int err = is_pattern(pattern) ? node_stat(worker, pattern, &stat) : 0;

	*matches = (struct paths){};
	if (worker->lost && err)
		return err;
	if (means_absent(err)) {
		err = search_all(worker, pattern, matches);
		if (err || matches->count)
			return err;
	}
	/* With no match, the command says that the file is missing, or with -f ignores that. */
	paths_add(matches, must(strdup(pattern)));
	return 0;
}
