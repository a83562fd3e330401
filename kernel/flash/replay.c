// SPDX-License-Identifier: GPL-2.0-only
/* Recovery: finding where the journal ends, and applying it to the checkpoint's map. */
#include "replay.h"

struct replay {
	struct flash_pool *pool;
	struct flash_journal_survey *survey;
	struct flash_salvage *salvage;
	bool in_doubt;		/* about the position that is being visited */
	u64 next_whole;		/* the position that would continue a commit from its start */
};

/* @block is NULL if nothing valid is at @position. */
typedef int visit_fn(struct replay *replay, u64 position, const struct flash_disk_journal *block);

static void seek_positions(struct flash_pool *pool, struct flash_io *io, u64 first, u32 count,
			   bool all_copies)
{
	for (u32 i = 0; i < count; i++)
		pool->sought[i] = (struct flash_sought){
			.address = flash_journal_address(pool, first + i),
			.page = pool->scratch[i],
			.spare = all_copies ? pool->scratch[count + i] : NULL,
			.type = FLASH_TYPE_JOURNAL,
			.expected = first + i,
		};
	flash_seek(io, pool->sought, count);
}

/*
 * Whether a block that was not found may have been acknowledged. It was not, if any copy shows that
 * it never arrived there. If all copies can be read and are wrong, they were torn together.
 */
static bool is_in_doubt(const struct flash_sought *sought)
{
	return sought->error == -EIO || (sought->error && sought->unread && !sought->never_arrived);
}

static int scan(struct replay *replay, u64 end, visit_fn *visit)
{
	struct flash_pool *pool = replay->pool;
	struct flash_io io;
	int err = 0;

	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	for (u64 first = pool->journal.start; first < end && !err; first += FLASH_SCRATCH_PAGES) {
		u32 count = min_t(u64, end - first, FLASH_SCRATCH_PAGES);

		seek_positions(pool, &io, first, count, false);
		for (u32 i = 0; i < count && !err; i++) {
			const struct flash_disk_journal *block = page_address(pool->scratch[i]);

			if (pool->sought[i].error == -EIO &&
			    !(pool->options.flags & FLASH_OPEN_REPAIR))
				return -EIO;
			if (pool->sought[i].error ||
			    le32_to_cpu(block->count) > FLASH_JOURNAL_RECORDS)
				block = NULL;
			replay->in_doubt = is_in_doubt(&pool->sought[i]);
			err = visit(replay, first + i, block);
		}
	}
	return err;
}

/*
 * Notes what is at @position. A commit is started only once the one before it is durable. So if a
 * missing block has the start of a commit after it, it is damage and not a torn last write.
 */
static int note_block(struct replay *replay, u64 position, const struct flash_disk_journal *block)
{
	struct flash_journal_survey *survey = replay->survey;
	u64 start;

	if (!block) {
		if (position < survey->gap) {
			survey->gap = position;
			survey->in_doubt = replay->in_doubt;
		}
		return 0;
	}
	start = min(le64_to_cpu(block->commit_start), position);
	if (start > survey->gap) {
		survey->has_later = true;
		survey->end = max(survey->end, start);
	}
	if (position == start || position == replay->next_whole)
		replay->next_whole = position + 1;
	if (replay->next_whole == position + 1 && le64_to_cpu(block->commit_end) == position + 1 &&
	    (position < survey->gap || survey->has_later))
		survey->end = position + 1;
	return 0;
}

int flash_journal_survey(struct flash_pool *pool, struct flash_journal_survey *survey)
{
	int err;

	*survey = (struct flash_journal_survey){ .end = pool->journal.start, .gap = U64_MAX };
	err = scan(&(struct replay){ .pool = pool, .survey = survey },
		   pool->journal.start + pool->limits.journal_blocks, note_block);
	if (le32_to_cpu(pool->super->flags) & FLASH_SUPER_CLEAN)
		survey->in_doubt = false;
	return err;
}

static int apply_set(struct flash_pool *pool, struct flash_logical logical,
		     struct flash_entry entry)
{
	int err;

	if (!flash_entry_is_valid(pool, entry))
		return -EUCLEAN;
	err = flash_change_set(pool, logical, entry);
	if (!err)
		flash_evidence_note(pool, logical, entry);
	return err;
}

static int apply_record(struct flash_pool *pool, const struct flash_disk_record *record)
{
	struct flash_logical logical = { le64_to_cpu(record->range), le64_to_cpu(record->block) };
	struct flash_entry entry = flash_entry_load(&record->entry);
	u32 type = le32_to_cpu(record->type);
	u64 end = entry.word, count = 0;
	int err = 0;

	if (logical.range >= FLASH_RANGE_LIMIT || logical.block >= FLASH_RANGE_BLOCKS)
		return -EUCLEAN;
	if (type == FLASH_RECORD_SET)
		return apply_set(pool, logical, entry);
	if (end > FLASH_RANGE_BLOCKS)
		return -EUCLEAN;
	if (type == FLASH_RECORD_TRIM) {
		while (!err && logical.block < end)
			err = flash_change_trim(pool, NULL, logical.range, &logical.block, end,
						&count);
		return err;
	}
	if (type != FLASH_RECORD_RESERVE || end - logical.block > FLASH_STEP_BLOCKS)
		return -EUCLEAN;
	while (!err && logical.block < end)
		err = flash_change_reserve(pool, NULL, logical.range, &logical.block, end, &count,
					   false);
	return err;
}

static int refuse(struct replay *replay, u64 position, int error)
{
	if (!replay->salvage)
		return error;
	replay->salvage->refused = min(replay->salvage->refused, position);
	return 0;
}

static int apply(struct replay *replay, u64 position, const struct flash_disk_journal *block)
{
	struct flash_pool *pool = replay->pool;

	if (!block)
		return refuse(replay, position, -EIO);
	pool->clock = le64_to_cpu(block->clock);
	for (u32 i = 0; i < le32_to_cpu(block->count); i++) {
		int err = apply_record(pool, &block->records[i]);

		if (err && refuse(replay, position, err))
			return err;
		if (!err && replay->salvage)
			replay->salvage->applied(replay->salvage, &block->records[i]);
		/* Only a crafted journal comes near this, even from the older checkpoint. */
		if (pool->map.touched > 8 * pool->limits.dirty_nodes + SZ_1K ||
		    pool->summaries.count > 8 * pool->limits.dirty_summaries + SZ_1K)
			return -EUCLEAN;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

int flash_journal_apply(struct flash_pool *pool, u64 end, struct flash_salvage *salvage)
{
	int err = scan(&(struct replay){ .pool = pool, .salvage = salvage }, end, apply);

	pool->journal.head = end;
	return err ?: flash_error(pool);
}

int flash_replay(struct flash_pool *pool, struct flash_message *why)
{
	const char *name = pool->name;
	struct flash_journal_survey survey;
	int err;

	err = flash_journal_survey(pool, &survey);
	if (err)
		return flash_say(why, err, "%s: the pool's journal cannot be read", name);
	if (survey.has_later || survey.in_doubt) {
		struct flash_spot spot = flash_spot_of(pool,
						       flash_journal_address(pool, survey.gap));

		return flash_say(why, -EUCLEAN, "%s: the journal is damaged in block %llu",
				 spot.drive->name, spot.block);
	}
	err = flash_journal_apply(pool, survey.end, NULL);
	return err ? flash_say(why, err, "%s: the pool's journal cannot be replayed", name) : 0;
}

/*
 * Gives every copy of the journal all that was replayed. A crash can leave the last commit on one
 * drive alone. The pool is about to reuse what that commit freed, so it must not be lost with it.
 */
int flash_journal_agree(struct flash_pool *pool)
{
	const u32 batch = FLASH_SCRATCH_PAGES / 2;
	struct flash_io reads, writes;
	int err = 0;

	flash_io_init(&reads, pool, REQ_OP_READ | REQ_META);
	flash_io_init(&writes, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	for (u64 first = pool->journal.start;
	     first < pool->journal.head && flash_has_copies(pool) && !err; first += batch) {
		u32 count = min_t(u64, pool->journal.head - first, batch);

		seek_positions(pool, &reads, first, count, true);
		for (struct flash_sought *sought = pool->sought; sought < pool->sought + count;
		     sought++) {
			if (!flash_sought_can_mend(sought))
				continue;
			flash_io_use_only(&writes, sought->wrong | sought->unread);
			flash_io_add(&writes, sought->address, page_address(sought->page));
		}
		err = flash_io_wait(&writes);
	}
	return err;
}
