// SPDX-License-Identifier: GPL-2.0-only
/*
 * Growing and pruning the tree. Nodes are freed when they are empty, and never merged. Dirty nodes
 * cannot be evicted and txn_lock keeps other changes out, so map.lock can be dropped between the
 * steps of a change.
 */
#include "../log/log.h"
#include "map.h"

static void add_dirty(struct flash_map *map, struct flash_node *node)
{
	node->dirty = true;
	list_move_tail(&node->link, &map->dirty[flash_node_level(node)]);
	WRITE_ONCE(map->dirty_count, map->dirty_count + 1);
	WRITE_ONCE(map->touched, map->touched + 1);
}

/* Allocates what flash_map_mark_dirty() cannot, since that runs under map.lock. */
void flash_map_stock_spares(struct flash_pool *pool)
{
	struct flash_map *map = &pool->map;

	lockdep_assert_held(&pool->txn_lock);
	while (map->frozen_count && map->spare_count < le16_to_cpu(map->anchor->disk->level)) {
		list_add(&flash_node_alloc(0)->link, &map->spares);
		map->spare_count++;
	}
}

/*
 * Leaves a frozen node's page to the checkpoint, in a spare node that has no parent, and gives the
 * node a copy. Lookups may go on reading either, since they are equal.
 */
static void thaw(struct flash_map *map, struct flash_node *node)
{
	struct flash_node *spare = list_first_entry(&map->spares, struct flash_node, link);
	struct flash_disk_node *copy = spare->disk;

	copy_page(copy, node->disk);
	spare->disk = node->disk;
	spare->address = node->address;
	spare->superseded = map->is_freezing;
	list_move_tail(&spare->link, &node->link);
	map->spare_count--;
	node->frozen = false;
	/* Pairs with the dependent loads of peek_once(). */
	smp_store_release(&node->disk, copy);
}

/*
 * Marks @node and its ancestors dirty, after flash_map_stock_spares(). They stay cached until the
 * next checkpoint, and their copies on flash stop counting as live.
 */
void flash_map_mark_dirty(struct flash_pool *pool, struct flash_node *node)
{
	struct flash_map *map = &pool->map;

	lockdep_assert_held(&pool->txn_lock);
	lockdep_assert_held(&map->lock.lock);
	for (; !node->dirty; node = node->parent) {
		flash_segment_lose(pool, node->address, 1);
		if (node->frozen)
			thaw(map, node);
		else
			WRITE_ONCE(map->clean_count, map->clean_count - 1);
		add_dirty(map, node);
	}
}

/*
 * A very sparse map has more nodes than the pool allows for. The excess is taken from the users'
 * capacity, twice over, because segments of nodes may be half empty.
 */
void flash_map_charge_nodes(struct flash_pool *pool)
{
	u64 charge = 2 * (max(pool->map.nodes, pool->limits.node_allowance) -
			  pool->limits.node_allowance);

	lockdep_assert_held(&pool->txn_lock);
	atomic64_add((s64)(charge - pool->node_charge), &pool->taken);
	pool->node_charge = charge;
}

static void count_nodes(struct flash_pool *pool, int change)
{
	WRITE_ONCE(pool->map.nodes, pool->map.nodes + change);
	pool->map.finger.node = NULL;
	flash_map_charge_nodes(pool);
}

static void set_start(struct flash_disk_branch *branch, struct flash_logical logical)
{
	branch->range = cpu_to_le64(logical.range);
	branch->block = cpu_to_le64(logical.block);
}

/* Moves the branches from @from on to @to of @target, and ends both nodes there. */
static void move_branches(struct flash_node *source, u32 from, struct flash_node *target, u32 to)
{
	u32 count = flash_node_count(source) - from;

	memmove(&target->disk->branches[to], &source->disk->branches[from],
		count * sizeof(struct flash_disk_branch));
	memmove(&target->children[to], &source->children[from],
		count * sizeof(struct flash_node *));
	source->disk->count = cpu_to_le16(from);
	target->disk->count = cpu_to_le16(to + count);
}

static void adopt(struct flash_pool *pool, struct flash_node *parent, u32 slot,
		  struct flash_node *child)
{
	parent->children[slot] = child;
	parent->cached_children++;
	child->parent = parent;
	add_dirty(&pool->map, child);
	count_nodes(pool, 1);
}

static void add_sibling(struct flash_pool *pool, struct flash_node *left, struct flash_node *right,
			struct flash_logical separator)
{
	struct flash_node *parent = left->parent;
	struct flash_disk_branch *branches = parent->disk->branches;
	u32 slot = flash_node_slot(left) + 1;

	move_branches(parent, slot, parent, slot + 1);
	set_start(&branches[slot], separator);
	/*
	 * Summaries name a node by its first branch's start, so that must lie in the node's span.
	 */
	if (flash_logical_before(separator, flash_branch_start(&branches[0])))
		set_start(&branches[0], separator);
	adopt(pool, parent, slot, right);
}

static void grow_root(struct flash_pool *pool)
{
	struct flash_node *anchor = pool->map.anchor, *old = anchor->children[0];
	struct flash_node *root = flash_node_alloc(flash_node_level(anchor));

	root->disk->count = cpu_to_le16(1);
	root->children[0] = old;
	root->cached_children = 1;

	write_seqlock(&pool->map.lock);
	old->parent = root;
	anchor->cached_children = 0;
	adopt(pool, anchor, 0, root);
	WRITE_ONCE(anchor->disk->level, cpu_to_le16(flash_node_level(root) + 1));
	write_sequnlock(&pool->map.lock);
}

static void split_branches(struct flash_pool *pool, struct flash_node *left)
{
	struct flash_node *right = flash_node_alloc(flash_node_level(left));

	write_seqlock(&pool->map.lock);
	move_branches(left, FLASH_NODE_BRANCHES / 2, right, 0);
	for (u32 slot = 0; slot < flash_node_count(right); slot++) {
		if (!right->children[slot])
			continue;
		right->children[slot]->parent = right;
		right->cached_children++;
		left->cached_children--;
	}
	add_sibling(pool, left, right, flash_branch_start(&right->disk->branches[0]));
	write_sequnlock(&pool->map.lock);
}

/* Makes sure that the parent of @node can take one more child. */
static void make_room_beside(struct flash_pool *pool, struct flash_node *node)
{
	for (;;) {
		struct flash_node *top = node;

		while (flash_node_count(top->parent) == FLASH_NODE_BRANCHES)
			top = top->parent;
		if (top->parent == pool->map.anchor)
			grow_root(pool);
		if (top == node)
			return;
		split_branches(pool, top);
	}
}

/* Moves the entries from @slot on to a new leaf, whose span starts at @separator. */
void flash_map_split(struct flash_pool *pool, struct flash_node *leaf, u32 slot,
		     struct flash_logical separator)
{
	struct flash_node *right = flash_node_alloc(0);
	u32 count = flash_node_count(leaf);

	lockdep_assert_held(&pool->txn_lock);
	make_room_beside(pool, leaf);
	right->disk->flags = leaf->disk->flags;
	if (slot < count) {
		memcpy(right->disk, leaf->disk, FLASH_BLOCK_SIZE);
		if (slot)
			flash_leaf_remove(right->disk, 0, slot);
	}

	write_seqlock(&pool->map.lock);
	if (slot < count)
		flash_leaf_remove(leaf->disk, slot, count);
	add_sibling(pool, leaf, right, separator);
	write_sequnlock(&pool->map.lock);
}

/* Gives the span of an empty leaf, which is not its parent's first, to the next leaf. */
void flash_map_yield_right(struct flash_pool *pool, struct flash_node *parent, u32 slot)
{
	struct flash_disk_branch *branch = &parent->disk->branches[slot];

	lockdep_assert_held(&pool->txn_lock);
	write_seqlock(&pool->map.lock);
	set_start(branch + 1, flash_branch_start(branch));
	write_sequnlock(&pool->map.lock);
}

static void discard_child(struct flash_pool *pool, struct flash_node *parent, u32 slot)
{
	struct flash_node *child = parent->children[slot];

	count_nodes(pool, -1);
	if (!child)
		return;
	parent->children[slot] = NULL;
	parent->cached_children--;
	list_del(&child->link);
	WRITE_ONCE(pool->map.dirty_count, pool->map.dirty_count - 1);
	flash_node_free_rcu(child);
}

/*
 * Removes a child of the dirty @parent, and the ancestors that this leaves empty. The child is a
 * dirty leaf, or else not cached.
 */
void flash_map_prune(struct flash_pool *pool, struct flash_node *parent, u32 slot)
{
	struct flash_node *anchor = pool->map.anchor, *top = parent, *root = NULL;

	lockdep_assert_held(&pool->txn_lock);
	while (top != anchor && flash_node_count(top) == 1)
		top = top->parent;
	if (top == anchor)
		root = flash_node_alloc(0);

	write_seqlock(&pool->map.lock);
	discard_child(pool, parent, slot);
	while (parent != top) {
		slot = flash_node_slot(parent);
		parent = parent->parent;
		discard_child(pool, parent, slot);
	}
	if (root) {
		adopt(pool, anchor, 0, root);
		WRITE_ONCE(anchor->disk->level, cpu_to_le16(1));
	} else {
		move_branches(top, slot + 1, top, slot);
	}
	write_sequnlock(&pool->map.lock);
}
