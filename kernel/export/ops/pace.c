// SPDX-License-Identifier: GPL-2.0-only
/* Control requests count against an export's limits and weight, as READs and WRITEs do. */
#include "ops.h"

/* Whether the request must be tried again later, for the limits or the weight of @export. */
bool export_share_holds_back(struct export_call *call, struct export *export)
{
	struct export_conn *conn = call->conn;
	unsigned int which = export != call->export;

	/* A client that opens a file in its hello cannot be told to be patient. */
	if (!share_is_paced(export->share) || conn->has_paid[which] || conn->state != CONN_OPEN)
		return false;
	conn->has_paid[which] = !share_wait_ms(export->share, &conn->tickets[which], 0, 1,
					       ktime_get_ns());
	if (!conn->has_paid[which])
		channel_delayed(conn);
	return !conn->has_paid[which];
}

/* Counts bytes of a file that a control request has moved, as if a READ or WRITE had. */
void export_count_bytes(struct export *export, bool write, u64 bytes)
{
	if (write)
		this_cpu_add(export->counters->rkeys.write.bytes, bytes);
	else
		this_cpu_add(export->counters->rkeys.read.bytes, bytes);
	export_charge(export, bytes);
}

/* The next request waits for these bytes. */
void export_charge(struct export *export, u64 bytes)
{
	if (share_is_paced(export->share))
		share_charge(export->share, bytes);
}
