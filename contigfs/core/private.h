/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the core's files share with each other and with fsck. core.h introduces the core.
 *
 * Transactions cannot be rolled back, so an operation has two halves. Before contigfs_op_begin() it
 * gets and checks every block that it will touch, and counts those that it will create. After that,
 * only a failed drive or a block that should not exist can stop it, and either one stops the pool.
 * Functions named *_prepare belong to the first half, and those named *_apply to the second.
 *
 * A gap is a stretch of logical addresses whose leaf of flash's map was lost, so that nobody knows
 * which of its blocks were holes. A stand-in is a block that block.c makes up for a lost one.
 */
#ifndef CONTIGFS_PRIVATE_H
#define CONTIGFS_PRIVATE_H

#include "core.h"
#include "flash.h"

/* flaws.c */

/* Logs @flaw, and returns -EUCLEAN. @ino is 0 for what belongs to no inode. */
int contigfs_damaged(const struct contigfs_core *fs, u64 ino, const char *flaw);

bool contigfs_type_is_valid(u8 type);
bool contigfs_name_is_valid(const char *name, size_t len);

/* Each *_flaw() returns a text that says what is wrong with a structure, or NULL. */
const char *contigfs_block_flaw(const struct contigfs_core *fs, const struct flash_meta *meta);
const char *contigfs_dir_node_flaw(const struct contigfs_disk_dir_node *node);
const char *contigfs_record_flaw(const struct contigfs_disk_inode *disk);
/* As the last, but it accepts a record that was made up in place of a lost one. */
const char *contigfs_fields_flaw(const struct contigfs_disk_inode *disk);

/* op.c */

/* The most blocks that an operation may hold. A rename in the tallest directory needs 34. */
#define CONTIGFS_OP_BLOCKS	36

#define CONTIGFS_OP_NEEDS	8

struct contigfs_op {
	struct contigfs_core *fs;
	struct flash_txn txn;
	u32 new_blocks;			/* to claim in contigfs_op_begin() */
	bool begun;
	bool nested;			/* in a transaction of the caller's */
	bool table_locked;
	bool has_stand_ins;
	unsigned int nofs;
	unsigned int held_count;
	unsigned int need_count;
	struct flash_meta *held[CONTIGFS_OP_BLOCKS];
	struct flash_need needs[CONTIGFS_OP_NEEDS];
};

void contigfs_op_init(struct contigfs_op *op, struct contigfs_core *fs);
/* Takes table_lock, unless @op has it already. contigfs_op_end() releases it. */
void contigfs_op_lock_table(struct contigfs_op *op);
/* Before it begins, an operation names the blocks that it may create or free. */
void contigfs_op_will_create(struct contigfs_op *op, u64 range, u64 block, u32 count);
void contigfs_op_will_free(struct contigfs_op *op, u64 range, u64 block, u32 count);
int contigfs_op_begin(struct contigfs_op *op);
/* Ends the transaction, if any, and lets go of everything. Returns @result. */
int contigfs_op_end(struct contigfs_op *op, int result);
/* Lets go of all but the first @count blocks. */
void contigfs_op_keep(struct contigfs_op *op, unsigned int count);

/* block.c */

/* Both hold the block until @op ends. Getting a hole gives -ENOENT. */
int contigfs_block_fetch(struct contigfs_core *fs, u64 range, u64 block, struct flash_meta **meta);
int contigfs_block_get(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta);
int contigfs_block_create(struct contigfs_op *op, u64 range, u64 block, struct flash_meta **meta);
/* Frees the blocks in [@block, @end), which must be few enough for one transaction. */
int contigfs_block_free(struct contigfs_op *op, u64 range, u64 block, u64 end);

/* super.c */

#define SUPER_RANGE	contigfs_range(CONTIGFS_KIND_SUPER, 0)

static inline struct contigfs_disk_super *contigfs_super(struct contigfs_core *fs)
{
	lockdep_assert_held(&fs->table_lock);
	return fs->super->data;
}

/* Writes a superblock with a new hash seed, and no inodes, into the hole where it belongs. */
int contigfs_super_create(struct flash_pool *pool, u64 fs_id);
void contigfs_super_from_note(struct contigfs_disk_super *super,
			      const struct contigfs_disk_note *note);
/* As contigfs_core_open(), but needs no root directory. */
int contigfs_super_open(struct contigfs_core *fs, struct flash_pool *pool, const char **why);

/* inode.c */

/* An inode's record, whose block an operation holds, and a copy of some fields as it found them. */
struct contigfs_record {
	struct flash_meta *meta;
	struct contigfs_disk_inode *disk;
	u64 ino;
	u64 size;
	u32 nlink;
	u16 mode;
	u16 state;
	u8 guessed;
};

static inline u8 contigfs_mode_to_type(u16 mode)
{
	return mode >> 12;
}

static inline bool contigfs_ino_is_valid(u64 ino)
{
	return ino && ino <= CONTIGFS_MAX_INO;
}

/* -ESTALE if the inode is free. If it is lost, -EIO and a @record->mode of CONTIGFS_MODE_LOST. */
int contigfs_record_get(struct contigfs_op *op, u64 ino, struct contigfs_record *record);
void contigfs_record_decode(struct contigfs_core *fs, const struct contigfs_record *record,
			    struct contigfs_attr *attr);

/* These bracket every change to a record. */
struct contigfs_disk_inode *contigfs_record_lock(struct contigfs_op *op,
						 const struct contigfs_record *record)
	__acquires(&op->fs->record_lock);
void contigfs_record_unlock(struct contigfs_op *op) __releases(&op->fs->record_lock);

void contigfs_record_store(struct contigfs_op *op, const struct contigfs_record *record,
			   const struct contigfs_attr *attr, unsigned int mask);
void contigfs_record_add_blocks(struct contigfs_op *op, const struct contigfs_record *record,
				s64 blocks);
/* Notes a change to the inode's names. */
void contigfs_record_touch(struct contigfs_op *op, const struct contigfs_record *record,
			   struct timespec64 now);
/* Notes a change to the directory's entries, which hold @subdirs more subdirectories. */
void contigfs_record_touch_dir(struct contigfs_op *op, const struct contigfs_record *dir,
			       int subdirs, struct timespec64 now);

/* revive.c */

/* Both fill the slot of a lost @record. The caller then gets the record again. */
int contigfs_record_recall(struct contigfs_op *op, const struct contigfs_record *record);
int contigfs_record_guess(struct contigfs_op *op, const struct contigfs_record *record, u8 type,
			  u64 parent);
void contigfs_revivals_drop(struct contigfs_core *fs);

/* table.c */

#define TABLE_RANGE	contigfs_range(CONTIGFS_KIND_INODES, 0)
#define BITMAP_RANGE	contigfs_range(CONTIGFS_KIND_BITMAP, 0)
#define TABLE_BLOCKS	(CONTIGFS_MAX_INO / CONTIGFS_INODES_PER_BLOCK)

/* A place in the inode table that is about to be taken or freed. */
struct contigfs_slot {
	u64 ino;
	struct flash_meta *block;	/* NULL if it is a hole, as is the next */
	struct flash_meta *bitmap;
	unsigned int used;		/* inodes in the block */
};

/* In each pair, the first function is for the first half of an operation. */
int contigfs_slot_find_free(struct contigfs_op *op, struct contigfs_slot *slot);
int contigfs_slot_take(struct contigfs_op *op, struct contigfs_slot *slot,
		       struct contigfs_disk_inode *initial, struct contigfs_record *record);

int contigfs_slot_of(struct contigfs_op *op, const struct contigfs_record *record,
		     struct contigfs_slot *slot);
int contigfs_slot_free(struct contigfs_op *op, const struct contigfs_slot *slot,
		       const struct contigfs_record *record);

/* create.c */

struct contigfs_birth {
	struct contigfs_new_inode *new;
	struct contigfs_slot slot;
	struct contigfs_record record;
	void *xattrs;			/* packed; the caller kvfree()s it */
	size_t xattr_bytes;
	bool in_gap;			/* its data range lies in a gap */
};

int contigfs_birth_prepare(struct contigfs_op *op, struct contigfs_birth *birth);
/* With @parent 0 the inode has no links, and the caller makes it an orphan. */
int contigfs_birth_apply(struct contigfs_op *op, struct contigfs_birth *birth, u64 parent);

/* orphan.c */

/* A planned move of an inode onto or off the orphan list. All zeros means no move. */
struct contigfs_orphan_move {
	enum { CONTIGFS_ORPHAN_STAY, CONTIGFS_ORPHAN_JOIN, CONTIGFS_ORPHAN_LEAVE } direction;
	bool at_head;
	struct contigfs_record prev;	/* ino is 0 if there is none */
	struct contigfs_record next;
};

/* Plans the move that makes @record an @orphan, or no orphan. @record is NULL for a new inode. */
int contigfs_orphan_prepare(struct contigfs_op *op, const struct contigfs_record *record,
			    bool orphan, struct contigfs_orphan_move *move);
/* Moves @record, and in the same step sets its link count and its truncating state. */
void contigfs_orphan_apply(struct contigfs_op *op, const struct contigfs_record *record,
			   const struct contigfs_orphan_move *move, u32 nlink, bool truncating);
/* Only takes @ino off the list, for a caller that is about to free its record. */
void contigfs_orphan_leave(struct contigfs_op *op, const struct contigfs_orphan_move *move,
			   u64 ino);

static inline bool contigfs_record_is_truncating(const struct contigfs_record *record)
{
	return record->state & CONTIGFS_STATE_TRUNCATING;
}

/* truncate.c */

/* Calls contigfs_free_step() until it is done. */
int contigfs_free_data(struct contigfs_core *fs, u64 ino, bool deleting);

/* dir.c */

/* Where a name is, or would go, in a directory. */
struct contigfs_cursor {
	struct contigfs_record dir;
	struct contigfs_name name;
	u64 ino;			/* 0 if the name is absent */
	u8 type;
	u64 cookie;			/* 0 if it is absent and all cookies of its hash are used */
	u64 leaf_end;			/* the cookies from here on are in later leaves */
	unsigned int height;		/* 0 if the directory is empty */
	bool partial;			/* an absent name may have been lost from this leaf */
	struct contigfs_cursor_step {
		struct flash_meta *meta;
		unsigned int offset;	/* into the node's items */
	} path[CONTIGFS_DIR_MAX_LEVEL + 1];	/* the leaf comes first */
};

static inline unsigned int contigfs_dirent_size(size_t name_len)
{
	return sizeof(struct contigfs_disk_dirent) + name_len;
}

/* The lowest of the cookies that share a hash with @cookie. */
static inline u64 contigfs_cookie_base(u64 cookie)
{
	return cookie & ~(CONTIGFS_DIR_COLLISIONS - 1);
}

static inline bool contigfs_dir_node_is_partial(const struct contigfs_disk_dir_node *node)
{
	return !node->level && le32_to_cpu(node->flags) & CONTIGFS_DIR_PARTIAL;
}

u64 contigfs_name_cookie(const struct contigfs_core *fs, const struct contigfs_name *name);
/* Succeeds whether or not the name is there. */
int contigfs_dir_find(struct contigfs_op *op, u64 dir, const struct contigfs_name *name,
		      struct contigfs_cursor *cursor);
/* -ENOTEMPTY if a name in it can still be read. */
int contigfs_dir_check_empty(struct contigfs_core *fs, u64 dir);
/* Gets the inode under @cursor, or gives -ENOENT. */
int contigfs_dir_get_target(struct contigfs_op *op, const struct contigfs_cursor *cursor,
			    struct contigfs_record *record);

/*
 * dir_update.c
 *
 * A cursor is of no use after a change. Inserting and removing move entries, and so spoil all other
 * cursors into that directory too.
 */

int contigfs_dir_prepare_insert(struct contigfs_op *op, const struct contigfs_cursor *cursor);
int contigfs_dir_insert(struct contigfs_op *op, struct contigfs_cursor *cursor, u64 ino, u8 type);
void contigfs_dir_prepare_remove(struct contigfs_op *op, const struct contigfs_cursor *cursor);
int contigfs_dir_remove(struct contigfs_op *op, struct contigfs_cursor *cursor);
void contigfs_dir_repoint(struct contigfs_op *op, struct contigfs_cursor *cursor, u64 ino, u8 type);

/* namespace.c */

/* An inode that is about to lose the name under a cursor. */
struct contigfs_victim {
	struct contigfs_record record;
	struct contigfs_orphan_move move;
	u32 nlink;			/* afterwards */
};

/* It must be an empty directory if @is_dir, and no directory otherwise. */
int contigfs_victim_prepare(struct contigfs_op *op, const struct contigfs_cursor *cursor,
			    bool is_dir, struct contigfs_victim *victim);
void contigfs_victim_apply(struct contigfs_op *op, const struct contigfs_victim *victim,
			   struct timespec64 now);
/* Whether @dir's link count allows for @subdirs more subdirectories. */
int contigfs_check_subdirs(struct contigfs_op *op, const struct contigfs_record *dir, int subdirs);

/* blob.c */

/* A symlink's target, or an inode's xattrs. */
struct contigfs_blob {
	enum contigfs_kind kind;
	size_t len;
	unsigned int block_count;
	struct flash_meta *blocks[CONTIGFS_XATTR_MAX_BLOCKS];
};

/* How many blocks @len bytes take: none if they are inline. */
unsigned int contigfs_blob_blocks(enum contigfs_kind kind, u16 mode, size_t len);
int contigfs_blob_get(struct contigfs_op *op, const struct contigfs_record *record,
		      enum contigfs_kind kind, struct contigfs_blob *blob);
void contigfs_blob_read(const struct contigfs_record *record, const struct contigfs_blob *blob,
			void *bytes);
/* Replaces @blob, which for a new inode is all zeros but for its kind. */
int contigfs_blob_write(struct contigfs_op *op, const struct contigfs_record *record,
			const struct contigfs_blob *blob, const void *bytes, size_t len);

/* xattr.c */

const char *contigfs_xattrs_flaw(const void *packed, size_t len);
/* Returns the length of *@packed, which the caller kvfree()s. */
int contigfs_xattrs_pack(const struct contigfs_xattr *xattrs, unsigned int count, void **packed);

#endif /* CONTIGFS_PRIVATE_H */
