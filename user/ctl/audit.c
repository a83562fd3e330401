// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl audit. */
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "control.h"
#include "ctl.h"

#define POLL_US		200000
#define NS_PER_SECOND	1000000000
#define NS_PER_MS	1000000

static const char *name_operation(unsigned int op)
{
	static const char *const names[] = {
		[FLASHNET_OP_AUTH] = "auth", [FLASHNET_OP_LIST] = "list",
		[FLASHNET_OP_STAT] = "stat", [FLASHNET_OP_OPEN] = "open",
		[FLASHNET_OP_CREATE] = "create", [FLASHNET_OP_REOPEN] = "reopen",
		[FLASHNET_OP_MKDIR] = "mkdir",
		[FLASHNET_OP_RESIZE] = "resize", [FLASHNET_OP_RENAME] = "rename",
		[FLASHNET_OP_REMOVE] = "remove", [FLASHNET_OP_SYNC] = "sync",
		[FLASHNET_OP_CLOSE] = "close", [FLASHNET_OP_EXTENTS] = "extents",
		[FLASHNET_OP_PUBLISH] = "publish", [FLASHNET_OP_PUNCH] = "punch",
		[FLASHNET_OP_SETATTR] = "setattr", [FLASHNET_OP_MKNODE] = "mknode",
		[FLASHNET_OP_LINK] = "link", [FLASHNET_OP_READLINK] = "readlink",
		[FLASHNET_OP_GETXATTR] = "getxattr", [FLASHNET_OP_SETXATTR] = "setxattr",
		[FLASHNET_OP_STATFS] = "statfs", [FLASHNET_OP_LOCK] = "lock",
		[FLASHNET_OP_ALLOCATE] = "allocate", [FLASHNET_OP_APPEND] = "append",
		[FLASHNET_OP_COMMIT] = "commit", [FLASHNET_OP_CHECKSUM] = "checksum",
		[FLASHNET_OP_COPY] = "copy",
		[FLASHNET_AUDIT_OP_READ] = "read", [FLASHNET_AUDIT_OP_WRITE] = "write",
	};

	return op < ARRAY_SIZE(names) && names[op] ? names[op] : "unknown";
}

static void set_time(struct json_object *entry, uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
	char text[TEXT_SIZE];
	struct tm parts;
	size_t length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S",
				 gmtime_r(&seconds, &parts));

	snprintf(text + length, sizeof(text) - length, ".%03uZ",
		 (unsigned int)(time_ns % NS_PER_SECOND / NS_PER_MS));
	set_text(entry, "time", text);
}

static struct json_object *describe_record(const struct flashnet_audit_record *record)
{
	struct json_object *entry = new_object();
	char text[ADDRESS_SIZE];

	COPY_NUMBER(entry, record, id);
	set_time(entry, record->time_ns);
	set_text(entry, "client", address_format(text, &record->remote));
	COPY_NUMBER(entry, record, connection);
	set_flag(entry, "encrypted", record->flags & FLASHNET_AUDIT_TLS);
	if (record->flags & FLASHNET_AUDIT_KEY)
		set_text(entry, "key", format_key_name(text, record->key_name));
	if (record->flags & FLASHNET_AUDIT_GRANT)
		set_text(entry, "grant", format_key_name(text, record->grant_name));
	set_text(entry, "operation", name_operation(record->op));
	set_flag(entry, "writes", record->flags & FLASHNET_AUDIT_WRITE);
	if (*record->export) {
		set_text(entry, "export", record->export);
		set_text(entry, "path", record->path);
	}
	if (*record->other_path)
		set_text(entry, "other_path", record->other_path);
	set_flag(entry, "refused", record->status);
	if (record->status)
		set_text(entry, "reason", control_status_text(record->status));
	return entry;
}

/* A client chooses its names, so they are quoted: none can pass for another field, or line. */
static void print_quoted(struct json_object *entry, const char *field)
{
	if (!get_value(entry, field))
		return;
	printf(" %s=", field);
	print_name(stdout,
		   json_object_to_json_string_ext(get_value(entry, field), JSON_LINE_STYLE));
}

static void print_line(struct json_object *entry)
{
	printf("%s %s key=%s", get_text(entry, "time"), get_text(entry, "client"),
	       get_text(entry, "key") ?: "-");
	if (get_value(entry, "grant"))
		printf(" grant=%s", get_text(entry, "grant"));
	printf(" %s%s%s", get_flag(entry, "refused") ? "REFUSED " : "",
	       get_text(entry, "operation"),
	       get_flag(entry, "writes") && strstr(get_text(entry, "operation"), "open") ?
	       "-to-write" : "");
	print_quoted(entry, "export");
	print_quoted(entry, "path");
	print_quoted(entry, "other_path");
	print_quoted(entry, "reason");
	putchar('\n');
}

static void print_record(const struct flashnet_audit_record *record)
{
	struct json_object *entry = printable(describe_record(record));

	if (settings.json)
		puts(json_object_to_json_string_ext(entry, JSON_LINE_STYLE));
	else
		print_line(entry);
	json_object_put(entry);
}

/* Returns the id of the next record. */
static uint64_t print_from(uint64_t id, const char *name)
{
	struct flashnet_audit_record record = { .id = id };

	for (; device_query(FLASHNET_IOC_AUDIT, &record); id = ++record.id) {
		if (record.id != id) {
			fflush(stdout);
			report("%" PRIu64 " records are lost here; the module's audit_kib says how much is kept",
			       (uint64_t)record.id - id);
		}
		if (!name || !strcmp(name, record.export))
			print_record(&record);
	}
	return id;
}

int command_audit(int count, char **operands)
{
	const char *name = operands[0];
	uint64_t next = print_from(1, name);

	while (settings.follow && !fflush(stdout)) {
		usleep(POLL_US);
		next = print_from(next, name);
	}
	return 0;
}
