/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every part of the flash controller builds on: the structures of an open pool (types.h), the
 * header and checksum of the controller's own blocks, the sizes that follow from the superblock,
 * and the reporting of errors. Nothing here does IO or takes a lock.
 */
#ifndef FLASHNET_FLASH_BASE_H
#define FLASHNET_FLASH_BASE_H

#include "types.h"

/* block.c */

u32 flash_page_crc(struct page *page);
u32 flash_block_crc(const void *block);
void flash_block_seal(struct flash_pool *pool, void *block, enum flash_block_type type, u64 address,
		      u64 generation);
bool flash_block_is_valid(const struct flash_pool *pool, const void *block,
			  enum flash_block_type type, u64 address);

/* error.c */

void flash_note_damage(struct flash_pool *pool, u64 address, struct flash_logical logical,
		       const char *what);
int flash_say(struct flash_message *why, int error, const char *format, ...) __printf(3, 4);
void flash_report(flash_report_fn *report, void *context, struct flash_problem *problem,
		  const char *format, ...) __printf(4, 5);

/* geometry.c */

void flash_layout_init(struct flash_layout *layout, u64 blocks, u32 segment_shift,
		       u32 journal_share);
void flash_limits_init(struct flash_pool *pool);
u64 flash_max_capacity(const struct flash_pool *pool);
u64 flash_checkpoint_blocks(const struct flash_limits *limits, u64 nodes);
u64 flash_node_budget(const struct flash_limits *limits, u64 nodes);

#endif /* FLASHNET_FLASH_BASE_H */
