// SPDX-License-Identifier: GPL-2.0-only
/* Giving a member its drive, and asking about the state of that drive. */
#include "drive.h"

/* The caller keeps the drive open until the member is detached. The member takes its name. */
int flash_member_attach(struct flash_member *member, const struct flash_device *device)
{
	struct block_device *bdev = device->bdev;

	member->name = kstrdup(device->name, GFP_KERNEL);
	if (!member->name)
		return -ENOMEM;
	member->drive = (struct flash_drive){
		.device = { bdev, member->name },
		/* Stacked drivers have been known to mistake a refusal to wait for a failure. */
		.nowait = queue_is_mq(bdev_get_queue(bdev)) && bdev_nowait(bdev),
	};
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
