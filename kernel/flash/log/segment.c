// SPDX-License-Identifier: GPL-2.0-only
/* A segment's life after it is opened: counting its live blocks, and making it free again. */
#include "../drive/drive.h"
#include "log.h"

static struct flash_shelf *free_list_of(struct flash_log *log, const struct flash_segment *segment)
{
	return segment->doomed ? &log->doomed : &log->shelves[segment->shelf];
}

/* Takes a free segment off its list. The caller gives it a new state. */
void flash_segment_take(struct flash_pool *pool, struct flash_segment *segment)
{
	struct flash_shelf *shelf = free_list_of(&pool->log, segment);

	lockdep_assert_held(&pool->log.lock);
	list_del_init(&segment->link);
	WRITE_ONCE(shelf->free_count, shelf->free_count - 1);
	WRITE_ONCE(pool->log.free, pool->log.free - 1);
}

void flash_segment_make_free(struct flash_pool *pool, struct flash_segment *segment)
{
	struct flash_shelf *shelf = free_list_of(&pool->log, segment);

	lockdep_assert_held(&pool->log.lock);
	WRITE_ONCE(segment->state, FLASH_SEGMENT_FREE);
	WRITE_ONCE(segment->nodes, false);
	list_move_tail(&segment->link, &shelf->free);
	WRITE_ONCE(shelf->free_count, shelf->free_count + 1);
	WRITE_ONCE(pool->log.free, pool->log.free + 1);
}

static void retire_if_empty(struct flash_pool *pool, struct flash_segment *segment)
{
	struct flash_log *log = &pool->log;

	lockdep_assert_held(&log->lock);
	if (segment->state != FLASH_SEGMENT_USED || READ_ONCE(segment->live) ||
	    atomic_read(&segment->holds))
		return;
	if (segment->nodes) {
		WRITE_ONCE(segment->state, FLASH_SEGMENT_ABANDONED);
		list_move_tail(&segment->link, &log->abandoned);
		WRITE_ONCE(log->nodes_used, log->nodes_used - 1);
	} else {
		WRITE_ONCE(segment->state, FLASH_SEGMENT_EMPTIED);
		list_move_tail(&segment->link, &log->emptied);
		WRITE_ONCE(log->emptied_count, log->emptied_count + 1);
		WRITE_ONCE(log->coming, log->coming + 1);
	}
}

/*
 * A segment is empty when both @live and @holds are zero. Whoever zeroes either one checks both
 * under the lock, so the later of two such tasks sees both zero.
 */
static void check_empty(struct flash_pool *pool, struct flash_segment *segment)
{
	spin_lock(&pool->log.lock);
	retire_if_empty(pool, segment);
	spin_unlock(&pool->log.lock);
}

/* Keeps a segment that is in use from being freed. Returns false if it is not in use. */
bool flash_segment_hold(struct flash_pool *pool, struct flash_segment *segment)
{
	bool used;

	spin_lock(&pool->log.lock);
	used = segment->state == FLASH_SEGMENT_USED;
	if (used)
		atomic_inc(&segment->holds);
	spin_unlock(&pool->log.lock);
	return used;
}

void flash_segment_put_many(struct flash_pool *pool, struct flash_segment *segment, u32 holds)
{
	if (atomic_sub_and_test((int)holds, &segment->holds))
		check_empty(pool, segment);
}

void flash_segment_put(struct flash_pool *pool, struct flash_segment *segment)
{
	flash_segment_put_many(pool, segment, 1);
}

/* Returns the closed segment of nodes that has the fewest live ones, held, or NULL. */
struct flash_segment *flash_segment_hold_sparsest(struct flash_pool *pool, bool doomed)
{
	struct flash_segment *segment, *best = NULL;

	spin_lock(&pool->log.lock);
	list_for_each_entry(segment, &pool->log.of_nodes, link)
		if (flash_segment_is_closed(segment) && (segment->doomed || !doomed) &&
		    READ_ONCE(segment->failures) < FLASH_SEGMENT_FAILURES &&
		    (!best || READ_ONCE(segment->live) < READ_ONCE(best->live)))
			best = segment;
	if (best)
		atomic_inc(&best->holds);
	spin_unlock(&pool->log.lock);
	return best;
}

/* Counts blocks as live, because the map now refers to them. flash_summary_note() limits them. */
void flash_segment_gain(struct flash_pool *pool, u64 address, struct flash_owner owner, u32 count)
{
	struct flash_segment *segment = flash_segment_at(pool, address);

	lockdep_assert_held(&pool->txn_lock);
	if (unlikely(!pool->log.running) && !segment->live) {
		/* The replay has come to a segment that was opened after the checkpoint. */
		segment->nodes = false;
		segment->wear++;
	}
	WRITE_ONCE(segment->stamp, pool->clock);
	flash_table_set_live(pool, segment, segment->live + count);
	WRITE_ONCE(pool->unflushed, pool->unflushed | pool->log.shelves[segment->shelf].drives);
	flash_summary_note(pool, address, owner, count);
}

/* Stops counting @count blocks of the segment at @address: the map no longer refers to them. */
void flash_segment_lose(struct flash_pool *pool, u64 address, u32 count)
{
	struct flash_segment *segment = flash_segment_at(pool, address);

	lockdep_assert_held(&pool->txn_lock);
	if (unlikely(segment->live < count)) {
		/* A repair counts everything again after it has mended the map. */
		if (pool->log.running || !(pool->options.flags & FLASH_OPEN_REPAIR))
			flash_fail(pool, -EUCLEAN, "the segment table disagrees with the map");
		count = segment->live;
		if (!count)
			return;
	}
	flash_table_set_live(pool, segment, segment->live - count);
	if (!segment->live)
		check_empty(pool, segment);
}

/* Moves the emptied segments to @list. They may be reused once the running commit is durable. */
void flash_segments_take_emptied(struct flash_pool *pool, struct list_head *list)
{
	lockdep_assert_held(&pool->txn_lock);
	spin_lock(&pool->log.lock);
	list_splice_tail_init(&pool->log.emptied, list);
	WRITE_ONCE(pool->log.emptied_count, 0);
	spin_unlock(&pool->log.lock);
}

/* Makes any read of these segments that is still in flight try again. */
static void announce_release(struct flash_pool *pool, struct list_head *list)
{
	struct flash_segment *segment;

	lockdep_assert_held(&pool->log.lock);
	list_for_each_entry(segment, list, link)
		WRITE_ONCE(segment->release, pool->releases + 1);
	/* Pairs with releases_so_far(). The log's lock orders this before any reuse. */
	smp_store_release(&pool->releases, pool->releases + 1);
}

/* The same for every read, since legs have been dropped and their places may be reused. */
void flash_log_release_legs(struct flash_pool *pool)
{
	LIST_HEAD(no_segments);

	spin_lock(&pool->log.lock);
	WRITE_ONCE(pool->legs_released, pool->releases + 1);
	announce_release(pool, &no_segments);
	spin_unlock(&pool->log.lock);
}

/* The commit that emptied these segments is durable, so they may be discarded and freed. */
void flash_segments_committed(struct flash_pool *pool, struct list_head *list)
{
	struct flash_segment *segment, *next;

	if (list_empty(list))
		return;
	spin_lock(&pool->log.lock);
	announce_release(pool, list);
	list_for_each_entry_safe(segment, next, list, link) {
		struct flash_shelf *shelf = &pool->log.shelves[segment->shelf];

		if (list_empty(&shelf->committed))
			queue_work(pool->queues[FLASH_QUEUE_RELEASE], &shelf->release_work);
		list_move_tail(&segment->link, &shelf->committed);
	}
	spin_unlock(&pool->log.lock);
}

/* Returns once the segments of all durable commits are free. */
void flash_segments_await_release(struct flash_pool *pool)
{
	for (u32 i = 0; i < FLASH_SHELVES; i++)
		flush_work(&pool->log.shelves[i].release_work);
}

static void discard(struct flash_pool *pool, const struct flash_segment *segment)
{
	u64 address = flash_segment_address(pool, segment), start_ns = ktime_get_ns();

	if (pool->options.flags & FLASH_OPEN_NODISCARD)
		return;
	/* It is only advice, so a failure does no harm. */
	if (!flash_discard(pool, address, pool->limits.segment_blocks))
		return;
	flash_count(pool, FLASH_COUNT_DISCARDED, 1);
	if (!flash_space_is_awaited(pool))
		flash_yield_after(flash_spot_of(pool, address).drive, ktime_get_ns() - start_ns);
}

static void release_committed(struct work_struct *work)
{
	struct flash_shelf *shelf = container_of(work, struct flash_shelf, release_work);
	struct flash_pool *pool = shelf->pool;
	struct flash_log *log = &pool->log;
	struct flash_segment *segment, *next;
	LIST_HEAD(list);

	spin_lock(&log->lock);
	list_splice_init(&shelf->committed, &list);
	spin_unlock(&log->lock);

	list_for_each_entry_safe(segment, next, &list, link) {
		discard(pool, segment);
		spin_lock(&log->lock);
		flash_segment_make_free(pool, segment);
		WRITE_ONCE(log->coming, log->coming - 1);
		spin_unlock(&log->lock);
		wake_up_all(&pool->space_wait);
		cond_resched();
	}
}

/* Segments of nodes that are abandoned from now on are still part of the running checkpoint. */
void flash_segments_freeze(struct flash_pool *pool)
{
	spin_lock(&pool->log.lock);
	list_splice_init(&pool->log.abandoned, &pool->log.superseded);
	spin_unlock(&pool->log.lock);
}

/*
 * A new checkpoint has replaced the older one, so the segments of nodes that only the older one
 * referred to are free. Readers of nodes need not be told: a node that is read too late fails its
 * parent's checksum, and is then looked up again.
 */
void flash_segments_checkpointed(struct flash_pool *pool)
{
	struct flash_log *log = &pool->log;
	struct flash_segment *segment, *next;

	lockdep_assert_held(&pool->txn_lock);
	spin_lock(&log->lock);
	list_for_each_entry_safe(segment, next, &log->retained, link) {
		flash_segment_make_free(pool, segment);
		WRITE_ONCE(log->nodes_held, log->nodes_held - 1);
	}
	list_for_each_entry(segment, &log->superseded, link) {
		WRITE_ONCE(segment->state, FLASH_SEGMENT_RETAINED);
		flash_table_dirty(pool, segment);
	}
	list_splice_init(&log->superseded, &log->retained);
	spin_unlock(&log->lock);
	wake_up_all(&pool->space_wait);
}

static void sort_segment(struct flash_pool *pool, struct flash_segment *segment)
{
	struct flash_log *log = &pool->log;

	log->live += segment->live;
	if (segment->state == FLASH_SEGMENT_ABSENT)
		return;
	log->total_wear += segment->wear;
	log->max_wear = max(log->max_wear, segment->wear);
	if (!segment->live && !segment->nodes) {
		flash_segment_make_free(pool, segment);
		return;
	}
	segment->state = FLASH_SEGMENT_USED;
	if (segment->nodes) {
		list_add_tail(&segment->link, &log->of_nodes);
		log->nodes_used++;
		log->nodes_held++;
		retire_if_empty(pool, segment);
	}
}

static int compare_wear(void *context, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct flash_segment, link)->wear >
	       list_entry(b, struct flash_segment, link)->wear;
}

/*
 * Ends recovery by sorting the segments into their lists; the live counts must be right. A segment
 * that was open is not opened again, so nothing is appended to it after a crash.
 */
void flash_segments_start(struct flash_pool *pool)
{
	pool->log.live = 0;
	for (u32 i = 0; i < pool->member_count; i++) {
		struct flash_member *member = &pool->members[i];

		for (u32 index = 0; index < member->layout.segments; index++) {
			spin_lock(&pool->log.lock);
			sort_segment(pool, &member->segments[index]);
			spin_unlock(&pool->log.lock);
			cond_resched();
		}
	}
	for (u32 i = 0; i < pool->log.shelf_count; i++)
		list_sort(NULL, &pool->log.shelves[i].free, compare_wear);
	pool->log.running = true;
}

void flash_log_init(struct flash_pool *pool)
{
	struct flash_log *log = &pool->log;

	spin_lock_init(&log->lock);
	INIT_LIST_HEAD(&log->emptied);
	INIT_LIST_HEAD(&log->of_nodes);
	INIT_LIST_HEAD(&log->abandoned);
	INIT_LIST_HEAD(&log->retained);
	INIT_LIST_HEAD(&log->superseded);
	INIT_LIST_HEAD(&log->doomed.free);
	for (u32 i = 0; i < FLASH_SHELVES; i++) {
		struct flash_shelf *shelf = &log->shelves[i];

		shelf->pool = pool;
		INIT_LIST_HEAD(&shelf->free);
		INIT_LIST_HEAD(&shelf->committed);
		INIT_WORK(&shelf->release_work, release_committed);
	}
	INIT_LIST_HEAD(&pool->summaries.changed);
	INIT_LIST_HEAD(&pool->summaries.frozen);
}
