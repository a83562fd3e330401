/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The log: where blocks are put. No block is overwritten in place. Most of each member is divided
 * into segments of one size, which are filled from start to end and reused only when they are
 * empty. Blocks are sorted into lanes by how long they are likely to live (their heat), so that the
 * blocks of a segment tend to die together. Each lane appends to a few open segments, its heads.
 *
 * Segments that lie on the same drives share a shelf, and new ones come from the shelves in turn.
 *
 * A block is live while the map refers to it. The log counts each segment's live blocks, and saves
 * the counts in the segment table. It also keeps summaries, which give the owner of each block, so
 * that GC can find the block in the map. The log never looks into the map itself.
 */
#ifndef FLASHNET_FLASH_LOG_H
#define FLASHNET_FLASH_LOG_H

#include "../base/base.h"

/* Who is asking for a segment. Each must leave enough free ones for those listed after it. */
enum flash_rank {
	FLASH_RANK_USER,
	FLASH_RANK_GC,
	FLASH_RANK_COMMIT,
};

/* What a block was written for: a user's block, or the node of some level that covers @logical. */
struct flash_owner {
	struct flash_logical logical;
	u32 height;			/* a node's level plus 1, or 0 */
};

/* After so many failures to empty a segment, a branch of the map is damaged and fsck must help. */
#define FLASH_SEGMENT_FAILURES	2

/* A closed segment is in use and not held. It gains no more blocks until it has been freed. */
static inline bool flash_segment_is_closed(const struct flash_segment *segment)
{
	return READ_ONCE(segment->state) == FLASH_SEGMENT_USED && !atomic_read(&segment->holds);
}

/* segment.c */

void flash_segment_make_free(struct flash_pool *pool, struct flash_segment *segment);
void flash_segment_take(struct flash_pool *pool, struct flash_segment *segment);
void flash_segment_gain(struct flash_pool *pool, u64 address, struct flash_owner owner, u32 count);
void flash_segment_lose(struct flash_pool *pool, u64 address, u32 count);
bool flash_segment_hold(struct flash_pool *pool, struct flash_segment *segment);
void flash_segment_put_many(struct flash_pool *pool, struct flash_segment *segment, u32 holds);
void flash_segment_put(struct flash_pool *pool, struct flash_segment *segment);
struct flash_segment *flash_segment_hold_sparsest(struct flash_pool *pool, bool doomed);
void flash_segments_take_emptied(struct flash_pool *pool, struct list_head *list);
void flash_segments_committed(struct flash_pool *pool, struct list_head *list);
void flash_log_release_legs(struct flash_pool *pool);
void flash_segments_await_release(struct flash_pool *pool);
void flash_segments_freeze(struct flash_pool *pool);
void flash_segments_checkpointed(struct flash_pool *pool);
void flash_segments_start(struct flash_pool *pool);
void flash_log_init(struct flash_pool *pool);

/* shelves.c */

void flash_log_shelve(struct flash_pool *pool);
void flash_log_close_heads(struct flash_pool *pool);
u32 flash_log_doom(struct flash_pool *pool, const struct flash_placement *smaller);
bool flash_log_withdraw(struct flash_pool *pool);

/* allocate.c */

/* What a user's write wants of one lane, and the adjacent addresses that it has been given. */
struct flash_lane_share {
	u64 address;
	u32 given;
	u32 wanted;
};

#define FLASH_SHORT_STRIPE	32	/* blocks, as in the lane of nodes */

u32 flash_log_allocate(struct flash_pool *pool, unsigned int lane, enum flash_rank rank,
		       u32 wanted, u64 *address);
void flash_log_allocate_lanes(struct flash_pool *pool, unsigned long lanes,
			      struct flash_lane_share *shares);
void flash_log_put(struct flash_pool *pool, u64 address);

/* urgency.c */

struct flash_io;

/*
 * A checkpoint is due well before the limits on changed nodes and summaries. If changes could take
 * the rest at once, they would then stop for all of the checkpoint. So it is handed out in shares,
 * as the checkpoint goes. What these leave of the whole is for writes that are already in flight.
 */
enum flash_share {
	FLASH_SHARE_FIRST = 24,
	FLASH_SHARE_USERS = 16,		/* their lead over GC */
	FLASH_SHARE_STEP = 20,		/* for each of five steps; see checkpoint.c */
	FLASH_SHARE_NODES = 80,		/* bit by bit, as they are written */
	FLASH_SHARE_WHOLE = 256,
};

u32 flash_log_floor(const struct flash_pool *pool, enum flash_rank rank);
bool flash_space_is_awaited(const struct flash_pool *pool);
u32 flash_checkpoint_due_nodes(const struct flash_pool *pool);
u32 flash_checkpoint_due_summaries(const struct flash_pool *pool);
void flash_checkpoint_advance(struct flash_pool *pool, u32 share);
bool flash_checkpoint_is_awaited(const struct flash_pool *pool);
bool flash_checkpoint_lags(const struct flash_pool *pool, enum flash_rank rank);
/* As flash_io_init(), for IO that yields to reads until somebody waits for it. */
void flash_io_init_for_gc(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf);
void flash_io_init_for_checkpoint(struct flash_io *io, struct flash_pool *pool);

/* table.c */

int flash_member_equip(struct flash_member *member, u32 index);
void flash_member_free(struct flash_member *member);
u64 flash_table_address(const struct flash_pool *pool, u32 member, u64 generation, u32 block);
void flash_table_dirty(struct flash_pool *pool, const struct flash_segment *segment);
void flash_table_set_live(struct flash_pool *pool, struct flash_segment *segment, u16 live);
void flash_table_dirty_all(struct flash_pool *pool, u64 generation);
int flash_table_read(struct flash_pool *pool, struct flash_message *why);
int flash_table_verify(struct flash_pool *pool, struct flash_message *why);
void flash_table_freeze(struct flash_pool *pool);
int flash_table_write(struct flash_pool *pool);

/* summary.c */

u64 flash_summary_address(struct flash_pool *pool, u64 address);
void flash_summary_note(struct flash_pool *pool, u64 address, struct flash_owner owner, u32 count);
void flash_summary_get(struct flash_pool *pool, u64 address, struct flash_disk_summary *summary);
struct flash_owner flash_summary_owner(const struct flash_disk_summary *summary, u64 address);
void flash_summaries_freeze(struct flash_pool *pool);
int flash_summaries_write(struct flash_pool *pool);
void flash_summaries_drop_frozen(struct flash_pool *pool);
void flash_summaries_drop(struct flash_pool *pool);

/* heat.c */

u32 flash_heat_of_meta(void);
u32 flash_heat_after_write(const struct flash_pool *pool, struct flash_entry old);
unsigned int flash_lane_for_write(const struct flash_pool *pool, struct flash_entry old);
unsigned int flash_lane_for_move(const struct flash_pool *pool, struct flash_entry *entry);

#endif /* FLASHNET_FLASH_LOG_H */
