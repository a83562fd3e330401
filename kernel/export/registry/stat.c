// SPDX-License-Identifier: GPL-2.0-only
/* Describes a file as the protocol does. */
#include "contigfs.h"
#include "view.h"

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

	/* This comes first. If the file changes meanwhile, the client sees an outdated counter. */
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

int export_stat_name(const struct export_view *view, const struct export_destination *dest,
		     struct control_attr *attr)
{
	struct path path;
	int err;

	err = export_lookup_name(view, dest, &path);
	if (err)
		return err;
	err = export_getattr(view->export, &path, attr);
	path_put(&path);
	return err;
}

int export_stat(const struct export_view *view, const struct export_route *route,
		struct control_attr *attr)
{
	struct export_destination dest;
	int err;

	err = export_lookup_parent(view, route, &dest);
	if (err)
		return err;
	err = export_stat_name(view, &dest, attr);
	path_put(&dest.dir);
	return err;
}
