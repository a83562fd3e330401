// SPDX-License-Identifier: GPL-2.0-only
/* From a client's path to a file, without ever leaving the export. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/namei.h>

#include "contigfs.h"
#include "registry.h"

/* There is no LOOKUP_FOLLOW, so a link at the end is found as itself. */
#define CONFINED	(LOOKUP_BENEATH | LOOKUP_NO_SYMLINKS | LOOKUP_NO_XDEV)

const struct export_route export_route_to_itself = { .path = { .parent = "", .name = "" } };

static int check_directory(const struct dentry *dentry)
{
	if (d_is_dir(dentry))
		return 0;
	return d_is_symlink(dentry) ? -ELOOP : -ENOTDIR;
}

/* Moves @at down by the first @len bytes of @names, if every local user could. */
static int step_as_everybody(struct path *at, const char *names, size_t len, unsigned int flags)
{
	char name[NAME_MAX + 1];
	struct path next;
	int err;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, names, len);
	name[len] = '\0';
	err = check_directory(at->dentry) ?: export_everybody_may(d_inode(at->dentry), MAY_EXEC) ?:
	      vfs_path_lookup(at->dentry, at->mnt, name, flags, &next);
	if (err)
		return err;
	path_put(at);
	*at = next;
	return 0;
}

/*
 * @names is relative, and may be empty. With @world_readable, each directory is checked before it
 * is searched, so that not even an error tells what a private one holds.
 */
int export_walk(const struct path *from, const char *names, unsigned int flags, bool world_readable,
		struct path *found)
{
	if (*names && !world_readable)
		return vfs_path_lookup(from->dentry, from->mnt, names, flags, found);

	*found = *from;
	path_get(found);
	while (*names) {
		size_t len = strcspn(names, "/");
		int err = step_as_everybody(found, names, len, flags);

		if (err) {
			path_put(found);
			return err;
		}
		names += len + !!names[len];
	}
	return 0;
}

/* A local rename may have taken a directory out of the export since it was looked up. */
bool export_contains(const struct export_view *view, struct dentry *dentry)
{
	return is_subdir(dentry, view->root.dentry);
}

/* Whether every local user could walk down from @top to where @dentry is, or was last. */
int export_everybody_reaches(const struct dentry *top, struct dentry *dentry)
{
	struct dentry *at = dget(dentry);
	int err = 0;

	while (!err && at != top) {
		struct dentry *parent = dget_parent(at);

		err = parent == at ? -EXDEV : export_everybody_may(d_inode(parent), MAY_EXEC);
		dput(at);
		at = parent;
	}
	dput(at);
	return err;
}

/* Whether a walk down from the export's root could still get to the open directory @start. */
static int check_start(const struct export_view *view, struct dentry *start)
{
	if (!export_contains(view, start))
		return -EXDEV;
	return view->world_readable ? export_everybody_reaches(view->root.dentry, start) : 0;
}

/* The caller puts place->dir. A file export's own name is the only one that it has. */
int export_lookup_place(const struct export_view *view, const struct export_route *route,
			struct export_place *place)
{
	const struct path from = { .mnt = view->root.mnt,
				   .dentry = route->start ?: view->root.dentry };
	const char *file = view->export->location.file;
	int err;

	if (!view->root.dentry)
		return -ENOENT;
	if (file && *route->path.name)
		return -ENOTDIR;
	place->name = file ?: route->path.name;
	err = check_start(view, from.dentry) ?:
	      export_walk(&from, route->path.parent, CONFINED, view->world_readable, &place->dir);
	if (err)
		return err;
	err = check_directory(place->dir.dentry);
	if (err)
		path_put(&place->dir);
	return err;
}

int export_lookup_name(const struct export_view *view, const struct export_place *place,
		       struct path *found)
{
	int err = export_walk(&place->dir, place->name, CONFINED, view->world_readable, found);

	if (err || export_contains(view, found->dentry))
		return err;
	path_put(found);
	return -EXDEV;
}

int export_lookup(const struct export_view *view, const struct export_route *route,
		  struct path *found)
{
	struct export_place place;
	int err;

	err = export_lookup_place(view, route, &place);
	if (err)
		return err;
	err = export_lookup_name(view, &place, found);
	path_put(&place.dir);
	return err;
}

/* Whether the export's clients have the rights in @mask. */
int export_permission(const struct export_view *view, const struct path *path, int mask)
{
	int err = view->world_readable ? export_everybody_may(d_inode(path->dentry), mask) : 0;

	return err ?: path_permission(path, mask);
}

/* A file export has no directory to offer, even if one has taken the file's name. */
int export_check_directory(const struct export_view *view, const struct path *path, int mask)
{
	int err = check_directory(path->dentry);

	if (err)
		return err;
	return view->export->location.file ? -ENOTDIR : export_permission(view, path, mask);
}

int export_check_regular(const struct dentry *dentry)
{
	if (d_is_dir(dentry))
		return -EISDIR;
	if (d_is_symlink(dentry))
		return -ELOOP;
	return d_is_reg(dentry) ? 0 : -ENXIO;
}

/* Opens the very dentry whose type it has checked, so no device or FIFO can slip in. */
struct file *export_open_regular(const struct path *path, bool writable)
{
	int err = export_check_regular(path->dentry);

	if (err)
		return ERR_PTR(err);
	return file_open_root(path, "", EXPORT_OPEN_FLAGS | (writable ? O_RDWR : O_RDONLY), 0);
}

/* Checks no permission. O_NOATIME, since a client that may only read must not cause writes. */
struct file *export_open_directory(const struct path *path)
{
	return dentry_open(path, O_RDONLY | O_DIRECTORY | O_LARGEFILE | O_NOATIME, current_cred());
}

static void identify(const struct inode *inode, struct control_id *id)
{
	const u8 *uuid = inode->i_sb->s_uuid.b;

	id->volume = get_unaligned_be64(uuid) ^ get_unaligned_be64(uuid + sizeof(u64));
	id->inode = inode->i_ino;
	id->generation = inode->i_generation;
}

bool export_is_file(const struct inode *inode, const struct control_id *id)
{
	struct control_id own;

	identify(inode, &own);
	return control_same_file(&own, id);
}

static enum flashnet_type type_of(umode_t mode)
{
	if (S_ISREG(mode))
		return FLASHNET_TYPE_FILE;
	if (S_ISDIR(mode))
		return FLASHNET_TYPE_DIRECTORY;
	return S_ISLNK(mode) ? FLASHNET_TYPE_SYMLINK : FLASHNET_TYPE_OTHER;
}

int export_getattr(const struct export *export, const struct path *path, struct control_attr *attr)
{
	struct inode *inode = d_inode(path->dentry);
	struct kstat stat;
	int err;

	/* First, so that a size which changes meanwhile comes with a counter that is old. */
	attr->change = contigfs_change_counter(inode);
	err = vfs_getattr(path, &stat, STATX_BASIC_STATS, AT_STATX_SYNC_AS_STAT);
	if (err)
		return err;
	attr->size = stat.size;
	attr->allocated = stat.blocks << SECTOR_SHIFT;
	attr->mtime_sec = stat.mtime.tv_sec;
	attr->mtime_nsec = stat.mtime.tv_nsec;
	attr->mode = stat.mode & S_IALLUGO;
	attr->type = type_of(stat.mode);
	attr->flags = export_writable(export) ? FLASHNET_ATTR_WRITABLE : 0;
	identify(inode, &attr->id);
	return 0;
}

int export_stat_name(const struct export_view *view, const struct export_place *place,
		     struct control_attr *attr)
{
	struct path path;
	int err;

	err = export_lookup_name(view, place, &path);
	if (err)
		return err;
	err = export_getattr(view->export, &path, attr);
	path_put(&path);
	return err;
}

int export_stat(const struct export_view *view, const struct export_route *route,
		struct control_attr *attr)
{
	struct export_place place;
	int err;

	err = export_lookup_place(view, route, &place);
	if (err)
		return err;
	err = export_stat_name(view, &place, attr);
	path_put(&place.dir);
	return err;
}
