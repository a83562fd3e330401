// SPDX-License-Identifier: GPL-2.0-only
/* Ousting a drive that has failed, and steering reads away from one that is slow. */
#include "drive.h"

#define SLOW_FACTOR	4
#define SLOW_MARGIN_NS	(250 * NSEC_PER_USEC)
#define TRIAL_NS	(100 * NSEC_PER_MSEC)
#define TRIAL_FACTOR	20	/* so a slow drive holds up one read a twentieth of the time */

static bool are_half_of(unsigned long drives, unsigned long voters)
{
	return 2 * hweight_long(drives & voters) >= hweight_long(voters);
}

/*
 * Whether the pool can go on without the drive @lost. If under half of the voters learnt of that,
 * the others could later pass for a majority and serve old data.
 */
static bool can_do_without(struct flash_pool *pool, unsigned long lost)
{
	struct flash_drives *drives = &pool->drives;
	const struct flash_placement *placement =
		rcu_dereference_protected(drives->placement, lockdep_is_held(&drives->lock));
	unsigned long witnesses = drives->writable & ~lost;

	if (!placement || !flash_fewest_copies(placement, drives->current_ones & ~lost))
		return false;
	return pool->options.flags & FLASH_OPEN_DEGRADED ||
	       (are_half_of(witnesses, drives->voters) &&
		are_half_of(witnesses, drives->next_voters));
}

/* Stops using a drive, unless the pool needs it. Returns whether it is out. From any context. */
bool flash_drive_oust(struct flash_pool *pool, u32 slot, const char *reason)
{
	struct flash_drives *drives = &pool->drives;
	const struct flash_drive *drive = &drives->slots[slot];
	unsigned long flags;
	bool was_in, is_out;

	spin_lock_irqsave(&drives->lock, flags);
	was_in = drives->writable & BIT(slot);
	is_out = !was_in || !((drives->current_ones | drives->voters) & BIT(slot)) ||
		 can_do_without(pool, BIT(slot));
	if (is_out) {
		WRITE_ONCE(drives->current_ones, drives->current_ones & ~BIT(slot));
		WRITE_ONCE(drives->writable, drives->writable & ~BIT(slot));
	}
	spin_unlock_irqrestore(&drives->lock, flags);

	/* A drive that is being added has no record yet. The caller reports its failure. */
	if (was_in && is_out && READ_ONCE(drive->record.state) != FLASH_DRIVE_UNUSED) {
		pr_err("%s (drive %u, serial number %s) %s; the pool is degraded\n", drive->name,
		       drive->record.number,
		       drive->record.serial[0] ? drive->record.serial : "unknown", reason);
		queue_work(pool->queues[FLASH_QUEUE_COMMIT], &pool->roster.work);
	}
	return is_out;
}

static bool is_slow(const struct flash_drive *drive, u64 fastest, u64 now)
{
	u64 since = READ_ONCE(drive->timing_since), latency = READ_ONCE(drive->latency_ns);
	u64 limit = SLOW_FACTOR * fastest + SLOW_MARGIN_NS;

	if (since)
		return latency > limit || (s64)(now - since) > (s64)limit;
	/* Now and then a slow drive gets one read, to show whether it has recovered. */
	return latency > limit &&
	       now - READ_ONCE(drive->timed_at) < max_t(u64, TRIAL_NS, TRIAL_FACTOR * latency);
}

static void find_slow_drives(struct flash_pool *pool, u64 now)
{
	unsigned long drives = flash_current_drives(pool), slow = 0, slot;
	u64 fastest = NSEC_PER_SEC;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		fastest = min(fastest, READ_ONCE(pool->drives.slots[slot].latency_ns) ?: fastest);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (is_slow(&pool->drives.slots[slot], fastest, now))
			slow |= BIT(slot);
	if (READ_ONCE(pool->drives.slow) != slow)
		WRITE_ONCE(pool->drives.slow, slow);
}

/* Called about once in a tick for each drive that is being read. */
bool flash_drive_start_timing(struct flash_pool *pool, struct flash_drive *drive)
{
	u64 now = ktime_get_ns() | 1;
	bool timed = !cmpxchg(&drive->timing_since, 0, now);

	find_slow_drives(pool, now);
	return timed;
}

void flash_drive_end_timing(struct flash_drive *drive, u32 blocks, bool failed)
{
	u64 now = ktime_get_ns() | 1, since = xchg(&drive->timing_since, 0);
	u64 old = READ_ONCE(drive->latency_ns), latency = div_u64(now - since, 1 + blocks / 32);

	if (failed || !since)
		return;
	/* One late read must not count for long, so the average falls faster than it rises. */
	if (old)
		latency = latency > old ? old + (latency - old) / 8 : (old + latency) / 2;
	WRITE_ONCE(drive->latency_ns, latency);
	WRITE_ONCE(drive->timed_at, now);
}
