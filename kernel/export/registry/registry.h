/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The registry holds the exports. Each has a name, an access that says who may use it and as which
 * local user, and a location, which is the path that was registered.
 *
 * There are two ways to hold an export. A reference keeps only the structure, and may be held for
 * any time. Whoever works on the export's files must also enter the export, and leave it when the
 * request is done. Unregistering lets nobody else enter, and closes the files once all have left.
 */
#ifndef FLASHNET_EXPORT_REGISTRY_H
#define FLASHNET_EXPORT_REGISTRY_H

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/path.h>
#include <linux/percpu-refcount.h>
#include <linux/rbtree_types.h>
#include <linux/socket.h>
#include <linux/workqueue.h>

#include "rkey.h"
#include "secret.h"
#include "share.h"

struct export_counters {
	struct rkey_stats rkeys;
	u64 control_requests;
	u64 control_errors;
};

/* Who may use an export, as whom, and how much. It never changes: an update replaces it. */
struct export_access {
	refcount_t refs;			/* the export's, and each user's */
	u32 flags;				/* FLASHNET_EXPORT_* */
	struct flashnet_network *allow;
	unsigned int nr_allow;			/* 0 allows every address */
	struct export_secret secrets[FLASHNET_MAX_KEYS];
	unsigned int nr_secrets;
	const struct cred *cred;
	char *user;
	struct share_settings share;
};

/* What one client may do in an export. */
struct export_rights {
	struct export_access *access;		/* holds a reference */
	const struct grant_limits *grant;	/* that it was admitted under, or NULL */
};

/* The path that was registered. */
struct export_location {
	struct path origin;			/* the administrator's root directory */
	const struct cred *cred;		/* the administrator's */
	char *directory;			/* absolute; of the export, or of its file */
	char *file;				/* the file's name, or NULL */
	unsigned int mount_len;			/* that much of @directory was the mount point */
	dev_t pool;				/* that it was on */
	bool mount_public;			/* every local user could reach the mount point */
	spinlock_t lock;			/* guards @pin */
	struct vfsmount *pin;			/* keeps the mount busy, or NULL */
};

struct export {
	struct kref kref;			/* keeps the structure, but not the mount */
	u32 id;
	char *name;
	struct rb_node by_name;			/* guarded by registry_lock */
	struct export_counters __percpu *counters;

	/* The top of lifetime.c says how these end an export. */
	struct percpu_ref entered;		/* counts those inside; killed under @lock */
	struct delayed_work retirement;
	struct completion quiet;		/* it is revoked, and its rkeys are destroyed */

	/* Only for those who have entered. */
	struct export_location location;
	struct mem_cgroup *memcg;		/* pays for what clients allocate and cache */
	struct share *share;

	spinlock_t lock;			/* guards the rest */
	struct export_access *access;		/* changes under export_settings_lock too */
	struct list_head handles;
	unsigned int nr_handles;
};

/* table.c */
int export_insert(struct export *export);
int export_replace(struct export *old, struct export *export);
struct export *export_remove(const char *name);
struct export *export_find(const char *name);
struct export *export_next(unsigned long *id);
unsigned int export_count(void);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_export(export, id) \
	for (; ((export) = export_next(&(id))); export_put(export), (id)++)

/* export.c */
struct export *export_alloc(const char *name, struct export_access *access);
void export_put(struct export *export);
struct export_access *export_get_access(struct export *export);
bool export_has_access(struct export *export, const struct export_access *access);
struct export_access *export_swap_access(struct export *export, struct export_access *access);
bool export_any_audited(void);
void export_count_audited(const struct export_access *access, int change);

/* access.c */
struct export_access *export_access_create(const struct flashnet_register *args,
					   const struct export_access *old, u32 keep);
void export_access_put(struct export_access *access);
int export_access_await_unused(struct export_access *access);
bool export_same_access(const struct export_access *a, const struct export_access *b);
bool export_has_secret(const struct export_access *access, const u8 *id);
bool export_allows_address(const struct export_access *access,
			   const struct flashnet_address *address);

DEFINE_FREE(export_access, struct export_access *, export_access_put(_T))

/* user.c */
const struct cred *export_make_user(const struct flashnet_register *args);
bool export_same_user(const struct cred *a, const struct cred *b);

/* keys.c */
typedef int export_key_use(const struct export_secret *secret, const struct export_access *access,
			   void *context);
int export_try_keys(const struct flashnet_address *remote, export_key_use *use, void *context);
void export_note_withdrawn_keys(const struct export_access *access);
bool export_key_was_withdrawn(const u8 *name);

/* address.c */
void export_address_from_socket(struct flashnet_address *address,
				const struct sockaddr_storage *socket);
void export_address_to_socket(const struct flashnet_address *address,
			      struct sockaddr_storage *socket);
bool export_network_valid(const struct flashnet_network *network);
bool export_network_holds(const struct flashnet_network *network,
			  const struct flashnet_address *address);

/* location.c */
int export_location_init(struct export_location *location, int dir_fd, const char *file);
int export_location_find(struct export_location *location, bool world_readable, struct path *found);
int export_location_print(const struct export_location *location, char *buf, size_t size);
void export_location_unpin(struct export_location *location);
void export_location_destroy(struct export_location *location);

/* walk.c */
bool export_mode_lets_everybody(umode_t mode, const struct posix_acl *acl, int mask);
int export_everybody_may(struct inode *inode, int mask);
int export_everybody_reaches(const struct dentry *top, struct dentry *dentry);
int export_expect_directory(const struct dentry *dentry);
int export_expect_regular(const struct dentry *dentry);
int export_walk(const struct path *from, const char *names, unsigned int flags, bool world_readable,
		struct path *found);

/*
 * Returns false if the export is revoked. The caller needs a reference for this call, but not
 * afterwards: the structure lasts until export_leave().
 */
static inline bool export_enter(struct export *export)
{
	return percpu_ref_tryget_live(&export->entered);
}

static inline void export_leave(struct export *export)
{
	percpu_ref_put(&export->entered);
}

/* Unless the caller holds export->lock, the export may be revoked right after this says no. */
static inline bool export_revoked(struct export *export)
{
	return percpu_ref_is_dying(&export->entered);
}

static inline bool export_writable(const struct export_rights *rights)
{
	return rights->access->flags & FLASHNET_EXPORT_WRITE &&
	       !(rights->grant && rights->grant->read_only);
}

static inline bool export_world_readable(const struct export_rights *rights)
{
	return rights->access->flags & FLASHNET_EXPORT_WORLD_READABLE;
}

static inline bool export_has_expired(const struct grant_limits *grant)
{
	return ktime_get_real_seconds() >= grant->expires;
}

/* Whether a grant limits the client to a range of each file. */
static inline bool export_has_range(const struct export_rights *rights)
{
	return rights->grant && grant_has_range(rights->grant);
}

static inline bool export_covers_bytes(const struct export_rights *rights, u64 offset, u64 length)
{
	return !export_has_range(rights) || grant_covers_bytes(rights->grant, offset, length);
}

/*
 * What would sleep on a frozen pool is tried again later instead. Otherwise that pool's clients
 * could occupy every thread of the workqueue, and stall the clients of other pools.
 */
static inline bool export_frozen(const struct super_block *sb)
{
	return READ_ONCE(sb->s_writers.frozen) != SB_UNFROZEN;
}

#endif /* FLASHNET_EXPORT_REGISTRY_H */
