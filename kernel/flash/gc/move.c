// SPDX-License-Identifier: GPL-2.0-only
/* Moving a segment's live blocks elsewhere. They keep their checksums, right or wrong. */
#include "../commit.h"
#include "../drive/drive.h"
#include "../log/log.h"
#include "../map/map.h"
#include "../member/member.h"
#include "gc.h"

#define MAX_CREDIT	(2 * FLASH_WRITE_BLOCKS)

static u32 batch_blocks(const struct flash_pool *pool)
{
	return min_t(u32, pool->limits.segment_blocks, FLASH_SUMMARY_BLOCKS);
}

/*
 * Fills the moves with the live blocks of the batch at @first, and returns how many there are. It
 * returns -EIO if a leaf cannot be read, since the segment could not be emptied anyway.
 */
static int find_live(struct flash_collector *gc, const struct flash_segment *victim, u64 first)
{
	struct flash_pool *pool = gc->pool;
	int count = 0;

	flash_summary_get(pool, first, gc->summary);
	for (u64 address = first; address < first + batch_blocks(pool); address++) {
		struct flash_owner owner = flash_summary_owner(gc->summary, address);
		struct flash_move *move = &gc->moves[count];
		int found;

		if (owner.height)
			continue;
		found = flash_map_get(pool, owner.logical, &move->entry, 1);
		if (found < 0) {
			if (flash_gc_give_up(pool, owner.logical, victim->failures) &&
			    !victim->failures)
				return -EIO;
			found = flash_map_get(pool, owner.logical, &move->entry, 1);
		}
		if (found < 0 || flash_entry_address(move->entry) != address)
			continue;
		move->logical = owner.logical;
		move->releases = U64_MAX;	/* the victim is held */
		move->lane = flash_lane_for_move(pool, &move->entry);
		count++;
	}
	return count;
}

/*
 * Damage may be temporary, so at first GC leaves the segment alone. Once it must @insist, a block
 * with a wrong checksum moves as it is, and one that is @unread becomes lost.
 */
static int judge_damage(struct flash_pool *pool, struct flash_move *move, bool insist, bool unread)
{
	u64 address = flash_entry_address(move->entry);

	flash_note_damage(pool, address, move->logical,
			  unread ? "the device cannot read it" : "wrong checksum");
	if (!insist || flash_awaits_copy(pool, address))
		return -EIO;
	if (!unread)
		return 0;
	/* Give the block up only if the rest of its drive can be read. */
	if (!flash_drives_answer(pool, address, move->page)) {
		flash_fail(pool, -EIO, "a member no longer answers");
		return -EIO;
	}
	move->lane = FLASH_LANES;
	return 0;
}

/* A bad copy needs no mending: the move writes all copies anew, from a right one. */
static int read_live(struct flash_collector *gc, u32 count, bool insist)
{
	struct flash_pool *pool = gc->pool;
	struct flash_io io;
	int err = 0;

	for (u32 i = 0; i < count; i++)
		gc->sources[i] = (struct flash_sought){
			.address = flash_entry_address(gc->moves[i].entry),
			.page = gc->moves[i].page,
			.expected = gc->moves[i].entry.crc,
		};
	flash_io_init_for_gc(&io, pool, REQ_OP_READ);
	flash_seek(&io, gc->sources, count);

	for (u32 i = 0; i < count && !err; i++) {
		const struct flash_sought *source = &gc->sources[i];

		gc->moves[i].target = 0;
		flash_sought_count(pool, source);
		if (source->error)
			err = judge_damage(pool, &gc->moves[i], insist, source->error == -EIO);
		else
			flash_mend_count(pool, source->wrong | source->unread);
	}
	return err;
}

/* Returns how many adjacent addresses it got, up to @wanted, or an error. */
static int take_addresses(struct flash_pool *pool, struct flash_io *io, unsigned int lane,
			  u32 wanted, u64 *address)
{
	u32 given = flash_log_allocate(pool, lane, FLASH_RANK_GC, wanted, address);

	if (given)
		return (int)given;
	flash_bios_submit(&io->bios);
	if (flash_commit(pool, flash_commit_request(pool)))
		return -EROFS;
	flash_segments_await_release(pool);
	/*
	 * Crashes in a row can leave less than GC's reserve. GC then borrows from the commits'
	 * reserve, which the victim soon refills.
	 */
	given = flash_log_allocate(pool, lane, FLASH_RANK_GC, wanted, address) ?:
		flash_log_allocate(pool, lane, FLASH_RANK_COMMIT, wanted, address);
	return given ? (int)given : -ENOSPC;
}

/* How many moves from @first on are adjacent blocks for one lane. Striping must not part those. */
static u32 run_length(const struct flash_move *first, const struct flash_move *end)
{
	u32 count = 1;

	while (first + count < end && first[count].lane == first->lane &&
	       first[count].logical.range == first->logical.range &&
	       first[count].logical.block == first->logical.block + count)
		count++;
	return count;
}

static int write_lane(struct flash_io *io, struct flash_move *move, const struct flash_move *end,
		      unsigned int lane)
{
	while (move < end) {
		u64 address;
		int given;

		if (move->lane != lane) {
			move++;
			continue;
		}
		given = take_addresses(io->bios.pool, io, lane, run_length(move, end), &address);
		if (given < 0)
			return given;
		for (; given; given--, move++) {
			move->target = address++;
			flash_io_add(io, move->target, page_address(move->page));
		}
	}
	return 0;
}

static int write_live(struct flash_pool *pool, struct flash_move *moves, u32 count)
{
	struct flash_io io;
	int err = 0;

	flash_io_init_for_gc(&io, pool, REQ_OP_WRITE | REQ_SYNC | REQ_IDLE);
	for (unsigned int lane = 0; lane < FLASH_LANE_NODES && !err; lane++)
		err = write_lane(&io, moves, moves + count, lane);
	return flash_io_wait(&io) ? -EAGAIN : err;
}

/* If its segment has been reused, a newer version of the block may have the same address. */
static bool is_unchanged(struct flash_pool *pool, const struct flash_move *move,
			 struct flash_entry now)
{
	u64 address = flash_entry_address(move->entry);

	return flash_entry_address(now) == address &&
	       READ_ONCE(flash_segment_at(pool, address)->release) <= move->releases;
}

/* Points the map at the copy, unless the block was rewritten or trimmed meanwhile. */
static int remap_one(struct flash_txn *txn, const struct flash_move *move)
{
	struct flash_pool *pool = txn->pool;
	u32 heat = FIELD_GET(FLASH_ENTRY_HEAT, move->entry.word);
	struct flash_entry old;
	int err = flash_map_prepare(pool, &txn->fetch, move->logical, &old);

	if (!err && is_unchanged(pool, move, old))
		flash_change_replace(pool, move->logical, old,
				     flash_entry_make(move->target ? FLASH_MAPPED : FLASH_LOST,
						      move->target, heat, old.crc));
	return err;
}

/* The caller has been in drives.writes since before it wrote the copies. */
int flash_moves_remap(struct flash_pool *pool, const struct flash_move *moves, u32 count)
{
	u32 done = 0;
	int err = 0;

	while (done < count && (!err || err == -EAGAIN)) {
		struct flash_txn txn;

		flash_checkpoint_pace(pool, FLASH_RANK_GC);
		err = flash_txn_enter(pool, &txn);
		if (err)
			break;
		do {
			err = remap_one(&txn, &moves[done]);
		} while (!err && ++done < count && !flash_txn_is_full(pool));
		flash_txn_end(&txn);
	}
	return err;
}

static int move_batch(struct flash_collector *gc, const struct flash_segment *victim, u64 first)
{
	struct flash_pool *pool = gc->pool;
	int count = find_live(gc, victim, first);
	int err = count < 0 ? count : read_live(gc, count, victim->failures);
	int srcu_index;

	if (err)
		return err;
	srcu_index = srcu_read_lock(&pool->drives.writes);
	err = write_live(pool, gc->moves, count) ?: flash_moves_remap(pool, gc->moves, count);
	srcu_read_unlock(&pool->drives.writes, srcu_index);
	for (int i = 0; i < count; i++)
		if (gc->moves[i].target)
			flash_log_put(pool, gc->moves[i].target);
	if (err)
		return err;

	flash_count(pool, FLASH_COUNT_GC_WRITTEN, count);
	/* Writers may take 7/8 of what this frees. The rest builds up free segments again. */
	if (atomic_read(&pool->gc.credit) < MAX_CREDIT)
		atomic_add((int)(batch_blocks(pool) - count) * 7 / 8, &pool->gc.credit);
	wake_up_all(&pool->space_wait);
	return 0;
}

static int move_all(struct flash_collector *gc, struct flash_segment *victim)
{
	struct flash_pool *pool = gc->pool;
	u64 first = flash_segment_address(pool, victim), end = first + pool->limits.segment_blocks;
	int err = 0;

	for (; first < end && READ_ONCE(victim->live) && !err; first += batch_blocks(pool))
		err = move_batch(gc, victim, first);
	return err;
}

/* A trim lowers the count just after it changes the map, so wait for any open transaction. */
static bool still_has_live(struct flash_pool *pool, const struct flash_segment *victim)
{
	bool live;

	mutex_lock(&pool->txn_lock);
	live = victim->live;
	mutex_unlock(&pool->txn_lock);
	return live;
}

/*
 * Empties @victim. If live blocks remain after a pass, the summary may be wrong, so it is rebuilt
 * for a second pass. If some remain even then, the count may be wrong, so it is taken again.
 *
 * Returns -EAGAIN if a write failed and other addresses may do better, and -EINTR if GC is being
 * stopped.
 */
int flash_gc_evacuate(struct flash_collector *gc, struct flash_segment *victim)
{
	struct flash_pool *pool = gc->pool;
	int err = move_all(gc, victim);

	if (err || !still_has_live(pool, victim))
		return err;
	flash_summary_rebuild(pool, victim);
	err = move_all(gc, victim);
	if (err || !still_has_live(pool, victim))
		return err;
	return flash_gc_recount(pool, victim) ?: still_has_live(pool, victim) ? -EUCLEAN : 0;
}

/* All that GC needs is set aside now, since it must work when memory is gone. */
int flash_collector_alloc(struct flash_collector *gc, struct flash_pool *pool)
{
	struct page *page = alloc_page(GFP_KERNEL);

	gc->pool = pool;
	if (!page)
		return -ENOMEM;
	gc->summary = page_address(page);
	gc->moves = kvcalloc(batch_blocks(pool), sizeof(*gc->moves), GFP_KERNEL);
	gc->sources = kvcalloc(batch_blocks(pool), sizeof(*gc->sources), GFP_KERNEL);
	if (!gc->moves || !gc->sources)
		return -ENOMEM;
	for (u32 i = 0; i < batch_blocks(pool); i++) {
		gc->moves[i].page = alloc_page(GFP_KERNEL);
		if (!gc->moves[i].page)
			return -ENOMEM;
	}
	return 0;
}

/* It may have been allocated in part, or not at all. */
void flash_collector_free(struct flash_collector *gc)
{
	for (u32 i = 0; gc->moves && i < batch_blocks(gc->pool) && gc->moves[i].page; i++)
		__free_page(gc->moves[i].page);
	kvfree(gc->moves);
	kvfree(gc->sources);
	if (gc->summary)
		__free_page(virt_to_page(gc->summary));
	gc->moves = NULL;
	gc->sources = NULL;
	gc->summary = NULL;
}
