// SPDX-License-Identifier: GPL-2.0-only
/* Checksums, block headers, and what is said when they are wrong. */
#include "../pool.h"

#define CRC_START	offsetofend(struct flash_disk_header, crc)

u32 flash_page_crc(struct page *page)
{
	return checksum_block(page_address(page));
}

u32 flash_block_crc(const void *block)
{
	return crc32c(~0U, block + CRC_START, FLASH_BLOCK_SIZE - CRC_START);
}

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

/* Logs what is wrong with a user's block. Only the member of @address is used. */
void flash_note_damage(struct flash_pool *pool, u64 address, struct flash_logical logical, const char *what)
{
	char name[48];

	if (pool->options.name_range)
		pool->options.name_range(pool->options.context, logical.range, name, sizeof(name));
	else
		snprintf(name, sizeof(name), "range %llx", logical.range);
	pr_err_ratelimited("%s: %s, block %llu: %s\n", flash_member_at(pool, address)->name, name,
			   logical.block, what);
}

/* Returns @error. */
int flash_say(struct flash_message *why, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return error;
}
