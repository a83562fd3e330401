// SPDX-License-Identifier: GPL-2.0-only
/* Ends connections for the administrator. */
#include "export.h"
#include "session/session.h"

static bool is_chosen(const struct session *session, const struct flashnet_disconnect *args)
{
	if (args->by == FLASHNET_DISCONNECT_ID)
		return session->id == args->id;
	return args->by == FLASHNET_DISCONNECT_ALL ||
	       export_network_holds(&args->network, &session->remote);
}

/* Aborts all before it waits for any, so that they end at the same time. */
int export_disconnect(struct flashnet_disconnect *args)
{
	unsigned long id = 0, last = 0;
	struct session *session;
	int err = 0;

	if (!export_network_valid(&args->network))
		return -EINVAL;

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
