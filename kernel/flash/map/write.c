// SPDX-License-Identifier: GPL-2.0-only
/* Writing the dirty nodes for a checkpoint, children before their parents. */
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

static int write_node(struct flash_pool *pool, struct flash_io *io, struct flash_node *node)
{
	struct flash_owner owner = { node_name(node), flash_node_level(node) + 1 };
	u64 generation = pool->generation + 1, address;
	struct flash_disk_branch *branch;

	if (!flash_log_allocate(pool, FLASH_LANE_NODES, FLASH_RANK_COMMIT, 1, &address))
		return -ENOSPC;
	flash_segment_gain(pool, address, owner);
	flash_log_put(pool, address);
	flash_block_seal(pool, node->disk, FLASH_TYPE_NODE, address, generation);

	read_seqlock_excl(&pool->map.lock);
	node->address = address;
	branch = &node->parent->disk->branches[flash_node_slot(node)];
	branch->address = cpu_to_le64(address);
	branch->crc = cpu_to_le32(flash_node_link_crc(node->disk));
	branch->generation = cpu_to_le32(generation);
	read_sequnlock_excl(&pool->map.lock);

	flash_io_add(io, address, node->disk);
	return 0;
}

static void mark_clean(struct flash_map *map, struct list_head *dirty)
{
	while (!list_empty(dirty)) {
		struct flash_node *node = list_first_entry(dirty, struct flash_node, link);

		read_seqlock_excl(&map->lock);
		node->dirty = false;
		list_move_tail(&node->link, &map->clean);
		WRITE_ONCE(map->clean_count, map->clean_count + 1);
		read_sequnlock_excl(&map->lock);
	}
}

int flash_map_write(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;
	struct flash_node *node;
	struct flash_io io;
	int err = 0;

	lockdep_assert_held(&pool->txn_lock);
	flash_io_init_for_checkpoint(&io, pool);
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++) {
		list_for_each_entry(node, &map->dirty[level], link) {
			err = err ?: write_node(pool, &io, node);
			cond_resched();
		}
	}
	err = flash_io_wait(&io) ?: err;
	if (err)
		return err;

	map->finger.node = NULL;
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++)
		mark_clean(map, &map->dirty[level]);
	WRITE_ONCE(map->dirty_count, 0);
	WRITE_ONCE(map->touched, 0);
	return 0;
}
