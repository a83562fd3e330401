// SPDX-License-Identifier: GPL-2.0-only
/* From a client's path to a file, without ever leaving the export. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/namei.h>

#include "contigfs.h"
#include "internal.h"

/* There is no LOOKUP_FOLLOW, so a link at the end is found as itself. */
#define CONFINED	(LOOKUP_BENEATH | LOOKUP_NO_SYMLINKS | LOOKUP_NO_XDEV)

static int walk(const struct path *from, const char *name, struct path *found)
{
	if (*name)
		return vfs_path_lookup(from->dentry, from->mnt, name, CONFINED, found);
	*found = *from;
	path_get(found);
	return 0;
}

/* A local rename may have taken a directory out of the export since it was looked up. */
bool export_contains(const struct export *export, struct dentry *dentry)
{
	return is_subdir(dentry, export->root.dentry);
}

/* The caller puts place->dir. A file export's own name is the only one that it has. */
int export_lookup_place(const struct export *export, const struct control_path *path,
			struct export_place *place)
{
	int err;

	if (export->file && *path->name)
		return -ENOTDIR;
	place->name = export->file ?: path->name;
	err = walk(&export->root, path->parent, &place->dir);
	if (err || d_is_dir(place->dir.dentry))
		return err;
	err = d_is_symlink(place->dir.dentry) ? -ELOOP : -ENOTDIR;
	path_put(&place->dir);
	return err;
}

int export_lookup_name(const struct export *export, const struct export_place *place,
		       struct path *found)
{
	int err = walk(&place->dir, place->name, found);

	if (err || export_contains(export, found->dentry))
		return err;
	path_put(found);
	return -EXDEV;
}

int export_lookup(const struct export *export, const struct control_path *path, struct path *found)
{
	struct export_place place;
	int err;

	err = export_lookup_place(export, path, &place);
	if (err)
		return err;
	err = export_lookup_name(export, &place, found);
	path_put(&place.dir);
	return err;
}

/* Opens the very dentry whose type it has checked, so no device or FIFO can slip in. */
struct file *export_open_regular(const struct path *path, bool writable)
{
	if (d_is_dir(path->dentry))
		return ERR_PTR(-EISDIR);
	if (d_is_symlink(path->dentry))
		return ERR_PTR(-ELOOP);
	if (!d_is_reg(path->dentry))
		return ERR_PTR(-ENXIO);
	return file_open_root(path, "", EXPORT_OPEN_FLAGS | (writable ? O_RDWR : O_RDONLY), 0);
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

int export_stat(const struct export *export, const struct export_place *place,
		struct control_attr *attr)
{
	struct path path;
	int err;

	err = export_lookup_name(export, place, &path);
	if (err)
		return err;
	err = export_getattr(export, &path, attr);
	path_put(&path);
	return err;
}
