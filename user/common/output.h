/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the commands print: messages, names, sizes and JSON. A name may hold any bytes, and may come
 * from another user. So every name goes through print_name(), report() or json_name(), which make
 * it safe for a terminal or a JSON parser.
 */
#ifndef COMMON_OUTPUT_H
#define COMMON_OUTPUT_H

#include <json-c/json.h>
#include <limits.h>
#include <stdio.h>

#define MESSAGE_SIZE	(PATH_MAX + 256)
#define TEXT_SIZE	32	/* of the buffer that a format_*() function fills and returns */
#define JSON_STYLE	(JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | \
			 JSON_C_TO_STRING_NOSLASHESCAPE)
#define JSON_LINE_STYLE	(JSON_STYLE & ~JSON_C_TO_STRING_PRETTY)

#define __printf(fmt, args)	__attribute__((__format__(printf, fmt, args)))

/* Runs with stderr locked, to take a progress bar off the screen. */
extern void (*before_report)(void);

/* report() shows asterisks in place of those that are set. */
extern const char *secrets_to_hide[2];

extern int out_of_memory_status;

/* Exits with that status if an allocation has failed. */
void *must(void *allocated) __attribute__((__returns_nonnull__));
__printf(1, 2) void report(const char *format, ...);
void print_name(FILE *out, const char *name);
struct json_object *json_name(const char *name);
void print_json(struct json_object *object);
void print_json_element(struct json_object *object);
const char *format_bytes(char *text, double bytes);
const char *format_duration(char *text, double duration);
const char *format_key_name(char *text, const unsigned char *name);
double clock_seconds(void);

#endif /* COMMON_OUTPUT_H */
