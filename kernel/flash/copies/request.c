// SPDX-License-Identifier: GPL-2.0-only
/* An administrator's requests: turning one into a goal, and checking that by a rehearsal. */
#include "../drive/drive.h"
#include "../member/member.h"
#include "copies.h"

#define MIB_SHIFT	(20 - FLASH_BLOCK_SHIFT)

static struct flash_drive_record *record_of(struct flash_pool *pool, u32 slot)
{
	return &pool->drives.slots[slot].record;
}

static bool is_used(struct flash_pool *pool, u32 slot)
{
	return READ_ONCE(record_of(pool, slot)->state) != FLASH_DRIVE_UNUSED;
}

/* -1 if no drive has @number. */
int flash_slot_of(struct flash_pool *pool, u32 number)
{
	for (int slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (is_used(pool, slot) && record_of(pool, slot)->number == number)
			return slot;
	return -1;
}

static u64 usable_blocks(const struct flash_pool *pool, u64 blocks)
{
	return round_down(min_t(u64, blocks, FLASH_ADDRESS_BLOCK), pool->limits.segment_blocks);
}

static int check_device(struct flash_proposal *change, const struct flash_device *device,
			u64 blocks)
{
	u64 smallest = flash_smallest_drive(&change->pool->limits);
	int err = flash_device_check(device, change->why);

	if (err)
		return err;
	if (blocks < smallest)
		return flash_say(change->why, -ENOSPC, "%s: is too small; this pool needs %llu MiB",
				 device->name, DIV_ROUND_UP_ULL(smallest, BIT(MIB_SHIFT)));
	return 0;
}

static int plan_additions(struct flash_proposal *change)
{
	const struct flash_reshape *request = change->request;
	struct flash_goal *goal = &change->goal;
	u32 slot = 0;

	for (unsigned int i = 0; i < request->count; i++, slot++) {
		u64 blocks = usable_blocks(change->pool, flash_device_bytes(&request->devices[i]) >>
								 FLASH_BLOCK_SHIFT);
		int err = check_device(change, &request->devices[i], blocks);

		if (err)
			return err;
		while (slot < FLASH_DRIVE_SLOTS && is_used(change->pool, slot))
			slot++;
		if (slot == FLASH_DRIVE_SLOTS)
			return flash_say(change->why, -E2BIG, "a pool has at most %u drives",
					 FLASH_MAX_DRIVES);
		change->added |= BIT(slot);
		goal->sizes[slot] = blocks;
	}
	goal->staying |= change->added;
	goal->working |= change->added;
	return 0;
}

static int plan_growth(struct flash_proposal *change)
{
	bool any = false;
	unsigned long slot;

	for_each_set_bit(slot, &change->goal.staying, FLASH_DRIVE_SLOTS) {
		u64 blocks = usable_blocks(change->pool,
					   flash_drive_facts(change->pool, slot).blocks);

		any |= blocks > change->goal.sizes[slot];
		change->goal.sizes[slot] = max(change->goal.sizes[slot], blocks);
	}
	return any ? 0 :
		     flash_say(change->why, -EALREADY, "the pool already uses all of its drives");
}

static int set_goal(struct flash_proposal *change)
{
	const struct flash_reshape *request = change->request;
	struct flash_goal *goal = &change->goal;
	struct flash_pool *pool = change->pool;

	flash_goal_init(pool, goal);
	change->leaving = flash_slot_of(pool, request->leaving);
	change->staying = flash_slot_of(pool, request->staying);
	if ((request->leaving && change->leaving < 0) || (request->staying && change->staying < 0))
		return flash_say(change->why, -ENOENT, "the pool has no drive %u",
				 request->leaving && change->leaving < 0 ? request->leaving :
									   request->staying);
	if (request->copies > FLASH_MAX_COPIES)
		return flash_say(change->why, -EINVAL, "a pool keeps at most %u copies",
				 FLASH_MAX_COPIES);
	goal->copies = request->copies ?: goal->copies;
	if (change->leaving >= 0) {
		goal->staying &= ~BIT(change->leaving);
		goal->sizes[change->leaving] = 0;
	}
	if (change->staying >= 0) {
		goal->staying |= BIT(change->staying);
		goal->sizes[change->staying] =
			usable_blocks(pool, record_of(pool, change->staying)->blocks);
	}
	return plan_additions(change) ?: request->grow ? plan_growth(change) : 0;
}

static int check_goal(struct flash_proposal *change)
{
	const struct flash_reshape *request = change->request;
	const struct flash_goal *goal = &change->goal;
	unsigned long away = goal->staying & ~goal->working;
	u32 drives = hweight_long(goal->staying);

	if (drives > FLASH_MAX_DRIVES)
		return flash_say(change->why, -E2BIG, "a pool has at most %u drives",
				 FLASH_MAX_DRIVES);
	if (!(goal->staying & goal->working))
		return flash_say(change->why, -EINVAL, "the pool would have no drive that works");
	if (drives < goal->copies)
		return flash_say(change->why, -EINVAL,
				 "%u copies need %u drives, and the pool would have %u; %s", goal->copies,
				 goal->copies, drives,
				 request->leaving ? "replace the drive, or keep fewer copies" :
						    "name more devices");
	if (away && ((request->count && !request->leaving) || request->grow ||
		     goal->copies > change->pool->roster.copies))
		return flash_say(change->why, -EINVAL,
				 "drive %u has dropped out; replace or remove it first",
				 record_of(change->pool, __ffs(away))->number);
	return 0;
}

/* Works out the pool's final size, and the capacity that it can offer meanwhile. */
static int rehearse(struct flash_proposal *change)
{
	struct flash_pool *pool = change->pool;
	u32 spare = change->spare_percent;
	struct flash_limits limits = pool->limits;
	u64 now;
	int err;

	flash_plan_copy_current(pool, &change->plan);
	now = flash_placement_blocks(&change->plan);
	err = flash_plan_rehearse(&change->plan, &change->goal);
	if (err == -E2BIG)
		return flash_say(change->why, err, "the pool would be cut into more than %u slices",
				 FLASH_MAX_SLICES);
	if (err)
		return flash_say(change->why, err,
				 "the drives that work have no room for the copies");

	flash_limits_resize(&limits, &change->plan);
	if (limits.all_segments > max_t(u32, pool->limits.all_segments, FLASH_MAX_GROWN_SEGMENTS))
		return flash_say(change->why, -E2BIG,
				 "with segments of %u KiB, the pool cannot grow past %llu GiB",
				 limits.segment_blocks * (FLASH_BLOCK_SIZE / SZ_1K),
				 (u64)FLASH_MAX_GROWN_SEGMENTS << limits.segment_shift >>
					 (MIB_SHIFT + 10));
	change->blocks = limits.raw_blocks;
	change->node_allowance = min(limits.node_allowance, pool->limits.node_allowance);
	change->capacity = pool->limits.capacity;
	if (flash_has_roster(pool) && pool->roster.promised_blocks < now)
		change->capacity = max(change->capacity, flash_capacity(&pool->limits, spare));
	if (change->blocks < now)
		change->capacity = min(change->capacity, flash_capacity(&limits, spare));
	return 0;
}

/* The capacity is lowered before the check, so that no claim slips in between. */
static int reserve_room(struct flash_proposal *change)
{
	struct flash_pool *pool = change->pool;
	u64 old = pool->limits.capacity, needed;

	if (change->capacity >= old)
		return 0;
	mutex_lock(&pool->txn_lock);
	WRITE_ONCE(pool->limits.capacity, change->capacity);
	needed = atomic64_read(&pool->taken) - pool->node_charge +
		 2 * (max(pool->map.nodes, change->node_allowance) - change->node_allowance);
	if (needed > change->capacity || !change->capacity)
		WRITE_ONCE(pool->limits.capacity, old);
	mutex_unlock(&pool->txn_lock);
	if (needed <= change->capacity && change->capacity)
		return 0;
	return flash_say(change->why, -ENOSPC,
			 "%llu MiB are in use, and the pool would hold only %llu MiB",
			 DIV_ROUND_UP_ULL(needed, BIT(MIB_SHIFT)), change->capacity >> MIB_SHIFT);
}

/* A pool without a roster has not stored its spare. A small one has more than it asked for. */
static u32 spare_percent(const struct flash_pool *pool)
{
	const struct flash_limits *limits = &pool->limits;

	if (flash_has_roster(pool))
		return pool->roster.spare_percent;
	if (limits->capacity >= flash_max_capacity(limits))
		return FLASH_DEFAULT_SPARE;
	return min_t(u32, FLASH_MAX_SPARE,
		     100 - div64_u64(limits->capacity * 100 + limits->raw_blocks / 2,
				     limits->raw_blocks));
}

/* Fills in @change from its request. If that is granted, the capacity may have been lowered. */
int flash_proposal_check(struct flash_proposal *change)
{
	struct flash_goal *goal = &change->goal;
	int err;

	change->spare_percent = spare_percent(change->pool);
	err = set_goal(change) ?: check_goal(change);
	if (err)
		return err;
	err = rehearse(change) ?: reserve_room(change);
	if (err != -ENOSPC || !change->added || !(goal->staying & ~goal->working))
		return err;
	/* With several drives out, the data may fit only once the others are replaced too. */
	goal->working |= goal->staying;
	return rehearse(change) ?: reserve_room(change);
}
