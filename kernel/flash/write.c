// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes. A write chooses a lane for each block, takes physical addresses from the log, and sends
 * the blocks to the drives. Only when those have them does write_map.c enter them in the map.
 */
#include "pool.h"

#define RUN_BLOCKS	64	/* adjacent blocks that share the lane of the first */
#define FORCED_BLOCKS	16

static int look_up(struct flash_pool *pool, struct flash_logical logical, unsigned int flags,
		   struct flash_entry *old)
{
	if (likely(flash_map_peek_one(pool, logical, old)))
		return 0;
	if (flags & FLASH_NOWAIT)
		return -EAGAIN;
	if (flash_map_get(pool, logical, old, 1) < 0 &&
	    flash_map_get_for_write(pool, logical, old) < 0)
		return -EIO;
	return 0;
}

/*
 * Chooses each block's lane from its old entry, and returns a mask of the lanes, or an error. This
 * also brings the leaves into the cache, so that the transaction seldom has to read them.
 */
static long choose_lanes(struct flash_write *write, unsigned int flags,
			 struct flash_lane_share *shares)
{
	struct flash_write_block *block = write->blocks, *end = block + write->count;
	long lanes = 0;

	while (block < end) {
		struct flash_logical logical = { write->range, block->block };
		struct flash_entry old;
		u32 lane, run = 0, most;
		int err;

		if (logical.block >= FLASH_RANGE_BLOCKS)
			return -EINVAL;
		err = look_up(write->pool, logical, flags, &old);
		if (err)
			return err;
		lane = flash_lane_for_write(write->pool, old);
		most = min_t(u64, min_t(u32, end - block, RUN_BLOCKS),
			     FLASH_RANGE_BLOCKS - logical.block);
		do {
			block->lane = lane;
			block++->address = 0;
		} while (++run < most && block->block == logical.block + run);

		if (!(lanes & BIT(lane)))
			shares[lane].wanted = 0;
		shares[lane].wanted += run;
		lanes |= BIT(lane);
	}
	return lanes;
}

/* Gives the blocks the addresses that their lanes have got. Returns the lanes that want more. */
static unsigned long hand_out(struct flash_write *write, unsigned long lanes,
			      struct flash_lane_share *shares)
{
	for (unsigned long left = lanes; left; left &= left - 1) {
		struct flash_lane_share *share = &shares[__ffs(left)];
		u64 address = share->address, end = address + share->given;
		u32 lane = __ffs(left);

		for (struct flash_write_block *block = write->blocks; address < end; block++)
			if (block->lane == lane && !block->address)
				block->address = address++;
		share->wanted -= share->given;
		if (!share->wanted)
			lanes &= ~BIT(lane);
	}
	return lanes;
}

/*
 * Gives each block its physical address. GC cannot free the addresses that a write holds, so only
 * one write at a time may hold some while it waits for more.
 */
static int place(struct flash_write *write, unsigned int flags, unsigned long lanes,
		 struct flash_lane_share *shares)
{
	struct flash_pool *pool = write->pool;
	bool locked = true;
	int err = 0;

	if (flags & FLASH_NOWAIT)
		locked = mutex_trylock(&pool->throttle_lock);
	else
		mutex_lock(&pool->throttle_lock);
	atomic_add(flash_write_promise(write), &pool->promised);
	if (!locked)
		return -EAGAIN;

	if (!(flags & FLASH_NOWAIT))
		flash_throttle_pace(pool, write->count);
	while (lanes && !(err = flash_throttle_wait(pool, flags & FLASH_NOWAIT))) {
		flash_log_allocate_lanes(pool, lanes, shares);
		lanes = hand_out(write, lanes, shares);
	}
	mutex_unlock(&pool->throttle_lock);
	return err;
}

static void finish_work(struct work_struct *work)
{
	flash_write_finish(container_of(work, struct flash_write, work), 0);
}

static void write_put(struct flash_write *write)
{
	if (!atomic_dec_and_test(&write->pending))
		return;
	if (write->waiter) {
		complete(write->waiter);
	} else if (write->flags & FLASH_UNMAPPED) {
		write->written(write);
	} else {
		INIT_WORK(&write->work, finish_work);
		queue_work(write->pool->queues[FLASH_QUEUE_WRITE], &write->work);
	}
}

static void write_end_io(struct bio *bio)
{
	struct flash_write *write = flash_bio_context(bio);
	bool will_retry = write->flags & FLASH_NOWAIT;

	if (unlikely(will_retry ? flash_bio_end_uncounted(bio) : flash_bio_end(bio)))
		WRITE_ONCE(write->error, will_retry ? -EAGAIN : -EIO);
	write_put(write);
}

static bool has_fua(struct flash_pool *pool, u64 address)
{
	unsigned long drives = flash_holders_of(pool, address).sound & flash_writable_drives(pool);
	unsigned long slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (!flash_drive_facts(pool, slot).has_fua)
			return false;
	return true;
}

/*
 * Whether the coming commit would flush for this write alone. If so, forcing the write through the
 * drive's cache saves that flush.
 */
static bool is_worth_forcing(const struct flash_write *write)
{
	struct flash_pool *pool = write->pool;

	return write->count <= FORCED_BLOCKS &&
	       atomic_read(&pool->promised) == flash_write_promise(write) &&
	       !READ_ONCE(pool->unflushed) && !READ_ONCE(pool->meta.dirty_count) &&
	       has_fua(pool, write->blocks->address);
}

static bool write_is_awaited(const struct flash_bios *bios)
{
	struct flash_write *write = bios->context;

	return write->is_awaited(write);
}

static void submit(struct flash_write *write, unsigned long lanes, unsigned int flags)
{
	struct flash_bios bios = {
		.pool = write->pool,
		.opf = REQ_OP_WRITE | REQ_SYNC | REQ_IDLE,
		.cgroup = write->cgroup,
		.is_awaited = flags & FLASH_BACKGROUND ? write_is_awaited : NULL,
		.end_io = write_end_io,
		.context = write,
		.pending = &write->pending,
	};
	struct flash_write_block *block, *end = write->blocks + write->count;
	u32 left = write->count;

	bios.opf |= (write->forced ? REQ_FUA : 0) | (flags & FLASH_NOWAIT ? REQ_NOWAIT : 0);
	for (block = write->blocks; block < end && !write->summed; block++)
		block->crc = flash_page_crc(block->page);
	for (; lanes; lanes &= lanes - 1) {
		u32 lane = __ffs(lanes);

		for (block = write->blocks; block < end; block++)
			if (block->lane == lane &&
			    !flash_bios_add(&bios, block->address, block->page, --left))
				WRITE_ONCE(write->error, -EAGAIN);
	}
	flash_bios_submit(&bios);
}

/* Writing several copies may wait for memory, and writers that are being paced must wait. */
bool flash_may_write_at_once(const struct flash_pool *pool)
{
	return !flash_has_copies(pool) && !flash_space_is_awaited(pool) &&
	       !flash_checkpoint_lags(pool, FLASH_RANK_USER);
}

void flash_write_submit(struct flash_pool *pool, struct flash_write *write, unsigned int flags)
{
	struct flash_lane_share shares[FLASH_LANE_META];
	unsigned int nofs = memalloc_nofs_save();
	DECLARE_COMPLETION_ONSTACK(written);
	long lanes = -EROFS;

	write->pool = pool;
	write->flags = flags;
	write->sequence = 0;
	atomic_set(&write->pending, 1);
	write->waiter = flags & FLASH_WAIT ? &written : NULL;
	if (write->range >= FLASH_RANGE_LIMIT || WARN_ON_ONCE(write->count > FLASH_WRITE_BLOCKS))
		lanes = -EINVAL;
	else if (!READ_ONCE(pool->readonly))
		lanes = choose_lanes(write, flags, shares);

	if (lanes < 0) {
		for (u32 i = 0; i < write->count; i++)
			write->blocks[i].address = 0;
		atomic_add(flash_write_promise(write), &pool->promised);
		write->error = (int)lanes;
	} else {
		write->error = place(write, flags, lanes, shares);
	}
	write->srcu_index = srcu_down_read(&pool->drives.writes);
	__release(&pool->drives.writes);	/* to flash_write_finish() */
	if (!write->error) {
		write->forced = flags & FLASH_COMMIT_NEXT && is_worth_forcing(write);
		submit(write, lanes, flags);
	}
	write_put(write);
	if (flags & FLASH_WAIT) {
		wait_for_completion_io(&written);
		if (!(flags & FLASH_UNMAPPED))
			flash_write_finish(write, 0);
	}
	memalloc_nofs_restore(nofs);
}
