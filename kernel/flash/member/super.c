// SPDX-License-Identifier: GPL-2.0-only
/* Superblocks: two on each drive, written in turn. */
#include "../drive/drive.h"
#include "member.h"

u64 flash_super_address(unsigned int slot, u64 generation)
{
	return flash_address(slot, generation % FLASH_SUPER_SLOTS * FLASH_SUPER_STRIDE);
}

static int judge_super(const struct flash_disk_super *super, unsigned int slot)
{
	const struct flash_disk_header *header = &super->header;
	u64 block = flash_super_address(0, slot), address;

	if (le32_to_cpu(header->magic) != FLASH_MAGIC)
		return -EINVAL;
	address = le64_to_cpu(header->address);
	if (le32_to_cpu(header->crc) != flash_block_crc(super) ||
	    le32_to_cpu(header->type) != FLASH_TYPE_SUPER || address > FLASH_ENTRY_ADDRESS ||
	    flash_address_block(address) != block ||
	    le64_to_cpu(header->generation) % FLASH_SUPER_SLOTS != slot)
		return -EUCLEAN;
	return 0;
}

/* @super is a page. -EINVAL: no signature. -EUCLEAN: a signature, but not intact. */
int flash_super_read(const struct flash_device *device, unsigned int slot,
		     struct flash_disk_super *super)
{
	return flash_device_read(device, flash_super_address(0, slot), virt_to_page(super)) ?:
	       judge_super(super, slot);
}

/* The same for a drive of the pool. @which is 0 or 1. */
int flash_drive_read_super(struct flash_pool *pool, u32 slot, u32 which,
			   struct flash_disk_super *super)
{
	return flash_head_read(pool, slot, flash_super_address(0, which), virt_to_page(super)) ?:
	       judge_super(super, which);
}

static bool within(u64 value, u64 least, u64 most)
{
	return value >= least && value <= most;
}

/*
 * Whether its numbers are within bounds, so that the geometry can safely be worked out from them.
 */
bool flash_super_is_sane(const struct flash_disk_super *super)
{
	u32 members = le32_to_cpu(super->member_count), share = le32_to_cpu(super->journal_share);
	u32 shift = le32_to_cpu(super->segment_shift);
	bool has_roster = le64_to_cpu(super->incompat) & FLASH_INCOMPAT_ROSTER;
	u64 usable = 0;

	if (!within(members, 1, FLASH_MAX_DRIVES) ||
	    !within(shift, FLASH_MIN_SEGMENT_SHIFT, FLASH_MAX_SEGMENT_SHIFT) ||
	    !within((u64)share * members, FLASH_MIN_JOURNAL,
		    FLASH_MAX_JOURNAL + FLASH_MAX_DRIVES) ||
	    !within(le32_to_cpu(super->dirty_nodes), FLASH_MIN_DIRTY_NODES,
		    FLASH_MAX_DIRTY_NODES) ||
	    !within(le32_to_cpu(super->height), 1, FLASH_MAX_HEIGHT) ||
	    !within(le64_to_cpu(super->header.generation), 1, S64_MAX) ||
	    le64_to_cpu(super->journal_start) > S64_MAX || super->label[FLASH_LABEL_SIZE - 1])
		return false;

	for (u32 i = 0; i < members; i++) {
		u64 blocks = le64_to_cpu(super->members[i].blocks);
		struct flash_layout layout;

		if (blocks > FLASH_ADDRESS_BLOCK)
			return false;
		flash_layout_init(&layout, blocks, shift, share);
		if (!layout.segments)
			return false;
		usable += (u64)layout.segments << shift;
	}
	if (le64_to_cpu(super->header.address) >> __ffs64(FLASH_ADDRESS_MEMBER) >=
	    (has_roster ? FLASH_DRIVE_SLOTS : members))
		return false;
	/* A roster has its own capacity, and may have added members. */
	if (has_roster)
		return le64_to_cpu(super->used) <= FLASH_ENTRY_ADDRESS &&
		       within(le64_to_cpu(super->nodes), 1, FLASH_ENTRY_ADDRESS);
	return le64_to_cpu(super->capacity) < usable && le64_to_cpu(super->used) <= 2 * usable &&
	       within(le64_to_cpu(super->nodes), 1, usable);
}

void flash_get_note(struct flash_pool *pool, void *note)
{
	mutex_lock(&pool->commit_lock);
	memcpy(note, pool->super->note, FLASH_NOTE_SIZE);
	mutex_unlock(&pool->commit_lock);
}

void flash_set_note(struct flash_pool *pool, const void *note)
{
	mutex_lock(&pool->commit_lock);
	memcpy(pool->super->note, note, FLASH_NOTE_SIZE);
	mutex_unlock(&pool->commit_lock);
}

/* For durable writes to the first blocks of drives, which belong to no member. */
void flash_head_io_init(struct flash_io *io, struct flash_pool *pool)
{
	flash_io_init(io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_FUA);
	io->bios.by_drive = true;
}

/*
 * Seals the head page of each of @drives, and writes it durably to @block of that drive. If that
 * ousts a drive, the caller settles the roster before it writes the next.
 */
int flash_heads_write(struct flash_pool *pool, unsigned long drives, enum flash_block_type type,
		      u64 block, u64 generation)
{
	unsigned long slot;
	struct flash_io io;

	drives &= flash_writable_drives(pool);
	flash_head_io_init(&io, pool);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		u64 address = flash_address(slot, block);
		void *copy = page_address(pool->head_pages[slot]);

		flash_block_seal(pool, copy, type, address, generation);
		flash_io_add(&io, address, copy);
	}
	return flash_io_wait(&io);
}

/* Writes pool->super durably. */
int flash_supers_write(struct flash_pool *pool, unsigned long drives)
{
	u64 generation = le64_to_cpu(pool->super->header.generation);
	unsigned long slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		memcpy(page_address(pool->head_pages[slot]), pool->super, FLASH_BLOCK_SIZE);
	return flash_heads_write(pool, drives, FLASH_TYPE_SUPER, flash_super_address(0, generation),
				 generation);
}

/* Durably zeroes @count blocks from @first on, on each of @drives, even if it is out. */
int flash_heads_erase(struct flash_pool *pool, unsigned long drives, u64 first, u32 count)
{
	struct page *zeros = alloc_page(FLASH_GFP_TXN | __GFP_ZERO);
	struct flash_io io;
	unsigned long slot;
	int err;

	flash_head_io_init(&io, pool);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		for (u32 i = 0; i < count; i++)
			flash_io_add(&io, flash_address(slot, first + i), page_address(zeros));
	err = flash_io_wait(&io);
	__free_page(zeros);
	return err;
}

static unsigned long working_holders(struct flash_pool *pool, u64 address)
{
	return flash_holders_of(pool, address).sound & flash_current_drives(pool);
}

/* Whether each drive with a copy of @address can read its first block. Overwrites @page. */
bool flash_drives_answer(struct flash_pool *pool, u64 address, struct page *page)
{
	unsigned long drives = working_holders(pool, address), slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (flash_head_read(pool, slot, 0, page))
			return false;
	return true;
}

/*
 * Whether damage to the block at @address is there to stay: each of its drives reads a superblock
 * back intact, and no drive with another copy may yet return. Overwrites @page.
 */
bool flash_damage_is_final(struct flash_pool *pool, u64 address, struct page *page)
{
	unsigned long drives = working_holders(pool, address), slot;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (flash_drive_read_super(pool, slot, 0, page_address(page)) &&
		    flash_drive_read_super(pool, slot, 1, page_address(page)))
			return false;
	return !flash_awaits_copy(pool, address);
}
