// SPDX-License-Identifier: GPL-2.0-only
/* Checksums, and the header that starts each of the controller's own blocks. */
#include "base.h"

#define CRC_START	offsetofend(struct flash_disk_header, crc)

u32 flash_page_crc(struct page *page)
{
	return checksum_block(page_address(page));
}

u32 flash_block_crc(const void *block)
{
	return crc32c(~0U, block + CRC_START, FLASH_BLOCK_SIZE - CRC_START);
}

/* Fills in the header, checksum included, of a block that is about to be written to @address. */
void flash_block_seal(struct flash_pool *pool, void *block, enum flash_block_type type, u64 address,
		      u64 generation)
{
	struct flash_disk_header *header = block;

	header->magic = cpu_to_le32(FLASH_MAGIC);
	memcpy(header->uuid, pool->uuid, FLASH_UUID_SIZE);
	header->address = cpu_to_le64(address);
	header->generation = cpu_to_le64(generation);
	header->type = cpu_to_le32(type);
	header->reserved = 0;
	header->crc = cpu_to_le32(flash_block_crc(block));
	flash_count(pool, FLASH_COUNT_MAP_WRITTEN, 1);
}

bool flash_block_is_valid(const struct flash_pool *pool, const void *block,
			  enum flash_block_type type, u64 address)
{
	const struct flash_disk_header *header = block;

	return le32_to_cpu(header->magic) == FLASH_MAGIC && le32_to_cpu(header->type) == type &&
	       le64_to_cpu(header->address) == address &&
	       !memcmp(header->uuid, pool->uuid, FLASH_UUID_SIZE) &&
	       le32_to_cpu(header->crc) == flash_block_crc(block);
}
