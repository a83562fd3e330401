// SPDX-License-Identifier: GPL-2.0-only
/* The changes of mode and time that several operations make. */
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/posix_acl.h>
#include <linux/xattr.h>

#include "ops.h"

/*
 * A directory keeps its setgid and sticky bits. A file loses its setuid and setgid bits, so that no
 * client can open such a program to more users.
 */
static umode_t kept_bits(const struct inode *inode)
{
	return inode->i_mode & (S_ISDIR(inode->i_mode) ? ~EXPORT_MODE_BITS : S_IFMT);
}

/* Whether it is a device, or a program that runs with more rights than its caller has. */
bool export_gives_privilege(struct dentry *dentry)
{
	struct inode *inode = d_inode(dentry);

	if (!d_is_reg(dentry))
		return export_is_device(dentry);
	return READ_ONCE(inode->i_mode) & SETID_BITS ||
	       __vfs_getxattr(dentry, inode, XATTR_NAME_CAPS, NULL, 0) != -ENODATA;
}

/* The caller has write access to the mount, and has checked any new owner or group. */
int export_set_attributes(const struct path *path, struct iattr *attr)
{
	struct inode *inode = d_inode(path->dentry);
	struct cred *cred = prepare_creds();
	const struct cred *saved;
	int err;

	if (!cred)
		return -ENOMEM;
	if (attr->ia_valid & (ATTR_UID | ATTR_GID))
		cap_raise(cred->cap_effective, CAP_CHOWN);
	/* Without this, the VFS would clear an inherited setgid bit if we are not in the group. */
	cap_raise(cred->cap_effective, CAP_FSETID);

	saved = override_creds(cred);
	inode_lock(inode);
	attr->ia_valid |= ATTR_CTIME;
	attr->ia_mode = (attr->ia_mode & EXPORT_MODE_BITS) | kept_bits(inode);
	err = notify_change(mnt_idmap(path->mnt), path->dentry, attr, NULL);
	inode_unlock(inode);
	revert_creds(saved);
	put_cred(cred);
	return err;
}

/* Applies the client's umask to @mode as the VFS would, which is not under a default ACL. */
int export_creation_mode(const struct export_call *call, const struct path *dir, umode_t *mode)
{
	umode_t masked = *mode & ~(call->request.umask & EXPORT_MODE_BITS);
	struct posix_acl *acl;

	if (masked == *mode)
		return 0;
	acl = get_inode_acl(d_inode(dir->dentry), ACL_TYPE_DEFAULT);
	if (IS_ERR(acl))
		return PTR_ERR(acl);
	if (!acl)
		*mode = masked;
	posix_acl_release(acl);
	return 0;
}

/*
 * Gives a new file the @mode that the client asked for, since the VFS has applied the umask of the
 * work item, which is init's. Under a default ACL it applies no umask, so there is nothing to undo.
 * The caller has write access to the mount.
 */
int export_undo_umask(const struct path *dir, struct dentry *child, umode_t mode)
{
	const struct path path = { .mnt = dir->mnt, .dentry = child };
	struct iattr attr = { .ia_valid = ATTR_MODE, .ia_mode = mode };
	struct posix_acl *acl;

	if (!(mode & current_umask()))
		return 0;
	acl = get_inode_acl(d_inode(dir->dentry), ACL_TYPE_DEFAULT);
	if (IS_ERR(acl))
		return PTR_ERR(acl);
	if (!acl)
		return export_set_attributes(&path, &attr);
	posix_acl_release(acl);
	return 0;
}

int export_request_mtime(const struct control_request *request, struct iattr *attr)
{
	if (request->mtime_nsec >= NSEC_PER_SEC)
		return -EINVAL;
	attr->ia_valid |= ATTR_MTIME | ATTR_MTIME_SET | ATTR_TIMES_SET;
	attr->ia_mtime.tv_sec = request->mtime_sec;
	attr->ia_mtime.tv_nsec = request->mtime_nsec;
	return 0;
}

/*
 * Has a change of the file synced before the reply leaves. Call it before making the change, so that
 * one that was made can always be synced.
 *
 * Syncing any directory of the pool commits the change, so this uses the root of the mount. Opening
 * the file itself would break its leases, and syncing it would wait for its data.
 */
int export_prepare_sync(struct export_call *call, const struct path *path)
{
	const struct path top = { .mnt = path->mnt, .dentry = path->mnt->mnt_root };
	struct file *dir;

	/* A file without a name is gone after a crash, so it needs no sync. */
	if (call->request.flags & FLASHNET_DEFER || !d_inode(path->dentry)->i_nlink)
		return 0;
	dir = export_open_directory(&top);
	if (IS_ERR(dir))
		return PTR_ERR(dir);
	call->unsynced = dir;
	return 0;
}
