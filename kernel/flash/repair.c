// SPDX-License-Identifier: GPL-2.0-only
/* Recovery for fsck: give up the nodes that are damaged, replay what can be, and count again. */
#include "pool.h"

static void adopt_census(struct flash_pool *pool, const struct flash_census *census)
{
	pool->used = census->used;
	pool->map.nodes = census->nodes;
	for (u32 i = 0; i < pool->member_count; i++) {
		for (u32 index = 0; index < pool->members[i].layout.segments; index++) {
			struct flash_segment *segment = &pool->members[i].segments[index];
			u32 count = census->live[i][index];

			segment->live = count & ~FLASH_CENSUS_NODES;
			if (count)
				segment->nodes = count & FLASH_CENSUS_NODES;
		}
	}
	for (u64 copy = 0; copy < FLASH_SUPER_SLOTS; copy++)
		flash_table_dirty_all(pool, copy);
}

/* Returns whether any count was wrong, or an error. */
static int recount(struct flash_pool *pool)
{
	struct flash_census census;
	int result = flash_census_take(pool, &census);

	if (!result)
		result = !!flash_census_differences(pool, &census);
	if (result >= 0)
		adopt_census(pool, &census);
	flash_census_free(&census);
	return result;
}

int flash_repair(struct flash_pool *pool, struct flash_message *why)
{
	bool clean = le32_to_cpu(pool->super->flags) & FLASH_SUPER_CLEAN;
	const struct flash_open_options *options = &pool->options;
	struct flash_problem problem = { .repaired = true };
	bool explained = flash_table_read(pool, why);
	int result;

	flash_check_supers(pool, options->report, options->context, true);
	if (explained) {
		flash_report(options->report, options->context, &problem, "%s", why->text);
		/* Find the segments that the checkpoint's nodes are in, lest the next overwrite them. */
		result = recount(pool);
		if (result < 0)
			goto failed;
	}
	result = flash_check_nodes(pool, options->report, options->context, true);
	if (result < 0)
		goto failed;
	explained |= result > 0;

	result = clean ? 0 : flash_replay(pool, why);
	if (result)
		return result;
	result = recount(pool);
	if (result < 0)
		goto failed;
	if (result && !explained)
		flash_report(options->report, options->context, &problem,
			     "%s: the counts of blocks disagree with the map", pool->members[0].name);
	return 0;

failed:
	return flash_say(why, result, "%s: cannot repair the map (error %d)", pool->members[0].name,
			 result);
}
