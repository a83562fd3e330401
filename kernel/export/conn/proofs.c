// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a connection has proved, and so which exports it may use. It proves a secret, or a grant
 * from one, by AUTH. Using an export that admits only some clients counts as a proof too: it shows
 * that this is one of those. Only the connection's own work item adds proofs, and none is ever
 * taken away.
 */
#include <crypto/utils.h>

#include "../registry/view.h"
#include "conn.h"

static_assert(SECRET_ID_SIZE == PEER_KEY_SIZE);

static bool same_id(const u8 *a, const u8 *b)
{
	return !crypto_memneq(a, b, SECRET_ID_SIZE);
}

unsigned int conn_count_secrets(const struct export_conn *conn)
{
	/* Pairs with the store in conn_note_secret(). */
	return smp_load_acquire(&conn->nr_secrets);
}

static bool has_proved(const struct export_conn *conn, const u8 *secret_id)
{
	for (unsigned int i = 0; i < conn_count_secrets(conn); i++)
		if (same_id(conn->secrets[i].id, secret_id))
			return true;
	return false;
}

/* TLS under any other key does not count: its holder could be relaying a plain client's proof. */
bool conn_is_encrypted_with(const struct export_conn *conn, const struct export_key *key)
{
	return conn->encrypted && same_id(conn->tls_key_id, key->id);
}

static int keep_grant(struct export_conn *conn, const struct export_key *key,
		      const struct grant_limits *limits, const u8 *name)
{
	struct conn_grant *grant = kzalloc(struct_size(grant, path, limits->path.len + 1),
					   GFP_KERNEL);

	if (!grant)
		return -ENOMEM;
	grant->limits = *limits;
	grant->limits.path.data = grant->path;
	if (limits->path.len)
		memcpy(grant->path, limits->path.data, limits->path.len);
	memcpy(grant->key_id, key->id, sizeof(grant->key_id));
	memcpy(grant->name, name, sizeof(grant->name));
	conn->grant = grant;
	conn_watch_expiry(conn);
	return 0;
}

/* The connection has proved @key, which is that of @secret, or of a @grant from it. */
int conn_note_secret(struct export_conn *conn, const struct export_secret *secret,
		     const struct export_key *key, const struct grant_limits *grant,
		     const u8 *grant_name)
{
	struct secret_proof *proof = &conn->secrets[conn->nr_secrets];

	if (conn->grant)
		return same_id(conn->grant->key_id, key->id) ? 0 : -EPERM;
	if (!grant && has_proved(conn, key->id))
		return 0;
	if (conn->nr_secrets >= (grant ? 1 : CONN_MAX_SECRETS))
		return -EPERM;
	if (grant && keep_grant(conn, key, grant, grant_name))
		return -ENOMEM;

	memcpy(proof->id, secret->key->id, sizeof(proof->id));
	memcpy(proof->name, secret->name, sizeof(proof->name));
	proof->encrypted = conn_is_encrypted_with(conn, key);
	/* Pairs with the load in conn_count_secrets(). */
	smp_store_release(&conn->nr_secrets, conn->nr_secrets + 1);
	return 0;
}

static bool is_among(const struct used_exports *used, u32 id)
{
	for (unsigned int i = 0; i < used->nr; i++)
		if (used->ids[i] == id)
			return true;
	return false;
}

/* The connection has used @export, under @access. */
void conn_note_export(struct export_conn *conn, const struct export *export,
		      const struct export_access *access)
{
	struct used_exports *used = &conn->used;

	if ((!access->nr_allow && !access->nr_secrets) || is_among(used, export->id))
		return;
	spin_lock(&conn->lock);
	if (used->nr == ARRAY_SIZE(used->ids))
		used->overflowed = true;
	else
		used->ids[used->nr++] = export->id;
	spin_unlock(&conn->lock);
}

static struct used_exports used_by(struct export_conn *conn)
{
	struct used_exports used;

	spin_lock(&conn->lock);
	used = conn->used;
	spin_unlock(&conn->lock);
	return used;
}

bool conn_has_used(struct export_conn *conn, const struct export *export)
{
	const struct used_exports used = used_by(conn);

	return used.overflowed || is_among(&used, export->id);
}

static int check_secrets(const struct export_conn *conn, const struct export_access *access)
{
	int status = FLASHNET_ERR_NO_EXPORT;

	for (unsigned int i = 0; i < conn_count_secrets(conn); i++) {
		if (!export_has_secret(access, conn->secrets[i].id))
			continue;
		if (conn->secrets[i].encrypted || access->flags & FLASHNET_EXPORT_PLAINTEXT)
			return FLASHNET_OK;
		status = FLASHNET_ERR_NEEDS_TLS;
	}
	return status;
}

/*
 * Returns 0 if rights->access admits the connection, and sets rights->grant. Otherwise returns a
 * status. To a client without its key, an export looks just like one that does not exist.
 */
int conn_admit(const struct export_conn *conn, const struct export *export,
	       struct export_rights *rights)
{
	const struct export_access *access = rights->access;
	int status;

	rights->grant = NULL;
	if (!export_allows_address(access, &conn->remote))
		return FLASHNET_ERR_NO_EXPORT;
	if (!access->nr_secrets)
		return FLASHNET_OK;
	status = check_secrets(conn, access);
	if (status == FLASHNET_ERR_NO_EXPORT || !conn->grant)
		return status;
	rights->grant = &conn->grant->limits;
	return export_is_granted(rights->grant, export->name) ? status : FLASHNET_ERR_NO_EXPORT;
}

bool conn_may_use(const struct export_conn *conn, struct export *export)
{
	struct export_access *access __free(export_access) = export_get_access(export);
	struct export_rights rights = { .access = access };

	return !conn_admit(conn, export, &rights);
}

/* A connection that has proved a secret or holds a file passes without a search. */
bool conn_may_use_any(const struct export_conn *conn)
{
	struct export *export;
	unsigned long id = 0;

	if (conn->nr_secrets || conn->nr_handles)
		return true;
	for_each_export(export, id) {
		if (conn_may_use(conn, export)) {
			export_put(export);
			return true;
		}
	}
	return false;
}

static bool has_keys_of(const struct export_conn *conn, const struct export_conn *other)
{
	unsigned int nr_secrets = conn_count_secrets(other);

	if (nr_secrets && conn->grant)
		return other->grant && same_id(conn->grant->key_id, other->grant->key_id);
	for (unsigned int i = 0; i < nr_secrets; i++)
		if (!has_proved(conn, other->secrets[i].id))
			return false;
	return true;
}

/* Returns a reference, or NULL if the export has been unregistered. */
static struct export *find_by_id(u32 export_id)
{
	unsigned long id = export_id;
	struct export *export = export_next(&id);

	if (export && id != export_id) {
		export_put(export);
		return NULL;
	}
	return export;
}

/* Returns 1 if the export admits @conn, 0 if it has been unregistered, or else -EACCES. */
static int check_admitted(const struct export_conn *conn, u32 export_id)
{
	struct export *export = find_by_id(export_id);
	bool admitted;

	if (!export)
		return 0;
	admitted = conn_may_use(conn, export);
	export_put(export);
	return admitted ? 1 : -EACCES;
}

/* A grant is no heir to a key with more rights, unless that key has lost them. */
static bool has_rights_of(const struct export_conn *conn, const struct export_conn *other)
{
	if (!conn->grant || READ_ONCE(other->shut_out))
		return conn->nr_secrets;
	return conn_count_secrets(other) && other->grant &&
	       (export_has_expired(&other->grant->limits) ||
		grant_covers(&conn->grant->limits, &other->grant->limits));
}

/*
 * Returns 0 if @conn has proved enough to end @other, and to take its place. The token of a plain
 * connection may have been seen, and so proves nothing.
 *
 * A client's key may have been replaced since. Another key will do if it opens all that @other has
 * used.
 */
int conn_check_proofs(const struct export_conn *conn, struct export_conn *other)
{
	const struct used_exports used = used_by(other);
	bool same_address = !memcmp(conn->remote.ip, other->remote.ip, sizeof(other->remote.ip));
	bool same_keys = has_keys_of(conn, other);
	int refusal = same_keys ? -EACCES : -EKEYREJECTED, nr_admitted = 0;

	if (other->encrypted && conn->encrypted)
		return 0;
	if (same_keys && same_address)
		return 0;
	if (used.overflowed || (!same_keys && !has_rights_of(conn, other)))
		return refusal;
	for (unsigned int i = 0; i < used.nr; i++) {
		int result = check_admitted(conn, used.ids[i]);

		if (result < 0)
			return refusal;
		nr_admitted += result;
	}
	return same_keys || nr_admitted || (!used.nr && same_address) ? 0 : refusal;
}

unsigned int conn_count_proofs(struct export_conn *conn)
{
	return conn_count_secrets(conn) + used_by(conn).nr;
}
