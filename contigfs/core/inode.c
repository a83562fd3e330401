// SPDX-License-Identifier: GPL-2.0-only
/* Reading and updating inode records. */
#include "private.h"

/* Storing every tick of the clock would add a block and a flush to many commits of one write. */
#define LAZY_NS		(100 * NSEC_PER_MSEC)

/* Copies the fields, and returns their flaw. */
static const char *take_copy(struct contigfs_core *fs, struct contigfs_record *record)
{
	const struct contigfs_disk_inode *disk = record->disk;
	const char *flaw;

	spin_lock(&fs->record_lock);
	record->size = le64_to_cpu(disk->size);
	record->nlink = le32_to_cpu(disk->nlink);
	record->mode = le16_to_cpu(disk->mode);
	record->state = le16_to_cpu(disk->state);
	record->guessed = le64_to_cpu(disk->guessed);
	flaw = fs->stands_in ? contigfs_fields_flaw(disk) : contigfs_record_flaw(disk);
	spin_unlock(&fs->record_lock);
	return flaw;
}

int contigfs_record_get(struct contigfs_op *op, u64 ino, struct contigfs_record *record)
{
	struct contigfs_disk_inode_block *block;
	const char *flaw;
	u32 index;
	int err;

	record->mode = 0;
	if (!contigfs_ino_is_valid(ino))
		return -ESTALE;
	err = contigfs_block_get(op, TABLE_RANGE,
				 div_u64_rem(ino - 1, CONTIGFS_INODES_PER_BLOCK, &index),
				 &record->meta);
	if (err)
		return err == -ENOENT ? -ESTALE : err;

	block = record->meta->data;
	record->disk = &block->inodes[index];
	record->ino = ino;
	flaw = take_copy(op->fs, record);
	if (unlikely(record->mode == CONTIGFS_MODE_LOST) && op->fs->stands_in) {
		err = contigfs_record_recall(op, record);
		if (err)
			return err;
		flaw = take_copy(op->fs, record);
	}

	if (!record->mode)
		return -ESTALE;
	return flaw ? contigfs_damaged(op->fs, ino, flaw) : 0;
}

void contigfs_record_decode(struct contigfs_core *fs, const struct contigfs_record *record,
			    struct contigfs_attr *attr)
{
	const struct contigfs_disk_inode *disk = record->disk;

	spin_lock(&fs->record_lock);
	*attr = (struct contigfs_attr){
		.ino = record->ino,
		.mode = le16_to_cpu(disk->mode),
		.truncating = le16_to_cpu(disk->state) & CONTIGFS_STATE_TRUNCATING,
		.lost = le16_to_cpu(disk->state) & CONTIGFS_STATE_LOST,
		.guessed = le64_to_cpu(disk->guessed),
		.nlink = le32_to_cpu(disk->nlink),
		.uid = le32_to_cpu(disk->uid),
		.gid = le32_to_cpu(disk->gid),
		.generation = le32_to_cpu(disk->generation),
		.rdev = le32_to_cpu(disk->rdev),
		.flags = le32_to_cpu(disk->flags),
		.xattr_bytes = le32_to_cpu(disk->xattr_bytes),
		.size = le64_to_cpu(disk->size),
		.blocks = le64_to_cpu(disk->blocks),
		.change = le64_to_cpu(disk->change),
		.parent = le64_to_cpu(disk->parent),
		.atime = contigfs_time_decode(&disk->atime),
		.mtime = contigfs_time_decode(&disk->mtime),
		.ctime = contigfs_time_decode(&disk->ctime),
		.btime = contigfs_time_decode(&disk->btime),
	};
	spin_unlock(&fs->record_lock);
}

struct contigfs_disk_inode *contigfs_record_lock(struct contigfs_op *op,
						 const struct contigfs_record *record)
	__acquires(&op->fs->record_lock)
{
	flash_meta_dirty(&op->txn, record->meta);
	spin_lock(&op->fs->record_lock);
	return record->disk;
}

void contigfs_record_unlock(struct contigfs_op *op)
	__releases(&op->fs->record_lock)
{
	spin_unlock(&op->fs->record_lock);
}

static void raise_to(__le64 *field, u64 value)
{
	if (value > le64_to_cpu(*field))
		*field = cpu_to_le64(value);
}

static void store_fields(struct contigfs_disk_inode *disk, const struct contigfs_attr *attr,
			 unsigned int mask)
{
	u16 mode = le16_to_cpu(disk->mode);

	if (mask & CONTIGFS_SET_MODE)
		disk->mode = cpu_to_le16((mode & S_IFMT) | (attr->mode & ~S_IFMT));
	if (mask & CONTIGFS_SET_OWNER) {
		disk->uid = cpu_to_le32(attr->uid);
		disk->gid = cpu_to_le32(attr->gid);
	}
	if (mask & CONTIGFS_SET_FLAGS)
		disk->flags = cpu_to_le32(attr->flags);
	if (mask & CONTIGFS_SET_ATIME)
		contigfs_time_encode(&disk->atime, attr->atime);
	if (mask & CONTIGFS_SET_MTIME)
		contigfs_time_encode(&disk->mtime, attr->mtime);
	if (mask & CONTIGFS_SET_CTIME)
		contigfs_time_encode(&disk->ctime, attr->ctime);
	if (mask & CONTIGFS_SET_CHANGE)
		raise_to(&disk->change, attr->change);
	/* Writeback that a truncation overtook must not bring the old size back. */
	if (mask & CONTIGFS_SET_GROW && S_ISREG(mode) &&
	    !(le16_to_cpu(disk->state) & CONTIGFS_STATE_TRUNCATING))
		raise_to(&disk->size, min_t(u64, attr->size, CONTIGFS_MAX_FILE_SIZE));
}

/* If the count on flash was wrong, it is kept within bounds, and fsck corrects it. */
static void add_blocks(struct contigfs_disk_inode *disk, s64 change)
{
	u64 blocks = clamp_t(s64, le64_to_cpu(disk->blocks) + change, 0, CONTIGFS_RANGE_BLOCKS);

	disk->blocks = cpu_to_le64(blocks);
	if (S_ISDIR(le16_to_cpu(disk->mode)))
		disk->size = cpu_to_le64(blocks << CONTIGFS_BLOCK_SHIFT);
}

void contigfs_record_store(struct contigfs_op *op, const struct contigfs_record *record,
			   const struct contigfs_attr *attr, unsigned int mask)
{
	store_fields(contigfs_record_lock(op, record), attr, mask);
	contigfs_record_unlock(op);
}

void contigfs_record_add_blocks(struct contigfs_op *op, const struct contigfs_record *record,
				s64 blocks)
{
	add_blocks(contigfs_record_lock(op, record), blocks);
	contigfs_record_unlock(op);
}

void contigfs_record_touch(struct contigfs_op *op, const struct contigfs_record *record,
			   struct timespec64 now)
{
	contigfs_time_encode(&contigfs_record_lock(op, record)->ctime, now);
	contigfs_record_unlock(op);
}

void contigfs_record_touch_dir(struct contigfs_op *op, const struct contigfs_record *dir,
			       int subdirs, struct timespec64 now)
{
	struct contigfs_disk_inode *disk = contigfs_record_lock(op, dir);

	/* The counter follows the clock, so that it repeats no value that a crash took back. */
	le64_add_cpu(&disk->change, 1);
	raise_to(&disk->change, (u64)now.tv_sec * NSEC_PER_SEC + now.tv_nsec);
	contigfs_time_encode(&disk->ctime, now);
	le32_add_cpu(&disk->nlink, subdirs);
	contigfs_time_encode(&disk->mtime, now);
	contigfs_record_unlock(op);
}

int contigfs_inode_load(struct contigfs_core *fs, u64 ino, struct contigfs_attr *attr)
{
	struct contigfs_record record;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = contigfs_record_get(&op, ino, &record);
	if (!err) {
		contigfs_record_decode(fs, &record, attr);
		/* No lock kept the inode from being freed meanwhile. */
		if (!attr->mode)
			err = -ESTALE;
	}
	return contigfs_op_end(&op, err);
}

static bool is_nearly(const struct contigfs_disk_time *stored, struct timespec64 time)
{
	struct timespec64 old = contigfs_time_decode(stored);

	return old.tv_sec == time.tv_sec && old.tv_nsec / LAZY_NS == time.tv_nsec / LAZY_NS;
}

/* Returns whether the record has changed. */
static bool change_fields(struct contigfs_disk_inode *disk, const struct contigfs_attr *attr,
			  unsigned int mask, s64 blocks)
{
	u8 before[offsetof(struct contigfs_disk_inode, reserved)];

	memcpy(before, disk, sizeof(before));
	store_fields(disk, attr, mask & ~CONTIGFS_SET_TIMES);
	add_blocks(disk, blocks);
	if (mask & CONTIGFS_SET_LAZILY && is_nearly(&disk->mtime, attr->mtime) &&
	    !memcmp(before, disk, sizeof(before)))
		return false;
	store_fields(disk, attr, mask & CONTIGFS_SET_TIMES);
	return memcmp(before, disk, sizeof(before));
}

/*
 * Dirties the record's block only if the record changes. Most overwrites of data leave it as it
 * was, and should not add a block of the inode table to each commit.
 */
static void update(struct contigfs_core *fs, struct flash_txn *txn,
		   const struct contigfs_record *record, const struct contigfs_attr *attr,
		   unsigned int mask, s64 blocks)
{
	bool changed;

	spin_lock(&fs->record_lock);
	changed = change_fields(record->disk, attr, mask, blocks);
	spin_unlock(&fs->record_lock);

	/* A revived record may match memory already, but it is not on flash yet. */
	if (changed || record->meta->made_up)
		flash_meta_dirty(txn, record->meta);
}

int contigfs_inode_store(struct contigfs_core *fs, const struct contigfs_attr *attr,
			 unsigned int mask)
{
	struct contigfs_record record;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = contigfs_record_get(&op, attr->ino, &record) ?: contigfs_op_begin(&op);
	if (!err)
		update(fs, &op.txn, &record, attr, mask, 0);
	return contigfs_op_end(&op, err);
}

struct flash_meta *contigfs_inode_hold(struct contigfs_core *fs, u64 ino)
{
	u64 block = div_u64(ino - 1, CONTIGFS_INODES_PER_BLOCK);
	struct flash_meta *held;

	/* contigfs_inode_account() deals with a block that cannot be read. */
	return contigfs_block_fetch(fs, TABLE_RANGE, block, &held) ? NULL : held;
}

void contigfs_inode_let_go(struct flash_meta *held)
{
	if (held)
		flash_meta_put(held);
}

int contigfs_inode_account(struct contigfs_core *fs, struct flash_txn *txn,
			   const struct contigfs_attr *attr, unsigned int mask, s64 blocks)
{
	struct contigfs_record record;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	op.nested = true;
	err = contigfs_record_get(&op, attr->ino, &record);
	if (!err)
		update(fs, txn, &record, attr, mask, blocks);
	/* A lost record needs no update, so the write may go on without one. */
	return contigfs_op_end(&op, record.mode == CONTIGFS_MODE_LOST ? 0 : err);
}

bool contigfs_inode_account_held(struct contigfs_core *fs, struct flash_txn *txn,
				 struct flash_meta *held, const struct contigfs_attr *attr,
				 unsigned int mask, s64 blocks)
{
	struct contigfs_disk_inode_block *block;
	struct contigfs_disk_inode *disk;
	bool sound, changed;
	u32 index;

	if (!held || !READ_ONCE(held->checked) || held->made_up)
		return false;
	div_u64_rem(attr->ino - 1, CONTIGFS_INODES_PER_BLOCK, &index);
	block = held->data;
	disk = &block->inodes[index];

	spin_lock(&fs->record_lock);
	sound = S_ISREG(le16_to_cpu(disk->mode)) && !contigfs_record_flaw(disk);
	changed = sound && change_fields(disk, attr, mask, blocks);
	spin_unlock(&fs->record_lock);
	if (changed)
		flash_meta_dirty(txn, held);
	return sound;
}
