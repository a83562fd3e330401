/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls that any file or directory of a mounted pool takes. They need CAP_SYS_ADMIN. */
#ifndef CONTIGFS_IOCTL_H
#define CONTIGFS_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

enum contigfs_scrub_damage {
	CONTIGFS_DAMAGE_NONE,
	CONTIGFS_DAMAGE_DATA,
	CONTIGFS_DAMAGE_DIRECTORY,
	CONTIGFS_DAMAGE_SYMLINK,
	CONTIGFS_DAMAGE_XATTRS,
	CONTIGFS_DAMAGE_INODES,		/* @ino is the first of @count that cannot be read */
	CONTIGFS_DAMAGE_OTHER,		/* belongs to no inode */
};

/*
 * Checks the next few blocks that are in use. Start from all zeros, and pass the result back in
 * until @done is set.
 */
struct contigfs_scrub_step {
	__u64 cursor[2];
	__u64 checked;		/* blocks of 4 KiB that all steps have checked */
	__u64 total;		/* blocks in use now */
	__u32 done;
	__u32 damage;		/* enum contigfs_scrub_damage; the next three say where */
	__u64 ino;
	__u64 block;
	__u64 count;
	__u64 reserved[4];	/* zeros */
};

/* Checks the superblocks, the segment table and the map. The kernel's log gets every problem. */
struct contigfs_scrub_pool {
	__u64 problems;
	char first[256];	/* the text of the first problem */
	__u64 reserved[4];	/* zeros */
};

#define CONTIGFS_IOC_SCRUB_POOL	_IOWR(0xf7, 0x80, struct contigfs_scrub_pool)
#define CONTIGFS_IOC_SCRUB_STEP	_IOWR(0xf7, 0x81, struct contigfs_scrub_step)

#endif /* CONTIGFS_IOCTL_H */
