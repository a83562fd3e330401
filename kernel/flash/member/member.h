/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Members: the numbered parts of a pool, each with its own space of physical addresses. Every
 * member starts with two superblocks, which describe the whole pool as of its last two checkpoints.
 * Opening a pool reads them from the drives that the user names, and puts each drive in its place.
 * It refuses a drive that has since been given to something else, and a stale one: an old copy of
 * a member. The roll call, a counter that is written to all members together, shows which is old.
 */
#ifndef FLASHNET_FLASH_MEMBER_H
#define FLASHNET_FLASH_MEMBER_H

#include "../base/base.h"

/* super.c */

u64 flash_super_address(unsigned int member, u64 generation);
int flash_super_read(const struct flash_device *device, unsigned int slot,
		     struct flash_disk_super *super);
bool flash_super_is_sane(const struct flash_disk_super *super);
int flash_heads_write(struct flash_pool *pool, unsigned long members, enum flash_block_type type,
		      u64 block, u64 generation);
int flash_supers_write(struct flash_pool *pool, unsigned long members);
int flash_supers_erase(struct flash_pool *pool, u64 first, u32 count);
bool flash_member_is_well(struct flash_pool *pool, u64 address, struct page *page);

/* gather.c */

int flash_members_gather(struct flash_pool *pool, const struct flash_device *devices,
			 unsigned int count, u64 limit, struct flash_message *why);

/* roll.c */

void flash_roll_init(struct flash_pool *pool);
int flash_roll_call(struct flash_pool *pool);
int flash_roll_after_commit(struct flash_pool *pool);
void flash_roll_quiesce(struct flash_pool *pool);

/* stale.c */

int flash_refuse_stale(struct flash_pool *pool, u32 member, struct flash_message *why);
int flash_roll_check(struct flash_pool *pool, struct flash_message *why);

#endif /* FLASHNET_FLASH_MEMBER_H */
