// SPDX-License-Identifier: GPL-2.0-only
/* Finding things in the map, and reading the nodes that are not cached. */
#include "../drive/drive.h"
#include "../log/log.h"
#include "map.h"

/*
 * Within a large file the branches are evenly spaced, so the right one can be calculated. That also
 * reads fewer cache lines than a search. Returns false if the guess is wrong.
 */
static __always_inline bool guess_branch(const struct flash_disk_branch *branches, size_t count,
					 struct flash_logical logical, size_t *slot)
{
	const struct flash_disk_branch *branch = branches + count - 1;
	u64 last = le64_to_cpu(READ_ONCE(branch->block));
	u64 stride = last - le64_to_cpu(READ_ONCE(branch[-1].block));
	u64 back;

	if (!flash_logical_before(logical, flash_branch_start(branch))) {
		*slot = count - 1;
		return true;
	}
	if (!stride || le64_to_cpu(branch[-1].range) != logical.range)
		return false;
	back = div64_u64(last - logical.block - 1, stride);
	if (check_sub_overflow(count - 2, back, slot))
		return false;
	branch = branches + *slot;
	return flash_logical_before(logical, flash_branch_start(branch + 1)) &&
	       (!flash_logical_before(logical, flash_branch_start(branch)) || !*slot);
}

/* The slot of the child that covers @logical. It is in bounds even if the node is being changed. */
static __always_inline size_t branch_for(const struct flash_disk_node *disk,
					 struct flash_logical logical)
{
	size_t count = min_t(size_t, le16_to_cpu(READ_ONCE(disk->count)), FLASH_NODE_BRANCHES);
	const struct flash_disk_branch *branch;
	size_t slot;

	if (likely(count > 1 && guess_branch(disk->branches, count, logical, &slot)))
		return slot;

	for (branch = disk->branches; count > 1; count -= count / 2) {
		const struct flash_disk_branch *middle = branch + count / 2;

		branch = flash_logical_before(logical, flash_branch_start(middle)) ?
			 branch : middle;
	}
	return branch - disk->branches;
}

static __always_inline int copy_entries(struct flash_node *leaf, struct flash_disk_node *disk,
					struct flash_leaf_pos pos, struct flash_entry *entries,
					u32 max)
{
	u32 count = min(pos.left, max);

	for (u32 i = 0; i < count; i++)
		entries[i] = flash_entry_load(flash_leaf_entry(disk, pos.slot + i));
	if (!READ_ONCE(leaf->referenced))
		WRITE_ONCE(leaf->referenced, true);
	return (int)count;
}

static __always_inline int peek_once(struct flash_map *map, unsigned int sequence,
				     struct flash_logical logical, struct flash_entry *entries,
				     u32 max)
{
	struct flash_node *node = READ_ONCE(map->anchor->children[0]);
	struct flash_disk_node *disk;
	unsigned int stores;
	int count;

	/* A change may tear a pointer, so the sequence is checked before each one is followed. */
	for (;;) {
		if (!node || read_seqretry(&map->lock, sequence))
			return -EAGAIN;
		if (!node->children)
			break;
		node = READ_ONCE(node->children[branch_for(READ_ONCE(node->disk), logical)]);
	}
	do {
		stores = raw_read_seqcount_begin(&node->storing);
		/* A thaw may have given the leaf another page, and the stores go to that. */
		disk = READ_ONCE(node->disk);
		count = copy_entries(node, disk, flash_leaf_seek(disk, logical), entries, max);
	} while (read_seqcount_retry(&node->storing, stores));
	if (count)
		return count;
	entries[0] = (struct flash_entry){};
	if (unlikely(flash_leaf_is_partial(disk)))
		entries[0] = flash_entry_unknown();
	return 1;
}

static __always_inline int peek(struct flash_pool *pool, struct flash_logical logical,
				struct flash_entry *entries, u32 max)
{
	struct flash_map *map = &pool->map;
	unsigned int sequence;
	int count;

	rcu_read_lock();
	do {
		sequence = read_seqbegin(&map->lock);
		count = peek_once(map, sequence, logical, entries, max);
	} while (read_seqretry(&map->lock, sequence));
	rcu_read_unlock();
	return count;
}

/*
 * Gets the entries of @logical and of up to @max - 1 blocks after it. Returns how many, which is at
 * least 1, or -EAGAIN if the leaf is not cached. Takes no lock, and never sleeps.
 */
int flash_map_peek(struct flash_pool *pool, struct flash_logical logical,
		   struct flash_entry *entries, u32 max)
{
	return peek(pool, logical, entries, max);
}

/* The same for one entry. Returns whether its leaf is cached. */
bool flash_map_peek_one(struct flash_pool *pool, struct flash_logical logical,
			struct flash_entry *entry)
{
	return peek(pool, logical, entry, 1) > 0;
}

/*
 * The shortest way to one entry, under RCU. It gives a hole for anything unusual: a leaf that is
 * not cached, or a change that is under way.
 */
struct flash_entry flash_map_glance(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_map *map = &pool->map;
	unsigned int sequence = read_seqbegin(&map->lock), stores;
	struct flash_node *node = READ_ONCE(map->anchor->children[0]);
	struct flash_entry entry, none = {};
	struct flash_disk_node *leaf;
	struct flash_leaf_pos pos;

	for (;;) {
		if (unlikely(!node || read_seqretry(&map->lock, sequence)))
			return none;
		if (!node->children)
			break;
		node = READ_ONCE(node->children[branch_for(READ_ONCE(node->disk), logical)]);
	}
	stores = raw_read_seqcount_begin(&node->storing);
	leaf = READ_ONCE(node->disk);
	pos = flash_leaf_seek(leaf, logical);
	if (unlikely(!pos.left))
		return none;
	copy_entries(node, leaf, pos, &entry, 1);
	if (unlikely(read_seqcount_retry(&node->storing, stores) ||
		     read_seqretry(&map->lock, sequence)))
		return none;
	return entry;
}

/* Goes down toward @level, and stops at a node that is not cached. */
static void descend_unlocked(struct flash_map *map, struct flash_logical logical, u32 level,
			     struct flash_place *place)
{
	struct flash_node *node = map->anchor;
	const struct flash_disk_branch *branch;

	place->low = (struct flash_logical){};
	place->high = FLASH_LOGICAL_END;
	do {
		u32 slot = branch_for(node->disk, logical);

		branch = &node->disk->branches[slot];
		if (slot)
			place->low = flash_branch_start(branch);
		if (slot + 1 < flash_node_count(node))
			place->high = flash_branch_start(branch + 1);
		place->parent = node;
		place->slot = slot;
		place->level = flash_node_level(node) - 1;
		node = READ_ONCE(node->children[slot]);
	} while (node && place->level > level);

	place->node = node;
	place->address = node && node->dirty ? 0 : le64_to_cpu(branch->address);
	place->frozen = node && node->frozen;
	place->crc = le32_to_cpu(branch->crc);
}

static void descend(struct flash_map *map, struct flash_logical logical, u32 level,
		    struct flash_place *place)
{
	lockdep_assert_held(&map->lock.lock);
	descend_unlocked(map, logical, level, place);
}

/*
 * Finds the leaf that covers @logical, and returns whether that is dirty. It needs no map.lock:
 * while the caller holds txn_lock, others can only load and evict clean nodes.
 */
bool flash_map_find_dirty(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_place *place)
{
	bool dirty;

	lockdep_assert_held(&pool->txn_lock);
	rcu_read_lock();
	descend_unlocked(&pool->map, logical, 0, place);
	dirty = place->node && place->node->dirty;
	rcu_read_unlock();
	return dirty;
}

/* The leaf that covers @logical, or NULL if it is not cached. */
struct flash_node *flash_map_cached_leaf(struct flash_pool *pool, struct flash_logical logical)
{
	struct flash_place place;

	descend(&pool->map, logical, 0, &place);
	return place.node;
}

static void install(struct flash_map *map, struct flash_node *node, const struct flash_place *place)
{
	node->parent = place->parent;
	node->address = place->address;
	node->referenced = true;
	list_add_tail(&node->link, &map->clean);
	WRITE_ONCE(map->clean_count, map->clean_count + 1);
	place->parent->cached_children++;
	/* Pairs with the dependent loads of peek_once(). */
	smp_store_release(&place->parent->children[place->slot], node);
}

/* Whether the tree still leads to the uncached node at @wanted. It sets @place either way. */
static bool still_leads_to(struct flash_map *map, struct flash_logical logical,
			   const struct flash_place *wanted, struct flash_place *place)
{
	descend(map, logical, wanted->level, place);
	return !place->node && place->level == wanted->level && place->address == wanted->address &&
	       place->crc == wanted->crc;
}

/* The segment is held before the tree is checked, so the address cannot have been reused. */
static void mend_node(struct flash_pool *pool, struct flash_logical logical,
		      const struct flash_place *wanted, const struct flash_sought *sought)
{
	struct flash_segment *segment = flash_segment_at(pool, wanted->address);
	struct flash_place place;
	bool live;

	if (!flash_segment_hold(pool, segment))
		return;
	read_seqlock_excl(&pool->map.lock);
	live = still_leads_to(&pool->map, logical, wanted, &place);
	read_sequnlock_excl(&pool->map.lock);
	if (live) {
		bool mended = flash_mend_one(pool, sought);

		flash_sought_count(pool, sought);
		pr_warn_ratelimited("%s: a copy of a map node is damaged; %s\n",
				    pool->drives.slots[__ffs(sought->wrong | sought->unread)].name,
				    mended ? "mended" : "using another");
	}
	flash_segment_put(pool, segment);
}

/*
 * Reads the node at @wanted, on the way to @logical. If the tree changed meanwhile, does nothing.
 */
static int load(struct flash_pool *pool, struct flash_logical logical,
		const struct flash_place *wanted)
{
	u32 limit = pool->options.cached_blocks;
	struct flash_map *map = &pool->map;
	struct flash_place place;
	struct flash_sought sought;
	struct flash_node *node;
	struct flash_spot spot;
	bool current_place;
	int err;

	if (limit && READ_ONCE(map->clean_count) > limit)
		flash_map_shrink(pool, READ_ONCE(map->clean_count) - limit);
	node = flash_node_alloc(wanted->level);
	err = flash_node_seek(pool, wanted, node->disk, &sought);
	if (unlikely(!err && flash_sought_can_mend(&sought)))
		mend_node(pool, logical, wanted, &sought);

	read_seqlock_excl(&map->lock);
	current_place = still_leads_to(map, logical, wanted, &place);
	if (current_place && !err)
		install(map, node, &place);
	read_sequnlock_excl(&map->lock);

	if (!current_place || err)
		flash_node_free(node);
	if (!current_place || !err)
		return 0;
	WRITE_ONCE(map->has_unreadable, true);
	flash_sought_count(pool, &sought);
	spot = flash_spot_of(pool, wanted->address);
	pr_err_ratelimited("%s: the map node in block %llu %s; run fsck.contigfs\n",
			   spot.drive->name, spot.block,
			   err == -EUCLEAN ? "is damaged" : "cannot be read");
	return err;
}

static int lock_place(struct flash_pool *pool, struct flash_logical logical, u32 level, bool cached,
		      struct flash_place *place)
{
	for (;;) {
		int err;

		read_seqlock_excl(&pool->map.lock);
		descend(&pool->map, logical, level, place);
		if (place->node || (!cached && place->level <= level)) {
			/* Sparse cannot follow a lock that is held on success only. */
			__release(&pool->map.lock.lock);
			return 0;
		}
		read_sequnlock_excl(&pool->map.lock);
		err = load(pool, logical, place);
		if (err)
			return err;
	}
}

/*
 * Finds the node of @level that covers @logical, or the root if that is lower. On success the node
 * is cached and map.lock is held until flash_map_unlock_node(). On failure, @place describes the
 * node that could not be read.
 */
int flash_map_lock_node(struct flash_pool *pool, struct flash_logical logical, u32 level,
			struct flash_place *place)
{
	return lock_place(pool, logical, level, true, place);
}

/* The same for a leaf, but it gives -EAGAIN instead of reading. */
int flash_map_lock_cached(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_place *place)
{
	read_seqlock_excl(&pool->map.lock);
	descend(&pool->map, logical, 0, place);
	if (!place->node) {
		read_sequnlock_excl(&pool->map.lock);
		return -EAGAIN;
	}
	__release(&pool->map.lock.lock);
	return 0;
}

void flash_map_unlock_node(struct flash_pool *pool)
{
	__acquire(&pool->map.lock.lock);
	read_sequnlock_excl(&pool->map.lock);
}

/* As flash_map_lock_node(), but it reads only the node's ancestors, and keeps no lock. */
int flash_map_locate(struct flash_pool *pool, struct flash_logical logical, u32 level,
		     struct flash_place *place)
{
	int err = lock_place(pool, logical, level, false, place);

	if (!err)
		flash_map_unlock_node(pool);
	return err;
}

/*
 * Puts @leaf, dirty, where the leaf that covers @logical is. -EEXIST if that one is cached by now.
 */
int flash_map_replace_leaf(struct flash_pool *pool, struct flash_logical logical,
			   struct flash_node *leaf)
{
	struct flash_place place;
	int err;

	flash_map_stock_spares(pool);
	err = lock_place(pool, logical, 0, false, &place);
	if (err)
		return err;
	if (!place.node) {
		install(&pool->map, leaf, &place);
		flash_map_mark_dirty(pool, leaf);
	}
	flash_map_unlock_node(pool);
	return place.node ? -EEXIST : 0;
}

u32 flash_map_height(struct flash_pool *pool)
{
	return le16_to_cpu(READ_ONCE(pool->map.anchor->disk->level));
}

/* As flash_map_peek(), but reads what is missing. */
int flash_map_get(struct flash_pool *pool, struct flash_logical logical,
		  struct flash_entry *entries, u32 max)
{
	int count;

	while ((count = flash_map_peek(pool, logical, entries, max)) == -EAGAIN) {
		struct flash_place place;
		int err = flash_map_lock_node(pool, logical, 0, &place);

		if (err)
			return err;
		flash_map_unlock_node(pool);
	}
	return count;
}

static int scan_leaf(struct flash_node *leaf, struct flash_logical *logical,
		     struct flash_logical end, struct flash_entry *entries, u32 max)
{
	struct flash_leaf_pos pos = flash_leaf_seek(leaf->disk, *logical);

	if (!pos.left) {
		if (pos.slot == flash_node_count(leaf))
			return 0;
		*logical = flash_leaf_logical(leaf->disk, pos.slot);
		pos = flash_leaf_seek(leaf->disk, *logical);
	}
	if (!flash_logical_before(*logical, end))
		return 0;
	if (logical->range == end.range)
		max = min_t(u64, max, end.block - logical->block);
	return copy_entries(leaf, leaf->disk, pos, entries, max);
}

static int next_in_leaf(struct flash_node *leaf, struct flash_logical *logical,
			struct flash_logical end, struct flash_entry *entries, u32 max)
{
	struct flash_logical from = *logical;
	unsigned int stores;
	int count;

	do {
		stores = raw_read_seqcount_begin(&leaf->storing);
		*logical = from;
		count = scan_leaf(leaf, logical, end, entries, max);
	} while (read_seqcount_retry(&leaf->storing, stores));
	return count;
}

static int next(struct flash_pool *pool, struct flash_logical *logical, struct flash_logical end,
		struct flash_entry *entries, u32 max, bool sure)
{
	while (flash_logical_before(*logical, end) && logical->range < FLASH_RANGE_LIMIT) {
		struct flash_place place;
		int count = flash_map_lock_node(pool, *logical, 0, &place);

		if (!count) {
			if (sure && flash_leaf_is_partial(place.node->disk))
				count = -ENODATA;
			else
				count = next_in_leaf(place.node, logical, end, entries, max);
			flash_map_unlock_node(pool);
		}
		if (!count || (count < 0 && !sure))
			*logical = place.high;
		if (count)
			return count;
		cond_resched();
	}
	return 0;
}

/*
 * Advances *@logical to the first block before @end that has an entry, and gets up to @max adjacent
 * entries from there. Returns how many, or 0 if there is none. After an error, *@logical lies past
 * the node that could not be read.
 */
int flash_map_next(struct flash_pool *pool, struct flash_logical *logical, struct flash_logical end,
		   struct flash_entry *entries, u32 max)
{
	return next(pool, logical, end, entries, max, false);
}

/*
 * The same, but it skips only holes. At a partial or unreadable leaf it gives an error, and
 * *@logical stays at that leaf.
 */
int flash_map_next_sure(struct flash_pool *pool, struct flash_logical *logical,
			struct flash_logical end, struct flash_entry *entries, u32 max)
{
	return next(pool, logical, end, entries, max, true);
}
