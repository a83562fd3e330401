// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl top: each export's rates over the last interval, the busiest first. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "ctl.h"

#define CLEAR_SCREEN	"\033[H\033[J"
#define HEADING_ROWS	4

/* An export that was registered anew counts from zero again. */
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now >= before ? now - before : now;
}

static uint64_t growth_of(struct json_object *now, struct json_object *before, const char *path)
{
	return growth(get_number(now, path), get_number(before, path));
}

static struct json_object *rates_of(struct json_object *now, struct json_object *before,
				    double seconds)
{
	struct json_object *rates = new_object(), *histogram = new_array();

	set_number(rates, "requests_per_second",
		   (uint64_t)((double)growth_of(now, before, "requests") / seconds + 0.5));
	set_number(rates, "bytes_per_second",
		   (uint64_t)((double)growth_of(now, before, "bytes") / seconds + 0.5));
	set_number(rates, "latency_ns", growth_of(now, before, "latency_ns"));
	for (unsigned int i = 0; i < FLASHNET_LATENCY_BUCKETS; i++)
		append(histogram,
		       json_object_new_uint64(growth(latency_count(now, i), latency_count(before, i))));
	set_value(rates, "histogram", histogram);
	latency_summarize(rates);
	return rates;
}

static uint64_t load_of(const void *slot)
{
	struct json_object *row = *(struct json_object **)slot;

	return get_number(row, "read.bytes_per_second") + get_number(row, "write.bytes_per_second");
}

static int busiest_first(const void *a, const void *b)
{
	return (load_of(a) < load_of(b)) - (load_of(a) > load_of(b));
}

static struct json_object *compare(struct json_object *exports, struct json_object *earlier,
				   double seconds)
{
	static const char *const directions[] = { "read", "write" };
	struct json_object *rows = new_array(), *now;

	for_each_item(now, exports) {
		struct json_object *before = find_item(earlier, "name", get_text(now, "name"));
		struct json_object *row = new_object();

		set_text(row, "name", get_text(now, "name"));
		set_number(row, "open_files", get_number(now, "open_files"));
		for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
			set_value(row, directions[i], rates_of(get_value(now, directions[i]),
							       get_value(before, directions[i]),
							       seconds));
		set_number(row, "errors", growth_of(now, before, "read.errors") +
					  growth_of(now, before, "write.errors"));
		append(rows, row);
	}
	json_object_array_sort(rows, busiest_first);
	return rows;
}

static void show_screen(struct json_object *rows)
{
	static const struct column columns[] = {
		{ "NAME", "name" }, { "OPEN", "open_files", CELL_NUMBER },
		{ "READS/S", "read.requests_per_second", CELL_NUMBER },
		{ "READ/S", "read.bytes_per_second", CELL_BYTES },
		{ "P99", "read.p99_ns", CELL_NANOSECONDS },
		{ "WRITES/S", "write.requests_per_second", CELL_NUMBER },
		{ "WRITTEN/S", "write.bytes_per_second", CELL_BYTES },
		{ "P99", "write.p99_ns", CELL_NANOSECONDS }, { "FAILED", "errors", CELL_NUMBER }, {}
	};
	struct json_object *node = snapshot_node();
	struct winsize terminal = {};

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) && !settings.json) {
		size_t room = terminal.ws_row - HEADING_ROWS;

		printf(CLEAR_SCREEN);
		if (terminal.ws_row > HEADING_ROWS && length_of(rows) > room)
			json_object_array_del_idx(rows, room, length_of(rows) - room);
	}
	if (!settings.json)
		printf("%s exports, %s connections, %s open files\n\n", get_text(node, "exports"),
		       get_text(node, "connections"), get_text(node, "open_files"));
	show_rows(columns, rows);
	json_object_put(node);
}

int command_top(int count, char **operands)
{
	const struct timespec interval = {
		settings.interval_ms / 1000, settings.interval_ms % 1000 * 1000000L
	};
	struct json_object *earlier = snapshot_exports(true);
	double then = clock_seconds();

	for (unsigned int shown = 0; (!settings.count || shown < settings.count) && !fflush(stdout);
	     shown++) {
		struct json_object *exports;
		double now;

		nanosleep(&interval, NULL);
		exports = snapshot_exports(true);
		now = clock_seconds();
		show_screen(compare(exports, earlier, now - then));
		json_object_put(earlier);
		earlier = exports;
		then = now;
	}
	json_object_put(earlier);
	return 0;
}
