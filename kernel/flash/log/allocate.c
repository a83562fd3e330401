// SPDX-License-Identifier: GPL-2.0-only
/* Handing out physical addresses. A lane appends to its heads in turn, to keep drives busy. */
#include "log.h"

#define TURNS_AHEAD	4	/* see next_shelf() */

/*
 * How many blocks go to one head before the next has its turn. New data is mostly read in the order
 * of its writing. The rest is not, so it can be spread more finely, which evens the drives' queues.
 */
static u32 stripe_blocks(unsigned int lane)
{
	return lane == FLASH_LANE_FRESH ? FLASH_WRITE_BLOCKS : FLASH_SHORT_STRIPE;
}

/* The shelves on which @lane has a head, as a mask. */
static u64 shelves_of(const struct flash_pool *pool, unsigned int lane)
{
	const struct flash_head *heads = pool->log.heads[lane];
	u64 shelves = 0;

	for (u32 index = 0; index < pool->limits.lane_heads; index++)
		if (heads[index].segment)
			shelves |= BIT_ULL(heads[index].segment->shelf);
	return shelves;
}

/*
 * Shelves take turns, each as often as its share of the free segments. So unequal drives fill
 * evenly, and one that is nearly empty does not get all the writes. Those that are @taken let the
 * others go a few turns ahead, so that a lane's heads lie on different drives.
 */
static struct flash_shelf *next_shelf(struct flash_log *log, u64 taken)
{
	u32 turn = log->free - log->doomed.free_count;
	struct flash_shelf *best = NULL;
	s64 best_claim = 0;

	for (u32 i = 0; i < log->shelf_count; i++) {
		struct flash_shelf *shelf = &log->shelves[i];
		s64 claim;

		shelf->credit += shelf->free_count;
		claim = shelf->credit - (taken & BIT_ULL(i) ? (s64)TURNS_AHEAD * turn : 0);
		if (shelf->free_count && (!best || claim > best_claim)) {
			best = shelf;
			best_claim = claim;
		}
	}
	if (!best)
		return &log->doomed;
	best->credit -= turn;
	return best;
}

static void open_segment(struct flash_pool *pool, struct flash_head *head, unsigned int lane)
{
	struct flash_shelf *shelf = next_shelf(&pool->log, shelves_of(pool, lane));
	struct flash_segment *segment = list_first_entry(&shelf->free, struct flash_segment, link);
	bool nodes = lane == FLASH_LANE_NODES;
	struct flash_log *log = &pool->log;

	flash_segment_take(pool, segment);
	if (nodes) {
		list_add_tail(&segment->link, &log->of_nodes);
		WRITE_ONCE(log->nodes_used, log->nodes_used + 1);
		WRITE_ONCE(log->nodes_held, log->nodes_held + 1);
	}

	atomic_set(&segment->holds, 1);
	WRITE_ONCE(segment->state, FLASH_SEGMENT_USED);
	WRITE_ONCE(segment->nodes, nodes);
	WRITE_ONCE(segment->failures, 0);
	WRITE_ONCE(segment->wear, segment->wear + 1);
	WRITE_ONCE(log->max_wear, max(log->max_wear, segment->wear));
	WRITE_ONCE(log->total_wear, log->total_wear + 1);
	*head = (struct flash_head){ segment, 0 };
}

static struct flash_head *any_open_head(struct flash_pool *pool, u32 first_lane, u32 end_lane)
{
	for (u32 lane = first_lane; lane < end_lane; lane++)
		for (u32 index = 0; index < pool->limits.lane_heads; index++)
			if (pool->log.heads[lane][index].segment)
				return &pool->log.heads[lane][index];
	return NULL;
}

static struct flash_head *head_in_turn(struct flash_pool *pool, unsigned int lane)
{
	u32 stripe = pool->log.turn[lane] / stripe_blocks(lane);

	/*
	 * A recovery's checkpoint repeats the generation of one that the crash cut short. Each
	 * segment that it fills in part could keep nodes of both, which fsck cannot tell apart.
	 */
	if (lane == FLASH_LANE_NODES && READ_ONCE(pool->readonly))
		stripe = 0;
	return &pool->log.heads[lane][stripe % pool->limits.lane_heads];
}

static struct flash_head *find_head(struct flash_pool *pool, unsigned int lane,
				    enum flash_rank rank)
{
	bool nodes = lane == FLASH_LANE_NODES;
	struct flash_head *head = head_in_turn(pool, lane), *other = NULL;
	u32 floor = flash_log_floor(pool, rank);

	/* At their floor, users may not even fill the open heads: GC needs that room. */
	if (rank == FLASH_RANK_USER && pool->log.free <= floor)
		return NULL;
	if (head->segment)
		return head;
	/* When free segments are nearly gone, GC uses the room in any head, whatever its lane. */
	if (rank == FLASH_RANK_GC && pool->log.free <= floor + FLASH_GC_SEGMENTS / 2)
		other = any_open_head(pool, 0, FLASH_LANE_NODES);
	/* The reserve for a checkpoint counts on one open segment of nodes. */
	else if (nodes && pool->log.free <= flash_log_floor(pool, FLASH_RANK_GC))
		other = any_open_head(pool, FLASH_LANE_NODES, FLASH_LANES);
	if (other)
		return other;
	if (pool->log.free <= floor)
		return NULL;
	open_segment(pool, head, lane);
	return head;
}

static u32 allocate(struct flash_pool *pool, unsigned int lane, enum flash_rank rank, u32 wanted,
		    u64 *address)
{
	struct flash_log *log = &pool->log;
	struct flash_head *head;
	u32 count = 0;

	lockdep_assert_held(&log->lock);
	head = find_head(pool, lane, rank);
	if (head) {
		struct flash_segment *segment = head->segment;

		count = min(wanted, pool->limits.segment_blocks - head->filled);
		*address = flash_segment_address(pool, segment) + head->filled;
		head->filled += count;
		log->turn[lane] += min(count, stripe_blocks(lane));
		if (head->filled == pool->limits.segment_blocks)
			head->segment = NULL;
		/* Each block gets a hold. A head that is now full drops its own. */
		atomic_add(head->segment ? (int)count : (int)count - 1, &segment->holds);
	}
	return count;
}

/*
 * Gives up to @wanted adjacent addresses, each of which is to be passed to flash_log_put()
 * once it is mapped or given up. Returns how many, or 0 if @rank must wait for space.
 */
u32 flash_log_allocate(struct flash_pool *pool, unsigned int lane, enum flash_rank rank,
		       u32 wanted, u64 *address)
{
	u32 count;

	spin_lock(&pool->log.lock);
	count = allocate(pool, lane, rank, wanted, address);
	spin_unlock(&pool->log.lock);
	return count;
}

/* The same for a user, in each of @lanes. @shares has an element for every lane. */
void flash_log_allocate_lanes(struct flash_pool *pool, unsigned long lanes,
			      struct flash_lane_share *shares)
{
	spin_lock(&pool->log.lock);
	for (; lanes; lanes &= lanes - 1) {
		struct flash_lane_share *share = &shares[__ffs(lanes)];

		share->given = allocate(pool, __ffs(lanes), FLASH_RANK_USER, share->wanted,
					&share->address);
	}
	spin_unlock(&pool->log.lock);
}

void flash_log_put(struct flash_pool *pool, u64 address)
{
	flash_segment_put(pool, flash_segment_at(pool, address));
}
