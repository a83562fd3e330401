// SPDX-License-Identifier: GPL-2.0-only
/* Putting a pool together from its drives. This file does so for a pool that has no roster. */
#include "../drive/drive.h"
#include "member.h"

static int enlist(struct flash_pool *pool, const struct flash_device *device,
		  const struct flash_disk_super *super, const struct flash_credentials *credentials,
		  struct flash_message *why)
{
	struct flash_drive *drive = &pool->drives.slots[credentials->slot];

	if (pool->generation && memcmp(pool->uuid, credentials->uuid, FLASH_UUID_SIZE))
		return flash_say(why, -EINVAL, "%s: belongs to another pool than %s", device->name,
				 pool->name);
	if (rcu_access_pointer(drive->link))
		return flash_say(why, -EINVAL, "%s: is the same member of the pool as %s",
				 device->name, drive->name);
	if (flash_drive_attach(pool, credentials->slot, device))
		return flash_say(why, -ENOMEM, "%s: out of memory", device->name);

	drive->generation = credentials->generation;
	if (drive->generation > pool->generation) {
		memcpy(pool->super, super, FLASH_BLOCK_SIZE);
		memcpy(pool->uuid, credentials->uuid, FLASH_UUID_SIZE);
		pool->generation = drive->generation;
	}
	return 0;
}

static int check_member(struct flash_pool *pool, u32 slot, struct flash_message *why)
{
	struct flash_drive_facts facts = flash_drive_facts(pool, slot);
	u64 blocks = le64_to_cpu(pool->super->members[slot].blocks);
	u32 count = le32_to_cpu(pool->super->member_count);
	struct flash_drive *drive = &pool->drives.slots[slot];

	if (slot >= count)
		return !facts.attached ? 0 :
		       flash_say(why, -EINVAL, "%s: is not a member of this pool", drive->name);
	if (!facts.attached)
		return flash_say(why, -ENODEV,
				 "%s: member %u of the pool's %u is missing (%llu MiB)", pool->name,
				 slot + 1, count, blocks >> (20 - FLASH_BLOCK_SHIFT));
	if (facts.blocks < blocks)
		return flash_say(why, -EINVAL, "%s: has shrunk from %llu to %llu bytes",
				 drive->name, blocks << FLASH_BLOCK_SHIFT,
				 facts.blocks << FLASH_BLOCK_SHIFT);
	drive->record.blocks = blocks;
	drive->record.number = slot + 1;
	drive->record.state = FLASH_DRIVE_CURRENT;
	pool->drives.current_ones |= BIT(slot);
	pool->drives.writable |= BIT(slot);
	return 0;
}

static int gather(struct flash_pool *pool, const struct flash_device *devices, unsigned int count,
		  u64 limit, struct flash_papers *papers, struct flash_message *why)
{
	struct flash_credentials credentials;
	struct flash_footprint footprint;
	unsigned long stale;
	int err = 0;

	for (const struct flash_device *device = devices; device < devices + count && !err;
	     device++) {
		err = flash_identify(device, limit, pool->options.flags & FLASH_OPEN_REPAIR, papers,
				     &credentials, why);
		err = err ?: flash_refuse_foreign(device, &footprint, why);
		err = err ?: enlist(pool, device, papers->super, &credentials, why);
	}
	for (u32 slot = 0; slot < FLASH_MAX_DRIVES && !err; slot++)
		err = check_member(pool, slot, why);
	if (err)
		return err;
	stale = flash_find_stale(pool);
	return stale ? flash_refuse_stale(pool, __ffs(stale), why) : 0;
}

static bool needs_roster(const struct flash_device *devices, unsigned int count,
			 struct flash_disk_super *super)
{
	for (unsigned int i = 0; i < count; i++) {
		if (flash_device_bytes(&devices[i]) < FLASH_HEAD_BLOCKS * FLASH_BLOCK_SIZE)
			continue;
		for (u32 slot = 0; slot < FLASH_SUPER_SLOTS; slot++)
			if (!flash_super_read(&devices[i], slot, super) &&
			    le64_to_cpu(super->incompat) & FLASH_INCOMPAT_ROSTER)
				return true;
	}
	return false;
}

/*
 * Attaches each drive to its slot. pool->super becomes the newest superblock on any of them whose
 * generation is below @limit.
 */
int flash_members_gather(struct flash_pool *pool, const struct flash_device *devices,
			 unsigned int count, u64 limit, struct flash_message *why)
{
	struct flash_papers papers;
	int err;

	if (!count || count > FLASH_DRIVE_SLOTS)
		return flash_say(why, -EINVAL, "a pool has 1 to %u devices", FLASH_MAX_DRIVES);
	if (needs_roster(devices, count, page_address(pool->scratch[0])))
		return flash_muster(pool, devices, count, limit, why);

	flash_papers_alloc(&papers);
	err = gather(pool, devices, count, limit, &papers, why);
	flash_papers_free(&papers);
	if (!err && le64_to_cpu(pool->super->incompat) & FLASH_INCOMPAT_ROSTER)
		return flash_say(why, -EIO, "%s: the superblock cannot be read", pool->name);
	return err;
}
