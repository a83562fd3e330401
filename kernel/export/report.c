// SPDX-License-Identifier: GPL-2.0-only
/* Describes the node, its exports and its connections to the administrator. */
#include <linux/cred.h>

#include "conn/audit.h"
#include "conn/handle.h"
#include "export.h"
#include "registry/view.h"

static_assert(FLASHNET_LATENCY_BUCKETS == RKEY_LATENCY_BUCKETS);

void export_report_node(struct flashnet_node_info *info)
{
	int cpu;

	info->exports = export_count();
	conns_report(info);
	export_handles_report(info);
	export_locks_report(info);
	channels_report(info);
	audit_report(info);
	for_each_possible_cpu(cpu) {
		const struct node_counters *counters = per_cpu_ptr(&export_node_counters, cpu);

		info->accepted += READ_ONCE(counters->accepted);
		info->refused += READ_ONCE(counters->refused);
		info->auth_failures += READ_ONCE(counters->auth_failures);
		info->terminated += READ_ONCE(counters->terminated);
	}
}

static void add_traffic(struct flashnet_traffic *sum, const struct rkey_traffic *part)
{
	sum->requests += READ_ONCE(part->requests);
	sum->bytes += READ_ONCE(part->bytes);
	sum->errors += READ_ONCE(part->errors);
	sum->latency_ns += READ_ONCE(part->latency_ns);
	for (int i = 0; i < FLASHNET_LATENCY_BUCKETS; i++)
		sum->latency[i] += READ_ONCE(part->latency[i]);
}

static void report_counters(const struct export *export, struct flashnet_export_info *info)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct export_counters *counters = per_cpu_ptr(export->counters, cpu);

		add_traffic(&info->read, &counters->rkeys.read);
		add_traffic(&info->write, &counters->rkeys.write);
		info->syncs += READ_ONCE(counters->rkeys.syncs);
		info->control_requests += READ_ONCE(counters->control_requests);
		info->control_errors += READ_ONCE(counters->control_errors);
	}
}

static void report_config(const struct export *export, const struct export_access *access,
			  struct flashnet_export_config *config)
{
	config->flags = access->flags;
	config->uid = from_kuid_munged(current_user_ns(), access->cred->fsuid);
	config->gid = from_kgid_munged(current_user_ns(), access->cred->fsgid);
	config->nr_allow = access->nr_allow;
	for (unsigned int i = 0; i < access->nr_allow; i++)
		config->allow[i] = access->allow[i];
	strscpy(config->name, export->name);
	strscpy(config->user, access->user);
	if (access->nr_secrets) {
		strscpy(config->key_file, access->secrets[0].key_file);
		config->nr_more_keys = access->nr_secrets - 1;
		if (!(access->flags & FLASHNET_EXPORT_PLAINTEXT))
			config->flags |= FLASHNET_EXPORT_ENCRYPTED;
	}
	config->bytes_per_second = access->share.bytes_per_second;
	config->requests_per_second = access->share.requests_per_second;
	config->weight = access->share.weight;
}

static void report_access(struct export *export, struct flashnet_export_info *info)
{
	struct export_access *access __free(export_access) = export_get_access(export);
	int result = export_probe(export, access, MAY_READ);

	info->state = (result < 0 ? FLASHNET_STATE_MISSING : result) |
		      (export->location.file ? 0 : FLASHNET_STATE_DIRECTORY) |
		      (access->nr_secrets ? FLASHNET_STATE_SECRET : 0);
	report_config(export, access, &info->config);
}

int export_report_key(struct flashnet_key_info *info)
{
	unsigned long id = info->id / FLASHNET_MAX_KEYS;
	struct export *export;

	for_each_export(export, id) {
		struct export_access *access __free(export_access) = export_get_access(export);
		u64 first = (u64)id * FLASHNET_MAX_KEYS, index = max(info->id, first) - first;

		if (index >= access->nr_secrets)
			continue;
		info->id = first + index;
		memcpy(info->name, access->secrets[index].name, sizeof(info->name));
		strscpy(info->key_file, access->secrets[index].key_file);
		export_put(export);
		return 0;
	}
	return -ENOENT;
}

int export_report_audit(struct flashnet_audit_record *record)
{
	return audit_report_record(record);
}

int export_report_export(struct flashnet_export_info *info)
{
	unsigned long id = info->id;
	struct export *export;

	for_each_export(export, id) {
		if (!export_enter(export))
			continue;
		info->id = id;
		report_access(export, info);
		spin_lock(&export->lock);
		info->handles = export->nr_handles;
		spin_unlock(&export->lock);
		report_counters(export, info);
		info->delays = share_delays(export->share);
		export_location_print(&export->location, info->path, sizeof(info->path));
		info->mount_len = export->location.mount_len;
		export_leave(export);
		export_put(export);
		return 0;
	}
	return -ENOENT;
}

/* Returns false if the connection is not open. The lock keeps conn->transport valid. */
static bool report_transport(struct export_conn *conn, struct flashnet_connection_info *info)
{
	struct peer_counters counters;
	bool open;

	spin_lock(&conn->lock);
	open = conn->state == CONN_OPEN && !conn->closed;
	if (open) {
		struct transport_conn *transport = conn->transport;

		transport->ops->report(transport, info);
		export_address_from_socket(&info->local, &transport->peer->local);
		peer_conn_read_counters(transport->peer, &counters);
		info->reads = counters.reads;
		info->read_bytes = counters.read_bytes;
		info->writes = counters.writes;
		info->write_bytes = counters.write_bytes;
	}
	spin_unlock(&conn->lock);
	return open;
}

static void report_last_export(struct export_conn *conn, struct flashnet_connection_info *info)
{
	const struct export_handle *handle, *newest = NULL;
	unsigned long id;

	xa_lock(&conn->handles);
	xa_for_each(&conn->handles, id, handle)
		newest = handle;
	if (newest)
		strscpy(info->last_export, newest->export->name);
	xa_unlock(&conn->handles);
}

static void report_proofs(const struct export_conn *conn, struct flashnet_connection_info *info)
{
	if (conn->encrypted)
		info->flags |= FLASHNET_CONNECTION_TLS;
	if (!conn_count_secrets(conn))
		return;
	info->flags |= FLASHNET_CONNECTION_AUTHENTICATED;
	if (conn->grant)
		info->flags |= FLASHNET_CONNECTION_GRANT;
	memcpy(info->key_name, conn->secrets[0].name, sizeof(info->key_name));
}

int export_report_connection(struct flashnet_connection_info *info)
{
	unsigned long id = info->id;
	struct export_conn *conn;

	for_each_conn(conn, id) {
		if (!report_transport(conn, info))
			continue;
		info->id = id;
		info->remote = conn->remote;
		report_proofs(conn, info);
		info->handles = READ_ONCE(conn->nr_handles);
		info->age_ms = jiffies64_to_msecs(jiffies - conn->started);
		info->control_requests = READ_ONCE(conn->outcome.executed);
		report_last_export(conn, info);
		conn_put(conn);
		return 0;
	}
	return -ENOENT;
}
