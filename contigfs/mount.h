/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * contigfs, a POSIX file system on a pool of flash.
 *
 * Flash offers sparse ranges of blocks, checksums and transactions. contigfs gives each file a
 * range of its own, so it needs no allocator, extent tree or journal. It has four parts, and each
 * uses only those that are listed before it:
 *
 *	core/	the format on flash, and operations on names and inode records
 *	data/	a file's bytes, in the page cache and on flash
 *	vfs/	system calls
 *	region/	files as RDMA regions; it does not use vfs/
 *
 * The files in this folder put the parts together. They start them when the module loads, and open
 * and close a pool for each mount.
 */
#ifndef CONTIGFS_MOUNT_H
#define CONTIGFS_MOUNT_H

#include <linux/fs_parser.h>

#include "region/store.h"
#include "vfs/vfs.h"

struct contigfs_options {
	u32 commit_seconds;
	bool nodiscard;
	bool degraded;
};

/* What the user asked for, in a mount or a remount. */
struct contigfs_mount_request {
	struct contigfs_options options;
	bool sets_commit;
	bool sets_discard;
	dev_t source;
	unsigned int nr_devices;
	char *devices[FLASH_DRIVE_SLOTS];
	char *serials[1 + FLASH_DRIVE_SLOTS];	/* of the source, and of each device; or NULL */
};

/* An open block device. It is unused while @file is NULL. */
struct contigfs_drive {
	struct file *file;
	char *path;
	dev_t dev;		/* 0 once the pool has given it back; read without the lock too */
};

/* A device that the pool has given back stays open a little longer, so there are spares. */
#define CONTIGFS_DRIVES	(2 * FLASH_DRIVE_SLOTS)

/* Finishes, in the background, the deletions and truncations that a mount found. */
struct contigfs_reaper {
	struct delayed_work work;	/* only this uses the fields below */
	struct contigfs_attr orphan;	/* the one that it is working on; none if its ino is 0 */
	u64 block;			/* the next of the orphan's blocks to free */
};

/* A mounted pool. */
struct contigfs_mount {
	struct contigfs_sb fs;
	struct contigfs_store store;
	struct contigfs_reaper reaper;
	struct contigfs_options options;
	struct list_head node;		/* in report.c's list, under its pools_lock */
	char *source;
	struct mutex drives_lock;	/* guards @drives; no other lock is taken under it */
	struct contigfs_drive drives[CONTIGFS_DRIVES];
	struct delayed_work close_work;
	dev_t opening;			/* the source, until the pool has its drives */
	bool closing;			/* the pool is being closed; unmounting closes the drives */
	struct rcu_head rcu;
};

static inline struct contigfs_mount *contigfs_mount(const struct super_block *sb)
{
	return container_of(contigfs_sb(sb), struct contigfs_mount, fs);
}

/* drives.c */

void contigfs_drives_init(struct contigfs_mount *mount);
/* Opens @path, and describes it in @device. The description lasts until it is given back. */
int contigfs_drive_open(struct contigfs_mount *mount, const char *path, const char *serial,
			struct flash_device *device, struct flash_message *why);
void contigfs_drive_give_back(void *mount, void *drive);
bool contigfs_drives_are_closing(struct contigfs_mount *mount);
void contigfs_drives_release(struct contigfs_mount *mount);
/* The open drive with that number, or NULL. Never sleeps. */
const struct contigfs_drive *contigfs_find_drive(const struct contigfs_mount *mount, dev_t dev);

/* reshape.c */

int contigfs_ioctl_drives(struct super_block *sb, void __user *argument);

/* options.c */

extern const struct fs_parameter_spec contigfs_parameters[];

int contigfs_parse_param(struct fs_context *fc, struct fs_parameter *param);
/* Refuses @fc if it would change an option of @mount. @action, such as "a remount", names it. */
int contigfs_check_unchanged(struct contigfs_mount *mount, struct fs_context *fc,
			     const char *action);

/* report.c */

void contigfs_report_add(struct contigfs_mount *mount);
void contigfs_report_remove(struct contigfs_mount *mount);

/* pool.c */

/* Opens the pool read-only, so that a mount that is refused has written nothing. */
int contigfs_pool_open(struct contigfs_mount *mount, struct fs_context *fc);
int contigfs_pool_make_writable(struct contigfs_mount *mount, struct fs_context *fc);
void contigfs_pool_close(struct contigfs_mount *mount);

/* reaper.c */

void contigfs_reaper_init(struct contigfs_mount *mount);
/* Both need s_umount. The reaper runs only while the pool is writable. */
void contigfs_reaper_start(struct contigfs_mount *mount);
void contigfs_reaper_stop(struct contigfs_mount *mount);

/* super.c */

extern const struct super_operations contigfs_super_ops;

/* mount.c */

extern struct file_system_type contigfs_type;

#endif /* CONTIGFS_MOUNT_H */
