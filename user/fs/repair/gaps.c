// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gaps: the parts of the map where nobody can tell blocks from holes. A repair first turns each new
 * gap into holes. The caller then marks as lost what was data, or has the gap kept if it cannot.
 */
#include "steps.h"

/* Whether an earlier repair has kept the partial leaf that takes @span, and named its file. */
static bool is_settled(struct repair *repair, struct span span)
{
	struct flash_place place;
	bool kept;

	/* New branches may have given the leaf a wider span, in which other files have holes. */
	if (array_find(&repair->unproven, &span, compare_spans) ||
	    flash_map_lock_node(repair->pool, span.low, 0, &place))
		return false;
	kept = flash_leaf_is_kept(place.node->disk) && span.low.range == span.high.range;
	flash_map_unlock_node(repair->pool);
	return kept;
}

/* Advances @span->low to the first block without an entry. Returns whether that is in @span. */
static bool skip_entries(struct flash_pool *pool, struct span *span)
{
	struct flash_entry entry;

	for (; flash_logical_before(span->low, span->high); span->low.block++)
		if (flash_map_get(pool, span->low, &entry, 1) < 0 || !entry.word ||
		    flash_entry_is_unknown(entry))
			return true;
	return false;
}

int close_gaps(struct repair *repair)
{
	struct flash_pool *pool = repair->pool;
	struct flash_gap gap = {};
	int err = 0;

	while (!err && !flash_next_gap(pool, gap.end_range, gap.end_block, &gap)) {
		struct span span = { { gap.first_range, gap.first_block },
				     { gap.end_range, gap.end_block } }, rest = span;

		if (!is_settled(repair, span))
			*array_append(&repair->gaps) = span;
		else if (skip_entries(pool, &rest))
			continue;
		mutex_lock(&pool->txn_lock);
		err = flash_map_close_gaps(pool, span.low);
		mutex_unlock(&pool->txn_lock);
	}
	return err;
}

/* Advances @span->low past entries and unknown blocks. Returns whether @span has a hole there. */
static bool find_hole(struct flash_pool *pool, struct span *span)
{
	while (skip_entries(pool, span)) {
		struct flash_logical end = span->low;

		flash_skip_gap(pool, &end.range, &end.block);
		if (!flash_logical_before(span->low, end))
			return true;
		span->low = end;
	}
	return false;
}

int repair_keep_gap(struct repair *repair, struct span span)
{
	struct flash_pool *pool = repair->pool;
	int err = 0;

	while (!err && find_hole(pool, &span)) {
		struct flash_logical end = span.high;
		struct flash_txn txn;

		if (!repair->finished && pool->map.dirty_count >= pool->limits.dirty_nodes)
			return -EAGAIN;
		err = repair_txn_begin(repair, &txn);
		if (err)
			break;
		pool->super->ro_compat |= cpu_to_le64(FLASH_RO_COMPAT_GAPS);
		err = flash_map_keep_gap(pool, span.low, &end);
		repair_txn_end(repair, &txn);
		span.low = end;
	}
	return err;
}

/* A summary that was never written is not damaged. Only the replay has given it owners. */
static bool is_damaged_summary(struct flash_pool *pool, u64 at)
{
	struct flash_disk_summary summary;

	return flash_block_read(pool, at, virt_to_page(&summary)) ||
	       (summary.header.magic &&
		!flash_block_is_valid(pool, &summary, FLASH_TYPE_SUMMARY, at));
}

/*
 * Reads the summary of the blocks from @first up to @end. Returns false if it lists any block of
 * interest but is damaged.
 */
static bool list_written(struct repair *repair, u64 first, u64 end, logical_array *written)
{
	struct flash_pool *pool = repair->pool;
	struct flash_disk_summary summary;
	size_t before = written->count;

	flash_summary_get(pool, first, &summary);
	for (u64 address = first; address < end; address++) {
		struct flash_owner owner = flash_summary_owner(&summary, address);
		struct span one = span_of_block(owner.logical);

		if (owner.logical.range && !owner.height &&
		    array_find(&repair->unproven, &one, compare_spans))
			*array_append(written) = owner.logical;
	}
	return written->count == before ||
	       !is_damaged_summary(pool, flash_summary_address(pool, first));
}

bool repair_find_written(struct repair *repair, logical_array *written)
{
	bool complete = !repair->has_unlisted;

	for (u32 i = 0; i < repair->pool->member_count; i++) {
		const struct flash_layout *layout = &repair->pool->members[i].layout;

		for (u64 block = layout->first_segment, end; block < layout->blocks; block = end) {
			end = min(round_up(block + 1, FLASH_SUMMARY_BLOCKS), layout->blocks);
			complete &= list_written(repair, flash_address(i, block),
						 flash_address(i, 0) + end, written);
		}
	}
	array_sort(written, compare_starts);
	return complete;
}
