// SPDX-License-Identifier: GPL-2.0-only
/*
 * Getting, creating and freeing the metadata blocks of an operation.
 *
 * Where the core can do without a block that is lost, it puts a stand-in into the cache: an empty
 * leaf marked as partial for a directory's node, slots marked as lost for a block of inodes, and
 * zeros for the bitmap. A stand-in is not written until an operation changes it. So this works on a
 * read-only pool too, and if the real block becomes readable before then, nothing is lost.
 */
#include "private.h"

static void init_header(const struct contigfs_core *fs, struct flash_meta *meta)
{
	struct contigfs_block_header *header = meta->data;

	header->magic = cpu_to_le32(CONTIGFS_MAGIC);
	header->range = cpu_to_le64(meta->range);
	header->block = cpu_to_le64(meta->block);
	header->fs_id = cpu_to_le64(fs->fs_id);
}

static void stand_in(void *context, struct flash_meta *meta)
{
	struct contigfs_disk_inode_block *block = meta->data;
	struct contigfs_disk_dir_node *node = meta->data;

	init_header(context, meta);
	if (meta->range == TABLE_RANGE) {
		for (u32 i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++)
			block->inodes[i].mode = cpu_to_le16(CONTIGFS_MODE_LOST);
	} else if (meta->range != BITMAP_RANGE) {
		node->flags = cpu_to_le32(CONTIGFS_DIR_PARTIAL);
	}
}

/* Gets the block, or a stand-in for it, and checks nothing. */
int contigfs_block_fetch(struct contigfs_core *fs, u64 range, u64 block, struct flash_meta **meta)
{
	bool dispensable = range == TABLE_RANGE || range == BITMAP_RANGE ||
			   FIELD_GET(CONTIGFS_RANGE_KIND, range) == CONTIGFS_KIND_DIR;

	return flash_meta_get_or(fs->pool, range, block,
				 fs->stands_in && dispensable ? stand_in : NULL, fs, meta);
}

/* A stand-in that is cached already gives way to the real block, if that can be read again. */
static int get_meta(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta)
{
	int err = contigfs_block_fetch(op->fs, range, block, meta);

	if (err || likely(!READ_ONCE((*meta)->made_up)) || op->begun)
		return err;
	op->has_stand_ins = true;
	if (!flash_meta_recheck(*meta, op->nested ? FLASH_RECHECK_NOW | FLASH_RECHECK_IN_TXN : 0))
		return 0;
	flash_meta_put(*meta);
	return contigfs_block_fetch(op->fs, range, block, meta);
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
	err = get_meta(op, range, block, &found);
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
	init_header(fs, *meta);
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
