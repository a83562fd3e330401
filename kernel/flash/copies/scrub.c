// SPDX-License-Identifier: GPL-2.0-only
/* Checking every copy of every block, and mending the bad ones. */
#include "../commit.h"
#include "../drive/drive.h"
#include "../map/map.h"
#include "../member/member.h"
#include "copies.h"

static const struct flash_wants all_copies = { .all = true };

static void add_tally(struct flash_tally *tally, const struct flash_mender *mender)
{
	tally->mended += mender->tally.mended;
	tally->unmended += mender->tally.unmended;
}

/* Returns whether the block was added to the batch. */
static bool add_block(struct flash_mender *mender, struct flash_logical logical,
		      struct flash_read_block *block)
{
	u32 before = mender->count;
	struct flash_entry entry;

	if (flash_map_get(mender->pool, logical, &entry, 1) < 0 || !flash_entry_address(entry) ||
	    flash_mender_add_entry(mender, logical, entry, all_copies))
		return false;
	block->state = FLASH_MAPPED;
	block->crc = entry.crc;
	return mender->count > before;
}

/* What the mender has not found right gets an ordinary read, which reports why. */
static int scrub_batch(struct flash_mender *mender, struct flash_logical first,
		       struct flash_read_block *blocks, u32 count)
{
	DECLARE_BITMAP(added, FLASH_MENDER_BLOCKS) = {};
	const struct flash_sought *sought = mender->sought;
	int err = 0;

	for (u32 i = 0; i < count; i++)
		if (add_block(mender, flash_logical_at(first.range, first.block + i), &blocks[i]))
			__set_bit(i, added);
	flash_mender_run(mender);

	for (u32 i = 0; i < count; i++) {
		if (test_bit(i, added) && !sought->error) {
			copy_page(page_address(blocks[i].page), page_address(sought->page));
			blocks[i].error = 0;
		} else {
			err = flash_read_sync(mender->pool, first.range, first.block + i,
					      &blocks[i], 1) ?: err;
		}
		sought += test_bit(i, added);
	}
	return err;
}

int flash_scrub(struct flash_pool *pool, u64 range, u64 block, struct flash_read_block *blocks,
		u32 count, struct flash_tally *tally)
{
	struct flash_mender *mender;
	int err = 0;

	if (!flash_has_copies(pool))
		return flash_read_background(pool, range, block, blocks, count);
	mender = flash_mender_alloc(pool);
	if (!mender)
		return -ENOMEM;
	for (u32 done = 0; done < count; done += FLASH_MENDER_BLOCKS) {
		struct flash_logical first = { range, block + done };

		err = scrub_batch(mender, first, blocks + done,
				  min_t(u32, count - done, FLASH_MENDER_BLOCKS)) ?: err;
	}
	add_tally(tally, mender);
	flash_mender_free(mender);
	return err;
}

static struct flash_wants wants_all(struct flash_own_pass *pass, u64 address, u64 written)
{
	return all_copies;
}

static int is_killed(struct flash_own_pass *pass)
{
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static bool is_bad_head(struct flash_pool *pool, u32 slot, u64 block, enum flash_block_type type,
			struct page *page)
{
	u64 address = type == FLASH_TYPE_SUPER ? flash_address(slot, block) : block;

	if (flash_head_read(pool, slot, block, page))
		return true;
	if (flash_block_is_valid(pool, page_address(page), type, address))
		return false;
	atomic64_inc(&pool->drives.slots[slot].checksum_errors);
	return true;
}

static u32 count_bad_heads(struct flash_pool *pool, u32 slot, struct page *page)
{
	u32 bad = 0;

	lockdep_assert_held(&pool->commit_lock);
	for (u32 parity = 0; parity < 2; parity++) {
		bad += is_bad_head(pool, slot, flash_super_address(0, parity), FLASH_TYPE_SUPER,
				   page);
		for (u32 i = 0; i < flash_roster_blocks(flash_roster_head(pool)); i++)
			bad += is_bad_head(pool, slot, flash_roster_block(parity, i),
					   i ? FLASH_TYPE_SLICES : FLASH_TYPE_ROSTER, page);
	}
	return bad;
}

/* Writing the roster and two checkpoints renews all that is at the start of each drive. */
static int mend_heads(struct flash_pool *pool, struct flash_tally *tally)
{
	bool writable = flash_may_mend(pool);
	struct page *page = alloc_page(FLASH_GFP_TXN);
	unsigned int nofs = memalloc_nofs_save();
	unsigned long drives, slot;
	u32 total = 0;
	int err = 0;

	lockdep_assert_held(&pool->state_lock);
	mutex_lock(&pool->commit_lock);
	drives = flash_current_drives(pool);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		u32 bad = count_bad_heads(pool, slot, page);

		atomic64_add(writable ? bad : 0, &pool->drives.slots[slot].mended);
		total += bad;
	}
	if (total && writable)
		err = flash_roster_write(pool);
	mutex_unlock(&pool->commit_lock);
	memalloc_nofs_restore(nofs);
	__free_page(page);

	for (int i = 0; i < FLASH_SUPER_SLOTS && total && writable && !err; i++)
		err = flash_checkpoint(pool, 0);
	*(writable && !err ? &tally->mended : &tally->unmended) += total;
	return err;
}

/* Until its recovery has written, a pool that crashed has copies that differ for good reason. */
static bool is_recovered(const struct flash_pool *pool)
{
	return pool->started || le32_to_cpu(pool->super->flags) & FLASH_SUPER_CLEAN;
}

int flash_check_copies(struct flash_pool *pool, struct flash_tally *tally)
{
	struct flash_own_pass pass = { .wants = wants_all, .interrupted = is_killed };
	bool recovered;
	int err = 0;

	mutex_lock(&pool->state_lock);
	recovered = is_recovered(pool);
	if (recovered && flash_has_roster(pool))
		err = mend_heads(pool, tally);
	mutex_unlock(&pool->state_lock);
	if (err || !flash_has_copies(pool))
		return err;

	pass.mender = flash_mender_alloc(pool);
	if (!pass.mender)
		return -ENOMEM;
	err = recovered ? flash_pass_over_fixed_blocks(&pass) : 0;
	err = err ?: flash_pass_over_nodes(&pass);
	add_tally(tally, pass.mender);
	flash_mender_free(pass.mender);
	/* flash_check() reports a branch that no drive has right. */
	return err == -EUCLEAN || err == -EIO ? 0 : err;
}
