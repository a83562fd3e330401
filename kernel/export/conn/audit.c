// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the newest audit records, up to a size. */
#include <linux/moduleparam.h>
#include <linux/ratelimit.h>

#include "audit.h"
#include "handle.h"

static unsigned int audit_kib = SZ_16K;
module_param(audit_kib, uint, 0644);
MODULE_PARM_DESC(audit_kib, "KiB of audit records to keep (default: 16384)");

/* A record's fields up to its first string, and then its three strings, each with a NUL. */
#define FIXED_SIZE	offsetof(struct flashnet_audit_record, export)

#define STRANGER_PATH		256
#define STRANGERS_PER_SECOND	100

static struct ratelimit_state stranger_rate =
	RATELIMIT_STATE_INIT_FLAGS(stranger_rate, HZ, STRANGERS_PER_SECOND,
				   RATELIMIT_MSG_ON_RELEASE);

struct entry {
	size_t size;
	char bytes[];
};

/* Guards these four. An id without an entry is a record that was lost. */
static DEFINE_MUTEX(audit_lock);
static DEFINE_XARRAY(entries);
static unsigned long last_id;
static size_t kept_bytes;

static void drop_down_to(size_t bytes)
{
	unsigned long id = 0;

	lockdep_assert_held(&audit_lock);
	while (kept_bytes > bytes && xa_find(&entries, &id, ULONG_MAX, XA_PRESENT)) {
		struct entry *entry = xa_erase(&entries, id);

		kept_bytes -= entry->size;
		kfree(entry);
	}
}

static struct entry *pack(const struct flashnet_audit_record *record)
{
	const char * const strings[] = { record->export, record->path, record->other_path };
	size_t size = offsetof(struct entry, bytes) + FIXED_SIZE;
	struct entry *entry;
	char *at;

	for (unsigned int i = 0; i < ARRAY_SIZE(strings); i++)
		size += strlen(strings[i]) + 1;
	entry = kmalloc(size, GFP_KERNEL | __GFP_NOWARN);
	if (!entry)
		return NULL;
	entry->size = kmalloc_size_roundup(size);
	at = memcpy(entry->bytes, record, FIXED_SIZE) + FIXED_SIZE;
	for (unsigned int i = 0; i < ARRAY_SIZE(strings); i++)
		at += sprintf(at, "%s", strings[i]) + 1;
	return entry;
}

/* Frees @record. It is NULL if it could not be made, which then leaves a gap. */
static void append(struct flashnet_audit_record *record)
{
	struct entry *entry = NULL;

	guard(mutex)(&audit_lock);
	last_id++;
	if (record) {
		record->id = last_id;
		record->time_ns = ktime_get_real_ns();
		entry = pack(record);
	}
	kvfree(record);
	if (entry && !xa_insert(&entries, last_id, entry, GFP_KERNEL))
		kept_bytes += entry->size;
	else
		kfree(entry);
	drop_down_to((size_t)READ_ONCE(audit_kib) * SZ_1K);
}

/* Anybody can cause records of refusals. They must not push out all others in a moment. */
static struct flashnet_audit_record *new_record(bool of_stranger)
{
	if (of_stranger && !__ratelimit(&stranger_rate))
		return NULL;
	return kvzalloc(sizeof(struct flashnet_audit_record), GFP_KERNEL);
}

static void name_keys(struct flashnet_audit_record *record, const u8 *key, const u8 *grant)
{
	if (key) {
		record->flags |= FLASHNET_AUDIT_KEY;
		memcpy(record->key_name, key, sizeof(record->key_name));
	}
	if (grant) {
		record->flags |= FLASHNET_AUDIT_GRANT;
		memcpy(record->grant_name, grant, sizeof(record->grant_name));
	}
}

static void describe_client(struct flashnet_audit_record *record, const struct export_conn *conn)
{
	record->connection = conn->id;
	record->remote = conn->remote;
	if (conn->encrypted)
		record->flags |= FLASHNET_AUDIT_TLS;
	if (conn->nr_secrets)
		name_keys(record, conn->secrets[0].name, conn->grant ? conn->grant->name : NULL);
}

/* For the connection's work item. */
void audit_note(const struct export_conn *conn, const struct audit_event *event)
{
	struct flashnet_audit_record *record = new_record(event->of_stranger);

	if (record) {
		record->op = event->op;
		record->status = event->status;
		record->flags = event->writes ? FLASHNET_AUDIT_WRITE : 0;
		describe_client(record, conn);
		name_keys(record, event->key_name, event->grant_name);
		strscpy(record->export, event->export ?: "");
		strscpy(record->path, event->path ?: "",
			event->of_stranger ? STRANGER_PATH : sizeof(record->path));
		strscpy(record->other_path, event->other_path ?: "");
	}
	append(record);
}

/* A TLS handshake has named a key that the node does not take. */
void audit_note_bad_key(const struct flashnet_address *remote, const u8 *key_name)
{
	struct flashnet_audit_record *record = new_record(true);

	if (record) {
		record->op = FLASHNET_OP_AUTH;
		record->status = FLASHNET_ERR_BAD_SECRET;
		record->flags = FLASHNET_AUDIT_TLS;
		record->remote = *remote;
		name_keys(record, key_name, NULL);
	}
	append(record);
}

/* Returns the path of @dentry from the export's root on, or else from the pool's, with a slash. */
static const char *spell_dentry(struct export *export, const struct dentry *dentry, char *buffer)
{
	const char *whole = dentry_path_raw(dentry, buffer, PATH_MAX), *top;
	struct path root;
	size_t len;

	if (IS_ERR(whole))
		return "/...";
	if (export_location_find(&export->location, false, &root))
		return whole;
	top = dentry_path_raw(root.dentry, buffer + PATH_MAX, PATH_MAX);
	path_put(&root);
	if (IS_ERR(top))
		return whole;
	len = strcmp(top, "/") ? strlen(top) : 0;
	if (strncmp(whole, top, len) || (whole[len] && whole[len] != '/'))
		return whole;
	return export->location.file ? "" : whole + len + !!whole[len];
}

/*
 * Spells out where @names lead from @dentry, which is NULL for the root of the export. @names may
 * be NULL too. The caller has entered the export if there is a @dentry, and frees the result.
 */
char *audit_spell(struct export *export, const struct dentry *dentry,
		  const struct control_path *names)
{
	char *buffer __free(kvfree) = dentry ? kvmalloc(2 * PATH_MAX, GFP_KERNEL) : NULL;
	const char *start = !dentry ? "" : buffer ? spell_dentry(export, dentry, buffer) : "/...";
	const char *parent = names ? names->parent : "", *name = names ? names->name : "";

	return kasprintf(GFP_KERNEL, "%s%s%s%s%s", start, *start && *name ? "/" : "", parent,
			 *parent ? "/" : "", name);
}

static void note_transfer(struct export_conn *conn, struct export_handle *handle)
{
	struct export_access *access __free(export_access) = export_get_access(handle->export);
	bool writes = conn->outcome.failed == FLASHNET_FAILED_WRITE;
	char *path;

	if (!(access->flags & FLASHNET_EXPORT_AUDIT))
		return;
	path = audit_spell(handle->export, file_dentry(handle->file), NULL);
	audit_note(conn, &(struct audit_event){
		.op = writes ? FLASHNET_AUDIT_OP_WRITE : FLASHNET_AUDIT_OP_READ,
		.status = conn->outcome.status,
		.writes = writes,
		.export = handle->export->name,
		.path = path,
	});
	kfree(path);
}

/* The connection has ended, perhaps because a READ or WRITE was past its rights or bounds. */
void audit_note_failed_transfer(struct export_conn *conn)
{
	const struct control_outcome *outcome = &conn->outcome;
	struct export_handle *handle;
	unsigned long id;

	if (!outcome->failed ||
	    (outcome->status != FLASHNET_ERR_ACCESS && outcome->status != FLASHNET_ERR_NOT_GRANTED))
		return;
	xa_for_each(&conn->handles, id, handle) {
		if (!export_enter(handle->export))
			continue;
		if (handle->rkey && rkey_number(handle->rkey) == (outcome->rkey & ~RKEY_SYNC_BIT))
			note_transfer(conn, handle);
		export_leave(handle->export);
	}
}

void audit_report(struct flashnet_node_info *info)
{
	guard(mutex)(&audit_lock);
	info->audit_records = last_id;
}

int audit_report_record(struct flashnet_audit_record *record)
{
	unsigned long id = record->id;
	const struct entry *entry;
	const char *at;

	guard(mutex)(&audit_lock);
	entry = xa_find(&entries, &id, ULONG_MAX, XA_PRESENT);
	if (!entry)
		return -ENOENT;
	memcpy(record, entry->bytes, FIXED_SIZE);
	at = entry->bytes + FIXED_SIZE;
	at += strscpy(record->export, at) + 1;
	at += strscpy(record->path, at) + 1;
	strscpy(record->other_path, at);
	return 0;
}

void audit_exit(void)
{
	guard(mutex)(&audit_lock);
	drop_down_to(0);
	xa_destroy(&entries);
}
