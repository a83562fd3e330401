// SPDX-License-Identifier: GPL-2.0-only
/* The cache of map nodes: making, reading and evicting them. */
#include "../drive/drive.h"
#include "map.h"

struct flash_node *flash_node_alloc(u32 level)
{
	struct flash_node *node = kzalloc(sizeof(*node), FLASH_GFP_TXN);

	node->disk = page_address(alloc_page(FLASH_GFP_TXN | __GFP_ZERO));
	node->disk->level = cpu_to_le16(level);
	if (level)
		node->children = kcalloc(FLASH_NODE_BRANCHES, sizeof(struct flash_node *),
					 FLASH_GFP_TXN);
	seqcount_init(&node->storing);
	INIT_LIST_HEAD(&node->link);
	return node;
}

void flash_node_free(struct flash_node *node)
{
	__free_page(virt_to_page(node->disk));
	kfree(node->children);
	kfree(node);
}

static void node_free_now(struct rcu_head *head)
{
	flash_node_free(container_of(head, struct flash_node, rcu));
}

void flash_node_free_rcu(struct flash_node *node)
{
	call_rcu(&node->rcu, node_free_now);
}

/* The index of @node among its parent's children. */
u32 flash_node_slot(const struct flash_node *node)
{
	u32 slot = 0;

	while (READ_ONCE(node->parent->children[slot]) != node)
		slot++;
	return slot;
}

static bool branches_are_valid(const struct flash_pool *pool, const struct flash_disk_node *disk,
			       const struct flash_place *place)
{
	u32 count = le16_to_cpu(disk->count);
	struct flash_logical previous = place->low;

	if (!count || count > FLASH_NODE_BRANCHES)
		return false;
	for (u32 i = 0; i < count; i++) {
		struct flash_logical logical = flash_branch_start(&disk->branches[i]);

		if (!flash_address_is_in_log(pool, le64_to_cpu(disk->branches[i].address)) ||
		    logical.block >= FLASH_RANGE_BLOCKS ||
		    !flash_logical_before(logical, place->high))
			return false;
		if (i > 1 ? !flash_logical_before(previous, logical) :
			    flash_logical_before(logical, previous))
			return false;
		previous = logical;
	}
	return true;
}

/*
 * Reads the first right copy of a node. Gives -EIO or -EUCLEAN, either of which may just mean that
 * the node has moved meanwhile. @sought tells of the copies.
 */
int flash_node_seek(struct flash_pool *pool, const struct flash_place *place,
		    struct flash_disk_node *disk, struct flash_sought *sought)
{
	*sought = (struct flash_sought){
		.address = place->address,
		.page = virt_to_page(disk),
		.type = FLASH_TYPE_NODE,
		.expected = place->crc,
	};
	if (flash_seek_one(pool, sought))
		return sought->error;
	if (flash_node_link_crc(disk) != place->crc || le16_to_cpu(disk->level) != place->level)
		return -EUCLEAN;
	if (place->level)
		return branches_are_valid(pool, disk, place) ? 0 : -EUCLEAN;
	return flash_leaf_is_valid(pool, disk, place) ? 0 : -EUCLEAN;
}

int flash_node_read(struct flash_pool *pool, const struct flash_place *place,
		    struct flash_disk_node *disk)
{
	struct flash_sought sought;

	return flash_node_seek(pool, place, disk, &sought);
}

/* Looks at the @count coldest clean nodes, and returns how many it evicted. */
unsigned long flash_map_shrink(struct flash_pool *pool, unsigned long count)
{
	struct flash_map *map = &pool->map;
	unsigned long freed = 0;

	/* Lookups need not retry, since an evicted node still equals its copy on flash. */
	read_seqlock_excl(&map->lock);
	for (count = min(count, map->clean_count); count; count--) {
		struct flash_node *node = list_first_entry(&map->clean, struct flash_node, link);

		if (node->cached_children || READ_ONCE(node->referenced) ||
		    map->pins[flash_node_pin(node)]) {
			WRITE_ONCE(node->referenced, false);
			list_move_tail(&node->link, &map->clean);
			continue;
		}
		WRITE_ONCE(node->parent->children[flash_node_slot(node)], NULL);
		node->parent->cached_children--;
		list_del(&node->link);
		WRITE_ONCE(map->clean_count, map->clean_count - 1);
		flash_node_free_rcu(node);
		freed++;
	}
	read_sequnlock_excl(&map->lock);
	return freed;
}

void flash_map_init(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;

	seqlock_init(&map->lock);
	INIT_LIST_HEAD(&map->clean);
	INIT_LIST_HEAD(&map->frozen);
	INIT_LIST_HEAD(&map->writing);
	INIT_LIST_HEAD(&map->spares);
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++)
		INIT_LIST_HEAD(&map->dirty[level]);
	map->anchor = flash_node_alloc(1);
	map->anchor->disk->count = cpu_to_le16(1);
	map->anchor->dirty = true;
}

static void free_list(struct list_head *list)
{
	struct flash_node *node, *next;

	list_for_each_entry_safe(node, next, list, link) {
		flash_node_free(node);
		cond_resched();
	}
}

void flash_map_destroy(struct flash_pool *pool)
{
	free_list(&pool->map.clean);
	free_list(&pool->map.frozen);
	free_list(&pool->map.writing);
	free_list(&pool->map.spares);
	for (u32 level = 0; level < FLASH_MAX_HEIGHT; level++)
		free_list(&pool->map.dirty[level]);
	flash_node_free(pool->map.anchor);
}
