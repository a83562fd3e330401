/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The core of contigfs: the format on flash, and the operations on names and inode records. It
 * knows nothing of the VFS, so mkfs, fsck and the simulator run the same code as the kernel.
 *
 * The core keeps no state for an inode. It names inodes by number, and finds their records in
 * flash's cache of metadata blocks. Every call may sleep. Unless its comment says that it takes
 * several, a call that changes anything does so in one transaction of its own, or fails having
 * changed nothing. Only the calls that take a transaction as an argument may be made inside one.
 * Calls that only overwrite or delete never give -ENOSPC.
 *
 * A block that cannot be read gives -EIO, and one that is malformed gives -EUCLEAN. block.c and
 * revive.c say how far the core works around such damage.
 *
 * Callers lock as the VFS does: a directory shared to read it and exclusively to change it, and an
 * inode exclusively to change its links or truncate it. They also keep the readers of an inode's
 * xattrs apart from their writers, and refuse to move a directory below itself. They need no lock
 * for an inode's record, since each call stores only the fields that it changes.
 */
#ifndef CONTIGFS_CORE_H
#define CONTIGFS_CORE_H

#include "flash.h"
#include "format.h"

struct contigfs_attr;

struct contigfs_core {
	struct flash_pool *pool;
	const char *name;		/* for log lines: the first member's */
	u64 fs_id;
	siphash_key_t hash_seed;
	bool can_write;			/* it has no unknown read-only feature */
	bool repairing;			/* fsck has begun a repair, and has not finished it */
	bool stands_in;			/* lost blocks get stand-ins; fsck turns that off */
	atomic64_t inode_count;
	/*
	 * Optional; for an inode whose record is lost. If inode @attr->ino is in memory, fills in
	 * @attr from there and returns true. Must not sleep.
	 */
	bool (*recall)(struct contigfs_core *fs, struct contigfs_attr *attr);

	/* Guards the next three, the orphan list and the bitmap. Taken before a transaction. */
	struct mutex table_lock;
	struct flash_meta *super;
	u64 first_open_block;		/* of the inode table: all before it are full */
	u64 next_orphan;		/* the next for contigfs_orphan_next(), or 0 */

	/* Guards the bytes of cached inode records, and the list below. Innermost. */
	spinlock_t record_lock;
	struct list_head revivals;	/* keeps the blocks of revived records in memory */
};

struct contigfs_attr {
	u64 ino;
	u16 mode;
	bool truncating;	/* contigfs_truncate_finish() has yet to succeed */
	bool lost;		/* its contents cannot be read; truncating to 0 starts it afresh */
	u8 guessed;		/* CONTIGFS_GUESSED_* */
	u32 nlink;
	u32 uid;
	u32 gid;
	u32 generation;
	u32 rdev;
	u32 flags;
	u32 xattr_bytes;	/* 0 if it has no xattrs */
	u64 size;
	u64 blocks;		/* of 4 KiB */
	u64 change;
	u64 parent;		/* of a directory */
	struct timespec64 atime;
	struct timespec64 mtime;
	struct timespec64 ctime;
	struct timespec64 btime;
};

/* Which fields of a struct contigfs_attr to store. */
#define CONTIGFS_SET_MODE	BIT(0)	/* the permission bits */
#define CONTIGFS_SET_OWNER	BIT(1)
#define CONTIGFS_SET_FLAGS	BIT(2)
#define CONTIGFS_SET_ATIME	BIT(3)
#define CONTIGFS_SET_MTIME	BIT(4)
#define CONTIGFS_SET_CTIME	BIT(5)
#define CONTIGFS_SET_CHANGE	BIT(6)	/* only if that raises it */
#define CONTIGFS_SET_GROW	BIT(7)	/* a regular file's size, only if that raises it */
#define CONTIGFS_SET_LAZILY	BIT(8)	/* a small change of the times alone may be left out */
#define CONTIGFS_SET_TIMES	(CONTIGFS_SET_ATIME | CONTIGFS_SET_MTIME | CONTIGFS_SET_CTIME)

struct contigfs_name {
	const char *bytes;
	size_t len;
};

struct contigfs_xattr {
	const char *name;	/* with its prefix */
	const void *value;	/* NULL removes it */
	size_t len;
};

/* super.c */

/* Makes an empty file system on an empty pool. @root gives mode, uid, gid and btime. */
int contigfs_core_format(struct flash_pool *pool, const struct contigfs_attr *root);
/* Writes nothing. On failure @why is a line of text that names the cause. */
int contigfs_core_open(struct contigfs_core *fs, struct flash_pool *pool, const char **why);
void contigfs_core_close(struct contigfs_core *fs);

/* inode.c */

/* -ESTALE if the inode is free. */
int contigfs_inode_load(struct contigfs_core *fs, u64 ino, struct contigfs_attr *attr);
/* Stores the fields in @mask into inode @attr->ino. */
int contigfs_inode_store(struct contigfs_core *fs, const struct contigfs_attr *attr,
			 unsigned int mask);
/* Keeps an inode's record in memory, so that a transaction need not read it. May return NULL. */
struct flash_meta *contigfs_inode_hold(struct contigfs_core *fs, u64 ino);
void contigfs_inode_let_go(struct flash_meta *held);
/* As contigfs_inode_store(), in the transaction that mapped (or freed, if negative) @blocks. */
int contigfs_inode_account(struct contigfs_core *fs, struct flash_txn *txn,
			   const struct contigfs_attr *attr, unsigned int mask, s64 blocks);
/*
 * The same with fewer locks, for a regular file whose block is @held. Returns false, and does
 * nothing, if that is NULL or anything about the record is unusual.
 */
bool contigfs_inode_account_held(struct contigfs_core *fs, struct flash_txn *txn,
				 struct flash_meta *held, const struct contigfs_attr *attr,
				 unsigned int mask, s64 blocks);

/* truncate.c */

/*
 * Sets a regular file's size to @attr->size, stores the fields in @mask, and
 * records that all blocks past that size must go. The file must not grow or be
 * written past its end until contigfs_truncate_finish() has succeeded, and
 * CONTIGFS_SET_GROW is ignored until then.
 */
int contigfs_truncate_begin(struct contigfs_core *fs, const struct contigfs_attr *attr,
			    unsigned int mask);
/*
 * Frees those blocks, in as many transactions as it takes, and zeroes the last block past the size.
 * The caller must keep other writes away from that block. Does nothing if no truncation is
 * unfinished.
 */
int contigfs_truncate_finish(struct contigfs_core *fs, u64 ino);

/*
 * Frees as many blocks as fit into one transaction: of those past the size of a file that is being
 * truncated, or if @deleting, of all its blocks. Start with *@block 0. Returns 1 if there are more.
 * After 0, contigfs_truncate_finish() or contigfs_inode_delete() has little left to do.
 */
int contigfs_free_step(struct contigfs_core *fs, u64 ino, bool deleting, u64 *block);

/* orphan.c */

/*
 * Loads the next of the orphans that were on the list when the core was opened, or gives -ENOENT.
 * One that had links then may have lost them since, and may be in use.
 */
int contigfs_orphan_next(struct contigfs_core *fs, struct contigfs_attr *attr);

/* delete.c */

/* Frees an inode without links, after its last use, in as many transactions as it takes. */
int contigfs_inode_delete(struct contigfs_core *fs, u64 ino);
/* Finishes all undamaged orphans, in as many transactions as it takes. None may be in use. */
int contigfs_orphans_recover(struct contigfs_core *fs);

/* scrub.c */

/* Start from all zeros, but for @fs and @skip_data. */
struct contigfs_scrub {
	struct contigfs_core *fs;	/* if set, report gaps and stand-ins as damage too */
	u64 range;
	u64 block;
	u64 checked;
	struct flash_tally copies;
	u32 damaged;		/* this many blocks just before @block cannot be read */
	bool done;
	bool skip_data;		/* read metadata only */
};

/* Verifies a bounded number of blocks on flash, and stops early after damaged ones. */
int contigfs_scrub_step(struct flash_pool *pool, struct contigfs_scrub *scrub);

/* dir.c */

/* Loads the inode that @name leads to. -ENOENT if there is none. */
int contigfs_dir_lookup(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
			struct contigfs_attr *attr);

/*
 * A lookup of @name gave -EIO, as part of @dir is lost. Returns whether it can be created anyway.
 */
bool contigfs_dir_has_place(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name);

struct contigfs_dirent {
	struct contigfs_name name;
	u64 ino;
	u64 pos;
	u8 type;		/* DT_* */
};

/* Returns false to stop before this entry. */
typedef bool contigfs_dir_actor(void *context, const struct contigfs_dirent *entry);

/*
 * Lists the entries from *@pos on, without "." and "..", and leaves in *@pos where to go on. A
 * position is an entry's cookie, which it keeps for life. None is below CONTIGFS_DIR_FIRST_COOKIE,
 * and the end is CONTIGFS_DIR_END_COOKIE. After an error, *@pos lies past the part that could not
 * be listed in full.
 */
int contigfs_dir_iterate(struct contigfs_core *fs, u64 dir, u64 *pos, contigfs_dir_actor *actor,
			 void *context);

/*
 * namespace.c and rename.c
 *
 * These keep the link counts (a directory has 2 plus its subdirectories), set
 * mtime and ctime of the directories and ctime of the other inodes to @now, and
 * raise the directories' change counters. An inode that loses its last link
 * becomes an orphan, until contigfs_inode_delete().
 */

struct contigfs_new_inode {
	/* In: mode, uid, gid, rdev, flags and btime, which is "now". Out: all. */
	struct contigfs_attr attr;
	struct contigfs_name target;	/* of a symlink */
	const struct contigfs_xattr *xattrs;
	unsigned int xattr_count;
};

int contigfs_ns_create(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		       struct contigfs_new_inode *new);
int contigfs_ns_tmpfile(struct contigfs_core *fs, struct contigfs_new_inode *new);
int contigfs_ns_link(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name, u64 ino,
		     struct timespec64 now);
/* The same, but a file that has the name loses it. With a tmpfile, this publishes atomically. */
int contigfs_ns_link_over(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
			  u64 ino, struct timespec64 now);
int contigfs_ns_unlink(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		       struct timespec64 now);
int contigfs_ns_rmdir(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
		      struct timespec64 now);

struct contigfs_rename {
	u64 old_dir;
	struct contigfs_name old_name;
	u64 new_dir;
	struct contigfs_name new_name;
	bool noreplace;
	bool exchange;
	struct contigfs_new_inode *whiteout;	/* if set, it is created under the old name */
	struct timespec64 now;
};

int contigfs_ns_rename(struct contigfs_core *fs, const struct contigfs_rename *rename);

/* blob.c */

/* Copies a symlink's target and a NUL into @size bytes. Returns the target's length. */
int contigfs_symlink_read(struct contigfs_core *fs, u64 ino, char *buffer, size_t size);

/* xattr.c */

/* Returns the value's length, -ENODATA or -ERANGE. With @size 0 it copies nothing. */
int contigfs_xattr_get(struct contigfs_core *fs, u64 ino, const char *name, void *buffer,
		       size_t size);

/* Whether a block of the inode's xattrs is lost for good, so that reading again cannot help. */
bool contigfs_xattrs_are_lost(struct contigfs_core *fs, u64 ino);

/* Returns 0 to go on; anything else ends the listing and is its result. */
typedef int contigfs_xattr_actor(void *context, const struct contigfs_name *name);

int contigfs_xattr_list(struct contigfs_core *fs, u64 ino, contigfs_xattr_actor *actor,
			void *context);

/* The values of Linux's XATTR_CREATE and XATTR_REPLACE. */
#define CONTIGFS_XATTR_CREATE	1
#define CONTIGFS_XATTR_REPLACE	2

/*
 * Sets or removes an xattr of inode @attr->ino, and stores the fields in @mask
 * with it. Removing an absent one fails only under CONTIGFS_XATTR_REPLACE.
 */
int contigfs_xattr_set(struct contigfs_core *fs, const struct contigfs_attr *attr,
		       unsigned int mask, const struct contigfs_xattr *xattr, int flags);

#endif /* CONTIGFS_CORE_H */
