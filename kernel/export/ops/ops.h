/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The control operations, and the helpers that they share. call.h explains how one is called.
 *
 * To add an operation, define its messages in flashnet_wire.h and kernel/wire/forms.c. Then
 * write export_op_NAME() in this folder, declare it below, and give it a row in table.c. If it
 * comes with a feature bit, add that to CALL_FEATURES in call.h.
 */
#ifndef FLASHNET_EXPORT_OPS_H
#define FLASHNET_EXPORT_OPS_H

#include "call.h"

/* The bits of a mode that a client may give to any file. */
#define EXPORT_MODE_BITS	0777
#define SETID_BITS		(S_ISUID | S_ISGID)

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
#define CHECKS_TARGET	BIT(10)	/* finds its file with export_lookup(), which heeds the target */
#define TAKES_NEW_FIRST	BIT(11)	/* the second path leads to the file, and the first is its new name */
#define TAKES_DATA	BIT(12)	/* gets what was staged as part of call->request.data */
#define ANY_HANDLE	BIT(13)	/* in the long form, changes a file that is open for reading too */
#define KEEPS_TO_RANGE	BIT(14)	/* checks by itself that it changes only the bytes of a grant */
#define SEES_ABOVE	BIT(15)	/* has an answer for the directories above a grant's path */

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

/* contents.c */
int export_op_stage(struct export_call *call);
int export_op_append(struct export_call *call);

/* copying.c */
int export_op_commit(struct export_call *call);
int export_op_checksum(struct export_call *call);
int export_op_copy(struct export_call *call);

/* create.c */
int export_op_create(struct export_call *call);

/* files.c */
int export_op_stat(struct export_call *call);
int export_op_statfs(struct export_call *call);
int export_op_resize(struct export_call *call);
int export_op_punch(struct export_call *call);
int export_op_allocate(struct export_call *call);
int export_op_sync(struct export_call *call);
int export_op_close(struct export_call *call);

/* links.c */
int export_op_mknode(struct export_call *call);
int export_op_link(struct export_call *call);
int export_op_readlink(struct export_call *call);

/* lock.c */
int export_op_lock(struct export_call *call);

/* names.c */
int export_op_mkdir(struct export_call *call);
int export_op_remove(struct export_call *call);
int export_op_rename(struct export_call *call);

/* open.c */
int export_op_open(struct export_call *call);
int export_op_reopen(struct export_call *call);

/* publish.c */
int export_op_publish(struct export_call *call);

/* recover.c */
int export_op_linger(struct export_call *call);
int export_op_recover(struct export_call *call);

/* setattr.c */
int export_op_setattr(struct export_call *call);

/* xattrs.c */
int export_op_getxattr(struct export_call *call);
int export_op_setxattr(struct export_call *call);

/* The helpers, by file. */

/* audited.c */
struct export_audit {
	char *path;
	char *other_path;
};

void export_audit_begin(struct export_call *call, unsigned int traits, struct export_audit *audit);
void export_audit_end(struct export_call *call, struct export_audit *audit, int result);
void export_audit_stranger(struct export_call *call, struct export *export,
			   const struct export_route *route, int status);

/* contents.c */
bool export_fetch(struct export_call *call, struct file *file);
void export_reply_with_piece(struct export_call *call, const void *value, size_t size);

/* files.c */
typedef int export_file_action(struct export_call *call, const struct path *path);
int export_act_on_file(struct export_call *call, export_file_action *action);
int export_describe(struct export_call *call);
bool export_grows_past_grant(const struct export_call *call);
void export_describe_waypoint(struct control_attr *attr);
int export_reply_with_handle(struct export_call *call, struct file *file, bool writable);

/* names.c */
typedef int export_name_change(struct export_call *call, const struct export_destination *dest);
int export_change_name(struct export_call *call, export_name_change *change);
bool export_is_outside(const struct export_view *view, struct dentry *child);
struct dentry *export_lock_name(const struct export_view *view,
				const struct export_destination *dest);
int export_describe_child(struct export_call *call, const struct export_destination *dest,
			  struct dentry *child);
void export_take_back(const struct export_view *view, const struct export_destination *dest,
		      struct dentry *made);

/* pace.c */
bool export_share_holds_back(struct export_call *call, struct export *export);
void export_count_bytes(struct export *export, bool write, u64 bytes);
void export_charge(struct export *export, u64 bytes);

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
bool export_gives_privilege(struct dentry *dentry);
int export_prepare_sync(struct export_call *call, const struct path *path);
int export_creation_mode(const struct export_call *call, const struct path *dir, umode_t *mode);
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode);
int export_request_mtime(const struct control_request *request, struct iattr *attr);

/* size.c */
int export_check_room(const struct path *path, u64 size);
int export_truncate(struct file *file, u64 size);
int export_resize(struct file *file, u64 size, bool grow_only, bool reserve);
int export_empty(struct file *file, u64 size, bool reserve);

static inline bool export_is_device(const struct dentry *dentry)
{
	return S_ISCHR(d_inode(dentry)->i_mode) || S_ISBLK(d_inode(dentry)->i_mode);
}

#endif /* FLASHNET_EXPORT_OPS_H */
