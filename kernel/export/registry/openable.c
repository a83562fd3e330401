// SPDX-License-Identifier: GPL-2.0-only
/* Whether a client could open a file that has been found already, without opening it. */
#include <linux/mount.h>

#include "view.h"

/* An owner who may change the file's mode gains nothing by opening it in spite of that mode. */
bool export_acts_as_owner(const struct export_rights *rights, const struct path *path)
{
	struct inode *inode = d_inode(path->dentry);

	return export_writable(rights) && !export_has_range(rights) &&
	       !__mnt_is_readonly(path->mnt) && !IS_APPEND(inode) && !IS_IMMUTABLE(inode) &&
	       inode_owner_or_capable(mnt_idmap(path->mnt), inode);
}

/* Whether the export's present user could open the file, where it is now. */
int export_check_openable(const struct export_view *view, const struct path *path, bool writable)
{
	struct path parent = { .mnt = path->mnt };
	int err;

	if (!view->root.dentry)
		return -ESTALE;
	if (d_is_dir(path->dentry))
		return export_check_way(view, path->dentry) ?:
		       export_permission(view, path, MAY_EXEC);
	parent.dentry = dget_parent(path->dentry);
	err = export_check_way(view, parent.dentry) ?: export_permission(view, &parent, MAY_EXEC);
	dput(parent.dentry);
	if (err || export_acts_as_owner(view->rights, path))
		return err;
	return export_permission(view, path, MAY_READ | (writable ? MAY_WRITE : 0));
}
