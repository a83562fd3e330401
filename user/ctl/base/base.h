/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every part of flashnet-ctl uses: its way to fail, and shorthand for reading JSON.
 *
 * A function that fails returns a negative errno, or NULL, and records the reason with fail(). Its
 * callers may put the context in front with fail_within(). At the top, a command prints the whole
 * line with reported().
 */
#ifndef CTL_BASE_H
#define CTL_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "command.h"
#include "json_build.h"
#include "key_file.h"
#include "uapi/flashnet_ioctl.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* fail.c */
__printf(2, 3) int fail(int err, const char *format, ...);
__printf(2, 3) int fail_within(int err, const char *format, ...);
int fail_errno(const char *subject);
int fail_path(const char *path);
const char *quotable_name(const char *name);
const char *failure(void);
int reported(int err);

/*
 * json.c. A @path is field names joined by dots, such as "read.bytes". A missing field reads as
 * NULL, 0 or false.
 */
struct json_object *get_value(struct json_object *object, const char *path);
uint64_t get_number(struct json_object *object, const char *path);
bool get_flag(struct json_object *object, const char *path);
const char *get_text(struct json_object *object, const char *path);
size_t length_of(struct json_object *array);
struct json_object *item_at(struct json_object *array, size_t index);
bool has_field(struct json_object *object, const char *field);

#define COPY_NUMBER(object, info, field)	set_number(object, #field, (info)->field)

#define for_each_item(item, array) \
	for (size_t item##_index = 0; ((item) = item_at(array, item##_index)); item##_index++)

#endif /* CTL_BASE_H */
