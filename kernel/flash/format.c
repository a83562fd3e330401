// SPDX-License-Identifier: GPL-2.0-only
/* Making a pool: choose its geometry, and checkpoint an empty map twice. */
#include "pool.h"

#define DEFAULT_SPARE_PERCENT	18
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

static int choose_geometry(struct flash_disk_super *super, u64 raw, unsigned int count,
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
	super->journal_share = cpu_to_le32(DIV_ROUND_UP(journal, count));
	super->dirty_nodes = cpu_to_le32(dirty);
	return 0;
}

static int add_members(struct flash_pool *pool, const struct flash_device *devices,
		       unsigned int count, u64 *raw, struct flash_message *why)
{
	if (!count || count > FLASH_MAX_MEMBERS)
		return flash_say(why, -EINVAL, "a pool has 1 to %u devices", FLASH_MAX_MEMBERS);
	for (unsigned int i = 0; i < count; i++) {
		u64 blocks = min_t(u64, flash_device_bytes(&devices[i]) >> FLASH_BLOCK_SHIFT,
				   FLASH_ADDRESS_BLOCK);
		int err = flash_device_check(&devices[i], why);

		if (err)
			return err;
		if (flash_member_attach(&pool->members[i], &devices[i]))
			return flash_say(why, -ENOMEM, "out of memory");
		pool->super->members[i].blocks = cpu_to_le64(blocks);
		*raw += blocks;
	}
	pool->member_count = count;
	pool->super->member_count = cpu_to_le32(count);
	return flash_writable_check(pool, why);
}

static int choose_capacity(struct flash_pool *pool, u32 spare_percent, struct flash_message *why)
{
	u64 raw, most, capacity;

	flash_limits_init(pool);
	raw = pool->limits.raw_blocks;
	most = flash_max_capacity(pool);
	for (u32 i = 0; i < pool->member_count; i++)
		if (!pool->members[i].layout.segments || most < raw / 8)
			return flash_say(why, -ENOSPC, "%s: is too small, at %llu MiB",
					 pool->members[i].name,
					 pool->members[i].layout.blocks >> MIB_SHIFT);
	if (spare_percent > 90)
		return flash_say(why, -EINVAL, "the spare is at most 90%%");

	capacity = div_u64(raw * (100 - (spare_percent ?: DEFAULT_SPARE_PERCENT)), 100);
	if (spare_percent && capacity > most)
		return flash_say(why, -EINVAL,
				 "a pool of this size needs a spare of at least %llu%%",
				 100 - div64_u64(most * 100, raw));
	pool->super->capacity = cpu_to_le64(min(capacity, most));
	return 0;
}

static int describe(struct flash_pool *pool, const struct flash_device *devices, unsigned int count,
		    const struct flash_format_options *options, struct flash_message *why)
{
	const char *label = options->label ?: "";
	u64 raw = 0;
	int err;

	if (strlen(label) >= FLASH_LABEL_SIZE)
		return flash_say(why, -EINVAL, "a label has at most %u bytes",
				 FLASH_LABEL_SIZE - 1);
	memcpy(pool->super->label, label, strlen(label));
	memcpy(pool->uuid, options->uuid, FLASH_UUID_SIZE);
	pool->super->version = cpu_to_le32(FLASH_VERSION);

	err = add_members(pool, devices, count, &raw, why);
	err = err ?: choose_geometry(pool->super, raw, count, options, why);
	return err ?: choose_capacity(pool, options->spare_percent, why);
}

static int write_empty(struct flash_pool *pool)
{
	int err = flash_pool_equip(pool) ?: flash_supers_erase(pool, 0, FLASH_HEAD_BLOCKS);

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
	int err;

	if (!pool)
		return flash_say(why, -ENOMEM, "out of memory");
	err = describe(pool, devices, count, options, why);
	if (!err) {
		err = write_empty(pool);
		if (err)
			flash_say(why, err, "%s: cannot write the pool (error %d)", devices->name,
				  err);
	}
	flash_pool_free(pool);
	return err;
}
