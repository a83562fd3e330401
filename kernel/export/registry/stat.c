// SPDX-License-Identifier: GPL-2.0-only
/* Describes a file as the protocol does. */
#include <linux/cred.h>

#include "contigfs.h"
#include "view.h"

static enum flashnet_type type_of(umode_t mode)
{
	if (S_ISREG(mode))
		return FLASHNET_TYPE_FILE;
	if (S_ISDIR(mode))
		return FLASHNET_TYPE_DIRECTORY;
	return S_ISLNK(mode) ? FLASHNET_TYPE_SYMLINK : FLASHNET_TYPE_OTHER;
}

static u8 permission_bits(const struct export_rights *rights, const struct path *path)
{
	u8 bits = 0;

	static_assert(MAY_READ == 4 && MAY_WRITE == 2 && MAY_EXEC == 1);
	for (int mask = MAY_EXEC; mask <= MAY_READ; mask <<= 1) {
		if (mask == MAY_WRITE && !export_writable(rights))
			continue;
		if (export_world_readable(rights) &&
		    export_everybody_may(d_inode(path->dentry), mask))
			continue;
		if (!path_permission(path, mask))
			bits |= mask;
	}
	return bits;
}

static void add_details(const struct export_rights *rights, const struct path *path,
			const struct kstat *stat, struct control_details *details)
{
	const struct cred *cred = rights->access->cred;

	*details = (struct control_details){
		.atime_sec = stat->atime.tv_sec,
		.ctime_sec = stat->ctime.tv_sec,
		.atime_nsec = stat->atime.tv_nsec,
		.ctime_nsec = stat->ctime.tv_nsec,
		.uid = from_kuid_munged(&init_user_ns, stat->uid),
		.gid = from_kgid_munged(&init_user_ns, stat->gid),
		.links = stat->nlink,
		.device_major = MAJOR(stat->rdev),
		.device_minor = MINOR(stat->rdev),
		.format = stat->mode & S_IFMT,
		.rights = permission_bits(rights, path),
	};
	if (uid_eq(stat->uid, cred->fsuid))
		details->facts |= FLASHNET_DETAIL_OWN_USER;
	if (gid_eq(stat->gid, cred->fsgid))
		details->facts |= FLASHNET_DETAIL_OWN_GROUP;
	if (!contigfs_may_have_xattrs(d_inode(path->dentry)))
		details->facts |= FLASHNET_DETAIL_NO_XATTRS;
}

int export_getattr(const struct export_rights *rights, const struct path *path,
		   struct control_attr *attr)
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
	attr->flags = export_writable(rights) ? FLASHNET_ATTR_WRITABLE : 0;
	export_identify(inode, &attr->id);
	add_details(rights, path, &stat, &attr->details);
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
	err = export_getattr(view->rights, &path, attr);
	path_put(&path);
	return err;
}

int export_stat(const struct export_view *view, const struct export_route *route,
		struct control_attr *attr)
{
	struct path path;
	int err;

	err = export_lookup(view, route, &path);
	if (err)
		return err;
	err = export_getattr(view->rights, &path, attr);
	path_put(&path);
	return err;
}
