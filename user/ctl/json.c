// SPDX-License-Identifier: GPL-2.0-only
/* Shorthand for json-c. */
#include "ctl.h"

struct json_object *new_object(void)
{
	return must(json_object_new_object());
}

struct json_object *new_array(void)
{
	return must(json_object_new_array());
}

/* Takes over the reference to @value, as append() does. */
void set_value(struct json_object *object, const char *key, struct json_object *value)
{
	must(json_object_object_add(object, key, value) ? NULL : object);
}

void set_number(struct json_object *object, const char *key, uint64_t number)
{
	set_value(object, key, must(json_object_new_uint64(number)));
}

void set_real(struct json_object *object, const char *key, double number)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%.2f", number);
	set_value(object, key, must(json_object_new_double_s(number, text)));
}

void set_flag(struct json_object *object, const char *key, bool flag)
{
	set_value(object, key, must(json_object_new_boolean(flag)));
}

/* Keeps the bytes even if they are not UTF-8, since a saved path must lead to its file. */
void set_text(struct json_object *object, const char *key, const char *text)
{
	set_value(object, key, must(json_object_new_string(text)));
}

void append(struct json_object *array, struct json_object *value)
{
	must(json_object_array_add(array, must(value)) ? NULL : array);
}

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
