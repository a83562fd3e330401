// SPDX-License-Identifier: GPL-2.0-only
/* Opening a pool: the newest checkpoint, then the journal after it. */
#include "pool.h"

static int take_super(struct flash_pool *pool, struct flash_message *why)
{
	const struct flash_disk_super *super = pool->super;
	struct flash_disk_node *anchor = pool->map.anchor->disk;

	if (!flash_address_is_in_log(pool, le64_to_cpu(super->root.address)))
		return flash_say(why, -EUCLEAN, "%s: the superblock makes no sense", pool->name);
	anchor->branches[0] = super->root;
	anchor->level = cpu_to_le16(le32_to_cpu(super->height));
	pool->map.nodes = le64_to_cpu(super->nodes);
	pool->has_losses = le64_to_cpu(super->incompat) & FLASH_INCOMPAT_LOSSES;
	pool->used = le64_to_cpu(super->used);
	pool->clock = le64_to_cpu(super->clock);
	pool->journal.start = le64_to_cpu(super->journal_start);
	pool->journal.frozen_start = pool->journal.start;
	pool->journal.head = pool->journal.start;
	return 0;
}

/*
 * Gathers the drives, and sets up the map of the newest checkpoint whose generation is below
 * @limit. It reads no node and replays nothing.
 */
struct flash_pool *flash_pool_assemble(const struct flash_device *devices, unsigned int count,
				       const struct flash_open_options *options, u64 limit,
				       struct flash_message *why)
{
	struct flash_pool *pool = flash_pool_alloc(options);
	int err;

	if (!pool)
		return ERR_PTR(flash_say(why, -ENOMEM, "out of memory"));
	err = flash_members_gather(pool, devices, count, limit, why);
	if (!err && flash_pool_equip(pool))
		err = flash_say(why, -ENOMEM, "%s: out of memory", devices->name);
	err = err ?: take_super(pool, why);
	if (!err)
		return pool;
	flash_pool_free(pool);
	return ERR_PTR(err);
}

/* Ends recovery, once the counts are right. */
void flash_pool_settle(struct flash_pool *pool)
{
	mutex_lock(&pool->txn_lock);
	atomic64_set(&pool->taken, (s64)(pool->used + pool->node_charge));
	flash_map_charge_nodes(pool);
	mutex_unlock(&pool->txn_lock);
	flash_segments_start(pool);
}

static int recover(struct flash_pool *pool, struct flash_message *why)
{
	bool clean = le32_to_cpu(pool->super->flags) & FLASH_SUPER_CLEAN;
	int err;

	mutex_lock(&pool->txn_lock);
	err = flash_table_read(pool, why) ?: clean ? 0 : flash_replay(pool, why);
	err = err ?: flash_evidence_check(pool, why);
	mutex_unlock(&pool->txn_lock);

	if (err == -EUCLEAN)
		snprintf(why->text + strlen(why->text), sizeof(why->text) - strlen(why->text),
			 "; run fsck.contigfs");
	if (!err)
		flash_pool_settle(pool);
	return err;
}

int flash_open(const struct flash_device *devices, unsigned int count,
	       const struct flash_open_options *options, struct flash_pool **result,
	       struct flash_message *why)
{
	struct flash_pool *pool = flash_pool_assemble(devices, count, options, U64_MAX, why);
	int err;

	if (IS_ERR(pool))
		return (int)PTR_ERR(pool);
	err = recover(pool, why);
	if (!err && !(options->flags & FLASH_OPEN_READONLY)) {
		err = flash_writable_check(pool, why);
		if (!err && flash_pool_start(pool))
			err = flash_say(why, flash_error(pool), "%s: cannot write a checkpoint",
					devices->name);
	}
	if (err)
		flash_close(pool);
	else
		*result = pool;
	return err;
}
