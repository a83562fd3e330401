// SPDX-License-Identifier: GPL-2.0-only
/* Shorthand for building json-c objects. */
#include "json_build.h"

struct json_object *new_object(void)
{
	return must(json_object_new_object());
}

struct json_object *new_array(void)
{
	return must(json_object_new_array());
}

/* Takes over the reference to @value, as append() does. */
void set_value(struct json_object *object, const char *field, struct json_object *value)
{
	must(json_object_object_add(object, field, value) ? NULL : object);
}

void set_number(struct json_object *object, const char *field, uint64_t number)
{
	set_value(object, field, must(json_object_new_uint64(number)));
}

void set_real(struct json_object *object, const char *field, double number)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%.2f", number);
	set_value(object, field, must(json_object_new_double_s(number, text)));
}

void set_flag(struct json_object *object, const char *field, bool flag)
{
	set_value(object, field, must(json_object_new_boolean(flag)));
}

/* Keeps the bytes even if they are not UTF-8, since a saved path must lead to its file. */
void set_text(struct json_object *object, const char *field, const char *text)
{
	set_value(object, field, must(json_object_new_string(text)));
}

void append(struct json_object *array, struct json_object *value)
{
	must(json_object_array_add(array, must(value)) ? NULL : array);
}
