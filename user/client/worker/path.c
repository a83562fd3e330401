// SPDX-License-Identifier: GPL-2.0-only
/* Paths as text. */
#include <sys/random.h>
#include <unistd.h>

#include "worker.h"

unsigned long long random_number(void)
{
	unsigned long long number;

	if (TEMP_FAILURE_RETRY(getrandom(&number, sizeof(number), 0)) < 0) {
		report("getrandom: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	return number;
}

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);
	size_t size = strlen(name) + 1;
	char *path = must(malloc(length + 1 + size)), *end = mempcpy(path, directory, length);

	if (length && end[-1] != '/' && *name)
		*end++ = '/';
	memcpy(end, name, size);
	return path;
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

/* The path that @name has in the same directory as @path. */
char *path_beside(const char *path, const char *name)
{
	size_t length;
	int start = (int)(last_component(path, &length) - path);
	char *beside;

	return must(asprintf(&beside, "%.*s%s", start, path, name) < 0 ? NULL : beside);
}

/* A path beside @path that nobody else uses. */
char *path_temporary(const char *path)
{
	char name[sizeof(".flashnet-0123456789abcdef")];

	snprintf(name, sizeof(name), ".flashnet-%016llx", random_number());
	return path_beside(path, name);
}

/*
 * Whether @path ends in a slash or a dot. Only a directory can have such a path, but the node
 * accepts it for a file too.
 */
bool means_directory(const char *path)
{
	return *path && (path[strlen(path) - 1] == '/' || ends_in_dot(path));
}

/* Takes over @path. */
void paths_add(struct paths *paths, char *path)
{
	/* The room doubles whenever the count reaches a power of two. */
	if (powerof2(paths->count))
		paths->each = must(reallocarray(paths->each, 2 * paths->count + 1, sizeof(path)));
	paths->each[paths->count++] = path;
}

void paths_clear(struct paths *paths)
{
	while (paths->count)
		free(paths->each[--paths->count]);
	free(paths->each);
	paths->each = NULL;
}
