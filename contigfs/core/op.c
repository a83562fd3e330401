// SPDX-License-Identifier: GPL-2.0-only
/* Operations, and the metadata blocks that they hold. */
#include "private.h"

void contigfs_op_init(struct contigfs_op *op, struct contigfs_core *fs)
{
	memset(op, 0, offsetof(struct contigfs_op, held));
	op->fs = fs;
}

void contigfs_op_lock_table(struct contigfs_op *op)
{
	if (op->table_locked)
		return;
	mutex_lock(&op->fs->table_lock);
	/* Reclaim can evict an inode, and deleting one takes this lock. */
	op->nofs = memalloc_nofs_save();
	op->table_locked = true;
}

int contigfs_op_begin(struct contigfs_op *op)
{
	int err;

	if (!op->fs->can_write)
		return -EROFS;
	if (unlikely(op->has_stand_ins))
		err = contigfs_begin_with_stand_ins(op);
	else
		err = flash_txn_begin(op->fs->pool, &op->txn, op->new_blocks);
	op->begun = !err;
	return err;
}

void contigfs_op_keep(struct contigfs_op *op, unsigned int count)
{
	while (op->held_count > count)
		flash_meta_put(op->held[--op->held_count]);
}

int contigfs_op_end(struct contigfs_op *op, int result)
{
	if (op->begun) {
		if (result < 0)
			flash_fail(op->fs->pool, result, "contigfs could not finish an update");
		flash_txn_end(&op->txn);
	}
	contigfs_op_keep(op, 0);
	if (op->table_locked) {
		memalloc_nofs_restore(op->nofs);
		mutex_unlock(&op->fs->table_lock);
	}
	return result;
}

int contigfs_damaged(const struct contigfs_core *fs, u64 ino, const char *flaw)
{
	if (ino)
		pr_err_ratelimited("%s: inode %llu: %s; run fsck.contigfs\n", fs->name, ino, flaw);
	else
		pr_err_ratelimited("%s: %s; run fsck.contigfs\n", fs->name, flaw);
	return -EUCLEAN;
}

void contigfs_header_init(const struct contigfs_core *fs, struct flash_meta *meta)
{
	struct contigfs_block_header *header = meta->data;

	header->magic = cpu_to_le32(CONTIGFS_MAGIC);
	header->range = cpu_to_le64(meta->range);
	header->block = cpu_to_le64(meta->block);
	header->fs_id = cpu_to_le64(fs->fs_id);
}

static const char *header_flaw(const struct contigfs_core *fs, const struct flash_meta *meta)
{
	const struct contigfs_block_header *header = meta->data;

	if (le32_to_cpu(header->magic) != CONTIGFS_MAGIC)
		return "a metadata block has no magic number";
	if (le64_to_cpu(header->fs_id) != fs->fs_id)
		return "a metadata block is from another file system";
	if (le64_to_cpu(header->range) != meta->range || le64_to_cpu(header->block) != meta->block)
		return "a metadata block belongs elsewhere";
	return NULL;
}

const char *contigfs_block_flaw(const struct contigfs_core *fs, const struct flash_meta *meta)
{
	const char *flaw = header_flaw(fs, meta);

	if (!flaw && FIELD_GET(CONTIGFS_RANGE_KIND, meta->range) == CONTIGFS_KIND_DIR)
		return contigfs_dir_node_flaw(meta->data);
	return flaw;
}

/*
 * A lookup by inode number holds no lock, so it can meet a block of the inode
 * table between its creation and the writing of its header. That is still a hole.
 */
static bool is_unborn_inode_block(struct contigfs_core *fs, const struct flash_meta *meta)
{
	bool blank;

	if (meta->range != TABLE_RANGE)
		return false;
	spin_lock(&fs->record_lock);
	blank = !memchr_inv(meta->data, 0, sizeof(struct contigfs_block_header));
	spin_unlock(&fs->record_lock);
	return blank;
}

int contigfs_block_get(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta)
{
	struct flash_meta *found;
	int err;

	if (WARN_ON_ONCE(op->held_count == CONTIGFS_OP_BLOCKS))
		return -EOVERFLOW;
	err = contigfs_meta_get(op, range, block, &found);
	if (err)
		return err;
	op->held[op->held_count++] = found;

	if (unlikely(!READ_ONCE(found->checked))) {
		const char *flaw;

		if (is_unborn_inode_block(op->fs, found))
			return -ENOENT;
		flaw = contigfs_block_flaw(op->fs, found);
		if (flaw)
			return contigfs_damaged(op->fs, FIELD_GET(CONTIGFS_RANGE_INO, range), flaw);
		WRITE_ONCE(found->checked, true);
	}
	*meta = found;
	return 0;
}

int contigfs_block_create(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta)
{
	struct contigfs_core *fs = op->fs;
	int err;

	if (WARN_ON_ONCE(op->held_count == CONTIGFS_OP_BLOCKS))
		return -EOVERFLOW;
	err = flash_meta_create(&op->txn, range, block, meta);
	if (err == -EEXIST)
		return contigfs_damaged(fs, FIELD_GET(CONTIGFS_RANGE_INO, range),
					"a block that should be free is in use");
	if (err)
		return err;
	op->held[op->held_count++] = *meta;

	spin_lock(&fs->record_lock);
	contigfs_header_init(fs, *meta);
	spin_unlock(&fs->record_lock);
	WRITE_ONCE((*meta)->checked, true);
	return 0;
}

int contigfs_block_free(struct contigfs_op *op, u64 range, u64 block, u64 end)
{
	u64 freed = 0;
	int err = 0;

	while (!err && block < end)
		err = flash_trim(&op->txn, range, &block, end, &freed);
	return err;
}
