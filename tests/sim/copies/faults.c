// SPDX-License-Identifier: GPL-2.0-only
/* Rot, and drives that fail or hang, as far as the pool's copies can make up for them. */
#include "life.h"

struct sim_disk *disk_in_slot(struct life *life, u32 slot)
{
	struct flash_link *link = life->pool->drives.slots[slot].link;

	return link ? link->device.owner : NULL;
}

/* Whether a copy of everything is durably on other drives, which are sound and keep it. */
bool can_spare(struct life *life, u64 disks)
{
	struct flash_pool *pool = life->pool;
	const struct flash_slice *slice;
	unsigned long good = 0;
	bool can;

	mutex_lock(&pool->commit_lock);
	disks |= life->rotten | life->failing;
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (disk_in_slot(life, slot) && !(disks & bit_of(life, disk_in_slot(life, slot))))
			good |= BIT(slot);
	good &= flash_current_drives(pool) & pool->drives.voters;
	can = pool->roster.copies > 1 && !flash_error(pool) && !life->machine.off &&
	      pool->super->incompat & cpu_to_le64(FLASH_INCOMPAT_ROSTER);
	/* A leaving drive stops being a voter at some moment, so the rest must do without it. */
	for (int without = 0; without < 2 && can; without++) {
		unsigned long voters = pool->drives.voters;

		for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS && without; slot++)
			voters &= ~(pool->drives.slots[slot].record.leaving ? BIT(slot) : 0);
		can = 2 * hweight_long(good & voters) >= hweight_long(voters);
	}
	if (can) {
		flash_for_each_slice(slice, flash_placement_of(pool)) {
			bool safe = false;

			for (u32 i = 0; i < slice->sound; i++)
				safe |= good & BIT(slice->legs[i].drive) && !slice->legs[i].parting;
			can &= safe;
		}
	}
	/* No task may run between this answer and the fault. */
	preempt_disable();
	mutex_unlock(&pool->commit_lock);
	platform_atomic_depth--;
	return can;
}

static void spoil(struct sim_disk *disk, u64 block)
{
	struct page page;

	sim_media_read(&disk->media, block, &page);
	page.bytes[get_random_u32_below(PAGE_SIZE)] ^= BIT(get_random_u32_below(BITS_PER_BYTE));
	sim_media_write(&disk->media, block, platform_one_in(4) ? NULL : &page, true);
}

static void rot(struct life *life, struct sim_disk *disk)
{
	u32 blocks = disk->bdev.bytes / PAGE_SIZE;

	life->rotten |= bit_of(life, disk);
	life->had_rot = true;
	if (platform_one_in(8)) {
		for (u32 block = 0; block < blocks; block++)
			sim_media_write(&disk->media, block, NULL, true);
		totals.noises++;
		return;
	}
	for (u32 count = between(1, 300); count; count--)
		spoil(disk, between(FLASH_HEAD_BLOCKS, blocks - 1));
	if (disk->unreadable == U64_MAX && platform_one_in(2))
		disk->unreadable = between(FLASH_HEAD_BLOCKS, blocks - 1);
	totals.rots++;
}

void inject_fault(struct life *life)
{
	struct sim_disk *disk = disk_in_slot(life, get_random_u32_below(5));
	u32 kind = get_random_u32_below(6);

	if (life->injects_errors || !disk || !can_spare(life, bit_of(life, disk)))
		return;
	if (kind < 2) {
		rot(life, disk);
		return;
	}
	life->failing |= bit_of(life, disk);
	if (kind < 4) {
		disk->dead = true;
		totals.deaths++;
	} else if (kind == 4) {
		disk->failing_writes = between(1, 3);
		totals.failed_writes++;
	} else {
		disk->hangs_until = ktime_get_ns() + between(1, 90) * NSEC_PER_SEC;
		totals.hangs++;
	}
}

void heal_disk(struct sim_disk *disk)
{
	disk->dead = false;
	disk->failing_writes = 0;
	disk->hangs_until = 0;
}

static int scrub_blocks(struct flash_pool *pool, struct flash_tally *tally)
{
	static struct page pages[MODEL_RUN];
	struct flash_read_block blocks[MODEL_RUN];
	struct flash_extent extent;
	int err = 0;

	for (u32 i = 0; i < MODEL_RUN; i++)
		blocks[i].page = &pages[i];
	for (u64 range = 0; !err && !flash_next_range(pool, &range); range++) {
		for (u64 block = 0;
		     !err && !flash_next_extent(pool, range, block, FLASH_RANGE_BLOCKS, &extent);) {
			u32 count = min_t(u64, extent.count, MODEL_RUN);

			err = flash_scrub(pool, range, extent.block, blocks, count, tally);
			block = extent.block + count;
		}
	}
	return err;
}

/* Without rot it must find nothing, which shows that every copy was made in full. */
void scrub(struct life *life)
{
	unsigned long before = flash_current_drives(life->pool);
	struct flash_progress progress;
	struct flash_tally tally = {};
	int err;

	/* A block that rotted while its write was under way must be in the map by now. */
	synchronize_srcu(&life->pool->drives.writes);
	flash_get_progress(life->pool, &progress);
	err = flash_check_copies(life->pool, &tally) ?: scrub_blocks(life->pool, &tally);
	if (life->machine.off || life->injects_errors)
		return;
	if (err)
		sim_fail("scrubbing: %s", strerror(-err));
	if (tally.mended + tally.unmended && !life->rotten && !life->failing)
		sim_fail("scrubbing found %llu bad copies, and none had rotted",
			 tally.mended + tally.unmended);
	totals.scrubs++;

	/* Blocks that only a recovery needs are not scrubbed, but two checkpoints retire them. */
	if (!life->rotten || life->failing || tally.unmended || progress.task ||
	    flash_checkpoint(life->pool, 0) || flash_checkpoint(life->pool, 0))
		return;
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		if (before & flash_current_drives(life->pool) & BIT(slot)) {
			life->rotten &= ~bit_of(life, disk_in_slot(life, slot));
			disk_in_slot(life, slot)->unreadable = U64_MAX;
		}
	}
}
