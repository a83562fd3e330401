// SPDX-License-Identifier: GPL-2.0-only
/* Choosing the copies that a bio goes to. */
#include "drive.h"

/* A sound leg on a current drive, and if possible not on a slow one. */
const struct flash_leg *flash_other_reader(struct flash_pool *pool, const struct flash_slice *slice)
{
	const struct flash_leg *found = NULL;

	for (const struct flash_leg *leg = slice->legs; leg < slice->legs + slice->sound; leg++) {
		if (!(flash_current_drives(pool) & BIT(leg->drive)))
			continue;
		if (!(READ_ONCE(pool->drives.slow) & BIT(leg->drive)))
			return leg;
		found = found ?: leg;
	}
	return found;
}

/* The drive that a read of @address would go to, as a mask. It is 0 if there is none. */
unsigned long flash_reader_of(struct flash_pool *pool, u64 address)
{
	struct flash_target target;
	unsigned long drive;

	rcu_read_lock();
	target = flash_route_one(pool, address);
	rcu_read_unlock();
	if (!target.link)
		return 0;
	drive = BIT(flash_drive_slot(pool, target.link->drive));
	flash_link_put(target.link);
	return drive;
}

static void add_target(struct flash_pool *pool, struct flash_route *route, u32 slot, u64 block)
{
	struct flash_link *link = flash_link_get(&pool->drives.slots[slot]);

	if (link)
		route->targets[route->count++] = (struct flash_target){ link, block };
}

static unsigned long drives_to_use(const struct flash_bios *bios, const struct flash_slice *slice,
				   u64 address)
{
	const struct flash_leg *reader;

	if ((bios->opf & REQ_OP_MASK) != REQ_OP_READ)
		return flash_writable_drives(bios->pool) & (bios->only ?: ULONG_MAX);
	if (bios->only)
		return bios->only;
	reader = flash_reader(bios->pool, slice, address);
	return reader ? BIT(reader->drive) : 0;
}

static void route_in_slice(const struct flash_bios *bios, const struct flash_slice *slice,
			   u64 address, struct flash_route *route)
{
	unsigned long drives = drives_to_use(bios, slice, address);
	u64 offset = address - slice->address;

	route->room = min_t(u64, slice->blocks - offset, route->room);
	route->dispensable = slice->count > 1;
	for (const struct flash_leg *leg = slice->legs; leg < slice->legs + slice->count; leg++)
		if (drives & BIT(leg->drive))
			add_target(bios->pool, route, leg->drive, leg->block + offset);
}

/* Finds where the block at @address goes, and takes a reference to each link. */
void flash_route(const struct flash_bios *bios, u64 address, struct flash_route *route)
{
	const struct flash_placement *placement;
	const struct flash_slice *slice;

	route->count = 0;
	route->room = BIO_MAX_VECS;
	route->dispensable = false;
	rcu_read_lock();
	placement = rcu_dereference(bios->pool->drives.placement);
	if (!placement || bios->by_drive) {
		route->dispensable = placement;
		add_target(bios->pool, route, FIELD_GET(FLASH_ADDRESS_MEMBER, address),
			   flash_address_block(address));
	} else {
		slice = flash_slice_at(placement, address);
		if (slice)
			route_in_slice(bios, slice, address, route);
	}
	rcu_read_unlock();
}
