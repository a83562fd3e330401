/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The system calls that build and change a mount, which glibc offers only from 2.36 on. This takes
 * the place of <sys/mount.h>, and cannot be included with it.
 */
#ifndef CONTIGFS_MOUNT_API_H
#define CONTIGFS_MOUNT_API_H

#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int fsopen(const char *type, unsigned int flags)
{
	return (int)syscall(SYS_fsopen, type, flags);
}

static inline int fspick(int directory, const char *path, unsigned int flags)
{
	return (int)syscall(SYS_fspick, directory, path, flags);
}

static inline int fsconfig(int context, unsigned int command, const char *key, const void *value,
			   int extra)
{
	return (int)syscall(SYS_fsconfig, context, command, key, value, extra);
}

static inline int fsmount(int context, unsigned int flags, unsigned int attributes)
{
	return (int)syscall(SYS_fsmount, context, flags, attributes);
}

static inline int move_mount(int from, const char *from_path, int to, const char *to_path,
			     unsigned int flags)
{
	return (int)syscall(SYS_move_mount, from, from_path, to, to_path, flags);
}

static inline int mount_setattr(int directory, const char *path, unsigned int flags,
				struct mount_attr *attr, size_t size)
{
	return (int)syscall(SYS_mount_setattr, directory, path, flags, attr, size);
}

#endif /* CONTIGFS_MOUNT_API_H */
