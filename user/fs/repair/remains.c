// SPDX-License-Identifier: GPL-2.0-only
/* Damaged nodes: reading what is left of them, and giving up those that are leaves. */
#include "steps.h"

/*
 * Slots past a node's count are stale, so the count must be right. If some other count makes the
 * checksum match, the damage was in the count itself.
 */
u32 read_damaged_node(struct flash_pool *pool, const struct flash_place *place,
		      struct flash_disk_node *node)
{
	u32 most = place->level ? FLASH_NODE_BRANCHES : FLASH_LEAF_ENTRIES, stated;

	if (flash_block_read(pool, place->address, virt_to_page(node)))
		return 0;
	stated = le16_to_cpu(node->count);
	for (u32 count = 0; count <= most; count++) {
		node->count = cpu_to_le16(count);
		if (flash_block_crc(node) == place->crc)
			return count;
	}
	return le32_to_cpu(node->header.crc) == place->crc && stated <= most ? stated : 0;
}

/* Whether @entry leads to an intact metadata block. If so, the summary gives its @logical. */
static bool identify(struct flash_pool *pool, struct flash_entry entry,
		     struct flash_logical *logical)
{
	u64 address = flash_entry_address(entry);
	struct flash_disk_summary summary;
	struct flash_owner owner;

	if (!address || !flash_entry_is_valid(pool, entry) ||
	    FIELD_GET(FLASH_ENTRY_HEAT, entry.word) != flash_heat_of_meta())
		return false;
	flash_summary_get(pool, address, &summary);
	owner = flash_summary_owner(&summary, address);
	*logical = owner.logical;
	return !owner.height && !flash_block_read(pool, address, pool->scratch[0]) &&
	       flash_page_crc(pool->scratch[0]) == entry.crc;
}

/*
 * One leaf can map the inodes and names of thousands of files. So the entries of metadata blocks
 * are kept if the checksum bears them out. Such a block repeats its own logical address, which
 * its user checks. A block of data does not, and a mistake there would go unnoticed.
 */
static int give_up_leaf(struct flash_pool *pool, struct flash_logical first)
{
	struct flash_disk_node leaf;
	struct flash_place place;
	u32 count;
	int err = flash_map_locate(pool, first, 0, &place);

	if (err || place.node)
		return err;
	count = read_damaged_node(pool, &place, &leaf);
	mutex_lock(&pool->txn_lock);
	err = flash_map_give_up(pool, first);
	mutex_unlock(&pool->txn_lock);

	for (u32 slot = 0; slot < count && !err; slot++) {
		struct flash_entry entry = flash_entry_load(flash_leaf_entry(&leaf, slot));
		struct flash_logical logical;

		if (!identify(pool, entry, &logical) || flash_logical_before(logical, place.low) ||
		    !flash_logical_before(logical, place.high))
			continue;
		mutex_lock(&pool->txn_lock);
		err = flash_change_set(pool, logical, entry);
		mutex_unlock(&pool->txn_lock);
	}
	return err;
}

struct damaged_leaves {
	struct flash_pool *pool;
	logical_array firsts;
};

static void note_damaged_leaf(void *context, const struct flash_problem *problem)
{
	struct damaged_leaves *leaves = context;

	report_repair(leaves->pool, "%s", problem->text);
	*array_append(&leaves->firsts) =
		(struct flash_logical){ problem->first_range, problem->first_block };
}

int give_up_leaves(struct repair *repair)
{
	struct damaged_leaves leaves = { repair->pool };
	int err = min(flash_check_nodes(repair->pool, note_damaged_leaf, &leaves), 0);

	array_for_each(first, &leaves.firsts)
		err = err ?: give_up_leaf(repair->pool, *first);
	free(leaves.firsts.items);
	return err;
}
