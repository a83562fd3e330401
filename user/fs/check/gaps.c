// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where the map has lost entries, a file's data has turned into holes, which would read as zeros.
 * So a file that has fewer blocks than its record says gets the first of these that is possible:
 *
 * - lost entries for just the blocks that it had, if the summaries prove which those were;
 * - lost entries for all of its holes in the gap, if the pool has room for them;
 * - a gap that stays. That takes no entries, but version 1.0.0 can then only read the pool.
 */
#include "checker.h"

#define UNKNOWN		U64_MAX
/* Lost entries take space, so at most this many are spent on blocks that may have been holes. */
#define MAX_GUESSES	SZ_256K
#define OVERDRAFT_SHIFT	8

struct gap_survey {
	struct checker *checker;
	u64 guesses_left;
	logical_array written;
	bool has_written;	/* @written is filled on first use, from all summaries */
	bool lists_all;		/* as far as can be told, @written lacks no block */
};

/* Blocks of one file. */
struct run_set {
	span_array runs;
	u64 blocks;
};

static void add_run(struct run_set *set, u64 range, u64 block, u64 end)
{
	struct span *last = set->runs.count ? &set->runs.items[set->runs.count - 1] : NULL;

	if (last && block <= last->high.block) {
		set->blocks += end - last->high.block;
		last->high.block = end;
	} else if (block < end) {
		set->blocks += end - block;
		*array_append(&set->runs) = (struct span){ { range, block }, { range, end } };
	}
}

static void add_holes(struct checker *checker, struct run_set *holes, struct span part)
{
	u64 range = part.low.range, block = part.low.block, end = part.high.block;
	struct flash_extent extent;

	while (block < end) {
		if (!next_extent_before(checker, range, block, end, &extent))
			extent = (struct flash_extent){ .block = end };
		if (block < extent.block)
			add_run(holes, range, block, extent.block);
		block = extent.block + extent.count;
	}
}

/* Steps @part through the pieces of @file in which entries may be missing. Start from zeros. */
static bool next_part(const struct checker *checker, struct span file, struct span *part)
{
	const span_array *unproven = &checker->repair.unproven;
	size_t next;

	file.low.block = part->high.block;
	next = array_lower_bound(unproven, &file, compare_spans);
	if (file.low.block == file.high.block || next == unproven->count ||
	    compare_spans(&unproven->items[next], &file))
		return false;
	*part = unproven->items[next];
	if (flash_logical_before(part->low, file.low))
		part->low = file.low;
	if (flash_logical_before(file.high, part->high))
		part->high = file.high;
	return true;
}

static void find_written(struct gap_survey *survey, const struct run_set *holes,
			 struct run_set *found)
{
	const logical_array *written = &survey->written;

	/* No summary knows what a lost part of the journal held. */
	if (!xchg(&survey->has_written, true) && !survey->checker->uncertain)
		survey->lists_all = repair_find_written(&survey->checker->repair, &survey->written);
	array_for_each(run, &holes->runs)
		for (size_t i = array_lower_bound(written, &run->low, compare_starts);
		     i < written->count && flash_logical_before(written->items[i], run->high); i++)
			add_run(found, run->low.range, written->items[i].block,
				written->items[i].block + 1);
}

static bool has_room(const struct gap_survey *survey, u64 blocks)
{
	const struct flash_pool *pool = survey->checker->pool;
	u64 capacity = pool->limits.capacity;

	return pool->used + blocks <= capacity + (capacity >> OVERDRAFT_SHIFT);
}

static bool may_guess(struct gap_survey *survey, u64 blocks, u64 guesses)
{
	if (guesses > survey->guesses_left || !has_room(survey, blocks))
		return false;
	survey->guesses_left -= guesses;
	return true;
}

static void lose_runs(struct checker *checker, const struct run_set *set)
{
	array_for_each(run, &set->runs)
		lose_blocks(checker, ino_of(run->low.range), run->low.block, run->high.block);
}

/* What does not fit the first checkpoint is left to finish_gaps(), which finds it in the ledger. */
static void keep_gap(struct checker *checker, const struct run_set *holes)
{
	const struct span *first = holes->runs.items, *last = first + holes->runs.count - 1;
	int err;

	lost(checker, (struct loss){ ino_of(first->low.range),
				     first == last ? LOSS_BLOCKS : LOSS_SOME_BLOCKS,
				     first->low.block, last->high.block });
	err = repair_keep_gap(&checker->repair, (struct span){ first->low, last->high });
	if (err == -EAGAIN)
		forbid_readers(checker);
	else
		succeeded(checker, err);
}

static void keep_gaps(struct checker *checker, struct span file)
{
	u64 ino = ino_of(file.low.range);
	struct contigfs_disk_inode disk;

	for (struct span part = {}; !checker->error && next_part(checker, file, &part);) {
		struct run_set holes = {};

		add_holes(checker, &holes, part);
		if (holes.runs.count)
			keep_gap(checker, &holes);
		free(holes.runs.items);
	}
	if (read_record(checker, ino, &disk) && disk.mode) {
		disk.has_gaps = cpu_to_le32(1);
		write_record(checker, ino, &disk);
	}
}

/* Of the @holes of @file, @missing were data. */
static void fill_holes(struct gap_survey *survey, struct span file, const struct run_set *holes,
		       u64 missing)
{
	struct checker *checker = survey->checker;
	u64 sure = missing == UNKNOWN ? 0 : min(missing, holes->blocks);
	struct run_set written = {};

	if (sure < holes->blocks && missing != UNKNOWN)
		find_written(survey, holes, &written);
	/* Summaries also list trimmed blocks, so a larger number proves nothing. */
	if (survey->lists_all && written.blocks == missing)
		lose_runs(checker, &written);
	else if (may_guess(survey, holes->blocks, holes->blocks - sure))
		lose_runs(checker, holes);
	else
		keep_gaps(checker, file);
	free(written.runs.items);
}

/* If a kept leaf went with its branch, the replay has taken its gap for holes and reserved them. */
static void lose_replayed_reservations(struct checker *checker, struct span part)
{
	u64 range = part.low.range, block = part.low.block;
	struct flash_extent extent;

	while (next_extent_before(checker, range, block, part.high.block, &extent)) {
		struct span run;

		block = extent.block + extent.count;
		run = (struct span){ { range, extent.block }, { range, block } };
		if (extent.state == FLASH_RESERVED &&
		    array_find(&checker->repair.reserved, &run, compare_spans))
			lose_blocks(checker, ino_of(range), run.low.block, block);
	}
}

/* The file ends at block @end, and should have @recorded blocks. */
static void account_for_file(struct gap_survey *survey, u64 ino, u64 end, u64 recorded)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino), present;
	struct span file = { { range, 0 }, { range, end } };
	struct checker *checker = survey->checker;
	struct run_set holes = {};

	for (struct span part = {}; next_part(checker, file, &part);) {
		if (recorded == UNKNOWN)
			lose_replayed_reservations(checker, part);
		add_holes(checker, &holes, part);
	}
	present = holes.blocks ? count_blocks(checker, range) : recorded;
	if (present < recorded)
		fill_holes(survey, file, &holes,
			   recorded == UNKNOWN ? UNKNOWN : recorded - present);
	free(holes.runs.items);
}

/* A later pass mends any other flaw in the record, and keeps this size. */
static bool tells_file_size(const struct contigfs_disk_inode *disk)
{
	return S_ISREG(le16_to_cpu(disk->mode)) && !is_lost_record(disk) &&
	       le64_to_cpu(disk->size) <= CONTIGFS_MAX_FILE_SIZE;
}

static u64 recorded_blocks(const struct contigfs_disk_inode *disk)
{
	return disk->has_gaps || contigfs_record_flaw(disk) ? UNKNOWN : le64_to_cpu(disk->blocks);
}

static void account_for_recorded(struct gap_survey *survey)
{
	struct checker *checker = survey->checker;
	struct contigfs_disk_inode_block table;

	for (u64 block = 0; next_block(checker, TABLE_RANGE, &block) && block < TABLE_BLOCKS;
	     block++) {
		if (!read_block(checker, TABLE_RANGE, block, &table))
			continue;
		for (int i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++) {
			const struct contigfs_disk_inode *disk = &table.inodes[i];

			if (tells_file_size(disk))
				account_for_file(survey, block * CONTIGFS_INODES_PER_BLOCK + i + 1,
						 DIV_ROUND_UP(le64_to_cpu(disk->size),
							      CONTIGFS_BLOCK_SIZE),
						 recorded_blocks(disk));
		}
	}
}

/* Files without a record get a new one later, with a size that ends at their last block. */
static void account_for_unrecorded(struct gap_survey *survey)
{
	struct checker *checker = survey->checker;
	struct contigfs_disk_inode disk;

	for (u64 range = contigfs_range(CONTIGFS_KIND_DATA, CONTIGFS_ROOT_INO);
	     next_range(checker, &range) && is_kind(range, CONTIGFS_KIND_DATA); range++) {
		read_record(checker, ino_of(range), &disk);
		if (!tells_file_size(&disk))
			account_for_file(survey, ino_of(range), written_end(checker, range),
					 UNKNOWN);
	}
}

void account_for_gaps(struct checker *checker)
{
	const struct flash_pool *pool = checker->pool;
	const span_array *gaps = &checker->repair.gaps;
	u64 unused = pool->limits.capacity - min(pool->used, pool->limits.capacity);
	struct gap_survey survey = { checker, min_t(u64, unused / 2, MAX_GUESSES) };

	if (checker->repair.uncertain) {
		forbid_writers(checker);
		lost(checker, (struct loss){ .kind = LOSS_CHANGES });
	}
	if (!checker->repair.unproven.count)
		return;
	/* A lost block of the inode table now looks free, though its inodes have names and data. */
	if (gaps->count && gaps->items->low.range < contigfs_range(CONTIGFS_KIND_DATA, 0))
		forbid_writers(checker);
	account_for_recorded(&survey);
	account_for_unrecorded(&survey);
	free(survey.written.items);
}

/* Writers have been kept out since a gap was left unfinished, so its holes are still the same. */
void finish_gaps(struct checker *checker)
{
	bool any = false;

	if (!checker->fs.repairing)
		return;
	array_for_each(loss, &checker->losses) {
		u64 range = contigfs_range(CONTIGFS_KIND_DATA, loss->ino);
		struct span span = { { range, loss->first }, { range, loss->end } };
		struct contigfs_disk_inode disk;

		if ((loss->kind != LOSS_BLOCKS && loss->kind != LOSS_SOME_BLOCKS) ||
		    loss->end > CONTIGFS_RANGE_BLOCKS)
			continue;
		read_record(checker, loss->ino, &disk);
		if (!checker->error && (disk.has_gaps || !tells_file_size(&disk)))
			any = succeeded(checker, repair_keep_gap(&checker->repair, span));
	}
	if (any)
		succeeded(checker, flash_checkpoint(checker->pool, 0));
	allow_readers(checker);
}
