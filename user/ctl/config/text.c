// SPDX-License-Identifier: GPL-2.0-only
/* Parses a file's bytes into JSON. The file may have been edited by hand, on any system. */
#include <iconv.h>

#include "config.h"

#define MAX_DEPTH	8
#define UTF8_MARK	"\xef\xbb\xbf"
#define DOS_END_OF_FILE	0x1a

static unsigned int line_at(const char *text, size_t offset)
{
	unsigned int line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
	return line;
}

static bool starts_with(const char *text, size_t length, const char *prefix)
{
	return length >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

static bool convert_utf16(const char *text, size_t *length, char *utf8, size_t room)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *in = (char *)text, *out = utf8;
	bool converted;

	if ((intptr_t)converter == -1)
		return false;
	converted = iconv(converter, &in, length, &out, &room) != (size_t)-1;
	iconv_close(converter);
	*length = out - utf8;
	return converted;
}

/* Returns a string without a byte order mark, or NULL. */
static char *to_utf8(const char *text, size_t length)
{
	size_t room = 2 * length;
	char *utf8 = must(calloc(room + 1, 1));
	bool converted = true;

	if (starts_with(text, length, "\xff\xfe") || starts_with(text, length, "\xfe\xff")) {
		converted = convert_utf16(text, &length, utf8, room);
	} else {
		size_t mark = starts_with(text, length, UTF8_MARK) ? strlen(UTF8_MARK) : 0;

		length -= mark;
		memcpy(utf8, text + mark, length);
	}
	if (length && utf8[length - 1] == DOS_END_OF_FILE)
		utf8[--length] = '\0';
	if (converted && strlen(utf8) == length)
		return utf8;
	fail(-EINVAL, "line %u: not text; save the file as UTF-8", line_at(utf8, strlen(utf8)));
	free(utf8);
	return NULL;
}

/* Returns the quote that closes the string at @at. The text has been parsed, so there is one. */
static const char *string_end(const char *at)
{
	char quote = *at++;

	while (*at && *at != quote)
		at += 1 + (at[0] == '\\' && at[1]);
	return at;
}

static int note_field(const char *text, const char *start, const char *end,
		      struct json_object *seen)
{
	char *field = must(strndup(start + 1, end - start - 1));
	int err = 0;

	if (json_object_object_get_ex(seen, field, NULL))
		err = fail(-EINVAL, "line %u: '%s' is given twice", line_at(text, start - text),
			   quotable_name(field));
	set_value(seen, field, NULL);
	free(field);
	return err;
}

/*
 * Of two fields with one name, json-c keeps the last. A second "allow" would silently replace the
 * first.
 */
static int check_repeated_fields(const char *text)
{
	struct json_object *seen[MAX_DEPTH + 1] = {};
	int depth = 0, err = 0;

	for (const char *at = text; *at && !err; at++) {
		if (*at == '{' && depth < MAX_DEPTH) {
			seen[++depth] = new_object();
		} else if (*at == '}' && depth) {
			json_object_put(seen[depth--]);
		} else if (*at == '"' || *at == '\'') {
			const char *end = string_end(at);

			if (!*end)
				break;
			if (depth && end[1 + strspn(end + 1, " \t\r\n")] == ':')
				err = note_field(text, at, end, seen[depth]);
			at = end;
		}
	}
	while (depth)
		json_object_put(seen[depth--]);
	return err;
}

struct json_object *config_parse_text(const char *text, size_t length)
{
	char *utf8 = to_utf8(text, length);
	struct json_tokener *tokener;
	struct json_object *value;
	enum json_tokener_error error;
	int err;

	if (!utf8)
		return NULL;
	length = strlen(utf8);
	tokener = must(json_tokener_new_ex(MAX_DEPTH));
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, utf8, (int)length + 1);
	error = json_tokener_get_error(tokener);
	if (error != json_tokener_success)
		err = fail(-EINVAL, "line %u: not valid JSON: %s",
			   line_at(utf8, MIN(json_tokener_get_parse_end(tokener), length)),
			   error == json_tokener_error_parse_unexpected ?
			   "unexpected character, such as a comment or a comma after the last item" :
			   json_tokener_error_desc(error));
	else if (!json_object_is_type(value, json_type_object))
		err = fail(-EINVAL, "line 1: expected an object, in braces");
	else
		err = check_repeated_fields(utf8);
	json_tokener_free(tokener);
	free(utf8);
	if (!err)
		return value;
	json_object_put(value);
	return NULL;
}
