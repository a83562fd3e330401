// SPDX-License-Identifier: GPL-2.0-only
/* Shorthand for reading json-c objects. */
#include "base.h"

struct json_object *get_value(struct json_object *object, const char *path)
{
	while (object && *path) {
		size_t length = strcspn(path, ".");
		char field[TEXT_SIZE] = "";

		memcpy(field, path, MIN(length, sizeof(field) - 1));
		object = json_object_object_get(object, field);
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

/* An object serves as a set. Unlike a path, @field may hold dots. */
bool has_field(struct json_object *object, const char *field)
{
	return json_object_object_get_ex(object, field, NULL);
}
