// SPDX-License-Identifier: GPL-2.0-only
/* Paths as text. */
#include "worker.h"

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);
	bool separate = length && directory[length - 1] != '/' && *name;
	char *path;

	return must(asprintf(&path, "%s%s%s", directory, separate ? "/" : "", name) < 0 ? NULL :
											  path);
}

static const char *last_component(const char *path, size_t *length)
{
	const char *end = strchr(path, '\0'), *start;

	while (end > path && end[-1] == '/')
		end--;
	start = end;
	while (start > path && start[-1] != '/')
		start--;
	*length = end - start;
	return start;
}

/* Whether the last component is "." or "..". */
bool ends_in_dot(const char *path)
{
	size_t length;
	const char *name = last_component(path, &length);

	return length && length <= 2 && !strncmp(name, "..", length);
}

/*
 * Returns a copy of the last component. For "." and ".." that is "", so joining it to a directory
 * gives the directory itself.
 */
char *path_name(const char *path)
{
	size_t length;
	const char *name = last_component(path, &length);

	return must(strndup(name, ends_in_dot(path) ? 0 : length));
}

/*
 * Whether @path ends in a slash or a dot. Only a directory can have such a path, but the node
 * accepts it for a file too.
 */
bool means_directory(const char *path)
{
	return *path && (path[strlen(path) - 1] == '/' || ends_in_dot(path));
}
