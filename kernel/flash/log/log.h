/* SPDX-License-Identifier: GPL-2.0-only */
/* The log: segments, the lanes that fill them, and the summaries of their owners. */
#ifndef FLASHNET_FLASH_LOG_H
#define FLASHNET_FLASH_LOG_H

#include "../map/map.h"

#define FLASH_HEAT_CLASSES	7

/* Lanes below FLASH_HEAT_CLASSES take data, from the most often rewritten to the least. */
enum flash_lane {
	FLASH_LANE_FRESH = FLASH_HEAT_CLASSES,	/* data that fills a hole */
	FLASH_LANE_META,				/* users' metadata blocks */
	FLASH_LANE_NODES,
	FLASH_LANES
};

/* Who wants a segment. Each leaves enough free ones for those listed after it. */
enum flash_rank {
	FLASH_RANK_USER,
	FLASH_RANK_GC,
	FLASH_RANK_COMMIT,
};

/*
 * A segment of users' blocks goes FREE, USED, EMPTIED, FREE. One of nodes goes FREE, USED,
 * ABANDONED, RETAINED, FREE.
 */
enum flash_segment_state {
	FLASH_SEGMENT_FREE,
	FLASH_SEGMENT_USED,
	FLASH_SEGMENT_EMPTIED,		/* until that is committed, and it is discarded */
	FLASH_SEGMENT_ABANDONED,	/* the newer checkpoint refers to it */
	FLASH_SEGMENT_RETAINED,		/* the older one does */
};

struct flash_segment {
	struct list_head link;	/* guarded by log.lock, as are @stamp, @wear, @state and @nodes */
	u64 stamp;
	u64 release;		/* pool->releases when it was last given back */
	u32 wear;
	u16 live;		/* guarded by txn_lock */
	u16 found;		/* GC's own: its blocks that a recount has met */
	atomic_t holds;		/* one for a head, one for GC, one for each block not yet mapped */
	u8 state;
	u8 member;
	bool nodes;
	u8 failures;		/* GC's own: times that it could not empty the segment */
};

/* It gains no more blocks until it has been freed. */
static inline bool flash_segment_is_closed(const struct flash_segment *segment)
{
	return READ_ONCE(segment->state) == FLASH_SEGMENT_USED && !atomic_read(&segment->holds);
}

struct flash_head {
	struct flash_segment *segment;	/* or NULL */
	u32 filled;
};

struct flash_log {
	/* Guards the rest, and each member's free list. Nests inside map.lock. */
	spinlock_t lock;
	struct flash_head heads[FLASH_LANES][FLASH_MAX_MEMBERS];
	u32 turn[FLASH_LANES];	/* blocks so far, which picks the head */
	struct list_head emptied;
	struct list_head committed;	/* EMPTIED too, but only their discard is left */
	struct list_head of_nodes;	/* USED */
	struct list_head abandoned;
	struct list_head retained;
	u32 free;
	u32 emptied_count;
	u32 coming;			/* all that are EMPTIED */
	u32 nodes_used;			/* in @of_nodes */
	u32 nodes_held;			/* in @of_nodes, @abandoned or @retained */
	u32 max_wear;
	u64 total_wear;
	bool running;			/* false until recovery has sorted the segments */
};

struct flash_owner {
	struct flash_logical logical;
	u32 height;			/* a node's level plus 1, or 0 */
};

#define FLASH_SUMMARY_HASH_BITS	9

/* Summary blocks with news since the last checkpoint. Guarded by txn_lock. */
struct flash_summaries {
	struct hlist_head buckets[1 << FLASH_SUMMARY_HASH_BITS];
	struct list_head all;
	u32 count;
};

/* segment.c */

void flash_segment_gain(struct flash_pool *pool, u64 address, struct flash_owner owner);
void flash_segment_lose(struct flash_pool *pool, u64 address);
void flash_segment_put(struct flash_pool *pool, struct flash_segment *segment);
void flash_segments_take_emptied(struct flash_pool *pool, struct list_head *list);
void flash_segments_committed(struct flash_pool *pool, struct list_head *list);
void flash_segments_checkpointed(struct flash_pool *pool);
void flash_segments_start(struct flash_pool *pool);
void flash_log_init(struct flash_pool *pool);

/* log.c */

u32 flash_log_allocate(struct flash_pool *pool, unsigned int lane, enum flash_rank rank,
		       u32 wanted, u64 *address);
void flash_log_release(struct flash_pool *pool, u64 address);

/* table.c */

void flash_table_dirty(struct flash_pool *pool, const struct flash_segment *segment);
void flash_table_dirty_all(struct flash_pool *pool, u64 generation);
int flash_table_read(struct flash_pool *pool, struct flash_message *why);
int flash_table_verify(struct flash_pool *pool, struct flash_message *why);
int flash_table_write(struct flash_pool *pool);

/* summary.c */

u64 flash_summary_address(struct flash_pool *pool, u64 address);
void flash_summary_note(struct flash_pool *pool, u64 address, struct flash_owner owner);
void flash_summary_get(struct flash_pool *pool, u64 address, struct flash_disk_summary *summary);
struct flash_owner flash_summary_owner(const struct flash_disk_summary *summary, u64 address);
int flash_summaries_write(struct flash_pool *pool);
void flash_summaries_drop(struct flash_pool *pool);

/* heat.c */

u32 flash_heat_of_meta(void);
u32 flash_heat_after_write(const struct flash_pool *pool, struct flash_entry old);
unsigned int flash_lane_for_write(const struct flash_pool *pool, struct flash_entry old);
unsigned int flash_lane_for_move(const struct flash_pool *pool, struct flash_entry *entry);

/* victim.c; these return a segment with a hold on it, or NULL */

struct flash_segment *flash_victim_for_space(struct flash_pool *pool);
struct flash_segment *flash_victim_for_wear(struct flash_pool *pool);
struct flash_segment *flash_victim_of_nodes(struct flash_pool *pool);

#endif /* FLASHNET_FLASH_LOG_H */
