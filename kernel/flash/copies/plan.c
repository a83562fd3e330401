// SPDX-License-Identifier: GPL-2.0-only
/* The planner: the next step from a placement toward a goal. It does no IO, and takes no lock. */
#include "copies.h"

#define MAX_STEPS	256

static unsigned long drives_of(const struct flash_slice *slice)
{
	return flash_slice_drives(slice, slice->count);
}

static bool lacks_leg(const struct flash_slice *slice, const struct flash_goal *goal)
{
	unsigned long staying = drives_of(slice) & goal->staying;

	return hweight_long(staying) < goal->copies || !(staying & goal->working);
}

/* How much of the slice's end holds segments. What lies before those has to stay. */
static u64 removable_blocks(const struct flash_placement *plan, const struct flash_goal *goal,
			    const struct flash_slice *slice)
{
	u32 member = FIELD_GET(FLASH_ADDRESS_MEMBER, slice->address);
	u64 end = flash_address_block(slice->address) + slice->blocks;
	struct flash_layout layout;

	flash_member_layout(goal->limits, member, plan->member_blocks[member], &layout);
	return min(slice->blocks, end - min(end, layout.first_segment));
}

/* Slices that lack a leg go first, since they then need no copy. */
static int shrink(struct flash_placement *plan, const struct flash_goal *goal, u64 blocks)
{
	for (int any = 0; any <= 1; any++) {
		for (u32 i = plan->count; i && blocks; i--) {
			struct flash_slice *slice = &plan->slices[i - 1];
			u64 cut = min(blocks, removable_blocks(plan, goal, slice));

			if (!any && !lacks_leg(slice, goal))
				continue;
			blocks -= cut;
			slice->blocks -= cut;
			if (!slice->blocks)
				flash_plan_delete(plan, slice);
		}
	}
	return blocks ? -ENOSPC : FLASH_STEP_SHRINK;
}

/* Gives new legs to the slices that lack one, as far as drives without one have room. */
static int add_legs(struct flash_placement *plan, const struct flash_goal *goal, u64 *room)
{
	struct flash_slice *slice;

	flash_for_each_slice(slice, plan) {
		while (lacks_leg(slice, goal) && slice->count < FLASH_MAX_LEGS) {
			int slot = flash_roomiest(room, goal->staying & ~drives_of(slice));
			struct flash_leg leg = { .drive = slot, .filling = true };
			u64 gap;

			if (slot < 0)
				break;
			gap = flash_plan_find_gap(plan, goal, slot, &leg.block);
			if (gap < slice->blocks &&
			    !flash_plan_cut_tail(plan, slice, slice->blocks - gap))
				return -E2BIG;
			flash_slice_add_leg(slice, leg);
			room[slot] -= slice->blocks;
		}
	}
	return 0;
}

/* Legs on drives that leave go first, then those on drives that do not work. */
static u32 worth_of(const struct flash_leg *leg, const struct flash_goal *goal)
{
	return 2 * !!(goal->staying & BIT(leg->drive)) + !!(goal->working & BIT(leg->drive));
}

static void mark_surplus(struct flash_slice *slice, const struct flash_goal *goal)
{
	unsigned long kept = drives_of(slice);

	while (hweight_long(kept) > goal->copies) {
		struct flash_leg *worst = NULL;

		for (struct flash_leg *leg = slice->legs; leg < slice->legs + slice->sound; leg++)
			if (!leg->parting && kept & goal->working & ~BIT(leg->drive) &&
			    (!worst || worth_of(leg, goal) <= worth_of(worst, goal)))
				worst = leg;
		if (!worst)
			return;
		worst->parting = true;
		kept &= ~BIT(worst->drive);
	}
}

/*
 * The only drives with room already have a leg of @needy. So a leg of another slice moves to one of
 * them, from a drive that @needy can use.
 */
static int make_room_for(struct flash_placement *plan, const struct flash_goal *goal,
			 unsigned long holders, u64 blocks)
{
	unsigned long to_try = holders & goal->staying & goal->working, slot;

	for_each_set_bit(slot, &to_try, FLASH_DRIVE_SLOTS) {
		s64 moved = flash_plan_move(plan, goal, ~holders, slot, blocks);

		if (moved)
			return moved < 0 ? (int)moved : FLASH_STEP_CHANGE;
	}
	return -ENOSPC;
}

static int plan_step(struct flash_placement *plan, const struct flash_goal *goal)
{
	u64 room[FLASH_DRIVE_SLOTS], blocks = flash_placement_blocks(plan);
	u64 target = flash_plan_target(plan, goal, room);
	struct flash_slice *slice;
	int err;

	if (blocks > target)
		return shrink(plan, goal, blocks - target);
	err = add_legs(plan, goal, room);
	if (err)
		return err;
	flash_for_each_slice(slice, plan)
		mark_surplus(slice, goal);
	if (flash_plan_has_marks(plan))
		return FLASH_STEP_CHANGE;

	flash_for_each_slice(slice, plan)
		if (lacks_leg(slice, goal))
			return make_room_for(plan, goal, drives_of(slice), slice->blocks);
	/* New slices would leave out a drive that may yet return. */
	if (goal->staying & ~goal->working)
		return FLASH_STEP_NONE;
	return flash_plan_grow(plan, goal, target - blocks, room);
}

/* Takes one step with @plan, which has no marks. Returns an enum flash_step, or an error. */
int flash_plan_step(struct flash_placement *plan, const struct flash_goal *goal)
{
	int step = plan_step(plan, goal);

	flash_plan_merge(plan);
	return step;
}

/* Takes all the steps, and leaves @plan as the pool would end up. */
int flash_plan_rehearse(struct flash_placement *plan, const struct flash_goal *goal)
{
	int step = FLASH_STEP_CHANGE;

	flash_plan_drop_fills(plan, ~(goal->staying & goal->working));
	for (u32 steps = 0; step > 0; steps++) {
		flash_plan_complete(plan, goal->working);
		step = steps < MAX_STEPS ? flash_plan_step(plan, goal) : -E2BIG;
	}
	return step;
}
