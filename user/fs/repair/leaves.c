// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the leaves that may have hung below a damaged branch. The log also holds their earlier
 * versions. A live leaf has owned its span since it was written, so any leaf that overlaps with
 * a later one is stale.
 */
#include <search.h>

#include "steps.h"

static const struct flash_disk_node *scratch_node(struct flash_pool *pool, u32 index)
{
	return page_address(pool->scratch[index]);
}

/* Reads into the scratch pages. A block that cannot be read becomes zeros. */
static void read_blocks(struct flash_pool *pool, u64 first, u32 count)
{
	struct flash_io io;

	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	for (u32 i = 0; i < count; i++)
		flash_io_add(&io, first + i, page_address(pool->scratch[i]));
	if (!flash_io_wait(&io))
		return;
	for (u32 i = 0; i < count; i++)
		if (flash_block_read(pool, first + i, pool->scratch[i]))
			clear_page(page_address(pool->scratch[i]));
}

static void consider(struct leaf_search *search, struct flash_disk_node *node, u64 address,
		     bool opened_segment)
{
	u64 generation = le64_to_cpu(node->header.generation);
	const struct flash_place anywhere = { .high = FLASH_LOGICAL_END };
	const struct damaged_branch *branch;
	struct span span;

	/* A later generation is from a checkpoint that was never finished. */
	if (generation > search->pool->generation)
		return;
	if (le16_to_cpu(node->level) == 1)
		*array_append(&search->parents) = address;
	if (node->level || !node->count ||
	    !flash_leaf_is_valid(search->pool, node, &anywhere))
		return;
	span.low = flash_leaf_logical(node, 0);
	span.high = span_of_block(flash_leaf_logical(node, le16_to_cpu(node->count) - 1)).high;
	branch = array_find(&search->branches, &span, compare_spans);
	if (!branch || !flash_leaf_is_valid(search->pool, node, &branch->place))
		return;
	*array_append(&search->leaves) = (struct loose_leaf){
		.span = span,
		.address = address,
		.generation = generation,
		.crc = flash_node_link_crc(node),
		.opened_segment = opened_segment,
	};
}

/*
 * Notes that a leaf may be missing, if the summary says that @address held one below a damaged
 * branch. This is for blocks that are no sound node, and for leaves that a mount has given up.
 */
static void suspect(struct leaf_search *search, const struct flash_disk_summary *summary,
		    u64 address)
{
	struct flash_owner owner = flash_summary_owner(summary, address);
	struct span first = span_of_block(owner.logical);

	if (owner.height == 1 && array_find(&search->branches, &first, compare_spans))
		*array_append(&search->suspects) = owner.logical;
}

static void scan_segment(struct leaf_search *search, u64 first)
{
	struct flash_pool *pool = search->pool;
	u32 batch = min_t(u32, pool->limits.segment_blocks, FLASH_SCRATCH_PAGES);
	struct flash_disk_summary summary;
	__le64 opener = 0;

	for (u64 at = first; at < first + pool->limits.segment_blocks; at += batch) {
		if (at == first || at % FLASH_SUMMARY_BLOCKS == 0)
			flash_summary_get(pool, at, &summary);
		read_blocks(pool, at, batch);
		for (u32 i = 0; i < batch; i++) {
			struct flash_disk_node *node = page_address(pool->scratch[i]);

			if (!flash_block_is_valid(pool, node, FLASH_TYPE_NODE, at + i)) {
				suspect(search, &summary, at + i);
				continue;
			}
			if (flash_leaf_is_partial(node) && !flash_leaf_is_kept(node))
				suspect(search, &summary, at + i);
			opener = opener ?: node->header.generation;
			consider(search, node, at + i, opener == node->header.generation);
		}
	}
}

static bool holds_nodes(struct leaf_search *search, const struct flash_segment *segment)
{
	const u32 probed = BIT(FLASH_MIN_SEGMENT_SHIFT);
	struct flash_pool *pool = search->pool;
	u64 first = flash_segment_address(pool, segment);

	/* Without the table, @live counts only what sound branches lead to. */
	if (search->has_table || segment->live)
		return segment->nodes && segment->live;
	read_blocks(pool, first, probed);
	for (u32 i = 0; i < probed; i++)
		if (flash_block_is_valid(pool, scratch_node(pool, i), FLASH_TYPE_NODE, first + i))
			return true;
	return false;
}

/*
 * After a crash in a checkpoint, the next one has the same generation but starts a new segment. So
 * of two leaves of one generation, the one whose checkpoint opened its segment is the later.
 */
static int compare_newest_first(const void *left, const void *right)
{
	const struct loose_leaf *a = left, *b = right;

	return compare_numbers(b->generation, a->generation) ?:
	       compare_numbers(b->opened_segment, a->opened_segment) ?:
	       compare_numbers(a->address, b->address);
}

static void keep_item(void *item)
{
}

static void drop_superseded(struct leaf_search *search)
{
	struct loose_leaf *kept = search->leaves.items;
	void *tree = NULL;

	array_sort(&search->leaves, compare_newest_first);
	array_for_each(leaf, &search->leaves) {
		if (tfind(leaf, &tree, compare_spans))
			continue;
		*kept = *leaf;
		if (!tsearch(kept++, &tree, compare_spans))
			platform_panic("out of memory");
	}
	tdestroy(tree, keep_item);
	search->leaves.count = kept - search->leaves.items;
	array_sort(&search->leaves, compare_spans);
}

void find_loose_leaves(struct leaf_search *search)
{
	struct flash_pool *pool = search->pool;

	for (u32 i = 0; i < pool->member_count; i++) {
		const struct flash_member *member = &pool->members[i];

		for (u32 index = 0; index < member->layout.segments; index++)
			if (holds_nodes(search, &member->segments[index]))
				scan_segment(search,
					     flash_segment_address(pool, &member->segments[index]));
	}
	drop_superseded(search);
}
