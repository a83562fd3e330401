// SPDX-License-Identifier: GPL-2.0-only
/* A file's id, which names it for good, and the way from an id back to a directory. */
#include <linux/mount.h>

#include "contigfs.h"
#include "view.h"

static u64 volume_of(const struct super_block *sb)
{
	return get_unaligned_be64(sb->s_uuid.b) ^ get_unaligned_be64(sb->s_uuid.b + sizeof(u64));
}

void export_identify(const struct inode *inode, struct control_id *id)
{
	id->volume = volume_of(inode->i_sb);
	id->inode = inode->i_ino;
	id->generation = inode->i_generation;
}

bool export_is_file(const struct inode *inode, const struct control_id *id)
{
	struct control_id own;

	export_identify(inode, &own);
	return control_same_file(&own, id);
}

/* Whether the export's user could walk down from the view's root to @dir: 0, or why not. */
int export_check_way(const struct export_view *view, struct dentry *dir)
{
	struct path at = { .mnt = view->root.mnt, .dentry = dget(dir) };
	int err = d_unlinked(dir) ? -ESTALE : export_contains(view, dir) ? 0 : -EXDEV;

	while (!err && at.dentry != view->root.dentry) {
		struct dentry *child = at.dentry;

		at.dentry = dget_parent(child);
		if (at.dentry == child || d_mountpoint(child))
			err = -EXDEV;
		else if (view->world_readable)
			err = export_everybody_may(d_inode(at.dentry), MAY_EXEC);
		err = err ?: path_permission(&at, MAY_EXEC);
		dput(child);
	}
	dput(at.dentry);
	return err;
}

/* Returns a reference, or an ERR_PTR. An id gets a client only where a path would. */
struct dentry *export_find_directory(const struct export_view *view, const struct control_id *id)
{
	struct dentry *dir;
	int err;

	if (id->volume != volume_of(view->root.dentry->d_sb))
		return ERR_PTR(-ESTALE);
	dir = contigfs_find_directory(view->root.mnt, id->inode, id->generation);
	if (IS_ERR(dir))
		return dir;
	err = export_check_way(view, dir);
	if (!err)
		return dir;
	dput(dir);
	return ERR_PTR(err);
}
