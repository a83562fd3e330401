// SPDX-License-Identifier: GPL-2.0-only
/* Questions about a placement. */
#include "base.h"

/* For messages and counters: the first copy of @address on a drive that works. */
struct flash_spot flash_spot_of(struct flash_pool *pool, u64 address)
{
	struct flash_spot spot = { pool->drives.slots, flash_address_block(address) };
	const struct flash_placement *placement;
	const struct flash_slice *slice;

	rcu_read_lock();
	placement = rcu_dereference(pool->drives.placement);
	slice = placement ? flash_slice_at(placement, address) : NULL;
	if (!placement)
		spot.drive += FIELD_GET(FLASH_ADDRESS_MEMBER, address) % FLASH_DRIVE_SLOTS;
	for (u32 i = 0; slice && i < slice->sound; i++) {
		spot.drive = &pool->drives.slots[slice->legs[i].drive];
		spot.block = slice->legs[i].block + address - slice->address;
		if (flash_current_drives(pool) & BIT(slice->legs[i].drive))
			break;
	}
	rcu_read_unlock();
	return spot;
}

struct flash_holders flash_holders_of(struct flash_pool *pool, u64 address)
{
	const struct flash_placement *placement;
	struct flash_holders holders = {};
	const struct flash_slice *slice;

	rcu_read_lock();
	placement = rcu_dereference(pool->drives.placement);
	slice = placement ? flash_slice_at(placement, address) : NULL;
	if (!placement)
		holders.sound = BIT(FIELD_GET(FLASH_ADDRESS_MEMBER, address));
	for (u32 i = 0; slice && i < slice->count; i++) {
		const struct flash_leg *leg = &slice->legs[i];

		*(leg->filling ? &holders.filling : &holders.sound) |= BIT(leg->drive);
		if (leg->parting)
			holders.parting |= BIT(leg->drive);
	}
	rcu_read_unlock();
	return holders;
}

/*
 * Whether a drive that has dropped out, and may come back, has a copy of @address. Damage to the
 * other copies is then not final. fsck decides with the drives that it is given.
 */
bool flash_awaits_copy(struct flash_pool *pool, u64 address)
{
	unsigned long away = flash_holders_of(pool, address).sound & ~flash_writable_drives(pool);
	unsigned long slot;

	if (pool->options.flags & FLASH_OPEN_REPAIR)
		return false;
	for_each_set_bit(slot, &away, FLASH_DRIVE_SLOTS)
		if (!READ_ONCE(pool->drives.slots[slot].record.leaving))
			return true;
	return false;
}

u64 flash_placement_blocks(const struct flash_placement *placement)
{
	const struct flash_slice *slice;
	u64 blocks = 0;

	flash_for_each_slice(slice, placement)
		blocks += slice->blocks;
	return blocks;
}

/* Those that have any leg. */
unsigned long flash_placement_drives(const struct flash_placement *placement)
{
	const struct flash_slice *slice;
	unsigned long drives = 0;

	flash_for_each_slice(slice, placement)
		drives |= flash_slice_drives(slice, slice->count);
	return drives;
}

/* The fewest sound legs that any slice has on @drives. */
u32 flash_fewest_copies(const struct flash_placement *placement, unsigned long drives)
{
	const struct flash_slice *slice;
	u32 fewest = FLASH_MAX_LEGS;

	flash_for_each_slice(slice, placement)
		fewest = min_t(u32, fewest,
			       hweight_long(flash_slice_drives(slice, slice->sound) & drives));
	return fewest;
}

bool flash_placement_has_copies(const struct flash_placement *placement)
{
	const struct flash_slice *slice;

	flash_for_each_slice(slice, placement)
		if (slice->count > 1)
			return true;
	return false;
}
