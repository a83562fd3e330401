// SPDX-License-Identifier: GPL-2.0-only
/* Statistics. They are read without locks, so they need not add up exactly. */
#include "pool.h"

static u64 counter(struct flash_pool *pool, enum flash_counter which)
{
	return atomic64_read(&pool->counters[which]);
}

static u64 pinned_bytes(struct flash_pool *pool)
{
	u64 pages = FLASH_SCRATCH_PAGES + ARRAY_SIZE(pool->head_pages) + 2 +
		    READ_ONCE(pool->gc.collector_count) * (FLASH_SUMMARY_BLOCKS + 1) +
		    READ_ONCE(pool->summaries.frozen_count) + READ_ONCE(pool->map.frozen_count) +
		    READ_ONCE(pool->journal.count) + READ_ONCE(pool->meta.dirty_count) +
		    READ_ONCE(pool->summaries.count) + READ_ONCE(pool->map.dirty_count);

	return sizeof(*pool) + pages * (FLASH_BLOCK_SIZE + sizeof(struct flash_node)) +
	       (u64)pool->limits.segments * sizeof(struct flash_segment) +
	       (sizeof(*pool->meta.buckets) << pool->meta.bits);
}

void flash_get_stats(struct flash_pool *pool, struct flash_stats *stats)
{
	const struct flash_limits *limits = &pool->limits;
	u64 taken = max_t(s64, atomic64_read(&pool->taken), 0);

	*stats = (struct flash_stats){
		.identity.member_count = pool->member_count,
		.raw_blocks = limits->raw_blocks,
		.capacity = limits->capacity,
		.available = limits->capacity - min(taken, limits->capacity),
		.used = READ_ONCE(pool->used),
		.map_nodes = READ_ONCE(pool->map.nodes),
		.segment_blocks = limits->segment_blocks,
		.segments = limits->segments,
		.free_segments = READ_ONCE(pool->log.free),
		.max_wear = READ_ONCE(pool->log.max_wear),
		.total_wear = READ_ONCE(pool->log.total_wear),
		.user_written = counter(pool, FLASH_COUNT_USER_WRITTEN),
		.gc_written = counter(pool, FLASH_COUNT_GC_WRITTEN),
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
	for (u32 i = 0; i < pool->member_count; i++) {
		stats->checksum_errors += atomic64_read(&pool->members[i].checksum_errors);
		stats->io_errors += atomic64_read(&pool->members[i].io_errors);
	}
}

int flash_get_member_stats(struct flash_pool *pool, unsigned int index,
			   struct flash_member_stats *stats)
{
	const struct flash_member *member;

	if (index >= pool->member_count)
		return -ENOENT;
	member = &pool->members[index];
	*stats = (struct flash_member_stats){
		.name = member->name,
		.raw_blocks = member->layout.blocks,
		.segments = member->layout.segments,
		.free_segments = READ_ONCE(pool->log.shelves[index].free_count),
		.written = atomic64_read(&member->written),
		.checksum_errors = atomic64_read(&member->checksum_errors),
		.io_errors = atomic64_read(&member->io_errors),
		.gone = flash_member_is_gone(member),
	};
	return 0;
}
