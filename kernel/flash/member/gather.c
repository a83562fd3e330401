// SPDX-License-Identifier: GPL-2.0-only
/* Recognizing drives by their superblocks, and putting a pool's members together from them. */
#include "../drive/drive.h"
#include "member.h"

static u64 generation_of(const struct flash_disk_super *super)
{
	return le64_to_cpu(super->header.generation);
}

static u32 member_of(const struct flash_disk_super *super)
{
	return FIELD_GET(FLASH_ADDRESS_MEMBER, le64_to_cpu(super->header.address));
}

static int check_version(const struct flash_device *device, const struct flash_disk_super *super,
			 struct flash_message *why)
{
	if (le32_to_cpu(super->version) > FLASH_VERSION ||
	    le64_to_cpu(super->incompat) & ~FLASH_INCOMPAT_KNOWN)
		return flash_say(why, -EOPNOTSUPP, "%s: the pool needs a newer version of FlashNet",
				 device->name);
	if (!super->version || !flash_super_is_sane(super) ||
	    member_of(super) >= le32_to_cpu(super->member_count))
		return flash_say(why, -EUCLEAN, "%s: the superblock makes no sense", device->name);
	return 0;
}

/*
 * Reads both slots into @supers, and returns the slot of the newest one below generation @limit.
 * A slot that cannot be read might be the newer, so only a repair goes on without it.
 */
static int read_newest(const struct flash_device *device, struct flash_disk_super **supers,
		       u64 limit, bool repair, struct flash_message *why)
{
	int newest = -EINVAL, err = flash_device_check(device, why);
	bool room = flash_device_bytes(device) >= FLASH_HEAD_BLOCKS * FLASH_BLOCK_SIZE;

	if (err)
		return err;
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && room; slot++) {
		err = flash_super_read(device, slot, supers[slot]);
		if (err == -EIO && !repair)
			return flash_say(why, err, "%s: the superblock cannot be read",
					 device->name);
		if (err == -EUCLEAN && !repair)
			pr_warn("%s: one of its two superblocks is damaged\n", device->name);
		if (err || generation_of(supers[slot]) >= limit) {
			if (newest < 0 && err != -EINVAL)
				newest = -EUCLEAN;
		} else if (newest < 0 ||
			   generation_of(supers[slot]) > generation_of(supers[newest])) {
			newest = slot;
		}
	}
	if (newest == -EINVAL)
		return flash_say(why, newest, "%s: not a contigfs device", device->name);
	if (newest < 0)
		return flash_say(why, newest, "%s: both superblocks are damaged", device->name);
	return check_version(device, supers[newest], why) ?: newest;
}

int flash_probe(const struct flash_device *device, struct flash_identity *identity,
		struct flash_message *why)
{
	struct flash_disk_super *supers[FLASH_SUPER_SLOTS];
	int slot;

	for (int i = 0; i < FLASH_SUPER_SLOTS; i++)
		supers[i] = page_address(alloc_page(FLASH_GFP_TXN));
	slot = read_newest(device, supers, U64_MAX, true, why);
	if (slot >= 0) {
		memcpy(identity->uuid, supers[slot]->header.uuid, FLASH_UUID_SIZE);
		memcpy(identity->label, supers[slot]->label, FLASH_LABEL_SIZE);
		identity->member = member_of(supers[slot]);
		identity->member_count = le32_to_cpu(supers[slot]->member_count);
	}
	for (int i = 0; i < FLASH_SUPER_SLOTS; i++)
		__free_page(virt_to_page(supers[i]));
	return min(slot, 0);
}

static int enlist(struct flash_pool *pool, const struct flash_device *device,
		  const struct flash_disk_super *super, const char *first,
		  struct flash_message *why)
{
	struct flash_member *member = &pool->members[member_of(super)];

	if (pool->generation && memcmp(pool->uuid, super->header.uuid, FLASH_UUID_SIZE))
		return flash_say(why, -EINVAL, "%s: belongs to another pool than %s", device->name,
				 first);
	if (flash_member_is_attached(member))
		return flash_say(why, -EINVAL, "%s: is the same member of the pool as %s",
				 device->name, member->name);
	if (flash_member_attach(member, device))
		return flash_say(why, -ENOMEM, "%s: out of memory", device->name);

	member->generation = generation_of(super);
	if (member->generation > pool->generation) {
		memcpy(pool->super, super, FLASH_BLOCK_SIZE);
		memcpy(pool->uuid, super->header.uuid, FLASH_UUID_SIZE);
		pool->generation = member->generation;
	}
	return 0;
}

static int check_member(struct flash_pool *pool, u32 index, const char *first,
			struct flash_message *why)
{
	const struct flash_member *member = &pool->members[index];
	u64 blocks = le64_to_cpu(pool->super->members[index].blocks);
	bool attached = flash_member_is_attached(member);
	u64 bytes;

	if (index >= pool->member_count)
		return !attached ? 0 : flash_say(why, -EINVAL, "%s: is not a member of this pool",
						 member->name);
	if (!attached)
		return flash_say(why, -ENODEV,
				 "%s: member %u of the pool's %u is missing (%llu MiB)", first,
				 index + 1, pool->member_count, blocks >> (20 - FLASH_BLOCK_SHIFT));
	/*
	 * A power cut during a checkpoint leaves some members one generation behind, but never two.
	 */
	if (member->generation + 1 < pool->generation && flash_refuse_stale(pool, index, why))
		return -ESTALE;
	bytes = flash_device_bytes(flash_member_device(member));
	if (bytes >> FLASH_BLOCK_SHIFT < blocks)
		return flash_say(why, -EINVAL, "%s: has shrunk from %llu to %llu bytes",
				 member->name, blocks << FLASH_BLOCK_SHIFT, bytes);
	return 0;
}

/*
 * Attaches each drive to its member. pool->super becomes the newest superblock on any of them whose
 * generation is below @limit.
 */
int flash_members_gather(struct flash_pool *pool, const struct flash_device *devices,
			 unsigned int count, u64 limit, struct flash_message *why)
{
	struct flash_disk_super *supers[] = { page_address(pool->scratch[0]),
					      page_address(pool->scratch[1]) };
	struct flash_footprint footprint;
	int err = 0;

	if (!count || count > FLASH_MAX_MEMBERS)
		return flash_say(why, -EINVAL, "a pool has 1 to %u devices", FLASH_MAX_MEMBERS);
	for (unsigned int i = 0; i < count && !err; i++) {
		int slot = read_newest(&devices[i], supers, limit,
				       pool->options.flags & FLASH_OPEN_REPAIR, why);

		err = slot < 0 ? slot : flash_refuse_foreign(&devices[i], &footprint, why);
		err = err ?: enlist(pool, &devices[i], supers[slot], devices->name, why);
	}
	if (err)
		return err;

	pool->member_count = le32_to_cpu(pool->super->member_count);
	for (u32 i = 0; i < FLASH_MAX_MEMBERS && !err; i++)
		err = check_member(pool, i, devices->name, why);
	return err ?: flash_roll_check(pool, why);
}
