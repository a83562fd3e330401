// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening and closing the block devices of a mount. Any of them can leave the pool, so the VFS is
 * given none: the mount has an anonymous device number, and its own state for writeback.
 */
#include <linux/blkdev.h>

#include "mount.h"

const struct contigfs_drive *contigfs_find_drive(const struct contigfs_mount *mount, dev_t dev)
{
	for (unsigned int i = 0; i < CONTIGFS_DRIVES; i++)
		if (dev && READ_ONCE(mount->drives[i].dev) == dev)
			return &mount->drives[i];
	return NULL;
}

static int refuse_device(struct flash_message *why, const char *path, int err)
{
	size_t size = sizeof(why->text);

	switch (err) {
	case -ENOENT:
		snprintf(why->text, size, "%s does not exist", path);
		break;
	case -ENOTBLK:
		snprintf(why->text, size, "%s is not a block device", path);
		break;
	case -EBUSY:
		snprintf(why->text, size, "%s is in use", path);
		break;
	default:
		snprintf(why->text, size, "cannot open %s: %pe", path, ERR_PTR(err));
	}
	return err;
}

static struct contigfs_drive *keep_drive(struct contigfs_mount *mount, struct file *file,
					 char *path)
{
	guard(mutex)(&mount->drives_lock);
	/* The block layer lets a holder claim one device twice. */
	if (contigfs_find_drive(mount, file_bdev(file)->bd_dev))
		return NULL;
	for (struct contigfs_drive *drive = mount->drives; drive < mount->drives + CONTIGFS_DRIVES;
	     drive++) {
		if (drive->file)
			continue;
		drive->file = file;
		drive->path = path;
		WRITE_ONCE(drive->dev, file_bdev(file)->bd_dev);
		return drive;
	}
	return NULL;
}

int contigfs_drive_open(struct contigfs_mount *mount, const char *path, const char *serial,
			struct flash_device *device, struct flash_message *why)
{
	char *name __free(kfree) = kstrdup(path, GFP_KERNEL);
	struct super_block *sb = mount->fs.vfs;
	struct contigfs_drive *drive = NULL;
	struct file *file;

	if (!name)
		return refuse_device(why, path, -ENOMEM);
	file = fs_bdev_file_open_by_path(path, sb_open_mode(sb->s_flags), sb, sb);
	if (IS_ERR(file))
		return refuse_device(why, path, PTR_ERR(file));
	/* Its thaw would reach a pool that it never froze. */
	if (!atomic_read(&file_bdev(file)->bd_fsfreeze_count))
		drive = keep_drive(mount, file, name);
	if (!drive) {
		fs_bdev_file_release(file, sb);
		return refuse_device(why, path, -EBUSY);
	}
	*device = (struct flash_device){ file_bdev(file), no_free_ptr(name), serial, drive };
	return 0;
}

/* Closing takes the disk's open_mutex, which must not nest in s_umount. So a work item does it. */
void contigfs_drive_give_back(void *context, void *owner)
{
	struct contigfs_mount *mount = context;
	struct contigfs_drive *drive = owner;

	if (READ_ONCE(mount->closing))
		return;
	WRITE_ONCE(drive->dev, 0);
	mod_delayed_work(system_long_wq, &mount->close_work, 0);
}

static void close_drives(struct contigfs_mount *mount, bool all)
{
	for (struct contigfs_drive *drive = mount->drives; drive < mount->drives + CONTIGFS_DRIVES;
	     drive++) {
		struct file *file;

		scoped_guard(mutex, &mount->drives_lock)
			file = all || !READ_ONCE(drive->dev) ? drive->file : NULL;
		if (!file)
			continue;
		/* A device that has frozen the file system must stay, to thaw it. */
		if (!all && atomic_read(&file_bdev(file)->bd_fsfreeze_count)) {
			queue_delayed_work(system_long_wq, &mount->close_work, HZ);
			continue;
		}
		fs_bdev_file_release(file, mount->fs.vfs);
		scoped_guard(mutex, &mount->drives_lock) {
			kfree(drive->path);
			drive->file = NULL;
		}
	}
}

static void close_work(struct work_struct *work)
{
	close_drives(container_of(work, struct contigfs_mount, close_work.work), false);
}

bool contigfs_drives_are_closing(struct contigfs_mount *mount)
{
	return work_busy(&mount->close_work.work);
}

void contigfs_drives_init(struct contigfs_mount *mount)
{
	mutex_init(&mount->drives_lock);
	INIT_DELAYED_WORK(&mount->close_work, close_work);
}

/* The pool is closed, and the caller does not hold s_umount. */
void contigfs_drives_release(struct contigfs_mount *mount)
{
	cancel_delayed_work_sync(&mount->close_work);
	close_drives(mount, true);
}
