// SPDX-License-Identifier: GPL-2.0-only
/* Opening and releasing the block devices of a mount. */
#include <linux/blkdev.h>
#include <linux/fs_context.h>

#include "mount.h"

struct block_device *contigfs_drive_bdev(const struct contigfs_mount *mount, unsigned int drive)
{
	return drive ? file_bdev(mount->drives[drive].file) : mount->fs.vfs->s_bdev;
}

bool contigfs_has_drive(const struct contigfs_mount *mount, dev_t dev)
{
	for (unsigned int i = 0; i < mount->nr_drives; i++)
		if (contigfs_drive_bdev(mount, i)->bd_dev == dev)
			return true;
	return false;
}

static int refuse_device(struct fs_context *fc, const char *path, int err)
{
	switch (err) {
	case -ENOENT:
		errorfc(fc, "%s does not exist", path);
		break;
	case -ENOTBLK:
		errorfc(fc, "%s is not a block device", path);
		break;
	case -EBUSY:
		errorfc(fc, "%s is in use", path);
		break;
	default:
		errorfc(fc, "cannot open %s: %pe", path, ERR_PTR(err));
	}
	return err;
}

static int open_drive(struct contigfs_mount *mount, struct fs_context *fc, const char *path)
{
	struct file *file;
	dev_t dev;
	int err;

	err = lookup_bdev(path, &dev);
	if (err)
		return refuse_device(fc, path, err);
	/*
	 * device= may name a drive that is open already, such as the source of the mount. So the
	 * same list of all drives works whichever of them is given as the source.
	 */
	if (contigfs_has_drive(mount, dev))
		return 0;
	if (mount->nr_drives == FLASH_MAX_MEMBERS)
		return invalfc(fc, "a pool has at most %u devices", FLASH_MAX_MEMBERS);

	file = fs_bdev_file_open_by_path(path, sb_open_mode(fc->sb_flags), mount->fs.vfs,
					 mount->fs.vfs);
	if (IS_ERR(file))
		return refuse_device(fc, path, PTR_ERR(file));
	mount->drives[mount->nr_drives].file = file;
	mount->drives[mount->nr_drives].path = kstrdup(path, GFP_KERNEL);
	return mount->drives[mount->nr_drives++].path ? 0 : -ENOMEM;
}

int contigfs_drives_open(struct contigfs_mount *mount, struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;

	mount->drives[0].path = kstrdup(fc->source, GFP_KERNEL);
	if (!mount->drives[0].path)
		return -ENOMEM;
	mount->nr_drives = 1;

	for (unsigned int i = 0; i < request->nr_devices; i++) {
		int err = open_drive(mount, fc, request->devices[i]);

		if (err)
			return err;
	}
	return 0;
}

int contigfs_drives_check_writable(const struct contigfs_mount *mount, struct fs_context *fc)
{
	for (unsigned int i = 0; i < mount->nr_drives; i++) {
		if (bdev_read_only(contigfs_drive_bdev(mount, i))) {
			errorfc(fc, "%s is write-protected", mount->drives[i].path);
			return -EACCES;
		}
	}
	return 0;
}

void contigfs_drives_release(struct contigfs_mount *mount)
{
	for (unsigned int i = 0; i < mount->nr_drives; i++) {
		if (mount->drives[i].file)
			fs_bdev_file_release(mount->drives[i].file, mount->fs.vfs);
		kfree(mount->drives[i].path);
	}
}
