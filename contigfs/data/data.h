/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file's data, in the page cache and on flash.
 *
 * A file can be reached in two ways: by system calls (../vfs) and by RDMA (../region). Both are
 * built on this part, which keeps the bytes, the size and the claimed space of a file in agreement
 * between memory and flash. Every folio that is filled or changed is one block; huge.c has the
 * exception that readers must expect.
 *
 * Remote reads go past the page cache, straight to flash, and take no lock. They rely on one rule:
 *
 *	If a block has no uptodate folio, its bytes below i_size are current on flash.
 *
 * To keep it, writeback maps a block before its folio can leave the cache, punching writes folios
 * back before it drops them, truncation lowers i_size before it drops anything, and a file grows
 * only once flash holds zeros past its old end. So such a reader reads i_size, misses in the cache,
 * calls contigfs_size_after_miss(), and takes all bytes past the smaller of the two sizes as zeros.
 *
 * A reader that wants to keep a block, for a later request or in the cache, calls
 * contigfs_flash_version() before it submits the read. It compares the version after a later miss,
 * or after adding the locked folio under the shared invalidate_lock. If the version is the same,
 * the block is still current.
 *
 * A writer holds i_rwsem or the shared invalidate_lock. For each block it locks the folio, checks
 * its mapping and i_size, and calls contigfs_folio_fill() unless the folio is uptodate or will be
 * wholly overwritten. It then calls contigfs_folio_prepare_dirty(), changes the bytes, marks the
 * folio uptodate and dirty, and unlocks it.
 *
 * Lock order: freeze protection, i_rwsem, invalidate_lock, folio, the core's table_lock, flash's
 * transaction, update_lock, and the core's record_lock. xattr_lock follows i_rwsem and precedes the
 * transaction.
 */
#ifndef CONTIGFS_DATA_H
#define CONTIGFS_DATA_H

#include <linux/fs.h>
#include <linux/pagemap.h>

#include "../core/core.h"
#include "flash.h"

static_assert(PAGE_SIZE == CONTIGFS_BLOCK_SIZE, "contigfs needs 4 KiB pages");

/* How far ../reaper.c has got with freeing space. Writers that find the pool full wait for it. */
struct contigfs_reaping {
	unsigned long steps;		/* taken so far; only the reaper changes it */
	bool active;			/* more steps will follow */
	wait_queue_head_t progress;
};

/* What the files of one pool share. It is part of the pool's struct contigfs_mount. */
struct contigfs_sb {
	struct contigfs_core core;
	struct flash_pool *pool;
	struct super_block *vfs;
	atomic64_t write_verifier;	/* see contigfs_write_verifier() */
	atomic64_t evicted_sequence;	/* see contigfs_change_evict() */
	struct contigfs_reaping reaping;
	bool gone;			/* shut down, or no drive is left: even reads fail */
	/* The mount's, which alone can open devices. */
	int (*change_drives)(struct super_block *sb, void __user *argument);
};

enum contigfs_inode_state {
	CONTIGFS_CHANGE_TOLD,		/* no change has begun since the counter was last queried */
	CONTIGFS_TRIM_OWED,		/* flash may hold data past i_size, which has to be freed */
	CONTIGFS_CONTENTS_LOST,		/* as contigfs_attr.lost */
	CONTIGFS_LINKS_GUESSED,		/* its record was lost, so unlink does not lower i_nlink */
	CONTIGFS_WRITES_LOST,		/* clean folios may hold bytes that flash lacks */
};

/* The change counter, which change.c explains. i_lock guards all but @under_way. */
struct contigfs_change {
	atomic64_t stored;		/* may be read without the lock */
	u64 told;
	u64 sequence;			/* of the last transaction that changed the file */
	unsigned int batches;		/* batches of writeback that are not yet in the map */
	atomic_t under_way;		/* changes between contigfs_change_begin() and its end */
};

struct contigfs_inode {
	struct inode vfs;
	unsigned long state;		/* bits of enum contigfs_inode_state */
	atomic64_t claims;		/* blocks claimed for its folios and writes; see space.c */
	struct contigfs_change change;
	unsigned int shrinks;		/* rises after i_size falls, before any byte is dropped */
	loff_t shrunk_to;		/* i_size at the last such rise; i_lock guards both */
	atomic64_t flash_version;	/* rises after each change to its blocks on flash */
	atomic_t writebacks;		/* rises after each batch, before its folios can leave */
	atomic_t billed_batches;	/* batches in flight that a cgroup's limits may hold back */
	atomic_t grouped_syncs;		/* remote syncs in a group; no batch is billed meanwhile */
	errseq_t write_errors;		/* as the mapping's wb_err, but no sync marks it seen */
	struct timespec64 btime;
	u32 flags;			/* FS_*_FL; guarded by i_rwsem */
	bool has_xattrs;		/* false only if it has none; guarded by xattr_lock */
	struct rw_semaphore xattr_lock;	/* guards the xattrs on flash */
	/* Guards i_blocks. Held from reading the times to storing them, so that the newest win. */
	struct mutex update_lock;
};

static inline struct contigfs_sb *contigfs_sb(const struct super_block *sb)
{
	return sb->s_fs_info;
}

static inline struct contigfs_inode *contigfs_inode(const struct inode *inode)
{
	return container_of(inode, struct contigfs_inode, vfs);
}

static inline struct contigfs_core *contigfs_core(const struct inode *inode)
{
	return &contigfs_sb(inode->i_sb)->core;
}

static inline struct flash_pool *contigfs_pool(const struct inode *inode)
{
	return contigfs_sb(inode->i_sb)->pool;
}

static inline u64 contigfs_data_range(const struct inode *inode)
{
	return contigfs_range(CONTIGFS_KIND_DATA, inode->i_ino);
}

static inline u64 contigfs_block_of(loff_t pos)
{
	return pos >> CONTIGFS_BLOCK_SHIFT;
}

static inline u64 contigfs_block_after(loff_t pos)
{
	return contigfs_block_of(pos + CONTIGFS_BLOCK_SIZE - 1);
}

static inline bool contigfs_contents_are_lost(const struct inode *inode)
{
	return unlikely(test_bit(CONTIGFS_CONTENTS_LOST, &contigfs_inode(inode)->state));
}

/* Whether the file may be changed now, whatever held when it was opened. */
static inline int contigfs_may_modify(const struct inode *inode)
{
	if (unlikely(IS_IMMUTABLE(inode)))
		return -EPERM;
	return unlikely(flash_error(contigfs_pool(inode))) ? -EROFS : 0;
}

/* Makes all that has been done so far durable. */
static inline int contigfs_commit(const struct super_block *sb)
{
	return flash_commit(contigfs_sb(sb)->pool, FLASH_COMMIT_ALL);
}

static inline loff_t contigfs_size_after_miss(const struct inode *inode)
{
	/* Pairs with the locking between truncation's new i_size and its dropping of folios. */
	smp_rmb();
	return i_size_read(inode);
}

/* Sample this before reading i_size, and call contigfs_has_shrunk() after copying the bytes. */
static inline unsigned int contigfs_sample_shrinks(const struct inode *inode)
{
	/* Pairs with count_shrink(). */
	return smp_load_acquire(&contigfs_inode(inode)->shrinks);
}

static inline bool contigfs_has_shrunk(const struct inode *inode, unsigned int sample)
{
	/* Pairs with count_shrink(). */
	smp_rmb();
	return unlikely(READ_ONCE(contigfs_inode(inode)->shrinks) != sample);
}

static inline u64 contigfs_flash_version(const struct inode *inode)
{
	/* The caller's miss or new folio comes first. Pairs with contigfs_flash_changed(). */
	smp_mb();
	return atomic64_read_acquire(&contigfs_inode(inode)->flash_version);
}

/* Call after the map has changed, and before looking for folios or letting one go. */
static inline void contigfs_flash_changed(struct inode *inode)
{
	/* The form that returns a value is a full barrier. */
	atomic64_inc_return(&contigfs_inode(inode)->flash_version);
}

/* Unless a comment says otherwise, @flags is 0 or FLASH_NOWAIT, which gives -EAGAIN for a wait. */

/* record.c */

/* Fills in the fields that CONTIGFS_SET_* can name. */
void contigfs_inode_to_attr(struct inode *inode, struct contigfs_attr *attr);
/*
 * Stores the times and change counter, raises the size to @size, and adds @blocks to the count.
 * @held is NULL, or what contigfs_inode_hold() gave. @mask is 0 or CONTIGFS_SET_LAZILY.
 */
int contigfs_inode_update(struct inode *inode, struct flash_txn *txn, struct flash_meta *held,
			  loff_t size, s64 blocks, unsigned int mask);
/* The same in a transaction of its own. */
int contigfs_inode_flush(struct inode *inode, loff_t size);

/* space.c */

/* Returns 1 if it claimed space for @block, 0 if the block has its space already, or an error. */
int contigfs_claim_block(struct inode *inode, u64 block, unsigned int flags);
int contigfs_claim(struct inode *inode, unsigned int blocks);
void contigfs_unclaim(struct inode *inode, unsigned int blocks);

/* The reaper reports its progress through these two. */
void contigfs_reaping_count_step(struct contigfs_reaping *reaping);
void contigfs_reaping_set_active(struct contigfs_reaping *reaping, bool active);
/* Waits until the reaper has got further than *@steps, and returns whether it has. Start with 0. */
bool contigfs_reaping_wait(struct super_block *sb, unsigned long *steps);

/* Repeats @call while it gives -ENOSPC and the reaper frees more space. Not in a transaction. */
#define contigfs_with_space(sb, call) ({					\
	unsigned long steps_ = 0;						\
	int result_;								\
										\
	do {									\
		result_ = (call);						\
	} while (result_ == -ENOSPC && contigfs_reaping_wait(sb, &steps_));	\
	result_;								\
})

/* change.c */

/* Bracket every change of a file's bytes or size. They nest, and may be in different tasks. */
void contigfs_change_begin(struct inode *inode);
void contigfs_change_end(struct inode *inode);
/* Transaction @sequence has changed the file. Call it before the change or its batch ends. */
void contigfs_change_mapped(struct inode *inode, u64 sequence);
/* The inode is leaving memory. If its last change is not yet durable, the pool remembers that. */
void contigfs_change_evict(struct inode *inode);

/* size.c. Both need i_rwsem exclusively. */

/* Clears what a mapping has stored past the end of the file, before i_size rises and shows it. */
void contigfs_clear_past_end(struct inode *inode);
/*
 * Call it before dropping the last folio and raising i_size. A reader may still hold that folio,
 * and must not take the zeros past the old end for the file's new bytes.
 */
void contigfs_retire_last_folio(struct inode *inode);

/* read.c */

int contigfs_readahead_init(void);
void contigfs_readahead_exit(void);
/* Reads a locked folio from flash and marks it uptodate. It stays locked. */
int contigfs_folio_fill(struct folio *folio, unsigned int flags);

/* folio.c */

/*
 * Lets the caller change a locked folio of the cache: waits for its writeback, and claims space
 * if its block is a hole (-ENOSPC). A claim that is never used goes back with the folio.
 */
int contigfs_folio_prepare_dirty(struct folio *folio, unsigned int flags);

/*
 * Adds a new folio to the cache, locked and prepared as above. After an error, -EEXIST included,
 * the folio is still the caller's alone. Needs the shared invalidate_lock.
 */
int contigfs_folio_adopt(struct address_space *mapping, struct folio *folio, pgoff_t index,
			 gfp_t gfp, unsigned int flags);

/* huge.c */

/* Call it when a file is opened for writing. */
int contigfs_drop_huge_folios(struct address_space *mapping);

/* write.c */

/* A write of file data, which keeps the inode's record in step with the map. */
struct contigfs_write {
	struct flash_write flash;
	struct inode *inode;
	struct flash_meta *record;	/* held while the blocks are being mapped */
	loff_t size;		/* of the file, with these blocks in it */
	u32 claimed;		/* flash.claimed at submission; flash changes that field */
	bool is_writeback;
	bool syncs_data;	/* a sync follows that need not cover the times */
	bool borrows_record;	/* the caller sets @record, and lets it go */
};

void contigfs_write_init(struct contigfs_write *write, struct inode *inode,
			 struct flash_write_block *blocks,
			 void (*done)(struct flash_write *write, int error));
/* @flags are those of flash_write_submit(). */
void contigfs_write_submit(struct contigfs_write *write, unsigned int flags);
/* Call it first thing when the write is done. */
void contigfs_write_ended(struct contigfs_write *write);

/* writeback.c */

int contigfs_writeback_init(void);
void contigfs_writeback_exit(void);
/*
 * As filemap_fdatawrite_range(). @flags are those of flash_write_submit(), and apply to the last
 * batch. Errors go to the mapping. Only if @billed do the limits of the file's cgroup apply.
 */
void contigfs_write_for_sync(struct address_space *mapping, loff_t start, loff_t end,
			     unsigned int flags, bool billed);
/* As filemap_write_and_wait_range(), but a concurrent sync cannot take its error away. */
int contigfs_write_and_wait(struct address_space *mapping, loff_t start, loff_t end);
/* The same in two steps, for a caller that dirties the folios itself, after taking the sample. */
errseq_t contigfs_sample_write_errors(struct address_space *mapping);
int contigfs_write_and_wait_since(struct address_space *mapping, loff_t start, loff_t end,
				  errseq_t since);

/*
 * Call it before a freeze or a read-only remount. The VFS has synced the pool by then, but
 * overlooks folios whose write failed and that are dirty again. This writes them, and gives -EIO if
 * any fails once more.
 */
int contigfs_write_retried(struct super_block *sb);

/* Throttles a kernel thread that is about to dirty @blocks of the file. */
int contigfs_throttle_worker(struct address_space *mapping, unsigned int blocks,
			     unsigned int flags);

/* truncate.c. Both need i_rwsem exclusively. */

/* Sets the size to @attr->size, and stores the fields in @mask with it. */
int contigfs_resize(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask);
/* Finishes a truncation that failed or was interrupted. Call it before the file may grow. */
int contigfs_settle_trim(struct inode *inode);

/* address_space.c */

extern const struct address_space_operations contigfs_address_space_ops;

#endif /* CONTIGFS_DATA_H */
