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
#include "uapi/flashnet_ioctl.h"

/* A secret's id is a hash of the secret. It is how a connection remembers what it has proved. */
#define SECRET_ID_SIZE		FLASHNET_PROOF_SIZE

struct export_counters {
	struct rkey_stats rkeys;
	u64 control_requests;
	u64 control_errors;
};

/* Who may use an export, and as whom. Never changes. */
struct export_access {
	struct flashnet_network *allow;
	unsigned int nr_allow;			/* 0 allows every address */
	struct crypto_shash *hmac;		/* keyed with the secret, or NULL */
	u8 secret_id[SECRET_ID_SIZE];
	const struct cred *cred;
};

/* The path that was registered. */
struct export_location {
	struct path origin;			/* the administrator's root directory */
	const struct cred *cred;		/* the administrator's */
	char *directory;			/* absolute; of the export, or of its file */
	char *file;				/* the file's name, or NULL */
	unsigned int mount_len;			/* that much of @directory was the mount point */
	bool mount_public;			/* every local user could reach the mount point */
	spinlock_t lock;			/* guards @pin */
	struct vfsmount *pin;			/* keeps the mount busy, or NULL */
};

struct export {
	struct kref kref;			/* keeps the structure, but not the mount */
	u32 id;
	u32 flags;				/* FLASHNET_EXPORT_* */
	char *name;
	char *user;
	char *key_file;
	struct rb_node by_name;			/* guarded by registry_lock */
	struct export_access access;
	struct export_counters __percpu *counters;

	/* The top of lifetime.c says how these end an export. */
	struct percpu_ref entered;		/* counts those inside; killed under @lock */
	struct delayed_work retirement;
	struct completion quiet;		/* it is revoked, and its rkeys are destroyed */

	/* Only for those who have entered. */
	struct export_location location;
	struct mem_cgroup *memcg;		/* pays for what clients allocate and cache */

	spinlock_t lock;			/* guards the rest */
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
struct export *export_alloc(const char *name, u32 flags, const char *user, const char *key_file);
void export_put(struct export *export);

/* access.c */
int export_access_init(struct export_access *access, const struct flashnet_register *args);
int export_access_copy(struct export_access *access, const struct export_access *from,
		       const u8 *secret, u32 secret_len);
void export_access_destroy(struct export_access *access);
bool export_same_secret(const struct export_access *a, const struct export_access *b);
bool export_allows_address(const struct export_access *access,
			   const struct flashnet_address *address);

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
int export_location_copy(struct export_location *location, struct export_location *from);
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

static inline bool export_writable(const struct export *export)
{
	return export->flags & FLASHNET_EXPORT_WRITE;
}

static inline bool export_world_readable(const struct export *export)
{
	return export->flags & FLASHNET_EXPORT_WORLD_READABLE;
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
