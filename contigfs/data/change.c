// SPDX-License-Identifier: GPL-2.0-only
/*
 * The change counter of a regular file. If two queries give the same value, the file had the same
 * bytes all the time between them, even if the power failed.
 *
 * That takes two values. The told value is what queries return. The stored value goes to flash with
 * every change of the file's blocks or size, and is what the next mount will tell. A crash can undo
 * any of the latest changes, so the two are made equal only when flash has all the bytes that the
 * told value stands for. A change begins by replacing the stored value with one that nobody has
 * been told, unless it is such a value already. So many writes in a row change the inode's record
 * only once.
 */
#include <linux/random.h>

#include "contigfs.h"
#include "private.h"

/* A crash can undo values that were told. Following the clock keeps them from being told again. */
static u64 fresh_value(const struct contigfs_change *change)
{
	u64 latest = max_t(u64, atomic64_read(&change->stored), change->told);
	u64 now = ktime_get_real_ns();

	return now > latest ? now : latest + 1 + get_random_u16();
}

static noinline void forget_told(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	spin_lock(&inode->i_lock);
	if (test_bit(CONTIGFS_CHANGE_TOLD, &ci->state)) {
		atomic64_set(&ci->change.stored, fresh_value(&ci->change));
		clear_bit_unlock(CONTIGFS_CHANGE_TOLD, &ci->state);
	}
	spin_unlock(&inode->i_lock);
	mark_inode_dirty_sync(inode);
}

void contigfs_change_begin(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	atomic_inc(&ci->change.under_way);
	/* Either this sees CONTIGFS_CHANGE_TOLD, or tell() sees that a change is under way. */
	smp_mb__after_atomic();
	if (unlikely(test_bit_acquire(CONTIGFS_CHANGE_TOLD, &ci->state)))
		forget_told(inode);
}

void contigfs_change_end(struct inode *inode)
{
	/* The change comes first. Pairs with tell(). */
	smp_mb__before_atomic();
	atomic_dec(&contigfs_inode(inode)->change.under_way);
}

/* Whether a commit would make all the file's bytes durable, given that no change is under way. */
static bool is_all_mapped(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	lockdep_assert_held(&inode->i_lock);
	if (mapping_tagged(inode->i_mapping, PAGECACHE_TAG_DIRTY) || ci->change.batches)
		return false;
	return !test_bit(CONTIGFS_WRITES_LOST, &ci->state) && !flash_error(contigfs_pool(inode));
}

/* Returns true if the next update of the inode's record will store the told value. */
static bool store_told(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	lockdep_assert_held(&inode->i_lock);
	if (!test_bit(CONTIGFS_CHANGE_TOLD, &ci->state) || atomic_read(&ci->change.under_way) ||
	    ci->change.told == atomic64_read(&ci->change.stored) || !is_all_mapped(inode))
		return false;
	atomic64_set(&ci->change.stored, ci->change.told);
	return true;
}

void contigfs_change_mapped(struct inode *inode, u64 sequence)
{
	struct contigfs_change *change = &contigfs_inode(inode)->change;

	spin_lock(&inode->i_lock);
	change->sequence = max(change->sequence, sequence);
	spin_unlock(&inode->i_lock);
}

void contigfs_change_batch_begin(struct inode *inode)
{
	spin_lock(&inode->i_lock);
	contigfs_inode(inode)->change.batches++;
	spin_unlock(&inode->i_lock);
}

void contigfs_change_batch_end(struct inode *inode)
{
	spin_lock(&inode->i_lock);
	contigfs_inode(inode)->change.batches--;
	store_told(inode);
	spin_unlock(&inode->i_lock);
}

void contigfs_change_evict(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	atomic64_t *evicted = &contigfs_sb(inode->i_sb)->evicted_sequence;
	s64 old = atomic64_read(evicted);

	if (test_bit(CONTIGFS_CHANGE_TOLD, &ci->state) ||
	    flash_is_durable(contigfs_pool(inode), ci->change.sequence))
		return;
	while (old < ci->change.sequence &&
	       !atomic64_try_cmpxchg(evicted, &old, ci->change.sequence))
		;
}

/*
 * An inode that was evicted and loaded again tells its stored value, but no longer knows whether
 * the changes behind that value are durable. So first commit those of all evicted inodes.
 */
static int commit_evicted(struct contigfs_sb *fs)
{
	s64 sequence = atomic64_read(&fs->evicted_sequence);
	int err = sequence ? flash_commit(fs->pool, sequence) : 0;

	if (sequence && !err)
		atomic64_cmpxchg(&fs->evicted_sequence, sequence, 0);
	return err;
}

/*
 * The cache holds bytes that flash never got. Reclaim would change the file unnoticed by dropping
 * them, so drop them now, as a counted change.
 */
static void drop_lost_writes(struct inode *inode)
{
	contigfs_change_begin(inode);
	clear_bit(CONTIGFS_WRITES_LOST, &contigfs_inode(inode)->state);
	invalidate_inode_pages2(inode->i_mapping);
	contigfs_change_end(inode);
}

/* Sets the told value. Returns true if the caller is to store it. */
static bool tell(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	struct contigfs_change *change = &ci->change;
	bool still_good = test_bit(CONTIGFS_CHANGE_TOLD, &ci->state);
	u64 stored = atomic64_read(&change->stored);

	lockdep_assert_held(&inode->i_lock);
	set_bit(CONTIGFS_CHANGE_TOLD, &ci->state);
	/* Pairs with contigfs_change_begin(). */
	smp_mb__after_atomic();
	if (atomic_read_acquire(&change->under_way)) {
		/* The bytes are changing, so each query gets a value of its own. */
		if (!still_good)
			clear_bit(CONTIGFS_CHANGE_TOLD, &ci->state);
		change->told = fresh_value(change);
		return false;
	}
	if (still_good)
		return false;

	if (stored > change->told && is_all_mapped(inode) &&
	    flash_is_durable(contigfs_pool(inode), change->sequence))
		change->told = stored;
	else
		change->told = fresh_value(change);
	return store_told(inode);
}

/*
 * Puts the told value into the record, where any later commit makes it durable. If this fails, the
 * next mount merely tells a new value.
 */
static void flush_told(struct inode *inode)
{
	if (!sb_start_intwrite_trylock(inode->i_sb))
		return;
	contigfs_inode_flush(inode, 0);
	sb_end_intwrite(inode->i_sb);
}

u64 contigfs_change_counter(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);
	struct contigfs_attr attr;
	bool stored_in_doubt, to_store;
	u64 told;

	/* The core counts a directory's changes. */
	if (S_ISDIR(inode->i_mode))
		return contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr) ? 0 :
		       attr.change;

	stored_in_doubt = commit_evicted(contigfs_sb(inode->i_sb));
	if (unlikely(test_bit(CONTIGFS_WRITES_LOST, &ci->state)))
		drop_lost_writes(inode);

	spin_lock(&inode->i_lock);
	if (stored_in_doubt && ci->change.told == atomic64_read(&ci->change.stored))
		clear_bit(CONTIGFS_CHANGE_TOLD, &ci->state);
	to_store = tell(inode);
	told = ci->change.told;
	spin_unlock(&inode->i_lock);
	if (to_store)
		flush_told(inode);

	/*
	 * A store through a mapping is noticed only if it faults. Writeback makes it fault again.
	 */
	if (mapping_writably_mapped(inode->i_mapping))
		filemap_fdatawrite(inode->i_mapping);
	return told;
}

u64 contigfs_write_verifier(struct inode *inode)
{
	return atomic64_read(&contigfs_sb(inode->i_sb)->write_verifier);
}
