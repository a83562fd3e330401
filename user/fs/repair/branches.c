// SPDX-License-Identifier: GPL-2.0-only
/* Building all of the map's branches anew, over the leaves as they lie on flash. */
#include "steps.h"

struct child {
	struct flash_logical logical;
	u64 address;
	u32 crc;
	struct flash_node *node;	/* a new branch; NULL for a leaf */
};

typedef ARRAY_OF(struct child) child_array;

struct survey {
	struct flash_walk walk;
	struct leaf_search search;
	child_array leaves;
};

static int note_node(struct flash_walk *walk, const struct flash_place *place)
{
	struct survey *survey = container_of(walk, struct survey, walk);
	struct flash_pool *pool = walk->pool;
	struct flash_place cached;

	if (!place->level) {
		*array_append(&survey->leaves) =
			(struct child){ place->low, place->address, place->crc };
	} else if (flash_map_lock_node(pool, place->low, place->level, &cached)) {
		report_repair(pool, "%s: the map node in block %llu is damaged; rebuilding it from the leaves",
			      flash_spot_of(pool, place->address).drive->name,
			      flash_spot_of(pool, place->address).block);
		*array_append(&survey->search.branches) =
			(struct damaged_branch){ { place->low, place->high }, *place };
	} else {
		flash_map_unlock_node(pool);
	}
	return 0;
}

static struct child make_branch(struct flash_map *map, const struct child *children, u32 count,
				u32 level)
{
	struct flash_node *node = flash_node_alloc(level);

	node->disk->count = cpu_to_le16(count);
	for (u32 i = 0; i < count; i++) {
		node->disk->branches[i] = (struct flash_disk_branch){
			.range = cpu_to_le64(children[i].logical.range),
			.block = cpu_to_le64(children[i].logical.block),
			.address = cpu_to_le64(children[i].address),
			.crc = cpu_to_le32(children[i].crc),
		};
		node->children[i] = children[i].node;
		if (children[i].node) {
			children[i].node->parent = node;
			node->cached_children++;
		}
	}
	node->dirty = true;
	list_add_tail(&node->link, &map->dirty[level]);
	map->dirty_count++;
	return (struct child){ .logical = children[0].logical, .node = node };
}

/* Each level overwrites the one below it in @children. */
static void replace_tree(struct flash_pool *pool, child_array *children)
{
	struct flash_map *map = &pool->map;
	size_t count = children->count;
	u32 level = 0;

	flash_map_destroy(pool);
	*map = (struct flash_map){ .nodes = map->nodes };
	flash_map_init(pool);
	if (!count) {
		flash_map_prune(pool, map->anchor, 0);
		return;
	}

	array_sort(children, compare_starts);
	do {
		size_t below = count;

		level++;
		count = 0;
		for (size_t first = 0; first < below; first += FLASH_NODE_BRANCHES)
			children->items[count++] =
				make_branch(map, &children->items[first],
					    min_t(size_t, below - first, FLASH_NODE_BRANCHES),
					    level);
	} while (count > 1);

	map->anchor->disk->level = cpu_to_le16(level + 1);
	map->anchor->children[0] = children->items[0].node;
	map->anchor->cached_children = 1;
	children->items[0].node->parent = map->anchor;
}

static void adopt_leaves(struct repair *repair, struct survey *survey)
{
	const struct leaf_search *search = &survey->search;
	bool all_vouched = true;

	array_for_each(leaf, &search->leaves) {
		if (leaf->verdict == LEAF_STALE)
			continue;
		*array_append(&survey->leaves) =
			(struct child){ leaf->span.low, leaf->address, leaf->crc };
		if (leaf->verdict == LEAF_DOUBTFUL)
			*array_append(&repair->doubtful_leaves) = place_of_leaf(leaf);
		all_vouched &= leaf->vouched;
	}
	array_for_each(branch, &search->branches)
		*array_append(&repair->unproven) = branch->span;
	if (!search->incomplete && !search->suspects.count)
		return;
	array_for_each(branch, &search->branches)
		*array_append(&repair->gaps) = branch->span;
	/* An earlier version may have taken the place of a leaf that is gone. */
	repair->uncertain |= !all_vouched;
}

int rebuild_branches(struct repair *repair, bool has_table)
{
	struct flash_pool *pool = repair->pool;
	struct survey survey = { { pool, note_node }, { pool, has_table } };
	struct leaf_search *search = &survey.search;

	flash_walk(&survey.walk);
	if (search->branches.count) {
		array_sort(&search->branches, compare_spans);
		find_loose_leaves(search);
		judge_loose_leaves(search);
		adopt_leaves(repair, &survey);
		mutex_lock(&pool->txn_lock);
		replace_tree(pool, &survey.leaves);
		mutex_unlock(&pool->txn_lock);
	}
	free(survey.leaves.items);
	free(search->leaves.items);
	free(search->parents.items);
	free(search->suspects.items);
	free(search->branches.items);
	return (int)min_t(size_t, search->branches.count, INT_MAX);
}

/* An entry that the journal has changed since is beyond doubt. */
static void collect_unchanged(struct repair *repair, struct flash_disk_node *leaf,
			      const span_array *reserved)
{
	struct doubt *run = NULL;

	for (u32 slot = 0; slot < le16_to_cpu(leaf->count); slot++) {
		struct flash_entry then = flash_entry_load(flash_leaf_entry(leaf, slot)), now;
		struct span one = span_of_block(flash_leaf_logical(leaf, slot));

		if (flash_map_get(repair->pool, one.low, &now, 1) < 0 || now.word != then.word)
			continue;
		if (run && !compare_logical(run->span.high, one.low)) {
			run->span.high = one.high;
		} else {
			run = array_append(&repair->doubts);
			*run = (struct doubt){ one };
		}
		run->contested |= flash_entry_state(now) != FLASH_RESERVED &&
				  array_find(reserved, &one, compare_spans);
	}
}

void collect_doubts(struct repair *repair, const span_array *reserved)
{
	struct flash_disk_node *leaf = page_address(repair->pool->scratch[0]);

	array_for_each(place, &repair->doubtful_leaves)
		if (!flash_node_read(repair->pool, place, leaf))
			collect_unchanged(repair, leaf, reserved);
}
