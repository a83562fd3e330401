// SPDX-License-Identifier: GPL-2.0-only
/* A checkpoint's nodes: freezing the dirty ones, and writing them while transactions go on. */
#include "../drive/drive.h"
#include "../log/log.h"
#include "map.h"

#define STEP		FLASH_SHORT_STRIPE	/* nodes that share one hold of a lock */
#define LATE_PART	64	/* one in so many of the limit on dirty nodes is not frozen early */
#define STEPS_PER_HEAD	2	/* in one batch of writes */

/* Frozen nodes on their way. A thaw leaves the page as it is, so reading that needs no lock. */
struct node_step {
	u32 count;
	unsigned long superseded;
	struct flash_disk_node *disks[STEP];
	u64 addresses[STEP];
};

/*
 * The logical address by which summaries name @node. It leads to the node for as long as that stays
 * clean, because a clean node's span can only widen.
 */
static struct flash_logical node_name(const struct flash_node *node)
{
	if (node->children)
		return flash_branch_start(&node->disk->branches[0]);
	if (flash_node_count(node))
		return flash_leaf_logical(node->disk, 0);
	for (; node->parent; node = node->parent) {
		u32 slot = flash_node_slot(node);

		if (slot)
			return flash_branch_start(&node->parent->disk->branches[slot]);
	}
	return (struct flash_logical){};
}

static struct flash_disk_branch *branch_to(const struct flash_node *node)
{
	return &node->parent->disk->branches[flash_node_slot(node)];
}

/* Finds addresses for the first nodes of @dirty, which is not empty. */
static int allocate_step(struct flash_pool *pool, struct list_head *dirty, struct node_step *step)
{
	struct flash_node *node;
	u32 wanted = 0;
	u64 address;

	list_for_each_entry(node, dirty, link)
		if (++wanted == STEP)
			break;
	step->count = flash_log_allocate(pool, FLASH_LANE_NODES, FLASH_RANK_COMMIT, wanted,
					 &address);
	if (!step->count)
		return -ENOSPC;

	node = list_first_entry(dirty, struct flash_node, link);
	for (u32 i = 0; i < step->count; i++, node = list_next_entry(node, link)) {
		struct flash_owner owner = { node_name(node), flash_node_level(node) + 1 };

		flash_segment_gain(pool, address + i, owner, 1);
		step->disks[i] = node->disk;
		step->addresses[i] = address + i;
	}
	flash_segment_put_many(pool, flash_segment_at(pool, address), step->count);
	return 0;
}

/* Gives some nodes of @dirty their addresses, and moves them to @placed. That fixes their bytes. */
static int place_step(struct flash_pool *pool, struct list_head *dirty, struct list_head *placed,
		      struct node_step *step)
{
	struct flash_map *map = &pool->map;
	int err = allocate_step(pool, dirty, step);

	lockdep_assert_held(&pool->txn_lock);
	if (err)
		return err;
	WRITE_ONCE(map->frozen_count, map->frozen_count + step->count);
	WRITE_ONCE(map->dirty_count, map->dirty_count - step->count);

	read_seqlock_excl(&map->lock);
	for (u32 i = 0; i < step->count; i++) {
		struct flash_node *node = list_first_entry(dirty, struct flash_node, link);
		struct flash_disk_branch *branch = branch_to(node);

		node->address = step->addresses[i];
		node->dirty = false;
		node->frozen = true;
		list_move_tail(&node->link, placed);
		branch->address = cpu_to_le64(node->address);
		branch->generation = cpu_to_le32(pool->generation + 1);
	}
	read_sequnlock_excl(&map->lock);
	return 0;
}

/*
 * Sums the nodes in @placed, and enters each sum in the parent, which is still dirty. It needs
 * no txn_lock: a node that is thawed meanwhile leaves a spare in the list, and that has no parent.
 */
static void seal_step(struct flash_pool *pool, struct list_head *placed,
		      const struct node_step *step)
{
	struct flash_map *map = &pool->map;
	struct flash_node *node;

	for (u32 i = 0; i < step->count; i++)
		flash_block_seal(pool, step->disks[i], FLASH_TYPE_NODE, step->addresses[i],
				 pool->generation + 1);
	read_seqlock_excl(&map->lock);
	list_for_each_entry(node, placed, link)
		if (node->parent)
			branch_to(node)->crc = cpu_to_le32(flash_node_link_crc(node->disk));
	list_splice_tail_init(placed, &map->frozen);
	read_sequnlock_excl(&map->lock);
}

/* Children come before their parents, which hold their sums. Returns NULL if none is dirty. */
static struct list_head *lowest_dirty(struct flash_map *map)
{
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++)
		if (!list_empty(&map->dirty[level]))
			return &map->dirty[level];
	return NULL;
}

/*
 * Freezing early can waste addresses. So it stays within what is set aside for one checkpoint, and
 * leaves GC's reserve alone.
 */
static bool can_freeze_early(const struct flash_pool *pool)
{
	const struct flash_map *map = &pool->map;
	u64 allowed = flash_checkpoint_blocks(&pool->limits, map->nodes);

	return !flash_error(pool) && map->dirty_count > pool->limits.dirty_nodes / LATE_PART &&
	       map->frozen_count + map->dirty_count < allowed &&
	       READ_ONCE(pool->log.free) > flash_log_floor(pool, FLASH_RANK_GC) + FLASH_GC_SEGMENTS;
}

/* Returns whether it has frozen any. */
static bool freeze_step_early(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	struct list_head *dirty;
	struct node_step step;
	LIST_HEAD(placed);
	bool has_placed;

	mutex_lock(&pool->txn_lock);
	map->finger.node = NULL;
	map->is_freezing = true;
	dirty = can_freeze_early(pool) ? lowest_dirty(map) : NULL;
	has_placed = dirty && !place_step(pool, dirty, &placed, &step);
	mutex_unlock(&pool->txn_lock);
	if (has_placed)
		seal_step(pool, &placed, &step);
	return has_placed;
}

/*
 * Freezes most of the dirty nodes a few at a time, so that flash_map_freeze() has little to do
 * while transactions wait. A node that changes in between is thawed, and frozen a second time.
 */
void flash_map_freeze_early(struct flash_pool *pool)
{
	u32 steps = 2 * DIV_ROUND_UP(READ_ONCE(pool->map.dirty_count), STEP);

	lockdep_assert_held(&pool->checkpoint.lock);
	while (steps-- && freeze_step_early(pool))
		cond_resched();
}

/* Gives each dirty node its address and checksum. */
int flash_map_freeze(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	struct list_head *dirty;
	struct node_step step;
	LIST_HEAD(placed);

	lockdep_assert_held(&pool->txn_lock);
	map->finger.node = NULL;
	map->is_freezing = false;
	while ((dirty = lowest_dirty(map))) {
		int err = place_step(pool, dirty, &placed, &step);

		if (err)
			return err;
		seal_step(pool, &placed, &step);
		cond_resched();
	}
	WRITE_ONCE(map->frozen_touched, map->touched);
	WRITE_ONCE(map->touched, 0);
	return 0;
}

/*
 * fsck tells the versions of a node apart by their generations. So one that was frozen early and
 * then changed must seem older than any that a checkpoint names. Lookups never read the header.
 */
static void backdate(struct flash_disk_node *disk)
{
	disk->header.generation = 0;
	disk->header.crc = cpu_to_le32(flash_block_crc(disk));
}

/* Moves the first frozen nodes to those that are being written. */
static void take_step(struct flash_map *map, struct node_step *step)
{
	step->superseded = 0;
	read_seqlock_excl(&map->lock);
	for (step->count = 0; step->count < STEP && !list_empty(&map->frozen); step->count++) {
		struct flash_node *node = list_first_entry(&map->frozen, struct flash_node, link);

		list_move_tail(&node->link, &map->writing);
		step->disks[step->count] = node->disk;
		step->addresses[step->count] = node->address;
		if (node->superseded)
			step->superseded |= BIT(step->count);
	}
	read_sequnlock_excl(&map->lock);
}

/* Sends up to @steps steps of frozen nodes to the drives, and returns how many nodes. */
static u32 send_frozen(struct flash_pool *pool, struct flash_io *io, u32 steps)
{
	struct node_step step;
	u32 sent = 0;

	do {
		take_step(&pool->map, &step);
		for (u32 i = 0; i < step.count; i++) {
			if (step.superseded & BIT(i))
				backdate(step.disks[i]);
			flash_io_add(io, step.addresses[i], step.disks[i]);
		}
		sent += step.count;
	} while (--steps && step.count);
	flash_bios_submit(&io->bios);
	return sent;
}

/* Returns whether any written nodes are left. */
static bool clean_step(struct flash_map *map)
{
	bool more;

	read_seqlock_excl(&map->lock);
	for (u32 i = 0; i < STEP && !list_empty(&map->writing); i++) {
		struct flash_node *node = list_first_entry(&map->writing, struct flash_node, link);

		if (node->parent) {
			node->frozen = false;
			list_move_tail(&node->link, &map->clean);
			WRITE_ONCE(map->clean_count, map->clean_count + 1);
		} else {
			list_del(&node->link);
			flash_node_free_rcu(node);
		}
	}
	more = !list_empty(&map->writing);
	read_sequnlock_excl(&map->lock);
	return more;
}

/*
 * Writes the frozen nodes. After an error they stay frozen, and so cached. Only two batches are in
 * flight at a time, or every write and commit would queue in the drives behind all of the nodes.
 */
int flash_map_write(struct flash_pool *pool)
{
	u32 steps = pool->limits.lane_heads * STEPS_PER_HEAD, sent = 1, done = 0, shared = 0;
	u32 total = max(READ_ONCE(pool->map.frozen_count), 1U);
	struct flash_io ios[2];
	int err = 0;

	flash_io_init_for_checkpoint(&ios[0], pool);
	flash_io_init_for_checkpoint(&ios[1], pool);
	for (u32 turn = 0; sent && !err; turn++) {
		u32 share = FLASH_SHARE_NODES * done / total;

		sent = send_frozen(pool, &ios[turn % 2], steps);
		err = flash_io_wait(&ios[(turn + 1) % 2]) ?: flash_error(pool);
		flash_checkpoint_advance(pool, share - shared);
		shared = share;
		done += sent;
		cond_resched();
	}
	err = flash_io_wait(&ios[0]) ?: err;
	err = flash_io_wait(&ios[1]) ?: err;
	while (!err && clean_step(&pool->map))
		cond_resched();
	return err;
}
