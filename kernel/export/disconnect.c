// SPDX-License-Identifier: GPL-2.0-only
/* Ends a connection from outside: for its own client, or for the administrator. */
#include "internal.h"

/* This never waits for the other session, which may be recovering this one. */
static int recover(struct session *other, struct control_outcome *outcome)
{
	if (session_abort(other))
		return CALL_LATER;
	*outcome = other->outcome;
	session_raise_flag(other, &other->recovered);
	return 0;
}

int export_op_recover(struct export_call *call)
{
	struct session *other;
	unsigned long id = 0;

	for_each_session(other, id) {
		if (other != call->session && other->serial == call->request.serial &&
		    session_same_client(other, call->session)) {
			int err = recover(other, &call->reply.outcome);

			session_put(other);
			return err;
		}
	}
	return -ENOTCONN;
}

static bool is_chosen(const struct session *session, const struct flashnet_disconnect *args)
{
	if (args->by == FLASHNET_DISCONNECT_ID)
		return session->id == args->id;
	return args->by == FLASHNET_DISCONNECT_ALL ||
	       export_network_holds(&args->network, &session->remote);
}

int session_disconnect(struct flashnet_disconnect *args)
{
	unsigned long id = 0, last = 0;
	struct session *session;
	int err = 0;

	args->count = 0;
	for_each_session(session, id) {
		if (is_chosen(session, args) && session_abort(session)) {
			args->count++;
			last = id;
		}
	}

	id = 0;
	for_each_session(session, id)
		if (!err && id <= last && is_chosen(session, args) && session_stopping(session))
			err = session_wait_for_end(session);
	return err;
}

int export_op_linger(struct export_call *call)
{
	return -EOPNOTSUPP;
}
