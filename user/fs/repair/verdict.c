// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling live leaves from those that were emptied, and so have no later version.
 *
 * The checkpoint says how many entries point into each segment, and how many point nowhere. Each
 * of these numbers is an account, which the live leaves must fill exactly. A leaf is stale if some
 * account has no room for it, and live if some account cannot be filled without it.
 *
 * What is left of the damaged branches usually settles the matter before that.
 */
#include "steps.h"

/* Each round of balance() reads the doubtful leaves again. Few pools need a third. */
#define MAX_ROUNDS	16

struct account {
	s64 due;	/* entries that no leaf known to be live has */
	s64 offered;	/* by the doubtful leaves */
	u32 share;	/* of the leaf in hand */
};

struct audit {
	struct flash_walk walk;
	struct leaf_search *search;
	struct account *segments[FLASH_MAX_MEMBERS];
	struct account rest;		/* without the segment table, it takes all entries */

	ARRAY_OF(struct account *) touched;	/* by the leaf in hand */
	u64 visits_left;		/* to the remains of branches */
};

static struct account *account_of(struct audit *audit, struct flash_entry entry)
{
	struct flash_pool *pool = audit->search->pool;
	const struct flash_segment *segment;

	if (!audit->search->has_table || !flash_entry_address(entry))
		return &audit->rest;
	segment = flash_segment_at(pool, flash_entry_address(entry));
	return &audit->segments[segment->member][segment - pool->members[segment->member].segments];
}

static int count_reachable(struct flash_walk *walk, struct flash_logical logical,
			   struct flash_entry entry)
{
	account_of(container_of(walk, struct audit, walk), entry)->due--;
	return 0;
}

/* Reads the leaf into the first scratch page, and works out its share of each account. */
static bool take_in_hand(struct audit *audit, const struct loose_leaf *leaf)
{
	struct flash_pool *pool = audit->search->pool;
	struct flash_disk_node *node = page_address(pool->scratch[0]);
	struct flash_place place = place_of_leaf(leaf);

	array_for_each(account, &audit->touched)
		(*account)->share = 0;
	audit->touched.count = 0;
	if (flash_node_read(pool, &place, node))
		return false;
	for (u32 slot = 0; slot < le16_to_cpu(node->count); slot++) {
		struct account *account =
			account_of(audit, flash_entry_load(flash_leaf_entry(node, slot)));

		if (!account->share++)
			*array_append(&audit->touched) = account;
	}
	return true;
}

static void open_accounts(struct audit *audit)
{
	struct leaf_search *search = audit->search;
	struct flash_pool *pool = search->pool;

	audit->rest.due = (s64)le64_to_cpu(pool->super->used);
	for (u32 i = 0; i < pool->member_count; i++) {
		const struct flash_member *member = &pool->members[i];

		audit->segments[i] =
			platform_zalloc(member->layout.segments * sizeof(struct account));
		for (u32 index = 0; search->has_table && index < member->layout.segments; index++) {
			if (!member->segments[index].nodes)
				audit->segments[i][index].due = member->segments[index].live;
			audit->rest.due -= audit->segments[i][index].due;
		}
	}
	flash_walk(&audit->walk);
	array_for_each(leaf, &search->leaves) {
		take_in_hand(audit, leaf);
		array_for_each(account, &audit->touched)
			(*account)->offered += (*account)->share;
	}
}

static bool can_be_filled(const struct audit *audit)
{
	const struct flash_pool *pool = audit->search->pool;

	for (u32 i = 0; i < pool->member_count; i++)
		for (u32 index = 0; index < pool->members[i].layout.segments; index++)
			if (audit->segments[i][index].offered < audit->segments[i][index].due)
				return false;
	return audit->rest.offered >= audit->rest.due;
}

static enum verdict weigh(const struct audit *audit)
{
	const struct leaf_search *search = audit->search;
	bool needed = false;

	array_for_each(item, &audit->touched) {
		const struct account *account = *item;
		s64 spare = account->offered - account->due;

		if (account->share > account->due)
			return LEAF_STALE;
		/* In a single account, stale leaves could hide that a live one is missing. */
		needed |= search->has_table ? account->share > spare : !spare;
	}
	/* If a live leaf is missing, its stale earlier version would seem to be needed. */
	return needed && !search->incomplete ? LEAF_LIVE : LEAF_DOUBTFUL;
}

/* @leaf must be the one that take_in_hand() was last called for. */
static void pass_verdict(struct audit *audit, struct loose_leaf *leaf, enum verdict verdict)
{
	leaf->verdict = verdict;
	array_for_each(item, &audit->touched) {
		struct account *account = *item;

		if (verdict != LEAF_DOUBTFUL)
			account->offered -= account->share;
		if (verdict == LEAF_LIVE)
			account->due -= account->share;
	}
}

static void balance(struct audit *audit)
{
	struct leaf_search *search = audit->search;
	bool progress = true;

	for (int round = 0; round < MAX_ROUNDS && progress; round++) {
		search->incomplete = !can_be_filled(audit);
		progress = false;
		array_for_each(leaf, &search->leaves) {
			if (leaf->verdict != LEAF_DOUBTFUL)
				continue;
			take_in_hand(audit, leaf);
			pass_verdict(audit, leaf, weigh(audit));
			progress |= leaf->verdict != LEAF_DOUBTFUL;
		}
	}
	search->incomplete = !can_be_filled(audit);
}

static void vouch_for(struct audit *audit, const struct flash_place *place)
{
	struct leaf_search *search = audit->search;
	struct flash_disk_node *node = page_address(search->pool->scratch[0]);
	struct loose_leaf *leaf;
	struct span first;

	if (flash_node_read(search->pool, place, node) || !node->count)
		return;
	first = span_of_block(flash_leaf_logical(node, 0));
	leaf = array_find(&search->leaves, &first, compare_spans);
	if (!leaf || leaf->vouched || leaf->address != place->address)
		return;
	leaf->vouched = true;
	take_in_hand(audit, leaf);
	pass_verdict(audit, leaf, LEAF_LIVE);
}

/* Most of a damaged branch is usually intact. A child that matches its checksum there is live. */
static void read_remains(struct audit *audit, const struct flash_place *place)
{
	struct flash_pool *pool = audit->search->pool;
	struct flash_disk_node *node;
	u32 count;

	if (!audit->visits_left || !flash_address_is_in_log(pool, place->address))
		return;
	audit->visits_left--;
	if (!place->level) {
		vouch_for(audit, place);
		return;
	}
	node = platform_zalloc(sizeof(*node));
	count = read_damaged_node(pool, place, node);
	for (u32 i = 0; i < count; i++)
		read_remains(audit, &(struct flash_place){
			.level = place->level - 1,
			.address = le64_to_cpu(node->branches[i].address),
			.crc = le32_to_cpu(node->branches[i].crc),
			.high = FLASH_LOGICAL_END,
		});
	free(node);
}

/* Whether one of its blocks had gone to another owner by the time of the checkpoint. */
static bool is_outlived(struct flash_pool *pool, struct flash_disk_node *leaf)
{
	struct flash_disk_summary summary = {};
	u64 covered = U64_MAX;

	for (u32 slot = 0; slot < le16_to_cpu(leaf->count); slot++) {
		struct flash_entry entry = flash_entry_load(flash_leaf_entry(leaf, slot));
		u64 address = flash_entry_address(entry);

		if (!address)
			continue;
		if (covered != address / FLASH_SUMMARY_BLOCKS)
			flash_summary_get(pool, address, &summary);
		covered = address / FLASH_SUMMARY_BLOCKS;
		/* A summary is only a hint, so the block itself must agree. */
		if (le64_to_cpu(summary.header.generation) <= pool->generation &&
		    compare_logical(flash_summary_owner(&summary, address).logical,
				    flash_leaf_logical(leaf, slot)) &&
		    !flash_block_read(pool, address, pool->scratch[1]) &&
		    flash_page_crc(pool->scratch[1]) != entry.crc)
			return true;
	}
	return false;
}

/* Whether it covers the start of a damaged leaf, while some live leaf is known to be missing. */
static bool is_predecessor(const struct leaf_search *search, const struct loose_leaf *leaf)
{
	size_t next = array_lower_bound(&search->suspects, &leaf->span.low, compare_starts);

	return search->incomplete && next < search->suspects.count &&
	       flash_logical_before(search->suspects.items[next], leaf->span.high);
}

static void refute(struct audit *audit)
{
	struct leaf_search *search = audit->search;
	struct flash_disk_node *node = page_address(search->pool->scratch[0]);

	consult_history(search);
	array_sort(&search->suspects, compare_starts);
	array_for_each(leaf, &search->leaves) {
		if (leaf->verdict != LEAF_DOUBTFUL)
			continue;
		if (take_in_hand(audit, leaf) &&
		    (leaf->outdated || is_outlived(search->pool, node) ||
		     (!flash_leaf_is_partial(node) && is_predecessor(search, leaf))))
			pass_verdict(audit, leaf, LEAF_STALE);
	}
}

void judge_loose_leaves(struct leaf_search *search)
{
	struct audit audit = { { search->pool, NULL, count_reachable }, search };

	open_accounts(&audit);
	audit.visits_left = le64_to_cpu(search->pool->super->nodes);
	array_for_each(branch, &search->branches)
		read_remains(&audit, &branch->place);
	balance(&audit);
	refute(&audit);
	balance(&audit);

	for (u32 i = 0; i < FLASH_MAX_MEMBERS; i++)
		free(audit.segments[i]);
	free(audit.touched.items);
}
