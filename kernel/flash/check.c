// SPDX-License-Identifier: GPL-2.0-only
/* Checking the controller's own structures against flash, and its counts against the map. */
#include "pool.h"

struct node_check {
	struct flash_walk walk;
	struct flash_disk_node *buffer;
	flash_report_fn *report;
	void *context;
	int damaged;
};

struct recount_walk {
	struct flash_walk walk;
	struct flash_recount *recount;
};

static int check_node(struct flash_walk *walk, const struct flash_place *place)
{
	struct node_check *check = container_of(walk, struct node_check, walk);
	struct flash_problem problem = {
		.lost = true,
		.first_range = place->low.range,
		.first_block = place->low.block,
		.end_range = place->high.range,
		.end_block = place->high.block,
	};
	struct flash_pool *pool = walk->pool;
	struct flash_place now;
	struct flash_spot spot;

	if (!place->address || place->frozen || !flash_node_read(pool, place, check->buffer))
		return 0;
	if (flash_map_locate(pool, place->low, place->level, &now) ||
	    now.address != place->address || now.crc != place->crc)
		return 0;

	check->damaged++;
	spot = flash_spot_of(pool, place->address);
	flash_report(check->report, check->context, &problem,
		     "%s: the map node in block %llu is damaged", spot.drive->name, spot.block);
	return 0;
}

/* Returns how many nodes are damaged. */
int flash_check_nodes(struct flash_pool *pool, flash_report_fn *report, void *context)
{
	struct page *page = alloc_page(FLASH_GFP_TXN);
	struct node_check check = { { pool, check_node }, page_address(page), report, context };
	int err = flash_walk(&check.walk);

	__free_page(page);
	return err ?: check.damaged;
}

static u32 *recount_count(struct flash_walk *walk, u64 address)
{
	const struct flash_segment *segment = flash_segment_at(walk->pool, address);
	struct flash_recount *recount = container_of(walk, struct recount_walk, walk)->recount;
	const struct flash_member *member = &walk->pool->members[segment->member];

	return &recount->live[segment->member][segment - member->segments];
}

static int count_node(struct flash_walk *walk, const struct flash_place *place)
{
	container_of(walk, struct recount_walk, walk)->recount->nodes++;
	if (place->address) {
		u32 *count = recount_count(walk, place->address);

		*count = (*count + 1) | FLASH_RECOUNT_NODES;
	}
	return 0;
}

static int count_entry(struct flash_walk *walk, struct flash_logical logical,
		       struct flash_entry entry)
{
	container_of(walk, struct recount_walk, walk)->recount->used++;
	if (flash_entry_address(entry))
		++*recount_count(walk, flash_entry_address(entry));
	return 0;
}

/*
 * Counts all that the map refers to. Nothing may change the pool meanwhile. The caller frees
 * @recount, also after an error.
 */
int flash_recount_take(struct flash_pool *pool, struct flash_recount *recount)
{
	struct recount_walk counter = { { pool, count_node, count_entry }, recount };

	*recount = (struct flash_recount){};
	for (u32 i = 0; i < pool->member_count; i++) {
		recount->live[i] = kvcalloc(pool->members[i].layout.segments, sizeof(u32),
					    GFP_NOFS);
		if (!recount->live[i])
			return -ENOMEM;
	}
	return flash_walk(&counter.walk);
}

void flash_recount_free(struct flash_recount *recount)
{
	for (u32 i = 0; i < FLASH_MAX_MEMBERS; i++)
		kvfree(recount->live[i]);
}

/* Returns how many segments and totals have a count that differs from @recount. */
u64 flash_recount_differences(const struct flash_pool *pool, const struct flash_recount *recount)
{
	u64 wrong = (recount->used != pool->used) + (recount->nodes != pool->map.nodes);

	for (u32 i = 0; i < pool->member_count; i++) {
		for (u32 index = 0; index < pool->members[i].layout.segments; index++) {
			const struct flash_segment *segment = &pool->members[i].segments[index];
			u32 kind = segment->live && segment->nodes ? FLASH_RECOUNT_NODES : 0;

			wrong += recount->live[i][index] != (segment->live | kind);
		}
	}
	return wrong;
}

static int check_counts(struct flash_pool *pool, flash_report_fn *report, void *context)
{
	struct flash_recount recount;
	int err = flash_recount_take(pool, &recount);
	u64 wrong = err ? 0 : flash_recount_differences(pool, &recount);

	flash_recount_free(&recount);
	if (wrong)
		flash_report(report, context, &(struct flash_problem){},
			     "%s: %llu counts of blocks disagree with the map", pool->name, wrong);
	return err ?: !!wrong;
}

/*
 * Returns how many superblocks are damaged. A power cut cannot have torn one, because all that
 * changes in a superblock lies in its first sector.
 */
int flash_check_supers(struct flash_pool *pool, flash_report_fn *report, void *context,
		       bool repaired)
{
	unsigned long drives = flash_current_drives(pool), slot;
	int problems = 0;

	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS) {
		for (u32 which = 0; which < FLASH_SUPER_SLOTS; which++) {
			if (!flash_drive_read_super(pool, slot, which,
						    page_address(pool->scratch[0])))
				continue;
			flash_report(report, context,
				     &(struct flash_problem){ .repaired = repaired },
				     "%s: the superblock in block %llu is damaged",
				     pool->drives.slots[slot].name, flash_super_address(0, which));
			problems++;
		}
	}
	return problems;
}

static int check_fixed_blocks(struct flash_pool *pool, flash_report_fn *report, void *context)
{
	struct flash_message why;
	int problems;

	/* A checkpoint would rewrite these blocks, and use the same scratch pages. */
	lockdep_assert_held(&pool->checkpoint.lock);
	problems = flash_check_supers(pool, report, context, false);
	if (flash_table_verify(pool, &why)) {
		flash_report(report, context, &(struct flash_problem){}, "%s", why.text);
		problems++;
	}
	return problems;
}

int flash_check(struct flash_pool *pool, flash_report_fn *report, void *context)
{
	int problems, nodes, counts = 0;
	unsigned int nofs;

	mutex_lock(&pool->state_lock);
	mutex_lock(&pool->checkpoint.lock);
	nofs = memalloc_nofs_save();
	problems = check_fixed_blocks(pool, report, context);
	memalloc_nofs_restore(nofs);
	mutex_unlock(&pool->checkpoint.lock);
	mutex_unlock(&pool->state_lock);

	nodes = flash_check_nodes(pool, report, context);
	mutex_lock(&pool->state_lock);
	if (!nodes && pool->readonly)
		counts = check_counts(pool, report, context);
	mutex_unlock(&pool->state_lock);
	return min(nodes, counts) < 0 ? min(nodes, counts) : problems + nodes + counts;
}
