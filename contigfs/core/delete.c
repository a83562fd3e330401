// SPDX-License-Identifier: GPL-2.0-only
/* Deleting an inode that has no links, and finishing the work that orphans are left with. */
#include "private.h"

static unsigned int target_blocks(const struct contigfs_attr *attr)
{
	return S_ISLNK(attr->mode) ?
	       contigfs_blob_blocks(CONTIGFS_KIND_SYMLINK, attr->mode, attr->size) : 0;
}

static unsigned int xattr_blocks(const struct contigfs_attr *attr)
{
	return contigfs_blob_blocks(CONTIGFS_KIND_XATTR, attr->mode,
				    attr->guessed ? CONTIGFS_XATTR_MAX_BYTES : attr->xattr_bytes);
}

static int free_inode(struct contigfs_op *op, const struct contigfs_attr *attr)
{
	u64 target = contigfs_range(CONTIGFS_KIND_SYMLINK, attr->ino);
	u64 xattrs = contigfs_range(CONTIGFS_KIND_XATTR, attr->ino);
	struct contigfs_orphan_move move;
	struct contigfs_record record;
	struct contigfs_slot slot;
	int err;

	contigfs_op_will_free(op, target, 0, target_blocks(attr));
	contigfs_op_will_free(op, xattrs, 0, xattr_blocks(attr));
	err = contigfs_record_get(op, attr->ino, &record);
	if (!err)
		err = contigfs_orphan_prepare(op, &record, false, &move);
	if (!err)
		err = contigfs_slot_of(op, &record, &slot);
	if (!err)
		err = contigfs_op_begin(op);
	if (!err)
		err = contigfs_block_free(op, target, 0, target_blocks(attr));
	if (!err)
		err = contigfs_block_free(op, xattrs, 0, xattr_blocks(attr));
	if (err)
		return err;

	contigfs_orphan_leave(op, &move, record.ino);
	return contigfs_slot_free(op, &slot, &record);
}

int contigfs_inode_delete(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr;
	struct contigfs_op op;
	int err;

	err = contigfs_inode_load(fs, ino, &attr);
	if (err)
		return err;
	if (attr.nlink)
		return contigfs_damaged(fs, ino, "it has links but no name");
	err = contigfs_free_data(fs, ino, true);
	if (err)
		return err;
	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, free_inode(&op, &attr));
}

int contigfs_orphans_recover(struct contigfs_core *fs)
{
	struct contigfs_attr orphan;
	int err;

	while (!(err = contigfs_orphan_next(fs, &orphan))) {
		if (orphan.nlink)
			err = contigfs_truncate_finish(fs, orphan.ino);
		else
			err = contigfs_inode_delete(fs, orphan.ino);
		if (err && ((err != -EIO && err != -EUCLEAN) || flash_error(fs->pool)))
			return err;
	}
	return err == -ENOENT ? 0 : err;
}
