/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opening a pool whose superblocks, segment table, map or journal are damaged. This folder mends
 * what belongs to the flash controller, and knows nothing of files. It picks the better checkpoint,
 * builds lost branches again from the leaves, replays what is left of the journal, and recounts. It
 * then tells its caller, check/, where entries may be missing (gaps) or stale (doubts).
 *
 * repair_open() does that in memory and writes nothing. repair_finish() makes all of it durable
 * with one checkpoint, after which the damage can no longer be seen. So the caller records its
 * losses in the map between the two calls, and an interruption keeps either the damage or the
 * record.
 */
#ifndef CONTIGFS_REPAIR_H
#define CONTIGFS_REPAIR_H

#include "array.h"
#include "pool.h"

/* The logical addresses from @low up to @high. */
struct span {
	struct flash_logical low, high;
};

typedef ARRAY_OF(struct span) span_array;

/* Entries of one range, from a leaf that could be proved neither live nor stale. */
struct doubt {
	struct span span;
	bool contested;		/* the journal reserves blocks here, which stale entries hide */
};

struct graft;

struct repair {
	struct flash_pool *pool;
	span_array gaps;		/* where entries may be missing; sorted and disjoint */
	span_array unproven;		/* the same, and all that lay below a damaged branch */
	span_array reserved;		/* by the journal; sorted and disjoint */
	bool uncertain;			/* recent changes may be lost, in any range */

	ARRAY_OF(struct doubt) doubts;	/* sorted */

	/* Private. */
	struct flash_device devices[FLASH_DRIVE_SLOTS];
	unsigned int count;

	ARRAY_OF(struct graft *) grafts;
	ARRAY_OF(struct flash_place) doubtful_leaves;
	ARRAY_OF(struct flash_segment *) vacated;	/* only missing entries led into these */
	bool journal_cut;		/* its continuation may have been lost with a member */
	bool has_unlisted;		/* the map has lost entries that no summary lists */
	bool finished;
};

typedef ARRAY_OF(struct flash_logical) logical_array;

/* Tells @options->report what it mends. Call repair_close() even if this fails. */
int repair_open(struct repair *repair, const struct flash_device *devices, unsigned int count,
		const struct flash_open_options *options, struct flash_message *why);

/*
 * Appends the blocks in @repair->unproven that the summaries list as once written, and sorts them.
 * Some may have been trimmed since. Returns false if there is reason to think that some are absent.
 */
bool repair_find_written(struct repair *repair, logical_array *written);
/*
 * Makes the holes in @span, which lies in one range, unknown. Only a checkpoint makes that durable.
 * Before repair_finish(), it stops with -EAGAIN when the first checkpoint has no room for more.
 */
int repair_keep_gap(struct repair *repair, struct span span);

/* As flash_txn_begin() and flash_txn_end(), but they also work before repair_finish(). */
int repair_txn_begin(struct repair *repair, struct flash_txn *txn);
void repair_txn_end(struct repair *repair, struct flash_txn *txn);

/* Writes the repairs with one checkpoint, and leaves the pool writable. */
int repair_finish(struct repair *repair, struct flash_message *why);
/*
 * Undoes flash_mark_losses(), once the caller has removed its own marks. If no gap is left, it also
 * clears the feature bit that repair_keep_gap() has set.
 */
void repair_unmark_losses(struct repair *repair);
/* Closes the pool. Without repair_finish(), nothing has been written. */
int repair_close(struct repair *repair);

static inline int compare_logical(struct flash_logical a, struct flash_logical b)
{
	return flash_logical_before(b, a) - flash_logical_before(a, b);
}

/* For items that are, or start with, a logical address. */
static inline int compare_starts(const void *left, const void *right)
{
	return compare_logical(*(const struct flash_logical *)left,
			       *(const struct flash_logical *)right);
}

/* For items that start with a span. Spans that overlap compare as equal. */
static inline int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return !flash_logical_before(a->low, b->high) - !flash_logical_before(b->low, a->high);
}

static inline struct span span_of_block(struct flash_logical logical)
{
	return (struct span){ logical, { logical.range, logical.block + 1 } };
}

#endif /* CONTIGFS_REPAIR_H */
