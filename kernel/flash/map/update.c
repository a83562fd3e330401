// SPDX-License-Identifier: GPL-2.0-only
/* Changing entries. Nothing here counts or journals them; change.c does. */
#include "map.h"

/*
 * Closing a gap adds up to two leaves. The last checkpoint kept no room for those that a replay
 * adds, so they are limited.
 */
#define MAX_REPLAYED_CUTS	16

/* Dirties the leaf that covers @logical, and points the finger at it. -EAGAIN: it was put off. */
static int dirty_leaf(struct flash_pool *pool, struct flash_fetch *fetch,
		      struct flash_logical logical)
{
	struct flash_place *finger = &pool->map.finger;
	int err;

	flash_map_stock_spares(pool);
	err = flash_map_lock_cached(pool, logical, finger);
	if (err && !flash_map_defer(pool, fetch, logical, false))
		err = flash_map_lock_node(pool, logical, 0, finger);
	if (err)
		return err;
	flash_map_mark_dirty(pool, finger->node);
	flash_map_unlock_node(pool);
	return 0;
}

/* Only a crafted image has a tree this high, and one more level would not fit. */
static bool is_too_high(struct flash_pool *pool)
{
	return flash_map_height(pool) >= FLASH_MAX_HEIGHT;
}

/* Points the finger at the leaf that covers @logical, if that is dirty already. */
bool flash_map_point_at_dirty(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_place *finger = &pool->map.finger;

	lockdep_assert_held(&pool->txn_lock);
	if (finger->node && !flash_logical_before(logical, finger->low) &&
	    flash_logical_before(logical, finger->high))
		return true;
	if (is_too_high(pool) || !flash_map_find_dirty(pool, logical, finger))
		finger->node = NULL;
	return finger->node;
}

/*
 * Dirties the cached leaves of scattered blocks that are about to change, with one turn at map.lock
 * for all. It leaves the last quarter of the limit on dirty nodes to changes that are certain.
 */
void flash_map_dirty_ahead(struct flash_pool *pool, u64 range,
			   const struct flash_write_block *blocks, u32 count)
{
	struct flash_map *map = &pool->map;

	flash_map_stock_spares(pool);
	read_seqlock_excl(&map->lock);
	for (u32 i = 0; i < count; i++) {
		struct flash_logical logical = { range, blocks[i].block };
		struct flash_node *leaf;

		if (map->touched + map->frozen_touched + 2 * pool->meta.dirty_count >=
			    pool->limits.dirty_nodes / 4 * 3 ||
		    (map->frozen_count && map->spare_count < flash_map_height(pool)))
			break;
		if (i && blocks[i].block == blocks[i - 1].block + 1)
			continue;
		leaf = flash_map_cached_leaf(pool, logical);
		if (leaf)
			flash_map_mark_dirty(pool, leaf);
	}
	read_sequnlock_excl(&map->lock);
}

/* As dirty_leaf(), but it is quick if the leaf is dirty, and it gives up a damaged one. */
static int point_at(struct flash_pool *pool, struct flash_fetch *fetch,
		    struct flash_logical logical)
{
	struct flash_place *finger = &pool->map.finger;
	int err;

	if (flash_map_point_at_dirty(pool, logical))
		return 0;
	if (is_too_high(pool))
		return -EUCLEAN;
	err = dirty_leaf(pool, fetch, logical);
	if (err && err != -EAGAIN && !finger->level)
		err = flash_map_give_up(pool, logical) ?: dirty_leaf(pool, NULL, logical);
	if (err)
		finger->node = NULL;
	return err;
}

/*
 * Does every step of changing up to @max adjacent entries that can fail, so that flash_map_store()
 * cannot. Returns how many it has prepared, and gets their old entries. Either all or none of those
 * are holes, and an unknown block counts as one. -EAGAIN: see flash_map_defer().
 */
int flash_map_prepare_run(struct flash_pool *pool, struct flash_fetch *fetch,
			  struct flash_logical logical, struct flash_entry *old, u32 max)
{
	struct flash_disk_node *leaf;
	struct flash_leaf_pos pos;
	int err = point_at(pool, fetch, logical);

	if (err)
		return err;
	leaf = pool->map.finger.node->disk;
	pos = flash_leaf_seek(leaf, logical);
	if (pos.left) {
		max = min(max, pos.left);
		for (u32 i = 0; i < max; i++)
			old[i] = flash_entry_load(flash_leaf_entry(leaf, pos.slot + i));
		return (int)max;
	}
	if (max > 1) {
		struct flash_logical end = flash_leaf_hole_end(leaf, pos, pool->map.finger.high);

		if (end.range == logical.range)
			max = min_t(u64, max, end.block - logical.block);
	}
	for (u32 i = 0; i < max; i++)
		old[i] = (struct flash_entry){};
	return (int)max;
}

/* The same for one entry. Returns 0 or an error. */
int flash_map_prepare(struct flash_pool *pool, struct flash_fetch *fetch,
		      struct flash_logical logical, struct flash_entry *old)
{
	int prepared = flash_map_prepare_run(pool, fetch, logical, old, 1);

	return min(prepared, 0);
}

/* Splits the finger's leaf, and points the finger at the half that covers @logical. */
static void split_for(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_node *leaf = pool->map.finger.node;
	u32 slot = flash_leaf_split_point(leaf->disk, logical);
	bool appends = slot != flash_node_count(leaf) / 2;

	flash_map_split(pool, leaf, slot, appends ? logical : flash_leaf_logical(leaf->disk, slot));
	/* Both halves are dirty, so nothing is read and nothing fails. */
	dirty_leaf(pool, NULL, logical);
}

/* Returns how many of the entries the leaf had room for. */
static u32 store_some(struct flash_node *node, struct flash_logical logical,
		      const struct flash_entry *entries, u32 count)
{
	struct flash_disk_node *leaf = node->disk;
	struct flash_leaf_pos pos = flash_leaf_seek(leaf, logical);

	/* Lookups spin until this is over. */
	preempt_disable();
	raw_write_seqcount_begin(&node->storing);
	while (count && !pos.left && !flash_leaf_insert(leaf, pos, logical, count))
		count /= 2;
	for (u32 i = 0; i < count; i++)
		flash_entry_store(flash_leaf_entry(leaf, pos.slot + i), entries[i]);
	raw_write_seqcount_end(&node->storing);
	preempt_enable();
	return count;
}

/* Sets the entries, which the caller has just prepared. */
void flash_map_store(struct flash_pool *pool, struct flash_logical logical,
		     const struct flash_entry *entries, u32 count)
{
	lockdep_assert_held(&pool->txn_lock);
	while (count) {
		u32 stored = store_some(pool->map.finger.node, logical, entries, count);

		if (!stored)
			split_for(pool, logical);
		logical.block += stored;
		entries += stored;
		count -= stored;
	}
}

/*
 * When a leaf is pruned, a neighbour inherits its span. If that heir were partial or damaged, the
 * leaf's holes would become unknown. Returns whether the span will go to a sound heir.
 */
static bool find_heir(struct flash_pool *pool, const struct flash_place *place)
{
	struct flash_node *top = place->node, *parent = top->parent;
	u32 slot = flash_node_slot(top);

	while (top->parent != pool->map.anchor && flash_node_count(top->parent) == 1)
		top = top->parent;
	if (top->parent == pool->map.anchor ||
	    flash_map_is_whole(pool, flash_node_slot(top) ? flash_logical_previous(place->low) :
							    place->high))
		return true;
	if (!slot || slot + 1 == flash_node_count(parent) || !flash_map_is_whole(pool, place->high))
		return false;
	flash_map_yield_right(pool, parent, slot);
	return true;
}

/* Prunes the finger's leaf if it is empty and can safely go. */
static void prune_if_empty(struct flash_pool *pool)
{
	struct flash_node *leaf = pool->map.finger.node;

	if (!flash_node_count(leaf) && !flash_leaf_is_partial(leaf->disk) &&
	    leaf->parent != pool->map.anchor && find_heir(pool, &pool->map.finger))
		flash_map_prune(pool, leaf->parent, flash_node_slot(leaf));
}

/*
 * Makes holes of up to @count blocks from @logical on, which flash_map_next() found. Returns how
 * many, which is at least 1.
 */
int flash_map_remove(struct flash_pool *pool, struct flash_logical logical, u32 count)
{
	struct flash_map *map = &pool->map;
	struct flash_node *leaf;
	int err = point_at(pool, NULL, logical);

	if (err)
		return err;
	for (;;) {
		struct flash_leaf_pos pos;
		bool fits;

		leaf = map->finger.node;
		pos = flash_leaf_seek(leaf->disk, logical);
		count = min(count, pos.left);
		write_seqlock(&map->lock);
		fits = flash_leaf_remove(leaf->disk, pos.slot, pos.slot + count);
		write_sequnlock(&map->lock);
		if (fits)
			break;
		split_for(pool, logical);
	}
	prune_if_empty(pool);
	return (int)count;
}

/* Makes holes of all unknown blocks in the leaf that covers @logical. */
int flash_map_close_gaps(struct flash_pool *pool, struct flash_logical logical)
{
	int err = point_at(pool, NULL, logical);

	if (err)
		return err;
	write_seqlock(&pool->map.lock);
	pool->map.finger.node->disk->flags = 0;
	write_sequnlock(&pool->map.lock);
	prune_if_empty(pool);
	return 0;
}

/*
 * Splits the finger's leaf before @separator, and points the finger at the half that covers
 * @logical.
 */
static void cut_at(struct flash_pool *pool, struct flash_logical separator,
		   struct flash_logical logical)
{
	struct flash_node *leaf = pool->map.finger.node;

	flash_map_split(pool, leaf, flash_leaf_seek(leaf->disk, separator).slot, separator);
	dirty_leaf(pool, NULL, logical);
}

/* Cuts the finger's leaf down to the span from @logical up to @end, which lies within it. */
static void cut_out(struct flash_pool *pool, struct flash_logical logical, struct flash_logical end)
{
	if (flash_logical_before(end, pool->map.finger.high))
		cut_at(pool, end, logical);
	if (flash_logical_before(pool->map.finger.low, logical))
		cut_at(pool, logical, logical);
}

/*
 * Makes holes of the unknown blocks from @logical up to *@end, after lowering *@end to the end of
 * that leaf. Past MAX_REPLAYED_CUTS, a replay leaves the blocks unknown, which is safe.
 */
int flash_map_close_gap(struct flash_pool *pool, struct flash_logical logical,
			struct flash_logical *end)
{
	struct flash_place *finger = &pool->map.finger;
	int err = point_at(pool, NULL, logical);
	bool splits;

	if (err)
		return err;
	if (flash_logical_before(finger->high, *end))
		*end = finger->high;
	if (!flash_leaf_is_partial(finger->node->disk))
		return 0;
	splits = flash_logical_before(finger->low, logical) ||
		 flash_logical_before(*end, finger->high);
	if (splits && !pool->log.running && pool->map.replayed_cuts++ >= MAX_REPLAYED_CUTS)
		return 0;

	cut_out(pool, logical, *end);
	return flash_map_close_gaps(pool, logical);
}

/* For fsck: makes the holes from @logical up to *@end unknown. It limits *@end in the same way. */
int flash_map_keep_gap(struct flash_pool *pool, struct flash_logical logical,
		       struct flash_logical *end)
{
	struct flash_place *finger = &pool->map.finger;
	int err = point_at(pool, NULL, logical);

	if (err)
		return err;
	if (flash_logical_before(finger->high, *end))
		*end = finger->high;
	cut_out(pool, logical, *end);
	write_seqlock(&pool->map.lock);
	finger->node->disk->flags = cpu_to_le16(FLASH_LEAF_PARTIAL | FLASH_LEAF_KEPT);
	write_sequnlock(&pool->map.lock);
	return 0;
}
