// SPDX-License-Identifier: GPL-2.0-only
/* Making sure that a device may be overwritten, and clearing it. */
#include <err.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "blank.h"
#include "signatures.h"

/* A drive's superblocks and its roster lie within this, and an md array's trailer within that. */
#define HEAD_BYTES	SZ_64K
#define TAIL_BYTES	SZ_128K

void refuse_contents(int fd, const struct flash_device *device, const char *force, bool pools_too)
{
	struct flash_identity identity;
	struct signature signature;
	struct flash_message why;
	bool is_pool;
	int result;

	result = signature_find(fd, NULL, NULL, &signature);
	if (result < 0)
		errx(EXIT_FAILURE, "%s: cannot search for signatures", device->name);
	if (result)
		errx(EXIT_FAILURE, "%s holds %s; %s overwrites it", device->name, signature.text,
		     force);

	result = flash_probe(device, &identity, &why);
	is_pool = !result || result == -EUCLEAN || result == -EOPNOTSUPP;
	if (is_pool && pools_too)
		errx(EXIT_FAILURE, "%s holds a contigfs pool; %s overwrites it", device->name,
		     force);
	if (!is_pool && result != -EINVAL)
		errx(EXIT_FAILURE, "%s", why.text);
}

/*
 * Some devices show only when they are written that they take no writes, such as a swap file or a
 * worn-out drive. Writing back what the first block holds finds those, and changes nothing.
 */
void refuse_unwritable(int fd, const char *name)
{
	char block[FLASH_BLOCK_SIZE];

	errno = EIO;
	if (pread(fd, block, sizeof(block), 0) != sizeof(block))
		err(EXIT_FAILURE, "%s cannot be read", name);
	if (pwrite(fd, block, sizeof(block), 0) != sizeof(block) || fdatasync(fd))
		err(EXIT_FAILURE, "%s cannot be written", name);
}

/* Otherwise blkid, udev, mdadm and the kernel would go on seeing what used to be there. */
void erase_contents(int fd, const struct flash_device *device)
{
	int error = signatures_erase(fd, HEAD_BYTES, device->bdev->bytes);

	if (error)
		errx(EXIT_FAILURE, "%s: cannot erase an old signature: %s", device->name,
		     strerror(-error));
}

/* Makes the kernel forget the disk's partitions. That needs root; otherwise a reboot does it. */
void drop_old_partitions(int fd, const char *name)
{
	if (ioctl(fd, BLKRRPART) && errno == EBUSY)
		warnx("%s: its old partitions are open, so the kernel keeps them for now", name);
}

static void write_zeros(int fd, const char *name, u64 start, u64 end)
{
	static const char zeros[TAIL_BYTES];

	errno = EIO;
	if (pwrite(fd, zeros, end - start, (off_t)start) != end - start || fdatasync(fd))
		err(EXIT_FAILURE, "%s cannot be written", name);
}

void erase_heads(int fd, const struct flash_device *device)
{
	write_zeros(fd, device->name, 0, min_t(u64, HEAD_BYTES, device->bdev->bytes));
}

void erase_tail(int fd, const struct flash_device *device)
{
	u64 end = device->bdev->bytes;

	write_zeros(fd, device->name, end - min_t(u64, TAIL_BYTES, end), end);
}
