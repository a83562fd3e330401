// SPDX-License-Identifier: GPL-2.0-only
/* Recovery for fsck: choose a checkpoint, mend its map, replay what can be, and count again. */
#include "replay.h"
#include "steps.h"

struct damage_count {
	struct flash_walk walk;
	u64 leaves, branches;
};

static int count_if_damaged(struct flash_walk *walk, const struct flash_place *place)
{
	struct damage_count *count = container_of(walk, struct damage_count, walk);

	if (flash_node_read(walk->pool, place, page_address(walk->pool->scratch[0])))
		++*(place->level ? &count->branches : &count->leaves);
	return 0;
}

static struct damage_count count_damage(struct flash_pool *pool)
{
	struct damage_count count = { { pool, count_if_damaged } };

	flash_walk(&count.walk);
	return count;
}

static bool is_clean(const struct flash_pool *pool)
{
	return le32_to_cpu(pool->super->flags) & FLASH_SUPER_CLEAN;
}

/* Whether the older checkpoint and the journal together hold all that the newer checkpoint does. */
static bool leads_up_to(struct flash_pool *older, const struct flash_pool *newer)
{
	u64 start = newer->journal.start, ring = newer->limits.journal_blocks;
	struct flash_journal_survey survey;

	if (older->generation + 1 != newer->generation)
		return false;
	if (is_clean(older))
		return true;
	if (flash_journal_survey(older, &survey))
		return false;
	/* A mount makes the journal skip a whole ring. */
	if (start - older->journal.start >= ring)
		start -= ring;
	return min(survey.end, survey.gap) >= start;
}

/*
 * Takes the older checkpoint if that loses less. Returns whether the chosen one has damaged nodes.
 */
static bool choose_checkpoint(struct repair *repair)
{
	struct flash_pool *newer = repair->pool, *older;
	struct damage_count now = count_damage(newer), before;
	struct flash_message why;

	if (!now.leaves && !now.branches)
		return false;
	older = flash_pool_assemble(repair->devices, repair->count, &newer->options,
				    newer->generation, &why);
	if (IS_ERR(older))
		return true;
	before = count_damage(older);
	if (before.branches || (before.leaves && before.leaves >= now.leaves) ||
	    !leads_up_to(older, newer)) {
		flash_pool_free(older);
		return true;
	}
	report_repair(newer,
		      "%s: the newest checkpoint is damaged; going on from the one before it",
		      repair->devices[0].name);
	older->fell_back = true;
	flash_pool_free(newer);
	repair->pool = older;
	return before.leaves;
}

/* The pool's count of reserved and lost entries. They have no block, so no summary lists them. */
static u64 count_unmapped(const struct flash_pool *pool)
{
	u64 count = pool->used;

	for (u32 i = 0; i < pool->member_count; i++)
		for (u32 index = 0; index < pool->members[i].layout.segments; index++)
			if (!pool->members[i].segments[index].nodes)
				count -= pool->members[i].segments[index].live;
	return count;
}

static void adopt_recount(struct repair *repair, const struct flash_recount *recount)
{
	struct flash_pool *pool = repair->pool;
	u64 unmapped = count_unmapped(pool);

	pool->used = recount->used;
	pool->map.nodes = recount->nodes;
	for (u32 i = 0; i < pool->member_count; i++) {
		for (u32 index = 0; index < pool->members[i].layout.segments; index++) {
			struct flash_segment *segment = &pool->members[i].segments[index];
			u32 count = recount->live[i][index];

			if (segment->live && !count && !segment->nodes)
				*array_append(&repair->vacated) = segment;
			segment->live = count & ~FLASH_RECOUNT_NODES;
			if (count)
				segment->nodes = count & FLASH_RECOUNT_NODES;
		}
	}
	repair->has_unlisted |= count_unmapped(pool) != unmapped;
	for (u64 copy = 0; copy < FLASH_SUPER_SLOTS; copy++)
		flash_table_dirty_all(pool, copy);
}

/* Returns whether any count was wrong, or an error. */
static int count_again(struct repair *repair)
{
	struct flash_pool *pool = repair->pool;
	struct flash_recount recount;
	int result = flash_recount_take(pool, &recount);

	if (!result)
		result = !!flash_recount_differences(pool, &recount);
	if (result >= 0)
		adopt_recount(repair, &recount);
	flash_recount_free(&recount);
	return result;
}

static void merge_spans(span_array *spans)
{
	size_t kept = 0;

	array_sort(spans, compare_starts);
	array_for_each(span, spans) {
		struct span *last = kept ? &spans->items[kept - 1] : NULL;

		if (!last || flash_logical_before(last->high, span->low))
			spans->items[kept++] = *span;
		else if (flash_logical_before(last->high, span->high))
			last->high = span->high;
	}
	spans->count = kept;
}

/*
 * Without the table, any segment may have been used, and just now. A wear of 0 would say that it
 * never was, and an old stamp that a drive which has dropped out still has its blocks.
 */
static void forget_history(struct flash_pool *pool)
{
	for (u32 i = 0; i < pool->member_count; i++) {
		for (u32 index = 0; index < pool->members[i].layout.segments; index++) {
			struct flash_segment *segment = &pool->members[i].segments[index];

			segment->wear = max(segment->wear, 1U);
			segment->stamp = pool->clock;
		}
	}
}

static int mend_nodes(struct repair *repair, bool has_table)
{
	int result = rebuild_branches(repair, has_table) ? count_again(repair) : 0;

	return result < 0 ? result : give_up_leaves(repair);
}

static void note_lost_changes(struct repair *repair, u64 position, const char *state)
{
	struct flash_spot spot = flash_spot_of(repair->pool,
					       flash_journal_address(repair->pool, position));

	report_repair(repair->pool,
		      "%s: the journal %s in block %llu; the changes that it held are lost",
		      spot.drive->name, state, spot.block);
	repair->uncertain = true;
	*array_append(&repair->gaps) = (struct span){ .high = FLASH_LOGICAL_END };
}

struct replay {
	struct flash_salvage salvage;
	span_array reserved;
};

static void note_if_reserved(struct flash_salvage *salvage, const struct flash_disk_record *record)
{
	u64 range = le64_to_cpu(record->range);

	if (le32_to_cpu(record->type) == FLASH_RECORD_RESERVE)
		*array_append(&container_of(salvage, struct replay, salvage)->reserved) =
			(struct span){ { range, le64_to_cpu(record->block) },
				       { range, le64_to_cpu(record->entry.word) } };
}

/*
 * A reservation's record also covers the blocks that were mapped already. Where their leaf is
 * missing, the replay has taken them for holes and reserved them, so they would read as zeros.
 */
static int lose_reserved_in_gaps(struct repair *repair, struct span span)
{
	int err = 0;

	for (; !err && flash_logical_before(span.low, span.high); span.low.block++) {
		struct span one = span_of_block(span.low);
		struct flash_entry entry;

		if (array_find(&repair->gaps, &one, compare_spans) &&
		    flash_map_get(repair->pool, one.low, &entry, 1) > 0 &&
		    flash_entry_state(entry) == FLASH_RESERVED)
			err = flash_change_set(repair->pool, one.low,
					       flash_entry_make(FLASH_LOST, 0, 0, 0));
	}
	return err;
}

/* Each record stands by itself, so those after a damaged block of the journal still apply. */
static int replay_journal(struct repair *repair, struct replay *replay)
{
	struct flash_pool *pool = repair->pool;
	struct flash_journal_survey survey;
	int err = flash_journal_survey(pool, &survey);

	if (err)
		return err;
	repair->journal_cut = !survey.has_later && survey.gap != U64_MAX &&
			      (may_be_stale(pool) ||
			       grafts_have_lost(repair, flash_journal_address(pool, survey.gap)));

	mutex_lock(&pool->txn_lock);
	err = flash_journal_apply(pool, repair->journal_cut ? survey.gap : survey.end,
				  &replay->salvage);
	if (repair->gaps.count)
		array_for_each(span, &replay->reserved)
			err = err ?: lose_reserved_in_gaps(repair, *span);
	mutex_unlock(&pool->txn_lock);
	if (replay->salvage.refused != U64_MAX)
		note_lost_changes(repair, replay->salvage.refused, "is damaged");
	else if (repair->journal_cut || survey.in_doubt)
		note_lost_changes(repair, survey.gap, "may have gone on");
	return err;
}

static int mend(struct repair *repair, struct replay *replay, struct flash_message *why)
{
	bool bad_nodes = choose_checkpoint(repair), has_table;
	struct flash_pool *pool = repair->pool;
	const char *name = pool->name;
	int result = 0;

	/* If a mount has given up a leaf, GC may have reused the blocks that it mapped. */
	repair->has_unlisted = pool->has_losses;
	flash_check_supers(pool, pool->options.report, pool->options.context, true);
	has_table = !flash_table_read(pool, why);
	if (!has_table) {
		report_repair(pool, "%s", why->text);
		forget_history(pool);
		/* Find the segments that hold nodes, or the next checkpoint would reuse them. */
		result = count_again(repair);
	}
	if (result >= 0 && bad_nodes)
		result = mend_nodes(repair, has_table);
	if (result >= 0 && !is_clean(pool)) {
		result = replay_journal(repair, replay);
		if (result)
			return flash_say(why, result, "%s: the pool's journal cannot be replayed",
					 name);
	}
	/* If changes are lost, reused segments would make a member look like an old copy. */
	if (result >= 0 && !repair->uncertain && flash_evidence_check(pool, why))
		return -ESTALE;
	if (result >= 0)
		result = close_gaps(repair) ?: count_again(repair);
	if (result < 0)
		return flash_say(why, result, "%s: cannot repair the map (error %d)", name, result);
	if (repair->gaps.count && !bad_nodes && !repair->uncertain)
		report_repair(pool, "%s: a mount has given up a part of the map", name);
	else if (result && has_table && !bad_nodes && !repair->uncertain)
		report_repair(pool, "%s: the counts of blocks disagree with the map", name);
	return 0;
}

int repair_open(struct repair *repair, const struct flash_device *devices, unsigned int count,
		const struct flash_open_options *given, struct flash_message *why)
{
	struct replay replay = { { U64_MAX, note_if_reserved } };
	struct flash_open_options options = *given;
	struct flash_pool *pool;
	int err;

	*repair = (struct repair){ .count = count };
	if (!count || count > FLASH_DRIVE_SLOTS)
		return flash_say(why, -EINVAL, "a pool has 1 to %u devices", FLASH_MAX_DRIVES);
	memcpy(repair->devices, devices, count * sizeof(*devices));
	err = grafts_attach(repair, why);
	if (err)
		return err;

	options.flags |= FLASH_OPEN_REPAIR;
	pool = flash_pool_assemble(repair->devices, count, &options, U64_MAX, why);
	if (IS_ERR(pool))
		return (int)PTR_ERR(pool);
	repair->pool = pool;
	err = grafts_check_nodes(repair, why) ?: mend(repair, &replay, why);
	err = err ?: grafts_check_blocks(repair, why);
	if (!err) {
		merge_spans(&repair->gaps);
		array_for_each(gap, &repair->gaps)
			*array_append(&repair->unproven) = *gap;
		merge_spans(&repair->unproven);
		merge_spans(&replay.reserved);
		collect_doubts(repair, &replay.reserved);
	}
	repair->reserved = replay.reserved;
	return err;
}

int repair_close(struct repair *repair)
{
	int err = repair->pool ? flash_close(repair->pool) : 0;

	array_for_each(graft, &repair->grafts)
		free(*graft);
	free(repair->grafts.items);
	free(repair->doubtful_leaves.items);
	free(repair->vacated.items);
	free(repair->doubts.items);
	free(repair->gaps.items);
	free(repair->unproven.items);
	free(repair->reserved.items);
	*repair = (struct repair){};
	return err;
}
