/* SPDX-License-Identifier: GPL-2.0-only */
/* All that depends on the kernel's version or configuration. Kbuild includes it in every file. */
#ifndef FLASHNET_COMPAT_H
#define FLASHNET_COMPAT_H

#include <linux/version.h>

#ifndef CONFIG_PAGE_SIZE_4KB
#error "FlashNet needs a kernel with 4 KiB pages"
#endif

#ifndef CONFIG_64BIT
#error "FlashNet needs a 64-bit kernel"
#endif

#if !IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
#error "FlashNet needs a kernel with CONFIG_INFINIBAND_USER_ACCESS"
#endif

#include <linux/fs.h>
#include <linux/namei.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 3, 0)

/* Where the signature of a method differs. */
#define COMPAT_CREATE_PARAMETERS(...)	__VA_ARGS__
#define COMPAT_REG_MR_PARAMETERS(...)	struct ib_dmah *dmah, __VA_ARGS__
#define compat_mkdir_result(err)	ERR_PTR(err)
typedef struct dentry *compat_mkdir_t;

#else /* The module is written for 7.3. This is what 6.12 lacks, in terms of what it has. */

#include <linux/blkdev.h>
#include <linux/posix_acl_xattr.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/writeback.h>

#define COMPAT_CREATE_PARAMETERS(...)	__VA_ARGS__, bool exclusive
#define COMPAT_REG_MR_PARAMETERS(...)	__VA_ARGS__
#define compat_mkdir_result(err)	(err)
typedef int compat_mkdir_t;

#define WQ_PERCPU			0
#define file_kattr			fileattr
#define ib_umem_get_va			ib_umem_get
#define inode_state_read_once(inode)	READ_ONCE((inode)->i_state)
#define inode_state_clear(inode, flags)	((inode)->i_state &= ~(flags))
#define fs_bdev_file_release(file, sb)	bdev_fput(file)
#define fs_bdev_file_open_by_path(path, mode, holder, sb) \
	bdev_file_open_by_path(path, mode, holder, &fs_holder_ops)
/* The first releases take the folio's page. */
#define wbc_account_cgroup_owner(wbc, folio, bytes) \
	wbc_account_cgroup_owner(wbc, (void *)(folio), bytes)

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

static inline struct dentry *start_creating(struct mnt_idmap *idmap, struct dentry *parent,
					    struct qstr *name)
{
	struct dentry *child;

	inode_lock_nested(d_inode(parent), I_MUTEX_PARENT);
	child = lookup_one(idmap, name->name, parent, name->len);
	if (IS_ERR(child))
		inode_unlock(d_inode(parent));
	return child;
}

static inline void end_creating(struct dentry *child)
{
	inode_unlock(d_inode(child->d_parent));
	dput(child);
}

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
#define vfs_rmdir(idmap, dir, child, delegated)		vfs_rmdir(idmap, dir, child)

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
		.old_dir = d_inode(data->old_parent),
		.old_dentry = data->old_dentry,
		.new_mnt_idmap = data->mnt_idmap,
		.new_dir = d_inode(data->new_parent),
		.new_dentry = data->new_dentry,
		.flags = data->flags,
	};

	return vfs_rename(&own);
}

#define renamedata	compat_renamedata
#define vfs_rename	compat_rename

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
	data->old_dentry = lookup_one(data->mnt_idmap, from->name, data->old_parent, from->len);
	data->new_dentry = lookup_one(data->mnt_idmap, to->name, data->new_parent, to->len);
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
