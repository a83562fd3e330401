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
	__u64 mended;		/* bad copies that all steps have rewritten from a good one */
	__u64 unmended;		/* and those that they could not, as on a read-only pool */
	__u64 reserved[2];	/* zeros */
};

/* Checks the superblocks, the segment table and the map. The kernel's log gets every problem. */
struct contigfs_scrub_pool {
	__u64 problems;
	char first[256];	/* the text of the first problem */
	__u64 mended;		/* as in struct contigfs_scrub_step */
	__u64 unmended;
	__u64 reserved[2];	/* zeros */
};

/* Both strings end in a NUL. The serial number may be empty. */
struct contigfs_drive_name {
	char path[984];
	char serial[40];
};

enum contigfs_drives_command {
	CONTIGFS_DRIVES_CHANGE = 1,	/* with nothing to change, it only upgrades the pool */
	CONTIGFS_DRIVES_REJOIN,		/* takes one device, if it had dropped out of the pool */
	CONTIGFS_DRIVES_PAUSE,
	CONTIGFS_DRIVES_RESUME,
};

/* These are for CONTIGFS_DRIVES_CHANGE. */
#define CONTIGFS_DRIVES_OVERWRITE	(1U << 0)	/* take devices that belong to a pool */
#define CONTIGFS_DRIVES_GROW		(1U << 1)	/* use all of each drive's present size */
#define CONTIGFS_DRIVES_DRY_RUN		(1U << 2)

/*
 * Changes the pool's drives. It returns once the request is durable, and the work goes on in the
 * background; struct flashnet_pool_info shows how far it is. After an error, @reason may say why.
 */
struct contigfs_drives {
	__u32 command;		/* enum contigfs_drives_command */
	__u32 flags;
	__u32 copies;		/* 0: as many as now */
	__u32 leaving;		/* the number of a drive to remove, or 0 */
	__u64 devices;		/* points to @count of struct contigfs_drive_name, to add */
	__u32 count;
	__u32 reserved[7];	/* zeros */
	char reason[256];
};

#define CONTIGFS_IOC_SCRUB_POOL	_IOWR(0xf7, 0x80, struct contigfs_scrub_pool)
#define CONTIGFS_IOC_SCRUB_STEP	_IOWR(0xf7, 0x81, struct contigfs_scrub_step)
#define CONTIGFS_IOC_DRIVES	_IOWR(0xf7, 0x82, struct contigfs_drives)

#endif /* CONTIGFS_IOCTL_H */
