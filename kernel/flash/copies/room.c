// SPDX-License-Identifier: GPL-2.0-only
/* The space on the drives: how much there is, where it is free, and moving legs to make room. */
#include "copies.h"

#define FEWEST_SEGMENTS	16

/* The goal that the pool has now. */
void flash_goal_init(struct flash_pool *pool, struct flash_goal *goal)
{
	u64 unit = pool->limits.segment_blocks ?: 1;

	*goal = (struct flash_goal){
		.limits = &pool->limits,
		.working = flash_writable_drives(pool),
		.copies = pool->roster.copies ?: 1,
	};
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		const struct flash_drive_record *record = &pool->drives.slots[slot].record;

		if (READ_ONCE(record->state) == FLASH_DRIVE_UNUSED || record->leaving)
			continue;
		goal->sizes[slot] = round_down(record->blocks, unit);
		goal->staying |= BIT(slot);
	}
}

/* Where new legs may start: past the drive's superblocks. */
static u64 first_usable(const struct flash_limits *limits)
{
	return round_up((u64)FLASH_HEAD_BLOCKS, limits->segment_blocks);
}

u64 flash_smallest_drive(const struct flash_limits *limits)
{
	return first_usable(limits) + (u64)FEWEST_SEGMENTS * limits->segment_blocks;
}

/* No drive can hold more than one copy, so the part of it beyond @blocks is of no use. */
static bool can_hold(const u64 *sizes, u32 copies, u64 blocks)
{
	u64 sum = 0;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		sum += min(sizes[slot], blocks);
	return sum >= copies * blocks;
}

/* The most blocks, in multiples of @unit, of which drives of @sizes can hold @copies copies. */
u64 flash_plan_most(const u64 *sizes, u32 copies, u64 unit)
{
	u64 blocks = 0;

	for (u64 step = FLASH_ENTRY_ADDRESS + 1; step >= unit; step /= 2)
		if (can_hold(sizes, copies, blocks + step))
			blocks += step;
	return blocks;
}

/*
 * The size that the pool can have. Sets @room to the free blocks on each drive. A drive that does
 * not work keeps its legs, but has no room.
 */
u64 flash_plan_target(const struct flash_placement *plan, const struct flash_goal *goal, u64 *room)
{
	u64 start = first_usable(goal->limits), sizes[FLASH_DRIVE_SLOTS] = {};
	const struct flash_slice *slice;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		room[slot] = goal->working & BIT(slot) ? max(goal->sizes[slot], start) - start : 0;
	flash_for_each_slice(slice, plan) {
		for (const struct flash_leg *leg = slice->legs; leg < slice->legs + slice->count;
		     leg++) {
			u64 end = leg->block + slice->blocks;

			if (!(goal->staying & BIT(leg->drive)))
				continue;
			sizes[leg->drive] += slice->blocks;
			if (goal->working & BIT(leg->drive))
				room[leg->drive] -= max(end, start) - max(leg->block, start);
		}
	}
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		sizes[slot] += room[slot];
	return flash_plan_most(sizes, goal->copies, goal->limits->segment_blocks);
}

/* Finds the first free stretch of a drive, and returns its length, which is 0 if there is none. */
u64 flash_plan_find_gap(const struct flash_placement *plan, const struct flash_goal *goal, u32 slot,
			u64 *block)
{
	const struct flash_slice *slice;
	u64 before, end;

	*block = first_usable(goal->limits);
	do {
		before = *block;
		end = goal->sizes[slot];
		flash_for_each_slice(slice, plan) {
			for (u32 i = 0; i < slice->count; i++) {
				u64 start = slice->legs[i].block;

				if (slice->legs[i].drive != slot)
					continue;
				if (start > *block)
					end = min(end, start);
				else
					*block = max(*block, start + slice->blocks);
			}
		}
		cond_resched();
	} while (*block != before);
	return end > *block ? end - *block : 0;
}

/* The one of @drives with the most room, or -1 if none has any. */
int flash_roomiest(const u64 *room, unsigned long drives)
{
	unsigned long slot;
	int best = -1;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (room[slot] > (best < 0 ? 0 : room[best]))
			best = (int)slot;
	return best;
}

static bool may_move(const struct flash_slice *slice, const struct flash_goal *goal,
		     unsigned long from, u32 to)
{
	unsigned long drives = flash_slice_drives(slice, slice->count);

	return slice->sound == slice->count && slice->count == goal->copies && drives & from &&
	       !(drives & (BIT(to) | ~goal->staying));
}

/*
 * Plans to move up to @most blocks of some leg from one of the drives @from to the drive @to.
 * Returns how many, which is 0 if no leg can go there, or -E2BIG.
 */
s64 flash_plan_move(struct flash_placement *plan, const struct flash_goal *goal, unsigned long from,
		    u32 to, u64 most)
{
	struct flash_leg leg = { .drive = to, .filling = true };
	struct flash_slice *slice, *best = NULL;
	u32 index = 0;

	from &= goal->working;
	most = min(most, flash_plan_find_gap(plan, goal, to, &leg.block));
	flash_for_each_slice(slice, plan)
		if (may_move(slice, goal, from, to) && (!best || slice->blocks > best->blocks))
			best = slice;
	if (!best || !most)
		return 0;
	slice = flash_plan_cut_tail(plan, best, min(most, best->blocks));
	if (!slice)
		return -E2BIG;
	while (!(from & BIT(slice->legs[index].drive)))
		index++;
	slice->legs[index].parting = true;
	flash_slice_add_leg(slice, leg);
	return (s64)slice->blocks;
}
