// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads callers' paths as the node does, which skips empty components and ".". */
#include <stdlib.h>

#include "path.h"

/* Takes the next component off *@path, skipping "" and ".". The result is empty at the end. */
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
