// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reviving the record of an inode whose block of the table is lost.
 *
 * The stand-in for such a block marks all its slots as lost. When one of those inodes is needed, a
 * record is made up for it: from what the VFS still has in memory, or else from the directory entry
 * that leads to it. Like the stand-in, the record stays in memory until something changes the
 * block.
 */
#include "private.h"

/* As many subdirectories as one block can name. */
#define NAMES_PER_BLOCK	(CONTIGFS_BLOCK_PAYLOAD / contigfs_dirent_size(1))

/* A directory's new blocks start this far into a gap, past any that it can have used there. */
#define GAP_BLOCKS	BIT_ULL(32)

struct revival {
	struct list_head link;
	struct flash_meta *meta;
};

static int measure_dir(struct flash_pool *pool, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DIR, ino), blocks = 0, block = 0, unused = 0;
	struct flash_extent extent;
	int err;

	while (!(err = flash_next_extent(pool, range, block, CONTIGFS_RANGE_BLOCKS, &extent))) {
		bool unknown = extent.state == FLASH_UNKNOWN;

		if (unknown && !flash_is_lost(pool, range, extent.block))
			return -EIO;
		blocks += unknown ? 1 : extent.count;
		unused = extent.block + min(extent.count, GAP_BLOCKS);
		block = extent.block + extent.count;
	}
	disk->blocks = cpu_to_le64(blocks);
	disk->size = cpu_to_le64(blocks << CONTIGFS_BLOCK_SHIFT);
	disk->next_dir_block = cpu_to_le64(unused);
	return err == -ENOENT ? 0 : err;
}

static int encode(struct flash_pool *pool, const struct contigfs_attr *attr,
		  struct contigfs_disk_inode *disk)
{
	bool orphan = attr->truncating || !attr->nlink;
	int err;

	*disk = (struct contigfs_disk_inode){
		.mode = cpu_to_le16(attr->mode),
		.state = cpu_to_le16((attr->lost ? CONTIGFS_STATE_LOST : 0) |
				     (attr->truncating ? CONTIGFS_STATE_TRUNCATING : 0) |
				     (orphan ? CONTIGFS_STATE_ORPHAN : 0)),
		.nlink = cpu_to_le32(attr->nlink),
		.uid = cpu_to_le32(attr->uid),
		.gid = cpu_to_le32(attr->gid),
		.generation = cpu_to_le32(attr->generation),
		.rdev = cpu_to_le32(attr->rdev),
		.size = cpu_to_le64(attr->size),
		.blocks = cpu_to_le64(attr->blocks),
		.change = cpu_to_le64(attr->change),
		.flags = cpu_to_le32(attr->flags),
		.guessed = cpu_to_le64(attr->guessed),
		/* Any file may have had gaps. fsck clears this if it finds none. */
		.has_gaps = cpu_to_le32(S_ISREG(attr->mode)),
	};
	contigfs_time_encode(&disk->atime, attr->atime);
	contigfs_time_encode(&disk->mtime, attr->mtime);
	contigfs_time_encode(&disk->ctime, attr->ctime);
	contigfs_time_encode(&disk->btime, attr->btime);
	if (!S_ISDIR(attr->mode))
		return 0;

	disk->parent = cpu_to_le64(attr->parent);
	err = measure_dir(pool, attr->ino, disk);
	/* Too many links do no harm, but too few make programs pass over subdirectories. */
	if (attr->guessed & CONTIGFS_GUESSED_LINKS && attr->nlink) {
		u64 most = 2 + le64_to_cpu(disk->blocks) * NAMES_PER_BLOCK;

		disk->nlink = cpu_to_le32(min_t(u64, most, CONTIGFS_LINK_MAX / 2));
	}
	return err;
}

static int revive(struct contigfs_op *op, const struct contigfs_record *record,
		  const struct contigfs_attr *attr)
{
	bool in_txn = op->begun || op->nested;
	struct contigfs_core *fs = op->fs;
	struct contigfs_disk_inode disk;
	struct revival *revival;
	int err;

	/* The caller may be in a transaction that cannot turn back. */
	revival = kmalloc(sizeof(*revival), GFP_NOFS | __GFP_NOFAIL);
	err = encode(fs->pool, attr, &disk) ?:
	      flash_meta_get(fs->pool, TABLE_RANGE, record->meta->block, &revival->meta);
	if (err) {
		kfree(revival);
		return err;
	}

	if (!in_txn)
		flash_meta_amend_begin(fs->pool);
	spin_lock(&fs->record_lock);
	if (le16_to_cpu(record->disk->mode) == CONTIGFS_MODE_LOST)
		*record->disk = disk;
	list_add(&revival->link, &fs->revivals);
	spin_unlock(&fs->record_lock);
	if (!in_txn)
		flash_meta_amend_end(fs->pool);

	contigfs_damaged(fs, record->ino, "its record was lost");
	return 0;
}

/*
 * Makes up a record from a directory entry alone. Only root gets access. A directory keeps its
 * entries, but the contents of any other inode count as lost.
 */
int contigfs_record_guess(struct contigfs_op *op, const struct contigfs_record *record, u8 type,
			  u64 parent)
{
	u16 mode = type << 12;
	struct contigfs_attr attr = {
		.ino = record->ino,
		.mode = mode | (S_ISDIR(mode) ? 0700 : 0600),
		.lost = !S_ISDIR(mode),
		.guessed = CONTIGFS_GUESSED_ATTRIBUTES | CONTIGFS_GUESSED_LINKS,
		.nlink = 1,
		.generation = get_random_u32(),
		.size = S_ISLNK(mode),
		.parent = parent,
	};

	return revive(op, record, &attr);
}

/* Makes up a record from the inode in memory. -EIO if it is not there, unless it is the root. */
int contigfs_record_recall(struct contigfs_op *op, const struct contigfs_record *record)
{
	struct contigfs_attr attr = { .ino = record->ino };
	struct contigfs_core *fs = op->fs;

	if (!fs->recall || !fs->recall(fs, &attr)) {
		if (record->ino != CONTIGFS_ROOT_INO)
			return -EIO;
		return contigfs_record_guess(op, record, contigfs_mode_to_type(S_IFDIR),
					     CONTIGFS_ROOT_INO);
	}

	/*
	 * Memory does not have the parent, the target or the xattrs. A lost ACL may have denied
	 * what the mode allows, so an inode that had xattrs becomes private.
	 */
	attr.parent = CONTIGFS_ROOT_INO;
	attr.lost |= S_ISLNK(attr.mode);
	if (attr.xattr_bytes)
		attr.mode &= ~0077;
	if (attr.xattr_bytes || attr.lost || S_ISDIR(attr.mode))
		attr.guessed |= CONTIGFS_GUESSED_ATTRIBUTES;
	return revive(op, record, &attr);
}

void contigfs_revivals_drop(struct contigfs_core *fs)
{
	struct revival *revival, *next;

	list_for_each_entry_safe(revival, next, &fs->revivals, link) {
		list_del(&revival->link);
		flash_meta_put(revival->meta);
		kfree(revival);
	}
}
