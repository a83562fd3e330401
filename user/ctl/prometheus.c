// SPDX-License-Identifier: GPL-2.0-only
/* The node's state in Prometheus's text format. A name that ends in "_total" is a counter. */
#include <inttypes.h>

#include "ctl.h"

struct metric {
	const char *name;
	const char *path;
	const char *help;
};

static const struct metric node_metrics[] = {
	{ "exports", "exports", "Registered exports" },
	{ "connections", "connections", "Open connections" },
	{ "open_files", "open_files", "Files that clients hold open" },
	{ "control_buffer_bytes", "buffer_bytes", "Memory held by control messages" },
	{ "connections_accepted_total", "accepted", "Connections accepted" },
	{ "connections_refused_total", "refused", "Connections refused after their hello" },
	{ "connections_terminated_total", "terminated", "Connections ended with Terminate" },
	{ "auth_failures_total", "auth_failures", "Keys that fitted no export" },
	{}
};

static const struct metric export_metrics[] = {
	{ "export_open_files", "open_files", "Files that clients hold open" },
	{ "export_reads_total", "read.requests", "RDMA READs" },
	{ "export_read_bytes_total", "read.bytes", "Bytes read" },
	{ "export_read_errors_total", "read.errors", "RDMA READs that failed" },
	{ "export_writes_total", "write.requests", "RDMA WRITEs" },
	{ "export_written_bytes_total", "write.bytes", "Bytes written" },
	{ "export_write_errors_total", "write.errors", "RDMA WRITEs that failed" },
	{ "export_syncs_total", "syncs", "Syncs" },
	{ "export_control_requests_total", "control_requests", "Control requests" },
	{ "export_control_errors_total", "control_errors", "Control requests that failed" },
	{}
};

static const struct metric histograms[] = {
	{ "export_read_latency_seconds", "read", "Time that a READ spends in the node" },
	{ "export_write_latency_seconds", "write", "Time that a WRITE spends in the node" },
	{}
};

static const struct metric pool_metrics[] = {
	{ "pool_failed", "failed", "Whether an error has stopped the pool" },
	{ "pool_read_only", "read_only", "Whether the pool takes no writes" },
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
	{}
};

static const struct metric device_metrics[] = {
	{ "device_size_bytes", "size", "Size of the member" },
	{ "device_written_bytes_total", "written", "Bytes written to the member" },
	{ "device_checksum_errors_total", "checksum_errors", "Blocks that failed their checksum" },
	{ "device_io_errors_total", "io_errors", "Requests that the member failed" },
	{}
};

static void print_heading(const struct metric *metric, const char *type)
{
	printf("# HELP flashnet_%s %s.\n# TYPE flashnet_%s %s\n", metric->name, metric->help,
	       metric->name, type);
}

/* Leaves the braces open. @labels names keys of @row, and ends in NULL. */
static void start_sample(const struct metric *metric, const char *suffix, struct json_object *row,
			 const char *const *labels)
{
	printf("flashnet_%s%s{", metric->name, suffix);
	for (size_t i = 0; labels[i]; i++) {
		printf("%s%s=\"", i ? "," : "", labels[i]);
		for (const char *at = get_text(row, labels[i]); *at; at++) {
			if (strchr("\n\"\\", *at))
				putchar('\\');
			putchar(*at == '\n' ? 'n' : *at);
		}
		putchar('"');
	}
}

static void print_metrics(const struct metric *metrics, struct json_object *rows,
			  const char *const *labels)
{
	struct json_object *row;

	for (const struct metric *metric = metrics; metric->name; metric++) {
		print_heading(metric, strstr(metric->name, "_total") ? "counter" : "gauge");
		for_each_item(row, rows) {
			start_sample(metric, "", row, labels);
			printf("} %" PRIu64 "\n", get_number(row, metric->path));
		}
	}
}

static void print_histogram(const struct metric *metric, struct json_object *export,
			    const char *const *labels)
{
	struct json_object *traffic = get_value(export, metric->path);
	uint64_t total = 0;

	for (unsigned int i = 0; i < FLASHNET_LATENCY_BUCKETS; i++) {
		total += latency_count(traffic, i);
		start_sample(metric, "_bucket", export, labels);
		if (i < FLASHNET_LATENCY_BUCKETS - 1)
			printf(",le=\"%.10g\"} %" PRIu64 "\n", (double)latency_bound_ns(i) / 1e9, total);
		else
			printf(",le=\"+Inf\"} %" PRIu64 "\n", total);
	}
	start_sample(metric, "_sum", export, labels);
	printf("} %.9f\n", (double)get_number(traffic, "latency_ns") / 1e9);
	start_sample(metric, "_count", export, labels);
	printf("} %" PRIu64 "\n", total);
}

void prometheus_print(struct json_object *exports)
{
	static const char *const by_name[] = { "name", NULL };
	struct json_object *nodes = new_array(), *devices = new_array(), *item, *device;
	struct json_object *pools = printable(snapshot_pools());

	append(nodes, snapshot_node());
	for_each_item(item, pools) {
		for_each_item(device, get_value(item, "devices")) {
			set_text(device, "uuid", get_text(item, "uuid"));
			append(devices, json_object_get(device));
		}
	}
	print_metrics(node_metrics, nodes, (const char *[]){ NULL });
	print_metrics(pool_metrics, pools, (const char *[]){ "uuid", "label", NULL });
	print_metrics(device_metrics, devices, (const char *[]){ "uuid", "device", NULL });
	print_metrics(export_metrics, exports, by_name);
	for (const struct metric *metric = histograms; metric->name; metric++) {
		print_heading(metric, "histogram");
		for_each_item(item, exports)
			print_histogram(metric, item, by_name);
	}
	json_object_put(devices);
	json_object_put(pools);
	json_object_put(nodes);
}
