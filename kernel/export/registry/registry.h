/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An export is a file or a directory in the registry, a session is a client's connection, and a
 * handle is a file that one session has open in one export.
 *
 * Each session has one work item, which carries out its requests and tears it down. Anything
 * that works on an export's files enters the export first. Revoking it bars the way in. Once all
 * have left, the export's own work item has its handles to itself.
 *
 * No lock here is held while waiting for storage. None nests in another but an xarray's, and a
 * session's in linger_lock.
 */
#ifndef FLASHNET_EXPORT_INTERNAL_H
#define FLASHNET_EXPORT_INTERNAL_H

#include <linux/fs.h>
#include <linux/in6.h>
#include <linux/kref.h>
#include <linux/path.h>
#include <linux/percpu-refcount.h>
#include <linux/rbtree_types.h>
#include <linux/workqueue.h>

#include "../../wire/control.h"
#include "iwarp.h"
#include "../session/session.h"
#include "uapi/flashnet_ioctl.h"

/* What the welcome offers, beyond SESSION_FEATURES. */
#define EXPORT_FEATURES		(FLASHNET_FEATURE_SETATTR | FLASHNET_FEATURE_DIRECTORIES)

/* No client sets the setuid, setgid or sticky bit. */
#define EXPORT_MODE_BITS	0777

/* With O_NONBLOCK, a request that breaks a lease is tried again, and holds up no work item. */
#define EXPORT_OPEN_FLAGS	(O_LARGEFILE | O_NOFOLLOW | O_NONBLOCK)

#define is_terminated(array)	(strnlen(array, sizeof(array)) < sizeof(array))

struct export_counters {
	struct rkey_stats keys;
	u64 control_requests;
	u64 control_errors;
};

/* Who may use an export, and as whom. Never changes. */
struct export_access {
	struct flashnet_network *allow;
	unsigned int nr_allow;
	struct crypto_shash *hmac;		/* keyed with the secret, or NULL */
	u8 secret_id[SECRET_ID_SIZE];		/* equal for equal secrets */
	const struct cred *cred;
};

/* The path that was registered. */
struct export_location {
	struct path origin;			/* the administrator's root directory */
	const struct cred *cred;		/* the administrator's */
	char *directory;			/* absolute; of the export, or of its file */
	char *file;				/* the file's name, or NULL */
	unsigned int mount_len;			/* that much of @directory was the mount point */
	bool mount_public;			/* every local user could get that far */
	spinlock_t lock;			/* guards @pin */
	struct vfsmount *pin;			/* keeps the mount busy, or NULL */
};

struct export {
	struct kref kref;			/* keeps the structure, not the mount */
	u32 id;
	u32 flags;				/* FLASHNET_EXPORT_* */
	char *name;
	char *user;
	char *key_file;
	struct rb_node by_name;			/* guarded by registry_lock */
	struct export_access access;
	struct export_counters __percpu *counters;
	struct percpu_ref entered;
	struct delayed_work retirement;
	struct completion quiet;		/* revoked, and its keys are gone */

	/* For those who have entered. */
	struct export_location location;
	struct mem_cgroup *memcg;

	spinlock_t lock;			/* guards the rest */
	struct list_head handles;
	unsigned int nr_handles;
};

struct export_handle {
	struct kref kref;			/* the session's and the export's */
	struct export *export;
	u32 id;
	bool writable;
	bool directory;				/* then it has no key */

	/* For those who have entered @export. */
	struct list_head link;			/* guarded by export->lock */
	struct file *file;
	struct region *region;
	struct rkey *key;
};

/* An export as one request finds it. */
struct export_view {
	struct export *export;
	struct path root;			/* the directory, or the file's directory */
	bool world_readable;			/* shows only what every local user may see */
};

/* A path in a request. */
struct export_route {
	struct dentry *start;			/* an open directory, or NULL for the root */
	struct control_path path;
};

/* Where a path leads. @dir is beneath the export's root. */
struct export_place {
	struct path dir;
	const char *name;			/* empty for @dir itself, the root */
};

struct export_permissions {
	vfsuid_t owner;
	vfsgid_t group;
	umode_t mode;
	struct posix_acl *acl;			/* or NULL */
};

/* A request that is being carried out, with its export's credentials. */
struct export_call {
	struct session *session;
	struct control_request request;
	struct control_reply reply;
	char *batch;				/* CONTROL_BATCH_ROOM bytes; overlays the request */
	struct export *export;			/* entered, or NULL */
	struct export_handle *handle;		/* the request's, or NULL */
	struct export_view view;		/* if the request has a path in @export */
	struct export_route route;
	struct export_route new_route;		/* RENAME */
	struct file *unsynced;			/* to fsync before the reply leaves */
	u32 opened;				/* a new handle, to close if that fails */
};

/*
 * An operation returns 0, a negative errno, an enum flashnet_status that no errno stands for, or
 * CALL_LATER if it has done nothing and wants to be tried again shortly.
 */
#define CALL_LATER	(-EINPROGRESS)

/* access.c */
bool export_network_valid(const struct flashnet_network *network);
bool export_network_holds(const struct flashnet_network *network,
			  const struct flashnet_address *address);
int export_access_init(struct export_access *access, const struct flashnet_register *args);
int export_access_copy(struct export_access *access, const struct export_access *from,
		       const u8 *secret, u32 secret_len);
bool export_same_secret(const struct export_access *a, const struct export_access *b);
void export_access_destroy(struct export_access *access);
bool export_admits(const struct export *export, const struct session *session);
int export_op_auth(struct export_call *call);

/* location.c */
int export_location_init(struct export_location *location, int dir_fd, const char *file);
int export_location_copy(struct export_location *location, struct export_location *from);
void export_location_unpin(struct export_location *location);
void export_location_destroy(struct export_location *location);
int export_location_print(const struct export_location *location, char *buf, size_t size);
int export_view_open(struct export_view *view, struct export *export);
void export_view_close(struct export_view *view);
int export_probe(struct export *export, int mask);

/* lifetime.c */
struct export *export_alloc(const char *name, u32 flags, const char *user, const char *key_file);
void export_discard(struct export *export);
int export_revoke(struct export *export);
void export_put(struct export *export);
bool export_enter(struct export *export);
void export_leave(struct export *export);
int export_lifetimes_init(void);
void export_lifetimes_exit(void);

/* registry.c */
int export_register(const struct flashnet_register *args);
int export_update(struct flashnet_update *args);
int export_unregister(const char *name);
struct export *export_find(const char *name);
struct export *export_next(unsigned long *id);
unsigned int export_count(void);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_export(export, id) \
	for (; ((export) = export_next(&(id))); export_put(export), (id)++)

static inline bool export_writable(const struct export *export)
{
	return export->flags & FLASHNET_EXPORT_WRITE;
}

static inline bool export_world_readable(const struct export *export)
{
	return export->flags & FLASHNET_EXPORT_WORLD_READABLE;
}

/* If a frozen pool's clients slept on it, they could take every work item. */
static inline bool export_frozen(const struct super_block *sb)
{
	return READ_ONCE(sb->s_writers.frozen) != SB_UNFROZEN;
}

/* handle.c */
bool export_handle_available(const struct session *session);
int export_handle_open(struct export_call *call, struct file *file, bool writable);
void export_handle_describe(const struct export_handle *handle, struct control_file *file);
void export_handle_close(struct session *session, u32 id);
bool export_handle_must_wait(struct export_handle *handle);
bool export_handles_must_wait(struct session *session);
bool export_handles_close_all(struct session *session);
void export_handles_revoke(struct export *export);
bool export_handles_release(struct export *export);
struct file *export_handles_find_file(struct session *session, const struct export *export,
				      const struct control_id *id, bool writable);
unsigned int export_handle_limit(void);
void export_handles_report(struct flashnet_node_info *info);

/* request.c */
bool export_serve(struct session *session);
int export_open_short(struct session *session, const struct control_hello *hello,
		      struct control_file *file);

/* call.c */
int export_run(struct export_call *call);

/* lookup.c */
extern const struct export_route export_route_to_itself;
int export_walk(const struct path *from, const char *names, unsigned int flags, bool world_readable,
		struct path *found);
int export_lookup_place(const struct export_view *view, const struct export_route *route,
			struct export_place *place);
int export_lookup_name(const struct export_view *view, const struct export_place *place,
		       struct path *found);
int export_lookup(const struct export_view *view, const struct export_route *route,
		  struct path *found);
bool export_contains(const struct export_view *view, struct dentry *dentry);
int export_everybody_reaches(const struct dentry *top, struct dentry *dentry);
int export_permission(const struct export_view *view, const struct path *path, int mask);
int export_check_directory(const struct export_view *view, const struct path *path, int mask);
int export_check_regular(const struct dentry *dentry);
struct file *export_open_regular(const struct path *path, bool writable);
struct file *export_open_directory(const struct path *path);
bool export_is_file(const struct inode *inode, const struct control_id *id);
int export_getattr(const struct export *export, const struct path *path, struct control_attr *attr);
int export_stat_name(const struct export_view *view, const struct export_place *place,
		     struct control_attr *attr);
int export_stat(const struct export_view *view, const struct export_route *route,
		struct control_attr *attr);

/* permissions.c */
int export_everybody_may(struct inode *inode, int mask);
int export_permissions_get(const struct path *path, struct export_permissions *permissions);
int export_permissions_set(const struct path *path, const struct export_permissions *permissions);
int export_permissions_narrow(const struct path *file, const struct export_permissions *own,
			      struct dentry *replaced);

/* attributes.c */
int export_set_attributes(const struct path *path, struct iattr *attr);
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode);
int export_request_mtime(const struct control_request *request, struct iattr *attr);
int export_op_setattr(struct export_call *call);

/* size.c */
int export_check_room(const struct path *path, u64 size);
int export_resize(struct file *file, u64 size, bool grow_only, bool reserve);
int export_empty(struct file *file, u64 size, bool reserve);

/* files.c */
int export_op_stat(struct export_call *call);
int export_op_open(struct export_call *call);
int export_op_reopen(struct export_call *call);
int export_op_resize(struct export_call *call);
int export_op_punch(struct export_call *call);
int export_op_sync(struct export_call *call);
int export_op_close(struct export_call *call);

/* names.c */
typedef int export_place_change(struct export_call *call, const struct export_place *place);
int export_change_place(struct export_call *call, export_place_change *change);
struct dentry *export_lock_name(const struct export_view *view, const struct export_place *place);
void export_take_back(const struct export_view *view, const struct export_place *place,
		      struct dentry *made);
int export_op_mkdir(struct export_call *call);
int export_op_remove(struct export_call *call);
int export_op_rename(struct export_call *call);

/* create.c */
int export_op_create(struct export_call *call);

/* publish.c */
int export_op_publish(struct export_call *call);

/* batches.c */
int export_op_list(struct export_call *call);
int export_op_extents(struct export_call *call);

/* report.c */
void export_report_node(struct flashnet_node_info *info);
int export_report_export(struct flashnet_export_info *info);
int export_report_connection(struct flashnet_connection_info *info);

#endif /* FLASHNET_EXPORT_INTERNAL_H */
