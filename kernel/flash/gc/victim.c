// SPDX-License-Identifier: GPL-2.0-only
/* Choosing the segment to empty. Segments change during the search, so its find is checked again. */
#include "../log/log.h"
#include "gc.h"

#define SEARCH_SEGMENTS	8192	/* looked at for one victim, if any of them will do */

typedef u64 score_fn(const struct flash_pool *pool, const struct flash_segment *segment);

/*
 * The garbage that is gained for each block moved, times the square root of the segment's age. The
 * score is the square of that, which needs no root. 0 rules the segment out.
 */
static u64 space_score(const struct flash_pool *pool, const struct flash_segment *segment)
{
	u32 live = READ_ONCE(segment->live), size = pool->limits.segment_blocks;
	u64 gain, age;

	if (!live || live >= size)
		return 0;
	/* After a failure, come last for a while, so that the drive has time to recover. */
	if (READ_ONCE(segment->failures) && time_before(jiffies, READ_ONCE(pool->gc.retry_after)))
		return 1;
	if (pool->options.flags & FLASH_OPEN_ONE_LANE ||
	    READ_ONCE(pool->log.free) <= flash_log_floor(pool, FLASH_RANK_GC) + 1)
		return 1 + size - live;

	gain = min(((size - live) << 14) / live, 1U << 20);
	age = (READ_ONCE(pool->clock) - READ_ONCE(segment->stamp)) >> pool->limits.tick_shift;
	return 2 + gain * gain * (min_t(u64, age, SZ_1M) + 1);
}

static u64 wear_score(const struct flash_pool *pool, const struct flash_segment *segment)
{
	return READ_ONCE(segment->failures) ? 0 : (u64)U32_MAX + 1 - READ_ONCE(segment->wear);
}

static struct flash_segment *search(struct flash_pool *pool, score_fn *score)
{
	u32 index = pool->gc.cursor, member = 0, seen;
	struct flash_segment *best = NULL;
	u64 best_score = 0;

	lockdep_assert_held(&pool->gc.choice_lock);
	for (seen = 0; seen < pool->limits.all_segments; seen++, index++) {
		struct flash_segment *segment;
		u64 value;

		if (seen && seen % SEARCH_SEGMENTS == 0) {
			if (best_score > 1)
				break;
			cond_resched();
		}
		while (index >= pool->members[member].layout.segments) {
			index -= pool->members[member].layout.segments;
			member = (member + 1) % pool->member_count;
		}
		segment = &pool->members[member].segments[index];
		if (!flash_segment_is_closed(segment) || READ_ONCE(segment->nodes) ||
		    READ_ONCE(segment->failures) >= FLASH_SEGMENT_FAILURES ||
		    pool->gc.busy_shelves & BIT_ULL(READ_ONCE(segment->shelf)))
			continue;
		value = score(pool, segment);
		if (value > best_score) {
			best = segment;
			best_score = value;
		}
	}
	pool->gc.cursor += seen;
	if (pool->gc.cursor >= pool->limits.all_segments)
		pool->gc.cursor -= pool->limits.all_segments;
	return best;
}

bool flash_victim_hold(struct flash_pool *pool, struct flash_segment *segment)
{
	bool held;

	spin_lock(&pool->log.lock);
	held = flash_segment_is_closed(segment) && !segment->nodes;
	if (held)
		atomic_inc(&segment->holds);
	spin_unlock(&pool->log.lock);
	return held;
}

static struct flash_segment *find_and_hold(struct flash_pool *pool, score_fn *score)
{
	struct flash_segment *segment;

	do
		segment = search(pool, score);
	while (segment && !flash_victim_hold(pool, segment));
	return segment;
}

struct flash_segment *flash_victim_for_space(struct flash_pool *pool)
{
	return find_and_hold(pool, space_score);
}

/*
 * Data that never changes keeps its segments from taking their share of the writes. So if the
 * segments in rotation are worn well beyond the mean, empty the least worn one, so that it joins
 * them.
 */
struct flash_segment *flash_victim_for_wear(struct flash_pool *pool)
{
	u32 mean = div_u64(READ_ONCE(pool->log.total_wear), pool->limits.segments);
	struct flash_segment *segment;

	if (READ_ONCE(pool->log.max_wear) <= 2 * mean + 8)
		return NULL;
	segment = find_and_hold(pool, wear_score);
	if (!segment || READ_ONCE(segment->wear) <= mean / 2 + 1)
		return segment;
	flash_segment_put(pool, segment);
	return NULL;
}
