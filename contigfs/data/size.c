// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moving i_size while readers that hold no lock are at work.
 *
 * A reader that has seen the old size may be copying from a folio whose end is being zeroed. So
 * each shrink is counted first. The reader compares the count afterwards, and so never takes those
 * zeros for the file's bytes.
 */
#include "private.h"

static void count_shrink(struct inode *inode)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	lockdep_assert_held(&inode->i_lock);
	ci->shrunk_to = inode->i_size;
	/* Pairs with contigfs_sample_shrinks(). */
	smp_store_release(&ci->shrinks, ci->shrinks + 1);
	/* The count comes before any byte goes. Pairs with contigfs_has_shrunk(). */
	smp_wmb();
}

void contigfs_lower_size(struct inode *inode, loff_t size)
{
	spin_lock(&inode->i_lock);
	if (size < inode->i_size) {
		i_size_write(inode, size);
		count_shrink(inode);
	}
	spin_unlock(&inode->i_lock);
}

void contigfs_retire_last_folio(struct inode *inode)
{
	spin_lock(&inode->i_lock);
	if (offset_in_page(inode->i_size))
		count_shrink(inode);
	spin_unlock(&inode->i_lock);
}

/*
 * This needs no i_rwsem: no writer starts on a failed pool, and if one is still under way, its
 * writeback will fail and call this again.
 */
void contigfs_forget_unwritten_end(struct inode *inode)
{
	struct contigfs_attr attr;

	if (!contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr))
		contigfs_lower_size(inode, attr.size);
}

void contigfs_clear_past_end(struct inode *inode)
{
	size_t offset = offset_in_page(inode->i_size);
	struct folio *folio;

	lockdep_assert_held_write(&inode->i_rwsem);
	if (!offset)
		return;
	folio = filemap_lock_folio(inode->i_mapping, inode->i_size >> PAGE_SHIFT);
	if (IS_ERR(folio))
		return;
	/* If the folio is clean, writeback has cleared it already. */
	if (folio_test_dirty(folio)) {
		folio_wait_writeback(folio);
		folio_zero_segment(folio, offset, PAGE_SIZE);
	}
	folio_unlock(folio);
	folio_put(folio);
}
