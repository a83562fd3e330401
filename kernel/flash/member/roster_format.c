// SPDX-License-Identifier: GPL-2.0-only
/* The roster on flash: where it lies, and turning it into the pool's state and back. */
#include "../drive/drive.h"
#include "member.h"

/* The blocks at a drive's start that neither a superblock nor the roll call uses. */
static const u8 roster_blocks[2][FLASH_ROSTER_BLOCKS] = {
	{ 1, 2, 3, 4, 5, 6 },
	{ 9, 10, 11, 13, 14, 15 },
};

u64 flash_roster_block(u64 epoch, u32 index)
{
	return roster_blocks[epoch % 2][index];
}

u32 flash_roster_blocks(const struct flash_disk_roster *head)
{
	return 1 + DIV_ROUND_UP(le32_to_cpu(head->slice_count), FLASH_BLOCK_SLICES);
}

static int read_block(const struct flash_device *device, const u8 *uuid, u32 parity, u32 index,
		      struct page *page)
{
	const struct flash_disk_header *header = page_address(page);
	u64 block = flash_roster_block(parity, index);
	int err = flash_device_read(device, block, page);

	if (err)
		return err;
	if (le32_to_cpu(header->magic) != FLASH_MAGIC || le64_to_cpu(header->address) != block ||
	    le32_to_cpu(header->type) != (index ? FLASH_TYPE_SLICES : FLASH_TYPE_ROSTER) ||
	    memcmp(header->uuid, uuid, FLASH_UUID_SIZE) ||
	    le32_to_cpu(header->crc) != flash_block_crc(header))
		return -EUCLEAN;
	return 0;
}

/* Reads one of a drive's two copies. -EUCLEAN unless all its blocks are intact and of one epoch. */
int flash_roster_read_copy(const struct flash_device *device, const u8 *uuid, u32 parity,
			   struct page **pages)
{
	const struct flash_disk_roster *head = page_address(pages[0]);
	int err = read_block(device, uuid, parity, 0, pages[0]);

	if (err)
		return err;
	if (le32_to_cpu(head->version) > FLASH_ROSTER_VERSION)
		return -EOPNOTSUPP;
	if (le64_to_cpu(head->epoch) % 2 != parity || le64_to_cpu(head->epoch) > S64_MAX ||
	    le32_to_cpu(head->slice_count) > FLASH_MAX_SLICES)
		return -EUCLEAN;
	for (u32 i = 1; i < flash_roster_blocks(head) && !err; i++) {
		const struct flash_disk_slices *slices = page_address(pages[i]);

		err = read_block(device, uuid, parity, i, pages[i]);
		if (!err && slices->token != head->token)
			err = -EUCLEAN;
	}
	return err;
}

static struct flash_disk_slice *disk_slice(const struct flash_pool *pool, u32 index)
{
	struct flash_disk_slices *block =
		page_address(pool->roster.pages[1 + index / FLASH_BLOCK_SLICES]);

	return &block->slices[index % FLASH_BLOCK_SLICES];
}

static void encode_slice(const struct flash_slice *slice, u32 shift, struct flash_disk_slice *disk)
{
	disk->address = cpu_to_le64(slice->address);
	disk->size = cpu_to_le32(slice->blocks >> shift);
	memset(disk->legs, FLASH_LEG_NONE, sizeof(disk->legs));
	for (u32 i = 0; i < slice->count; i++) {
		const struct flash_leg *leg = &slice->legs[i];

		disk->legs[i] = leg->drive | (leg->filling ? FLASH_LEG_FILLING : 0) |
				(leg->parting ? FLASH_LEG_PARTING : 0);
		disk->offsets[i] = cpu_to_le32(leg->block >> shift);
	}
}

static void encode_drive(const struct flash_drive_record *record, u32 shift,
			 struct flash_disk_drive *disk)
{
	*disk = (struct flash_disk_drive){
		.id = cpu_to_le64(record->id),
		.token = cpu_to_le64(record->token),
		.previous_token = cpu_to_le64(record->previous_token),
		.since = cpu_to_le64(record->state == FLASH_DRIVE_CURRENT ? 0 : record->since),
		.size = cpu_to_le32(record->blocks >> shift),
		.state = record->state,
		.flags = record->leaving ? FLASH_DRIVE_LEAVING : 0,
		.number = record->number,
		.heir_of = record->heir_of,
	};
	memcpy(disk->serial, record->serial, FLASH_SERIAL_SIZE);
}

/* Puts the pool's state into the roster's pages. The epoch and the tokens stay as they are. */
void flash_roster_encode(struct flash_pool *pool)
{
	const struct flash_placement *placement = flash_placement_of(pool);
	struct flash_disk_roster *head = flash_roster_head(pool);
	const struct flash_roster *roster = &pool->roster;
	u32 shift = pool->limits.segment_shift;

	memset_after(head, 0, epoch);
	head->capacity = cpu_to_le64(roster->capacity);
	head->promised_blocks = cpu_to_le64(roster->promised_blocks);
	head->cursor_range = cpu_to_le64(roster->cursor_range);
	head->cursor_block = cpu_to_le64(roster->cursor_block);
	head->cursor_count = cpu_to_le64(roster->cursor_count);
	head->version = cpu_to_le32(FLASH_ROSTER_VERSION);
	head->flags = cpu_to_le32(roster->paused ? FLASH_ROSTER_PAUSED : 0);
	head->copies = cpu_to_le32(roster->copies);
	head->spare_percent = cpu_to_le32(roster->spare_percent);
	head->member_count = cpu_to_le32(placement->member_count);
	head->slice_count = cpu_to_le32(placement->count);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (pool->drives.slots[slot].record.state != FLASH_DRIVE_UNUSED)
			encode_drive(&pool->drives.slots[slot].record, shift, &head->drives[slot]);
	for (u32 i = 0; i < placement->member_count; i++) {
		head->members[i].blocks = cpu_to_le64(placement->member_blocks[i]);
		head->members[i].born = cpu_to_le64(pool->members[i].born);
	}
	for (u32 i = 1; i < FLASH_ROSTER_BLOCKS; i++)
		clear_page(page_address(roster->pages[i]));
	for (u32 i = 0; i < placement->count; i++)
		encode_slice(&placement->slices[i], shift, disk_slice(pool, i));
}

static bool decode_drive(struct flash_pool *pool, u32 slot)
{
	const struct flash_disk_drive *disk = &flash_roster_head(pool)->drives[slot];
	struct flash_drive *drive = &pool->drives.slots[slot];
	bool is_current = disk->state == FLASH_DRIVE_CURRENT;

	if (disk->state == FLASH_DRIVE_UNUSED)
		return true;
	drive->record = (struct flash_drive_record){
		.id = le64_to_cpu(disk->id),
		.blocks = (u64)le32_to_cpu(disk->size) << pool->limits.segment_shift,
		.token = le64_to_cpu(disk->token),
		.previous_token = le64_to_cpu(disk->previous_token),
		.since = is_current ? U64_MAX : le64_to_cpu(disk->since),
		.state = disk->state,
		.leaving = disk->flags & FLASH_DRIVE_LEAVING,
		.number = disk->number,
		.heir_of = disk->heir_of,
	};
	flash_drive_set_serial(drive, disk->serial);
	snprintf(drive->name, sizeof(drive->name), "drive %u", disk->number);
	if (is_current)
		pool->drives.voters |= BIT(slot);
	if (disk->state != FLASH_DRIVE_OUT)
		pool->roster.recorded |= BIT(slot);
	return disk->state <= FLASH_DRIVE_OUT && disk->number &&
	       disk->number <= FLASH_DRIVE_SLOTS && disk->heir_of <= FLASH_DRIVE_SLOTS &&
	       drive->record.blocks <= FLASH_ADDRESS_BLOCK;
}

static bool decode_leg(const struct flash_pool *pool, u8 code, __le32 offset,
		       struct flash_slice *slice)
{
	struct flash_leg leg = {
		.block = (u64)le32_to_cpu(offset) << pool->limits.segment_shift,
		.drive = code & FLASH_LEG_DRIVE,
		.filling = code & FLASH_LEG_FILLING,
		.parting = code & FLASH_LEG_PARTING,
	};

	if (leg.drive >= FLASH_DRIVE_SLOTS ||
	    flash_slice_drives(slice, slice->count) & BIT(leg.drive) ||
	    leg.block + slice->blocks > pool->drives.slots[leg.drive].record.blocks ||
	    (!leg.filling && slice->sound != slice->count))
		return false;
	/* A drive's first blocks are its own, and no member uses the same blocks of its own. */
	if (leg.block < FLASH_HEAD_BLOCKS && leg.block != flash_address_block(slice->address))
		return false;
	slice->legs[slice->count++] = leg;
	slice->sound += !leg.filling;
	return true;
}

static bool decode_slice(const struct flash_pool *pool, const struct flash_disk_slice *disk,
			 struct flash_slice *slice)
{
	*slice = (struct flash_slice){
		.address = le64_to_cpu(disk->address),
		.blocks = (u64)le32_to_cpu(disk->size) << pool->limits.segment_shift,
	};
	for (u32 i = 0; i < FLASH_MAX_LEGS && disk->legs[i] != FLASH_LEG_NONE; i++)
		if (!decode_leg(pool, disk->legs[i], disk->offsets[i], slice))
			return false;
	return slice->sound && slice->blocks && slice->address <= FLASH_ENTRY_ADDRESS &&
	       !(slice->address & (pool->limits.segment_blocks - 1));
}

static bool legs_overlap(const struct flash_slice *a, const struct flash_slice *b)
{
	for (const struct flash_leg *left = a->legs; left < a->legs + a->count; left++)
		for (const struct flash_leg *right = b->legs; right < b->legs + b->count; right++)
			if (left->drive == right->drive && left->block < right->block + b->blocks &&
			    right->block < left->block + a->blocks)
				return true;
	return false;
}

/* The slices are in order and within their members, and cover all that precedes the segments. */
/* Each takes memory even if it is absent, so there may be only as many as a real pool can have. */
static u64 most_segments(const struct flash_pool *pool)
{
	u64 blocks = 0;

	for (u32 i = 0; i < pool->limits.journal_members; i++)
		blocks += le64_to_cpu(pool->super->members[i].blocks);
	return max_t(u64, blocks >> pool->limits.segment_shift, FLASH_MAX_GROWN_SEGMENTS);
}

static bool slices_fit(const struct flash_pool *pool, const struct flash_placement *placement)
{
	const struct flash_slice *slice = placement->slices, *end = slice + placement->count;
	u64 segments = 0;

	for (u32 member = 0; member < placement->member_count; member++) {
		u64 at = flash_address(member, 0), fixed, limit;
		struct flash_layout layout;

		if (placement->member_blocks[member] > FLASH_ADDRESS_BLOCK)
			return false;
		flash_member_layout(&pool->limits, member, placement->member_blocks[member],
				    &layout);
		fixed = at + layout.first_segment;
		limit = fixed + ((u64)layout.segments << pool->limits.segment_shift);
		for (; slice < end && slice->address < limit; slice++) {
			if (slice->address < at || (at < fixed && slice->address != at))
				return false;
			at = slice->address + slice->blocks;
		}
		if (!layout.segments || at < fixed || at > limit)
			return false;
		segments += layout.segments;
	}
	return slice == end && segments <= min_t(u64, most_segments(pool), U32_MAX);
}

static bool decode_placement(struct flash_pool *pool, struct flash_placement *placement)
{
	const struct flash_disk_roster *head = flash_roster_head(pool);

	placement->count = le32_to_cpu(head->slice_count);
	placement->member_count = le32_to_cpu(head->member_count);
	if (placement->member_count < pool->limits.journal_members ||
	    placement->member_count > FLASH_MAX_MEMBERS)
		return false;
	for (u32 i = 0; i < placement->member_count; i++) {
		placement->member_blocks[i] = le64_to_cpu(head->members[i].blocks);
		pool->members[i].born = le64_to_cpu(head->members[i].born);
	}
	for (u32 i = 0; i < placement->count; i++) {
		if (!decode_slice(pool, disk_slice(pool, i), &placement->slices[i]))
			return false;
		for (u32 other = 0; other < i; other++)
			if (legs_overlap(&placement->slices[i], &placement->slices[other]))
				return false;
	}
	return slices_fit(pool, placement);
}

/* Takes the pool's drives and placement from the roster's pages. pool->super gives the geometry. */
int flash_roster_decode(struct flash_pool *pool)
{
	struct flash_placement *placement = kvzalloc(sizeof(*placement), GFP_KERNEL);
	const struct flash_disk_roster *head = flash_roster_head(pool);
	struct flash_roster *roster = &pool->roster;
	bool sane = head->version;

	if (!placement)
		return -ENOMEM;
	flash_limits_from_super(&pool->limits, pool->super);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		sane &= decode_drive(pool, slot);
	roster->informed = roster->recorded;
	roster->capacity = le64_to_cpu(head->capacity);
	roster->promised_blocks = le64_to_cpu(head->promised_blocks);
	roster->cursor_range = le64_to_cpu(head->cursor_range);
	roster->cursor_block = le64_to_cpu(head->cursor_block);
	roster->cursor_count = le64_to_cpu(head->cursor_count);
	roster->paused = le32_to_cpu(head->flags) & FLASH_ROSTER_PAUSED;
	roster->copies = le32_to_cpu(head->copies);
	roster->spare_percent = le32_to_cpu(head->spare_percent);

	if (!sane || !roster->copies || roster->copies > FLASH_MAX_COPIES ||
	    roster->spare_percent > FLASH_MAX_SPARE || roster->cursor_block > FLASH_RANGE_BLOCKS ||
	    !decode_placement(pool, placement) ||
	    roster->capacity >= flash_placement_blocks(placement)) {
		kvfree(placement);
		return -EUCLEAN;
	}
	pool->drives.has_copies = flash_placement_has_copies(placement);
	rcu_assign_pointer(pool->drives.placement, placement);
	return 0;
}
