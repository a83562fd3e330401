/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which drives make up a pool. Every drive starts with two superblocks, which describe the whole
 * pool as of its last two checkpoints. Opening a pool reads them from the drives that the user
 * names, and puts each drive in its slot. It refuses a drive that has since been given to something
 * else. The roll call, a counter that is written to all drives together, shows which is stale: an
 * old copy of itself.
 *
 * In a simple pool, each drive holds one member. Any other has a roster, which lists the drives,
 * says which of them are current, and holds the placement. Each change to it is a chain of epochs,
 * and each epoch names the one before by a random token. So two drives can tell whether one has
 * merely missed changes, or whether each has been written without the other.
 */
#ifndef FLASHNET_FLASH_MEMBER_H
#define FLASHNET_FLASH_MEMBER_H

#include "../base/base.h"

struct flash_io;

/* super.c */

u64 flash_super_address(unsigned int slot, u64 generation);
int flash_super_read(const struct flash_device *device, unsigned int slot,
		     struct flash_disk_super *super);
bool flash_super_is_sane(const struct flash_disk_super *super);
void flash_head_io_init(struct flash_io *io, struct flash_pool *pool);
int flash_heads_write(struct flash_pool *pool, unsigned long drives, enum flash_block_type type,
		      u64 block, u64 generation);
int flash_supers_write(struct flash_pool *pool, unsigned long drives);
int flash_heads_erase(struct flash_pool *pool, unsigned long drives, u64 first, u32 count);
int flash_drive_read_super(struct flash_pool *pool, u32 slot, u32 which,
			   struct flash_disk_super *super);
bool flash_drives_answer(struct flash_pool *pool, u64 address, struct page *page);
bool flash_damage_is_final(struct flash_pool *pool, u64 address, struct page *page);

/* identify.c */

/* What a drive says of itself. */
struct flash_credentials {
	u8 uuid[FLASH_UUID_SIZE];
	u32 slot;
	u64 generation;			/* of its newest superblock, as is the clock */
	u64 clock;
	bool needs_roster;
	bool has_roster;		/* if not, the rest is zero */
	u64 id;
	u64 epoch, token, previous_token;
	enum flash_drive_state state;
};

/* The pages that flash_identify() reads into. */
struct flash_papers {
	struct flash_disk_super *super;
	struct page *roster[FLASH_ROSTER_BLOCKS];
	struct page *other_super;
};

void flash_papers_alloc(struct flash_papers *papers);
void flash_papers_free(struct flash_papers *papers);
int flash_identify(const struct flash_device *device, u64 limit, bool lenient,
		   struct flash_papers *papers, struct flash_credentials *credentials,
		   struct flash_message *why);
bool flash_is_descendant(const struct flash_pool *pool,
			 const struct flash_credentials *credentials);

/* roster_format.c */

u64 flash_roster_block(u64 epoch, u32 index);
u32 flash_roster_blocks(const struct flash_disk_roster *head);
int flash_roster_read_copy(const struct flash_device *device, const u8 *uuid, u32 parity,
			   struct page **pages);
void flash_roster_encode(struct flash_pool *pool);
int flash_roster_decode(struct flash_pool *pool);

static inline struct flash_disk_roster *flash_roster_head(const struct flash_pool *pool)
{
	return page_address(pool->roster.pages[0]);
}

/* roster.c; under commit_lock, once the pool is open */

void flash_roster_init(struct flash_pool *pool);
int flash_roster_write(struct flash_pool *pool);
int flash_roster_settle(struct flash_pool *pool);
int flash_roster_begin(struct flash_pool *pool, struct flash_placement *placement, u32 copies,
		       u32 spare_percent);

/* muster.c */

int flash_muster(struct flash_pool *pool, const struct flash_device *devices, unsigned int count,
		 u64 limit, struct flash_message *why);

/* gather.c */

int flash_members_gather(struct flash_pool *pool, const struct flash_device *devices,
			 unsigned int count, u64 limit, struct flash_message *why);

/* roll.c */

void flash_roll_init(struct flash_pool *pool);
int flash_roll_call(struct flash_pool *pool);
int flash_roll_after_commit(struct flash_pool *pool);
void flash_roll_quiesce(struct flash_pool *pool);

/* stale.c */

int flash_refuse_stale(struct flash_pool *pool, u32 slot, struct flash_message *why);
unsigned long flash_find_stale(struct flash_pool *pool);

#endif /* FLASHNET_FLASH_MEMBER_H */
