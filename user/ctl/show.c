// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl list, connections and stats. */
#include "ctl.h"

static int compare_exports(const void *a, const void *b)
{
	struct json_object *left = *(struct json_object **)a, *right = *(struct json_object **)b;

	return strcmp(get_text(left, "mount") ?: "", get_text(right, "mount") ?: "") ?:
	       strcmp(get_text(left, "name"), get_text(right, "name"));
}

/* In output, an export's "write" is its traffic, so the configuration's key needs another name. */
struct json_object *exports_for_output(struct json_object *exports)
{
	struct json_object *export;

	for_each_item(export, exports) {
		set_flag(export, "writable", get_flag(export, "write"));
		json_object_object_del(export, "write");
	}
	return exports;
}

int command_list(int count, char **operands)
{
	static const struct column columns[] = {
		{ "MOUNT", "mount" }, { "NAME", "name" }, { "STATE", "state" },
		{ "WRITE", "writable" }, { "ALLOW", "allow" }, { "KEY FILE", "key_file" },
		{ "USER", "user" }, { "OPEN", "open_files", CELL_NUMBER }, { "PATH", "path" }, {}
	};
	struct json_object *exports = waiting_join("exports", "name", snapshot_exports(false));

	json_object_array_sort(exports, compare_exports);
	return show_rows(columns, exports_for_output(exports));
}

int command_connections(int count, char **operands)
{
	static const struct column columns[] = {
		{ "ID", "id", CELL_NUMBER }, { "CLIENT", "client" }, { "KEY", "authenticated" },
		{ "AGE", "age_ms", CELL_MILLISECONDS }, { "CPU", "cpu", CELL_NUMBER },
		{ "OPEN", "open_files", CELL_NUMBER }, { "READ", "read_bytes", CELL_BYTES },
		{ "WRITTEN", "write_bytes", CELL_BYTES }, { "EXPORT", "export" }, {}
	};

	return show_rows(columns, snapshot_connections());
}

/* Takes over @exports, and returns a list of the one that is called @name, or NULL. */
static struct json_object *keep_only(struct json_object *exports, const char *name)
{
	struct json_object *export = find_item(exports, "name", name), *kept = NULL;

	if (export) {
		kept = new_array();
		append(kept, json_object_get(export));
	}
	json_object_put(exports);
	return kept;
}

int command_stats(int count, char **operands)
{
	static const struct column columns[] = {
		{ "NAME", "name" },
		{ "READS", "read.requests", CELL_NUMBER }, { "READ", "read.bytes", CELL_BYTES },
		{ "P50", "read.p50_ns", CELL_NANOSECONDS }, { "P99", "read.p99_ns", CELL_NANOSECONDS },
		{ "FAILED", "read.errors", CELL_NUMBER },
		{ "WRITES", "write.requests", CELL_NUMBER }, { "WRITTEN", "write.bytes", CELL_BYTES },
		{ "P50", "write.p50_ns", CELL_NANOSECONDS },
		{ "P99", "write.p99_ns", CELL_NANOSECONDS },
		{ "FAILED", "write.errors", CELL_NUMBER }, { "SYNCS", "syncs", CELL_NUMBER }, {}
	};
	struct json_object *exports;

	if (settings.json && settings.prometheus)
		usage_error("choose one of --json and --prometheus");
	exports = count ? keep_only(snapshot_exports(true), operands[0]) : snapshot_exports(true);
	if (!exports)
		return reported(fail(-ENOENT, "there is no export named '%s'", operands[0]));
	if (settings.prometheus)
		prometheus_print(printable(exports));
	else
		show_rows(columns, json_object_get(exports));
	if (count && !settings.json && !settings.prometheus) {
		latency_print("Read latency", get_value(item_at(exports, 0), "read"));
		latency_print("Write latency", get_value(item_at(exports, 0), "write"));
	}
	json_object_put(exports);
	return 0;
}
