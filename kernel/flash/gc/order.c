// SPDX-License-Identifier: GPL-2.0-only
/*
 * Putting scattered stretches in order, one at a time and in the background. Their blocks move as
 * GC's do, but all to one lane. This is only for speed, so any obstacle just drops the wish, and
 * damage is left for reads and scrubs to report.
 */
#include "../drive/drive.h"
#include "../log/log.h"
#include "../map/map.h"
#include "gc.h"

#define LONG_READ_BLOCKS	8
#define SPACE_PATIENCE		HZ

/* As for a write of this size. It also tells GC that the segments which it holds will come back. */
#define PROMISE			(2 + FLASH_STRETCH_BLOCKS / 8)

struct stretch {
	struct flash_pool *pool;
	u32 count;		/* of its blocks that are mapped */
	struct flash_move moves[FLASH_STRETCH_BLOCKS];
	struct flash_sought sources[FLASH_STRETCH_BLOCKS];
};

bool flash_read_was_scattered(const struct flash_read *read)
{
	const struct flash_read_block *blocks = read->blocks;
	u32 breaks = 0;

	for (u32 i = 1; i < read->count; i++)
		breaks += blocks[i].address != blocks[i - 1].address + 1 && blocks[i].address &&
			  blocks[i - 1].address;
	return read->count >= LONG_READ_BLOCKS && breaks >= read->count / 4;
}

/* Fills the moves. Returns false if the stretch is best left alone. */
static bool find_blocks(struct stretch *stretch, struct flash_logical logical)
{
	struct flash_pool *pool = stretch->pool;
	/* Pairs with announce_release(). */
	u64 releases = smp_load_acquire(&pool->releases), previous = 0;
	u32 breaks = 0;

	stretch->count = 0;
	for (u32 i = 0; i < FLASH_STRETCH_BLOCKS; i++, logical.block++) {
		struct flash_move *move = &stretch->moves[stretch->count];
		u64 address;

		/* A commit maps metadata blocks before it has written them. */
		if (flash_map_get(pool, logical, &move->entry, 1) < 0 ||
		    FIELD_GET(FLASH_ENTRY_HEAT, move->entry.word) == flash_heat_of_meta())
			return false;
		address = flash_entry_address(move->entry);
		breaks += previous && address && address != previous + 1;
		previous = address;
		if (!address)
			continue;
		move->logical = logical;
		move->releases = releases;
		move->lane = flash_lane_for_move(pool, &move->entry);
		stretch->count++;
	}
	/* Each end of a segment is a break, even in a stretch that is in order. */
	return breaks > stretch->count / 8 + 2 * (stretch->count >> pool->limits.segment_shift) + 1;
}

/* The segments are not held, so a block that seems wrong may just have been overwritten. */
static bool read_blocks(struct stretch *stretch)
{
	struct flash_io io;

	for (u32 i = 0; i < stretch->count; i++)
		stretch->sources[i] = (struct flash_sought){
			.address = flash_entry_address(stretch->moves[i].entry),
			.page = stretch->moves[i].page,
			.expected = stretch->moves[i].entry.crc,
		};
	flash_io_init_for_gc(&io, stretch->pool, REQ_OP_READ);
	flash_seek(&io, stretch->sources, stretch->count);
	for (u32 i = 0; i < stretch->count; i++)
		if (stretch->sources[i].error)
			return false;
	return true;
}

static unsigned int commonest_lane(const struct stretch *stretch)
{
	u16 votes[FLASH_LANES] = {};
	unsigned int best = 0;

	for (u32 i = 0; i < stretch->count; i++)
		if (++votes[stretch->moves[i].lane] > votes[best])
			best = stretch->moves[i].lane;
	return best;
}

/* Returns how many of the moves have got a target. It never waits for space. */
static u32 place_blocks(struct stretch *stretch)
{
	unsigned int lane = commonest_lane(stretch);
	u32 placed = 0, given = 1;
	u64 address;

	while (placed < stretch->count && given) {
		given = flash_log_allocate(stretch->pool, lane, FLASH_RANK_USER,
					   stretch->count - placed, &address);
		for (u32 i = 0; i < given; i++)
			stretch->moves[placed++].target = address + i;
	}
	return placed;
}

static int write_blocks(struct stretch *stretch)
{
	struct flash_io io;

	flash_io_init_for_gc(&io, stretch->pool, REQ_OP_WRITE | REQ_SYNC | REQ_IDLE);
	for (u32 i = 0; i < stretch->count; i++)
		flash_io_add(&io, stretch->moves[i].target, page_address(stretch->moves[i].page));
	flash_count(stretch->pool, FLASH_COUNT_GC_WRITTEN, stretch->count);
	flash_count(stretch->pool, FLASH_COUNT_ORDERED, stretch->count);
	return flash_io_wait(&io);
}

static void move_blocks(struct stretch *stretch)
{
	struct flash_pool *pool = stretch->pool;
	int srcu_index = srcu_read_lock(&pool->drives.writes);
	u32 placed;

	atomic_add(PROMISE, &pool->promised);
	placed = place_blocks(stretch);
	if (placed == stretch->count && !write_blocks(stretch))
		flash_moves_remap(pool, stretch->moves, placed);
	srcu_read_unlock(&pool->drives.writes, srcu_index);
	for (u32 i = 0; i < placed; i++)
		flash_log_put(pool, stretch->moves[i].target);
	atomic_sub(PROMISE, &pool->promised);
}

/*
 * Since the pool was opened, ordering may have written all of it once, and then as much as users
 * have. So no mix of reads and writes can make it wear the drives out.
 */
static bool may_order(struct flash_pool *pool)
{
	return READ_ONCE(pool->order.running) && !READ_ONCE(pool->frozen) && !flash_error(pool) &&
	       atomic64_read(&pool->counters[FLASH_COUNT_ORDERED]) <
	       READ_ONCE(pool->used) + atomic64_read(&pool->counters[FLASH_COUNT_USER_WRITTEN]);
}

/* Writers are slowed from half of GC's band on, so this stays well clear of that. */
static bool has_space_to_spare(const struct flash_pool *pool)
{
	return READ_ONCE(pool->log.free) >=
	       flash_log_floor(pool, FLASH_RANK_USER) + pool->limits.gc_band * 3 / 4;
}

/* Ordering makes garbage, so it gives GC a moment to keep up. Returns whether it may go on. */
static bool await_space(struct flash_pool *pool)
{
	if (!has_space_to_spare(pool) && may_order(pool)) {
		flash_gc_kick(pool);
		wait_event_timeout(pool->space_wait, has_space_to_spare(pool) || !may_order(pool),
				   SPACE_PATIENCE);
	}
	return has_space_to_spare(pool) && may_order(pool);
}

static void free_stretch(struct stretch *stretch)
{
	for (u32 i = 0; stretch && i < FLASH_STRETCH_BLOCKS && stretch->moves[i].page; i++)
		__free_page(stretch->moves[i].page);
	kvfree(stretch);
}

static struct stretch *alloc_stretch(struct flash_pool *pool)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN;
	struct stretch *stretch = kvzalloc(sizeof(*stretch), gfp);

	if (!stretch)
		return NULL;
	stretch->pool = pool;
	for (u32 i = 0; i < FLASH_STRETCH_BLOCKS; i++) {
		stretch->moves[i].page = alloc_page(gfp);
		if (!stretch->moves[i].page) {
			free_stretch(stretch);
			return NULL;
		}
	}
	return stretch;
}

/* Takes the oldest wish, or drops them all unless the work @goes_on. */
static bool take_wish(struct flash_order *order, bool goes_on, struct flash_logical *wish)
{
	bool taken;

	spin_lock(&order->lock);
	taken = goes_on && order->count;
	*wish = order->wishes[order->first];
	order->first = (order->first + 1) % FLASH_ORDER_WISHES;
	order->count = taken ? order->count - 1 : 0;
	spin_unlock(&order->lock);
	return taken;
}

static void order_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, order.work);
	unsigned int nofs = memalloc_nofs_save();
	struct stretch *stretch = alloc_stretch(pool);
	struct flash_logical wish;

	while (take_wish(&pool->order, stretch && await_space(pool), &wish)) {
		if (find_blocks(stretch, wish) && read_blocks(stretch) && may_order(pool))
			move_blocks(stretch);
		cond_resched();
	}
	free_stretch(stretch);
	memalloc_nofs_restore(nofs);
}

void flash_order_soon(struct flash_pool *pool, u64 range, u64 block)
{
	struct flash_order *order = &pool->order;

	if (range >= FLASH_RANGE_LIMIT || block >= FLASH_RANGE_BLOCKS || !may_order(pool))
		return;
	spin_lock(&order->lock);
	if (order->running && order->count < FLASH_ORDER_WISHES) {
		order->wishes[(order->first + order->count++) % FLASH_ORDER_WISHES] =
			(struct flash_logical){ range, round_down(block, FLASH_STRETCH_BLOCKS) };
		queue_work(pool->queues[FLASH_QUEUE_ORDER], &order->work);
	}
	spin_unlock(&order->lock);
}

static void set_running(struct flash_order *order, bool running)
{
	spin_lock(&order->lock);
	WRITE_ONCE(order->running, running);
	order->count = 0;
	spin_unlock(&order->lock);
}

void flash_order_start(struct flash_pool *pool)
{
	set_running(&pool->order, true);
}

/* Drops all wishes, and waits for the stretch that is being moved. */
void flash_order_stop(struct flash_pool *pool)
{
	set_running(&pool->order, false);
	wake_up_all(&pool->space_wait);
	cancel_work_sync(&pool->order.work);
}

void flash_order_init(struct flash_pool *pool)
{
	spin_lock_init(&pool->order.lock);
	INIT_WORK(&pool->order.work, order_work);
}
