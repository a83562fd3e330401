// SPDX-License-Identifier: GPL-2.0-only
/* Block devices on an open file or real device. A bio is complete when its submission returns. */
#include <fcntl.h>
#include <linux/blkzoned.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "platform.h"

#define LARGEST_FOLIO	(2L << 20)

static blk_status_t transfer(int fd, const struct bio *bio, off_t offset)
{
	struct iovec vectors[BIO_MAX_VECS], *next = vectors;
	int left = bio->bi_vcnt;

	for (int i = 0; i < left; i++) {
		vectors[i].iov_base = bio->bi_io_vec[i].bv_page->bytes +
				      bio->bi_io_vec[i].bv_offset;
		vectors[i].iov_len = bio->bi_io_vec[i].bv_len;
	}
	while (left > 0) {
		ssize_t moved = (bio_op(bio) == REQ_OP_READ ? preadv : pwritev)(fd, next, left,
										offset);

		if (moved < 0 && errno == EINTR)
			continue;
		if (moved <= 0)
			return moved ? errno : EIO;
		offset += moved;
		for (; left && moved >= next->iov_len; left--, next++)
			moved -= (ssize_t)next->iov_len;
		if (left) {
			next->iov_base += moved;
			next->iov_len -= moved;
		}
	}
	return BLK_STS_OK;
}

static blk_status_t discard(int fd, off_t offset, off_t len)
{
	u64 range[] = { offset, len };

	if (!ioctl(fd, BLKDISCARD, range))
		return BLK_STS_OK;
	if (errno == ENOTTY &&
	    !fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, len))
		return BLK_STS_OK;
	return errno;
}

static blk_status_t execute(int fd, const struct bio *bio)
{
	off_t offset = (off_t)(bio->bi_iter.bi_sector << SECTOR_SHIFT);
	blk_status_t status;

	if (bio_op(bio) == REQ_OP_DISCARD)
		return discard(fd, offset, bio->bi_iter.bi_size);
	/* A read with FUA must reach the device. The page cache drops only whole folios. */
	if (bio_op(bio) == REQ_OP_READ && bio->bi_opf & REQ_FUA) {
		posix_fadvise(fd, round_down(offset, LARGEST_FOLIO), LARGEST_FOLIO,
			      POSIX_FADV_DONTNEED);
		return transfer(fd, bio, offset);
	}
	if (bio->bi_opf & REQ_PREFLUSH && fdatasync(fd))
		return errno;
	status = transfer(fd, bio, offset);
	if (!status && bio->bi_opf & REQ_FUA && fdatasync(fd))
		return errno;
	return status;
}

static void file_device_submit(struct bio *bio)
{
	bio->bi_status = execute(container_of(bio->bi_bdev, struct file_device, bdev)->fd, bio);
	bio_endio(bio);
}

int file_device_init(struct file_device *device, int fd)
{
	struct block_device *bdev = &device->bdev;
	int write_protected = 0;
	u32 zone_sectors = 0;
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	device->fd = fd;
	*bdev = (struct block_device){
		.bytes = status.st_size,
		.sector_size = SECTOR_SIZE,
		.read_only = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY,
		.can_discard = true,
		.submit = file_device_submit,
	};
	if (S_ISREG(status.st_mode))
		return 0;
	if (!S_ISBLK(status.st_mode))
		return -ENOTBLK;
	if (ioctl(fd, BLKGETSIZE64, &bdev->bytes) || ioctl(fd, BLKSSZGET, &bdev->sector_size) ||
	    ioctl(fd, BLKROGET, &write_protected))
		return -errno;
	/* Opening such a device for writing succeeds. Only the writes fail. */
	bdev->read_only |= write_protected;
	bdev->zoned = !ioctl(fd, BLKGETZONESZ, &zone_sectors) && zone_sectors;
	return 0;
}
