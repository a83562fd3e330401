// SPDX-License-Identifier: GPL-2.0-only
/* Planning a larger pool: new slices, and the moves that make room for them on enough drives. */
#include "copies.h"

#define FEWEST_SEGMENTS	8	/* that make a new member worthwhile */
#define LARGEST_MEMBER	((FLASH_ADDRESS_BLOCK + 1) / 2)

static u64 member_end(const struct flash_placement *plan, const struct flash_goal *goal, u32 member)
{
	struct flash_layout layout;

	flash_member_layout(goal->limits, member, plan->member_blocks[member], &layout);
	return flash_address(member, layout.first_segment) +
	       ((u64)layout.segments << goal->limits->segment_shift);
}

/* Finds the first addresses of a member that no slice covers, and returns how many, or 0. */
static u64 find_hole(const struct flash_placement *plan, const struct flash_goal *goal,
		     u64 *address)
{
	const struct flash_slice *slice = plan->slices, *last = slice + plan->count;

	for (u32 member = 0; member < plan->member_count; member++) {
		u64 end = member_end(plan, goal, member);

		for (*address = flash_address(member, 0); *address < end; slice++) {
			if (slice == last || slice->address > *address)
				return (slice == last ? end : min(slice->address, end)) - *address;
			*address += slice->blocks;
		}
	}
	return 0;
}

/* The size of a new member, of which @blocks get a place now, or 0 if it is not worth making. */
static u64 new_member_blocks(const struct flash_placement *plan, const struct flash_goal *goal,
			     u64 blocks)
{
	struct flash_layout layout;
	u64 size = blocks;

	if (plan->member_count == FLASH_MAX_MEMBERS)
		return 0;
	/* When member numbers run short, each new member has room for the pool to grow into. */
	if (plan->member_count >= FLASH_MAX_MEMBERS / 2)
		size = max(size, round_up(flash_placement_blocks(plan) / 4,
					  goal->limits->segment_blocks));
	size = min(size, (u64)(U32_MAX / FLASH_MAX_DRIVES) << goal->limits->segment_shift);
	size = min(size, LARGEST_MEMBER);
	flash_member_layout(goal->limits, plan->member_count, size, &layout);
	if (blocks < layout.first_segment + ((u64)FEWEST_SEGMENTS << goal->limits->segment_shift))
		return 0;
	return size;
}

/* How much of @blocks the members can take, a new one included. */
static u64 useful_growth(const struct flash_placement *plan, const struct flash_goal *goal,
			 u64 blocks)
{
	u64 holes = -flash_placement_blocks(plan);

	for (u32 member = 0; member < plan->member_count; member++)
		holes += flash_address_block(member_end(plan, goal, member));
	return blocks <= holes || new_member_blocks(plan, goal, blocks - holes) ? blocks : holes;
}

/*
 * Adds one slice at @address, of at most @most of the @left blocks that are to come. It goes on the
 * drives with the most room, and ends where another drive would have more room than is left to
 * place, since the excess could then never be used. Returns its size, or -E2BIG.
 */
static s64 add_slice(struct flash_placement *plan, const struct flash_goal *goal, u64 address,
		     u64 most, u64 left, u64 *room)
{
	struct flash_leg legs[FLASH_MAX_COPIES] = {};
	unsigned long others = goal->staying;
	struct flash_slice *slice;
	int slot = 0, next;

	for (u32 i = 0; i < goal->copies; i++) {
		slot = flash_roomiest(room, others);
		if (slot < 0)
			return -ENOSPC;
		others &= ~BIT(slot);
		legs[i].drive = slot;
		most = min(most, flash_plan_find_gap(plan, goal, slot, &legs[i].block));
	}
	next = flash_roomiest(room, others);
	if (next >= 0 && room[slot] < left)
		most = min(most, left - room[next]);

	slice = flash_plan_insert(plan, address, most);
	if (!slice)
		return -E2BIG;
	for (u32 i = 0; i < goal->copies; i++) {
		flash_slice_add_leg(slice, legs[i]);
		room[legs[i].drive] -= most;
	}
	return (s64)most;
}

static int add_slices(struct flash_placement *plan, const struct flash_goal *goal, u64 left,
		      u64 *room)
{
	int step = FLASH_STEP_NONE;

	while (left) {
		u64 address, hole = find_hole(plan, goal, &address), size;
		s64 added;

		if (!hole) {
			size = new_member_blocks(plan, goal, left);
			if (!size)
				break;
			plan->member_blocks[plan->member_count++] = size;
			continue;
		}
		added = add_slice(plan, goal, address, min(hole, left), left, room);
		if (added < 0)
			return (int)added;
		left -= added;
		step = FLASH_STEP_CHANGE;
	}
	return step;
}

/*
 * A new slice needs room on several drives. While that is too much on one, as on a drive that was
 * just added, legs move there from the others.
 */
static int spread_room(struct flash_placement *plan, const struct flash_goal *goal, u64 blocks,
		       u64 *room)
{
	u64 lacking = goal->copies * blocks;
	int step = FLASH_STEP_NONE;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		lacking -= min3(room[slot], blocks, lacking);

	for (u32 to = 0; to < FLASH_DRIVE_SLOTS; to++) {
		for (u32 from = 0; from < FLASH_DRIVE_SLOTS; from++) {
			s64 moved = 1;

			while (moved && lacking && room[to] > blocks && room[from] < blocks) {
				moved = flash_plan_move(plan, goal, BIT(from), to,
							min3(lacking, room[to] - blocks,
							     blocks - room[from]));
				if (moved < 0)
					return (int)moved;
				room[to] -= moved;
				room[from] += moved;
				lacking -= moved;
				step = moved ? FLASH_STEP_CHANGE : step;
			}
		}
	}
	return step;
}

/* Plans a step toward @blocks more. @room is as from flash_plan_target(), and is changed. */
int flash_plan_grow(struct flash_placement *plan, const struct flash_goal *goal, u64 blocks,
		    u64 *room)
{
	u64 at_hand = flash_plan_most(room, goal->copies, goal->limits->segment_blocks);

	blocks = useful_growth(plan, goal, blocks);
	return spread_room(plan, goal, blocks, room) ?:
	       add_slices(plan, goal, min(blocks, at_hand), room);
}
