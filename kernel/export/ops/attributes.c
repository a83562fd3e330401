// SPDX-License-Identifier: GPL-2.0-only
/* SETATTR, and the changes of mode and time that other operations make. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/posix_acl.h>

#include "ops.h"

/*
 * A directory keeps its setgid and sticky bits. A file loses its setuid and setgid bits, so that no
 * client can open such a program to more users.
 */
static umode_t kept_bits(const struct inode *inode)
{
	return inode->i_mode & (S_ISDIR(inode->i_mode) ? ~EXPORT_MODE_BITS : S_IFMT);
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
 * Syncing any directory of the pool commits the change, so this uses the root of the mount. Opening
 * the file itself would break its leases, and syncing it would wait for its data.
 */
static int change_durably(struct export_call *call, const struct path *path, struct iattr *attr)
{
	const struct path top = { .mnt = path->mnt, .dentry = path->mnt->mnt_root };
	struct file *dir = export_open_directory(&top);
	int err;

	if (IS_ERR(dir))
		return PTR_ERR(dir);
	err = mnt_want_write(path->mnt);
	if (!err) {
		err = export_set_attributes(path, attr);
		mnt_drop_write(path->mnt);
	}
	/* A file without a name is gone after a crash, so it needs no sync. */
	if (err || !d_inode(path->dentry)->i_nlink)
		__fput_sync(dir);
	else
		call->unsynced = dir;
	return err;
}

static int set_requested(struct export_call *call, const struct path *path)
{
	const struct control_request *request = &call->request;
	struct iattr attr = { .ia_mode = request->mode };
	int err = d_is_dir(path->dentry) ? 0 : export_expect_regular(path->dentry);

	if (request->flags & FLASHNET_SETATTR_MODE)
		attr.ia_valid |= ATTR_MODE;
	if (!err && request->flags & FLASHNET_SETATTR_MTIME)
		err = export_request_mtime(request, &attr);
	if (!err && attr.ia_valid)
		err = change_durably(call, path, &attr);
	return err ?: export_getattr(call->export, path, &call->reply.file.attr);
}

int export_op_setattr(struct export_call *call)
{
	struct path path;
	int err;

	if (call->handle)
		return set_requested(call, &call->handle->file->f_path);
	err = export_lookup(&call->view, &call->route, &path);
	if (err)
		return err;
	err = set_requested(call, &path);
	path_put(&path);
	return err;
}
