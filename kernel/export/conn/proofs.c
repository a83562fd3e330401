// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a connection has proved, and so which exports it may use. It proves a secret by AUTH. Using
 * an export that allows only some addresses counts as a proof too: it shows that the address is one
 * of those. Only the connection's own work item adds proofs, and none is ever taken away.
 */
#include <crypto/utils.h>

#include "conn.h"

static bool has_proved(const struct export_conn *conn, const u8 *secret_id)
{
	for (unsigned int i = 0; i < conn->nr_secrets; i++)
		if (!crypto_memneq(conn->secret_ids[i], secret_id, SECRET_ID_SIZE))
			return true;
	return false;
}

/* The connection has proved the secret with this id. */
int conn_note_secret(struct export_conn *conn, const u8 *secret_id)
{
	if (has_proved(conn, secret_id))
		return 0;
	if (conn->nr_secrets == CONN_MAX_SECRETS)
		return -EPERM;
	memcpy(conn->secret_ids[conn->nr_secrets], secret_id, SECRET_ID_SIZE);
	/* Pairs with the load in has_secrets_of(). */
	smp_store_release(&conn->nr_secrets, conn->nr_secrets + 1);
	return 0;
}

/* The connection has used @export, which the caller has entered. */
void conn_note_export(struct export_conn *conn, const struct export *export)
{
	struct address_proofs *proofs = &conn->address_proofs;

	if (!export->access.nr_allow)
		return;
	for (unsigned int i = 0; i < proofs->nr; i++)
		if (proofs->export_ids[i] == export->id)
			return;

	spin_lock(&conn->lock);
	if (proofs->nr == ARRAY_SIZE(proofs->export_ids))
		proofs->overflowed = true;
	else
		proofs->export_ids[proofs->nr++] = export->id;
	spin_unlock(&conn->lock);
}

bool conn_may_use(const struct export_conn *conn, const struct export *export)
{
	const struct export_access *access = &export->access;

	return export_allows_address(access, &conn->remote) &&
	       (!access->hmac || has_proved(conn, access->secret_id));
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

static struct address_proofs address_proofs_of(struct export_conn *conn)
{
	struct address_proofs proofs;

	spin_lock(&conn->lock);
	proofs = conn->address_proofs;
	spin_unlock(&conn->lock);
	return proofs;
}

static bool has_secrets_of(const struct export_conn *conn, const struct export_conn *other)
{
	/* Pairs with the store in conn_note_secret(), which @other may be running. */
	unsigned int nr_secrets = smp_load_acquire(&other->nr_secrets);

	for (unsigned int i = 0; i < nr_secrets; i++)
		if (!has_proved(conn, other->secret_ids[i]))
			return false;
	return true;
}

/* An export that has been unregistered keeps nobody out. */
static bool is_kept_out(const struct export_conn *conn, u32 export_id)
{
	unsigned long id = export_id;
	struct export *export = export_next(&id);
	bool kept_out;

	if (!export)
		return false;
	kept_out = id == export_id && !conn_may_use(conn, export);
	export_put(export);
	return kept_out;
}

static bool has_address_as_good(const struct export_conn *conn, struct export_conn *other)
{
	const struct address_proofs proofs = address_proofs_of(other);

	if (!memcmp(conn->remote.ip, other->remote.ip, sizeof(other->remote.ip)))
		return true;
	for (unsigned int i = 0; i < proofs.nr; i++)
		if (is_kept_out(conn, proofs.export_ids[i]))
			return false;
	return !proofs.overflowed;
}

/* Returns 0 if @conn may use every export that @other has been let into. */
int conn_check_proofs(const struct export_conn *conn, struct export_conn *other)
{
	if (!has_secrets_of(conn, other))
		return -EKEYREJECTED;
	return has_address_as_good(conn, other) ? 0 : -EACCES;
}

unsigned int conn_count_proofs(struct export_conn *conn)
{
	return READ_ONCE(conn->nr_secrets) + address_proofs_of(conn).nr;
}
