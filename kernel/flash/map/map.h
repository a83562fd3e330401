/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The map: a B+tree of 4 KiB nodes that gives, for each logical address, an entry with the block's
 * physical address and checksum. A block that has no entry is a hole. Each node covers a span of
 * logical addresses, and its parent holds its checksum.
 *
 * Nodes are read on demand and cached. A lookup in cached nodes takes no lock. A change is made in
 * memory, under txn_lock, and dirties a leaf and its ancestors; the next checkpoint writes those to
 * new places in the log. Until then the journal keeps the change, which is the caller's business.
 * Changes go on while a checkpoint writes: a node that it has frozen is copied before it changes.
 *
 * A damaged leaf can be given up, which replaces it with an empty leaf marked as partial. A block
 * that has no entry in a partial leaf is unknown, not a hole, and a stretch of those is a gap.
 */
#ifndef FLASHNET_FLASH_MAP_H
#define FLASHNET_FLASH_MAP_H

#include "../base/base.h"

/* leaf.c */

/* Where a block is, or would be, in a leaf. */
struct flash_leaf_pos {
	int run;	/* the last run that starts at or before the block, or -1 */
	u32 slot;	/* of the block's entry, or else of the next entry */
	u32 left;	/* entries from the block to the end of its run; 0 for a hole */
};

static inline struct flash_disk_entry *flash_leaf_entry(struct flash_disk_node *leaf, u32 slot)
{
	return &leaf->entries[FLASH_LEAF_ENTRIES - 1 - slot];
}

static inline bool flash_leaf_is_partial(const struct flash_disk_node *leaf)
{
	return le16_to_cpu(READ_ONCE(leaf->flags)) & FLASH_LEAF_PARTIAL;
}

static inline bool flash_leaf_is_kept(const struct flash_disk_node *leaf)
{
	return le16_to_cpu(leaf->flags) & FLASH_LEAF_KEPT;
}

/* The checksum that the parent of a sealed node holds for it. */
static inline u32 flash_node_link_crc(const struct flash_disk_node *node)
{
	u32 crc = le32_to_cpu(node->header.crc);

	return flash_leaf_is_kept(node) ? ~crc : crc;
}

struct flash_leaf_pos flash_leaf_search(const struct flash_disk_node *leaf,
					struct flash_logical logical);

/* A lookup may race with a change. Its result is then useless, but still lies inside the leaf. */
static __always_inline struct flash_leaf_pos flash_leaf_seek(const struct flash_disk_node *leaf,
							     struct flash_logical logical)
{
	u32 count = le16_to_cpu(READ_ONCE(leaf->count));
	/* The first run starts in slot 0, so its word is just a block number. */
	u64 slot = logical.block - le64_to_cpu(READ_ONCE(leaf->runs[0].word));

	/* Within a large file, a leaf has one run. */
	if (likely(le16_to_cpu(leaf->run_count) == 1 &&
		   le64_to_cpu(leaf->runs[0].range) == logical.range && slot < count &&
		   count <= FLASH_LEAF_ENTRIES))
		return (struct flash_leaf_pos){ .slot = slot, .left = count - slot };
	return flash_leaf_search(leaf, logical);
}

struct flash_logical flash_leaf_logical(const struct flash_disk_node *leaf, u32 slot);
struct flash_logical flash_leaf_hole_end(const struct flash_disk_node *leaf,
					 struct flash_leaf_pos pos, struct flash_logical high);
bool flash_leaf_insert(struct flash_disk_node *leaf, struct flash_leaf_pos pos,
		       struct flash_logical logical, u32 count);
bool flash_leaf_remove(struct flash_disk_node *leaf, u32 from, u32 to);
u32 flash_leaf_split_point(const struct flash_disk_node *leaf, struct flash_logical logical);
bool flash_leaf_is_valid(const struct flash_pool *pool, struct flash_disk_node *leaf,
			 const struct flash_place *place);

/* node.c */

static inline u32 flash_node_level(const struct flash_node *node)
{
	return le16_to_cpu(node->disk->level);
}

static inline u32 flash_node_count(const struct flash_node *node)
{
	return le16_to_cpu(node->disk->count);
}

/* Which of the map's counts of pins stands for @node. */
static inline u32 flash_node_pin(const struct flash_node *node)
{
	return hash_64(node->address, FLASH_PIN_BITS);
}

struct flash_node *flash_node_alloc(u32 level);
void flash_node_free(struct flash_node *node);
void flash_node_free_rcu(struct flash_node *node);
u32 flash_node_slot(const struct flash_node *node);
int flash_node_read(struct flash_pool *pool, const struct flash_place *place,
		    struct flash_disk_node *disk);
int flash_node_seek(struct flash_pool *pool, const struct flash_place *place,
		    struct flash_disk_node *disk, struct flash_sought *sought);
unsigned long flash_map_shrink(struct flash_pool *pool, unsigned long count);
void flash_map_init(struct flash_pool *pool);
void flash_map_destroy(struct flash_pool *pool);

/* lookup.c */

int flash_map_peek(struct flash_pool *pool, struct flash_logical logical,
		   struct flash_entry *entries, u32 max);
bool flash_map_peek_one(struct flash_pool *pool, struct flash_logical logical,
			struct flash_entry *entry);
struct flash_entry flash_map_glance(struct flash_pool *pool, struct flash_logical logical);
int flash_map_get(struct flash_pool *pool, struct flash_logical logical,
		  struct flash_entry *entries, u32 max);
int flash_map_next(struct flash_pool *pool, struct flash_logical *logical, struct flash_logical end,
		   struct flash_entry *entries, u32 max);
int flash_map_next_sure(struct flash_pool *pool, struct flash_logical *logical,
			struct flash_logical end, struct flash_entry *entries, u32 max);
int flash_map_replace_leaf(struct flash_pool *pool, struct flash_logical logical,
			   struct flash_node *leaf);
int flash_map_lock_node(struct flash_pool *pool, struct flash_logical logical, u32 level,
			struct flash_place *place);
int flash_map_lock_cached(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_place *place);
void flash_map_unlock_node(struct flash_pool *pool);
int flash_map_locate(struct flash_pool *pool, struct flash_logical logical, u32 level,
		     struct flash_place *place);
bool flash_map_find_dirty(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_place *place);
struct flash_node *flash_map_cached_leaf(struct flash_pool *pool, struct flash_logical logical);
u32 flash_map_height(struct flash_pool *pool);

/* fetch.c; where @fetch may be NULL, that allows reading under txn_lock */

void flash_map_pin(struct flash_pool *pool, struct flash_fetch *fetch, struct flash_node *node);
bool flash_map_defer(struct flash_pool *pool, struct flash_fetch *fetch,
		     struct flash_logical logical, bool trims);
bool flash_map_is_at_hand(struct flash_pool *pool, struct flash_fetch *fetch,
			  struct flash_logical logical, bool trims, struct flash_logical *high);
bool flash_map_pin_needs(struct flash_pool *pool, struct flash_fetch *fetch,
			 const struct flash_need *needs, unsigned int count, bool read);
void flash_map_fetch(struct flash_pool *pool, struct flash_fetch *fetch);

/* update.c; all under txn_lock */

int flash_map_prepare_run(struct flash_pool *pool, struct flash_fetch *fetch,
			  struct flash_logical logical, struct flash_entry *old, u32 max);
int flash_map_prepare(struct flash_pool *pool, struct flash_fetch *fetch,
		      struct flash_logical logical, struct flash_entry *old);
bool flash_map_point_at_dirty(struct flash_pool *pool, struct flash_logical logical);
void flash_map_dirty_ahead(struct flash_pool *pool, u64 range,
			   const struct flash_write_block *blocks, u32 count);
void flash_map_store(struct flash_pool *pool, struct flash_logical logical,
		     const struct flash_entry *entries, u32 count);
int flash_map_remove(struct flash_pool *pool, struct flash_logical logical, u32 count);
int flash_map_close_gap(struct flash_pool *pool, struct flash_logical logical,
			struct flash_logical *end);
int flash_map_keep_gap(struct flash_pool *pool, struct flash_logical logical,
		       struct flash_logical *end);
int flash_map_close_gaps(struct flash_pool *pool, struct flash_logical logical);

/* shape.c; all under txn_lock */

void flash_map_stock_spares(struct flash_pool *pool);
void flash_map_mark_dirty(struct flash_pool *pool, struct flash_node *node);
void flash_map_charge_nodes(struct flash_pool *pool);
void flash_map_split(struct flash_pool *pool, struct flash_node *leaf, u32 slot,
		     struct flash_logical separator);
void flash_map_yield_right(struct flash_pool *pool, struct flash_node *parent, u32 slot);
void flash_map_prune(struct flash_pool *pool, struct flash_node *parent, u32 slot);

/* gap.c */

int flash_map_give_up(struct flash_pool *pool, struct flash_logical logical);
int flash_map_get_for_write(struct flash_pool *pool, struct flash_logical logical,
			    struct flash_entry *entry);
bool flash_map_is_whole(struct flash_pool *pool, struct flash_logical logical);
struct flash_logical flash_map_gap_end(struct flash_pool *pool, struct flash_logical logical);

/* write.c */

void flash_map_freeze_early(struct flash_pool *pool);
int flash_map_freeze(struct flash_pool *pool);
int flash_map_write(struct flash_pool *pool);

/* compact.c */

void flash_map_compact(struct flash_pool *pool);

/* walk.c */

/* A visitor may be NULL. Anything but 0 from one ends the walk. */
struct flash_walk {
	struct flash_pool *pool;
	int (*node)(struct flash_walk *walk, const struct flash_place *place);
	int (*entry)(struct flash_walk *walk, struct flash_logical logical,
		     struct flash_entry entry);
};

int flash_walk(struct flash_walk *walk);

/* owners.c */

void flash_summary_rebuild(struct flash_pool *pool, struct flash_segment *segment);

#endif /* FLASHNET_FLASH_MAP_H */
