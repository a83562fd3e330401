// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl list, connections and stats. */
#include "ctl.h"

static int compare_exports(const void *a, const void *b)
{
	struct json_object *left = *(struct json_object **)a, *right = *(struct json_object **)b;

	return strcmp(get_text(left, "mount") ?: "", get_text(right, "mount") ?: "") ?:
	       strcmp(get_text(left, "name"), get_text(right, "name"));
}

/* Sets the table's USER and SERVES cells. */
static void summarize_identity(struct json_object *export)
{
	const char *owner = get_text(export, "owner");
	char text[TEXT_SIZE];

	if (owner) {
		snprintf(text, sizeof(text), "owner(%s)", owner);
		set_text(export, "user", text);
	} else if (!get_value(export, "user") && get_value(export, "uid")) {
		set_text(export, "user",
			 get_number(export, "uid") ? get_text(export, "uid") : "root");
	}
	if (get_value(export, "world_readable_only"))
		set_text(export, "serves",
			 get_flag(export, "world_readable_only") ? "world-readable" : "all");
}

/* Sets the table's KEY FILE, TLS and LIMITS cells. */
static void summarize_access(struct json_object *export)
{
	struct json_object *files = config_key_files(export), *limits = new_array();
	char amount[TEXT_SIZE], text[2 * TEXT_SIZE];

	if (length_of(files))
		set_text(export, "tls",
			 get_flag(export, "plaintext") ? "or-plaintext" : "required");
	set_value(export, "key_files", files);
	if (get_value(export, "limit_bytes")) {
		snprintf(text, sizeof(text), "%s/s",
			 format_bytes(amount, (double)get_number(export, "limit_bytes")));
		append(limits, json_object_new_string(text));
	}
	if (get_value(export, "limit_requests")) {
		snprintf(text, sizeof(text), "%s requests/s", get_text(export, "limit_requests"));
		append(limits, json_object_new_string(text));
	}
	set_value(export, "limits", limits);
}

int command_list(int count, char **operands)
{
	static const struct column columns[] = {
		{ "MOUNT", "mount" }, { "NAME", "name" }, { "STATE", "state" },
		{ "WRITE", "writable" }, { "ALLOW", "allow" }, { "KEY FILE", "key_files" },
		{ "TLS", "tls" }, { "USER", "user" }, { "SERVES", "serves" },
		{ "LIMITS", "limits" }, { "WEIGHT", "weight", CELL_NUMBER }, { "AUDIT", "audit" },
		{ "OPEN", "open_files", CELL_NUMBER }, { "PATH", "path" }, {}
	};
	struct json_object *exports = exports_for_output(), *export;

	json_object_array_sort(exports, compare_exports);
	for_each_item(export, settings.json ? NULL : exports) {
		summarize_identity(export);
		summarize_access(export);
	}
	return show_rows(columns, exports, settings.json);
}

int command_connections(int count, char **operands)
{
	static const struct column columns[] = {
		{ "ID", "id", CELL_NUMBER }, { "CLIENT", "client" }, { "TRANSPORT", "transport" },
		{ "KEY", "key" }, { "GRANT", "grant" }, { "TLS", "encrypted" },
		{ "AGE", "age_ms", CELL_MILLISECONDS }, { "CPU", "cpu", CELL_NUMBER },
		{ "OPEN", "open_files", CELL_NUMBER }, { "READ", "read_bytes", CELL_BYTES },
		{ "WRITTEN", "write_bytes", CELL_BYTES }, { "EXPORT", "export" }, {}
	};

	return show_rows(columns, sample_connections(), settings.json);
}

static struct json_object *describe_traffic(const struct flashnet_traffic *info)
{
	struct json_object *traffic = new_object();

	COPY_NUMBER(traffic, info, requests);
	COPY_NUMBER(traffic, info, bytes);
	COPY_NUMBER(traffic, info, errors);
	latency_describe(traffic, info);
	return traffic;
}

static struct json_object *describe_counters(const struct counters *counters)
{
	struct json_object *export = new_object();

	set_text(export, "name", counters->name);
	set_value(export, "read", describe_traffic(&counters->read));
	set_value(export, "write", describe_traffic(&counters->write));
	COPY_NUMBER(export, counters, syncs);
	COPY_NUMBER(export, counters, control_requests);
	COPY_NUMBER(export, counters, control_errors);
	COPY_NUMBER(export, counters, delays);
	COPY_NUMBER(export, counters, open_files);
	return export;
}

static void show_counters(struct counters_list exports)
{
	static const struct column columns[] = {
		{ "NAME", "name" },
		{ "READS", "read.requests", CELL_NUMBER }, { "READ", "read.bytes", CELL_BYTES },
		{ "P50", "read.p50_ns", CELL_NANOSECONDS },
		{ "P99", "read.p99_ns", CELL_NANOSECONDS },
		{ "FAILED", "read.errors", CELL_NUMBER },
		{ "WRITES", "write.requests", CELL_NUMBER },
		{ "WRITTEN", "write.bytes", CELL_BYTES },
		{ "P50", "write.p50_ns", CELL_NANOSECONDS },
		{ "P99", "write.p99_ns", CELL_NANOSECONDS },
		{ "FAILED", "write.errors", CELL_NUMBER }, { "SYNCS", "syncs", CELL_NUMBER },
		{ "DELAYS", "delays", CELL_NUMBER }, {}
	};
	struct listing listing = listing_start(columns, settings.json);

	for (size_t i = 0; i < exports.count; i++)
		listing_add(&listing, describe_counters(&exports.items[i]));
	listing_end(&listing);
}

int command_stats(int count, char **operands)
{
	const char *name = operands[0];
	struct counters_list exports;

	if (settings.json && settings.prometheus)
		usage_error("choose one of --json and --prometheus");
	exports = counters_read(name);
	if (name && !exports.count)
		return reported(fail(-ENOENT, "there is no export named '%s'",
				     quotable_name(name)));
	if (settings.prometheus)
		prometheus_print(exports, name);
	else
		show_counters(exports);
	if (name && !settings.json && !settings.prometheus) {
		latency_print("Read latency", &exports.items->read);
		latency_print("Write latency", &exports.items->write);
	}
	counters_free(exports);
	return 0;
}
