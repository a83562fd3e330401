// SPDX-License-Identifier: GPL-2.0-only
/* Statistics. They are read without locks, so they need not add up exactly. */
#include "pool.h"

static u64 counter(struct flash_pool *pool, enum flash_counter which)
{
	return atomic64_read(&pool->counters[which]);
}

static u64 pinned_bytes(struct flash_pool *pool)
{
	u64 pages = FLASH_SCRATCH_PAGES + ARRAY_SIZE(pool->head_pages) + FLASH_ROSTER_BLOCKS + 2 +
		    READ_ONCE(pool->gc.collector_count) * (FLASH_SUMMARY_BLOCKS + 1) +
		    READ_ONCE(pool->summaries.frozen_count) + READ_ONCE(pool->map.frozen_count) +
		    READ_ONCE(pool->journal.count) + READ_ONCE(pool->meta.dirty_count) +
		    READ_ONCE(pool->summaries.count) + READ_ONCE(pool->map.dirty_count);

	return sizeof(*pool) + pages * (FLASH_BLOCK_SIZE + sizeof(struct flash_node)) +
	       (u64)pool->limits.all_segments * sizeof(struct flash_segment) +
	       (sizeof(*pool->meta.buckets) << pool->meta.bits);
}

static u32 count_segments(struct flash_pool *pool, u32 slot, bool only_free)
{
	u32 count = 0;

	for (u32 i = 0; i < READ_ONCE(pool->log.shelf_count); i++) {
		const struct flash_shelf *shelf = &pool->log.shelves[i];

		if (READ_ONCE(shelf->drives) & BIT(slot))
			count += only_free ? READ_ONCE(shelf->free_count) :
					     READ_ONCE(shelf->segments);
	}
	return count;
}

static u32 fewest_copies(struct flash_pool *pool)
{
	const struct flash_placement *placement;
	u32 fewest;

	rcu_read_lock();
	placement = rcu_dereference(pool->drives.placement);
	fewest = placement ? flash_fewest_copies(placement, flash_current_drives(pool)) : 1;
	rcu_read_unlock();
	return fewest;
}

static void add_drives(struct flash_pool *pool, struct flash_stats *stats)
{
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		struct flash_drive *drive = &pool->drives.slots[slot];

		if (READ_ONCE(drive->record.state) == FLASH_DRIVE_UNUSED)
			continue;
		stats->identity.drive_count++;
		stats->raw_blocks += READ_ONCE(drive->record.blocks);
		/* A new drive catches up too, but has nothing that it could lack. */
		if (!(flash_current_drives(pool) & BIT(slot)) &&
		    (!(flash_writable_drives(pool) & BIT(slot)) ||
		     count_segments(pool, slot, false)))
			stats->degraded = true;
	}
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		stats->checksum_errors += atomic64_read(&pool->drives.slots[slot].checksum_errors);
		stats->io_errors += atomic64_read(&pool->drives.slots[slot].io_errors);
		stats->mended += atomic64_read(&pool->drives.slots[slot].mended);
	}
}

void flash_get_stats(struct flash_pool *pool, struct flash_stats *stats)
{
	const struct flash_limits *limits = &pool->limits;
	u64 capacity = READ_ONCE(limits->capacity);
	u64 taken = max_t(s64, atomic64_read(&pool->taken), 0);

	*stats = (struct flash_stats){
		.identity.copies = READ_ONCE(pool->roster.copies) ?: 1,
		.fewest_copies = fewest_copies(pool),
		.upgraded = flash_has_roster(pool),
		.capacity = capacity,
		.available = capacity - min(taken, capacity),
		.used = READ_ONCE(pool->used),
		.map_nodes = READ_ONCE(pool->map.nodes),
		.segment_blocks = limits->segment_blocks,
		.segments = limits->segments,
		.free_segments = READ_ONCE(pool->log.free),
		.max_wear = READ_ONCE(pool->log.max_wear),
		.total_wear = READ_ONCE(pool->log.total_wear),
		.user_written = counter(pool, FLASH_COUNT_USER_WRITTEN),
		.gc_written = counter(pool, FLASH_COUNT_GC_WRITTEN),
		.ordered = counter(pool, FLASH_COUNT_ORDERED),
		.meta_written = counter(pool, FLASH_COUNT_META_WRITTEN),
		.map_written = counter(pool, FLASH_COUNT_MAP_WRITTEN),
		.commits = counter(pool, FLASH_COUNT_COMMITS),
		.checkpoints = counter(pool, FLASH_COUNT_CHECKPOINTS),
		.flushes = counter(pool, FLASH_COUNT_FLUSHES),
		.collected_segments = counter(pool, FLASH_COUNT_COLLECTED),
		.discarded_segments = counter(pool, FLASH_COUNT_DISCARDED),
		.rebuilt_summaries = counter(pool, FLASH_COUNT_REBUILT),
		.pinned_bytes = pinned_bytes(pool),
		.error = flash_error(pool),
		.readonly = READ_ONCE(pool->readonly) || flash_error(pool),
	};
	memcpy(stats->identity.uuid, pool->uuid, FLASH_UUID_SIZE);
	memcpy(stats->identity.label, pool->super->label, FLASH_LABEL_SIZE);
	add_drives(pool, stats);
}

int flash_get_drive_stats(struct flash_pool *pool, unsigned int slot,
			  struct flash_drive_stats *stats)
{
	struct flash_drive_facts facts;
	struct flash_drive *drive;

	if (slot >= FLASH_DRIVE_SLOTS ||
	    READ_ONCE(pool->drives.slots[slot].record.state) == FLASH_DRIVE_UNUSED)
		return -ENOENT;
	drive = &pool->drives.slots[slot];
	facts = flash_drive_facts(pool, slot);
	*stats = (struct flash_drive_stats){
		.name = drive->name,
		.serial = drive->record.serial,
		.owner = facts.owner,
		.number = READ_ONCE(drive->record.number),
		.state = flash_current_drives(pool) & BIT(slot) ? FLASH_DRIVE_CURRENT :
			 flash_writable_drives(pool) & BIT(slot) ? FLASH_DRIVE_CATCHING_UP :
								   FLASH_DRIVE_OUT,
		.raw_blocks = READ_ONCE(drive->record.blocks),
		.segments = count_segments(pool, slot, false),
		.free_segments = count_segments(pool, slot, true),
		.written = atomic64_read(&drive->written),
		.checksum_errors = atomic64_read(&drive->checksum_errors),
		.io_errors = atomic64_read(&drive->io_errors),
		.mended = atomic64_read(&drive->mended),
		.read_latency_ns = READ_ONCE(drive->latency_ns),
		.gone = !facts.attached || facts.gone,
		.leaving = READ_ONCE(drive->record.leaving),
		.slow = READ_ONCE(pool->drives.slow) & BIT(slot),
	};
	return 0;
}

void flash_get_progress(struct flash_pool *pool, struct flash_progress *progress)
{
	spin_lock(&pool->reshaper.lock);
	*progress = pool->reshaper.progress;
	spin_unlock(&pool->reshaper.lock);
	progress->paused = READ_ONCE(pool->roster.paused);
}
