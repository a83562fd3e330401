// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl status. */
#include "ctl.h"

/* The text lasts until the end of the enclosing block. */
#define bytes_of(object, path)	format_bytes((char [TEXT_SIZE]) {}, (double)get_number(object, path))

static void print_names(const char *title, struct json_object *exports)
{
	struct json_object *export;

	for_each_item(export, exports) {
		printf("%s", export_index ? ", " : title);
		print_name(stdout, get_text(export, "name"));
	}
}

static void print_listener(struct json_object *listener)
{
	print_name(stdout, entry_name(listener));
	if (listener_is_rdma(listener) && get_flag(listener, "waiting"))
		printf(" is WAITING for its address or adapter");
	else if (!is_in_state(listener, "active"))
		printf(" (%s)", get_text(listener, "state"));
}

/* Follows the number of all connections. */
void print_rdma_connections(struct json_object *node)
{
	if (get_number(node, "rdma_connections"))
		printf(" (%s rdma)", get_text(node, "rdma_connections"));
}

static void print_node(struct json_object *status)
{
	struct json_object *node = get_value(status, "node"), *item;
	struct json_object *listeners = get_value(status, "listeners");

	printf("Listeners    %s", length_of(listeners) ? "" : "none");
	for_each_item(item, listeners) {
		printf("%s", item_index ? ", " : "");
		print_listener(item);
	}
	printf("\nExports      %s, with %s files open", get_text(node, "exports"),
	       get_text(node, "open_files"));
	print_names("; waiting for a mount: ", get_value(status, "waiting_exports"));
	print_names("; nothing to serve at the path of: ", get_value(status, "missing_exports"));
	print_names("; too private to serve: ", get_value(status, "private_exports"));
	printf("\nConnections  %s now", get_text(node, "connections"));
	print_rdma_connections(node);
	printf("; %s accepted, %s refused, %s terminated, %s wrong keys\n",
	       get_text(node, "accepted"), get_text(node, "refused"),
	       get_text(node, "terminated"), get_text(node, "auth_failures"));
	printf("TLS          %s handshakes, %s failed", get_text(node, "tls_handshakes"),
	       get_text(node, "tls_failures"));
	if (get_flag(node, "tlsd_failed"))
		printf("; UNAVAILABLE, since %s", get_text(node, "tlsd_error"));
	putchar('\n');
}

static void print_state(struct json_object *pool)
{
	struct json_object *device;

	printf("\nState        ");
	if (get_flag(pool, "failed"))
		printf("FAILED, and takes no writes: %s", get_text(pool, "error"));
	else if (get_flag(pool, "frozen"))
		printf("frozen; writes wait for the thaw");
	else if (get_flag(pool, "read_only"))
		printf("read-only");
	else
		printf("%s", get_number(pool, "available") ? "writable" : "full");
	if (get_flag(pool, "degraded"))
		printf("; DEGRADED");
	for_each_item(device, get_value(pool, "devices")) {
		if (!get_flag(device, "gone") && !get_flag(device, "out"))
			continue;
		printf("; ");
		print_name(stdout, get_text(device, "device"));
		if (*get_text(device, "serial"))
			printf(" (serial number %s)", get_text(device, "serial"));
		printf(get_flag(device, "gone") ? " is GONE" : " has FAILED");
	}
	putchar('\n');
}

static void print_copies(struct json_object *pool)
{
	printf("Copies       %s", get_text(pool, "copies"));
	if (get_number(pool, "fewest_copies") < get_number(pool, "copies"))
		printf(", but only %s of some data", get_text(pool, "fewest_copies"));
	if (get_flag(pool, "task.active") || get_flag(pool, "task.paused")) {
		printf("\nWork         ");
		print_task(stdout, pool);
	}
	putchar('\n');
}

static void print_pool(struct json_object *pool)
{
	static const struct column columns[] = {
		{ "DRIVE", "number", CELL_NUMBER }, { "DEVICE", "device" }, { "SERIAL", "serial" },
		{ "STATE", "state" }, { "SIZE", "size", CELL_BYTES },
		{ "WRITTEN", "written", CELL_BYTES }, { "SEGMENTS", "segments", CELL_NUMBER },
		{ "FREE", "free_segments", CELL_NUMBER },
		{ "BAD CHECKSUMS", "checksum_errors", CELL_NUMBER },
		{ "IO ERRORS", "io_errors", CELL_NUMBER }, { "MENDED", "mended", CELL_NUMBER }, {}
	};

	printf("\nPool         ");
	print_name(stdout, get_text(pool, "label"));
	printf("%s%s on ", *get_text(pool, "label") ? " " : "", get_text(pool, "uuid"));
	print_name(stdout, get_text(pool, "mount") ?: "a mount that cannot be seen from here");
	print_state(pool);
	print_copies(pool);
	printf("Space        %s of %s used, %s available; %s inodes\n", bytes_of(pool, "used"),
	       bytes_of(pool, "size"), bytes_of(pool, "available"), get_text(pool, "inodes"));
	printf("Written      %s of data, %s by GC, %s of metadata; amplification %s\n",
	       bytes_of(pool, "user_written"), bytes_of(pool, "gc_written"),
	       bytes_of(pool, "metadata_written"), get_text(pool, "write_amplification") ?: "-");
	printf("GC           %s of %s segments of %s free; %s collected\n",
	       get_text(pool, "free_segments"), get_text(pool, "segments"),
	       bytes_of(pool, "segment_size"), get_text(pool, "collected_segments"));
	printf("Errors       %s bad checksums, %s IO errors; %s copies mended\n\n",
	       get_text(pool, "checksum_errors"), get_text(pool, "io_errors"),
	       get_text(pool, "mended"));
	table_print(columns, get_value(pool, "devices"));
}

int command_status(int count, char **operands)
{
	struct json_object *status = status_read(), *pool;

	if (settings.json) {
		print_json(printable(status));
		return 0;
	}
	print_node(status);
	for_each_item(pool, get_value(status, "pools"))
		print_pool(pool);
	json_object_put(status);
	return 0;
}
