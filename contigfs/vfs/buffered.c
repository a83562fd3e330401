// SPDX-License-Identifier: GPL-2.0-only
/* Writes into the page cache. */
#include <linux/sched/signal.h>
#include <linux/uio.h>
#include <linux/writeback.h>

#include "vfs.h"

/* Returns the block's folio, locked and ready to be changed; uptodate unless @whole. */
static struct folio *begin_block(struct inode *inode, loff_t pos, bool whole)
{
	struct address_space *mapping = inode->i_mapping;
	struct folio *folio;
	int err = 0;

	folio = __filemap_get_folio(mapping, pos >> PAGE_SHIFT, FGP_LOCK | FGP_WRITE | FGP_CREAT,
				    mapping_gfp_mask(mapping));
	if (IS_ERR(folio))
		return folio;
	if (!whole && !folio_test_uptodate(folio))
		err = contigfs_folio_fill(folio, 0);
	if (!err)
		err = contigfs_folio_prepare_dirty(folio, 0);
	if (!err)
		return folio;

	folio_unlock(folio);
	folio_put(folio);
	return ERR_PTR(err);
}

static bool may_fault_midway(const struct iov_iter *from, size_t len)
{
	return user_backed_iter(from) && (iov_iter_single_seg_count(from) < len ||
					  offset_in_page(iter_iov_addr(from)) + len > PAGE_SIZE);
}

/* Changes an uptodate folio wholly or not at all, as half a write must never reach flash. */
static ssize_t copy_staged(struct folio *folio, size_t offset, size_t len, struct iov_iter *from)
{
	char *staged = kmalloc(len, GFP_NOFS);
	bool whole;

	if (!staged)
		return -ENOMEM;
	pagefault_disable();
	whole = copy_from_iter_full(staged, len, from);
	pagefault_enable();
	if (whole)
		memcpy_to_folio(folio, offset, staged, len);
	kfree(staged);
	return whole ? len : 0;
}

/* Returns the number of bytes written, which is 0 if the source has to be faulted in again. */
static ssize_t write_block(struct inode *inode, loff_t pos, size_t len, struct iov_iter *from)
{
	/*
	 * A write that replaces all bytes of the last block need not read that block either. This
	 * also lets it repair a damaged one.
	 */
	bool whole = len == PAGE_SIZE || (!offset_in_page(pos) && pos + len >= inode->i_size);
	struct folio *folio = begin_block(inode, pos, whole);
	ssize_t copied;

	if (IS_ERR(folio))
		return PTR_ERR(folio);
	if (len < PAGE_SIZE && !folio_test_uptodate(folio))
		folio_zero_segment(folio, len, PAGE_SIZE);
	if (mapping_writably_mapped(inode->i_mapping))
		flush_dcache_folio(folio);
	if (folio_test_uptodate(folio) && may_fault_midway(from, len))
		copied = copy_staged(folio, offset_in_page(pos), len, from);
	else
		copied = copy_folio_from_iter_atomic(folio, offset_in_page(pos), len, from);
	flush_dcache_folio(folio);

	if (unlikely(copied < len) && !folio_test_uptodate(folio)) {
		iov_iter_revert(from, copied);
		copied = 0;
	}
	if (likely(copied > 0)) {
		folio_mark_uptodate(folio);
		/* Raise it under the folio's lock, so writeback sees bytes and size together. */
		if (pos + copied > inode->i_size)
			i_size_write(inode, pos + copied);
		filemap_dirty_folio(inode->i_mapping, folio);
	}
	folio_unlock(folio);
	folio_put(folio);
	return copied;
}

ssize_t contigfs_buffered_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	loff_t start = iocb->ki_pos;
	ssize_t result = 0;

	lockdep_assert_held_write(&inode->i_rwsem);
	while (iov_iter_count(from) && result >= 0) {
		size_t len = min(PAGE_SIZE - offset_in_page(iocb->ki_pos), iov_iter_count(from));

		/* A fault in mid-copy would split the block's bytes over two writes. */
		len -= fault_in_iov_iter_readable(from, len);
		if (unlikely(!len))
			result = -EFAULT;
		else if (fatal_signal_pending(current))
			result = -EINTR;
		else
			result = write_block(inode, iocb->ki_pos, len, from);

		if (result > 0) {
			iocb->ki_pos += result;
			balance_dirty_pages_ratelimited(inode->i_mapping);
		}
		cond_resched();
	}
	return iocb->ki_pos - start ?: result;
}

int contigfs_buffered_zero(struct inode *inode, loff_t pos, size_t len)
{
	struct folio *folio = begin_block(inode, pos, false);

	if (IS_ERR(folio))
		return PTR_ERR(folio);
	folio_zero_range(folio, offset_in_page(pos), len);
	filemap_dirty_folio(inode->i_mapping, folio);
	folio_unlock(folio);
	folio_put(folio);
	return 0;
}

int contigfs_buffered_restore(struct inode *inode, pgoff_t index, struct page *page)
{
	loff_t pos = (loff_t)index << PAGE_SHIFT;
	struct folio *folio = begin_block(inode, pos, false);

	if (IS_ERR(folio))
		return PTR_ERR(folio);
	if (pos + PAGE_SIZE > i_size_read(inode) ||
	    memcmp(folio_address(folio), page_address(page), PAGE_SIZE)) {
		copy_highpage(&folio->page, page);
		flush_dcache_folio(folio);
		if (pos + PAGE_SIZE > i_size_read(inode))
			i_size_write(inode, pos + PAGE_SIZE);
		filemap_dirty_folio(inode->i_mapping, folio);
	}
	folio_unlock(folio);
	folio_put(folio);
	return 0;
}
