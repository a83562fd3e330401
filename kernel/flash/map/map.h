/* SPDX-License-Identifier: GPL-2.0-only */
/* The map: a copy-on-write B+tree from {range, block} to an address and a checksum. */
#ifndef FLASHNET_FLASH_MAP_H
#define FLASHNET_FLASH_MAP_H

#include "../format.h"

struct flash_logical {
	u64 range;
	u64 block;
};

#define FLASH_LOGICAL_END	((struct flash_logical){ FLASH_RANGE_LIMIT, 0 })

static inline bool flash_logical_before(struct flash_logical a, struct flash_logical b)
{
	/* As one number, this takes no branch. */
	return ((u128)a.range << 64 | a.block) < ((u128)b.range << 64 | b.block);
}

/* For a @block of up to FLASH_RANGE_BLOCKS, which stands for the start of the next range. */
static inline struct flash_logical flash_logical_at(u64 range, u64 block)
{
	return (struct flash_logical){ range + block / FLASH_RANGE_BLOCKS, block % FLASH_RANGE_BLOCKS };
}

static inline struct flash_logical flash_logical_previous(struct flash_logical logical)
{
	return (struct flash_logical){ logical.range - !logical.block, (logical.block - 1) % FLASH_RANGE_BLOCKS };
}

static inline struct flash_logical flash_branch_start(const struct flash_disk_branch *branch)
{
	return (struct flash_logical){ le64_to_cpu(branch->range), le64_to_cpu(branch->block) };
}

/* All zeros is a hole. */
struct flash_entry {
	u64 word;
	u32 crc;
};

static inline struct flash_entry flash_entry_make(enum flash_state state, u64 address, u32 heat,
						  u32 crc)
{
	return (struct flash_entry){ address | FIELD_PREP(FLASH_ENTRY_STATE, (u64)state) |
				     FIELD_PREP(FLASH_ENTRY_HEAT, (u64)heat), crc };
}

static inline enum flash_state flash_entry_state(struct flash_entry entry)
{
	return FIELD_GET(FLASH_ENTRY_STATE, entry.word);
}

/* What a lookup gives for a logical address in a gap. It is never stored. */
static inline struct flash_entry flash_entry_unknown(void)
{
	return flash_entry_make(FLASH_LOST, 0, FIELD_GET(FLASH_ENTRY_HEAT, U64_MAX), U32_MAX);
}

static inline bool flash_entry_is_unknown(struct flash_entry entry)
{
	return entry.word == flash_entry_unknown().word && entry.crc == flash_entry_unknown().crc;
}

/* 0 unless the state is FLASH_MAPPED. */
static inline u64 flash_entry_address(struct flash_entry entry)
{
	return FIELD_GET(FLASH_ENTRY_ADDRESS, entry.word);
}

static inline struct flash_entry flash_entry_load(const struct flash_disk_entry *disk)
{
	return (struct flash_entry){ le64_to_cpu(disk->word), le32_to_cpu(disk->crc) };
}

static inline void flash_entry_store(struct flash_disk_entry *disk, struct flash_entry entry)
{
	disk->word = cpu_to_le64(entry.word);
	disk->crc = cpu_to_le32(entry.crc);
}

/*
 * A cached node. Its ancestors are cached too, and those of a dirty node are dirty. Only a clean
 * node without cached children can be evicted, and it is freed after an RCU grace period.
 */
struct flash_node {
	struct flash_disk_node *disk;
	struct flash_node **children;	/* beside the branches, NULL unless cached; none in a leaf */
	bool referenced;		/* a hint for eviction */

	/* Guarded by map.lock. */
	bool dirty;
	u16 cached_children;
	struct flash_node *parent;
	u64 address;			/* while it is clean */
	struct list_head link;		/* in map.clean or map.dirty[] */
	struct rcu_head rcu;
};

/* Where a descent ended. */
struct flash_place {
	struct flash_node *node;	/* NULL if not cached; stable only if dirty */
	struct flash_node *parent;	/* valid while map.lock is held */
	u32 slot;			/* in @parent */
	u32 level;
	u64 address;			/* 0 if dirty */
	u32 crc;
	struct flash_logical low, high;	/* it takes the logical addresses from @low up to @high */
};

struct flash_map {
	/*
	 * Guards the tree's shape, the nodes' contents and the lists. Lookups take no lock: they
	 * retry if the sequence moved. Changing a node takes txn_lock as well.
	 */
	seqlock_t lock;
	struct flash_node *anchor;	/* not on flash: its one branch leads to the root */
	struct list_head clean;		/* coldest first */
	struct list_head dirty[FLASH_MAX_HEIGHT];
	unsigned long clean_count;

	/* Guarded by txn_lock. */
	u64 nodes;
	u32 dirty_count;
	u32 touched;			/* nodes that a replay would dirty */
	u32 replayed_cuts;		/* into gaps */
	struct flash_place finger;	/* the dirty leaf that was changed last */
};

/* leaf.c */

struct flash_leaf_pos {
	int run;	/* the last that starts at or before the logical address, or -1 */
	u32 slot;	/* the logical address's, or else the next greater logical address's */
	u32 left;	/* entries from the logical address to the end of its run; 0 for a hole */
};

static inline struct flash_disk_entry *flash_leaf_entry(struct flash_disk_node *leaf, u32 slot)
{
	return &leaf->entries[FLASH_LEAF_ENTRIES - 1 - slot];
}

static inline bool flash_leaf_is_partial(const struct flash_disk_node *leaf)
{
	return le16_to_cpu(READ_ONCE(leaf->flags)) & FLASH_LEAF_PARTIAL;
}

struct flash_leaf_pos flash_leaf_search(const struct flash_disk_node *leaf, struct flash_logical logical);

/* A lookup may race with a change. Its result is then useless, but still lies inside the leaf. */
static __always_inline struct flash_leaf_pos flash_leaf_seek(const struct flash_disk_node *leaf,
							     struct flash_logical logical)
{
	u32 count = le16_to_cpu(READ_ONCE(leaf->count));
	/* The first run starts in slot 0, so its word is just a block number. */
	u64 slot = logical.block - le64_to_cpu(READ_ONCE(leaf->runs[0].word));

	/* Within a large file, a leaf has one run. */
	if (likely(le16_to_cpu(leaf->run_count) == 1 && le64_to_cpu(leaf->runs[0].range) == logical.range &&
		   slot < count && count <= FLASH_LEAF_ENTRIES))
		return (struct flash_leaf_pos){ .slot = slot, .left = count - slot };
	return flash_leaf_search(leaf, logical);
}

struct flash_logical flash_leaf_logical(const struct flash_disk_node *leaf, u32 slot);
bool flash_leaf_insert(struct flash_disk_node *leaf, struct flash_leaf_pos pos,
		       struct flash_logical logical);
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

struct flash_node *flash_node_alloc(u32 level);
void flash_node_free(struct flash_node *node);
void flash_node_free_rcu(struct flash_node *node);
u32 flash_node_slot(const struct flash_node *node);
int flash_node_read(struct flash_pool *pool, const struct flash_place *place,
		    struct flash_disk_node *disk);
unsigned long flash_map_shrink(struct flash_pool *pool, unsigned long count);
void flash_map_init(struct flash_pool *pool);
void flash_map_destroy(struct flash_pool *pool);

/* map_lookup.c */

int flash_map_peek(struct flash_pool *pool, struct flash_logical logical, struct flash_entry *entries,
		   u32 max);
bool flash_map_peek_one(struct flash_pool *pool, struct flash_logical logical, struct flash_entry *entry);
int flash_map_get(struct flash_pool *pool, struct flash_logical logical, struct flash_entry *entries,
		  u32 max);
int flash_map_next(struct flash_pool *pool, struct flash_logical *logical, struct flash_logical end,
		   struct flash_entry *entries, u32 max);
int flash_map_next_sure(struct flash_pool *pool, struct flash_logical *logical, struct flash_logical end,
			struct flash_entry *entries, u32 max);
int flash_map_replace_leaf(struct flash_pool *pool, struct flash_logical logical, struct flash_node *leaf);
int flash_map_lock_node(struct flash_pool *pool, struct flash_logical logical, u32 level,
			struct flash_place *place);
void flash_map_unlock_node(struct flash_pool *pool);
int flash_map_locate(struct flash_pool *pool, struct flash_logical logical, u32 level,
		     struct flash_place *place);
u32 flash_map_height(struct flash_pool *pool);

/* map_update.c; all under txn_lock */

int flash_map_dirty(struct flash_pool *pool, struct flash_logical logical, u32 level,
		    struct flash_place *place);
int flash_map_prepare(struct flash_pool *pool, struct flash_logical logical, struct flash_entry *old);
void flash_map_store(struct flash_pool *pool, struct flash_logical logical, struct flash_entry entry);
int flash_map_remove(struct flash_pool *pool, struct flash_logical logical, u32 count);
int flash_map_close_gap(struct flash_pool *pool, struct flash_logical logical, struct flash_logical *end);
int flash_map_close_gaps(struct flash_pool *pool, struct flash_logical logical);

/* map_shape.c; all under txn_lock */

void flash_map_mark_dirty(struct flash_pool *pool, struct flash_node *node);
void flash_map_split(struct flash_pool *pool, struct flash_node *leaf, u32 slot,
		     struct flash_logical separator);
void flash_map_yield_right(struct flash_pool *pool, struct flash_node *parent, u32 slot);
void flash_map_prune(struct flash_pool *pool, struct flash_node *parent, u32 slot);

/* map_gap.c */

int flash_map_give_up(struct flash_pool *pool, struct flash_logical logical);
int flash_map_get_for_write(struct flash_pool *pool, struct flash_logical logical, struct flash_entry *entry);
bool flash_map_is_whole(struct flash_pool *pool, struct flash_logical logical);
struct flash_logical flash_map_gap_end(struct flash_pool *pool, struct flash_logical logical);

/* map_write.c */

int flash_map_write(struct flash_pool *pool);

#endif /* FLASHNET_FLASH_MAP_H */
