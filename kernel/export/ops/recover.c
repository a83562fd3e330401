// SPDX-License-Identifier: GPL-2.0-only
/*
 * RECOVER ends another connection of the same client. The token travels in the clear, so it only
 * names that connection: the caller must also have all that let the other one in.
 */
#include <crypto/utils.h>

#include "../registry/registry.h"

/* For the session's work item, which has entered @export. */
void recover_note_export(struct session *session, const struct export *export)
{
	struct session_admissions *admissions = &session->admissions;

	if (!export->access.nr_allow)
		return;
	for (unsigned int i = 0; i < admissions->nr; i++)
		if (admissions->export_ids[i] == export->id)
			return;

	spin_lock(&session->lock);
	if (admissions->nr == ARRAY_SIZE(admissions->export_ids))
		admissions->overflowed = true;
	else
		admissions->export_ids[admissions->nr++] = export->id;
	spin_unlock(&session->lock);
}

static struct session_admissions admissions_of(struct session *session)
{
	struct session_admissions admissions;

	spin_lock(&session->lock);
	admissions = session->admissions;
	spin_unlock(&session->lock);
	return admissions;
}

static bool has_proved(const struct session *session, const u8 *secret_id)
{
	for (unsigned int i = 0; i < session->nr_secrets; i++)
		if (!crypto_memneq(session->secret_ids[i], secret_id, SECRET_ID_SIZE))
			return true;
	return false;
}

static bool has_secrets_of(const struct session *session, const struct session *other)
{
	/* Pairs with the store in AUTH, which @other may be carrying out. */
	unsigned int nr_secrets = smp_load_acquire(&other->nr_secrets);

	for (unsigned int i = 0; i < nr_secrets; i++)
		if (!has_proved(session, other->secret_ids[i]))
			return false;
	return true;
}

/* An export that is gone guards nothing any more. */
static bool is_kept_out(const struct session *session, u32 export_id)
{
	unsigned long id = export_id;
	struct export *export = export_next(&id);
	bool kept_out;

	if (!export)
		return false;
	kept_out = id == export_id && !export_admits(export, session);
	export_put(export);
	return kept_out;
}

static bool has_address_as_good(const struct session *session, struct session *other)
{
	const struct session_admissions admissions = admissions_of(other);

	if (!memcmp(session->remote.ip, other->remote.ip, sizeof(other->remote.ip)))
		return true;
	for (unsigned int i = 0; i < admissions.nr; i++)
		if (is_kept_out(session, admissions.export_ids[i]))
			return false;
	return !admissions.overflowed;
}

static int check_proof(const struct session *session, struct session *other)
{
	if (!has_secrets_of(session, other))
		return -EKEYREJECTED;
	return has_address_as_good(session, other) ? 0 : -EACCES;
}

static unsigned int proofs_given(struct session *session)
{
	return READ_ONCE(session->nr_secrets) + admissions_of(session).nr;
}

/*
 * Returns a reference or an ERR_PTR. Anyone who has seen the token can use the same serial, so of
 * several the one that proved most is taken: a stranger can neither stand in for it nor hide it.
 */
static struct session *find_recoverable(const struct session *session, u32 serial)
{
	struct session *other, *best = NULL;
	int err = -ENOTCONN;

	for_each_sibling(other, session, serial) {
		int refusal;

		if (other->serial != serial) {
			session_put(other);
			break;
		}
		if (other == session)
			continue;
		refusal = check_proof(session, other);
		if (refusal) {
			err = refusal;
		} else if (!best || proofs_given(other) > proofs_given(best)) {
			if (best)
				session_put(best);
			kref_get(&other->kref);
			best = other;
		}
	}
	return best ?: ERR_PTR(err);
}

/* This never waits for the other session, which may be recovering this one. */
int export_op_recover(struct export_call *call)
{
	struct session *other = find_recoverable(call->session, call->request.serial);
	bool connected;

	if (IS_ERR(other))
		return PTR_ERR(other);
	connected = session_abort(other);
	if (!connected) {
		call->reply.outcome = other->outcome;
		session_raise_flag(other, &other->recovered);
	}
	session_put(other);
	return connected ? CALL_LATER : 0;
}
