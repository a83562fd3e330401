// SPDX-License-Identifier: GPL-2.0-only
#include "flash_model.h"

struct sector_mark {
	u64 range;
	u64 block;
	u32 stamp;
	u32 offset;
};

void model_init(struct model *model, u32 slots)
{
	/* Wide gaps give the map many nodes for few blocks. */
	static const u64 gaps[MODEL_RANGES] = { MODEL_RUN, 21, 100003, 40 };
	static const u64 ranges[MODEL_RANGES] = { 1, 2, BIT_ULL(50), BIT_ULL(51) };
	static const u32 percent[MODEL_RANGES] = { 35, 25, 35, 5 };

	*model = (struct model){ .stamp = VALUE_RESERVED };
	for (int r = 0; r < MODEL_RANGES; r++)
		model->first[r + 1] = model->first[r] + round_up(slots * percent[r] / 100, MODEL_RUN);
	model->slots = platform_zalloc(model->first[MODEL_RANGES] * sizeof(*model->slots));

	for (int r = 0; r < MODEL_RANGES; r++) {
		for (u32 i = 0; i < model->first[r + 1] - model->first[r]; i++) {
			struct slot *slot = &model->slots[model->first[r] + i];

			slot->range = ranges[r];
			slot->block = i / MODEL_RUN * gaps[r] + i % MODEL_RUN;
		}
	}
}

void model_destroy(struct model *model)
{
	free(model->slots);
	free(model->log);
}

void model_change(struct model *model, struct slot *slot, u32 value, u64 sequence)
{
	if (model->logged == model->log_size) {
		model->log_size = model->log_size * 2 + 1024;
		model->log = reallocarray(model->log, model->log_size, sizeof(*model->log));
		platform_assert(model->log);
	}
	model->log[model->logged] =
		(struct change){ sequence, model->logged, slot - model->slots, value };
	model->logged++;
	model->latest = max(model->latest, sequence);
	slot->value = value;
	slot->changes++;
}

void model_fill(const struct slot *slot, u32 value, void *data)
{
	memset(data, (u8)value, FLASH_BLOCK_SIZE);
	for (u32 at = 0; value && at < FLASH_BLOCK_SIZE; at += SECTOR_SIZE) {
		struct sector_mark mark = { slot->range, slot->block, value, at };

		memcpy(data + at, &mark, sizeof(mark));
	}
}

u32 model_parse(const struct slot *slot, const void *data)
{
	const struct sector_mark *mark = data;
	u8 expected[FLASH_BLOCK_SIZE];

	model_fill(slot, mark->stamp, expected);
	if (memcmp(data, expected, sizeof(expected)))
		sim_fail("block %llx:%llu holds wrong data, which begins like %llx:%llu",
			 slot->range, slot->block, mark->range, mark->block);
	return mark->stamp;
}

static u32 observe_meta(struct flash_pool *pool, const struct slot *slot)
{
	struct flash_meta *meta;
	int err = flash_meta_get(pool, slot->range, slot->block, &meta);
	u32 value;

	if (err == -ENOENT)
		return VALUE_HOLE;
	if (err)
		sim_fail("metadata block %llu: %s", slot->block, strerror(-err));
	value = model_parse(slot, meta->data);
	flash_meta_put(meta);
	return value;
}

static void observe_run(struct flash_pool *pool, const struct slot *slots, u32 *values)
{
	static struct page pages[MODEL_RUN] __aligned(8);
	struct flash_read_block blocks[MODEL_RUN];

	for (int i = 0; i < MODEL_RUN; i++)
		blocks[i].page = &pages[i];
	if (flash_read_sync(pool, slots->range, slots->block, blocks, MODEL_RUN))
		sim_fail("cannot read the blocks from %llx:%llu", slots->range, slots->block);

	for (int i = 0; i < MODEL_RUN; i++) {
		values[i] = model_parse(&slots[i], &pages[i]);
		if ((values[i] != VALUE_HOLE) != (blocks[i].state == FLASH_MAPPED))
			sim_fail("block %llx:%llu: state %u, but stamp %u", slots[i].range,
				 slots[i].block, blocks[i].state, values[i]);
		if (blocks[i].state == FLASH_RESERVED)
			values[i] = VALUE_RESERVED;
	}
}

/* With all slots accounted for, equal totals mean that the pool holds nothing else. */
static void check_totals(struct flash_pool *pool, u64 used)
{
	struct flash_extent extent;
	struct flash_stats stats;
	u64 listed = 0;

	for (u64 range = 0; !flash_next_range(pool, &range); range++)
		for (u64 block = 0;
		     !flash_next_extent(pool, range, block, FLASH_RANGE_BLOCKS, &extent);
		     block = extent.block + extent.count)
			listed += extent.count;
	flash_get_stats(pool, &stats);
	if (listed != used || stats.used != used)
		sim_fail("%llu blocks are in use, but %llu are listed and %llu counted", used,
			 listed, stats.used);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (a->sequence != b->sequence)
		return a->sequence < b->sequence ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void match_log(struct model *model, const u32 *seen, u32 count)
{
	u32 *values = platform_zalloc(count * sizeof(*values));
	u32 differing = 0, fewest = U32_MAX;

	for (u32 i = 0; i < count; i++) {
		values[i] = model->slots[i].recovered;
		differing += values[i] != seen[i];
	}
	if (model->logged)
		qsort(model->log, model->logged, sizeof(*model->log), compare_changes);

	for (u32 i = 0; i < model->logged; i++) {
		const struct change *change = &model->log[i];

		if (change->sequence > model->acknowledged &&
		    (!i || change->sequence != change[-1].sequence))
			fewest = min(fewest, differing);
		differing -= values[change->slot] != seen[change->slot];
		values[change->slot] = change->value;
		differing += values[change->slot] != seen[change->slot];
	}
	free(values);
	if (fewest && differing)
		sim_fail("%u blocks differ from the nearest state at or after transaction %llu",
			 min(fewest, differing), model->acknowledged);
}

void model_verify(struct model *model, struct flash_pool *pool, bool adopt)
{
	u32 count = model->first[MODEL_RANGES], used = 0, i;
	u32 *seen = platform_zalloc(count * sizeof(*seen));

	for (i = 0; i < model->first[MODEL_META_RANGE]; i += MODEL_RUN)
		observe_run(pool, &model->slots[i], &seen[i]);
	for (; i < count; i++)
		seen[i] = observe_meta(pool, &model->slots[i]);
	match_log(model, seen, count);
	for (i = 0; i < count; i++)
		used += seen[i] != VALUE_HOLE;
	check_totals(pool, used);

	if (adopt) {
		for (i = 0; i < count; i++) {
			model->slots[i].value = seen[i];
			model->slots[i].recovered = seen[i];
		}
		model->logged = 0;
		model->acknowledged = 0;
		model->latest = 0;
	}
	free(seen);
}
