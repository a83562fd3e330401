// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes. A write chooses a lane for each block, takes physical addresses from the log, and sends
 * the blocks to the drives. Only when those have them does it enter them in the map.
 */
#include "pool.h"

#define RUN_BLOCKS	64	/* adjacent blocks that share the lane of the first */
#define FORCED_BLOCKS	16

/*
 * How many blocks of metadata this write may cause, for which free segments are held back until it
 * ends. One is the block with the file's inode. The rest are for the nodes that a sparse map would
 * gain, each with the room that flash_node_budget() sets aside for a node.
 */
static int promise(const struct flash_write *write)
{
	return 2 + (int)write->count / 8;
}

/*
 * Chooses each block's lane from its old entry, and returns a mask of the lanes, or an error. This
 * also brings the leaves into the cache, so that the transaction seldom has to read them.
 */
static long choose_lanes(struct flash_pool *pool, struct flash_write *write)
{
	unsigned int lane = 0, run = 0;
	long lanes = 0;

	for (u32 i = 0; i < write->count; i++) {
		struct flash_write_block *block = &write->blocks[i];

		block->address = 0;
		if (block->block >= FLASH_RANGE_BLOCKS)
			return -EINVAL;
		if (!i || block->block != block[-1].block + 1 || ++run == RUN_BLOCKS) {
			struct flash_logical logical = { write->range, block->block };
			struct flash_entry old;

			if (unlikely(flash_map_get(pool, logical, &old, 1) < 0) &&
			    flash_map_get_for_write(pool, logical, &old) < 0)
				return -EIO;
			lane = flash_lane_for_write(pool, old);
			lanes |= BIT(lane);
			run = 0;
		}
		block->lane = lane;
	}
	return lanes;
}

static int place_lane(struct flash_pool *pool, struct flash_write *write, unsigned int lane)
{
	u32 wanted = 0, allocated = 0;
	u64 address = 0;

	for (u32 i = 0; i < write->count; i++)
		wanted += write->blocks[i].lane == lane;

	for (struct flash_write_block *block = write->blocks; wanted; block++) {
		if (block->lane != lane)
			continue;
		while (!allocated) {
			int err = flash_throttle_wait(pool, 0);

			if (err)
				return err;
			allocated = flash_log_allocate(pool, lane, FLASH_RANK_USER, wanted,
						       &address);
		}
		block->address = address++;
		allocated--;
		wanted--;
	}
	return 0;
}

/*
 * Gives each block its physical address. GC cannot free the addresses that a write holds, so only
 * one write at a time may hold some while it waits for more.
 */
static int place(struct flash_pool *pool, struct flash_write *write, unsigned long lanes)
{
	unsigned long lane;
	int err = 0;

	mutex_lock(&pool->throttle_lock);
	atomic_add(promise(write), &pool->promised);
	flash_throttle_pace(pool, write->count);
	for_each_set_bit(lane, &lanes, FLASH_LANES)
		err = err ?: place_lane(pool, write, lane);
	mutex_unlock(&pool->throttle_lock);
	return err;
}

/* Maps from @first on while the running commit has room, and returns the next block to map. */
static u32 map_some(struct flash_write *write, struct flash_txn *txn, u32 first)
{
	struct flash_pool *pool = write->pool;
	unsigned long unflushed = pool->unflushed;
	u32 at = first, added = 0, paid;

	do {
		struct flash_write_block *block = &write->blocks[at];
		struct flash_logical logical = { write->range, block->block };
		struct flash_entry old;
		int err = flash_map_prepare(pool, &txn->fetch, logical, &old);

		if (unlikely(err)) {
			write->error = err == -EAGAIN ? 0 : -EIO;
			break;
		}
		flash_change_replace(pool, logical, old,
				     flash_entry_make(FLASH_MAPPED, block->address,
						      flash_heat_after_write(pool, old),
						      block->crc));
		added += !old.word;
	} while (++at < write->count && !flash_txn_is_full(pool));
	if (write->forced)
		WRITE_ONCE(pool->unflushed, unflushed);

	paid = min(added, write->claimed);
	write->claimed -= paid;
	if (added > paid)
		atomic64_add(added - paid, &pool->taken);
	WRITE_ONCE(pool->clock, pool->clock + at - first);
	write->sequence = txn->sequence;
	if (write->mapped && at > first)
		write->mapped(write, txn, first, at - first, added);
	return at;
}

static void finish(struct flash_write *write)
{
	struct flash_pool *pool = write->pool;
	u32 mapped = 0;

	while (mapped < write->count && !write->error) {
		struct flash_txn txn;

		write->error = flash_txn_enter(pool, &txn);
		if (write->error)
			break;
		mapped = map_some(write, &txn, mapped);
		flash_txn_end(&txn);
	}
	__acquire(&pool->drives.writes);
	srcu_up_read(&pool->drives.writes, write->srcu_index);

	for (u32 i = 0; i < write->count; i++)
		if (write->blocks[i].address)
			flash_log_put(pool, write->blocks[i].address);
	flash_count(pool, FLASH_COUNT_USER_WRITTEN, mapped);
	flash_unclaim(pool, write->claimed);
	atomic_sub(promise(write), &pool->promised);
	if (write->done)
		write->done(write, write->error);
}

static void finish_work(struct work_struct *work)
{
	finish(container_of(work, struct flash_write, work));
}

static void write_put(struct flash_write *write)
{
	if (!atomic_dec_and_test(&write->pending))
		return;
	if (write->waiter) {
		complete(write->waiter);
	} else {
		INIT_WORK(&write->work, finish_work);
		queue_work(write->pool->queues[FLASH_QUEUE_WRITE], &write->work);
	}
}

static void write_end_io(struct bio *bio)
{
	struct flash_write *write = flash_bio_context(bio);

	if (unlikely(flash_bio_end(bio)))
		WRITE_ONCE(write->error, -EIO);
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

	return write->count <= FORCED_BLOCKS && atomic_read(&pool->promised) == promise(write) &&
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
	u32 left = write->count;
	unsigned long lane;

	if (write->forced)
		bios.opf |= REQ_FUA;
	for_each_set_bit(lane, &lanes, FLASH_LANES) {
		for (u32 i = 0; i < write->count; i++) {
			struct flash_write_block *block = &write->blocks[i];

			if (block->lane != lane)
				continue;
			if (!write->summed)
				block->crc = flash_page_crc(block->page);
			flash_bios_add(&bios, block->address, block->page, --left);
		}
	}
	flash_bios_submit(&bios);
}

void flash_write_submit(struct flash_pool *pool, struct flash_write *write, unsigned int flags)
{
	unsigned int nofs = memalloc_nofs_save();
	DECLARE_COMPLETION_ONSTACK(written);
	long lanes = -EROFS;

	write->pool = pool;
	write->sequence = 0;
	atomic_set(&write->pending, 1);
	write->waiter = flags & FLASH_WAIT ? &written : NULL;
	if (write->range >= FLASH_RANGE_LIMIT || WARN_ON_ONCE(write->count > FLASH_WRITE_BLOCKS))
		lanes = -EINVAL;
	else if (!READ_ONCE(pool->readonly))
		lanes = choose_lanes(pool, write);

	if (lanes < 0) {
		for (u32 i = 0; i < write->count; i++)
			write->blocks[i].address = 0;
		atomic_add(promise(write), &pool->promised);
		write->error = (int)lanes;
	} else {
		write->error = place(pool, write, lanes);
	}
	write->srcu_index = srcu_down_read(&pool->drives.writes);
	__release(&pool->drives.writes);	/* to finish() */
	if (!write->error) {
		write->forced = flags & FLASH_COMMIT_NEXT && is_worth_forcing(write);
		submit(write, lanes, flags);
	}
	write_put(write);
	if (flags & FLASH_WAIT) {
		wait_for_completion_io(&written);
		finish(write);
	}
	memalloc_nofs_restore(nofs);
}
