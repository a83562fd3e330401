// SPDX-License-Identifier: GPL-2.0-only
/* The inside of a leaf. Adjacent blocks share a run, so a dense leaf holds little but entries. */
#include "map.h"

#define RUN_SIZE	sizeof(struct flash_disk_run)
#define ENTRY_SIZE	sizeof(struct flash_disk_entry)

static struct flash_logical run_start(const struct flash_disk_run *run)
{
	return (struct flash_logical){ le64_to_cpu(run->range),
				   FIELD_GET(FLASH_RUN_BLOCK, le64_to_cpu(run->word)) };
}

static u32 run_slot(const struct flash_disk_run *run)
{
	return FIELD_GET(FLASH_RUN_SLOT, le64_to_cpu(run->word));
}

static void run_set(struct flash_disk_run *run, struct flash_logical logical, u32 slot)
{
	run->range = cpu_to_le64(logical.range);
	run->word = cpu_to_le64(logical.block | FIELD_PREP(FLASH_RUN_SLOT, (u64)slot));
}

/* The slot after the last of run @index, out of @runs. */
static u32 run_end(const struct flash_disk_node *leaf, u32 index, u32 runs)
{
	return index + 1 < runs ? run_slot(&leaf->runs[index + 1]) : le16_to_cpu(leaf->count);
}

static size_t bytes_used(const struct flash_disk_node *leaf)
{
	return le16_to_cpu(leaf->run_count) * RUN_SIZE + le16_to_cpu(leaf->count) * ENTRY_SIZE;
}

/* The slow path of flash_leaf_seek(). It too stays inside a leaf that is being changed. */
struct flash_leaf_pos flash_leaf_search(const struct flash_disk_node *leaf,
					struct flash_logical logical)
{
	u32 runs = min_t(u32, le16_to_cpu(READ_ONCE(leaf->run_count)), FLASH_LEAF_RUNS);
	u32 low = 0, high = runs, first, end;
	struct flash_logical start;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (flash_logical_before(logical, run_start(&leaf->runs[middle])))
			high = middle;
		else
			low = middle + 1;
	}
	if (!low)
		return (struct flash_leaf_pos){ .run = -1 };

	start = run_start(&leaf->runs[--low]);
	end = min_t(u32, run_end(leaf, low, runs), FLASH_LEAF_ENTRIES);
	first = min(run_slot(&leaf->runs[low]), end);
	if (start.range != logical.range || logical.block - start.block >= end - first)
		return (struct flash_leaf_pos){ .run = (int)low, .slot = end };
	first += logical.block - start.block;
	return (struct flash_leaf_pos){ .run = (int)low, .slot = first, .left = end - first };
}

struct flash_logical flash_leaf_logical(const struct flash_disk_node *leaf, u32 slot)
{
	u32 low = 0, high = le16_to_cpu(READ_ONCE(leaf->run_count));
	struct flash_logical logical;

	while (high - low > 1) {
		u32 middle = (low + high) / 2;

		if (slot < run_slot(&leaf->runs[middle]))
			high = middle;
		else
			low = middle;
	}
	logical = run_start(&leaf->runs[low]);
	logical.block += slot - run_slot(&leaf->runs[low]);
	return logical;
}

/* Where the hole at @pos ends, in a leaf whose span ends at @high. */
struct flash_logical flash_leaf_hole_end(const struct flash_disk_node *leaf,
					 struct flash_leaf_pos pos, struct flash_logical high)
{
	return pos.slot < le16_to_cpu(leaf->count) ? flash_leaf_logical(leaf, pos.slot) : high;
}

/* Moves the runs from @from on to index @to, and their slots by @slots. */
static void shift_runs(struct flash_disk_node *leaf, u32 from, u32 to, int slots)
{
	u32 count = le16_to_cpu(leaf->run_count) - from;

	if (from != to)
		memmove(&leaf->runs[to], &leaf->runs[from], count * RUN_SIZE);
	for (struct flash_disk_run *run = &leaf->runs[to]; run < &leaf->runs[to + count]; run++)
		run_set(run, run_start(run), run_slot(run) + slots);
	leaf->run_count = cpu_to_le16(to + count);
}

/* Moves the entries from slot @from on to slot @to. */
static void shift_entries(struct flash_disk_node *leaf, u32 from, u32 to)
{
	u32 count = le16_to_cpu(leaf->count) - from;

	if (count)
		memmove(flash_leaf_entry(leaf, to + count - 1),
			flash_leaf_entry(leaf, from + count - 1), count * ENTRY_SIZE);
	leaf->count = cpu_to_le16(to + count);
}

static bool continues_run(const struct flash_disk_node *leaf, struct flash_leaf_pos pos,
			  struct flash_logical logical)
{
	const struct flash_disk_run *run;

	if (pos.run < 0)
		return false;
	run = &leaf->runs[pos.run];
	return run_start(run).range == logical.range &&
	       run_start(run).block + (pos.slot - run_slot(run)) == logical.block;
}

/* Opens slots at @pos for the @count holes from @logical on. False if there is no room. */
bool flash_leaf_insert(struct flash_disk_node *leaf, struct flash_leaf_pos pos,
		       struct flash_logical logical, u32 count)
{
	u32 next = pos.run + 1;
	bool joins_left = continues_run(leaf, pos, logical);
	bool joins_right = next < le16_to_cpu(leaf->run_count) &&
			   run_start(&leaf->runs[next]).range == logical.range &&
			   run_start(&leaf->runs[next]).block == logical.block + count;
	size_t needed = count * ENTRY_SIZE + (joins_left || joins_right ? 0 : RUN_SIZE);

	if (bytes_used(leaf) + needed > FLASH_NODE_BODY)
		return false;
	shift_runs(leaf, next + joins_right, next + !joins_left, (int)count);
	if (!joins_left)
		run_set(&leaf->runs[next], logical, pos.slot);
	shift_entries(leaf, pos.slot, pos.slot + count);
	return true;
}

/* Removes the slots from @from up to @to. False if that splits a run, and there is no room. */
bool flash_leaf_remove(struct flash_disk_node *leaf, u32 from, u32 to)
{
	u32 runs = le16_to_cpu(leaf->run_count), kept = 0, after;
	struct flash_logical rest = {};
	bool has_rest;

	while (kept < runs && run_slot(&leaf->runs[kept]) < from)
		kept++;
	for (after = kept; after < runs && run_slot(&leaf->runs[after]) < to;)
		after++;

	/* The run that holds the last slot to go may reach beyond it. */
	has_rest = run_end(leaf, after - 1, runs) > to;
	if (has_rest) {
		if (after == kept &&
		    bytes_used(leaf) + RUN_SIZE > FLASH_NODE_BODY + (to - from) * ENTRY_SIZE)
			return false;
		rest = flash_leaf_logical(leaf, to);
	}
	shift_entries(leaf, to, from);
	shift_runs(leaf, after, kept + has_rest, (int)(from - to));
	if (has_rest)
		run_set(&leaf->runs[kept], rest, from);
	return true;
}

/* The first slot that a split moves to the new leaf. A leaf that is appended to stays full. */
u32 flash_leaf_split_point(const struct flash_disk_node *leaf, struct flash_logical logical)
{
	struct flash_leaf_pos pos = flash_leaf_seek(leaf, logical);
	u32 half = le16_to_cpu(leaf->count) / 2;

	return !pos.left && pos.slot > half && continues_run(leaf, pos, logical) ? pos.slot : half;
}

bool flash_leaf_is_valid(const struct flash_pool *pool, struct flash_disk_node *leaf,
			 const struct flash_place *place)
{
	u32 runs = le16_to_cpu(leaf->run_count), count = le16_to_cpu(leaf->count);
	struct flash_logical least = place->low;

	if (bytes_used(leaf) > FLASH_NODE_BODY || !runs != !count)
		return false;
	if (runs && run_slot(&leaf->runs[0]))
		return false;

	for (u32 i = 0; i < runs; i++) {
		struct flash_logical logical = run_start(&leaf->runs[i]);
		u32 first = run_slot(&leaf->runs[i]), end = run_end(leaf, i, runs);

		if (first >= end || flash_logical_before(logical, least))
			return false;
		logical.block += end - first - 1;
		if (logical.block >= FLASH_RANGE_BLOCKS ||
		    !flash_logical_before(logical, place->high))
			return false;
		least = (struct flash_logical){ logical.range, logical.block + 1 };
	}
	for (u32 slot = 0; slot < count; slot++)
		if (!flash_entry_is_valid(pool, flash_entry_load(flash_leaf_entry(leaf, slot))))
			return false;
	return true;
}
