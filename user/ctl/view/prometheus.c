// SPDX-License-Identifier: GPL-2.0-only
/* The node's state in Prometheus's text format. A name that ends in "_total" is a counter. */
#include <inttypes.h>
#include <stddef.h>

#include "view.h"

struct metric {
	const char *name;
	const char *path;
	const char *help;
};

struct export_metric {
	const char *name;
	size_t offset;		/* in struct counters */
	const char *help;
};

#define AT(field)	offsetof(struct counters, field)

static const struct metric node_metrics[] = {
	{ "listeners", "listeners", "Addresses on which clients are accepted" },
	{ "waiting_listeners", "waiting_listeners", "Listeners that wait for their address" },
	{ "rdma_listeners", "rdma_listeners", "RDMA listeners that accept clients" },
	{ "waiting_rdma_listeners", "waiting_rdma_listeners",
	  "RDMA listeners that wait for their address or adapter" },
	{ "waiting_exports", "waiting_exports", "Exports that wait for their mount" },
	{ "missing_exports", "missing_exports", "Exports with nothing to serve at their path" },
	{ "private_exports", "private_exports", "Exports that are too private to serve" },
	{ "pools", "pools", "Mounted pools" },
	{ "exports", "exports", "Registered exports" },
	{ "connections", "connections", "Open connections" },
	{ "rdma_connections", "rdma_connections", "Open connections through RDMA adapters" },
	{ "open_files", "open_files", "Files that clients hold open" },
	{ "locks", "locks", "Locks that clients hold" },
	{ "control_buffer_bytes", "buffer_bytes", "Memory held by control messages" },
	{ "connections_accepted_total", "accepted", "Connections accepted" },
	{ "connections_refused_total", "refused", "Connections refused after their hello" },
	{ "connections_terminated_total", "terminated", "Connections ended with Terminate" },
	{ "auth_failures_total", "auth_failures", "Keys that fitted no export" },
	{ "tls_handshakes_total", "tls_handshakes", "TLS handshakes that succeeded" },
	{ "tls_failures_total", "tls_failures", "TLS handshakes that failed or were given up" },
	{ "tlsd_failed", "tlsd_failed", "Whether the last attempt to start flashnet-tlsd failed" },
	{ "audit_records_total", "audit_records", "Records made for the audit log" },
	{}
};

/* A TCP and an RDMA listener may share their address, which is the only label. */
static const struct metric tcp_listener_metrics[] = {
	{ "listener_waiting", "waiting", "Whether the listener waits for its address" },
	{}
};

static const struct metric rdma_listener_metrics[] = {
	{ "rdma_listener_waiting", "waiting",
	  "Whether the RDMA listener waits for its address or adapter" },
	{}
};

/* For each of these, @path names a list in the status, and every export in it gets a series. */
static const struct metric state_metrics[] = {
	{ "export_waiting", "waiting_exports", "1 for each export that waits for its mount" },
	{ "export_missing", "missing_exports",
	  "1 for each export with nothing to serve at its path" },
	{ "export_private", "private_exports", "1 for each export that is too private to serve" },
	{}
};

static const struct export_metric export_metrics[] = {
	{ "export_open_files", AT(open_files), "Files that clients hold open" },
	{ "export_reads_total", AT(read.requests), "RDMA READs" },
	{ "export_read_bytes_total", AT(read.bytes), "Bytes read" },
	{ "export_read_errors_total", AT(read.errors), "RDMA READs that failed" },
	{ "export_writes_total", AT(write.requests), "RDMA WRITEs" },
	{ "export_written_bytes_total", AT(write.bytes), "Bytes written" },
	{ "export_write_errors_total", AT(write.errors), "RDMA WRITEs that failed" },
	{ "export_syncs_total", AT(syncs), "Syncs" },
	{ "export_control_requests_total", AT(control_requests), "Control requests" },
	{ "export_control_errors_total", AT(control_errors), "Control requests that failed" },
	{ "export_delays_total", AT(delays), "Times that a limit or a weight held a request back" },
	{}
};

static const struct export_metric histograms[] = {
	{ "export_read_latency_seconds", AT(read), "Time that a READ spends in the node" },
	{ "export_write_latency_seconds", AT(write), "Time that a WRITE spends in the node" },
	{}
};

static const struct metric pool_metrics[] = {
	{ "pool_failed", "failed", "Whether an error has stopped the pool" },
	{ "pool_read_only", "read_only", "Whether the pool takes no writes" },
	{ "pool_frozen", "frozen", "Whether the pool is frozen" },
	{ "pool_degraded", "degraded", "Whether a drive is missing, has failed or is behind" },
	{ "pool_copies", "copies", "Copies that the pool is to keep" },
	{ "pool_fewest_copies", "fewest_copies", "Copies of the data that has the fewest" },
	{ "pool_task_active", "task.active", "Whether work on the drives remains" },
	{ "pool_task_paused", "task.paused", "Whether that work is paused" },
	{ "pool_task_blocked", "task.blocked", "Whether that work cannot go on" },
	{ "pool_task_done_bytes", "task.done", "How far its present step has come" },
	{ "pool_task_size_bytes", "task.size", "How far its present step has to go" },
	{ "pool_size_bytes", "size", "Capacity" },
	{ "pool_used_bytes", "used", "Space in use" },
	{ "pool_available_bytes", "available", "Space left" },
	{ "pool_inodes", "inodes", "Inodes in use" },
	{ "pool_segments", "segments", "Segments" },
	{ "pool_free_segments", "free_segments", "Segments that hold nothing" },
	{ "pool_pinned_memory_bytes", "pinned_memory", "Memory that cannot be reclaimed" },
	{ "pool_collected_segments_total", "collected_segments", "Segments that GC has emptied" },
	{ "pool_data_written_bytes_total", "user_written", "File data written" },
	{ "pool_gc_written_bytes_total", "gc_written", "Data that GC has moved" },
	{ "pool_metadata_written_bytes_total", "metadata_written", "Metadata written" },
	{ "pool_commits_total", "commits", "Commits" },
	{ "pool_checkpoints_total", "checkpoints", "Checkpoints" },
	{ "pool_checksum_errors_total", "checksum_errors", "Blocks that failed their checksum" },
	{ "pool_io_errors_total", "io_errors", "Requests that a device failed" },
	{ "pool_mended_total", "mended", "Bad copies that were rewritten" },
	{}
};

static const struct metric device_metrics[] = {
	{ "device_gone", "gone", "Whether the drive has left the machine" },
	{ "device_out", "out", "Whether the pool has stopped using the drive" },
	{ "device_catching_up", "catching_up", "Whether the drive lacks some of its copies" },
	{ "device_leaving", "leaving", "Whether the drive is being removed or replaced" },
	{ "device_slow", "slow", "Whether reads avoid the drive" },
	{ "device_size_bytes", "size", "Size of the drive" },
	{ "device_written_bytes_total", "written", "Bytes written to the drive" },
	{ "device_checksum_errors_total", "checksum_errors", "Blocks that failed their checksum" },
	{ "device_io_errors_total", "io_errors", "Requests that the drive failed" },
	{ "device_mended_total", "mended", "Bad copies that were rewritten on the drive" },
	{}
};

static const struct metric device_info[] = {
	{ "device_info", "listed", "The drive's number in its pool, and its serial number" },
	{}
};

static void print_heading(const char *name, const char *help, const char *type)
{
	printf("# HELP flashnet_%s %s.\n# TYPE flashnet_%s %s\n", name, help, name,
	       type ?: strstr(name, "_total") ? "counter" : "gauge");
}

static const char *text_at(struct json_object *array, size_t index)
{
	return json_object_get_string(item_at(array, index));
}

/* Frees @rows. */
static void print_metrics(const struct metric *metrics, struct json_object *rows,
			  const char *const *fields)
{
	struct json_object *labels = labels_of(rows, fields), *row;

	for (const struct metric *metric = metrics; metric->name; metric++) {
		print_heading(metric->name, metric->help, NULL);
		for_each_item(row, rows)
			printf("flashnet_%s{%s} %" PRIu64 "\n", metric->name,
			       text_at(labels, row_index), get_number(row, metric->path));
	}
	json_object_put(labels);
	json_object_put(rows);
}

static void print_histogram(const char *name, const char *labels,
			    const struct flashnet_traffic *traffic)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < FLASHNET_LATENCY_BUCKETS; i++) {
		total += traffic->latency[i];
		printf("flashnet_%s_bucket{%s", name, labels);
		if (i < FLASHNET_LATENCY_BUCKETS - 1)
			printf(",le=\"%.10g\"} %" PRIu64 "\n", (double)latency_bound_ns(i) / 1e9,
			       total);
		else
			printf(",le=\"+Inf\"} %" PRIu64 "\n", total);
	}
	printf("flashnet_%s_sum{%s} %.9f\n", name, labels, (double)traffic->latency_ns / 1e9);
	printf("flashnet_%s_count{%s} %" PRIu64 "\n", name, labels, total);
}

static const void *field_of(const struct counters *counters, const struct export_metric *metric)
{
	return (const char *)counters + metric->offset;
}

static void print_exports(struct counters_list exports)
{
	struct json_object *rows = new_array(), *labels;
	const struct export_metric *metric;

	for (size_t i = 0; i < exports.count; i++) {
		append(rows, new_object());
		set_text(item_at(rows, i), "name", exports.items[i].name);
	}
	labels = labels_of(rows, (const char *[]){ "name", NULL });
	json_object_put(rows);

	for (metric = export_metrics; metric->name; metric++) {
		print_heading(metric->name, metric->help, NULL);
		for (size_t i = 0; i < exports.count; i++)
			printf("flashnet_%s{%s} %" PRIu64 "\n", metric->name, text_at(labels, i),
			       *(const uint64_t *)field_of(&exports.items[i], metric));
	}
	for (metric = histograms; metric->name; metric++) {
		print_heading(metric->name, metric->help, "histogram");
		for (size_t i = 0; i < exports.count; i++)
			print_histogram(metric->name, text_at(labels, i),
					field_of(&exports.items[i], metric));
	}
	json_object_put(labels);
}

static struct json_object *listener_rows(struct json_object *status, bool rdma)
{
	struct json_object *rows = new_array(), *listener;

	for_each_item(listener, get_value(status, "listeners"))
		if (listener_is_rdma(listener) == rdma)
			append(rows, json_object_get(listener));
	return rows;
}

static void count_listeners(struct json_object *node, struct json_object *listeners,
			    const char *accepting_field, const char *waiting_field)
{
	struct json_object *listener;
	size_t waiting = 0;

	for_each_item(listener, listeners)
		waiting += get_flag(listener, "waiting");
	set_number(node, accepting_field, length_of(listeners) - waiting);
	set_number(node, waiting_field, waiting);
}

static struct json_object *node_rows(struct json_object *status)
{
	struct json_object *rows = new_array(), *node = get_value(status, "node");
	struct json_object *rdma_listeners = listener_rows(status, true);

	count_listeners(node, get_value(status, "listeners"), "listeners", "waiting_listeners");
	count_listeners(node, rdma_listeners, "rdma_listeners", "waiting_rdma_listeners");
	json_object_put(rdma_listeners);
	set_number(node, "pools", length_of(get_value(status, "pools")));
	for (const struct metric *metric = state_metrics; metric->name; metric++)
		set_number(node, metric->path, length_of(get_value(status, metric->path)));
	append(rows, json_object_get(node));
	return rows;
}

static struct json_object *device_rows(struct json_object *status)
{
	struct json_object *rows = new_array(), *pool, *device;

	for_each_item(pool, get_value(status, "pools")) {
		for_each_item(device, get_value(pool, "devices")) {
			set_text(device, "uuid", get_text(pool, "uuid"));
			set_flag(device, "listed", true);
			append(rows, json_object_get(device));
		}
	}
	return rows;
}

static void print_state(const struct metric *metric, struct json_object *status, const char *only)
{
	const struct metric listed[] = { { metric->name, "listed", metric->help }, {} };
	struct json_object *rows = new_array(), *export;

	for_each_item(export, get_value(status, metric->path)) {
		set_flag(export, "listed", true);
		if (!only || !strcmp(only, get_text(export, "name")))
			append(rows, json_object_get(export));
	}
	print_metrics(listed, rows, (const char *[]){ "name", NULL });
}

/* @only is the name of the one export that the user asked for, or NULL. */
void prometheus_print(struct counters_list exports, const char *only)
{
	struct json_object *status = status_read();

	print_metrics(node_metrics, node_rows(status), (const char *[]){ NULL });
	print_metrics(tcp_listener_metrics, listener_rows(status, false),
		      (const char *[]){ "address", NULL });
	print_metrics(rdma_listener_metrics, listener_rows(status, true),
		      (const char *[]){ "address", NULL });
	print_metrics(pool_metrics, json_object_get(get_value(status, "pools")),
		      (const char *[]){ "uuid", "label", NULL });
	print_metrics(device_metrics, device_rows(status),
		      (const char *[]){ "uuid", "device", NULL });
	print_metrics(device_info, device_rows(status),
		      (const char *[]){ "uuid", "device", "number", "serial", NULL });
	for (const struct metric *metric = state_metrics; metric->name; metric++)
		print_state(metric, status, only);
	json_object_put(status);
	print_exports(exports);
}
