// SPDX-License-Identifier: GPL-2.0-only
/* Shorthand for reading json-c objects. */
#include "ctl.h"

struct json_object *get_value(struct json_object *object, const char *path)
{
	while (object && *path) {
		int length = (int)strcspn(path, ".");
		char key[TEXT_SIZE];

		snprintf(key, sizeof(key), "%.*s", length, path);
		object = json_object_object_get(object, key);
		path += length + !!path[length];
	}
	return object;
}

uint64_t get_number(struct json_object *object, const char *path)
{
	return json_object_get_uint64(get_value(object, path));
}

bool get_flag(struct json_object *object, const char *path)
{
	return json_object_get_boolean(get_value(object, path));
}

const char *get_text(struct json_object *object, const char *path)
{
	return json_object_get_string(get_value(object, path));
}

size_t length_of(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

struct json_object *item_at(struct json_object *array, size_t index)
{
	return index < length_of(array) ? json_object_array_get_idx(array, index) : NULL;
}

/* The first item that has @text under @key, or NULL. */
struct json_object *find_item(struct json_object *array, const char *key, const char *text)
{
	struct json_object *item;

	for_each_item(item, array)
		if (!strcmp(get_text(item, key) ?: "", text))
			return item;
	return NULL;
}
