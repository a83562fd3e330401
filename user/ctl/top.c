// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl top: each export's rates over the last interval, the busiest first. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "ctl.h"

#define CLEAR_SCREEN	"\033[H\033[J"
#define HEADING_ROWS	4

/* An export whose key has changed counts from zero again. */
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now >= before ? now - before : now;
}

static void subtract(struct flashnet_traffic *traffic, const struct flashnet_traffic *before)
{
	traffic->requests = growth(traffic->requests, before->requests);
	traffic->bytes = growth(traffic->bytes, before->bytes);
	traffic->errors = growth(traffic->errors, before->errors);
	traffic->latency_ns = growth(traffic->latency_ns, before->latency_ns);
	for (unsigned int i = 0; i < FLASHNET_LATENCY_BUCKETS; i++)
		traffic->latency[i] = growth(traffic->latency[i], before->latency[i]);
}

static int busiest_first(const void *a, const void *b)
{
	const struct counters *left = a, *right = b;
	uint64_t left_load = left->read.bytes + left->write.bytes;
	uint64_t right_load = right->read.bytes + right->write.bytes;

	if (left_load != right_load)
		return left_load > right_load ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

/* Returns each export's traffic between two readings. The result borrows its names from @now. */
static struct counters *traffic_between(struct counters_list earlier, struct counters_list now)
{
	struct counters *rows = must(calloc(now.count + 1, sizeof(*rows)));
	size_t old = 0;

	for (size_t i = 0; i < now.count; i++) {
		rows[i] = now.items[i];
		while (old < earlier.count && earlier.items[old].id < rows[i].id)
			old++;
		if (old < earlier.count && earlier.items[old].id == rows[i].id) {
			subtract(&rows[i].read, &earlier.items[old].read);
			subtract(&rows[i].write, &earlier.items[old].write);
		}
	}
	qsort(rows, now.count, sizeof(*rows), busiest_first);
	return rows;
}

static struct json_object *describe_rates(const struct flashnet_traffic *traffic, double seconds)
{
	struct json_object *rates = new_object();

	set_number(rates, "requests_per_second",
		   (uint64_t)((double)traffic->requests / seconds + 0.5));
	set_number(rates, "bytes_per_second", (uint64_t)((double)traffic->bytes / seconds + 0.5));
	latency_describe(rates, traffic);
	return rates;
}

static struct json_object *describe_row(const struct counters *counters, double seconds)
{
	struct json_object *row = new_object();

	set_text(row, "name", counters->name);
	COPY_NUMBER(row, counters, open_files);
	set_value(row, "read", describe_rates(&counters->read, seconds));
	set_value(row, "write", describe_rates(&counters->write, seconds));
	set_number(row, "errors", counters->read.errors + counters->write.errors);
	return row;
}

static void show_screen(const struct counters *rows, size_t count, double seconds)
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
	struct json_object *node = sample_node();
	struct winsize terminal = {};
	struct listing listing;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) && !settings.json) {
		printf(CLEAR_SCREEN);
		if (terminal.ws_row > HEADING_ROWS)
			count = MIN(count, terminal.ws_row - HEADING_ROWS);
	}
	if (!settings.json) {
		printf("%s exports, %s connections", get_text(node, "exports"),
		       get_text(node, "connections"));
		print_rdma_connections(node);
		printf(", %s open files\n\n", get_text(node, "open_files"));
	}
	listing = listing_start(columns, settings.json);
	for (size_t i = 0; i < count; i++)
		listing_add(&listing, describe_row(&rows[i], seconds));
	listing_end(&listing);
	json_object_put(node);
}

int command_top(int count, char **operands)
{
	const struct timespec interval = {
		settings.interval_ms / 1000, settings.interval_ms % 1000 * 1000000L
	};
	struct counters_list earlier = counters_read(NULL);
	double then = clock_seconds();

	for (unsigned int shown = 0; (!settings.count || shown < settings.count) && !fflush(stdout);
	     shown++) {
		struct counters_list exports;
		struct counters *rows;
		double now;

		nanosleep(&interval, NULL);
		exports = counters_read(NULL);
		now = clock_seconds();
		rows = traffic_between(earlier, exports);
		show_screen(rows, exports.count, now - then);
		free(rows);
		counters_free(earlier);
		earlier = exports;
		then = now;
	}
	counters_free(earlier);
	return 0;
}
