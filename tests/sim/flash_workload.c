// SPDX-License-Identifier: GPL-2.0-only
#include "flash_workload.h"

#define MAX_WRITE_BLOCKS	48
#define MAX_TRIM_BLOCKS		64
#define MAX_META_BLOCKS		4

struct pending_write {
	struct flash_write write;
	struct model *model;
	struct flash_write_block blocks[MAX_WRITE_BLOCKS];
	struct slot *slots[MAX_WRITE_BLOCKS];
	u32 stamp;
	u32 mapped;
	int error;
	struct completion done;
};

struct pending_read {
	struct flash_read read;
	struct completion done;
};

static bool failures_injected(const struct workload *work)
{
	return work->machine->off || work->machine->fail_one_in ||
	       platform_chaos.fail_allocation_one_in;
}

/* Returns whether @what succeeded. It may fail only while failures are being injected. */
static bool succeeded(struct workload *work, const char *what, int err)
{
	if (err && !failures_injected(work))
		sim_fail("%s: %s", what, strerror(-err));
	return !err;
}

/* The low slots of a range are the hot ones. */
static u32 pick_slot(const struct model *model, u32 range)
{
	u32 count = model->first[range + 1] - model->first[range];

	return model->first[range] + get_random_u32_below(platform_one_in(2) ? count : count / 8);
}

static void commit_perhaps(struct workload *work, u64 sequence)
{
	u64 asked = platform_one_in(4) ? FLASH_COMMIT_ALL : sequence;
	bool durable;

	/* "All" covers the changes made so far, and not what joins an empty transaction later. */
	if (asked == FLASH_COMMIT_ALL)
		sequence = work->model->latest;
	if (platform_one_in(work->commit_one_in))
		durable = succeeded(work, "commit", flash_commit(work->pool, asked));
	else
		durable = flash_is_durable(work->pool, sequence);
	if (durable)
		work->model->acknowledged = max(work->model->acknowledged, sequence);
}

static void write_mapped(struct flash_write *write, struct flash_txn *txn, u32 first, u32 count,
			 u32 added)
{
	struct pending_write *pending = container_of(write, struct pending_write, write);
	u32 holes = 0;

	for (u32 i = first; i < first + count; i++) {
		holes += pending->slots[i]->value == VALUE_HOLE;
		model_change(pending->model, pending->slots[i], pending->stamp, txn->sequence);
	}
	if (holes != added && !flash_error(txn->pool))
		sim_fail("a write filled %u holes, and reported %u", holes, added);
	pending->mapped += count;
}

static void write_done(struct flash_write *write, int error)
{
	struct pending_write *pending = container_of(write, struct pending_write, write);

	pending->error = error;
	complete(&pending->done);
}

static void add_block(struct workload *work, struct pending_write *pending, struct slot *slot)
{
	struct flash_write *write = &pending->write;
	struct flash_write_block *block = &pending->blocks[write->count];
	int claimed;

	if (slot->busy)
		return;
	slot->busy = true;
	claimed = flash_claim_block(work->pool, slot->range, slot->block, 0);
	if (claimed < 0) {
		if (claimed != -ENOSPC || slot->value != VALUE_HOLE)
			succeeded(work, "claim", claimed);
		slot->busy = false;
		return;
	}
	write->claimed += claimed;
	write->range = slot->range;
	block->block = slot->block;
	block->page = platform_zalloc(PAGE_SIZE);
	pending->slots[write->count++] = slot;
}

static bool is_awaited_at_times(struct flash_write *write)
{
	return platform_one_in(8);
}

static void do_write(struct workload *work)
{
	struct model *model = work->model;
	struct pending_write pending = {
		.write = { .blocks = pending.blocks, .mapped = write_mapped, .done = write_done,
			   .is_awaited = is_awaited_at_times },
		.model = model,
	};
	u32 range = get_random_u32_below(MODEL_DATA_RANGES), at = pick_slot(model, range);
	u32 wanted = 1 + get_random_u32_below(platform_one_in(4) ? MAX_WRITE_BLOCKS : 4);
	bool scattered = platform_one_in(2);

	for (; wanted && at < model->first[range + 1]; wanted--) {
		add_block(work, &pending, &model->slots[at]);
		at = scattered ? pick_slot(model, range) : at + 1;
	}
	if (!pending.write.count)
		return;

	pending.stamp = ++model->stamp;
	for (u32 i = 0; i < pending.write.count; i++)
		model_fill(pending.slots[i], pending.stamp, pending.blocks[i].page);
	flash_write_submit(work->pool, &pending.write,
			   get_random_u32() & (FLASH_WAIT | FLASH_COMMIT_NEXT | FLASH_BACKGROUND));
	wait_for_completion(&pending.done);
	for (u32 i = 0; i < pending.write.count; i++) {
		pending.slots[i]->busy = false;
		free(pending.blocks[i].page);
	}
	if (!succeeded(work, "write", pending.error))
		return;
	platform_assert(pending.mapped == pending.write.count);
	commit_perhaps(work, pending.write.sequence);
}

static void read_done(struct flash_read *read)
{
	complete(&container_of(read, struct pending_read, read)->done);
}

static void check_read(const struct slot *before, const struct slot *after, const void *data)
{
	u32 stamp = model_parse(after, data);
	u32 expected = before->value == VALUE_RESERVED ? VALUE_HOLE : before->value;
	bool raced = before->busy || after->busy || before->changes != after->changes;

	if (raced ? stamp != VALUE_HOLE && stamp < expected : stamp != expected)
		sim_fail("block %llx:%llu read as stamp %u, not %u", after->range, after->block,
			 stamp, expected);
}

/* Readers take no slot, so they race with overwrites and trims as well as with GC. */
static void do_read(struct workload *work)
{
	u32 at = pick_slot(work->model, get_random_u32_below(MODEL_DATA_RANGES));
	u32 count = platform_one_in(2) ? 1 : MODEL_RUN - at % MODEL_RUN;
	const struct slot *slots = &work->model->slots[at];
	struct flash_read_block blocks[MODEL_RUN];
	struct slot before[MODEL_RUN];
	struct blk_plug plug;
	struct pending_read pending = {
		.read = { slots->range, slots->block, count, blocks, read_done },
	};
	int err;

	memcpy(before, slots, count * sizeof(*slots));
	for (u32 i = 0; i < count; i++)
		blocks[i].page = memset(platform_zalloc(PAGE_SIZE), 0xa5, PAGE_SIZE);
	blk_start_plug(&plug);
	flash_read_submit(work->pool, &pending.read, get_random_u32() & (FLASH_NOWAIT | FLASH_POLL));
	blk_finish_plug(&plug);
	wait_for_completion(&pending.done);
	err = flash_read_verify(&pending.read);
	if (err == -EAGAIN) {
		flash_read_again(&pending.read);
		wait_for_completion(&pending.done);
		err = flash_read_verify(&pending.read);
	}
	succeeded(work, "read", err);

	for (u32 i = 0; i < count; i++) {
		if (!blocks[i].error && !flash_error(work->pool))
			check_read(&before[i], &slots[i], blocks[i].page);
		free(blocks[i].page);
	}
}

static u32 take_slots(struct model *model, u32 range, u32 at, u32 wanted)
{
	u32 count = 0;

	while (count < wanted && at + count < model->first[range + 1] &&
	       !model->slots[at + count].busy)
		model->slots[at + count++].busy = true;
	return count;
}

/* Trims or reserves; either takes as many transactions as the controller likes. */
static void change_extent(struct workload *work, struct slot *slots, u32 count, bool reserve)
{
	u64 block = slots->block, end = slots[count - 1].block + 1;
	u32 next = 0;
	int err = 0;

	while (block < end && !err) {
		u64 reported = 0, changed = 0;
		struct flash_txn txn;

		if (!succeeded(work, "begin", flash_txn_begin(work->pool, &txn, 0)))
			return;
		err = (reserve ? flash_reserve : flash_trim)(&txn, slots->range, &block, end,
							     &reported);
		for (; next < count && slots[next].block < block; next++) {
			if (reserve != (slots[next].value == VALUE_HOLE))
				continue;
			model_change(work->model, &slots[next],
				     reserve ? VALUE_RESERVED : VALUE_HOLE, txn.sequence);
			changed++;
		}
		flash_txn_end(&txn);
		if (!reserve || err != -ENOSPC)
			succeeded(work, reserve ? "reserve" : "trim", err);
		if (changed != reported && !flash_error(work->pool))
			sim_fail("%llu blocks changed, but %llu were reported", changed, reported);
		commit_perhaps(work, txn.sequence);
	}
}

static void do_extent(struct workload *work, bool reserve)
{
	struct model *model = work->model;
	u32 range = get_random_u32_below(reserve ? MODEL_DATA_RANGES : MODEL_RANGES);
	u32 at = pick_slot(model, range);
	u32 limit = reserve ? MODEL_RUN - at % MODEL_RUN : MAX_TRIM_BLOCKS;
	u32 count = take_slots(model, range, at, 1 + get_random_u32_below(limit));

	if (count)
		change_extent(work, &model->slots[at], count, reserve);
	while (count--)
		model->slots[at + count].busy = false;
}

/* @meta is NULL for a hole, and for a block that could not be read. */
static void change_meta(struct workload *work, struct flash_txn *txn, struct slot *slot,
			struct flash_meta *meta)
{
	if (slot->value == VALUE_HOLE)
		succeeded(work, "create", flash_meta_create(txn, slot->range, slot->block, &meta));
	else if (meta)
		flash_meta_get(work->pool, slot->range, slot->block, &meta);
	if (!meta)
		return;
	if (model_parse(slot, meta->data) != slot->value && !flash_error(work->pool))
		sim_fail("metadata block %llu does not hold stamp %u", slot->block, slot->value);
	model_change(work->model, slot, ++work->model->stamp, txn->sequence);
	model_fill(slot, slot->value, meta->data);
	flash_meta_dirty(txn, meta);
	flash_meta_put(meta);
}

static void do_meta(struct workload *work)
{
	struct model *model = work->model;
	u32 at = pick_slot(model, MODEL_META_RANGE), holes = 0;
	u32 count = take_slots(model, MODEL_META_RANGE, at,
			       1 + get_random_u32_below(MAX_META_BLOCKS));
	struct flash_meta *held[MAX_META_BLOCKS] = {};
	struct flash_need needs[MAX_META_BLOCKS];
	struct slot *slots = &model->slots[at];
	struct flash_txn txn;
	int err;

	for (u32 i = 0; i < count; i++) {
		if (slots[i].value == VALUE_HOLE)
			needs[holes++] = (struct flash_need){ slots[i].range, slots[i].block, 1 };
		else
			succeeded(work, "metadata", flash_meta_get(work->pool, slots[i].range,
								   slots[i].block, &held[i]));
	}
	err = flash_txn_begin_for(work->pool, &txn, holes, needs, holes);
	if ((err != -ENOSPC || !holes) && succeeded(work, "begin", err)) {
		for (u32 i = 0; i < count; i++)
			change_meta(work, &txn, &slots[i], held[i]);
		flash_txn_end(&txn);
	}
	for (u32 i = 0; i < count; i++) {
		if (held[i])
			flash_meta_put(held[i]);
		slots[i].busy = false;
	}
	if (!err)
		commit_perhaps(work, txn.sequence);
}

/* Any range will do: the controller must leave the one of metadata alone by itself. */
static void do_order(struct workload *work)
{
	u32 at = pick_slot(work->model, get_random_u32_below(MODEL_RANGES));
	const struct slot *slot = &work->model->slots[at];

	flash_order_soon(work->pool, slot->range, slot->block);
}

static void report_damage(void *context, const struct flash_problem *problem)
{
	const struct workload *work = context;

	if (!failures_injected(work) &&
	    !(work->has_bad_drives && strstr(problem->text, "superblock")))
		sim_fail("a check of a busy pool: %s", problem->text);
}

static void do_something(struct workload *work)
{
	u32 choice = get_random_u32_below(100);

	if (platform_one_in(work->trim_one_in))
		do_extent(work, false);
	else if (choice < 55)
		do_write(work);
	else if (choice < 59)
		do_order(work);
	else if (choice < 80)
		do_read(work);
	else if (choice < 92)
		do_meta(work);
	else if (choice < 96)
		do_extent(work, true);
	else if (choice < 97 && platform_one_in(8))
		flash_check(work->pool, report_damage, work);
	else if (choice < 99)
		platform_shrink(1 + get_random_u32_below(64));
	else
		msleep(get_random_u32_below(platform_one_in(4) ? 10000 : 20));
}

static void task(void *arg)
{
	struct workload *work = arg;

	while (work->operations && !work->machine->off && !flash_error(work->pool)) {
		work->operations--;
		do_something(work);
	}
	complete(&work->finished);
}

void workload_run(struct workload *work)
{
	init_completion(&work->finished);
	for (u32 i = 0; i < work->tasks; i++)
		platform_spawn(task, work);
	for (u32 i = 0; i < work->tasks; i++)
		wait_for_completion(&work->finished);
	succeeded(work, "the pool", flash_error(work->pool));
}
