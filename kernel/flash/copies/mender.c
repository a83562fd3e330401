// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a batch of blocks, and writing each to the drives that have it wrong or lack it. A block
 * in the log is added only if the map still leads to it while its segment is held. So it cannot be
 * reused before the batch is done, and any wrong copy is real damage.
 */
#include "../drive/drive.h"
#include "../log/log.h"
#include "../map/map.h"
#include "../member/member.h"
#include "../meta.h"
#include "copies.h"

struct flash_mender *flash_mender_alloc(struct flash_pool *pool)
{
	struct flash_mender *mender = kvzalloc(sizeof(*mender), GFP_KERNEL);

	if (mender)
		mender->pool = pool;
	return mender;
}

static void let_go(struct flash_mender *mender)
{
	for (u32 i = 0; i < mender->count; i++)
		if (mender->mends[i].held)
			flash_segment_put(mender->pool, mender->mends[i].held);
	mender->count = 0;
}

void flash_mender_free(struct flash_mender *mender)
{
	let_go(mender);
	for (u32 i = 0; i < FLASH_MENDER_BLOCKS; i++) {
		if (mender->mends[i].page)
			__free_page(mender->mends[i].page);
		if (mender->mends[i].spare)
			__free_page(mender->mends[i].spare);
	}
	kvfree(mender);
}

/* Makes room for one more block, and gives that its pages. */
static int prepare(struct flash_mender *mender, struct flash_wants wants)
{
	int err = mender->count == FLASH_MENDER_BLOCKS ? flash_mender_run(mender) : 0;
	struct flash_mend *mend = &mender->mends[mender->count];

	if (err)
		return err;
	if (!mend->page)
		mend->page = alloc_page(GFP_NOFS);
	if (!mend->spare && wants.all)
		mend->spare = alloc_page(GFP_NOFS);
	return mend->page && (mend->spare || !wants.all) ? 0 : -ENOMEM;
}

static void append(struct flash_mender *mender, struct flash_sought sought,
		   struct flash_segment *held, struct flash_wants wants)
{
	struct flash_mend *mend = &mender->mends[mender->count];

	sought.liable = flash_reliable_drives(mender->pool, sought.address);
	sought.page = mend->page;
	sought.spare = wants.all ? mend->spare : NULL;
	mend->held = held;
	mend->lacking = wants.lacking;
	mender->sought[mender->count++] = sought;
}

/* For a block outside the log. The caller keeps it from being written until the batch has run. */
int flash_mender_add_own(struct flash_mender *mender, u64 address, enum flash_block_type type,
			 u64 expected, struct flash_wants wants)
{
	struct flash_sought sought = { .address = address, .type = type, .expected = expected };
	int err = prepare(mender, wants);

	if (!err)
		append(mender, sought, NULL, wants);
	return err;
}

/* It leaves out a block that has been rewritten, moved or trimmed since @entry was looked up. */
int flash_mender_add_entry(struct flash_mender *mender, struct flash_logical logical,
			   struct flash_entry entry, struct flash_wants wants)
{
	struct flash_sought sought = { .address = flash_entry_address(entry),
				       .expected = entry.crc };
	struct flash_segment *segment = flash_segment_at(mender->pool, sought.address);
	struct flash_entry now;
	int result = prepare(mender, wants);

	if (result || !flash_segment_hold(mender->pool, segment))
		return result;
	result = flash_map_get(mender->pool, logical, &now, 1);
	if (result > 0 && flash_entry_address(now) == sought.address && now.crc == entry.crc)
		append(mender, sought, segment, wants);
	else
		flash_segment_put(mender->pool, segment);
	return min(result, 0);
}

/* Likewise for a node. One that is dirty or frozen is yet to be written, to all its legs. */
int flash_mender_add_node(struct flash_mender *mender, const struct flash_place *place,
			  struct flash_wants wants)
{
	struct flash_sought sought = {
		.address = place->address, .type = FLASH_TYPE_NODE, .expected = place->crc
	};
	struct flash_segment *segment = flash_segment_at(mender->pool, place->address);
	struct flash_place now;
	int err = prepare(mender, wants);

	if (err || !flash_segment_hold(mender->pool, segment))
		return err;
	err = flash_map_locate(mender->pool, place->low, place->level, &now);
	if (!err && now.address == place->address && now.crc == place->crc && !now.frozen)
		append(mender, sought, segment, wants);
	else
		flash_segment_put(mender->pool, segment);
	return err;
}

static bool is_never_awaited(const struct flash_bios *bios)
{
	return false;
}

static void start_io(const struct flash_mender *mender, struct flash_io *io, blk_opf_t opf)
{
	flash_io_init(io, mender->pool, mender->urgent ? opf | REQ_META : opf);
	if (!mender->urgent)
		io->bios.is_awaited = is_never_awaited;
}

/*
 * A block that no copy has right is lost, and its new copies are as wrong. But if a drive has
 * stopped answering, the block may come back, and then the caller must not go on.
 */
static int accept_loss(struct flash_mender *mender, u32 index)
{
	const struct flash_sought *sought = &mender->sought[index];
	struct flash_holders holders = flash_holders_of(mender->pool, sought->address);

	if (!mender->mends[index].lacking && !holders.parting)
		return 0;
	if (!sought->tried ||
	    (sought->unread && !flash_drives_answer(mender->pool, sought->address, sought->page)))
		return -EIO;
	if (sought->unread || sought->error == -EIO || sought->type == FLASH_TYPE_JOURNAL)
		clear_page(page_address(sought->page));
	return 0;
}

static unsigned long bad_copies(const struct flash_sought *sought)
{
	return sought->error ? 0 : sought->wrong | sought->unread;
}

/* Drive by drive, so that adjacent blocks share bios. */
static int write_copies(struct flash_mender *mender, unsigned long drives, unsigned long mended)
{
	unsigned long slot;
	struct flash_io io;

	if (!flash_may_mend(mender->pool))
		return -EROFS;
	start_io(mender, &io, REQ_OP_WRITE | REQ_SYNC | REQ_IDLE);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		flash_io_use_only(&io, BIT(slot));
		for (u32 i = 0; i < mender->count; i++) {
			const struct flash_sought *sought = &mender->sought[i];

			if ((mender->mends[i].lacking | bad_copies(sought)) & BIT(slot))
				flash_io_add(&io, sought->address, page_address(sought->page));
		}
	}
	return flash_io_wait(&io) ?: flash_flush(mender->pool, mended);
}

static void count_mends(struct flash_mender *mender, bool written)
{
	for (const struct flash_sought *sought = mender->sought;
	     sought < mender->sought + mender->count; sought++) {
		unsigned long bad = bad_copies(sought);
		unsigned long mended = written ? bad & flash_writable_drives(mender->pool) : 0;

		/* A crash can tear a summary, which is only a hint. */
		if (!bad || sought->type == FLASH_TYPE_SUMMARY)
			continue;
		flash_sought_count(mender->pool, sought);
		flash_mend_count(mender->pool, mended);
		mender->tally.mended += hweight_long(mended);
		mender->tally.unmended += hweight_long(bad & ~mended);
	}
}

/* Empties the batch; its results stay in @mender->sought. It fails if a copy still lacks. */
int flash_mender_run(struct flash_mender *mender)
{
	unsigned long lacking = 0, bad = 0;
	struct flash_io io;
	int err = 0;

	flash_meta_await_writes(mender->pool);
	start_io(mender, &io, REQ_OP_READ);
	flash_seek(&io, mender->sought, mender->count);
	for (u32 i = 0; i < mender->count && !err; i++) {
		lacking |= mender->mends[i].lacking;
		bad |= bad_copies(&mender->sought[i]);
		if (mender->sought[i].error)
			err = accept_loss(mender, i);
	}
	if (!err && (lacking | bad)) {
		int srcu_index = srcu_read_lock(&mender->pool->drives.writes);

		err = write_copies(mender, lacking | bad, bad);
		srcu_read_unlock(&mender->pool->drives.writes, srcu_index);
		count_mends(mender, !err);
		err = lacking ? err : 0;
	}
	let_go(mender);
	return err;
}
