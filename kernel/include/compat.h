/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module is written for the newest kernel, and this supplies what the one at hand lacks. Kbuild
 * includes it in every file. Each HAVE_ macro comes from a probe: see kernel/probes/probe.h.
 */
#ifndef FLASHNET_COMPAT_H
#define FLASHNET_COMPAT_H

#ifndef CONFIG_PAGE_SIZE_4KB
#error "FlashNet needs a kernel with 4 KiB pages"
#endif

#ifndef CONFIG_64BIT
#error "FlashNet needs a 64-bit kernel"
#endif

#include <kernel_forms.h>

/* A header must come before any macro that takes over one of its names. */
#include <linux/blkdev.h>
#include <linux/fs.h>
#include <linux/namei.h>
#include <linux/posix_acl_xattr.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/writeback.h>

#ifdef HAVE_CREATE_WITH_EXCLUSIVE
#define COMPAT_CREATE_PARAMETERS(...)	__VA_ARGS__, bool exclusive
#else
#define COMPAT_CREATE_PARAMETERS(...)	__VA_ARGS__
#endif

#ifdef HAVE_MKDIR_INT
#define compat_mkdir_result(err)	(err)
typedef int compat_mkdir_t;
#else
#define compat_mkdir_result(err)	ERR_PTR(err)
typedef struct dentry *compat_mkdir_t;
#endif

#ifdef HAVE_WQ_PERCPU_BY_DEFAULT
#define WQ_PERCPU			0
#endif

#ifdef HAVE_TCP_FRAGMENTS_TESTED
#define COMPAT_FILLS_TCP_FRAGMENTS	true
#else
#define COMPAT_FILLS_TCP_FRAGMENTS	false
#endif

#ifdef HAVE_FILEATTR
#define file_kattr			fileattr
#endif

#ifdef HAVE_INODE_STATE_PLAIN
#define inode_state_read_once(inode)	READ_ONCE((inode)->i_state)
#define inode_state_clear(inode, flags)	((inode)->i_state &= ~(flags))
#endif

#ifdef HAVE_FS_HOLDER_OPS
#define fs_bdev_file_release(file, sb)	bdev_fput(file)
#define fs_bdev_file_open_by_path(path, mode, holder, sb) \
	bdev_file_open_by_path(path, mode, holder, &fs_holder_ops)
#endif

/* The first releases of 6.12 take the folio's page, which has the same address. */
#define wbc_account_cgroup_owner(wbc, folio, bytes) \
	wbc_account_cgroup_owner(wbc, (void *)(folio), bytes)

#ifdef HAVE_ACL_TO_XATTR_IN_BUFFER
static inline void *compat_acl_to_xattr(struct user_namespace *ns, const struct posix_acl *acl,
					size_t *size, gfp_t gfp)
{
	void *value;

	*size = posix_acl_xattr_size(acl->a_count);
	value = kmalloc(*size, gfp);
	if (value)
		posix_acl_to_xattr(ns, acl, value, *size);
	return value;
}

#define posix_acl_to_xattr	compat_acl_to_xattr
#endif

#ifdef HAVE_LOOKUP_ONE_STRING
#define lookup_one(idmap, qstr, parent)	lookup_one(idmap, (qstr)->name, parent, (qstr)->len)
#endif

#ifndef HAVE_START_CREATING
static inline struct dentry *start_creating(struct mnt_idmap *idmap, struct dentry *parent,
					    struct qstr *name)
{
	struct dentry *child;

	inode_lock_nested(d_inode(parent), I_MUTEX_PARENT);
	child = lookup_one(idmap, name, parent);
	if (IS_ERR(child))
		inode_unlock(d_inode(parent));
	return child;
}

static inline void end_creating(struct dentry *child)
{
	inode_unlock(d_inode(child->d_parent));
	dput(child);
}
#endif

#ifdef HAVE_VFS_MKDIR_DENTRY
#define vfs_mkdir(idmap, dir, child, mode, delegated)	vfs_mkdir(idmap, dir, child, mode)
#endif

/* A failed vfs_mkdir() puts the child and unlocks the directory. It once did neither. */
#if defined(HAVE_VFS_MKDIR_INT)
static inline struct dentry *compat_mkdir(struct mnt_idmap *idmap, struct inode *dir,
					  struct dentry *child, umode_t mode)
{
	int err = vfs_mkdir(idmap, dir, child, mode);

	if (!err)
		return child;
	end_creating(child);
	return ERR_PTR(err);
}

#define vfs_mkdir(idmap, dir, child, mode, delegated)	compat_mkdir(idmap, dir, child, mode)
#elif !defined(HAVE_START_CREATING) /* Then it only put the child. */
static inline struct dentry *compat_mkdir(struct mnt_idmap *idmap, struct inode *dir,
					  struct dentry *child, umode_t mode)
{
	child = vfs_mkdir(idmap, dir, child, mode, NULL);
	if (IS_ERR(child))
		inode_unlock(dir);
	return child;
}

#undef vfs_mkdir
#define vfs_mkdir(idmap, dir, child, mode, delegated)	compat_mkdir(idmap, dir, child, mode)
#endif

#ifdef HAVE_VFS_RMDIR_PLAIN
#define vfs_rmdir(idmap, dir, child, delegated)		vfs_rmdir(idmap, dir, child)
#endif

#ifdef HAVE_VFS_MKNOD_PLAIN
#define vfs_mknod(idmap, dir, child, mode, dev, delegated)	vfs_mknod(idmap, dir, child, mode, dev)
#endif

#ifdef HAVE_VFS_SYMLINK_PLAIN
#define vfs_symlink(idmap, dir, child, text, delegated)	vfs_symlink(idmap, dir, child, text)
#endif

#ifndef HAVE_RENAMEDATA_ONE_IDMAP
struct compat_renamedata {
	struct mnt_idmap *mnt_idmap;
	struct dentry *old_parent, *old_dentry;
	struct dentry *new_parent, *new_dentry;
	unsigned int flags;
};

static inline int compat_rename(struct compat_renamedata *data)
{
	struct renamedata own = {
		.old_mnt_idmap = data->mnt_idmap,
		.old_dentry = data->old_dentry,
		.new_mnt_idmap = data->mnt_idmap,
		.new_dentry = data->new_dentry,
#ifdef HAVE_RENAMEDATA_INODES
		.old_dir = d_inode(data->old_parent),
		.new_dir = d_inode(data->new_parent),
#else
		.old_parent = data->old_parent,
		.new_parent = data->new_parent,
#endif
		.flags = data->flags,
	};

	return vfs_rename(&own);
}

#define renamedata	compat_renamedata
#define vfs_rename	compat_rename
#endif

#ifdef HAVE_LOCK_RENAME_ONLY
static inline void end_renaming(struct renamedata *data)
{
	unlock_rename(data->old_parent, data->new_parent);
	if (!IS_ERR(data->old_dentry))
		dput(data->old_dentry);
	if (!IS_ERR(data->new_dentry))
		dput(data->new_dentry);
}

static inline int start_renaming(struct renamedata *data, int lookup_flags, struct qstr *from,
				 struct qstr *to)
{
	struct dentry *trap = lock_rename(data->old_parent, data->new_parent);
	int err;

	if (IS_ERR(trap))
		return PTR_ERR(trap);
	data->old_dentry = lookup_one(data->mnt_idmap, from, data->old_parent);
	data->new_dentry = lookup_one(data->mnt_idmap, to, data->new_parent);
	err = PTR_ERR_OR_ZERO(data->old_dentry) ?: PTR_ERR_OR_ZERO(data->new_dentry);
	if (!err && d_is_negative(data->old_dentry))
		err = -ENOENT;
	if (!err && trap)
		err = data->old_dentry == trap ? -EINVAL : data->new_dentry == trap ? -ENOTEMPTY : 0;
	if (err)
		end_renaming(data);
	return err;
}
#endif

#endif /* FLASHNET_COMPAT_H */
