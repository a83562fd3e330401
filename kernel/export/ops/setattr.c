// SPDX-License-Identifier: GPL-2.0-only
/* SETATTR. It has no way to name another owner, so no client can give a file away. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mount.h>

#include "ops.h"

#define SETS_MODE	(FLASHNET_SETATTR_MODE | FLASHNET_SETATTR_WHOLE_MODE)
#define SETS_GROUP	(FLASHNET_SETATTR_GROUP | FLASHNET_SETATTR_OWN_GROUP)

static int request_times(const struct control_request *request, struct iattr *attr)
{
	const u16 both_now = FLASHNET_SETATTR_MTIME_NOW | FLASHNET_SETATTR_ATIME_NOW;

	if (request->flags & FLASHNET_SETATTR_MTIME_NOW)
		attr->ia_valid |= ATTR_MTIME;
	if (request->flags & FLASHNET_SETATTR_ATIME_NOW)
		attr->ia_valid |= ATTR_ATIME;
	/* Any writer may set both times to now, as touch does. All else is for the owner. */
	if (request->flags & both_now)
		attr->ia_valid |= (request->flags & both_now) == both_now ? ATTR_TOUCH :
									    ATTR_TIMES_SET;

	if (request->flags & FLASHNET_SETATTR_ATIME) {
		if (request->atime_nsec >= NSEC_PER_SEC)
			return -EINVAL;
		attr->ia_valid |= ATTR_ATIME | ATTR_ATIME_SET | ATTR_TIMES_SET;
		attr->ia_atime.tv_sec = request->atime_sec;
		attr->ia_atime.tv_nsec = request->atime_nsec;
	}
	return request->flags & FLASHNET_SETATTR_MTIME ? export_request_mtime(request, attr) : 0;
}

static int request_mode(const struct control_request *request, struct dentry *dentry,
			struct iattr *attr)
{
	if (!(request->flags & SETS_MODE))
		return 0;
	if (d_is_symlink(dentry))
		return -ELOOP;
	if (request->flags & FLASHNET_SETATTR_WHOLE_MODE && request->mode & SETID_BITS &&
	    !d_is_dir(dentry))
		return -EPERM;
	/* A program loses its capabilities with its setuid bit, before more users may run it. */
	attr->ia_valid |= ATTR_MODE | (d_is_dir(dentry) ? 0 : ATTR_KILL_PRIV);
	attr->ia_mode = (d_inode(dentry)->i_mode & S_IFMT) | (request->mode & S_IALLUGO);
	return 0;
}

static int request_group(const struct control_request *request, struct dentry *dentry,
			 struct iattr *attr)
{
	kgid_t gid = request->flags & FLASHNET_SETATTR_OWN_GROUP ?
		     current_fsgid() : make_kgid(&init_user_ns, request->gid);

	if (!(request->flags & SETS_GROUP))
		return 0;
	if (!gid_valid(gid))
		return -EINVAL;
	attr->ia_valid |= ATTR_GID;
	attr->ia_vfsgid = VFSGIDT_INIT(gid);
	/* As chown() does. A new mode has no such bits, and the VFS takes only one of the two. */
	if (!d_is_dir(dentry))
		attr->ia_valid |= ATTR_KILL_PRIV |
				  (attr->ia_valid & ATTR_MODE ? 0 : ATTR_KILL_SUID | ATTR_KILL_SGID);
	return 0;
}

static int parse_request(const struct control_request *request, struct dentry *dentry,
			 struct iattr *attr)
{
	int err = 0;

	if (!(request->flags & FLASHNET_LONG) && !d_is_dir(dentry))
		err = export_expect_regular(dentry);
	else if (export_is_device(dentry))
		err = -ENXIO;
	/* export_set_attributes() sets such a mode, and it may give a file to any group. */
	if (request->flags & FLASHNET_SETATTR_MODE &&
	    request->flags & (FLASHNET_SETATTR_WHOLE_MODE | SETS_GROUP))
		err = -EINVAL;
	return err ?: request_times(request, attr) ?: request_mode(request, dentry, attr) ?:
	       request_group(request, dentry, attr);
}

/* With no more privilege than the export's user has. */
static int set_plainly(const struct path *path, struct iattr *attr)
{
	guard(rwsem_write)(&d_inode(path->dentry)->i_rwsem);
	attr->ia_valid |= ATTR_CTIME;
	return notify_change(mnt_idmap(path->mnt), path->dentry, attr, NULL);
}

static int apply(const struct export_call *call, const struct path *path, struct iattr *attr)
{
	int err = mnt_want_write(path->mnt);

	if (err)
		return err;
	err = call->request.flags & FLASHNET_SETATTR_MODE ? export_set_attributes(path, attr) :
							    set_plainly(path, attr);
	mnt_drop_write(path->mnt);
	return err;
}

static int set_size(const struct export_call *call, const struct path *path)
{
	struct file *file;
	int err;

	if (call->handle)
		return call->handle->writable ? export_truncate(call->handle->file,
								call->request.size) : -EBADF;
	file = export_open_regular(path, true);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = export_truncate(file, call->request.size);
	__fput_sync(file);
	return err;
}

static int set_requested(struct export_call *call, const struct path *path)
{
	bool resizes = call->request.flags & FLASHNET_SETATTR_SIZE;
	struct iattr attr = {};
	int err = parse_request(&call->request, path->dentry, &attr);

	if (!err && (attr.ia_valid || resizes))
		err = export_prepare_sync(call, path);
	if (!err && resizes)
		err = set_size(call, path);
	if (!err && attr.ia_valid)
		err = apply(call, path, &attr);
	return err ?: export_getattr(&call->rights, path, &call->reply.file.attr);
}

int export_op_setattr(struct export_call *call)
{
	return export_act_on_file(call, set_requested);
}
