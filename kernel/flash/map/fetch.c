// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading leaves before a transaction needs them, so that no writer waits for another's IO. A leaf
 * is pinned against eviction by a count that it shares with all nodes whose addresses hash alike.
 * A pin is thus a bit and not a pointer, and outlives a leaf that is pruned meanwhile.
 */
#include "map.h"

/* A leaf with more entries cannot be emptied by the trims of one step. */
#define PRUNABLE_ENTRIES	(2 * FLASH_TXN_BLOCKS)

struct pinned_leaf {
	struct flash_logical low, high;
	u32 entries;
};

/* Keeps @node cached until flash_map_fetch(). */
void flash_map_pin(struct flash_pool *pool, struct flash_fetch *fetch, struct flash_node *node)
{
	u32 pin = flash_node_pin(node);

	lockdep_assert_held(&pool->map.lock.lock);
	if (!(fetch->pins & BIT_ULL(pin)))
		pool->map.pins[pin]++;
	fetch->pins |= BIT_ULL(pin);
}

static bool pin_leaf(struct flash_pool *pool, struct flash_fetch *fetch,
		     struct flash_logical logical, bool read, struct pinned_leaf *leaf)
{
	struct flash_place place;

	if (read ? flash_map_lock_node(pool, logical, 0, &place) :
		   flash_map_lock_cached(pool, logical, &place))
		return false;
	flash_map_pin(pool, fetch, place.node);
	*leaf = (struct pinned_leaf){ place.low, place.high, flash_node_count(place.node) };
	flash_map_unlock_node(pool);
	return true;
}

/*
 * Pins what a change at @logical needs, and sets *@high to the end of its leaf. A trim may prune
 * the leaf, and then looks at the two beside it.
 */
static bool pin_around(struct flash_pool *pool, struct flash_fetch *fetch,
		       struct flash_logical logical, bool trims, bool read,
		       struct flash_logical *high)
{
	struct pinned_leaf leaf, beside;

	if (!pin_leaf(pool, fetch, logical, read, &leaf))
		return false;
	*high = leaf.high;
	if (!trims || leaf.entries > PRUNABLE_ENTRIES)
		return true;
	if ((leaf.low.range || leaf.low.block) &&
	    !pin_leaf(pool, fetch, flash_logical_previous(leaf.low), read, &beside))
		return false;
	return leaf.high.range >= FLASH_RANGE_LIMIT ||
	       pin_leaf(pool, fetch, leaf.high, read, &beside);
}

/*
 * Recovery and fsck hold up nobody. And once a node is unreadable, waiting for it to be cached
 * might never end.
 */
static bool reads_in_transactions(const struct flash_pool *pool)
{
	return !pool->log.running || READ_ONCE(pool->map.has_unreadable) ||
	       pool->options.flags & FLASH_OPEN_REPAIR;
}

/*
 * For a change that has found the leaf of @logical missing. Returns whether to put the change off
 * until flash_map_fetch() has run. That happens once in a transaction, so that a caller who must
 * finish can just try again.
 */
bool flash_map_defer(struct flash_pool *pool, struct flash_fetch *fetch,
		     struct flash_logical logical, bool trims)
{
	if (!fetch || fetch->is_missing || reads_in_transactions(pool))
		return false;
	*fetch = (struct flash_fetch){ fetch->pins, logical.range, logical.block, true, trims };
	return true;
}

/* Whether a change may go on from @logical, and if so up to where: that is *@high. */
bool flash_map_is_at_hand(struct flash_pool *pool, struct flash_fetch *fetch,
			  struct flash_logical logical, bool trims, struct flash_logical *high)
{
	*high = FLASH_LOGICAL_END;
	return !fetch || pin_around(pool, fetch, logical, trims, false, high) ||
	       !flash_map_defer(pool, fetch, logical, trims);
}

/* Pins the leaves of @needs. Returns whether a transaction can go ahead with them. */
bool flash_map_pin_needs(struct flash_pool *pool, struct flash_fetch *fetch,
			 const struct flash_need *needs, unsigned int count, bool read)
{
	for (const struct flash_need *need = needs; need < needs + count; need++) {
		struct flash_logical at = { need->range, need->block };
		struct flash_logical end = { need->range, need->block + need->count };

		while (flash_logical_before(at, end))
			if (!pin_around(pool, fetch, at, need->trims, read, &at))
				return reads_in_transactions(pool);
	}
	return true;
}

/* Reads what a change was put off for, and drops the pins. The caller does not hold txn_lock. */
void flash_map_fetch(struct flash_pool *pool, struct flash_fetch *fetch)
{
	struct flash_logical missing = { fetch->range, fetch->block }, high;

	if (fetch->is_missing)
		pin_around(pool, fetch, missing, fetch->trims, true, &high);
	read_seqlock_excl(&pool->map.lock);
	for (u64 left = fetch->pins; left; left &= left - 1)
		pool->map.pins[__ffs64(left)]--;
	read_sequnlock_excl(&pool->map.lock);
	*fetch = (struct flash_fetch){};
}
