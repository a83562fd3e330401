// SPDX-License-Identifier: GPL-2.0-only
/*
 * Damage to the map. A change that meets a damaged leaf gives it up: it puts an empty, partial leaf
 * in its place. Nodes above the leaves are never given up, since fsck can rebuild them.
 */
#include "../member/member.h"
#include "map.h"

/* 1 if the node is damaged, 0 if it can be read after all, or -EIO if there is no telling. */
static int judge_node(struct flash_pool *pool, const struct flash_place *place, struct page *page)
{
	if (!flash_damage_is_final(pool, place->address, page))
		return -EIO;
	if (!flash_node_read(pool, place, page_address(page)))
		return 0;
	return flash_damage_is_final(pool, place->address, page) ? 1 : -EIO;
}

/*
 * Gives up the leaf that covers @logical, if that is damaged. This needs no journal record, as a
 * replay meets the same damage. The blocks that the leaf mapped stay counted until GC writes them
 * off.
 */
int flash_map_give_up(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_place place;
	struct flash_node *leaf;
	int err;

	lockdep_assert_held(&pool->txn_lock);
	err = flash_map_locate(pool, logical, 0, &place);
	if (err || place.node)
		return err;

	leaf = flash_node_alloc(0);
	err = judge_node(pool, &place, virt_to_page(leaf->disk));
	if (err > 0) {
		clear_page(leaf->disk);
		leaf->disk->flags = cpu_to_le16(FLASH_LEAF_PARTIAL);
		err = flash_map_replace_leaf(pool, logical, leaf);
		if (!err) {
			struct flash_spot spot = flash_spot_of(pool, place.address);

			pool->has_losses = true;
			pr_err("%s: gave up the map node in block %llu; a scrub names the files that lost data\n",
			       spot.drive->name, spot.block);
			return 0;
		}
	}
	flash_node_free(leaf);
	return err == -EEXIST ? 0 : err;
}

/*
 * As flash_map_get() for one entry, but it treats a damaged leaf as a gap, since the write would
 * give that leaf up.
 */
int flash_map_get_for_write(struct flash_pool *pool, struct flash_logical logical,
			    struct flash_entry *entry)
{
	int found = flash_map_get(pool, logical, entry, 1);
	struct flash_place place;
	struct page *page;
	int verdict;

	if (likely(found > 0) || flash_map_locate(pool, logical, 0, &place))
		return found;
	if (place.node)
		return flash_map_get(pool, logical, entry, 1);

	page = alloc_page(FLASH_GFP_TXN);
	verdict = judge_node(pool, &place, page);
	__free_page(page);
	if (verdict < 0)
		return verdict;
	/* The leaf may merely have moved meanwhile. */
	found = flash_map_get(pool, logical, entry, 1);
	if (found > 0 || !verdict)
		return found;
	*entry = flash_entry_unknown();
	return 1;
}

static bool is_whole(struct flash_pool *pool, struct flash_logical logical,
		     struct flash_place *place)
{
	bool whole;

	if (flash_map_lock_node(pool, logical, 0, place))
		return false;
	whole = !flash_leaf_is_partial(place->node->disk);
	flash_map_unlock_node(pool);
	return whole;
}

/* Whether the leaf that covers @logical can be read, and is not partial. */
bool flash_map_is_whole(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_place place;

	return is_whole(pool, logical, &place);
}

/* The first block from @logical on that is known, or that another node covers. */
struct flash_logical flash_map_gap_end(struct flash_pool *pool, struct flash_logical logical)
{
	const struct flash_disk_node *leaf;
	struct flash_logical end;
	struct flash_place place;
	unsigned int stores;

	if (flash_map_lock_node(pool, logical, 0, &place))
		return place.high;
	leaf = place.node->disk;
	do {
		struct flash_leaf_pos pos;

		stores = raw_read_seqcount_begin(&place.node->storing);
		pos = flash_leaf_seek(leaf, logical);
		end = flash_leaf_is_partial(leaf) && !pos.left ?
		      flash_leaf_hole_end(leaf, pos, place.high) : logical;
	} while (read_seqcount_retry(&place.node->storing, stores));
	flash_map_unlock_node(pool);
	return end;
}

void flash_skip_gap(struct flash_pool *pool, u64 *range, u64 *block)
{
	struct flash_logical end = flash_map_gap_end(pool,
						     (struct flash_logical){ *range, *block });

	*range = end.range;
	*block = end.block;
}

int flash_next_gap(struct flash_pool *pool, u64 range, u64 block, struct flash_gap *gap)
{
	struct flash_place place;

	for (struct flash_logical logical = { range, block }; logical.range < FLASH_RANGE_LIMIT;
	     logical = place.high) {
		if (!is_whole(pool, logical, &place)) {
			*gap = (struct flash_gap){ logical.range, logical.block, place.high.range,
						   place.high.block };
			return 0;
		}
		cond_resched();
	}
	return -ENOENT;
}
