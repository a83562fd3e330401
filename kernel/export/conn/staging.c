// SPDX-License-Identifier: GPL-2.0-only
/* Collects the data of a request that is too long for one message. A connection has one such. */
#include "conn.h"

void conn_drop_staged(struct export_conn *conn)
{
	kvfree(conn->staged);
	conn->staged = NULL;
	conn->staged_len = 0;
}

/* Puts the request's own data behind what it says is staged. Doing this twice does no harm. */
static int add_data(struct export_conn *conn, const struct control_request *request)
{
	if (request->staged && request->staged != conn->staged_len)
		return -EINVAL;
	if (request->data.len > FLASHNET_MAX_DATA - request->staged)
		return -E2BIG;
	memcpy(conn->staged + request->staged, request->data.data, request->data.len);
	return 0;
}

int conn_stage(struct export_conn *conn, const struct control_request *request)
{
	int err;

	if (!conn->staged) {
		if (!conn_may_use_any(conn))
			return -EACCES;
		conn->staged = kvmalloc(FLASHNET_MAX_DATA, GFP_KERNEL);
		if (!conn->staged)
			return -ENOMEM;
	}
	err = add_data(conn, request);
	if (err)
		conn_drop_staged(conn);
	else
		conn->staged_len = request->staged + request->data.len;
	return err;
}

/* Makes the request's data the whole of it, until conn_drop_staged(). */
int conn_join_staged(struct export_conn *conn, struct control_request *request)
{
	int err = request->staged ? add_data(conn, request) : 0;

	if (request->staged && !err)
		request->data = (struct control_string){ conn->staged,
							 request->staged + request->data.len };
	return err;
}
