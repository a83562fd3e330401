/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An export is a file or a directory in the registry, a session is a client's connection, and a
 * handle is a file that one session has open in one export.
 *
 * Each session has one work item, which carries out its requests and tears it down. Anything
 * that works on an export's files enters the export first. Unregistering bars the way in, waits
 * until all have left, and then has the export's handles to itself.
 *
 * No lock here is held while waiting for storage, and none nests in another but an xarray's.
 */
#ifndef FLASHNET_EXPORT_INTERNAL_H
#define FLASHNET_EXPORT_INTERNAL_H

#include <linux/fs.h>
#include <linux/in6.h>
#include <linux/kref.h>
#include <linux/path.h>

#include "control.h"
#include "iwarp.h"
#include "session.h"
#include "uapi/flashnet_ioctl.h"

/* What the welcome offers, beyond SESSION_FEATURES. */
#define EXPORT_FEATURES		0

/* No client sets the setuid, setgid or sticky bit. */
#define EXPORT_MODE_BITS	0777

/* With O_NONBLOCK, a lease on the file fails the request and holds up no work item. */
#define EXPORT_OPEN_FLAGS	(O_LARGEFILE | O_NOFOLLOW | O_NONBLOCK)

#define is_terminated(array)	(strnlen(array, sizeof(array)) < sizeof(array))

struct export_counters {
	struct iwarp_key_stats keys;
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

struct export {
	struct kref kref;			/* keeps the structure, not the mount */
	u32 id;
	u32 flags;				/* FLASHNET_EXPORT_* */
	char *name;
	char *user;
	char *key_file;
	struct hlist_node by_name;		/* guarded by registry_lock */
	struct export_access access;
	struct export_counters __percpu *counters;

	/* For those who have entered. */
	struct path root;			/* the directory, or the file's directory */
	char *file;				/* the file's name, or NULL */
	struct mem_cgroup *memcg;

	spinlock_t lock;			/* guards the rest */
	bool revoked;
	unsigned int nr_entered;
	struct completion vacated;		/* revoked, and all have left */
	struct list_head handles;
	unsigned int nr_handles;
};

struct export_handle {
	struct kref kref;			/* the session's and the export's */
	struct export *export;
	u32 id;
	bool writable;

	/* For those who have entered @export. */
	struct list_head link;			/* guarded by export->lock */
	struct file *file;
	struct region *region;
	struct iwarp_key *key;
};

/* Where a path leads. @dir is beneath the export's root. */
struct export_place {
	struct path dir;
	const char *name;			/* empty for @dir itself, the root */
};

/* A request that is being carried out, with its export's credentials. */
struct export_call {
	struct session *session;
	struct control_request request;
	struct control_reply reply;
	char *batch;				/* CONTROL_BATCH_ROOM bytes; overlays the request */
	struct export *export;			/* entered, or NULL */
	struct export_handle *handle;		/* the request's, or NULL */
	struct control_path path;
	struct file *unsynced;			/* to fsync before the reply leaves */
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
void export_access_destroy(struct export_access *access);
bool export_admits(const struct export *export, const struct session *session);
int export_op_auth(struct export_call *call);

/* registry.c */
int export_register(const struct flashnet_register *args);
int export_unregister(const char *name);
struct export *export_find(const char *name);
struct export *export_next(unsigned long *id);
void export_put(struct export *export);
bool export_enter(struct export *export);
void export_leave(struct export *export);
unsigned int export_count(void);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_export(export, id) \
	for (; ((export) = export_next(&(id))); export_put(export), (id)++)

static inline bool export_writable(const struct export *export)
{
	return export->flags & FLASHNET_EXPORT_WRITE;
}

/* For those who have entered. If its clients slept on that, they could take every work item. */
static inline bool export_frozen(const struct export *export)
{
	return READ_ONCE(export->root.dentry->d_sb->s_writers.frozen) != SB_UNFROZEN;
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
void export_handles_release(struct export *export);
struct file *export_handles_find_file(struct session *session, const struct export *export,
				      const struct control_id *id, bool writable);
unsigned int export_handle_limit(void);
void export_handles_report(struct flashnet_node_info *info);

/* request.c */
bool export_serve(struct session *session);
enum flashnet_status export_open_short(struct session *session, const struct control_hello *hello,
				       struct control_file *file);

/* lookup.c */
int export_lookup_place(const struct export *export, const struct control_path *path,
			struct export_place *place);
int export_lookup_name(const struct export *export, const struct export_place *place,
		       struct path *found);
int export_lookup(const struct export *export, const struct control_path *path, struct path *found);
bool export_contains(const struct export *export, struct dentry *dentry);
struct file *export_open_regular(const struct path *path, bool writable);
bool export_is_file(const struct inode *inode, const struct control_id *id);
int export_getattr(const struct export *export, const struct path *path, struct control_attr *attr);
int export_stat(const struct export *export, const struct export_place *place,
		struct control_attr *attr);

/* files.c */
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode);
int export_op_stat(struct export_call *call);
int export_op_open(struct export_call *call);
int export_op_reopen(struct export_call *call);
int export_op_create(struct export_call *call);
int export_op_resize(struct export_call *call);
int export_op_punch(struct export_call *call);
int export_op_sync(struct export_call *call);
int export_op_close(struct export_call *call);

/* names.c */
int export_op_mkdir(struct export_call *call);
int export_op_remove(struct export_call *call);
int export_op_rename(struct export_call *call);
int export_op_publish(struct export_call *call);

/* batches.c */
int export_op_list(struct export_call *call);
int export_op_extents(struct export_call *call);

/* report.c */
void export_report_node(struct flashnet_node_info *info);
int export_report_export(struct flashnet_export_info *info);
int export_report_connection(struct flashnet_connection_info *info);
int export_report_pool(struct flashnet_pool_info *info);

#endif /* FLASHNET_EXPORT_INTERNAL_H */
