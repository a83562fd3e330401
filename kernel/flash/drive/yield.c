// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making background IO yield to reads. Most drives ignore priorities, and NVMe has no scheduler, so
 * a read waits behind whatever its drive already holds. While a drive is being read, a background
 * job therefore keeps only two short bios in flight there.
 *
 * A job waits for nothing but its own bios. So it cannot starve, and a job that a cgroup's limits
 * hold back delays no other. Once somebody waits for a job, it stops yielding.
 */
#include "drive.h"

#define PIECE_BLOCKS	32
#define PIECES		2		/* one keeps the drive busy while the next is made */
#define READS_LINGER	(HZ / 10)
#define RECHECK		(HZ / 50)
#define MAX_PAUSE_NS	(20 * NSEC_PER_MSEC)

void flash_yield_adapt(struct flash_drive *drive, struct block_device *bdev)
{
	/* An array writes whole stripes much faster than parts of them. */
	drive->piece_blocks = clamp_t(u32, bdev_io_opt(bdev) >> FLASH_BLOCK_SHIFT, PIECE_BLOCKS,
				      BIO_MAX_VECS);
}

void flash_yield_init(struct flash_drive *drive)
{
	drive->last_read = jiffies - READS_LINGER;
	spin_lock_init(&drive->yield_lock);
	INIT_LIST_HEAD(&drive->yielding);
	init_waitqueue_head(&drive->yield_wait);
}

static bool is_being_read(const struct flash_drive *drive)
{
	return time_before(jiffies, READ_ONCE(drive->last_read) + READS_LINGER);
}

/* Each cgroup's writeback is one job, whichever task does it. Any other job is one task. */
static const void *job_of(const struct flash_bios *bios)
{
	return bios->cgroup ?: (const void *)current;
}

static bool has_room(struct flash_drive *drive, const void *job)
{
	const struct flash_bio *other;
	unsigned long flags;
	u32 blocks = 0;

	spin_lock_irqsave(&drive->yield_lock, flags);
	list_for_each_entry(other, &drive->yielding, link)
		if (other->job == job)
			blocks += other->blocks;
	spin_unlock_irqrestore(&drive->yield_lock, flags);
	return blocks <= (PIECES - 1) * drive->piece_blocks;
}

/* Waits until a background job may start a bio on @drive, and says how urgent that bio is. */
enum flash_pace flash_yield(const struct flash_bios *bios, struct flash_drive *drive)
{
	while (!bios->is_awaited(bios)) {
		if (!is_being_read(drive))
			return FLASH_PACE_BACKGROUND;
		if (has_room(drive, job_of(bios)))
			return FLASH_PACE_YIELDING;
		wait_event_timeout(drive->yield_wait, has_room(drive, job_of(bios)), RECHECK);
	}
	return FLASH_PACE_FOREGROUND;
}

/* Counts a bio against its job, just before it is submitted. */
void flash_yield_begin(const struct flash_bios *bios, struct flash_bio *bio)
{
	struct flash_drive *drive = bio->drive;
	unsigned long flags;

	bio->job = job_of(bios);
	spin_lock_irqsave(&drive->yield_lock, flags);
	list_add_tail(&bio->link, &drive->yielding);
	spin_unlock_irqrestore(&drive->yield_lock, flags);
}

void flash_yield_end(struct flash_bio *bio)
{
	struct flash_drive *drive = bio->drive;
	unsigned long flags;

	spin_lock_irqsave(&drive->yield_lock, flags);
	list_del(&bio->link);
	spin_unlock_irqrestore(&drive->yield_lock, flags);
	wake_up_all(&drive->yield_wait);
}

/*
 * For a job that cannot be cut into pieces, and has just kept the drive busy for @busy_ns. If the
 * drive is being read, this leaves it to the reads for as long again.
 */
void flash_yield_after(const struct flash_drive *drive, u64 busy_ns)
{
	if (is_being_read(drive))
		fsleep(div_u64(min_t(u64, busy_ns, MAX_PAUSE_NS), NSEC_PER_USEC));
}
