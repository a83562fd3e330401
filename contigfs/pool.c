// SPDX-License-Identifier: GPL-2.0-only
/* Opening and closing the pool on a mount's drives, and the core on that pool. */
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

int contigfs_pool_open(struct contigfs_mount *mount, struct fs_context *fc)
{
	struct flash_device *devices __free(kfree) =
		kcalloc(mount->nr_drives, sizeof(*devices), GFP_KERNEL);
	struct flash_open_options options = {
		.flags = FLASH_OPEN_READONLY |
			 (mount->options.nodiscard ? FLASH_OPEN_NODISCARD : 0),
		.commit_interval_ms = mount->options.commit_seconds * MSEC_PER_SEC,
		.name_range = name_range,
	};
	struct flash_message message = {};
	struct flash_pool *pool;
	const char *why;
	int err;

	if (!devices)
		return -ENOMEM;
	for (unsigned int i = 0; i < mount->nr_drives; i++) {
		devices[i].bdev = contigfs_drive_bdev(mount, i);
		devices[i].name = mount->drives[i].path;
	}

	err = flash_open(devices, mount->nr_drives, &options, &pool, &message);
	if (err) {
		errorfc(fc, "%s", message.text);
		return err;
	}
	err = contigfs_core_open(&mount->fs.core, pool, &why);
	if (err) {
		errorfc(fc, "%s: %s", fc->source, why);
		flash_close(pool);
		return err;
	}
	mount->fs.core.recall = contigfs_recall_inode;
	mount->fs.pool = pool;
	return 0;
}

int contigfs_pool_make_writable(struct contigfs_mount *mount, struct fs_context *fc)
{
	const char *name = mount->drives[0].path;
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
	err = flash_close(mount->fs.pool);
	if (err)
		pr_err("%s: the pool did not close cleanly: %pe\n", mount->fs.vfs->s_id,
		       ERR_PTR(err));
	mount->fs.pool = NULL;
}
