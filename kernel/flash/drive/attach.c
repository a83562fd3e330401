// SPDX-License-Identifier: GPL-2.0-only
/* Giving a member its drive, and asking about the state of that drive. */
#include "drive.h"

/*
 * Whether REQ_NOWAIT keeps the submitter from waiting, and does no harm. Of the stacked drivers,
 * only NVMe's multipath driver is sure to: it passes the bio on as it is, or parks it while there
 * is no path. In Linux 6.12, md's mirrors and parity arrays accept the flag, and then either wait
 * all the same or take a leg's refusal for a read error. A dm device can be given a new table at
 * any time, and so come to lie on such an array, or on a target that rejects the flag.
 */
static bool honours_nowait(struct block_device *bdev)
{
	return bdev_nowait(bdev) &&
	       (queue_is_mq(bdev_get_queue(bdev)) || strstarts(bdev->bd_disk->disk_name, "nvme"));
}

/* The caller keeps the drive open until the member is detached. The member takes its name. */
int flash_member_attach(struct flash_member *member, const struct flash_device *device)
{
	struct block_device *bdev = device->bdev;
	bool nowait = honours_nowait(bdev);

	member->name = kstrdup(device->name, GFP_KERNEL);
	if (!member->name)
		return -ENOMEM;
	member->drive = (struct flash_drive){
		.device = { bdev, member->name },
		.nowait = nowait,
		.refuses_polling = !nowait,
	};
	flash_yield_init(&member->drive);
	return 0;
}

/* It need not have been attached. */
void flash_member_detach(struct flash_member *member)
{
	kfree(member->name);
}

bool flash_member_is_attached(const struct flash_member *member)
{
	return member->drive.device.bdev;
}

/* For what belongs to the drive itself: its size, and its superblocks. */
const struct flash_device *flash_member_device(const struct flash_member *member)
{
	return &member->drive.device;
}

bool flash_member_is_read_only(const struct flash_member *member)
{
	return bdev_read_only(member->drive.device.bdev);
}

/* Whether its drive has been removed. */
bool flash_member_is_gone(const struct flash_member *member)
{
	return bdev_is_gone(member->drive.device.bdev);
}

/* Whether its first block can be read, whatever that holds. Overwrites @page. */
bool flash_member_answers(const struct flash_member *member, struct page *page)
{
	return !flash_device_read(&member->drive.device, 0, page);
}
