// SPDX-License-Identifier: GPL-2.0-only
/*
 * The operations by which a client outlives a lost connection. LINGER says in advance for how long
 * it is to be kept. RECOVER, on a new connection, ends the old one and asks what became of its
 * requests. The token may have travelled in the clear, and then it only names the old connection:
 * the caller must also have proved all that the old connection did.
 */
#include "ops.h"

int export_op_linger(struct export_call *call)
{
	call->reply.linger_ms = linger_set_time(call->conn, call->request.linger_ms);
	return 0;
}

/*
 * Returns a reference or an ERR_PTR. A stranger who has seen the token can connect with the same
 * serial, so several connections may match. The one that has proved most is taken, so that the
 * stranger's connection can neither pass for the client's nor hide it.
 */
static struct export_conn *find_recoverable(const struct export_conn *conn, u32 serial)
{
	struct export_conn *other, *best = NULL;
	int err = -ENOTCONN;

	for_each_sibling(other, conn, serial) {
		int refusal;

		if (other->serial != serial) {
			conn_put(other);
			break;
		}
		if (other == conn)
			continue;
		refusal = conn_check_proofs(conn, other);
		if (refusal) {
			err = refusal;
		} else if (!best || conn_count_proofs(other) > conn_count_proofs(best)) {
			if (best)
				conn_put(best);
			kref_get(&other->kref);
			best = other;
		}
	}
	return best ?: ERR_PTR(err);
}

/* This never waits for the other connection, which may be recovering this one. */
int export_op_recover(struct export_call *call)
{
	struct export_conn *other = find_recoverable(call->conn, call->request.serial);
	bool connected;

	if (IS_ERR(other))
		return PTR_ERR(other);
	connected = conn_abort(other);
	if (!connected) {
		call->reply.outcome = other->outcome;
		conn_raise_flag(other, &other->recovered);
	}
	conn_put(other);
	return connected ? CALL_LATER : 0;
}
