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

#include "../registry/view.h"
#include "conn.h"

/* The locks of a handle belong to an open file of their own, which can move to another handle. */
struct lock_owner {
	struct file *file;			/* NULL if there are none */
	u32 serial;				/* these two name the handle that began it */
	u32 handle_id;
};

struct export_handle {
	struct kref kref;			/* one for the connection, and one for the export */
	struct export *export;			/* holds a reference */
	u32 id;
	bool writable;
	bool directory;				/* a directory has no region and no rkey */
	const struct grant_limits *grant;	/* the connection's, if it was opened under that */
	unsigned int nr_locks;			/* as last counted; for the connection's work item */

	/* Only for those who have entered @export. */
	struct list_head link;			/* guarded by export->lock */
	struct file *file;
	struct region *region;
	struct rkey *rkey;
	struct lock_owner locks;		/* guarded by export->lock */
};

/* For the connection's work item. */
bool export_handle_available(const struct export_conn *conn);
int export_handle_open(struct export_conn *conn, struct export *export,
		       const struct export_rights *rights, struct file *file, bool writable,
		       struct control_file *reply);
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
				      const struct grant_limits *grant,
				      const struct export_view *view,
				      const struct control_id *id, bool writable);
void export_handles_report(struct flashnet_node_info *info);

/* locks.c: the first four are for the connection's work item, once it has entered the export. */
struct file *export_lock_owner(struct export_conn *conn, struct export_handle *handle);
void export_locks_count(struct export_conn *conn, struct export_handle *handle, struct file *owner);
bool export_locks_take_over(struct export_conn *conn, struct export_handle *handle, u32 serial,
			    u32 handle_id);
bool export_lock_available(const struct export_conn *conn);
void export_locks_uncount(struct export_conn *conn, struct export_handle *handle);
void export_locks_expire(struct export_conn *conn);
void export_locks_release(struct export_handle *handle);
void export_locks_report(struct flashnet_node_info *info);

#endif /* FLASHNET_EXPORT_HANDLE_H */
