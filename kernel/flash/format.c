// SPDX-License-Identifier: GPL-2.0-only
/* Making a pool: choose its geometry, and checkpoint an empty map twice. */
#include "pool.h"

#define TIB_SHIFT		(40 - FLASH_BLOCK_SHIFT)
#define MIB_SHIFT		(20 - FLASH_BLOCK_SHIFT)

/*
 * Aims for a few thousand segments of at most 8 MiB. From 4 TiB on they may be larger, to keep the
 * segment table small.
 */
static u32 default_segment_blocks(u64 raw)
{
	u64 most = raw >> TIB_SHIFT >= 4 ? BIT(FLASH_MAX_SEGMENT_SHIFT) : 2048;

	return rounddown_pow_of_two(clamp_t(u64, raw / 2048, 64, most));
}

/* Dirty nodes are pinned in memory, and a replay must read them again, so they are limited. */
static u32 default_dirty_nodes(u64 raw)
{
	u64 most = min_t(u64, 6144 + (raw >> TIB_SHIFT) * 1024, FLASH_MAX_DIRTY_NODES);

	return clamp_t(u64, raw / 256, FLASH_MIN_DIRTY_NODES, most);
}

static int choose_geometry(struct flash_disk_super *super, u64 raw, unsigned int members,
			   const struct flash_format_options *options, struct flash_message *why)
{
	u32 journal = options->journal_blocks ?: clamp_t(u64, raw / 256, 256, FLASH_MAX_JOURNAL);
	u32 segment = options->segment_blocks ?: default_segment_blocks(raw);
	u32 dirty = options->dirty_nodes ?: default_dirty_nodes(raw);

	if (!is_power_of_2(segment) || segment < BIT(FLASH_MIN_SEGMENT_SHIFT) ||
	    segment > BIT(FLASH_MAX_SEGMENT_SHIFT))
		return flash_say(why, -EINVAL, "a segment is a power of two from 32 KiB to 32 MiB");
	if (journal < FLASH_MIN_JOURNAL || journal > FLASH_MAX_JOURNAL)
		return flash_say(why, -EINVAL, "the journal has %u to %u blocks", FLASH_MIN_JOURNAL,
				 FLASH_MAX_JOURNAL);
	if (dirty < FLASH_MIN_DIRTY_NODES || dirty > FLASH_MAX_DIRTY_NODES)
		return flash_say(why, -EINVAL, "the limit on dirty nodes is %u to %u",
				 FLASH_MIN_DIRTY_NODES, FLASH_MAX_DIRTY_NODES);
	super->segment_shift = cpu_to_le32(ilog2(segment));
	super->journal_share = cpu_to_le32(DIV_ROUND_UP(journal, members));
	super->member_count = cpu_to_le32(members);
	super->dirty_nodes = cpu_to_le32(dirty);
	return 0;
}

static int add_drives(struct flash_pool *pool, const struct flash_device *devices,
		      unsigned int count, struct flash_message *why)
{
	if (!count || count > FLASH_MAX_DRIVES)
		return flash_say(why, -EINVAL, "a pool has 1 to %u devices", FLASH_MAX_DRIVES);
	for (unsigned int slot = 0; slot < count; slot++) {
		struct flash_drive_record *record = &pool->drives.slots[slot].record;
		int err = flash_device_check(&devices[slot], why);

		if (err)
			return err;
		if (flash_drive_attach(pool, slot, &devices[slot]))
			return flash_say(why, -ENOMEM, "out of memory");
		record->blocks = min_t(u64, flash_drive_facts(pool, slot).blocks,
				       FLASH_ADDRESS_BLOCK);
		record->number = slot + 1;
		record->state = FLASH_DRIVE_CURRENT;
	}
	pool->drives.current_ones = BIT(count) - 1;
	pool->drives.writable = BIT(count) - 1;
	return flash_writable_check(pool, why);
}

static int refuse_small(const struct flash_drive *drive, struct flash_message *why)
{
	return flash_say(why, -ENOSPC, "%s: is too small, at %llu MiB", drive->name,
			 drive->record.blocks >> MIB_SHIFT);
}

/* With one copy, each drive is a member, and release 1.0 can read the pool. */
static int lay_out_members(struct flash_pool *pool, unsigned int count,
			   const struct flash_format_options *options, struct flash_message *why)
{
	u64 raw = 0;
	int err;

	for (u32 i = 0; i < count; i++) {
		pool->super->members[i].blocks = cpu_to_le64(pool->drives.slots[i].record.blocks);
		raw += pool->drives.slots[i].record.blocks;
	}
	err = choose_geometry(pool->super, raw, count, options, why);
	if (err)
		return err;
	flash_limits_init(pool);
	for (u32 i = 0; i < count; i++)
		if (!pool->members[i].layout.segments ||
		    flash_max_capacity(&pool->limits) < raw / 8)
			return refuse_small(&pool->drives.slots[i], why);
	return 0;
}

static int lay_out_copies(struct flash_pool *pool, const struct flash_format_options *options,
			  struct flash_placement *placement, struct flash_message *why)
{
	struct flash_drive *smallest = pool->drives.slots;
	struct flash_goal goal;
	int err;

	pool->roster.copies = options->copies;
	flash_goal_init(pool, &goal);
	err = choose_geometry(pool->super, flash_plan_most(goal.sizes, goal.copies, 1), 1, options,
			      why);
	if (err)
		return err;
	flash_limits_from_super(&pool->limits, pool->super);
	for (u32 slot = 0; slot < FLASH_MAX_DRIVES && goal.sizes[slot]; slot++) {
		goal.sizes[slot] = round_down(goal.sizes[slot], pool->limits.segment_blocks);
		if (pool->drives.slots[slot].record.blocks < smallest->record.blocks)
			smallest = &pool->drives.slots[slot];
	}
	if (smallest->record.blocks < flash_smallest_drive(&pool->limits) ||
	    flash_plan_rehearse(placement, &goal) || !placement->count)
		return refuse_small(smallest, why);

	pool->super->members[0].blocks = cpu_to_le64(placement->member_blocks[0]);
	flash_limits_resize(&pool->limits, placement);
	if (flash_max_capacity(&pool->limits) < pool->limits.raw_blocks / 8)
		return refuse_small(smallest, why);
	return 0;
}

static int choose_capacity(struct flash_pool *pool, u32 spare_percent, struct flash_message *why)
{
	u64 raw = pool->limits.raw_blocks, most = flash_max_capacity(&pool->limits);

	if (spare_percent > FLASH_MAX_SPARE)
		return flash_say(why, -EINVAL, "the spare is at most %u%%", FLASH_MAX_SPARE);
	if (spare_percent && div_u64(raw * (100 - spare_percent), 100) > most)
		return flash_say(why, -EINVAL,
				 "a pool of this size needs a spare of at least %llu%%",
				 100 - div64_u64(most * 100, raw));
	pool->limits.capacity = flash_capacity(&pool->limits, spare_percent ?: FLASH_DEFAULT_SPARE);
	pool->super->capacity = cpu_to_le64(pool->limits.capacity);
	return 0;
}

static int describe(struct flash_pool *pool, const struct flash_device *devices, unsigned int count,
		    const struct flash_format_options *options, struct flash_placement *placement,
		    struct flash_message *why)
{
	const char *label = options->label ?: "";
	int err;

	if (strlen(label) >= FLASH_LABEL_SIZE)
		return flash_say(why, -EINVAL, "a label has at most %u bytes",
				 FLASH_LABEL_SIZE - 1);
	if (options->copies > FLASH_MAX_COPIES)
		return flash_say(why, -EINVAL, "a pool keeps at most %u copies", FLASH_MAX_COPIES);
	if (options->copies > max(count, 1U))
		return flash_say(why, -EINVAL, "%u copies need at least %u drives", options->copies,
				 options->copies);
	memcpy(pool->super->label, label, strlen(label));
	memcpy(pool->uuid, options->uuid, FLASH_UUID_SIZE);
	pool->super->version = cpu_to_le32(FLASH_VERSION);

	err = add_drives(pool, devices, count, why);
	if (!err)
		err = placement ? lay_out_copies(pool, options, placement, why) :
				  lay_out_members(pool, count, options, why);
	return err ?: choose_capacity(pool, options->spare_percent, why);
}

/* The pool takes over @placement. */
static int write_heads(struct flash_pool *pool, const struct flash_format_options *options,
		       struct flash_placement *placement)
{
	int err = flash_heads_erase(pool, pool->drives.writable, 0, FLASH_HEAD_BLOCKS);

	if (err || !placement) {
		kvfree(placement);
		return err;
	}
	mutex_lock(&pool->commit_lock);
	pool->roster.capacity = pool->limits.capacity;
	err = flash_roster_begin(pool, placement, options->copies,
				 options->spare_percent ?: FLASH_DEFAULT_SPARE);
	mutex_unlock(&pool->commit_lock);
	return err;
}

static int write_empty(struct flash_pool *pool)
{
	int err = flash_pool_equip(pool);

	if (err)
		return err;
	flash_segments_start(pool);
	mutex_lock(&pool->txn_lock);
	/* Pruning a root leaves a new, empty one. So act as if there were one, and prune it. */
	pool->map.nodes = 1;
	flash_map_prune(pool, pool->map.anchor, 0);
	mutex_unlock(&pool->txn_lock);
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && !err; slot++) {
		flash_table_dirty_all(pool, pool->generation + 1);
		err = flash_checkpoint(pool, FLASH_SUPER_CLEAN);
	}
	return err;
}

int flash_format(const struct flash_device *devices, unsigned int count,
		 const struct flash_format_options *options, struct flash_message *why)
{
	struct flash_pool *pool = flash_pool_alloc(&(struct flash_open_options){});
	struct flash_placement *placement = NULL;
	int err;

	if (!pool)
		return flash_say(why, -ENOMEM, "out of memory");
	if (options->copies > 1)
		placement = kvzalloc(sizeof(*placement), GFP_KERNEL);
	if (options->copies > 1 && !placement)
		err = flash_say(why, -ENOMEM, "out of memory");
	else
		err = describe(pool, devices, count, options, placement, why);

	if (err) {
		kvfree(placement);
	} else {
		err = write_heads(pool, options, placement) ?: write_empty(pool);
		/* A new pool does not start out degraded. */
		if (!err && hweight_long(flash_current_drives(pool)) < count)
			err = -EIO;
		if (err)
			flash_say(why, err, "%s: cannot write the pool (error %d)",
				  devices[__ffs(~flash_current_drives(pool)) % count].name, err);
	}
	flash_pool_free(pool);
	return err;
}
