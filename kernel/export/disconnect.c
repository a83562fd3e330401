// SPDX-License-Identifier: GPL-2.0-only
/* Ends connections for the administrator. */
#include "conn/conn.h"
#include "export.h"

static bool is_chosen(const struct export_conn *conn, const struct flashnet_disconnect *args)
{
	if (args->by == FLASHNET_DISCONNECT_ID)
		return conn->id == args->id;
	return args->by == FLASHNET_DISCONNECT_ALL ||
	       export_network_holds(&args->network, &conn->remote);
}

/* Aborts all before it waits for any, so that they end at the same time. */
int export_disconnect(struct flashnet_disconnect *args)
{
	unsigned long id = 0, last = 0;
	struct export_conn *conn;
	int err = 0;

	if (!export_network_valid(&args->network))
		return -EINVAL;

	args->count = 0;
	for_each_conn(conn, id) {
		if (is_chosen(conn, args) && conn_abort(conn)) {
			args->count++;
			last = id;
		}
	}

	id = 0;
	for_each_conn(conn, id)
		if (!err && id <= last && is_chosen(conn, args) && conn_stopping(conn))
			err = conn_wait_for_end(conn);
	return err;
}
