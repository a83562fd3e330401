/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A handle is a file or directory that one session has open in one export. It is on a list of
 * both, and either may end first. The session uses the file and the rkey only after entering the
 * export, and a revoked export releases them only after all have left. So exactly one of the two
 * closes the file. After its export has gone, a handle stays in its session as an empty shell,
 * and requests that name it fail as stale.
 */
#ifndef FLASHNET_EXPORT_HANDLE_H
#define FLASHNET_EXPORT_HANDLE_H

#include "session.h"

struct export_handle {
	struct kref kref;			/* one for the session, and one for the export */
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

/* For the session's work item. */
bool export_handle_available(const struct session *session);
int export_handle_open(struct session *session, struct export *export, struct file *file,
		       bool writable, struct control_file *reply);
void export_handle_describe(const struct export_handle *handle, struct control_file *reply);
void export_handle_close(struct session *session, u32 id);
bool export_handle_must_wait(struct export_handle *handle);
bool export_handles_must_wait(struct session *session);
bool export_handles_close_all(struct session *session);
void export_handles_close_revoked(struct session *session);

/* For the end of an export. */
void export_handles_revoke(struct export *export);
bool export_handles_release(struct export *export);

/* For anybody. */
struct file *export_handles_find_file(struct session *session, const struct export *export,
				      const struct control_id *id, bool writable);
unsigned int export_handle_limit(void);
void export_handles_report(struct flashnet_node_info *info);

#endif /* FLASHNET_EXPORT_HANDLE_H */
