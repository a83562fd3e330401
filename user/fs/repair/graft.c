// SPDX-License-Identifier: GPL-2.0-only
/*
 * Members that have lost both superblocks. A graft passes requests on to such a device, but shows
 * copies of another member's superblocks until real ones have been written.
 *
 * Nothing is written before the device has proved itself: it holds some block of this member, and
 * lacks none that the map places on it, but for those in its destroyed start.
 */
#include "steps.h"

/* A member's start may be destroyed up to an eighth into its segments, and at most this far. */
#define MAX_DESTROYED	SZ_256K
#define NO_MEMBER	U32_MAX

struct graft {
	struct block_device bdev;
	struct flash_device base;
	struct flash_disk_super supers[FLASH_SUPER_SLOTS];
	bool rooted;		/* they have been written */
	u32 member;
	bool recognized;	/* it holds a block that only this member can have */
	u64 intact_from;	/* the first block that is known to have survived */
	u64 last_wrong;		/* the last block that does not match the map, or 0 */
};

struct graft_walk {
	struct flash_walk walk;
	const struct repair *repair;
};

/* The flash controller reads and writes each superblock by itself. */
static void graft_submit(struct bio *bio)
{
	struct graft *graft = container_of(bio->bi_bdev, struct graft, bdev);

	for (u32 slot = 0; slot < FLASH_SUPER_SLOTS && !graft->rooted; slot++) {
		if (bio_op(bio) == REQ_OP_READ &&
		    bio->bi_iter.bi_sector == flash_address_sector(flash_super_address(0, slot))) {
			memcpy(page_address(bio->bi_io_vec[0].bv_page), &graft->supers[slot],
			       FLASH_BLOCK_SIZE);
			bio_endio(bio);
			return;
		}
	}
	bio->bi_bdev = graft->base.bdev;
	submit_bio(bio);
}

static u64 generation_of(const struct flash_disk_header *header)
{
	return le64_to_cpu(header->generation);
}

/* What the members with superblocks say of the pool. */
struct donors {
	struct flash_disk_super supers[FLASH_SUPER_SLOTS];	/* the newest of each slot */
	const struct flash_disk_super *newest;
	unsigned long present;
};

static void ask_donor(struct donors *donors, const struct flash_device *device)
{
	struct flash_disk_super super;

	for (u32 slot = 0; slot < FLASH_SUPER_SLOTS; slot++) {
		if (flash_super_read(device, slot, &super) || !flash_super_is_sane(&super) ||
		    generation_of(&super.header) <= generation_of(&donors->supers[slot].header))
			continue;
		donors->supers[slot] = super;
		if (!donors->newest ||
		    generation_of(&super.header) > generation_of(&donors->newest->header))
			donors->newest = &donors->supers[slot];
	}
}

static u64 search_limit(const struct flash_disk_super *super, u64 blocks)
{
	struct flash_layout layout;

	flash_layout_init(&layout, blocks, le32_to_cpu(super->segment_shift),
			  le32_to_cpu(super->journal_share));
	return min(blocks, layout.first_segment + min_t(u64, blocks / 8, MAX_DESTROYED));
}

/* Each of the controller's own blocks names its pool, its member and its place. */
static void search_for_own_block(struct graft *graft, const struct flash_disk_super *super)
{
	u64 limit = search_limit(super, flash_device_bytes(&graft->base) >> FLASH_BLOCK_SHIFT);
	struct flash_disk_journal any;
	const struct flash_disk_header *header = &any.header;

	graft->intact_from = limit;
	for (u64 block = FLASH_HEAD_BLOCKS; block < limit; block++) {
		if (flash_device_read(&graft->base, block, virt_to_page(&any)) ||
		    le32_to_cpu(header->magic) != FLASH_MAGIC ||
		    le32_to_cpu(header->crc) != flash_block_crc(&any) ||
		    memcmp(header->uuid, super->header.uuid, FLASH_UUID_SIZE) ||
		    flash_address_block(le64_to_cpu(header->address)) != block)
			continue;
		graft->member = FIELD_GET(FLASH_ADDRESS_MEMBER, le64_to_cpu(header->address));
		graft->recognized = true;
		/* An interrupted repair may have put an empty commit in the destroyed part. */
		if (le32_to_cpu(header->type) != FLASH_TYPE_JOURNAL || any.count) {
			graft->intact_from = block;
			return;
		}
	}
}

static void copy_supers(struct graft *graft, const struct donors *donors)
{
	for (u32 slot = 0; slot < FLASH_SUPER_SLOTS; slot++) {
		struct flash_disk_super *super = &graft->supers[slot];

		*super = donors->supers[slot];
		super->header.address = cpu_to_le64(flash_super_address(graft->member, slot));
		super->header.crc = cpu_to_le32(flash_block_crc(super));
	}
}

static int refuse_stranger(const struct graft *graft, struct flash_message *why)
{
	return flash_say(why, -EINVAL,
			 "%s: has no superblock, and nothing on it shows that it is a missing member",
			 graft->base.name);
}

static int attach(struct repair *repair, struct flash_device *device, struct donors *donors,
		  struct flash_message *why)
{
	unsigned long all = BIT(le32_to_cpu(donors->newest->member_count)) - 1;
	unsigned long missing = all & ~donors->present;
	struct graft *graft = platform_zalloc(sizeof(*graft));

	*array_append(&repair->grafts) = graft;
	graft->base = *device;
	graft->bdev = *device->bdev;
	graft->bdev.submit = graft_submit;
	/* If it holds only users' blocks, it can be tried as the one member that is missing. */
	graft->member = is_power_of_2(missing) ? __ffs64(missing) : NO_MEMBER;
	if (missing)
		search_for_own_block(graft, donors->newest);
	if (graft->member >= FLASH_MAX_DRIVES || !(missing & BIT(graft->member)))
		return refuse_stranger(graft, why);

	donors->present |= BIT(graft->member);
	copy_supers(graft, donors);
	device->bdev = &graft->bdev;
	return 0;
}

int grafts_attach(struct repair *repair, struct flash_message *why)
{
	struct donors donors = {};
	unsigned long blank = 0, index;
	int err = 0;

	for (unsigned int i = 0; i < repair->count; i++) {
		struct flash_identity identity;
		int result = flash_probe(&repair->devices[i], &identity, why);

		if (result == -EINVAL || result == -EUCLEAN) {
			blank |= BIT(i);
		} else if (!result) {
			donors.present |= BIT(identity.slot);
			ask_donor(&donors, &repair->devices[i]);
		}
	}
	/* If no member has a superblock, opening the pool reports that. A roster has no grafts. */
	if (donors.newest && !(le64_to_cpu(donors.newest->incompat) & FLASH_INCOMPAT_ROSTER))
		for_each_set_bit(index, &blank, repair->count)
			err = err ?: attach(repair, &repair->devices[index], &donors, why);
	return err;
}

static struct graft *graft_at(const struct repair *repair, u64 address)
{
	array_for_each(graft, &repair->grafts)
		if (address && (*graft)->member == FIELD_GET(FLASH_ADDRESS_MEMBER, address))
			return *graft;
	return NULL;
}

bool grafts_have_lost(const struct repair *repair, u64 address)
{
	const struct graft *graft = graft_at(repair, address);

	return graft && flash_address_block(address) < graft->intact_from;
}

static void note_block(struct graft *graft, u64 address, bool right)
{
	u64 block = flash_address_block(address);

	if (right) {
		graft->recognized = true;
		graft->intact_from = min(graft->intact_from, block);
	} else {
		graft->last_wrong = max(graft->last_wrong, block);
	}
}

static int compare_node(struct flash_walk *walk, const struct flash_place *place)
{
	struct graft *graft =
		graft_at(container_of(walk, struct graft_walk, walk)->repair, place->address);

	if (graft)
		note_block(graft, place->address,
			   !flash_node_read(walk->pool, place,
					    page_address(walk->pool->scratch[0])));
	return 0;
}

/*
 * Whether a wrong block is no proof that the device is an old copy. If changes were lost, the map
 * leads to some blocks that have been discarded or reused since. Then only a summary that has
 * survived can show that the member never got the block.
 */
static bool is_excused(const struct repair *repair, struct flash_logical logical, u64 address)
{
	u64 at = flash_summary_address(repair->pool, address);
	struct flash_disk_summary summary;
	struct flash_logical on_flash;

	if (!repair->uncertain)
		return false;
	if (grafts_have_lost(repair, at) ||
	    flash_block_read(repair->pool, at, virt_to_page(&summary)))
		return true;
	on_flash = flash_summary_owner(&summary, address).logical;
	/* The summary on flash is no evidence for a block that the replay has given a new owner. */
	flash_summary_get(repair->pool, address, &summary);
	return !compare_logical(on_flash, logical) ||
	       compare_logical(on_flash, flash_summary_owner(&summary, address).logical);
}

static int compare_entry(struct flash_walk *walk, struct flash_logical logical,
			 struct flash_entry entry)
{
	const struct repair *repair = container_of(walk, struct graft_walk, walk)->repair;
	u64 address = flash_entry_address(entry);
	struct graft *graft = graft_at(repair, address);
	struct page *page = walk->pool->scratch[0];
	bool right;

	if (!graft)
		return 0;
	right = !flash_block_read(walk->pool, address, page) && flash_page_crc(page) == entry.crc;
	/* Any blank disk has blocks of zeros. */
	if (right ? entry.crc != FLASH_CRC_OF_ZEROS : !is_excused(repair, logical, address))
		note_block(graft, address, right);
	return 0;
}

static int refuse_if_different(const struct repair *repair, const struct graft *graft,
			       struct flash_message *why)
{
	if (graft->last_wrong <= graft->intact_from || may_be_stale(repair->pool))
		return 0;
	if (!graft->recognized)
		return refuse_stranger(graft, why);
	return flash_say(why, -ESTALE,
			 "%s: has no superblock, and lacks blocks of member %u: it is an old copy, or has been reused",
			 graft->base.name, graft->member + 1);
}

int grafts_check_nodes(struct repair *repair, struct flash_message *why)
{
	struct graft_walk check = { { repair->pool, compare_node }, repair };
	int err = repair->grafts.count ? flash_walk(&check.walk) : 0;

	array_for_each(graft, &repair->grafts)
		err = err ?: refuse_if_different(repair, *graft, why);
	return err;
}

int grafts_check_blocks(struct repair *repair, struct flash_message *why)
{
	struct graft_walk check = { { repair->pool, NULL, compare_entry }, repair };
	int err = repair->grafts.count ? flash_walk(&check.walk) : 0;

	array_for_each(item, &repair->grafts) {
		const struct graft *graft = *item;

		if (!graft->recognized)
			err = err ?: refuse_stranger(graft, why);
		err = err ?: refuse_if_different(repair, graft, why);
		if (!err)
			report_repair(repair->pool,
				      "%s: both superblocks are gone; rebuilding them from the other members",
				      graft->base.name);
	}
	return err;
}

int grafts_take_root(struct repair *repair)
{
	struct flash_io io;
	int err = 0;

	flash_io_init(&io, repair->pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_FUA);
	array_for_each(item, &repair->grafts) {
		struct graft *graft = *item;

		/* In order: with only the second, garbage in the first could get it refused. */
		for (u32 slot = 0; slot < FLASH_SUPER_SLOTS && !err; slot++) {
			flash_io_add(&io, flash_super_address(graft->member, slot),
				     &graft->supers[slot]);
			err = flash_io_wait(&io);
		}
		graft->rooted = true;
	}
	return err;
}
