// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Callers' paths, read as the node reads them: empty components and "." count for nothing. */
#include <stdlib.h>

#include "session.h"

/* Takes the next component that counts off *@path. It is empty at the end. */
static struct control_string take_component(const char **path)
{
	struct control_string component;

	do {
		component.data = *path + strspn(*path, "/");
		component.len = strcspn(component.data, "/");
		*path = component.data + component.len;
	} while (component.len == 1 && component.data[0] == '.');
	return component;
}

struct control_string path_export(const char *path)
{
	return take_component(&path);
}

/* Returns a copy with one slash between components and none elsewhere, or NULL without memory. */
char *path_compact(const char *path)
{
	char *copy = malloc(strlen(path) + 1), *end = copy;

	if (!copy)
		return NULL;
	for (;;) {
		struct control_string component = take_component(&path);

		if (!component.len)
			break;
		if (end != copy)
			*end++ = '/';
		end = mempcpy(end, component.data, component.len);
	}
	*end = '\0';
	return copy;
}
