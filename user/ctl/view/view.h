/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shows the node's state to people and to programs. state.c joins the node's samples with the
 * waiting list into the JSON that --json prints. Tables and Prometheus metrics pick their values
 * from that same JSON by field name, so the three forms agree.
 */
#ifndef CTL_VIEW_H
#define CTL_VIEW_H

#include "../store/store.h"

/* state.c */
struct json_object *exports_for_output(void);
struct json_object *listeners_for_output(void);
struct json_object *status_read(void);

/* table.c */
enum cell { CELL_TEXT, CELL_NUMBER, CELL_BYTES, CELL_NANOSECONDS, CELL_MILLISECONDS };

struct column {
	const char *title;
	const char *path;
	enum cell cell;
};

/* A table or a JSON array that is being printed, a row at a time. */
struct listing {
	const struct column *columns;
	struct libscols_table *table;	/* NULL for JSON */
	size_t count;
};

const char *format_nanoseconds(char *text, double nanoseconds);
void table_print(const struct column *columns, struct json_object *rows);
struct json_object *printable(struct json_object *value);
struct listing listing_start(const struct column *columns, bool json);
void listing_add(struct listing *listing, struct json_object *row);
void listing_end(struct listing *listing);
int show_rows(const struct column *columns, struct json_object *rows, bool json);

/* latency.c */
uint64_t latency_bound_ns(unsigned int bucket);
void latency_describe(struct json_object *object, const struct flashnet_traffic *traffic);
void latency_print(const char *title, const struct flashnet_traffic *traffic);

/* labels.c */
struct json_object *labels_of(struct json_object *rows, const char *const *fields);

/* prometheus.c */
void prometheus_print(struct counters_list exports, const char *only);

#endif /* CTL_VIEW_H */
