// SPDX-License-Identifier: GPL-2.0-only
/* Taking a mender over the controller's own blocks: nodes, tables, summaries and the journal. */
#include "../commit.h"
#include "../log/log.h"
#include "../map/map.h"
#include "copies.h"

static bool wants_any(struct flash_wants wants)
{
	return wants.lacking || wants.all;
}

static int visit_node(struct flash_own_pass *pass, const struct flash_place *place)
{
	struct flash_pool *pool = pass->mender->pool;
	struct flash_wants wants;

	if (!place->address)
		return 0;
	wants = pass->wants(pass, place->address,
			    READ_ONCE(flash_segment_at(pool, place->address)->stamp));
	return wants_any(wants) ? flash_mender_add_node(pass->mender, place, wants) : 0;
}

/* Unlike flash_walk(), it fails where a branch cannot be read, since it would miss nodes. */
int flash_pass_over_nodes(struct flash_own_pass *pass)
{
	struct flash_pool *pool = pass->mender->pool;
	struct flash_place place;
	int err = 0;

	for (u32 height = flash_map_height(pool); height && !err; height--) {
		for (struct flash_logical logical = {}; logical.range < FLASH_RANGE_LIMIT && !err;
		     logical = place.high) {
			err = flash_map_locate(pool, logical, height - 1, &place);
			if (!err && place.level == height - 1)
				err = visit_node(pass, &place);
			err = err ?: pass->interrupted(pass);
			cond_resched();
		}
	}
	return err ?: flash_mender_run(pass->mender);
}

/* When the summary's segments last gained a block. Returns false if none of them has any. */
static bool summary_is_in_use(struct flash_pool *pool, u32 member, u64 index, u64 *written)
{
	u64 first = flash_address(member, index * FLASH_SUMMARY_BLOCKS);
	bool used = false;

	*written = 0;
	for (u64 at = first; at < first + FLASH_SUMMARY_BLOCKS; at += pool->limits.segment_blocks) {
		if (!flash_address_is_in_log(pool, at))
			continue;
		used |= READ_ONCE(flash_segment_at(pool, at)->state) == FLASH_SEGMENT_USED;
		*written = max(*written, READ_ONCE(flash_segment_at(pool, at)->stamp));
	}
	return used;
}

/* Adds a block of a member, if it is a table's or a summary that matters. */
static int visit_fixed(struct flash_own_pass *pass, u32 member, u64 block)
{
	struct flash_pool *pool = pass->mender->pool;
	const struct flash_layout *layout = &pool->members[member].layout;
	u64 address = flash_address(member, block), written = U64_MAX;
	enum flash_block_type type = FLASH_TYPE_TABLE;
	struct flash_wants wants;

	if (block >= layout->summaries) {
		type = FLASH_TYPE_SUMMARY;
		if (!summary_is_in_use(pool, member, block - layout->summaries, &written))
			return 0;
	} else if (block >= layout->journal) {
		return 0;
	}
	wants = pass->wants(pass, address, written);
	return wants_any(wants) ? flash_mender_add_own(pass->mender, address, type, 0, wants) : 0;
}

/* Checkpoints write these in place, so they are kept out for one batch at a time. */
static int pass_over_member(struct flash_own_pass *pass, u32 member)
{
	struct flash_pool *pool = pass->mender->pool;
	const struct flash_layout *layout = &pool->members[member].layout;
	u64 end = layout->summaries + DIV_ROUND_UP_ULL(layout->blocks, FLASH_SUMMARY_BLOCKS);
	int err = 0;

	for (u64 block = FLASH_HEAD_BLOCKS; block < end && !err;) {
		u64 stop = min(end, block + FLASH_MENDER_BLOCKS);

		mutex_lock(&pool->checkpoint.lock);
		while (block < stop && !err)
			err = visit_fixed(pass, member, block++);
		err = flash_mender_run(pass->mender) ?: err;
		mutex_unlock(&pool->checkpoint.lock);
		err = err ?: pass->interrupted(pass);
	}
	return err;
}

/*
 * A block of the ring that no recovery needs is written as zeros where it is lacking. A drive that
 * was once written apart could otherwise supply positions that the pool has yet to reach.
 */
static int visit_journal(struct flash_own_pass *pass, u32 place)
{
	struct flash_pool *pool = pass->mender->pool;
	u32 ring = pool->limits.journal_blocks, start;
	struct flash_wants wants;
	u64 position, address;

	lockdep_assert_held(&pool->commit_lock);
	div_u64_rem(pool->journal.start, ring, &start);
	position = pool->journal.start + (place + ring - start) % ring;
	address = flash_journal_address(pool, position);
	wants = pass->wants(pass, address, U64_MAX);
	if (position >= pool->journal.head) {
		wants.all = false;
		position = U64_MAX;
	}
	return wants_any(wants) ?
	       flash_mender_add_own(pass->mender, address, FLASH_TYPE_JOURNAL, position, wants) : 0;
}

static int pass_over_journal(struct flash_own_pass *pass)
{
	struct flash_pool *pool = pass->mender->pool;
	int err = 0;

	for (u32 place = 0; place < pool->limits.journal_blocks && !err;) {
		u32 stop = min(pool->limits.journal_blocks, place + FLASH_MENDER_BLOCKS);

		mutex_lock(&pool->commit_lock);
		while (place < stop && !err)
			err = visit_journal(pass, place++);
		err = flash_mender_run(pass->mender) ?: err;
		mutex_unlock(&pool->commit_lock);
		err = err ?: pass->interrupted(pass);
	}
	return err;
}

/* The mender is empty. */
int flash_pass_over_fixed_blocks(struct flash_own_pass *pass)
{
	struct flash_pool *pool = pass->mender->pool;
	unsigned int nofs = memalloc_nofs_save();
	u32 members;
	int err = 0;

	mutex_lock(&pool->checkpoint.lock);
	members = pool->member_count;
	mutex_unlock(&pool->checkpoint.lock);

	pass->mender->urgent = true;
	for (u32 member = 0; member < members && !err; member++)
		err = pass_over_member(pass, member);
	err = err ?: pass_over_journal(pass);
	pass->mender->urgent = false;
	memalloc_nofs_restore(nofs);
	return err;
}
