// SPDX-License-Identifier: GPL-2.0-only
/* The labels of Prometheus's series. Their values may hold any bytes. */
#include <inttypes.h>

#include "view.h"

static void print_label(FILE *out, const char *field, const char *text)
{
	struct json_object *valid = json_name(text);

	fprintf(out, "%s%s=\"", ftell(out) ? "," : "", field);
	for (const char *at = json_object_get_string(valid); *at; at++) {
		if (strchr("\n\"\\", *at))
			fputc('\\', out);
		fputc(*at == '\n' ? 'n' : *at, out);
	}
	fputc('"', out);
	json_object_put(valid);
}

/*
 * Returns the labels of each of @rows, as the text that goes between the braces. @fields names
 * them, and ends in NULL.
 *
 * Prometheus drops a whole scrape for one duplicate. So a row that looks like an earlier one, such
 * as a cloned pool or a name that differs only in bytes that are not UTF-8, gets a "copy" label.
 */
struct json_object *labels_of(struct json_object *rows, const char *const *fields)
{
	struct json_object *labels = new_array(), *seen = new_object(), *row;

	for_each_item(row, rows) {
		uint64_t copy;
		size_t size;
		char *text;
		FILE *out = must(open_memstream(&text, &size));

		for (size_t i = 0; fields[i]; i++)
			print_label(out, fields[i], get_text(row, fields[i]));
		must(fflush(out) ? NULL : text);
		copy = json_object_get_uint64(json_object_object_get(seen, text)) + 1;
		set_number(seen, text, copy);
		if (copy > 1)
			fprintf(out, ",copy=\"%" PRIu64 "\"", copy);
		fclose(out);
		append(labels, json_object_new_string(must(text)));
		free(text);
	}
	json_object_put(seen);
	return labels;
}
