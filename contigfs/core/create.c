// SPDX-License-Identifier: GPL-2.0-only
/* New inodes, with their symlink targets and first xattrs. */
#include "private.h"

static void plan_first_blob(struct contigfs_op *op, const struct contigfs_birth *birth,
			    enum contigfs_kind kind, size_t len)
{
	contigfs_op_will_create(op, contigfs_range(kind, birth->slot.ino), 0,
				contigfs_blob_blocks(kind, birth->new->attr.mode, len));
}

int contigfs_birth_prepare(struct contigfs_op *op, struct contigfs_birth *birth)
{
	const struct contigfs_new_inode *new = birth->new;
	u16 mode = new->attr.mode;
	struct flash_extent extent;
	int err;

	if (!contigfs_type_is_valid(contigfs_mode_to_type(mode)))
		return -EINVAL;
	if (S_ISLNK(mode)) {
		if (!new->target.len)
			return -ENOENT;
		if (new->target.len > CONTIGFS_SYMLINK_MAX)
			return -ENAMETOOLONG;
	}
	if (new->xattr_count) {
		int len = contigfs_xattrs_pack(new->xattrs, new->xattr_count, &birth->xattrs);

		if (len < 0)
			return len;
		birth->xattr_bytes = len;
	}
	err = contigfs_slot_find_free(op, &birth->slot);
	if (err)
		return err;
	if (S_ISLNK(mode))
		plan_first_blob(op, birth, CONTIGFS_KIND_SYMLINK, new->target.len);
	plan_first_blob(op, birth, CONTIGFS_KIND_XATTR, birth->xattr_bytes);
	birth->in_gap = !flash_next_extent(op->fs->pool,
					   contigfs_range(CONTIGFS_KIND_DATA, birth->slot.ino), 0,
					   FLASH_RANGE_BLOCKS, &extent) &&
			extent.state == FLASH_UNKNOWN;
	return 0;
}

static int take_slot(struct contigfs_op *op, struct contigfs_birth *birth, u64 parent)
{
	const struct contigfs_attr *attr = &birth->new->attr;
	struct contigfs_disk_inode initial = {
		.mode = cpu_to_le16(attr->mode),
		.uid = cpu_to_le32(attr->uid),
		.gid = cpu_to_le32(attr->gid),
		.rdev = cpu_to_le32(attr->rdev),
		.flags = cpu_to_le32(attr->flags),
		.change = cpu_to_le64(1),
	};

	contigfs_time_encode(&initial.btime, attr->btime);
	initial.atime = initial.btime;
	initial.mtime = initial.btime;
	initial.ctime = initial.btime;

	if (!parent) {
		initial.state = cpu_to_le16(CONTIGFS_STATE_ORPHAN);
	} else if (S_ISDIR(attr->mode)) {
		initial.nlink = cpu_to_le32(2);
		initial.parent = cpu_to_le64(parent);
	} else {
		initial.nlink = cpu_to_le32(1);
	}
	if (S_ISLNK(attr->mode))
		initial.size = cpu_to_le64(birth->new->target.len);

	return contigfs_slot_take(op, &birth->slot, &initial, &birth->record);
}

static int write_first_blob(struct contigfs_op *op, const struct contigfs_record *record,
			    enum contigfs_kind kind, const void *bytes, size_t len)
{
	struct contigfs_blob none = { .kind = kind };

	return contigfs_blob_write(op, record, &none, bytes, len);
}

int contigfs_birth_apply(struct contigfs_op *op, struct contigfs_birth *birth, u64 parent)
{
	struct contigfs_new_inode *new = birth->new;
	int err = take_slot(op, birth, parent);

	/*
	 * In a gap, a new file's holes would give EIO, so its range is declared empty. If that
	 * fails, they give EIO like the rest of the gap. Other types of inode do it too, so that
	 * files with adjacent numbers can share a leaf of the map.
	 */
	if (!err && birth->in_gap)
		contigfs_block_free(op, contigfs_range(CONTIGFS_KIND_DATA, birth->slot.ino), 0,
				    FLASH_RANGE_BLOCKS);
	if (!err && S_ISLNK(new->attr.mode))
		err = write_first_blob(op, &birth->record, CONTIGFS_KIND_SYMLINK, new->target.bytes,
				       new->target.len);
	if (!err && birth->xattr_bytes)
		err = write_first_blob(op, &birth->record, CONTIGFS_KIND_XATTR, birth->xattrs,
				       birth->xattr_bytes);
	if (!err)
		contigfs_record_decode(op->fs, &birth->record, &new->attr);
	return err;
}
