// SPDX-License-Identifier: GPL-2.0-only
/* Opens a view of an export, and tells whether an export has anything to serve. */
#include <linux/cred.h>
#include <linux/mount.h>

#include "contigfs.h"
#include "view.h"

static int open_view(struct export_view *view, struct export *export,
		     const struct export_rights *rights, bool world_readable)
{
	struct path root;
	int err;

	*view = (struct export_view){
		.export = export,
		.rights = rights,
		.file = export->location.file,
		.world_readable = world_readable,
	};
	err = export_location_find(&export->location, world_readable, &root);
	if (err)
		return err == -ENOTDIR ? -ENOENT : err;
	if (d_is_dir(root.dentry) && contigfs_owns_inode(d_inode(root.dentry))) {
		view->root = root;
		return 0;
	}
	err = d_is_symlink(root.dentry) ? -ELOOP : -ENOENT;
	path_put(&root);
	return err;
}

/* After a failure, @view is still valid, and every lookup in it gives -ENOENT. */
int export_view_open(struct export_view *view, struct export *export,
		     const struct export_rights *rights)
{
	return open_view(view, export, rights, export_world_readable(rights));
}

void export_view_close(struct export_view *view)
{
	path_put(&view->root);
}

static int check_view(const struct export_view *view, int mask)
{
	bool is_file = view->file;
	struct path path;
	int err;

	if ((mask & MAY_WRITE) && __mnt_is_readonly(view->root.mnt))
		return -EROFS;
	err = export_lookup(view, &export_route_to_itself, &path);
	if (err)
		return err;
	if (is_file && !d_is_reg(path.dentry))
		err = -ENXIO;
	else
		err = export_permission(view, &path, is_file ? mask : MAY_EXEC);
	path_put(&path);
	return err;
}

static int probe(struct export *export, const struct export_rights *rights, bool world_readable,
		 int mask)
{
	const struct cred *saved = override_creds(rights->access->cred);
	struct export_view view;
	int err = open_view(&view, export, rights, world_readable) ?: check_view(&view, mask);

	export_view_close(&view);
	revert_creds(saved);
	return err;
}

/*
 * Returns 0 if the export can serve clients, or the error that every client would get, or
 * FLASHNET_STATE_PRIVATE if all that stops them is that not every local user may read it. @mask has
 * the rights that clients need. This takes on the credentials of @access by itself.
 */
int export_probe(struct export *export, struct export_access *access, int mask)
{
	const struct export_rights rights = { .access = access };
	int err = probe(export, &rights, false, mask);

	if (err || !export_world_readable(&rights))
		return err;
	err = probe(export, &rights, true, mask);
	return err == -EACCES ? FLASHNET_STATE_PRIVATE : err;
}
