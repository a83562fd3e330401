// SPDX-License-Identifier: GPL-2.0-only
/* stat, chmod, chown, utimes and chattr. */
#include <linux/fs.h>
#include <linux/fileattr.h>

#include "vfs.h"

#define DIRECTORY_FLAGS		FS_DIRSYNC_FL
#define INHERITED_FLAGS		(FS_SYNC_FL | FS_DIRSYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL)
#define SUPPORTED_FLAGS		(INHERITED_FLAGS | FS_IMMUTABLE_FL | FS_APPEND_FL)

void contigfs_dir_changed(struct inode *dir, struct timespec64 now)
{
	inode_set_mtime_to_ts(dir, now);
	contigfs_inode_changed(dir, now);
}

static int get_space(struct inode *inode, struct kstat *stat)
{
	const unsigned int shift = CONTIGFS_BLOCK_SHIFT - SECTOR_SHIFT;
	struct contigfs_attr attr;
	int err;

	if (!S_ISDIR(inode->i_mode)) {
		stat->blocks += atomic64_read(&contigfs_inode(inode)->claims) << shift;
		return 0;
	}

	/* Only the core knows when a directory takes or frees a block. */
	err = contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr);
	if (err)
		return err;
	stat->size = attr.blocks << CONTIGFS_BLOCK_SHIFT;
	stat->blocks = attr.blocks << shift;
	return 0;
}

int contigfs_getattr(struct mnt_idmap *idmap, const struct path *path, struct kstat *stat,
		     u32 request_mask, unsigned int query_flags)
{
	struct inode *inode = d_inode(path->dentry);
	struct contigfs_inode *ci = contigfs_inode(inode);

	generic_fillattr(idmap, request_mask, inode, stat);
	generic_fill_statx_attr(inode, stat);
	stat->attributes_mask |= STATX_ATTR_NODUMP;
	if (READ_ONCE(ci->flags) & FS_NODUMP_FL)
		stat->attributes |= STATX_ATTR_NODUMP;

	stat->result_mask |= STATX_BTIME;
	stat->btime = ci->btime;
	if ((request_mask & STATX_DIOALIGN) && S_ISREG(inode->i_mode)) {
		stat->result_mask |= STATX_DIOALIGN;
		stat->dio_mem_align = SECTOR_SIZE;
		stat->dio_offset_align = CONTIGFS_BLOCK_SIZE;
	}
	return get_space(inode, stat);
}

/* Works out what setattr_copy() is going to do, so that flash can have it first. */
static unsigned int apply_iattr(struct mnt_idmap *idmap, struct inode *inode,
				const struct iattr *iattr, struct contigfs_attr *attr)
{
	struct user_namespace *ns = i_user_ns(inode);
	vfsgid_t group = i_gid_into_vfsgid(idmap, inode);
	unsigned int mask = CONTIGFS_SET_TIMES;

	if (iattr->ia_valid & ATTR_UID) {
		attr->uid = from_kuid(ns, from_vfsuid(idmap, ns, iattr->ia_vfsuid));
		mask |= CONTIGFS_SET_OWNER;
	}
	if (iattr->ia_valid & ATTR_GID) {
		group = iattr->ia_vfsgid;
		attr->gid = from_kgid(ns, from_vfsgid(idmap, ns, group));
		mask |= CONTIGFS_SET_OWNER;
	}
	if (iattr->ia_valid & ATTR_MODE) {
		attr->mode = iattr->ia_mode;
		if ((attr->mode & S_ISGID) && !in_group_or_capable(idmap, inode, group))
			attr->mode &= ~S_ISGID;
		mask |= CONTIGFS_SET_MODE;
	}
	if (iattr->ia_valid & ATTR_ATIME)
		attr->atime = iattr->ia_atime;
	if (iattr->ia_valid & ATTR_MTIME)
		attr->mtime = iattr->ia_mtime;
	if (iattr->ia_valid & ATTR_CTIME)
		attr->ctime = iattr->ia_ctime;
	if (iattr->ia_valid & ATTR_SIZE)
		attr->size = iattr->ia_size;
	return mask;
}

int contigfs_setattr(struct mnt_idmap *idmap, struct dentry *dentry, struct iattr *iattr)
{
	struct inode *inode = d_inode(dentry);
	struct contigfs_attr attr;
	unsigned int mask;
	int err;

	err = contigfs_may_modify(inode) ?: setattr_prepare(idmap, dentry, iattr);
	if (err)
		return err;

	/* truncate(2) leaves the times to the file system. */
	if ((iattr->ia_valid & ATTR_SIZE) && iattr->ia_size != inode->i_size &&
	    !(iattr->ia_valid & ATTR_MTIME)) {
		iattr->ia_mtime = current_time(inode);
		iattr->ia_ctime = iattr->ia_mtime;
		iattr->ia_valid |= ATTR_MTIME | ATTR_CTIME;
	}

	contigfs_inode_to_attr(inode, &attr);
	mask = apply_iattr(idmap, inode, iattr, &attr);
	if (iattr->ia_valid & ATTR_SIZE)
		err = contigfs_resize(inode, &attr, mask);
	else if (iattr->ia_valid & ATTR_MODE)
		err = contigfs_acl_chmod(inode, &attr, mask);
	else
		err = contigfs_inode_store(contigfs_core(inode), &attr, mask);
	if (err)
		return err;

	setattr_copy(idmap, inode, iattr);
	mark_inode_dirty_sync(inode);
	return contigfs_commit_if_sync(inode);
}

void contigfs_apply_flags(struct inode *inode, u32 flags)
{
	WRITE_ONCE(contigfs_inode(inode)->flags, flags);
	inode_set_flags(inode,
			(flags & FS_SYNC_FL ? S_SYNC : 0) |
			(flags & FS_DIRSYNC_FL ? S_DIRSYNC : 0) |
			(flags & FS_NOATIME_FL ? S_NOATIME : 0) |
			(flags & FS_IMMUTABLE_FL ? S_IMMUTABLE : 0) |
			(flags & FS_APPEND_FL ? S_APPEND : 0),
			S_SYNC | S_DIRSYNC | S_NOATIME | S_IMMUTABLE | S_APPEND);
}

u32 contigfs_inherited_flags(const struct inode *dir, umode_t mode)
{
	u32 flags = READ_ONCE(contigfs_inode(dir)->flags) & INHERITED_FLAGS;

	if (S_ISDIR(mode))
		return flags;
	return S_ISREG(mode) ? flags & ~DIRECTORY_FLAGS : 0;
}

int contigfs_fileattr_get(struct dentry *dentry, struct file_kattr *fa)
{
	fileattr_fill_flags(fa, READ_ONCE(contigfs_inode(d_inode(dentry))->flags));
	return 0;
}

int contigfs_fileattr_set(struct mnt_idmap *idmap, struct dentry *dentry, struct file_kattr *fa)
{
	struct inode *inode = d_inode(dentry);
	struct contigfs_attr attr;
	int err;

	if (fileattr_has_fsx(fa) || (fa->flags & ~SUPPORTED_FLAGS) ||
	    ((fa->flags & DIRECTORY_FLAGS) && !S_ISDIR(inode->i_mode)))
		return -EOPNOTSUPP;

	/* After writeback, a store through a mapping faults again, and the fault sees the flag. */
	if (S_ISREG(inode->i_mode) && (fa->flags & FS_IMMUTABLE_FL)) {
		inode_dio_wait(inode);
		err = contigfs_write_and_wait(inode->i_mapping, 0, LLONG_MAX);
		if (err)
			return err;
	}

	contigfs_inode_to_attr(inode, &attr);
	attr.flags = fa->flags;
	attr.ctime = current_time(inode);
	err = contigfs_inode_store(contigfs_core(inode), &attr,
				   CONTIGFS_SET_FLAGS | CONTIGFS_SET_CTIME);
	if (err)
		return err;

	contigfs_apply_flags(inode, attr.flags);
	contigfs_inode_changed(inode, attr.ctime);
	return contigfs_commit_if_sync(inode);
}
