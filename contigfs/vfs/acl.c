// SPDX-License-Identifier: GPL-2.0-only
/* POSIX ACLs, kept as xattrs in the form that the system calls use. */
#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "vfs.h"

static struct posix_acl *decode_acl(const void *value, size_t len)
{
	struct posix_acl *acl = posix_acl_from_xattr(&init_user_ns, value, len);

	if (IS_ERR(acl))
		return acl == ERR_PTR(-ENOMEM) ? acl : ERR_PTR(-EUCLEAN);
	if (acl && posix_acl_valid(&init_user_ns, acl)) {
		posix_acl_release(acl);
		return ERR_PTR(-EUCLEAN);
	}
	return acl;
}

static struct posix_acl *read_acl(struct inode *inode, const char *name)
{
	int len = contigfs_read_xattr(inode, name, NULL, 0);
	struct posix_acl *acl;
	void *value = NULL;

	if (len > 0) {
		value = kvmalloc(len, GFP_KERNEL);
		len = value ? contigfs_read_xattr(inode, name, value, len) : -ENOMEM;
	}
	if (len < 0)
		acl = len == -ENODATA ? NULL : ERR_PTR(len);
	else
		acl = decode_acl(value, len);
	kvfree(value);
	return acl;
}

struct posix_acl *contigfs_get_acl(struct inode *inode, int type, bool rcu)
{
	struct posix_acl *acl;

	if (rcu)
		return ERR_PTR(-ECHILD);
	/* The ACL can grow between being measured and being read. */
	do {
		acl = read_acl(inode, posix_acl_xattr_name(type));
	} while (acl == ERR_PTR(-ERANGE));

	/*
	 * A lost ACL admits nobody. But root must be able to clean up, and the VFS lets a
	 * capability override a permission check only if that gives -EACCES.
	 */
	if (acl == ERR_PTR(-EIO) && type == ACL_TYPE_ACCESS &&
	    contigfs_xattrs_are_lost(contigfs_core(inode), inode->i_ino) &&
	    capable(CAP_DAC_OVERRIDE))
		return ERR_PTR(-EACCES);
	return acl;
}

int contigfs_acl_encode(const struct posix_acl *acl, int type, struct contigfs_xattr *xattr)
{
	*xattr = (struct contigfs_xattr){ .name = posix_acl_xattr_name(type) };
	if (!acl)
		return 0;
	xattr->value = posix_acl_to_xattr(&init_user_ns, acl, &xattr->len, GFP_KERNEL);
	return xattr->value ? 0 : -ENOMEM;
}

static int store_acl(struct inode *inode, struct posix_acl *acl, int type,
		     const struct contigfs_attr *attr, unsigned int mask)
{
	struct contigfs_xattr xattr;
	int err;

	err = contigfs_acl_encode(acl, type, &xattr);
	if (err)
		return err;
	err = contigfs_write_xattr(inode, attr, mask, &xattr, 0);
	kfree(xattr.value);
	if (!err)
		set_cached_acl(inode, type, acl);
	return err;
}

int contigfs_set_acl(struct mnt_idmap *idmap, struct dentry *dentry, struct posix_acl *acl,
		     int type)
{
	struct inode *inode = d_inode(dentry);
	struct contigfs_attr attr = {
		.ino = inode->i_ino,
		.mode = inode->i_mode,
		.ctime = current_time(inode),
	};
	int err;

	if (type == ACL_TYPE_ACCESS && acl) {
		err = posix_acl_update_mode(idmap, inode, &attr.mode, &acl);
		if (err)
			return err;
	}
	err = store_acl(inode, acl, type, &attr, CONTIGFS_SET_MODE | CONTIGFS_SET_CTIME);
	if (err)
		return err;
	inode->i_mode = attr.mode;
	contigfs_inode_changed(inode, attr.ctime);
	return contigfs_commit_if_sync(inode);
}

/* Stores a new mode and the ACL that follows from it, both or neither. */
int contigfs_acl_chmod(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask)
{
	struct posix_acl *acl = get_inode_acl(inode, ACL_TYPE_ACCESS);
	int err;

	if (IS_ERR(acl))
		return PTR_ERR(acl);
	if (!acl)
		return contigfs_inode_store(contigfs_core(inode), attr, mask);

	err = __posix_acl_chmod(&acl, GFP_KERNEL, attr->mode);
	if (err)
		return err;
	err = store_acl(inode, acl, ACL_TYPE_ACCESS, attr, mask);
	posix_acl_release(acl);
	return err;
}
