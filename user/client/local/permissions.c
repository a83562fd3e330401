// SPDX-License-Identifier: GPL-2.0-only
/* Lets nobody read a new file who could not read the one that it replaces. */
#include <linux/limits.h>
#include <sys/xattr.h>

#include "local.h"

#define ACCESS_ACL	"system.posix_acl_access"
#define READ_BITS	0444

/* A class (owner, group or others) that could not read the @old file gains no permission. */
static mode_t narrow(mode_t mode, mode_t old)
{
	for (mode_t class = S_IRWXU; class; class >>= 3)
		if (!(old & class & READ_BITS))
			mode &= old | ~class;
	return mode;
}

static bool means_no_acl(int number)
{
	return number == ENODATA || number == EOPNOTSUPP;
}

/*
 * Copies the ACL of the file at @place to @fd. Returns 1 if it has, 0 if there is none, or -1 on
 * failure.
 */
static int copy_acl(int fd, const struct place *place, bool same_group)
{
	char path[PATH_MAX], *acl = must(malloc(XATTR_SIZE_MAX));
	ssize_t length;
	int result;

	if (place->dir == AT_FDCWD || *place->name == '/')
		snprintf(path, sizeof(path), "%s", place->name);
	else
		snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", place->dir, place->name);
	length = getxattr(path, ACCESS_ACL, acl, XATTR_SIZE_MAX);
	if (length >= 0)
		result = same_group && !fsetxattr(fd, ACCESS_ACL, acl, length, 0) ? 1 : -1;
	else if (means_no_acl(errno))	/* but the directory may have given the new file one */
		result = !fremovexattr(fd, ACCESS_ACL) || means_no_acl(errno) ? 0 : -1;
	else
		result = -1;
	free(acl);
	return result;
}

/* Returns the part of @mode that is safe, given how much of the old file's access was kept. */
static mode_t safe_mode(mode_t mode, mode_t old, int acl, bool same_group)
{
	mode_t common = old & (old >> 3) & S_IRWXO;

	if (acl < 0)
		return narrow(mode, old) & S_IRWXU;
	/*
	 * Linux ignores the ACL of a file without group bits, including the entries that deny
	 * access.
	 */
	if (acl)
		return mode & old & ((old & S_IRWXG) && !(mode & old & S_IRWXG) ? S_IRWXU : 0777);
	/* If the group differs, any user may have moved between "group" and "others". */
	if (!same_group)
		old = (old & S_IRWXU) | common << 3 | common;
	return narrow(mode, old);
}

/*
 * Gives @fd the owner, group and ACL of the @old file at @place as far as this user may, and as
 * much of @mode as is then safe.
 */
int inherit_permissions(int fd, const struct place *place, const struct stat *old, mode_t mode)
{
	bool same_group = !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, -1, old->st_gid);
	int acl = copy_acl(fd, place, same_group);
	struct stat fixed;

	if (!fchmod(fd, safe_mode(mode, old->st_mode, acl, same_group)))
		return 0;
	/* FAT and the like give all files the same permissions, and refuse to change them. */
	if (fstat(fd, &fixed) || fixed.st_gid != old->st_gid)
		return -1;
	return fixed.st_mode & ~old->st_mode & (S_IRGRP | S_IROTH) ? -1 : 0;
}
