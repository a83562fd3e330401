// SPDX-License-Identifier: GPL-2.0-only
/*
 * The operations by which a client outlives a lost connection. LINGER says in advance for how long
 * the session is to be kept. RECOVER, on a new connection, ends the old one and asks what became of
 * its requests. The token travels in the clear, so it only names the old session: the caller must
 * also have proved all that the old session did.
 */
#include "ops.h"

int export_op_linger(struct export_call *call)
{
	call->reply.linger_ms = linger_set_time(call->session, call->request.linger_ms);
	return 0;
}

/*
 * Returns a reference or an ERR_PTR. A stranger who has seen the token can connect with the same
 * serial, so several sessions may match. The one that has proved most is taken, so that the
 * stranger's session can neither pass for the client's nor hide it.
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
		refusal = session_check_proofs(session, other);
		if (refusal) {
			err = refusal;
		} else if (!best || session_count_proofs(other) > session_count_proofs(best)) {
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
