// SPDX-License-Identifier: GPL-2.0-only
/* Prints lists of JSON objects, as tables or as JSON. */
#include <json-c/json_visit.h>
#include <libsmartcols/libsmartcols.h>

#include "view.h"

const char *format_nanoseconds(char *text, double nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; nanoseconds >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		nanoseconds /= 1000;
	snprintf(text, TEXT_SIZE, "%.*f %s", nanoseconds < 9.95, nanoseconds, units[unit]);
	return text;
}

static char *join(struct json_object *array)
{
	struct json_object *item;
	size_t size;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	for_each_item(item, array)
		fprintf(out, "%s%s", item_index ? "," : "", json_object_get_string(item));
	fclose(out);
	return must(text);
}

static char *format_cell(struct json_object *value, enum cell cell)
{
	double number = json_object_get_double(value);
	char text[TEXT_SIZE];

	if (json_object_is_type(value, json_type_array) && length_of(value))
		return join(value);
	if (json_object_is_type(value, json_type_boolean))
		return strdup(number ? "yes" : "no");
	if (!value || json_object_is_type(value, json_type_array) ||
	    !*json_object_get_string(value))
		return strdup("-");
	if (cell == CELL_BYTES)
		return strdup(format_bytes(text, number));
	if (cell == CELL_NANOSECONDS)
		return strdup(format_nanoseconds(text, number));
	if (cell == CELL_MILLISECONDS)
		return strdup(format_duration(text, number / 1000));
	return strdup(json_object_get_string(value));
}

/* @columns ends in an entry without a title. */
static struct listing table_start(const struct column *columns)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_column_separator(table, "  ");
	for (const struct column *column = columns; column->title; column++)
		must(scols_table_new_column(table, column->title, 0,
					    column->cell == CELL_TEXT ? 0 : SCOLS_FL_RIGHT));
	return (struct listing){ .columns = columns, .table = table };
}

static void table_add(struct listing *listing, struct json_object *row)
{
	struct libscols_line *line = must(scols_table_new_line(listing->table, NULL));
	const struct column *columns = listing->columns;

	for (size_t i = 0; columns[i].title; i++)
		scols_line_refer_data(line, i, must(format_cell(get_value(row, columns[i].path),
								columns[i].cell)));
}

void table_print(const struct column *columns, struct json_object *rows)
{
	struct listing listing = table_start(columns);
	struct json_object *row;

	for_each_item(row, rows)
		table_add(&listing, row);
	listing_end(&listing);
}

static int repair_string(struct json_object *value, int flags, struct json_object *parent,
			 const char *field, size_t *index, void *unused)
{
	if (json_object_is_type(value, json_type_string)) {
		struct json_object *valid = json_name(json_object_get_string(value));

		json_object_set_string(value, json_object_get_string(valid));
		json_object_put(valid);
	}
	return JSON_C_VISIT_RETURN_CONTINUE;
}

/* Makes every string in @value valid UTF-8, and returns it. */
struct json_object *printable(struct json_object *value)
{
	json_c_visit(value, 0, repair_string, NULL);
	return value;
}

struct listing listing_start(const struct column *columns, bool json)
{
	if (!json)
		return table_start(columns);
	putchar('[');
	return (struct listing){};
}

/* Frees @row. */
void listing_add(struct listing *listing, struct json_object *row)
{
	if (listing->table) {
		table_add(listing, row);
	} else {
		if (listing->count)
			putchar(',');
		print_json_element(printable(row));
	}
	listing->count++;
	json_object_put(row);
}

void listing_end(struct listing *listing)
{
	if (listing->table)
		scols_print_table(listing->table);
	else
		puts("\n]");
	scols_unref_table(listing->table);
}

/* Prints @rows as a table or as @json, and frees them. */
int show_rows(const struct column *columns, struct json_object *rows, bool json)
{
	struct listing listing = listing_start(columns, json);
	struct json_object *row;

	for_each_item(row, rows)
		listing_add(&listing, json_object_get(row));
	listing_end(&listing);
	json_object_put(rows);
	return 0;
}
