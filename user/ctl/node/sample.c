// SPDX-License-Identifier: GPL-2.0-only
/* Samples the node's state, as the JSON that --json prints. These functions exit on an error. */
#include <mntent.h>
#include <sys/sysmacros.h>
#include <uuid/uuid.h>

#include "node.h"

#define KNOWN_FLAGS	(FLASHNET_EXPORT_WRITE | FLASHNET_EXPORT_PUBLIC | \
			 FLASHNET_EXPORT_UNPRIVILEGED | FLASHNET_EXPORT_WORLD_READABLE | \
			 FLASHNET_EXPORT_PLAINTEXT | FLASHNET_EXPORT_AUDIT | \
			 FLASHNET_EXPORT_ENCRYPTED)
/* A line of /proc/self/mounts names every member, and takes four bytes for a space. */
#define MOUNT_LINE_SIZE	((FLASHNET_MAX_MEMBERS + 2) * 4 * PATH_MAX)

struct json_object *sample_node(void)
{
	struct json_object *node = new_object();
	struct flashnet_node_info info = {};

	device_query(FLASHNET_IOC_NODE, &info);
	COPY_NUMBER(node, &info, ioctl_version);
	COPY_NUMBER(node, &info, wire_version);
	COPY_NUMBER(node, &info, exports);
	COPY_NUMBER(node, &info, connections);
	COPY_NUMBER(node, &info, rdma_connections);
	set_number(node, "open_files", info.handles);
	set_number(node, "max_open_files", info.max_handles);
	COPY_NUMBER(node, &info, locks);
	COPY_NUMBER(node, &info, buffer_bytes);
	COPY_NUMBER(node, &info, max_buffer_bytes);
	COPY_NUMBER(node, &info, accepted);
	COPY_NUMBER(node, &info, refused);
	COPY_NUMBER(node, &info, auth_failures);
	COPY_NUMBER(node, &info, terminated);
	COPY_NUMBER(node, &info, tls_handshakes);
	COPY_NUMBER(node, &info, tls_failures);
	set_flag(node, "tlsd_failed", info.tlsd_error);
	if (info.tlsd_error)
		set_text(node, "tlsd_error", keys_explain_tlsd((int)info.tlsd_error));
	COPY_NUMBER(node, &info, audit_records);
	return node;
}

bool is_in_state(struct json_object *entry, const char *state)
{
	return !strcmp(get_text(entry, "state"), state);
}

static const char *name_listener_state(uint32_t flags)
{
	if (flags & FLASHNET_LISTENER_FOREIGN)
		return "other-namespace";
	return flags & FLASHNET_LISTENER_WAITING ? "waiting" : "active";
}

struct json_object *sample_listeners(void)
{
	struct json_object *listeners = new_array();
	struct flashnet_listener_info info = {};
	char text[ADDRESS_SIZE];

	for (; device_query(FLASHNET_IOC_LISTENER, &info); info.id++) {
		struct json_object *listener = listener_new(address_format(text, &info.address),
							    info.flags & FLASHNET_LISTENER_RDMA);

		set_text(listener, "state", name_listener_state(info.flags));
		append(listeners, listener);
	}
	return listeners;
}

/* Whether a newer module reports settings that this program does not know. */
static bool has_unknown_settings(const struct flashnet_export_info *info)
{
	const struct flashnet_export_config *config = &info->config;

	for (size_t i = 0; i < ARRAY_SIZE(config->reserved); i++)
		if (config->reserved[i])
			return true;
	return info->reserved || (config->flags & ~KNOWN_FLAGS);
}

static const char *name_state(uint32_t state)
{
	if (state & FLASHNET_STATE_MISSING)
		return "missing";
	return state & FLASHNET_STATE_PRIVATE ? "private" : "active";
}

static void describe_keys(struct json_object *export, const struct flashnet_export_info *info)
{
	struct flashnet_key_info key = { .id = info->id * FLASHNET_MAX_KEYS };
	struct json_object *files = new_array(), *names = new_array();
	char text[TEXT_SIZE];

	/* An older module has one key, tells no name, and never encrypts. */
	for (; !device_call(FLASHNET_IOC_KEY, &key) && key.id / FLASHNET_MAX_KEYS == info->id;
	     key.id++) {
		append(files, json_object_new_string(key.key_file));
		append(names, json_object_new_string(format_key_name(text, key.name)));
	}
	set_flag(export, "plaintext", !(info->config.flags & FLASHNET_EXPORT_ENCRYPTED));
	set_text(export, "key_file", info->config.key_file);
	if (!length_of(files))
		append(files, json_object_new_string(info->config.key_file));
	set_value(export, "key_files", files);
	set_value(export, "keys", names);
}

static void describe_share(struct json_object *export, const struct flashnet_export_config *config)
{
	if (config->bytes_per_second)
		set_number(export, "limit_bytes", config->bytes_per_second);
	if (config->requests_per_second)
		set_number(export, "limit_requests", config->requests_per_second);
	if (config->weight)
		COPY_NUMBER(export, config, weight);
}

static struct json_object *describe_export(const struct flashnet_export_info *info)
{
	const struct flashnet_export_config *config = &info->config;
	struct json_object *export = new_object(), *allow = new_array();
	char text[ADDRESS_SIZE];

	set_text(export, "name", config->name);
	set_text(export, "state", name_state(info->state));
	set_text(export, "type", info->state & FLASHNET_STATE_DIRECTORY ? "directory" : "file");
	set_text(export, "path", info->path);
	set_value(export, "mount",
		  must(json_object_new_string_len(info->path, (int)info->mount_len)));
	set_flag(export, "write", config->flags & FLASHNET_EXPORT_WRITE);
	set_flag(export, "public", config->flags & FLASHNET_EXPORT_PUBLIC);
	for (unsigned int i = 0; i < config->nr_allow; i++)
		append(allow, json_object_new_string(network_format(text, &config->allow[i])));
	set_value(export, "allow", allow);
	if (info->state & FLASHNET_STATE_SECRET)
		describe_keys(export, info);
	if (*config->user)
		set_text(export, "user", config->user);
	if (config->flags & FLASHNET_EXPORT_UNPRIVILEGED)
		set_text(export, "owner", owner_format(text, config->uid, config->gid));
	set_flag(export, "world_readable_only", config->flags & FLASHNET_EXPORT_WORLD_READABLE);
	COPY_NUMBER(export, config, uid);
	COPY_NUMBER(export, config, gid);
	describe_share(export, config);
	set_flag(export, "audit", config->flags & FLASHNET_EXPORT_AUDIT);
	if (has_unknown_settings(info))
		set_flag(export, "unknown_settings", true);
	set_number(export, "open_files", info->handles);
	return export;
}

struct json_object *sample_exports(void)
{
	struct json_object *exports = new_array();
	struct flashnet_export_info info = {};

	for (; device_query(FLASHNET_IOC_EXPORT, &info); info.id++)
		append(exports, describe_export(&info));
	return exports;
}

/* Returns NULL if there is none of that name. */
struct json_object *sample_export(const char *name)
{
	struct flashnet_export_info info = {};

	for (; device_query(FLASHNET_IOC_EXPORT, &info); info.id++)
		if (!strcmp(info.config.name, name))
			return describe_export(&info);
	return NULL;
}

struct json_object *sample_connections(void)
{
	struct json_object *connections = new_array();
	struct flashnet_connection_info info = {};
	char text[ADDRESS_SIZE];

	for (; device_query(FLASHNET_IOC_CONNECTION, &info); info.id++) {
		struct json_object *connection = new_object();

		COPY_NUMBER(connection, &info, id);
		set_text(connection, "client", address_format(text, &info.remote));
		set_text(connection, "listener", address_format(text, &info.local));
		set_text(connection, "transport",
			 transport_name(info.flags & FLASHNET_CONNECTION_RDMA));
		set_flag(connection, "authenticated",
			 info.flags & FLASHNET_CONNECTION_AUTHENTICATED);
		if (info.flags & FLASHNET_CONNECTION_AUTHENTICATED)
			set_text(connection, "key", format_key_name(text, info.key_name));
		set_flag(connection, "grant", info.flags & FLASHNET_CONNECTION_GRANT);
		set_flag(connection, "encrypted", info.flags & FLASHNET_CONNECTION_TLS);
		set_flag(connection, "crc", info.flags & FLASHNET_CONNECTION_CRC);
		set_text(connection, "export", info.last_export);
		set_number(connection, "open_files", info.handles);
		COPY_NUMBER(connection, &info, cpu);
		COPY_NUMBER(connection, &info, read_depth);
		COPY_NUMBER(connection, &info, age_ms);
		COPY_NUMBER(connection, &info, reads);
		COPY_NUMBER(connection, &info, read_bytes);
		COPY_NUMBER(connection, &info, writes);
		COPY_NUMBER(connection, &info, write_bytes);
		COPY_NUMBER(connection, &info, control_requests);
		append(connections, connection);
	}
	return connections;
}

/*
 * Sets "mount", if one is visible. None is if the pool was lazily unmounted, is mounted over, or is
 * in another mount namespace.
 */
static void describe_mount(struct json_object *pool, dev_t device)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	static char line[MOUNT_LINE_SIZE];
	struct mntent entry;
	struct stat root;

	if (!mounts)
		return;
	while (!get_value(pool, "mount") && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (!strcmp(entry.mnt_type, "contigfs") && !stat(entry.mnt_dir, &root) &&
		    root.st_dev == device)
			set_text(pool, "mount", entry.mnt_dir);
	endmntent(mounts);
}

static const char *name_drive_state(uint32_t state)
{
	if (state & FLASHNET_MEMBER_GONE)
		return "missing";
	if (state & FLASHNET_MEMBER_OUT)
		return "failed";
	if (state & FLASHNET_MEMBER_CATCHING_UP)
		return "catching-up";
	if (state & FLASHNET_MEMBER_LEAVING)
		return "leaving";
	return state & FLASHNET_MEMBER_SLOW ? "slow" : "ok";
}

static struct json_object *describe_member(const struct flashnet_member_info *info,
					   const struct flashnet_drive_info *drive)
{
	struct json_object *member = new_object();

	set_text(member, "device", info->name);
	COPY_NUMBER(member, drive, number);
	set_text(member, "serial", drive->serial);
	set_text(member, "state", name_drive_state(info->state));
	set_flag(member, "gone", info->state & FLASHNET_MEMBER_GONE);
	set_flag(member, "out", info->state & FLASHNET_MEMBER_OUT);
	set_flag(member, "catching_up", info->state & FLASHNET_MEMBER_CATCHING_UP);
	set_flag(member, "leaving", info->state & FLASHNET_MEMBER_LEAVING);
	set_flag(member, "slow", info->state & FLASHNET_MEMBER_SLOW);
	COPY_NUMBER(member, info, size);
	COPY_NUMBER(member, info, written);
	COPY_NUMBER(member, info, segments);
	COPY_NUMBER(member, info, free_segments);
	COPY_NUMBER(member, info, checksum_errors);
	COPY_NUMBER(member, info, io_errors);
	COPY_NUMBER(member, drive, mended);
	COPY_NUMBER(member, drive, read_latency_ns);
	return member;
}

static void describe_copies(struct json_object *pool, const struct flashnet_pool_info *info)
{
	static const char * const tasks[] = { "none", "planning", "copying", "emptying" };
	struct json_object *task = new_object();

	set_number(pool, "copies", info->copies ?: 1);
	set_number(pool, "fewest_copies", info->fewest_copies ?: 1);
	set_flag(pool, "degraded", info->flags & FLASHNET_POOL_DEGRADED);
	set_flag(pool, "upgraded", info->flags & FLASHNET_POOL_UPGRADED);
	COPY_NUMBER(pool, info, mended);

	set_text(task, "name", info->task < ARRAY_SIZE(tasks) ? tasks[info->task] : "unknown");
	set_flag(task, "active", info->task);
	set_flag(task, "paused", info->flags & FLASHNET_POOL_PAUSED);
	set_flag(task, "blocked", info->obstacle[0]);
	if (info->obstacle[0])
		set_text(task, "obstacle", info->obstacle);
	set_number(task, "done", info->task_done);
	set_number(task, "size", info->task_size);
	set_value(pool, "task", task);
}

static struct json_object *describe_pool(const struct flashnet_pool_info *info)
{
	uint64_t written = info->user_written + info->gc_written + info->metadata_written;
	struct json_object *pool = new_object(), *members = new_array();
	char uuid[UUID_STR_LEN];

	uuid_unparse(info->uuid, uuid);
	set_text(pool, "uuid", uuid);
	set_text(pool, "label", info->label);
	describe_mount(pool, makedev(info->major, info->minor));
	set_flag(pool, "read_only",
		 info->error || (info->flags & (FLASHNET_POOL_READ_ONLY | FLASHNET_POOL_FROZEN)));
	set_flag(pool, "frozen", info->flags & FLASHNET_POOL_FROZEN);
	set_flag(pool, "failed", info->error);
	if (info->error)
		set_text(pool, "error", strerror((int)info->error));
	COPY_NUMBER(pool, info, raw_size);
	COPY_NUMBER(pool, info, size);
	COPY_NUMBER(pool, info, used);
	COPY_NUMBER(pool, info, available);
	COPY_NUMBER(pool, info, inodes);
	COPY_NUMBER(pool, info, segment_size);
	COPY_NUMBER(pool, info, segments);
	COPY_NUMBER(pool, info, free_segments);
	COPY_NUMBER(pool, info, collected_segments);
	COPY_NUMBER(pool, info, user_written);
	COPY_NUMBER(pool, info, gc_written);
	COPY_NUMBER(pool, info, metadata_written);
	if (info->user_written)
		set_real(pool, "write_amplification", (double)written / (double)info->user_written);
	COPY_NUMBER(pool, info, commits);
	COPY_NUMBER(pool, info, checkpoints);
	COPY_NUMBER(pool, info, checksum_errors);
	COPY_NUMBER(pool, info, io_errors);
	COPY_NUMBER(pool, info, pinned_memory);
	describe_copies(pool, info);
	for (unsigned int i = 0; i < info->nr_members; i++)
		append(members, describe_member(&info->members[i], &info->drives[i]));
	set_value(pool, "devices", members);
	return pool;
}

/* Returns the pool that holds the file of @device, or NULL. */
struct json_object *sample_pool_of(dev_t device)
{
	struct flashnet_pool_info info = {};

	for (; device_query(FLASHNET_IOC_POOL, &info); info.id++)
		if (makedev(info.major, info.minor) == device)
			return describe_pool(&info);
	return NULL;
}

struct json_object *sample_pools(void)
{
	struct json_object *pools = new_array();
	struct flashnet_pool_info info = {};

	for (; device_query(FLASHNET_IOC_POOL, &info); info.id++)
		append(pools, describe_pool(&info));
	return pools;
}
