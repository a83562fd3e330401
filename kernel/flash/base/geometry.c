// SPDX-License-Identifier: GPL-2.0-only
/* What follows from a pool's sizes: where things lie, and how much is held in reserve. */
#include "base.h"

#define MAX_COMMIT_BLOCKS	256
#define MAX_DIRTY_METAS		1024U
#define SEGMENTS_PER_HEAD	512
#define TICKS_SHIFT		8	/* 256 ticks of heat for each pool's worth of writes */
#define NODE_ALLOWANCE_SHIFT	7

/*
 * The limits are checked between transactions, so one transaction can pass them. It can dirty this
 * many more nodes, and add this many.
 */
#define DIRTY_OVERSHOOT		64
#define GROWTH_OVERSHOOT	16

void flash_layout_init(struct flash_layout *layout, u64 blocks, u32 segment_shift,
		       u32 journal_share)
{
	layout->blocks = blocks;
	layout->table_blocks = DIV_ROUND_UP_ULL(blocks >> segment_shift, FLASH_TABLE_SEGMENTS);
	layout->journal = FLASH_HEAD_BLOCKS + (u64)FLASH_SUPER_SLOTS * layout->table_blocks;
	layout->summaries = layout->journal + journal_share;
	layout->first_segment =
		round_up(layout->summaries + DIV_ROUND_UP_ULL(blocks, FLASH_SUMMARY_BLOCKS),
			 BIT_ULL(segment_shift));
	layout->segments = 0;
	if (blocks > layout->first_segment)
		layout->segments = min_t(u64, (blocks - layout->first_segment) >> segment_shift,
					 U32_MAX / FLASH_MAX_DRIVES);
}

void flash_member_layout(const struct flash_limits *limits, u32 member, u64 blocks,
			 struct flash_layout *layout)
{
	flash_layout_init(layout, blocks, limits->segment_shift,
			  member < limits->journal_members ? limits->journal_share : 0);
}

/* Sets the limits that are fixed for the pool's life. */
void flash_limits_from_super(struct flash_limits *limits, const struct flash_disk_super *super)
{
	*limits = (struct flash_limits){
		.segment_shift = le32_to_cpu(super->segment_shift),
		.journal_members = le32_to_cpu(super->member_count),
		.journal_share = le32_to_cpu(super->journal_share),
		.dirty_nodes = le32_to_cpu(super->dirty_nodes),
	};
	limits->segment_blocks = 1U << limits->segment_shift;
	limits->journal_blocks = limits->journal_share * limits->journal_members;
	limits->commit_blocks = min_t(u32, limits->journal_blocks / 16, MAX_COMMIT_BLOCKS);
	limits->dirty_metas = min3(limits->dirty_nodes / 4, limits->journal_blocks,
				   MAX_DIRTY_METAS);
	limits->dirty_summaries = max(limits->dirty_nodes / 4, 32U);
}

static void set_size(struct flash_limits *limits, u64 raw_blocks, u32 segments, u32 width)
{
	WRITE_ONCE(limits->raw_blocks, raw_blocks);
	WRITE_ONCE(limits->segments, segments);
	WRITE_ONCE(limits->width, width);
	WRITE_ONCE(limits->lane_heads, clamp(segments / SEGMENTS_PER_HEAD, 1U, width));
	WRITE_ONCE(limits->tick_shift, max_t(int, fls64(raw_blocks) - 1 - TICKS_SHIFT, 0));
	WRITE_ONCE(limits->gc_band, clamp(segments / 256, 4U, 64U));
	WRITE_ONCE(limits->node_allowance, raw_blocks >> NODE_ALLOWANCE_SHIFT);
}

/* Sets the limits that follow from the pool's size, except for the capacity. */
void flash_limits_resize(struct flash_limits *limits, const struct flash_placement *placement)
{
	u32 drives = hweight_long(flash_placement_drives(placement)), all = 0;
	u32 copies = max(flash_fewest_copies(placement, ULONG_MAX), 1U);
	u64 blocks = flash_placement_blocks(placement), fixed = 0;

	for (u32 i = 0; i < placement->member_count; i++) {
		struct flash_layout layout;

		flash_member_layout(limits, i, placement->member_blocks[i], &layout);
		fixed += layout.first_segment;
		all += layout.segments;
	}
	WRITE_ONCE(limits->all_segments, all);
	set_size(limits, blocks, (blocks - fixed) >> limits->segment_shift,
		 clamp(DIV_ROUND_UP(drives, copies), 1U, (u32)FLASH_MAX_DRIVES));
}

/* Works out the limits, and each member's layout, from the superblock and the roster. */
void flash_limits_init(struct flash_pool *pool)
{
	const struct flash_placement *placement = flash_placement_of(pool);
	const struct flash_disk_super *super = pool->super;
	struct flash_limits *limits = &pool->limits;
	u64 raw_blocks = 0;

	flash_limits_from_super(limits, super);
	pool->member_count = placement ? placement->member_count : limits->journal_members;
	for (u32 i = 0; i < pool->member_count; i++) {
		struct flash_layout *layout = &pool->members[i].layout;

		flash_member_layout(limits, i, placement ? placement->member_blocks[i] :
						   le64_to_cpu(super->members[i].blocks), layout);
		raw_blocks += layout->blocks;
		limits->all_segments += layout->segments;
	}
	if (placement)
		flash_limits_resize(limits, placement);
	else
		set_size(limits, raw_blocks, limits->all_segments, pool->member_count);
	limits->capacity = placement ? pool->roster.capacity : le64_to_cpu(super->capacity);
}

/*
 * The most nodes that one checkpoint writes: the changed ones, and as many that compaction moved.
 */
u64 flash_checkpoint_blocks(const struct flash_limits *limits, u64 nodes)
{
	return min_t(u64, 2 * limits->dirty_nodes + limits->segment_blocks + DIRTY_OVERSHOOT,
		     nodes + GROWTH_OVERSHOOT);
}

/*
 * The space that is set aside for a map of @nodes nodes. They may take twice their number, since
 * compaction starts only when their segments are half empty. One checkpoint can write past that,
 * and the segments that it empties are kept while two more are written.
 */
u64 flash_node_budget(const struct flash_limits *limits, u64 nodes)
{
	return 2 * nodes + 3 * flash_checkpoint_blocks(limits, nodes) +
	       (3 + limits->lane_heads) * limits->segment_blocks;
}

/* The largest capacity at which GC still finds garbage outside the heads and the reserves. */
u64 flash_max_capacity(const struct flash_limits *limits)
{
	u64 usable = (u64)limits->segments << limits->segment_shift;
	u64 segments = FLASH_LANE_NODES * limits->lane_heads + limits->gc_band +
		       FLASH_GC_SEGMENTS + 4;
	u64 reserved = (segments << limits->segment_shift) + limits->dirty_metas +
		       FLASH_TXN_BLOCKS + flash_node_budget(limits, limits->node_allowance) +
		       2 * FLASH_WRITE_BLOCKS + usable / 50;

	return usable > reserved ? usable - reserved : 0;
}

/* A small pool keeps more than @spare_percent, if it needs to. */
u64 flash_capacity(const struct flash_limits *limits, u32 spare_percent)
{
	return min(div_u64(limits->raw_blocks * (100 - spare_percent), 100),
		   flash_max_capacity(limits));
}
