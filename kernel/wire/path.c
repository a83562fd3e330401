// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Splits a request's path. The parts are relative and have no "..", so they stay in the export. */
#include "control.h"

static struct control_string next_component(struct control_string *path)
{
	const char *slash = memchr(path->data, '/', path->len);
	struct control_string component = {
		.data = path->data,
		.len = slash ? (size_t)(slash - path->data) : path->len,
	};
	size_t taken = component.len + (slash ? 1 : 0);

	path->data += taken;
	path->len -= taken;
	return component;
}

int control_split_relative_path(struct control_string path, char *buf, struct control_path *parts)
{
	char *last = NULL;	/* the slash before the name */
	char *end = buf;

	while (path.len) {
		struct control_string component = next_component(&path);

		if (!component.len || (component.len == 1 && component.data[0] == '.'))
			continue;
		if (component.len == 2 && !memcmp(component.data, "..", 2))
			return -EXDEV;
		if (component.len > FLASHNET_MAX_NAME)
			return -ENAMETOOLONG;
		if (end != buf) {
			last = end;
			*end++ = '/';
		}
		memcpy(end, component.data, component.len);
		end += component.len;
	}
	*end = '\0';

	parts->export = end;
	parts->parent = last ? buf : end;
	parts->name = last ? last + 1 : buf;
	if (last)
		*last = '\0';
	return 0;
}

int control_split_path(struct control_string path, char *buf, struct control_path *parts)
{
	int err = control_split_relative_path(path, buf, parts);
	char *slash;

	if (err)
		return err;
	/* The first component moves from the parent, or else from the name, to the export. */
	slash = strchr(buf, '/');
	if (slash) {
		*slash = '\0';
		parts->parent = slash + 1;
	} else if (*parts->parent) {
		parts->parent = parts->export;
	} else {
		parts->name = parts->export;
	}
	parts->export = buf;
	return 0;
}
