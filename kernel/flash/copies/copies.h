/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeping the right number of copies on the right drives.
 *
 * An administrator states a goal: how many copies to keep, and which drives are leaving. The
 * planner compares that with the placement, and names the next step toward it. The reshaper, a work
 * item, carries the steps out. There are three kinds:
 *
 *  - Legs are added or marked to part. A new leg takes all new writes, and one walk over the map
 *    then copies the older blocks to it. Only after that do the parting legs go.
 *  - The pool shrinks. The segments that it loses are emptied by GC first.
 *  - The pool grows, into space that a member lost earlier or else by a new member.
 *
 * The same walk brings a drive up to date that had dropped out. Only the goal, the placement and
 * the walk's cursor are stored, so after a crash the planner just runs again. A request is refused
 * unless a rehearsal of all its steps succeeds.
 */
#ifndef FLASHNET_FLASH_COPIES_H
#define FLASHNET_FLASH_COPIES_H

#include "../base/base.h"
#include "../member/member.h"

/* edit.c; a plan is a placement that the pool does not use yet */

void flash_plan_copy_current(struct flash_pool *pool, struct flash_placement *plan);
struct flash_slice *flash_plan_insert(struct flash_placement *plan, u64 address, u64 blocks);
struct flash_slice *flash_plan_cut_tail(struct flash_placement *plan, struct flash_slice *slice,
					u64 blocks);
void flash_plan_delete(struct flash_placement *plan, struct flash_slice *slice);
void flash_slice_add_leg(struct flash_slice *slice, struct flash_leg leg);
void flash_plan_merge(struct flash_placement *plan);
bool flash_plan_has_marks(const struct flash_placement *plan);
bool flash_plan_drop_fills(struct flash_placement *plan, unsigned long drives);
void flash_plan_complete(struct flash_placement *plan, unsigned long working);

/* room.c */

struct flash_goal {
	const struct flash_limits *limits;
	u64 sizes[FLASH_DRIVE_SLOTS];	/* 0 for a drive that is leaving */
	unsigned long staying;
	unsigned long working;		/* those that take writes, leaving or not */
	u32 copies;
};

void flash_goal_init(struct flash_pool *pool, struct flash_goal *goal);
u64 flash_smallest_drive(const struct flash_limits *limits);
u64 flash_plan_most(const u64 *sizes, u32 copies, u64 unit);
u64 flash_plan_target(const struct flash_placement *plan, const struct flash_goal *goal, u64 *room);
u64 flash_plan_find_gap(const struct flash_placement *plan, const struct flash_goal *goal, u32 slot,
			u64 *block);
int flash_roomiest(const u64 *room, unsigned long drives);
s64 flash_plan_move(struct flash_placement *plan, const struct flash_goal *goal, unsigned long from,
		    u32 to, u64 most);

/* grow.c */

int flash_plan_grow(struct flash_placement *plan, const struct flash_goal *goal, u64 blocks,
		    u64 *room);

/* plan.c */

enum flash_step {
	FLASH_STEP_NONE,
	FLASH_STEP_CHANGE,
	FLASH_STEP_SHRINK,
};

/* Both give -ENOSPC if the drives cannot hold the copies, and -E2BIG past FLASH_MAX_SLICES. */
int flash_plan_step(struct flash_placement *plan, const struct flash_goal *goal);
int flash_plan_rehearse(struct flash_placement *plan, const struct flash_goal *goal);

/* mender.c */

#define FLASH_MENDER_BLOCKS	128

/* A batch of blocks to read, and to write wherever a copy is bad or lacking. */
struct flash_mender {
	struct flash_pool *pool;
	struct flash_tally tally;
	bool urgent;			/* commits or checkpoints wait for it */
	u32 count;
	struct flash_sought sought[FLASH_MENDER_BLOCKS];
	struct flash_mend {
		struct flash_segment *held;
		unsigned long lacking;
		struct page *page, *spare;
	} mends[FLASH_MENDER_BLOCKS];
};

/* What to do with a block's copies. */
struct flash_wants {
	unsigned long lacking;		/* drives to write it to in any case */
	bool all;			/* read every copy, not just one that is right */
};

struct flash_mender *flash_mender_alloc(struct flash_pool *pool);
void flash_mender_free(struct flash_mender *mender);
int flash_mender_add_own(struct flash_mender *mender, u64 address, enum flash_block_type type,
			 u64 expected, struct flash_wants wants);
int flash_mender_add_entry(struct flash_mender *mender, struct flash_logical logical,
			   struct flash_entry entry, struct flash_wants wants);
int flash_mender_add_node(struct flash_mender *mender, const struct flash_place *place,
			  struct flash_wants wants);
int flash_mender_run(struct flash_mender *mender);

/* own.c */

/* A pass over the controller's own blocks. */
struct flash_own_pass {
	struct flash_mender *mender;
	/* @written is the clock when the block last changed, or later. */
	struct flash_wants (*wants)(struct flash_own_pass *pass, u64 address, u64 written);
	int (*interrupted)(struct flash_own_pass *pass);
};

int flash_pass_over_nodes(struct flash_own_pass *pass);
int flash_pass_over_fixed_blocks(struct flash_own_pass *pass);

/* progress.c */

void flash_progress_set(struct flash_pool *pool, enum flash_task task, u64 done, u64 total);
int flash_reshaper_interrupted(const struct flash_pool *pool);

/* install.c */

int flash_plan_install(struct flash_pool *pool, const struct flash_placement *plan,
		       unsigned long needed);

/* fill.c and empty.c */

int flash_fill(struct flash_pool *pool, unsigned long needed, struct flash_message *why);
int flash_empty(struct flash_pool *pool, const struct flash_placement *smaller,
		struct flash_message *why);
void flash_empty_undo(struct flash_pool *pool);

/* reshaper.c; starting and stopping need state_lock, once the pool has been opened */

void flash_reshaper_init(struct flash_pool *pool);
void flash_reshaper_start(struct flash_pool *pool);
void flash_reshaper_stop(struct flash_pool *pool);

/* request.c; under state_lock, with the reshaper stopped */

/* A request, and what follows from it. */
struct flash_proposal {
	struct flash_pool *pool;
	const struct flash_reshape *request;
	struct flash_message *why;

	struct flash_goal goal;
	int leaving, staying;		/* slots, or -1 */
	unsigned long added;		/* slots, in the order of the request's devices */
	u32 spare_percent;
	u64 blocks;			/* that the pool will have in the end */
	u64 capacity;			/* that it has from now on */
	u64 node_allowance;
	struct flash_placement plan;
};

int flash_slot_of(struct flash_pool *pool, u32 number);
int flash_proposal_check(struct flash_proposal *change);

/* returning.c */

bool flash_readmit_drives(struct flash_pool *pool, unsigned long candidates);
bool flash_has_drives_to_retry(struct flash_pool *pool);
bool flash_examine(const struct flash_device *device, struct flash_credentials *credentials);
int flash_take_back(struct flash_pool *pool, const struct flash_device *device,
		    const struct flash_credentials *credentials, u32 number,
		    struct flash_message *why);

#endif /* FLASHNET_FLASH_COPIES_H */
