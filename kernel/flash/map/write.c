// SPDX-License-Identifier: GPL-2.0-only
/* A checkpoint's nodes: freezing the dirty ones, and writing them while transactions go on. */
#include "../drive/drive.h"
#include "../log/log.h"
#include "map.h"

#define EARLY_STEP	32	/* nodes that are frozen early in one hold of txn_lock */
#define LATE_PART	64	/* one in so many of the limit on dirty nodes is not frozen early */
#define BATCH_PER_HEAD	(2 * FLASH_SHORT_STRIPE)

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

/* Gives @node its address, and moves it to @list. From here on its contents are fixed. */
static int place_node(struct flash_pool *pool, struct flash_node *node, struct list_head *list)
{
	struct flash_owner owner = { node_name(node), flash_node_level(node) + 1 };
	struct flash_disk_branch *branch;
	u64 address;

	lockdep_assert_held(&pool->txn_lock);
	if (!flash_log_allocate(pool, FLASH_LANE_NODES, FLASH_RANK_COMMIT, 1, &address))
		return -ENOSPC;
	flash_segment_gain(pool, address, owner, 1);
	flash_log_put(pool, address);
	WRITE_ONCE(pool->map.frozen_count, pool->map.frozen_count + 1);
	WRITE_ONCE(pool->map.dirty_count, pool->map.dirty_count - 1);

	read_seqlock_excl(&pool->map.lock);
	node->address = address;
	node->dirty = false;
	node->frozen = true;
	list_move_tail(&node->link, list);
	branch = branch_to(node);
	branch->address = cpu_to_le64(address);
	branch->generation = cpu_to_le32(pool->generation + 1);
	read_sequnlock_excl(&pool->map.lock);
	return 0;
}

/* Returns NULL if @list is empty. A thaw leaves the page as it is, so that needs no lock. */
static struct flash_disk_node *first_of(struct flash_map *map, struct list_head *list, u64 *address)
{
	struct flash_disk_node *disk = NULL;
	struct flash_node *node;

	read_seqlock_excl(&map->lock);
	node = list_first_entry_or_null(list, struct flash_node, link);
	if (node) {
		disk = node->disk;
		*address = node->address;
	}
	read_sequnlock_excl(&map->lock);
	return disk;
}

/*
 * Sums the nodes in @placed, and enters each sum in the parent, which is still dirty. It needs
 * no txn_lock: a node that is thawed meanwhile leaves a spare in the list, and that has no parent.
 */
static void seal_placed(struct flash_pool *pool, struct list_head *placed)
{
	u64 generation = pool->generation + 1, address;
	struct flash_map *map = &pool->map;
	struct flash_disk_node *disk;

	while ((disk = first_of(map, placed, &address))) {
		struct flash_node *node;

		flash_block_seal(pool, disk, FLASH_TYPE_NODE, address, generation);
		read_seqlock_excl(&map->lock);
		node = list_first_entry(placed, struct flash_node, link);
		if (node->parent)
			branch_to(node)->crc = cpu_to_le32(flash_node_link_crc(node->disk));
		list_move_tail(&node->link, &map->frozen);
		read_sequnlock_excl(&map->lock);
	}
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

/* Freezes some of the lowest dirty nodes. Returns whether it made a whole step. */
static bool freeze_step(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	u32 count = 0, level = 0;
	LIST_HEAD(placed);

	mutex_lock(&pool->txn_lock);
	map->finger.node = NULL;
	map->is_freezing = true;
	while (count < EARLY_STEP && level < FLASH_MAX_HEIGHT && can_freeze_early(pool)) {
		struct flash_node *node =
			list_first_entry_or_null(&map->dirty[level], struct flash_node, link);

		if (!node) {
			/* Parents hold the sums of their children. */
			seal_placed(pool, &placed);
			level++;
		} else if (place_node(pool, node, &placed)) {
			break;
		}
		count += !!node;
	}
	mutex_unlock(&pool->txn_lock);
	seal_placed(pool, &placed);
	return count == EARLY_STEP;
}

/*
 * Freezes most of the dirty nodes a few at a time, so that flash_map_freeze() has little to do
 * while transactions wait. A node that changes in between is thawed, and frozen a second time.
 */
void flash_map_freeze_early(struct flash_pool *pool)
{
	u32 steps = 2 * DIV_ROUND_UP(READ_ONCE(pool->map.dirty_count), EARLY_STEP);

	lockdep_assert_held(&pool->checkpoint.lock);
	while (steps-- && freeze_step(pool))
		cond_resched();
}

/* Gives each dirty node its address and checksum, children before the parents that hold those. */
int flash_map_freeze(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	struct flash_node *node, *next;
	LIST_HEAD(placed);

	lockdep_assert_held(&pool->txn_lock);
	map->finger.node = NULL;
	map->is_freezing = false;
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++) {
		list_for_each_entry_safe(node, next, &map->dirty[level], link) {
			int err = place_node(pool, node, &placed);

			if (err)
				return err;
			seal_placed(pool, &placed);
			cond_resched();
		}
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

/* Returns false after the last. */
static bool send_next(struct flash_pool *pool, struct flash_io *io)
{
	struct flash_map *map = &pool->map;
	struct flash_disk_node *disk = NULL;
	struct flash_node *node;
	bool superseded = false;
	u64 address = 0;

	read_seqlock_excl(&map->lock);
	node = list_first_entry_or_null(&map->frozen, struct flash_node, link);
	if (node) {
		list_move_tail(&node->link, &map->writing);
		disk = node->disk;
		address = node->address;
		superseded = node->superseded;
	}
	read_sequnlock_excl(&map->lock);
	if (superseded)
		backdate(disk);
	if (disk)
		flash_io_add(io, address, disk);
	return disk;
}

/* Sends up to @count frozen nodes to the drives, and returns how many. */
static u32 send_frozen(struct flash_pool *pool, struct flash_io *io, u32 count)
{
	u32 sent = 0;

	while (sent < count && send_next(pool, io))
		sent++;
	flash_bios_submit(&io->bios);
	return sent;
}

static bool clean_next(struct flash_map *map)
{
	struct flash_node *node;

	read_seqlock_excl(&map->lock);
	node = list_first_entry_or_null(&map->writing, struct flash_node, link);
	if (node && node->parent) {
		node->frozen = false;
		list_move_tail(&node->link, &map->clean);
		WRITE_ONCE(map->clean_count, map->clean_count + 1);
	} else if (node) {
		list_del(&node->link);
		flash_node_free_rcu(node);
	}
	read_sequnlock_excl(&map->lock);
	return node;
}

/*
 * Writes the frozen nodes. After an error they stay frozen, and so cached. Only two batches are in
 * flight at a time, or every write and commit would queue in the drives behind all of the nodes.
 */
int flash_map_write(struct flash_pool *pool)
{
	u32 batch = pool->limits.lane_heads * BATCH_PER_HEAD, sent = batch, done = 0, shared = 0;
	u32 total = max(READ_ONCE(pool->map.frozen_count), 1U);
	struct flash_io ios[2];
	int err = 0;

	flash_io_init_for_checkpoint(&ios[0], pool);
	flash_io_init_for_checkpoint(&ios[1], pool);
	for (u32 turn = 0; sent && !err; turn++) {
		u32 share = FLASH_SHARE_NODES * done / total;

		sent = send_frozen(pool, &ios[turn % 2], batch);
		err = flash_io_wait(&ios[(turn + 1) % 2]) ?: flash_error(pool);
		flash_checkpoint_advance(pool, share - shared);
		shared = share;
		done += sent;
		cond_resched();
	}
	err = flash_io_wait(&ios[0]) ?: err;
	err = flash_io_wait(&ios[1]) ?: err;
	while (!err && clean_next(&pool->map))
		cond_resched();
	return err;
}
