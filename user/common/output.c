// SPDX-License-Identifier: GPL-2.0-only
/* Prints messages, names and JSON, and formats sizes and times. */
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "output.h"

void (*before_report)(void);
const char *secrets_to_hide[2];
int out_of_memory_status = EXIT_FAILURE;

void *must(void *allocated)
{
	if (!allocated) {
		report("out of memory");
		exit(out_of_memory_status);
	}
	return allocated;
}

/* Returns the length of the UTF-8 character at @text, with its @code; 0 if there is none. */
static size_t decode_utf8(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 0;

	while (bytes[0] & 0x80 >> length)
		length++;
	*code = bytes[0] & 0x7f >> length;
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Escapes whatever could break a line or command a terminal. */
void print_name(FILE *out, const char *name)
{
	while (*name) {
		uint32_t code;
		size_t length = decode_utf8(name, &code);

		if (!length || code < ' ' || (code >= 0x7f && code < 0xa0)) {
			fprintf(out, "\\x%02x", (unsigned char)*name++);
		} else {
			fwrite(name, 1, length, out);
			name += length;
		}
	}
}

static void hide_secrets(char *text)
{
	for (size_t i = 0; i < sizeof(secrets_to_hide) / sizeof(*secrets_to_hide); i++) {
		const char *secret = secrets_to_hide[i];

		for (char *at = text; secret && (at = strstr(at, secret)); at += strlen(secret))
			memset(at, '*', strlen(secret));
	}
}

/* A message is never cut short, because its cause comes after a path of any length. */
void report(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	else
		hide_secrets(text);
	va_end(arguments);

	flockfile(stderr);
	if (before_report)
		before_report();
	fprintf(stderr, "%s: ", program_invocation_short_name);
	print_name(stderr, text ?: "out of memory");
	fputc('\n', stderr);
	funlockfile(stderr);
	free(text);
}

/* JSON is UTF-8, so any other byte becomes U+FFFD. */
struct json_object *json_name(const char *name)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char *text = must(calloc(strlen(name) + 1, sizeof(replacement))), *end = text;
	struct json_object *string;

	while (*name) {
		uint32_t code;
		size_t length = decode_utf8(name, &code);

		end = length ? mempcpy(end, name, length) : stpcpy(end, replacement);
		name += length ?: 1;
	}
	string = must(json_object_new_string(text));
	free(text);
	return string;
}

/* Frees @object too. */
void print_json(struct json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_STYLE));
	json_object_put(object);
}

/* Prints @object on new lines, indented as an element of an array. The caller prints the commas. */
void print_json_element(struct json_object *object)
{
	const char *text = must((void *)json_object_to_json_string_ext(object, JSON_STYLE));

	while (*text) {
		int length = (int)strcspn(text, "\n");

		printf("\n  %.*s", length, text);
		text += length + !!text[length];
	}
}

const char *format_bytes(char *text, double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	unsigned int unit = 0;

	for (; bytes >= 1000 && unit < 6; unit++)
		bytes /= 1024;
	snprintf(text, TEXT_SIZE, "%.*f %s", !!unit, bytes, units[unit]);
	return text;
}

const char *format_duration(char *text, double duration)
{
	unsigned int seconds = (unsigned int)MIN(duration + 0.5, 999 * 3600);

	if (seconds < 3600)
		snprintf(text, TEXT_SIZE, "%u:%02u", seconds / 60, seconds % 60);
	else
		snprintf(text, TEXT_SIZE, "%u:%02u:%02u", seconds / 3600, seconds / 60 % 60,
			 seconds % 60);
	return text;
}

/* The first six bytes are enough to tell keys apart. */
const char *format_key_name(char *text, const unsigned char *name)
{
	snprintf(text, TEXT_SIZE, "%02x%02x%02x%02x%02x%02x", name[0], name[1], name[2], name[3],
		 name[4], name[5]);
	return text;
}

double clock_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
