/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The control operations, and the helpers that they share. call.h explains how one is called.
 *
 * To add an operation, define its messages in flashnet_wire.h and kernel/wire/control.c. Then
 * write export_op_NAME() in this folder, declare it below, and give it a row in table.c. If it
 * comes with a feature bit, add that to CALL_FEATURES in call.h.
 */
#ifndef FLASHNET_EXPORT_OPS_H
#define FLASHNET_EXPORT_OPS_H

#include "call.h"

/* No client sets the setuid, setgid or sticky bit. */
#define EXPORT_MODE_BITS	0777

/* The traits of an operation. One that takes neither a path nor a handle runs in no export. */
#define TAKES_PATH	BIT(0)	/* gets call->route and call->view */
#define TAKES_NEW_PATH	BIT(1)	/* gets call->new_route as well */
#define TAKES_HANDLE	BIT(2)	/* gets call->handle */
#define OR_FILE		BIT(3)	/* an open file with an empty path may stand in for the path */
#define MAY_LACK_EXPORT	BIT(4)	/* the empty path stands for the node */
#define MAY_LACK_ROOT	BIT(5)	/* has work to do even if the export's path leads nowhere */
#define OPENS		BIT(6)	/* needs room for one more handle */
#define CLOSES		BIT(7)	/* closes its handle even if that is stale */
#define CHANGES		BIT(8)	/* needs the right to write, and waits while the pool is frozen */
#define SYNCS_HANDLE	BIT(9)	/* syncs its handle's file, whose writeback may start early */

struct export_operation {
	int (*run)(struct export_call *call);
	unsigned int traits;
};

/* table.c */
const struct export_operation *export_find_operation(u16 op);

/* The operations, by file. */

/* auth.c */
int export_op_auth(struct export_call *call);

/* batches.c */
int export_op_list(struct export_call *call);
int export_op_extents(struct export_call *call);

/* create.c */
int export_op_create(struct export_call *call);

/* files.c */
int export_op_stat(struct export_call *call);
int export_op_open(struct export_call *call);
int export_op_reopen(struct export_call *call);
int export_op_resize(struct export_call *call);
int export_op_punch(struct export_call *call);
int export_op_sync(struct export_call *call);
int export_op_close(struct export_call *call);

/* names.c */
int export_op_mkdir(struct export_call *call);
int export_op_remove(struct export_call *call);
int export_op_rename(struct export_call *call);

/* publish.c */
int export_op_publish(struct export_call *call);

/* recover.c */
int export_op_linger(struct export_call *call);
int export_op_recover(struct export_call *call);

/* attributes.c */
int export_op_setattr(struct export_call *call);

/* The helpers, by file. */

/* files.c */
int export_reply_with_handle(struct export_call *call, struct file *file, bool writable);

/* names.c */
typedef int export_name_change(struct export_call *call, const struct export_destination *dest);
int export_change_name(struct export_call *call, export_name_change *change);
struct dentry *export_lock_name(const struct export_view *view,
				const struct export_destination *dest);
void export_take_back(const struct export_view *view, const struct export_destination *dest,
		      struct dentry *made);

/* permissions.c */
struct export_permissions {
	vfsuid_t owner;
	vfsgid_t group;
	umode_t mode;
	struct posix_acl *acl;			/* or NULL */
};

int export_permissions_get(const struct path *path, struct export_permissions *permissions);
int export_permissions_set(const struct path *path, const struct export_permissions *permissions);
int export_permissions_narrow(const struct path *file, const struct export_permissions *own,
			      struct dentry *replaced);

/* attributes.c */
int export_set_attributes(const struct path *path, struct iattr *attr);
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode);
int export_request_mtime(const struct control_request *request, struct iattr *attr);

/* size.c */
int export_check_room(const struct path *path, u64 size);
int export_resize(struct file *file, u64 size, bool grow_only, bool reserve);
int export_empty(struct file *file, u64 size, bool reserve);

#endif /* FLASHNET_EXPORT_OPS_H */
