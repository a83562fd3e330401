// SPDX-License-Identifier: GPL-2.0-only
/* The ioctl that changes a pool's drives. It opens the devices for the flash controller. */
#include <linux/blkdev.h>
#include <linux/uaccess.h>

#include "mount.h"
#include "uapi/contigfs_ioctl.h"

#define KNOWN_FLAGS	(CONTIGFS_DRIVES_OVERWRITE | CONTIGFS_DRIVES_GROW | CONTIGFS_DRIVES_DRY_RUN)

struct call {
	struct contigfs_mount *mount;
	struct contigfs_drives args;
	struct flash_message why;
	struct contigfs_drive_name names[FLASH_MAX_DRIVES];
	struct flash_device devices[FLASH_MAX_DRIVES];
};

static bool is_well_formed(const struct contigfs_drives *args)
{
	if (args->flags & ~KNOWN_FLAGS || args->count > FLASH_MAX_DRIVES ||
	    memchr_inv(args->reserved, 0, sizeof(args->reserved)))
		return false;
	if (args->command == CONTIGFS_DRIVES_CHANGE)
		return true;
	return args->command >= CONTIGFS_DRIVES_REJOIN && args->command <= CONTIGFS_DRIVES_RESUME &&
	       !args->flags && !args->copies && !args->leaving &&
	       args->count == (args->command == CONTIGFS_DRIVES_REJOIN);
}

static int copy_in(struct call *call, const void __user *argument)
{
	if (copy_from_user(&call->args, argument, sizeof(call->args)))
		return -EFAULT;
	if (!is_well_formed(&call->args))
		return -EINVAL;
	if (copy_from_user(call->names, u64_to_user_ptr(call->args.devices),
			   call->args.count * sizeof(*call->names)))
		return -EFAULT;
	for (u32 i = 0; i < call->args.count; i++)
		if (!memchr(call->names[i].path, 0, sizeof(call->names[i].path)) ||
		    !memchr(call->names[i].serial, 0, sizeof(call->names[i].serial)))
			return -EINVAL;
	return 0;
}

/* Whether the pool has this device open. If so, @stats describes it. */
static bool find_own(struct contigfs_mount *mount, const char *path,
		     struct flash_drive_stats *stats)
{
	const struct contigfs_drive *drive;
	dev_t dev;

	drive = lookup_bdev(path, &dev) ? NULL : contigfs_find_drive(mount, dev);
	for (u32 slot = 0; drive && slot < FLASH_DRIVE_SLOTS; slot++)
		if (!flash_get_drive_stats(mount->fs.pool, slot, stats) && stats->owner == drive)
			return true;
	return false;
}

static int open_devices(struct call *call)
{
	u32 opened = 0;
	int err = 0;

	/* An earlier request may have given one of these back a moment ago. */
	flush_delayed_work(&call->mount->close_work);
	while (!err && opened < call->args.count) {
		const struct contigfs_drive_name *name = &call->names[opened];

		err = contigfs_drive_open(call->mount, name->path, name->serial,
					  &call->devices[opened], &call->why);
		if (!err && bdev_read_only(call->devices[opened++].bdev)) {
			snprintf(call->why.text, sizeof(call->why.text), "%.200s is write-protected",
				 name->path);
			err = -EACCES;
		}
	}
	while (err && opened)
		contigfs_drive_give_back(call->mount, call->devices[--opened].owner);
	return err;
}

static int refuse_own(struct call *call, const struct flash_drive_stats *own)
{
	snprintf(call->why.text, sizeof(call->why.text), "%.200s is already drive %u of the pool",
		 call->names->path, own->number);
	return -EALREADY;
}

/* Naming a drive that has failed, or is leaving, asks the pool to go on using it. */
static int change(struct call *call)
{
	const struct contigfs_drives *args = &call->args;
	struct flash_reshape request = {
		.devices = call->devices,
		.count = args->count,
		.overwrite = args->flags & CONTIGFS_DRIVES_OVERWRITE,
		.copies = args->copies,
		.leaving = args->leaving,
		.grow = args->flags & CONTIGFS_DRIVES_GROW,
		.dry_run = args->flags & CONTIGFS_DRIVES_DRY_RUN,
	};
	struct flash_drive_stats own;
	int err = 0;

	if (args->count == 1 && find_own(call->mount, call->names->path, &own)) {
		if ((own.state != FLASH_DRIVE_OUT && !own.leaving) ||
		    (args->leaving && args->leaving != own.number))
			return refuse_own(call, &own);
		request.count = 0;
		request.leaving = 0;
		request.staying = own.number;
	} else {
		err = open_devices(call);
	}
	return err ?: flash_reshape(call->mount->fs.pool, &request, &call->why);
}

static int run(struct call *call)
{
	struct flash_pool *pool = call->mount->fs.pool;
	struct flash_drive_stats own;

	switch (call->args.command) {
	case CONTIGFS_DRIVES_CHANGE:
		return change(call);
	case CONTIGFS_DRIVES_REJOIN:
		if (find_own(call->mount, call->names->path, &own))
			return refuse_own(call, &own);
		return open_devices(call) ?: flash_rejoin(pool, call->devices, &call->why);
	default:
		return flash_reshape_pause(pool, call->args.command == CONTIGFS_DRIVES_PAUSE,
					   &call->why);
	}
}

int contigfs_ioctl_drives(struct super_block *sb, void __user *argument)
{
	struct contigfs_drives __user *user = argument;
	struct call *call;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	call = kvzalloc(sizeof(*call), GFP_KERNEL);
	if (!call)
		return -ENOMEM;
	call->mount = contigfs_mount(sb);
	err = copy_in(call, argument) ?: run(call);
	/* So that the caller can use a device that was refused at once. */
	flush_delayed_work(&call->mount->close_work);
	if (err && copy_to_user(user->reason, call->why.text, sizeof(call->why.text)))
		err = -EFAULT;
	kvfree(call);
	return err;
}
