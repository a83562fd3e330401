// SPDX-License-Identifier: GPL-2.0-only
/* The labels of Prometheus's series. Their values may hold any bytes. */
#include <inttypes.h>

#include "view.h"

static void print_label(FILE *stream, const char *key, const char *text)
{
	struct json_object *valid = json_name(text);

	fprintf(stream, "%s%s=\"", ftell(stream) ? "," : "", key);
	for (const char *at = json_object_get_string(valid); *at; at++) {
		if (strchr("\n\"\\", *at))
			fputc('\\', stream);
		fputc(*at == '\n' ? 'n' : *at, stream);
	}
	fputc('"', stream);
	json_object_put(valid);
}

/*
 * Returns, for each of @rows, the text between its braces. @keys ends in NULL.
 *
 * Prometheus drops a whole scrape for one duplicate. So a row that looks like an earlier one, such
 * as a cloned pool or a name that differs only in bytes that are not UTF-8, gets a "copy" label.
 */
struct json_object *labels_of(struct json_object *rows, const char *const *keys)
{
	struct json_object *labels = new_array(), *seen = new_object(), *row;

	for_each_item(row, rows) {
		uint64_t copy;
		size_t size;
		char *text;
		FILE *stream = must(open_memstream(&text, &size));

		for (size_t i = 0; keys[i]; i++)
			print_label(stream, keys[i], get_text(row, keys[i]));
		must(fflush(stream) ? NULL : text);
		copy = json_object_get_uint64(json_object_object_get(seen, text)) + 1;
		set_number(seen, text, copy);
		if (copy > 1)
			fprintf(stream, ",copy=\"%" PRIu64 "\"", copy);
		fclose(stream);
		append(labels, json_object_new_string(must(text)));
		free(text);
	}
	json_object_put(seen);
	return labels;
}
