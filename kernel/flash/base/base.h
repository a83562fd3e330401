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
void flash_note_copy_damage(struct flash_pool *pool, const struct flash_drive *drive,
			    struct flash_logical logical, const char *what);
int flash_say(struct flash_message *why, int error, const char *format, ...) __printf(3, 4);
void flash_report(flash_report_fn *report, void *context, struct flash_problem *problem,
		  const char *format, ...) __printf(4, 5);

/* slices.c */

/* Where a copy of a block is. */
struct flash_spot {
	struct flash_drive *drive;
	u64 block;
};

/* The drives that hold the legs at some address. */
struct flash_holders {
	unsigned long sound;
	unsigned long filling;
	unsigned long parting;
};

struct flash_spot flash_spot_of(struct flash_pool *pool, u64 address);
struct flash_holders flash_holders_of(struct flash_pool *pool, u64 address);
bool flash_awaits_copy(struct flash_pool *pool, u64 address);
u64 flash_placement_blocks(const struct flash_placement *placement);
unsigned long flash_placement_drives(const struct flash_placement *placement);
u32 flash_fewest_copies(const struct flash_placement *placement, unsigned long drives);
bool flash_placement_has_copies(const struct flash_placement *placement);

/* geometry.c */

#define FLASH_DEFAULT_SPARE	18	/* percent */
#define FLASH_MAX_SPARE		90

void flash_layout_init(struct flash_layout *layout, u64 blocks, u32 segment_shift,
		       u32 journal_share);
void flash_member_layout(const struct flash_limits *limits, u32 member, u64 blocks,
			 struct flash_layout *layout);
void flash_limits_from_super(struct flash_limits *limits, const struct flash_disk_super *super);
void flash_limits_resize(struct flash_limits *limits, const struct flash_placement *placement);
void flash_limits_init(struct flash_pool *pool);
u64 flash_max_capacity(const struct flash_limits *limits);
u64 flash_capacity(const struct flash_limits *limits, u32 spare_percent);
u64 flash_checkpoint_blocks(const struct flash_limits *limits, u64 nodes);
u64 flash_node_budget(const struct flash_limits *limits, u64 nodes);

#endif /* FLASHNET_FLASH_BASE_H */
