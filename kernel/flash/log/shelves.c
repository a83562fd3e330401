// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping the segments in line with the placement: sorting them onto shelves by their drives, and
 * giving up those that a smaller placement lacks.
 */
#include "log.h"

/* Past FLASH_SHELVES different sets of drives, several share a shelf. */
static u32 shelf_for(unsigned long *sets, u32 *count, unsigned long drives)
{
	u32 index = 0;

	while (index < *count && sets[index] != drives)
		index++;
	if (index == FLASH_SHELVES)
		return hash_64(drives, ilog2(FLASH_SHELVES));
	if (index == *count)
		sets[(*count)++] = drives;
	return index;
}

static void move_segment(struct flash_pool *pool, struct flash_segment *segment, u32 shelf,
			 bool doomed)
{
	bool is_free = pool->log.running && segment->state == FLASH_SEGMENT_FREE;

	if (segment->shelf == shelf && segment->doomed == doomed)
		return;
	if (is_free)
		flash_segment_take(pool, segment);
	WRITE_ONCE(segment->shelf, shelf);
	WRITE_ONCE(segment->doomed, doomed);
	if (is_free)
		flash_segment_make_free(pool, segment);
}

/* Puts the segments among these blocks on @shelf, and makes the absent ones free. */
static void shelve_blocks(struct flash_pool *pool, u64 address, u64 blocks, u32 shelf,
			  unsigned long drives)
{
	struct flash_log *log = &pool->log;

	spin_lock(&log->lock);
	WRITE_ONCE(log->shelves[shelf].drives, log->shelves[shelf].drives | drives);
	log->shelf_count = max(log->shelf_count, shelf + 1);
	spin_unlock(&log->lock);

	for (u64 at = address; at < address + blocks; at += pool->limits.segment_blocks) {
		struct flash_segment *segment;

		if (!flash_address_is_in_log(pool, at))
			continue;
		segment = flash_segment_at(pool, at);
		spin_lock(&log->lock);
		move_segment(pool, segment, shelf, false);
		if (segment->state == FLASH_SEGMENT_ABSENT && log->running)
			flash_segment_make_free(pool, segment);
		else if (segment->state == FLASH_SEGMENT_ABSENT)
			segment->state = FLASH_SEGMENT_FREE;
		WRITE_ONCE(log->shelves[shelf].segments, log->shelves[shelf].segments + 1);
		spin_unlock(&log->lock);
		cond_resched();
	}
}

/* A full head has dropped its hold. This one gives up the room that it has left. */
static void close_head(struct flash_pool *pool, struct flash_head *head, bool if_doomed)
{
	struct flash_segment *segment;

	spin_lock(&pool->log.lock);
	segment = head->segment && (!if_doomed || head->segment->doomed) ? head->segment : NULL;
	if (segment)
		head->segment = NULL;
	spin_unlock(&pool->log.lock);
	if (segment)
		flash_segment_put(pool, segment);
}

/* Closes the heads that the lanes no longer use, and those on doomed segments. */
void flash_log_close_heads(struct flash_pool *pool)
{
	for (u32 lane = 0; lane < FLASH_LANES; lane++)
		for (u32 index = 0; index < FLASH_MAX_DRIVES; index++)
			close_head(pool, &pool->log.heads[lane][index],
				   index < pool->limits.lane_heads);
}

/*
 * Sorts the segments by the placement in use, and takes back all dooms. Commits flush by shelf, so
 * this keeps transactions out.
 */
void flash_log_shelve(struct flash_pool *pool)
{
	const struct flash_placement *placement = flash_placement_of(pool);
	unsigned long sets[FLASH_SHELVES];
	struct flash_log *log = &pool->log;
	const struct flash_slice *slice;
	u32 count = 0;

	lockdep_assert_held(&pool->txn_lock);
	for (u32 i = 0; i < FLASH_SHELVES; i++) {
		WRITE_ONCE(log->shelves[i].drives, 0);
		WRITE_ONCE(log->shelves[i].segments, 0);
	}
	for (u32 i = 0; !placement && i < pool->member_count; i++)
		shelve_blocks(pool, flash_address(i, 0), pool->members[i].layout.blocks, i, BIT(i));
	if (!placement)
		return;
	flash_for_each_slice(slice, placement) {
		unsigned long drives = flash_slice_drives(slice, slice->count);

		shelve_blocks(pool, slice->address, slice->blocks,
			      shelf_for(sets, &count, drives), drives);
	}
	flash_log_close_heads(pool);
}

/* Dooms the segments that @smaller has no place for, and returns how many those are. */
u32 flash_log_doom(struct flash_pool *pool, const struct flash_placement *smaller)
{
	u32 count = 0;

	for (u32 i = 0; i < pool->member_count; i++) {
		for (u32 index = 0; index < pool->members[i].layout.segments; index++) {
			struct flash_segment *segment = &pool->members[i].segments[index];

			if (flash_slice_at(smaller, flash_segment_address(pool, segment)))
				continue;
			spin_lock(&pool->log.lock);
			if (segment->state != FLASH_SEGMENT_ABSENT) {
				move_segment(pool, segment, segment->shelf, true);
				count++;
			}
			spin_unlock(&pool->log.lock);
			cond_resched();
		}
	}
	return count;
}

/* Makes one doomed segment absent, if one is free and writers can spare it. */
bool flash_log_withdraw(struct flash_pool *pool)
{
	struct flash_log *log = &pool->log;
	struct flash_segment *segment;

	spin_lock(&log->lock);
	segment = list_first_entry_or_null(&log->doomed.free, struct flash_segment, link);
	if (segment && log->free <= flash_log_floor(pool, FLASH_RANK_USER))
		segment = NULL;
	if (segment) {
		flash_segment_take(pool, segment);
		WRITE_ONCE(segment->state, FLASH_SEGMENT_ABSENT);
	}
	spin_unlock(&log->lock);
	return segment;
}
