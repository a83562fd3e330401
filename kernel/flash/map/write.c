// SPDX-License-Identifier: GPL-2.0-only
/* A checkpoint's nodes: freezing the dirty ones under txn_lock, and writing them without it. */
#include "../drive/drive.h"
#include "../log/log.h"
#include "map.h"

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

static int freeze_node(struct flash_pool *pool, struct flash_node *node)
{
	struct flash_owner owner = { node_name(node), flash_node_level(node) + 1 };
	u64 generation = pool->generation + 1, address;
	struct flash_disk_branch *branch;

	if (!flash_log_allocate(pool, FLASH_LANE_NODES, FLASH_RANK_COMMIT, 1, &address))
		return -ENOSPC;
	flash_segment_gain(pool, address, owner, 1);
	flash_log_put(pool, address);
	flash_block_seal(pool, node->disk, FLASH_TYPE_NODE, address, generation);

	read_seqlock_excl(&pool->map.lock);
	node->address = address;
	node->dirty = false;
	node->frozen = true;
	list_move_tail(&node->link, &pool->map.frozen);
	branch = &node->parent->disk->branches[flash_node_slot(node)];
	branch->address = cpu_to_le64(address);
	branch->crc = cpu_to_le32(flash_node_link_crc(node->disk));
	branch->generation = cpu_to_le32(generation);
	read_sequnlock_excl(&pool->map.lock);
	return 0;
}

/* Gives each dirty node its address and checksum, children before the parents that hold those. */
int flash_map_freeze(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	struct flash_node *node, *next;

	lockdep_assert_held(&pool->txn_lock);
	map->finger.node = NULL;
	WRITE_ONCE(map->frozen_count, map->dirty_count);
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++) {
		list_for_each_entry_safe(node, next, &map->dirty[level], link) {
			int err = freeze_node(pool, node);

			if (err)
				return err;
			cond_resched();
		}
	}
	map->frozen_touched = map->touched;
	WRITE_ONCE(map->dirty_count, 0);
	WRITE_ONCE(map->touched, 0);
	return 0;
}

/* Returns NULL after the last. A thaw leaves the page as it is, so that needs no lock. */
static struct flash_disk_node *next_to_write(struct flash_map *map, u64 *address)
{
	struct flash_disk_node *disk = NULL;
	struct flash_node *node;

	read_seqlock_excl(&map->lock);
	node = list_first_entry_or_null(&map->frozen, struct flash_node, link);
	if (node) {
		list_move_tail(&node->link, &map->writing);
		disk = node->disk;
		*address = node->address;
	}
	read_sequnlock_excl(&map->lock);
	return disk;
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

/* Writes the frozen nodes. After an error they stay frozen, and so cached. */
int flash_map_write(struct flash_pool *pool)
{
	struct flash_disk_node *disk;
	struct flash_io io;
	u64 address;
	int err;

	lockdep_assert_held(&pool->checkpoint.lock);
	flash_io_init_for_checkpoint(&io, pool);
	while ((disk = next_to_write(&pool->map, &address))) {
		flash_io_add(&io, address, disk);
		cond_resched();
	}
	err = flash_io_wait(&io);
	while (!err && clean_next(&pool->map))
		cond_resched();
	return err;
}
