// SPDX-License-Identifier: GPL-2.0-only
/*
 * Recognizing a drive that shows a member's superblock but belongs to something else. A leg of an
 * md mirror shows the superblocks of its array. A new partition table or file system often
 * overwrites the first superblock and leaves the second.
 *
 * wipefs erases only magic numbers, and does not know ours. So the foreign structures are
 * recognized even without their magic numbers.
 */
#include "../drive/drive.h"
#include "member.h"

#define MD_MAGIC		0xa92b4efcU
#define MD_VERSION_AT		4
#define MD_0_MINOR_AT		8
#define MD_0_KIB_AT		32
#define MD_1_SECTORS_AT		80
#define MD_1_LOCATION_AT	144

#define MBR_ENTRIES		4
#define MBR_MAGIC		0xaa55
#define MBR_BOOTABLE		0x80
#define MBR_TYPE_GPT		0xee

struct boot_sector {
	u8 code[446];
	struct {
		u8 flag;
		u8 first_chs[3];
		u8 type;
		u8 last_chs[3];
		__le32 first;
		__le32 sectors;
	} __packed entries[MBR_ENTRIES];
	__le16 magic;
} __packed;

/* What has been read from the drive under inspection. */
struct inspection {
	const struct flash_device *device;
	struct flash_disk_super *supers[FLASH_SUPER_SLOTS];
	bool intact[FLASH_SUPER_SLOTS];
	const struct flash_disk_super *newest;	/* of the intact ones */
	struct flash_layout layout;		/* according to @newest */
	void *block;				/* a page for any other block */
};

static bool is_partition_table(const struct boot_sector *boot, u64 device_sectors)
{
	bool has_partition = false;

	for (int i = 0; i < MBR_ENTRIES; i++) {
		u64 first = le32_to_cpu(boot->entries[i].first);
		u64 sectors = le32_to_cpu(boot->entries[i].sectors);
		u8 type = boot->entries[i].type;

		if (boot->entries[i].flag & ~MBR_BOOTABLE)
			return false;
		if (type && first && sectors &&
		    (type == MBR_TYPE_GPT || first + sectors <= device_sectors))
			has_partition = true;
	}
	return le16_to_cpu(boot->magic) == MBR_MAGIC || (!boot->magic && has_partition);
}

/* Most formats clear the boot sector and put their header after it. Damage does not do both. */
static bool is_other_header(const u8 *block, const u8 *super)
{
	if (memchr_inv(block, 0, SECTOR_SIZE))
		return false;
	for (int i = SECTOR_SIZE; i < FLASH_BLOCK_SIZE; i++)
		if (block[i] && !super[i])
			return true;
	return false;
}

/* An md superblock, of version 0.90 or 1. */
struct md_super {
	u64 blocks;		/* how much of each leg its array uses */
	bool wiped;
};

static bool read_md_super(const struct inspection *look, u64 block, struct md_super *md)
{
	const u8 *data = look->block;
	u32 magic, version;

	if (flash_device_read(look->device, block, virt_to_page(data)))
		return false;
	magic = get_unaligned_le32(data);
	version = get_unaligned_le32(data + MD_VERSION_AT);
	*md = (struct md_super){ .wiped = !magic };
	if (magic && magic != MD_MAGIC)
		return false;
	if (version == 0 && get_unaligned_le32(data + MD_0_MINOR_AT) == 90)
		md->blocks = get_unaligned_le32(data + MD_0_KIB_AT) / (FLASH_BLOCK_SIZE / SZ_1K);
	if (version == 1 &&
	    get_unaligned_le64(data + MD_1_LOCATION_AT) == flash_address_sector(block))
		md->blocks = get_unaligned_le64(data + MD_1_SECTORS_AT) /
			     (FLASH_BLOCK_SIZE / SECTOR_SIZE);
	return md->blocks;
}

static bool has_roster(const struct flash_disk_super *super)
{
	return le64_to_cpu(super->incompat) & FLASH_INCOMPAT_ROSTER;
}

/*
 * What looks like an md superblock may be a file's data. That is ruled out only if @block lies
 * outside the segments, or if the table of a cleanly closed pool shows its segment as never
 * written.
 */
static bool could_be_file_data(const struct inspection *look, u64 block)
{
	const struct flash_disk_super *super = look->newest;
	const struct flash_disk_table *table = look->block;
	u64 copy = le64_to_cpu(super->header.generation) % FLASH_SUPER_SLOTS;
	u64 segment = (block - look->layout.first_segment) >> le32_to_cpu(super->segment_shift);
	u64 address = FLASH_HEAD_BLOCKS + copy * look->layout.table_blocks;
	u32 index;

	if (has_roster(super))
		return block < look->layout.blocks;
	if (segment >= look->layout.segments)
		return false;
	if (!look->intact[0] || !look->intact[1] ||
	    !(le32_to_cpu(super->flags) & FLASH_SUPER_CLEAN))
		return true;
	address += div_u64_rem(segment, FLASH_TABLE_SEGMENTS, &index);
	if (flash_device_read(look->device, address, virt_to_page(table)) ||
	    le32_to_cpu(table->header.crc) != flash_block_crc(table))
		return true;
	return table->segments[index].wear || table->segments[index].live;
}

/* Returns the block of the md superblock at the drive's end, or 0. */
static u64 find_md_trailer(const struct inspection *look, struct md_super *md)
{
	u64 end = flash_device_bytes(look->device) >> FLASH_BLOCK_SHIFT;
	u64 step = has_roster(look->newest) ? BIT_ULL(le32_to_cpu(look->newest->segment_shift)) : 1;
	u64 blocks = look->layout.blocks;
	u64 places[] = { end - 2, round_down(end, 16) - 16 };	/* of versions 1.0 and 0.90 */

	for (int i = 0; i < ARRAY_SIZE(places); i++) {
		if (!read_md_super(look, places[i], md))
			continue;
		/* A wiped one may be older than the pool, unless the pool fills its array. */
		if (md->wiped ? places[i] >= blocks && round_down(md->blocks, step) == blocks :
				!could_be_file_data(look, places[i]))
			return places[i];
	}
	return 0;
}

static const char *find_owner(const struct inspection *look, u64 *md_trailer)
{
	const void *first = look->supers[0], *second = look->supers[1];
	struct md_super md;

	if (!look->intact[0]) {
		if (is_partition_table(first, flash_device_bytes(look->device) >> SECTOR_SHIFT))
			return "was partitioned after it held a pool";
		if (is_other_header(first, second))
			return "was reformatted after it held a pool";
	}

	*md_trailer = find_md_trailer(look, &md);
	/* Versions 1.1 and 1.2 are in the first block and the second. */
	if (!*md_trailer && !read_md_super(look, 0, &md) && !read_md_super(look, 1, &md))
		return NULL;
	return md.wiped ? "is a wiped leg of an md array" : "is a leg of an md array";
}

/* Either copy will do, since a drive's size seldom changes. It is 0 if neither can be read. */
static u64 size_in_roster(const struct inspection *look, u32 slot)
{
	const struct flash_disk_roster *head = look->block;

	for (u32 parity = 0; parity < 2; parity++)
		if (!flash_device_read(look->device, flash_roster_block(parity, 0),
				       virt_to_page(head)) &&
		    le32_to_cpu(head->header.crc) == flash_block_crc(head))
			return (u64)le32_to_cpu(head->drives[slot].size)
			       << le32_to_cpu(look->newest->segment_shift);
	return 0;
}

static int read_super(struct inspection *look, unsigned int slot)
{
	struct flash_disk_super *super = look->supers[slot];
	int err = flash_super_read(look->device, slot, super);
	u32 member;

	if (err == -EIO)
		clear_page(super);
	if (err)
		return err;
	member = FIELD_GET(FLASH_ADDRESS_MEMBER, le64_to_cpu(super->header.address));
	if (!flash_super_is_sane(super))
		return -EUCLEAN;

	look->intact[slot] = true;
	if (look->newest &&
	    le64_to_cpu(look->newest->header.generation) > le64_to_cpu(super->header.generation))
		return 0;
	look->newest = super;
	if (has_roster(super))
		look->layout.blocks = size_in_roster(look, member);
	else
		flash_layout_init(&look->layout, le64_to_cpu(super->members[member].blocks),
				  le32_to_cpu(super->segment_shift),
				  le32_to_cpu(super->journal_share));
	return 0;
}

int flash_refuse_foreign(const struct flash_device *device, struct flash_footprint *footprint,
			 struct flash_message *why)
{
	struct inspection look = { .device = device };
	const char *owner = NULL;

	*footprint = (struct flash_footprint){};
	if (flash_device_bytes(device) < FLASH_HEAD_BLOCKS * FLASH_BLOCK_SIZE)
		return 0;
	look.block = page_address(alloc_page(FLASH_GFP_TXN));
	for (int slot = 0; slot < FLASH_SUPER_SLOTS; slot++)
		look.supers[slot] = page_address(alloc_page(FLASH_GFP_TXN));

	footprint->first_erased = read_super(&look, 0) == -EINVAL;
	read_super(&look, 1);
	if (look.newest) {
		footprint->blocks = look.layout.blocks;
		footprint->generation = le64_to_cpu(look.newest->header.generation);
		owner = find_owner(&look, &footprint->md_trailer);
	}

	for (int slot = 0; slot < FLASH_SUPER_SLOTS; slot++)
		__free_page(virt_to_page(look.supers[slot]));
	__free_page(virt_to_page(look.block));
	return owner ? flash_say(why, -EMEDIUMTYPE, "%s: %s", device->name, owner) : 0;
}
