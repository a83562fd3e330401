// SPDX-License-Identifier: GPL-2.0-only
/* Finds and opens the file that a client's path names, without ever leaving the export. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/namei.h>

#include "view.h"

const struct export_route export_route_to_itself = { .path = { .parent = "", .name = "" } };

/* Returns a reference, if a walk down from the export's root could still get there. */
static struct dentry *find_start(const struct export_view *view, const struct export_route *route)
{
	struct dentry *start = route->start ?: view->root.dentry;
	int err;

	if (route->start_id)
		return export_find_directory(view, route->start_id);
	if (!export_contains(view, start))
		return ERR_PTR(-EXDEV);
	err = view->world_readable ? export_everybody_reaches(view->root.dentry, start) : 0;
	return err ? ERR_PTR(err) : dget(start);
}

/* Finds the directory of the route's last name. The caller puts dest->dir. */
int export_lookup_parent(const struct export_view *view, const struct export_route *route,
			 struct export_destination *dest)
{
	const char *file = view->file;
	struct path from = { .mnt = view->root.mnt };
	int err;

	if (!view->root.dentry)
		return -ENOENT;
	/* An export of one file has no names beneath it. */
	if (file && (*route->path.name || route->start_id || route->start))
		return -ENOTDIR;
	dest->name = file ?: route->path.name;
	from.dentry = find_start(view, route);
	if (IS_ERR(from.dentry))
		return PTR_ERR(from.dentry);
	err = export_walk(&from, route->path.parent, EXPORT_CONFINED, view->world_readable,
			  &dest->dir);
	dput(from.dentry);
	if (err)
		return err;
	err = export_expect_directory(dest->dir.dentry);
	if (err)
		path_put(&dest->dir);
	return err;
}

int export_lookup_name(const struct export_view *view, const struct export_destination *dest,
		       struct path *found)
{
	int err = export_walk(&dest->dir, dest->name, EXPORT_CONFINED, view->world_readable, found);

	if (err || export_contains(view, found->dentry))
		return err;
	path_put(found);
	return -EXDEV;
}

int export_lookup(const struct export_view *view, const struct export_route *route,
		  struct path *found)
{
	struct export_destination dest;
	int err;

	err = export_lookup_parent(view, route, &dest);
	if (!err) {
		err = export_lookup_name(view, &dest, found);
		path_put(&dest.dir);
	}
	if (!route->target)
		return err;
	if (!err && !export_is_file(d_inode(found->dentry), route->target)) {
		path_put(found);
		return -ESTALE;
	}
	return err == -ENOENT || err == -ENOTDIR ? -ESTALE : err;
}

/* Whether the export's clients have the rights in @mask. */
int export_permission(const struct export_view *view, const struct path *path, int mask)
{
	int err = view->world_readable ? export_everybody_may(d_inode(path->dentry), mask) : 0;

	return err ?: path_permission(path, mask);
}

/* An export of one file never serves a directory, even if one has taken the file's name. */
int export_check_directory(const struct export_view *view, const struct path *path, int mask)
{
	int err = export_expect_directory(path->dentry);

	if (err)
		return err;
	return view->file ? -ENOTDIR : export_permission(view, path, mask);
}

/* Opens the very dentry whose type it has checked, so no device or FIFO can slip in. */
struct file *export_open_regular(const struct path *path, bool writable)
{
	int err = export_expect_regular(path->dentry);

	if (err)
		return ERR_PTR(err);
	return file_open_root(path, "", EXPORT_OPEN_FLAGS | (writable ? O_RDWR : O_RDONLY), 0);
}

/* Opens a regular file whatever its permission bits say. */
struct file *export_open_again(const struct path *path, bool writable)
{
	return dentry_open(path, EXPORT_OPEN_FLAGS | (writable ? O_RDWR : O_RDONLY), current_cred());
}

/* Checks no permission. It sets O_NOATIME, so that a client that only reads causes no writes. */
struct file *export_open_directory(const struct path *path)
{
	return dentry_open(path, O_RDONLY | O_DIRECTORY | O_LARGEFILE | O_NOATIME, current_cred());
}
