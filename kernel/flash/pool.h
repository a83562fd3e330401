/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The top of the flash controller: making, opening, checking and closing a pool, and throttling
 * writes. flash.h explains what the controller offers. It works as the firmware of an SSD does:
 * every write goes to a new place in a log, a map says where each block is, and garbage collection
 * wins back the space of old versions.
 *
 * The parts are, from the top down: this header's files, copies/, gc/, commit.h with meta.h, map/,
 * log/, member/, drive/ and base/. Each calls only those after it, and its header has its idea.
 */
#ifndef FLASHNET_FLASH_POOL_H
#define FLASHNET_FLASH_POOL_H

#include "commit.h"
#include "copies/copies.h"
#include "drive/drive.h"
#include "gc/gc.h"
#include "log/log.h"
#include "map/map.h"
#include "member/member.h"
#include "meta.h"

/* open.c, pool.c and state.c */

struct flash_pool *flash_pool_alloc(const struct flash_open_options *options);
int flash_pool_equip(struct flash_pool *pool);
void flash_pool_free(struct flash_pool *pool);
struct flash_pool *flash_pool_assemble(const struct flash_device *devices, unsigned int count,
				       const struct flash_open_options *options, u64 limit,
				       struct flash_message *why);
void flash_pool_settle(struct flash_pool *pool);
int flash_pool_secure(struct flash_pool *pool);
int flash_pool_start(struct flash_pool *pool);

/* replay.c */

int flash_replay(struct flash_pool *pool, struct flash_message *why);
int flash_journal_agree(struct flash_pool *pool);

/* evidence.c */

void flash_evidence_note(struct flash_pool *pool, struct flash_logical logical,
			 struct flash_entry entry);
int flash_evidence_check(struct flash_pool *pool, struct flash_message *why);

/* throttle.c */

int flash_throttle_wait(struct flash_pool *pool, unsigned int flags);
void flash_throttle_pace(struct flash_pool *pool, u32 blocks);

/* write.c and write_map.c */

/*
 * How many blocks of metadata a write may cause, for which free segments are held back until it
 * ends. One is the block with the file's inode. The rest are for the nodes that a sparse map would
 * gain, each with the room that flash_node_budget() sets aside for a node.
 */
static inline int flash_write_promise(const struct flash_write *write)
{
	return 2 + (int)write->count / 8;
}

/* check.c */

/* The counts that a walk over the whole map finds, to compare with those that the pool keeps. */
struct flash_recount {
	u64 used;
	u64 nodes;
	u32 *live[FLASH_MAX_MEMBERS];	/* for each segment; bit 31 says that it holds nodes */
};

#define FLASH_RECOUNT_NODES	0x80000000U

int flash_recount_take(struct flash_pool *pool, struct flash_recount *recount);
void flash_recount_free(struct flash_recount *recount);
u64 flash_recount_differences(const struct flash_pool *pool, const struct flash_recount *recount);
int flash_check_supers(struct flash_pool *pool, flash_report_fn *report, void *context,
		       bool repaired);
int flash_check_nodes(struct flash_pool *pool, flash_report_fn *report, void *context);

#endif /* FLASHNET_FLASH_POOL_H */
