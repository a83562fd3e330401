// SPDX-License-Identifier: GPL-2.0-only
/* Opening and closing the pool on a mount's drives, and the core on that pool. */
#include <linux/backing-dev.h>
#include <linux/blkdev.h>
#include <linux/fs_context.h>

#include "mount.h"

static void name_range(void *context, u64 range, char *name, size_t size)
{
	u64 ino = FIELD_GET(CONTIGFS_RANGE_INO, range);

	if (ino)
		snprintf(name, size, "inode %llu", ino);
	else if (FIELD_GET(CONTIGFS_RANGE_KIND, range) == CONTIGFS_KIND_SUPER)
		strscpy(name, "the file system's header", size);
	else
		strscpy(name, "the inode table", size);
}

/* Returns how many devices it has opened, or an error. */
static int open_devices(struct contigfs_mount *mount, struct fs_context *fc,
			struct flash_device *devices)
{
	const struct contigfs_mount_request *request = fc->fs_private;
	struct flash_message why;
	int count = 0;

	for (unsigned int i = 0; i <= request->nr_devices; i++) {
		const char *path = i ? request->devices[i - 1] : fc->source;
		dev_t dev;
		int err;

		/*
		 * device= may name a drive that is open already, such as the source of the mount.
		 * So the same list of all drives works whichever of them is given as the source.
		 */
		if (!lookup_bdev(path, &dev) && contigfs_find_drive(mount, dev))
			continue;
		if (count == FLASH_DRIVE_SLOTS)
			return invalfc(fc, "a pool has at most %u devices", FLASH_MAX_DRIVES);
		err = contigfs_drive_open(mount, path, request->serials[i], &devices[count], &why);
		if (err) {
			errorfc(fc, "%s", why.text);
			return err;
		}
		if (!sb_rdonly(mount->fs.vfs) && bdev_read_only(devices[count].bdev)) {
			errorfc(fc, "%s is write-protected", path);
			return -EACCES;
		}
		count++;
	}
	return count;
}

/* What the VFS would have taken from a block device of its own. */
static int adopt_settings(struct super_block *sb, struct block_device *bdev)
{
	const struct backing_dev_info *drive = bdev->bd_disk->bdi;
	int err = super_setup_bdi_name(sb, "%u:%u", MAJOR(sb->s_dev), MINOR(sb->s_dev));

	if (err)
		return err;
	sb->s_bdi->ra_pages = READ_ONCE(drive->ra_pages);
	sb->s_bdi->io_pages = drive->io_pages;
	snprintf(sb->s_id, sizeof(sb->s_id), "%pg", bdev);
	return 0;
}

int contigfs_pool_open(struct contigfs_mount *mount, struct fs_context *fc)
{
	struct flash_device *devices __free(kfree) =
		kcalloc(FLASH_DRIVE_SLOTS, sizeof(*devices), GFP_KERNEL);
	struct flash_open_options options = {
		.flags = FLASH_OPEN_READONLY |
			 (mount->options.nodiscard ? FLASH_OPEN_NODISCARD : 0) |
			 (mount->options.degraded ? FLASH_OPEN_DEGRADED : 0),
		.commit_interval_ms = mount->options.commit_seconds * MSEC_PER_SEC,
		.context = mount,
		.name_range = name_range,
		.give_back = contigfs_drive_give_back,
	};
	struct flash_message message = {};
	struct flash_pool *pool;
	const char *why;
	int count, err;

	if (!devices)
		return -ENOMEM;
	count = open_devices(mount, fc, devices);
	err = count < 0 ? count : adopt_settings(mount->fs.vfs, devices->bdev);
	if (err)
		return err;
	WRITE_ONCE(mount->opening, 0);

	err = flash_open(devices, count, &options, &pool, &message);
	if (err) {
		errorfc(fc, "%s", message.text);
		return err;
	}
	err = contigfs_core_open(&mount->fs.core, pool, &why);
	if (err) {
		errorfc(fc, "%s: %s", fc->source, why);
		WRITE_ONCE(mount->closing, true);
		flash_close(pool);
		return err;
	}
	mount->fs.core.recall = contigfs_recall_inode;
	mount->fs.change_drives = contigfs_ioctl_drives;
	mount->fs.pool = pool;
	return 0;
}

int contigfs_pool_make_writable(struct contigfs_mount *mount, struct fs_context *fc)
{
	const char *name = mount->source;
	struct flash_message message;
	int err;

	if (mount->fs.core.repairing) {
		errorfc(fc,
			"%s can only be read until its repair is finished; run fsck.contigfs -y",
			name);
		return -EROFS;
	}
	if (!mount->fs.core.can_write) {
		errorfc(fc, "%s has features that this version can only read", name);
		return -EROFS;
	}
	err = flash_writable_check(mount->fs.pool, &message);
	if (err) {
		errorfc(fc, "%s", message.text);
		return err;
	}
	err = flash_error(mount->fs.pool) ? -EROFS : flash_set_readonly(mount->fs.pool, false);
	if (err)
		errorfc(fc, "%s: the pool cannot be written (%pe)%s", name,
			ERR_PTR(flash_error(mount->fs.pool) ?: err),
			mount->fs.vfs->s_root ? "; unmount it" : "");
	return err;
}

void contigfs_pool_close(struct contigfs_mount *mount)
{
	int err;

	contigfs_report_remove(mount);
	contigfs_core_close(&mount->fs.core);
	WRITE_ONCE(mount->closing, true);
	err = flash_close(mount->fs.pool);
	if (err)
		pr_err("%s: the pool did not close cleanly: %pe\n", mount->fs.vfs->s_id,
		       ERR_PTR(err));
	mount->fs.pool = NULL;
}
