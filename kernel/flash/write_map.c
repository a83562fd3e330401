// SPDX-License-Identifier: GPL-2.0-only
/* The end of a write: entering its blocks in the map, once the drives have them. */
#include "pool.h"

#define RUN_BLOCKS	32U
#define AHEAD_BLOCKS	32U

/* How many blocks from @first on are adjacent in both ways, within one segment and one summary. */
static u32 run_length(const struct flash_write *write, u32 first)
{
	const struct flash_write_block *blocks = write->blocks + first;
	u32 unit = min_t(u32, write->pool->limits.segment_blocks, FLASH_SUMMARY_BLOCKS);
	u32 room = unit - (blocks->address & (unit - 1));
	u32 most = min3(write->count - first, RUN_BLOCKS, room), run = 1;

	while (run < most && blocks[run].block == blocks->block + run &&
	       blocks[run].address == blocks->address + run)
		run++;
	return run;
}

/* Maps some blocks from @first on. Returns how many or an error, and adds the holes to *@added. */
static int map_run(struct flash_write *write, struct flash_txn *txn, u32 first, u32 *added)
{
	const struct flash_write_block *blocks = write->blocks + first;
	struct flash_logical logical = { write->range, blocks->block };
	struct flash_entry old[RUN_BLOCKS], entries[RUN_BLOCKS];
	struct flash_pool *pool = write->pool;
	u64 upper_bits = 0;
	int count;

	if (!flash_map_point_at_dirty(pool, logical))
		flash_map_dirty_ahead(pool, write->range, blocks,
				      min(write->count - first, AHEAD_BLOCKS));
	count = flash_map_prepare_run(pool, &txn->fetch, logical, old, run_length(write, first));
	if (unlikely(count < 0))
		return count;

	for (int i = 0; i < count; i++) {
		/* Blocks that were written together have the same heat. */
		if (!i || (old[i].word ^ old[i - 1].word) & ~FLASH_ENTRY_ADDRESS)
			upper_bits = flash_entry_make(FLASH_MAPPED, 0,
						      flash_heat_after_write(pool, old[i]), 0).word;
		entries[i] = (struct flash_entry){ upper_bits | blocks[i].address, blocks[i].crc };
	}
	flash_change_replace_run(pool, logical, old, entries, count);
	*added += old->word ? 0 : count;
	return count;
}

/* Maps from @first on while the running commit has room, and returns the next block to map. */
static u32 map_some(struct flash_write *write, struct flash_txn *txn, u32 first)
{
	struct flash_pool *pool = write->pool;
	unsigned long unflushed = pool->unflushed;
	u32 at = first, added = 0, paid;

	do {
		int count = map_run(write, txn, at, &added);

		if (unlikely(count < 0)) {
			write->error = count == -EAGAIN ? 0 : -EIO;
			break;
		}
		at += count;
	} while (at < write->count && !flash_txn_is_full(pool));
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

static void put_addresses(const struct flash_write *write)
{
	const struct flash_write_block *block = write->blocks, *end = block + write->count;
	struct flash_pool *pool = write->pool;
	u32 shift = pool->limits.segment_shift;

	while (block < end) {
		const struct flash_write_block *first = block++;

		while (block < end && block->address >> shift == first->address >> shift)
			block++;
		if (first->address)
			flash_segment_put_many(pool, flash_segment_at(pool, first->address),
					       block - first);
	}
}

void flash_write_finish(struct flash_write *write, int error)
{
	struct flash_pool *pool = write->pool;
	u32 mapped = 0;

	write->error = write->error ?: error;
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

	put_addresses(write);
	flash_count(pool, FLASH_COUNT_USER_WRITTEN, mapped);
	flash_unclaim(pool, write->claimed);
	atomic_sub(flash_write_promise(write), &pool->promised);
	if (write->done)
		write->done(write, write->error);
}
