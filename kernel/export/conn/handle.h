/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A handle is a file or directory that one connection has open in one export. It is on a list of
 * both, and either may end first. The connection uses the file and the rkey only after entering the
 * export, and a revoked export releases them only after all have left. So exactly one of the two
 * closes the file. After its export has gone, a handle stays in its connection as an empty shell,
 * and requests that name it fail as stale.
 */
#ifndef FLASHNET_EXPORT_HANDLE_H
#define FLASHNET_EXPORT_HANDLE_H

#include "conn.h"

struct export_handle {
	struct kref kref;			/* one for the connection, and one for the export */
	struct export *export;			/* holds a reference */
	u32 id;
	bool writable;
	bool directory;				/* a directory has no region and no rkey */

	/* Only for those who have entered @export. */
	struct list_head link;			/* guarded by export->lock */
	struct file *file;
	struct region *region;
	struct rkey *rkey;
};

/* For the connection's work item. */
bool export_handle_available(const struct export_conn *conn);
int export_handle_open(struct export_conn *conn, struct export *export, struct file *file,
		       bool writable, struct control_file *reply);
void export_handle_describe(const struct export_handle *handle, struct control_file *reply);
void export_handle_close(struct export_conn *conn, u32 id);
bool export_handle_must_wait(struct export_handle *handle);
bool export_handles_must_wait(struct export_conn *conn);
bool export_handles_close_all(struct export_conn *conn);
void export_handles_close_revoked(struct export_conn *conn);

/* For the end of an export. */
void export_handles_revoke(struct export *export);
bool export_handles_release(struct export *export);

/* For anybody. */
struct file *export_handles_find_file(struct export_conn *conn, const struct export *export,
				      const struct control_id *id, bool writable);
unsigned int export_handle_limit(void);
void export_handles_report(struct flashnet_node_info *info);

#endif /* FLASHNET_EXPORT_HANDLE_H */
