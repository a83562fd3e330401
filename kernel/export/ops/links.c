// SPDX-License-Identifier: GPL-2.0-only
/* Hard links, and the files without contents: symbolic links, FIFOs and sockets. */
#include <linux/delayed_call.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "ops.h"

static int make_symlink(struct export_call *call, const struct path *dir, struct dentry *child)
{
	char *target __free(kfree) = kmemdup_nul(call->request.text.data, call->request.text.len,
						 GFP_KERNEL);

	if (!target)
		return -ENOMEM;
	return vfs_symlink(mnt_idmap(dir->mnt), d_inode(dir->dentry), child, target, NULL);
}

static int make_special(struct export_call *call, const struct path *dir, struct dentry *child)
{
	struct mnt_idmap *idmap = mnt_idmap(dir->mnt);
	umode_t mode = call->request.mode & EXPORT_MODE_BITS;
	int err;

	err = export_creation_mode(call, dir, &mode) ?:
	      vfs_mknod(idmap, d_inode(dir->dentry), child, (call->request.mode & S_IFMT) | mode, 0,
			NULL);
	if (err)
		return err;
	err = export_undo_umask(dir, child, mode);
	if (err)
		vfs_unlink(idmap, d_inode(dir->dentry), child, NULL);
	return err;
}

static int make_node(struct export_call *call, const struct export_destination *dest)
{
	struct dentry *child = export_lock_name(&call->view, dest);
	int err;

	if (IS_ERR(child))
		return PTR_ERR(child);
	err = S_ISLNK(call->request.mode) ? make_symlink(call, &dest->dir, child) :
					    make_special(call, &dest->dir, child);
	err = err ?: export_describe_child(call, dest, child);
	end_creating(child);
	return err;
}

int export_op_mknode(struct export_call *call)
{
	u32 mode = call->request.mode;

	if (!S_ISLNK(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
		return -EPERM;
	if (S_ISLNK(mode) != !!call->request.text.len)
		return -EINVAL;
	return *call->route.path.name ? export_change_name(call, make_node) : -EEXIST;
}

/*
 * A new name for a device or a privileged program would outlast the administrator's removing it.
 * The rest is what Linux asks with fs.protected_hardlinks, which only the system call checks.
 */
static bool may_link(const struct path *file)
{
	struct inode *inode = d_inode(file->dentry);

	if (export_gives_privilege(file->dentry))
		return false;
	return inode_owner_or_capable(mnt_idmap(file->mnt), inode) ||
	       (d_is_reg(file->dentry) && !path_permission(file, MAY_READ | MAY_WRITE));
}

static int link_to(struct export_call *call, const struct export_destination *dest,
		   const struct path *file)
{
	struct dentry *child;
	int err;

	if (!may_link(file))
		return -EPERM;
	child = export_lock_name(&call->view, dest);
	if (IS_ERR(child))
		return PTR_ERR(child);
	err = vfs_link(file->dentry, mnt_idmap(file->mnt), d_inode(dest->dir.dentry), child, NULL) ?:
	      export_describe_child(call, dest, child);
	end_creating(child);
	return err;
}

static int make_link(struct export_call *call, const struct export_destination *dest)
{
	struct path file;
	int err;

	err = export_lookup(&call->view, &call->new_route, &file);
	if (err)
		return err;
	err = link_to(call, dest, &file);
	path_put(&file);
	return err;
}

int export_op_link(struct export_call *call)
{
	return *call->route.path.name ? export_change_name(call, make_link) : -EEXIST;
}

static int read_link(struct export_call *call, const struct path *path)
{
	DEFINE_DELAYED_CALL(done);
	const char *target = vfs_get_link(path->dentry, &done);

	if (IS_ERR(target))
		return PTR_ERR(target);
	export_reply_with_piece(call, target, strlen(target));
	do_delayed_call(&done);
	return 0;
}

int export_op_readlink(struct export_call *call)
{
	return export_act_on_file(call, read_link);
}
