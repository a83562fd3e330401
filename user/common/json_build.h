/* SPDX-License-Identifier: GPL-2.0-only */
/* Shorthand for building json-c objects. These exit if memory runs out. */
#ifndef COMMON_JSON_BUILD_H
#define COMMON_JSON_BUILD_H

#include <stdbool.h>
#include <stdint.h>

#include "output.h"

struct json_object *new_object(void);
struct json_object *new_array(void);
void set_value(struct json_object *object, const char *field, struct json_object *value);
void set_number(struct json_object *object, const char *field, uint64_t number);
void set_real(struct json_object *object, const char *field, double number);
void set_flag(struct json_object *object, const char *field, bool flag);
void set_text(struct json_object *object, const char *field, const char *text);
void append(struct json_object *array, struct json_object *value);

#endif /* COMMON_JSON_BUILD_H */
