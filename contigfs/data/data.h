/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * contigfs as the VFS and the file regions see it.
 *
 * Lock order: freeze, i_rwsem, invalidate_lock, folio, transaction, record_lock.
 *
 * Every folio is one block. Readers that go past the page cache rely on this:
 *
 *	If a block has no uptodate folio, its bytes below i_size are current on flash.
 *
 * Writeback maps a block before its folio can leave the cache, punching writes back what it drops,
 * truncation lowers i_size before it drops anything, and a file grows only once flash holds zeros
 * past its old end. Such a reader needs no lock. It reads i_size, misses in the cache, calls
 * contigfs_size_after_miss(), and takes all bytes from the smaller of the two on as zeros.
 *
 * To use such a block for a later request, or to add it to the cache, sample
 * contigfs_flash_version() before submitting the read. The block is good while the version is
 * unchanged after a later miss, or after adding its locked folio under the shared invalidate_lock.
 *
 * Writers hold i_rwsem or the shared invalidate_lock, and for each block: lock the folio, check
 * its mapping and i_size, contigfs_folio_fill() unless it is uptodate or wholly overwritten,
 * contigfs_folio_prepare_dirty(), change it, mark it uptodate and dirty, unlock.
 */
#ifndef CONTIGFS_INTERNAL_H
#define CONTIGFS_INTERNAL_H

#include <linux/fs.h>
#include <linux/pagemap.h>

#include "contigfs.h"
#include "../core/core.h"
#include "flash.h"
#include "region.h"

static_assert(PAGE_SIZE == CONTIGFS_BLOCK_SIZE, "contigfs needs 4 KiB pages");

struct contigfs_options {
	u32 commit_seconds;
	bool nodiscard;
};

/* A pool's remote syncs. */
struct contigfs_syncer {
	spinlock_t lock;		/* guards the next three */
	struct list_head waiting;
	unsigned int nr_waiting;
	unsigned int expected;		/* of the next group; only @work changes it */
	u64 round_ns;			/* the time that a group takes; @work's own */
	wait_queue_head_t gathered;
	struct work_struct work;
	struct workqueue_struct *apart;	/* for long syncs, which could crowd out the pool's WRITEs */
};

/* Finishes, in the background, the deletions and truncations that a mount found. */
struct contigfs_reaper {
	struct delayed_work work;
	struct contigfs_attr orphan;	/* @work's own, as is the next; none if its ino is 0 */
	u64 block;			/* where its freeing goes on */
	unsigned long steps;		/* taken so far */
	bool active;			/* more will follow */
	wait_queue_head_t progress;
};

struct contigfs_sb {
	struct contigfs_core core;
	struct flash_pool *pool;
	struct region_store store;
	struct contigfs_options options;
	atomic64_t write_verifier;
	atomic64_t evicted_sequence;	/* see contigfs_change_evict() */
	struct contigfs_syncer syncer;
	struct super_block *vfs;
	struct list_head node;		/* in the list of mounted pools */
	struct contigfs_reaper reaper;
	bool gone;			/* shut down, or no device is left: even reads fail */
	unsigned int nr_members;
	struct {
		struct file *file;	/* NULL for the first, which the VFS opens */
		char *path;
	} members[FLASH_MAX_MEMBERS];
};

enum contigfs_inode_state {
	CONTIGFS_CHANGE_TOLD,		/* no change has begun since the counter was told */
	CONTIGFS_TRIM_OWED,		/* flash may hold data past i_size */
	CONTIGFS_CONTENTS_LOST,		/* as contigfs_attr.lost */
	CONTIGFS_LINKS_GUESSED,		/* losing a name does not lower i_nlink */
	CONTIGFS_WRITES_LOST,		/* clean folios may hold bytes that flash lacks */
};

/* The change counter, which change.c explains. i_lock guards all but @under_way. */
struct contigfs_change {
	atomic64_t stored;		/* may be read without the lock */
	u64 told;
	u64 sequence;			/* of the last transaction that changed the file */
	unsigned int batches;		/* of writeback, that are not yet mapped */
	atomic_t under_way;		/* between contigfs_change_begin() and its end */
};

struct contigfs_inode {
	struct inode vfs;
	unsigned long state;		/* bits of enum contigfs_inode_state */
	atomic64_t claims;		/* blocks claimed for its folios and writes */
	struct contigfs_change change;
	unsigned int shrinks;		/* rises after i_size falls, before any byte goes */
	loff_t shrunk_to;		/* by the last of those; i_lock guards both */
	atomic64_t flash_version;	/* rises after each change to the data range */
	atomic_t writebacks;		/* rises after each, before its folios can go */
	atomic_t billed_batches;	/* under writeback, and subject to a cgroup's limits */
	atomic_t grouped_syncs;		/* while there are any, no batch is billed */
	errseq_t write_errors;		/* as the mapping's wb_err, but no sync marks it seen */
	struct timespec64 btime;
	u32 flags;			/* FS_*_FL; guarded by i_rwsem */
	bool has_xattrs;		/* false only if it has none; guarded by xattr_lock */
	struct rw_semaphore xattr_lock;	/* guards the xattrs on flash */
	struct mutex record_lock;	/* guards i_blocks; joins sampling times to storing them */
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

static inline loff_t contigfs_size_after_miss(const struct inode *inode)
{
	/* Pairs with the locking between truncation's new i_size and its dropping of folios. */
	smp_rmb();
	return i_size_read(inode);
}

/* Take the sample before reading i_size, and compare once the bytes are copied. */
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

/* folio.c. In all of these, @flags is 0 or FLASH_NOWAIT, which gives -EAGAIN instead of waiting. */

/* Reads a locked folio from flash and marks it uptodate. It stays locked. */
int contigfs_folio_fill(struct folio *folio, unsigned int flags);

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

/* change.c */

/* Bracket every change of a file's bytes or size. They nest, and may be in different tasks. */
void contigfs_change_begin(struct inode *inode);
void contigfs_change_end(struct inode *inode);
/* Transaction @sequence has changed the file. Call it before the change or its batch ends. */
void contigfs_change_mapped(struct inode *inode, u64 sequence);
/*
 * Bracket a batch of writeback: from before its first folio is marked as under writeback, until
 * its last transaction is about to update the inode, or it has failed and dealt with its folios.
 */
void contigfs_change_batch_begin(struct inode *inode);
void contigfs_change_batch_end(struct inode *inode);
/* Keeps for the pool what an inode that leaves memory knows of changes that are not durable. */
void contigfs_change_evict(struct inode *inode);

/* Whether the file may be changed now, whatever held when it was opened. */
static inline int contigfs_may_modify(const struct inode *inode)
{
	if (unlikely(IS_IMMUTABLE(inode)))
		return -EPERM;
	return unlikely(flash_error(contigfs_pool(inode))) ? -EROFS : 0;
}

#endif /* CONTIGFS_INTERNAL_H */
