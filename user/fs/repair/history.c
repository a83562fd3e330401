// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding stale leaves from old metadata. A branch in the log, live or not, shows which leaves
 * there were when it was written. The journal's ring keeps earlier trims until it comes round.
 */
#include "steps.h"

struct old_block {
	u64 position;
	u64 commit_start, commit_end;
};

#define for_each_leaf_in(leaf, search, span) \
	for (struct loose_leaf *leaf = (search)->leaves.items + \
		     array_lower_bound(&(search)->leaves, span, compare_spans); \
	     leaf < (search)->leaves.items + (search)->leaves.count && \
	     !compare_spans(leaf, span); leaf++)

/* The last child is left out, since the branch does not say where that child's span ends. */
static void consult_branch(struct leaf_search *search, const struct flash_disk_node *node)
{
	for (u32 i = 0; i + 1 < min_t(u32, le16_to_cpu(node->count), FLASH_NODE_BRANCHES); i++) {
		const struct flash_disk_branch *branch = &node->branches[i];
		struct span share = { flash_branch_start(branch), flash_branch_start(branch + 1) };

		for_each_leaf_in(leaf, search, &share)
			leaf->outdated |= leaf->generation < le64_to_cpu(node->header.generation) &&
					  leaf->address != le64_to_cpu(branch->address);
	}
}

static const struct flash_disk_journal *read_ring(struct flash_pool *pool, u64 position)
{
	const struct flash_disk_journal *block = page_address(pool->scratch[0]);
	u64 address = flash_journal_address(pool, position);

	if (flash_block_read(pool, address, pool->scratch[0]) ||
	    !flash_block_is_valid(pool, block, FLASH_TYPE_JOURNAL, address) ||
	    le32_to_cpu(block->count) > FLASH_JOURNAL_RECORDS)
		return NULL;
	return block;
}

static void consult_trims(struct leaf_search *search, const struct flash_disk_journal *block)
{
	for (u32 i = 0; block && i < le32_to_cpu(block->count); i++) {
		const struct flash_disk_record *record = &block->records[i];
		u64 range = le64_to_cpu(record->range);
		struct span trimmed = { { range, le64_to_cpu(record->block) },
					{ range, le64_to_cpu(record->entry.word) } };

		if (le32_to_cpu(record->type) != FLASH_RECORD_TRIM)
			continue;
		for_each_leaf_in(leaf, search, &trimmed)
			leaf->outdated |= leaf->generation <= le64_to_cpu(block->header.generation);
	}
}

/* A commit that lacks a block may have been torn, and then it never took effect. */
static void consult_ring(struct leaf_search *search)
{
	ARRAY_OF(struct old_block) blocks = {};
	struct flash_pool *pool = search->pool;
	u64 run = 0;

	for (u64 place = 0; place < pool->limits.journal_blocks; place++) {
		const struct flash_disk_journal *block = read_ring(pool, place);

		if (block && le64_to_cpu(block->position) < pool->journal.start)
			*array_append(&blocks) = (struct old_block){
				.position = le64_to_cpu(block->position),
				.commit_start = le64_to_cpu(block->commit_start),
				.commit_end = le64_to_cpu(block->commit_end),
			};
	}
	array_sort(&blocks, compare_first_u64);
	array_for_each(block, &blocks) {
		run = run && block[-1].commit_start == block->commit_start ? run + 1 : 1;
		for (u64 i = 0; run == block->commit_end - block->commit_start && i < run; i++)
			consult_trims(search, read_ring(pool, block->commit_start + i));
	}
	free(blocks.items);
}

void consult_history(struct leaf_search *search)
{
	struct flash_pool *pool = search->pool;
	const struct flash_disk_node *node = page_address(pool->scratch[0]);

	array_for_each(address, &search->parents)
		if (!flash_block_read(pool, *address, pool->scratch[0]) &&
		    flash_block_is_valid(pool, node, FLASH_TYPE_NODE, *address))
			consult_branch(search, node);
	consult_ring(search);
}
