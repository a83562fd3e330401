// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What leaves here can only lead down from an export: it is relative, and has no "..". */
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

int control_split_path(struct control_string path, char *buf, struct control_path *parts)
{
	char *first = NULL, *last = NULL;	/* the slashes around the parent */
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
			first = first ?: end;
			last = end;
			*end++ = '/';
		}
		memcpy(end, component.data, component.len);
		end += component.len;
	}
	*end = '\0';

	parts->export = buf;
	parts->parent = first != last ? first + 1 : end;
	parts->name = last ? last + 1 : end;
	if (last) {
		*first = '\0';
		*last = '\0';
	}
	return 0;
}
