// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a session has proved, and so which exports it may use. It proves a secret by AUTH. Using an
 * export that allows only some addresses counts as a proof too: it shows that the address is one
 * of those. Only the session's own work item adds proofs, and none is ever taken away.
 */
#include <crypto/utils.h>

#include "session.h"

static bool has_proved(const struct session *session, const u8 *secret_id)
{
	for (unsigned int i = 0; i < session->nr_secrets; i++)
		if (!crypto_memneq(session->secret_ids[i], secret_id, SECRET_ID_SIZE))
			return true;
	return false;
}

/* The session has proved the secret with this id. */
int session_note_secret(struct session *session, const u8 *secret_id)
{
	if (has_proved(session, secret_id))
		return 0;
	if (session->nr_secrets == SESSION_MAX_SECRETS)
		return -EPERM;
	memcpy(session->secret_ids[session->nr_secrets], secret_id, SECRET_ID_SIZE);
	/* Pairs with the load in has_secrets_of(). */
	smp_store_release(&session->nr_secrets, session->nr_secrets + 1);
	return 0;
}

/* The session has used @export, which the caller has entered. */
void session_note_export(struct session *session, const struct export *export)
{
	struct address_proofs *proofs = &session->address_proofs;

	if (!export->access.nr_allow)
		return;
	for (unsigned int i = 0; i < proofs->nr; i++)
		if (proofs->export_ids[i] == export->id)
			return;

	spin_lock(&session->lock);
	if (proofs->nr == ARRAY_SIZE(proofs->export_ids))
		proofs->overflowed = true;
	else
		proofs->export_ids[proofs->nr++] = export->id;
	spin_unlock(&session->lock);
}

bool session_may_use(const struct session *session, const struct export *export)
{
	const struct export_access *access = &export->access;

	return export_allows_address(access, &session->remote) &&
	       (!access->hmac || has_proved(session, access->secret_id));
}

/* A session that has proved a secret or holds a file passes without a search. */
bool session_may_use_any(const struct session *session)
{
	struct export *export;
	unsigned long id = 0;

	if (session->nr_secrets || session->nr_handles)
		return true;
	for_each_export(export, id) {
		if (session_may_use(session, export)) {
			export_put(export);
			return true;
		}
	}
	return false;
}

static struct address_proofs address_proofs_of(struct session *session)
{
	struct address_proofs proofs;

	spin_lock(&session->lock);
	proofs = session->address_proofs;
	spin_unlock(&session->lock);
	return proofs;
}

static bool has_secrets_of(const struct session *session, const struct session *other)
{
	/* Pairs with the store in session_note_secret(), which @other may be running. */
	unsigned int nr_secrets = smp_load_acquire(&other->nr_secrets);

	for (unsigned int i = 0; i < nr_secrets; i++)
		if (!has_proved(session, other->secret_ids[i]))
			return false;
	return true;
}

/* An export that has been unregistered keeps nobody out. */
static bool is_kept_out(const struct session *session, u32 export_id)
{
	unsigned long id = export_id;
	struct export *export = export_next(&id);
	bool kept_out;

	if (!export)
		return false;
	kept_out = id == export_id && !session_may_use(session, export);
	export_put(export);
	return kept_out;
}

static bool has_address_as_good(const struct session *session, struct session *other)
{
	const struct address_proofs proofs = address_proofs_of(other);

	if (!memcmp(session->remote.ip, other->remote.ip, sizeof(other->remote.ip)))
		return true;
	for (unsigned int i = 0; i < proofs.nr; i++)
		if (is_kept_out(session, proofs.export_ids[i]))
			return false;
	return !proofs.overflowed;
}

/* Returns 0 if @session may use every export that @other has been let into. */
int session_check_proofs(const struct session *session, struct session *other)
{
	if (!has_secrets_of(session, other))
		return -EKEYREJECTED;
	return has_address_as_good(session, other) ? 0 : -EACCES;
}

unsigned int session_count_proofs(struct session *session)
{
	return READ_ONCE(session->nr_secrets) + address_proofs_of(session).nr;
}
