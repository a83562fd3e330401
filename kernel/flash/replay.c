// SPDX-License-Identifier: GPL-2.0-only
/* Recovery: finding where the journal ends, and applying it to the checkpoint's map. */
#include "replay.h"

struct replay {
	struct flash_pool *pool;
	struct flash_journal_survey *survey;
	struct flash_salvage *salvage;
	u64 next_whole;		/* the position that would continue a commit from its start */
};

/* @block is NULL if nothing valid is at @position. */
typedef int visit_fn(struct replay *replay, u64 position, const struct flash_disk_journal *block);

static bool is_valid(const struct flash_pool *pool, const struct flash_disk_journal *block,
		     u64 position)
{
	return le64_to_cpu(block->position) == position &&
	       le32_to_cpu(block->count) <= FLASH_JOURNAL_RECORDS &&
	       flash_block_is_valid(pool, block, FLASH_TYPE_JOURNAL,
				    flash_journal_address(pool, position));
}

static int scan(struct replay *replay, u64 end, visit_fn *visit)
{
	struct flash_pool *pool = replay->pool;
	struct flash_io io;
	int err = 0;

	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	for (u64 first = pool->journal.start; first < end && !err; first += FLASH_SCRATCH_PAGES) {
		u32 count = min_t(u64, end - first, FLASH_SCRATCH_PAGES);
		bool again;

		for (u32 i = 0; i < count; i++)
			flash_io_add(&io, flash_journal_address(pool, first + i),
				     page_address(pool->scratch[i]));
		again = flash_io_wait(&io);
		for (u32 i = 0; i < count && !err; i++) {
			struct flash_disk_journal *block = page_address(pool->scratch[i]);
			u64 position = first + i;

			if (again && flash_block_read(pool, flash_journal_address(pool, position),
						      pool->scratch[i])) {
				if (!(pool->options.flags & FLASH_OPEN_REPAIR))
					return -EIO;
				memset(block, 0, sizeof(*block));
			}
			err = visit(replay, position,
				    is_valid(pool, block, position) ? block : NULL);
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
		survey->gap = min(survey->gap, position);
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
	*survey = (struct flash_journal_survey){ .end = pool->journal.start, .gap = U64_MAX };
	return scan(&(struct replay){ .pool = pool, .survey = survey },
		    pool->journal.start + pool->limits.journal_blocks, note_block);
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
	const char *name = pool->members[0].name;
	struct flash_journal_survey survey;
	int err;

	err = flash_journal_survey(pool, &survey);
	if (err)
		return flash_say(why, err, "%s: the pool's journal cannot be read", name);
	if (survey.has_later) {
		u64 address = flash_journal_address(pool, survey.gap);

		return flash_say(why, -EUCLEAN, "%s: the journal is damaged in block %llu",
				 flash_member_at(pool, address)->name,
				 flash_address_block(address));
	}
	err = flash_journal_apply(pool, survey.end, NULL);
	return err ? flash_say(why, err, "%s: the pool's journal cannot be replayed", name) : 0;
}
