// SPDX-License-Identifier: GPL-2.0-only
/* Extended attributes. */
#include <linux/xattr.h>

#include "contigfs.h"
#include "vfs.h"

static_assert(CONTIGFS_XATTR_CREATE == XATTR_CREATE && CONTIGFS_XATTR_REPLACE == XATTR_REPLACE);

bool contigfs_may_have_xattrs(struct inode *inode)
{
	return READ_ONCE(contigfs_inode(inode)->has_xattrs);
}

int contigfs_read_xattr(struct inode *inode, const char *name, void *buffer, size_t size)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	guard(rwsem_read)(&ci->xattr_lock);
	if (!ci->has_xattrs)
		return -ENODATA;
	return contigfs_xattr_get(contigfs_core(inode), inode->i_ino, name, buffer, size);
}

int contigfs_write_xattr(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask,
			 const struct contigfs_xattr *xattr, int flags)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	guard(rwsem_write)(&ci->xattr_lock);
	if (xattr->value)
		WRITE_ONCE(ci->has_xattrs, true);
	return contigfs_with_space(inode->i_sb,
				   contigfs_xattr_set(contigfs_core(inode), attr, mask, xattr,
						      flags));
}

static int handler_get(const struct xattr_handler *handler, struct dentry *dentry,
		       struct inode *inode, const char *name, void *buffer, size_t size)
{
	return contigfs_read_xattr(inode, xattr_full_name(handler, name), buffer, size);
}

static int handler_set(const struct xattr_handler *handler, struct mnt_idmap *idmap,
		       struct dentry *dentry, struct inode *inode, const char *name,
		       const void *value, size_t size, int flags)
{
	struct contigfs_xattr xattr = { xattr_full_name(handler, name), value, size };
	struct contigfs_attr attr = { .ino = inode->i_ino, .ctime = current_time(inode) };
	int err;

	err = contigfs_write_xattr(inode, &attr, CONTIGFS_SET_CTIME, &xattr, flags);
	if (err)
		return err;
	contigfs_inode_changed(inode, attr.ctime);
	return contigfs_commit_if_sync(inode);
}

struct listing {
	char *buffer;		/* NULL to measure only */
	size_t size;
	size_t used;
};

static int list_name(void *context, const struct contigfs_name *name)
{
	struct listing *listing = context;

	if (name->len >= XATTR_TRUSTED_PREFIX_LEN &&
	    !memcmp(name->bytes, XATTR_TRUSTED_PREFIX, XATTR_TRUSTED_PREFIX_LEN) &&
	    !capable(CAP_SYS_ADMIN))
		return 0;

	if (listing->buffer) {
		if (name->len >= listing->size - listing->used)
			return -ERANGE;
		memcpy(listing->buffer + listing->used, name->bytes, name->len);
		listing->buffer[listing->used + name->len] = '\0';
	}
	listing->used += name->len + 1;
	return 0;
}

ssize_t contigfs_listxattr(struct dentry *dentry, char *buffer, size_t size)
{
	struct listing listing = { .buffer = size ? buffer : NULL, .size = size };
	struct inode *inode = d_inode(dentry);
	struct contigfs_inode *ci = contigfs_inode(inode);
	int err;

	guard(rwsem_read)(&ci->xattr_lock);
	if (!ci->has_xattrs)
		return 0;
	err = contigfs_xattr_list(contigfs_core(inode), inode->i_ino, list_name, &listing);
	return err ?: (ssize_t)listing.used;
}

static const struct xattr_handler user_handler = {
	.prefix	= XATTR_USER_PREFIX,
	.get	= handler_get,
	.set	= handler_set,
};

static const struct xattr_handler trusted_handler = {
	.prefix	= XATTR_TRUSTED_PREFIX,
	.get	= handler_get,
	.set	= handler_set,
};

static const struct xattr_handler security_handler = {
	.prefix	= XATTR_SECURITY_PREFIX,
	.get	= handler_get,
	.set	= handler_set,
};

const struct xattr_handler *const contigfs_xattr_handlers[] = {
	&user_handler,
	&trusted_handler,
	&security_handler,
	NULL
};
