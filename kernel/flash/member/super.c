// SPDX-License-Identifier: GPL-2.0-only
/* Superblocks: two on each member, written in turn. */
#include "../drive/drive.h"
#include "member.h"

u64 flash_super_address(unsigned int member, u64 generation)
{
	return flash_address(member, generation % FLASH_SUPER_SLOTS * FLASH_SUPER_STRIDE);
}

/* @super is a page. -EINVAL: no signature. -EUCLEAN: a signature, but not intact. */
int flash_super_read(const struct flash_device *device, unsigned int slot,
		     struct flash_disk_super *super)
{
	const struct flash_disk_header *header = &super->header;
	u64 block = flash_super_address(0, slot), address;
	int err = flash_device_read(device, block, virt_to_page(super));

	if (err)
		return err;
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
	u64 usable = 0;

	if (!within(members, 1, FLASH_MAX_MEMBERS) ||
	    !within(shift, FLASH_MIN_SEGMENT_SHIFT, FLASH_MAX_SEGMENT_SHIFT) ||
	    !within((u64)share * members, FLASH_MIN_JOURNAL,
		    FLASH_MAX_JOURNAL + FLASH_MAX_MEMBERS) ||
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

/* Seals the head page of each of @members, and writes it durably to @block of that member. */
int flash_heads_write(struct flash_pool *pool, unsigned long members, enum flash_block_type type,
		      u64 block, u64 generation)
{
	unsigned long member;
	struct flash_io io;

	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_FUA);
	for_each_set_bit(member, &members, pool->member_count) {
		u64 address = flash_address(member, block);
		void *copy = page_address(pool->head_pages[member]);

		flash_block_seal(pool, copy, type, address, generation);
		flash_io_add(&io, address, copy);
	}
	return flash_io_wait(&io);
}

/* Writes pool->super durably. */
int flash_supers_write(struct flash_pool *pool, unsigned long members)
{
	u64 generation = le64_to_cpu(pool->super->header.generation);

	for (u32 member = 0; member < pool->member_count; member++)
		memcpy(page_address(pool->head_pages[member]), pool->super, FLASH_BLOCK_SIZE);
	return flash_heads_write(pool, members, FLASH_TYPE_SUPER,
				   flash_super_address(0, generation), generation);
}

/* Zeroes @count blocks from @first on, on every member. The next flush makes that durable. */
int flash_supers_erase(struct flash_pool *pool, u64 first, u32 count)
{
	void *zeros = page_address(pool->head_pages[0]);
	struct flash_io io;

	clear_page(zeros);
	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC);
	for (u32 member = 0; member < pool->member_count; member++)
		for (u32 i = 0; i < count; i++)
			flash_io_add(&io, flash_address(member, first + i), zeros);
	return flash_io_wait(&io);
}

/*
 * Whether a superblock of the member at @address reads back intact. Damage to a block counts as
 * permanent only while the rest of its member reads well. Overwrites @page.
 */
bool flash_member_is_well(struct flash_pool *pool, u64 address, struct page *page)
{
	const struct flash_device *device = flash_member_device(flash_member_at(pool, address));

	for (u32 slot = 0; slot < FLASH_SUPER_SLOTS; slot++)
		if (!flash_super_read(device, slot, page_address(page)))
			return true;
	return false;
}
