// SPDX-License-Identifier: GPL-2.0-only
/* Looking at a drive by itself, whether or not it belongs to a pool. */
#include "drive.h"

#define READ_ATTEMPTS	3

int flash_device_check(const struct flash_device *device, struct flash_message *why)
{
	if (bdev_is_zoned(device->bdev))
		return flash_say(why, -EINVAL, "%s: zoned devices are not supported", device->name);
	if (bdev_logical_block_size(device->bdev) > FLASH_BLOCK_SIZE)
		return flash_say(why, -EINVAL, "%s: sectors of more than 4 KiB are not supported",
				 device->name);
	return 0;
}

u64 flash_device_bytes(const struct flash_device *device)
{
	return bdev_nr_bytes(device->bdev);
}

/* Reads one block and waits for it, trying a few times. Returns 0 or -EIO. */
int flash_device_read(const struct flash_device *device, u64 block, struct page *page)
{
	int err = -EIO;

	for (int attempt = 0; attempt < READ_ATTEMPTS && err; attempt++) {
		struct bio_vec vec;
		struct bio bio;

		bio_init(&bio, device->bdev, &vec, 1, REQ_OP_READ);
		/* Other tasks may wait for this block too, so this task's limits must not apply. */
		bio_disown(&bio);
		bio.bi_iter.bi_sector = flash_address_sector(block);
		__bio_add_page(&bio, page, FLASH_BLOCK_SIZE, 0);
		err = submit_bio_wait(&bio);
		bio_uninit(&bio);
	}
	return err ? -EIO : 0;
}
