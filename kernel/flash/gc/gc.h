/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Garbage collection (GC) makes free segments. When they run short, it picks a segment with
 * few live blocks, the victim, and finds those blocks through its summary. It copies them to the
 * heads of the log, and points the map at the copies in ordinary transactions. The victim is then
 * empty, and the log frees it once those transactions are committed.
 *
 * A pool has one collector for each drive. One works alone while it keeps up. The others join
 * it when it does not, each on other drives than the rest.
 *
 * Blocks are moved in the same way to put a scattered file in order again (order.c).
 *
 * GC uses transactions and commits as any writer does, and they know nothing of it. It moves only
 * users' blocks: a checkpoint compacts the map's own nodes (map/compact.c).
 */
#ifndef FLASHNET_FLASH_GC_H
#define FLASHNET_FLASH_GC_H

#include "../base/base.h"

/* collect.c */

void flash_gc_init(struct flash_pool *pool);
int flash_gc_equip(struct flash_pool *pool, u32 collectors);
void flash_gc_free(struct flash_pool *pool);
void flash_gc_kick(struct flash_pool *pool);
bool flash_gc_collect_chosen(struct flash_collector *gc, struct flash_segment *victim);
void flash_gc_stop(struct flash_pool *pool);

/* victim.c; under gc.choice_lock, these put a hold on the segment, if there is one */

bool flash_victim_hold(struct flash_pool *pool, struct flash_segment *segment);
struct flash_segment *flash_victim_for_space(struct flash_pool *pool);
struct flash_segment *flash_victim_for_wear(struct flash_pool *pool);

/* move.c */

struct flash_move {
	struct page *page;
	struct flash_logical logical;
	struct flash_entry entry;	/* as it was found */
	u64 releases;			/* pool->releases before that */
	u64 target;			/* 0 if the block is lost */
	unsigned int lane;
};

int flash_moves_remap(struct flash_pool *pool, const struct flash_move *moves, u32 count);
int flash_collector_alloc(struct flash_collector *gc, struct flash_pool *pool);
void flash_collector_free(struct flash_collector *gc);
int flash_gc_evacuate(struct flash_collector *gc, struct flash_segment *victim);

/* order.c */

void flash_order_init(struct flash_pool *pool);
void flash_order_start(struct flash_pool *pool);
void flash_order_stop(struct flash_pool *pool);

/* recount.c */

int flash_gc_give_up(struct flash_pool *pool, struct flash_logical logical, bool insist);
int flash_gc_recount(struct flash_pool *pool, struct flash_segment *victim);

#endif /* FLASHNET_FLASH_GC_H */
