/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A call is one control request while it is being carried out. export_run() finds the request's
 * operation in a table. From the traits listed there it knows what to prepare: it resolves the
 * handle and the paths, enters their export, checks the client's rights, and takes on the export's
 * identity. So an operation is left with its own work, and with filling in the reply.
 *
 * This header is all that the rest of the layer sees. ops.h says how to add an operation.
 */
#ifndef FLASHNET_EXPORT_CALL_H
#define FLASHNET_EXPORT_CALL_H

#include "../conn/handle.h"
#include "../registry/view.h"

/* The features that tell a client which requests it may send. */
#define CALL_FEATURES \
	(FLASHNET_FEATURE_SETATTR | FLASHNET_FEATURE_DIRECTORIES | FLASHNET_FEATURE_POSIX | \
	 FLASHNET_FEATURE_COPYING | FLASHNET_FEATURE_GRANTS)

/*
 * An operation returns 0, a negative errno, an enum flashnet_status that no errno stands for, or
 * CALL_LATER if it has done nothing and wants to be tried again shortly.
 */
#define CALL_LATER	(-EINPROGRESS)

struct export_call {
	/* The caller of export_run() sets these, and zeroes the rest. */
	struct export_conn *conn;
	struct control_request request;
	char *batch;			/* CONTROL_BATCH_ROOM bytes, which overlap the request's */

	/* export_run() sets these for the operation. Only @export is valid afterwards. */
	const struct export_operation *operation;
	struct export *export;		/* entered, or NULL */
	struct export_rights rights;	/* of the client, in @export */
	struct export_handle *handle;	/* the request's, or NULL */
	struct export_view view;	/* if the request has a path in @export */
	struct export_route route;
	struct export_route new_route;	/* with TAKES_NEW_PATH */
	bool is_above_grant;		/* with SEES_ABOVE: @route ends above the grant's path */

	/* The operation sets these. */
	struct control_reply reply;
	struct file *unsynced;		/* the caller puts it, and after a success syncs it first */
	u32 opened;			/* a new handle, which is closed again if the sync fails */
};

static inline enum flashnet_status export_status_of(int result)
{
	return result > 0 ? result : control_errno_to_status(result);
}

int export_run(struct export_call *call);
bool export_syncs_handle(const struct control_request *request);

#endif /* FLASHNET_EXPORT_CALL_H */
