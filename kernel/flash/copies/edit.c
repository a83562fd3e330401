// SPDX-License-Identifier: GPL-2.0-only
/* Changing the slices and legs of a plan. Nothing here decides what to change. */
#include "copies.h"

/* A pool without a roster has each member on the drive of its number, block for block. */
void flash_plan_copy_current(struct flash_pool *pool, struct flash_placement *plan)
{
	if (flash_has_roster(pool)) {
		memcpy(plan, flash_placement_of(pool), sizeof(*plan));
		return;
	}
	plan->count = pool->member_count;
	plan->member_count = pool->member_count;
	for (u32 i = 0; i < pool->member_count; i++) {
		const struct flash_layout *layout = &pool->members[i].layout;

		plan->member_blocks[i] = layout->blocks;
		plan->slices[i] = (struct flash_slice){
			.address = flash_address(i, 0),
			.blocks = layout->first_segment +
				  ((u64)layout->segments << pool->limits.segment_shift),
		};
		flash_slice_add_leg(&plan->slices[i], (struct flash_leg){ .drive = i });
	}
}

/* Returns a new slice without legs, or NULL if there are too many. Later slices move. */
struct flash_slice *flash_plan_insert(struct flash_placement *plan, u64 address, u64 blocks)
{
	u32 index = plan->count;

	if (plan->count == FLASH_MAX_SLICES)
		return NULL;
	for (plan->count++; index && plan->slices[index - 1].address > address; index--)
		plan->slices[index] = plan->slices[index - 1];
	plan->slices[index] = (struct flash_slice){ .address = address, .blocks = blocks };
	return &plan->slices[index];
}

/* Makes a slice of the last @blocks of @slice, and returns that, or NULL. */
struct flash_slice *flash_plan_cut_tail(struct flash_placement *plan, struct flash_slice *slice,
					u64 blocks)
{
	u64 kept = slice->blocks - blocks;
	struct flash_slice *tail;

	if (!kept)
		return slice;
	tail = flash_plan_insert(plan, slice->address + kept, blocks);
	if (!tail)
		return NULL;
	slice->blocks = kept;
	for (u32 i = 0; i < slice->count; i++) {
		struct flash_leg leg = slice->legs[i];

		leg.block += kept;
		flash_slice_add_leg(tail, leg);
	}
	return tail;
}

void flash_plan_delete(struct flash_placement *plan, struct flash_slice *slice)
{
	plan->count--;
	memmove(slice, slice + 1, (plan->slices + plan->count - slice) * sizeof(*slice));
}

static u32 rank(struct flash_leg leg)
{
	return leg.filling * FLASH_DRIVE_SLOTS + leg.drive;
}

/* Legs stay in one order, with the filling ones last, so that equal slices look equal. */
void flash_slice_add_leg(struct flash_slice *slice, struct flash_leg leg)
{
	u32 index = slice->count++;

	for (; index && rank(slice->legs[index - 1]) > rank(leg); index--)
		slice->legs[index] = slice->legs[index - 1];
	slice->legs[index] = leg;
	slice->sound += !leg.filling;
}

static bool continues(const struct flash_slice *first, const struct flash_slice *second)
{
	if (first->address + first->blocks != second->address || first->count != second->count)
		return false;
	for (u32 i = 0; i < first->count; i++)
		if (rank(first->legs[i]) != rank(second->legs[i]) ||
		    first->legs[i].parting != second->legs[i].parting ||
		    first->legs[i].block + first->blocks != second->legs[i].block)
			return false;
	return true;
}

/* Joins the slices that continue each other on every drive. */
void flash_plan_merge(struct flash_placement *plan)
{
	u32 kept = 0;

	for (u32 i = 0; i < plan->count; i++) {
		if (kept && continues(&plan->slices[kept - 1], &plan->slices[i]))
			plan->slices[kept - 1].blocks += plan->slices[i].blocks;
		else
			plan->slices[kept++] = plan->slices[i];
	}
	plan->count = kept;
}

/* Whether any leg is filling or parting. */
bool flash_plan_has_marks(const struct flash_placement *plan)
{
	const struct flash_slice *slice;

	flash_for_each_slice(slice, plan)
		for (u32 i = 0; i < slice->count; i++)
			if (slice->legs[i].filling || slice->legs[i].parting)
				return true;
	return false;
}

/* Drops the legs on @dropped, and makes the others sound with @filled. None stays parting. */
static void rebuild_legs(struct flash_slice *slice, unsigned long dropped, bool filled)
{
	struct flash_slice old = *slice;

	slice->count = 0;
	slice->sound = 0;
	for (struct flash_leg *leg = old.legs; leg < old.legs + old.count; leg++) {
		leg->parting = false;
		leg->filling &= !filled;
		if (!(dropped & BIT(leg->drive)))
			flash_slice_add_leg(slice, *leg);
	}
}

/* Gives up filling the legs on @drives, and keeps those that they were to replace. */
bool flash_plan_drop_fills(struct flash_placement *plan, unsigned long drives)
{
	struct flash_slice *slice;
	bool any = false;

	flash_for_each_slice(slice, plan) {
		unsigned long filling = flash_slice_drives(slice, slice->count) &
					~flash_slice_drives(slice, slice->sound);

		if (filling & drives) {
			rebuild_legs(slice, filling & drives, false);
			any = true;
		}
	}
	flash_plan_merge(plan);
	return any;
}

/* The walk is done: filling legs become sound, and parting ones go unless nothing else works. */
void flash_plan_complete(struct flash_placement *plan, unsigned long working)
{
	struct flash_slice *slice;

	flash_for_each_slice(slice, plan) {
		unsigned long parting = 0;

		for (u32 i = 0; i < slice->count; i++)
			if (slice->legs[i].parting)
				parting |= BIT(slice->legs[i].drive);
		if (!(flash_slice_drives(slice, slice->count) & working & ~parting))
			parting = 0;
		rebuild_legs(slice, parting, true);
	}
	flash_plan_merge(plan);
}
