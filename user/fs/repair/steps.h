/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of repair_open(). */
#ifndef CONTIGFS_REPAIR_STEPS_H
#define CONTIGFS_REPAIR_STEPS_H

#include "repair.h"

#define report_repair(pool, ...) \
	flash_report((pool)->options.report, (pool)->options.context, \
		     &(struct flash_problem){ .repaired = true }, __VA_ARGS__)

static inline bool may_be_stale(const struct flash_pool *pool)
{
	return pool->options.flags & FLASH_OPEN_ACCEPT_STALE && pool->member_count > 1;
}

/* remains.c: what is left of damaged nodes. */

/* Reads a node, sound or not. Returns its count, or 0 if it is not the one that @place leads to. */
u32 read_damaged_node(struct flash_pool *pool, const struct flash_place *place,
		      struct flash_disk_node *node);
/* Before the replay: replaces each damaged leaf by a partial one. */
int give_up_leaves(struct repair *repair);

/* gaps.c */

/* After the replay: makes holes of newly unknown blocks, and adds them to @repair->gaps. */
int close_gaps(struct repair *repair);

/* graft.c: a graft is a device that lends superblocks to a member that has lost both. */

/* Puts a graft in the place of each of @repair->devices that has no superblock. */
int grafts_attach(struct repair *repair, struct flash_message *why);
/* Both refuse a device that lacks a node, or a block, that the map places on it. */
int grafts_check_nodes(struct repair *repair, struct flash_message *why);
int grafts_check_blocks(struct repair *repair, struct flash_message *why);
/* Whether @address lies in the part of a graft that is not known to have survived. */
bool grafts_have_lost(const struct repair *repair, u64 address);
/* Writes the lent superblocks to the devices. */
int grafts_take_root(struct repair *repair);

/* branches.c, leaves.c, history.c and verdict.c: building the map's branches from its leaves. */

enum verdict {
	LEAF_DOUBTFUL,
	LEAF_LIVE,
	LEAF_STALE,
};

/* A leaf that was found in the log, and that no sound branch leads to. It may be stale. */
struct loose_leaf {
	struct span span;	/* from its first logical address to its last */
	u64 address;
	u64 generation;
	u32 crc;
	bool opened_segment;	/* its checkpoint opened the segment that it is in */
	bool vouched;		/* what is left of its parent leads to it */
	bool outdated;		/* history shows that it has been changed or emptied */
	enum verdict verdict;
};

struct damaged_branch {
	struct span span;
	struct flash_place place;
};

struct leaf_search {
	struct flash_pool *pool;
	bool has_table;				/* the segment table is sound */

	ARRAY_OF(struct damaged_branch) branches;	/* sorted */
	ARRAY_OF(struct loose_leaf) leaves;	/* sorted and disjoint, once they are found */
	ARRAY_OF(u64) parents;			/* the addresses of all sound nodes above leaves */
	logical_array suspects;			/* where damaged leaves start, live or not */
	bool incomplete;			/* some live leaf is not among them */
};

static inline struct flash_place place_of_leaf(const struct loose_leaf *leaf)
{
	return (struct flash_place){
		.address = leaf->address,
		.crc = leaf->crc,
		.low = leaf->span.low,
		.high = leaf->span.high,
	};
}

/* Returns how many branches were damaged. The caller counts the segments again. */
int rebuild_branches(struct repair *repair, bool has_table);
void find_loose_leaves(struct leaf_search *search);
void consult_history(struct leaf_search *search);
void judge_loose_leaves(struct leaf_search *search);
/* After the replay, which has @reserved these spans: fills in @repair->doubts. */
void collect_doubts(struct repair *repair, const span_array *reserved);

#endif /* CONTIGFS_REPAIR_STEPS_H */
