// SPDX-License-Identifier: GPL-2.0-only
/*
 * O_DIRECT writes of whole blocks. The data is copied first: a caller that changed its buffer
 * during the write would otherwise leave a block that fails its checksum.
 */
#include <linux/uio.h>

#include "vfs.h"

struct direct_write {
	struct kiocb *iocb;
	size_t earlier;			/* bytes that the request's earlier steps have written */
	int error;
	int writebacks;			/* the inode's count, before this was submitted */
	bool queued;
	struct work_struct work;
	struct contigfs_write write;
	struct flash_write_block blocks[];
};

static size_t write_bytes(const struct direct_write *dw)
{
	return (size_t)dw->write.flash.count << PAGE_SHIFT;
}

static void free_write(struct direct_write *dw)
{
	for (u32 i = 0; i < dw->write.flash.count; i++)
		__free_page(dw->blocks[i].page);
	kvfree(dw);
}

/* Call it after looking for folios. A folio that had left the cache by then has been counted. */
static bool raced_with_writeback(const struct direct_write *dw)
{
	/* Pairs with the end of a folio's writeback, which follows the count. */
	smp_rmb();
	return atomic_read(&contigfs_inode(dw->write.inode)->writebacks) != dw->writebacks;
}

/*
 * Drops the folios that were cached while the write was in flight. A mapping or a remote writer may
 * have changed a part of such a folio, which then has older bytes around that part, and may even
 * have been written back already. In that case this write is repeated through the page cache, and
 * so counts as the later of the two.
 */
static void settle_with_cache(struct direct_write *dw)
{
	struct inode *inode = dw->write.inode;
	pgoff_t first = dw->blocks[0].block;
	u32 count = dw->write.flash.count;

	if (!invalidate_inode_pages2_range(inode->i_mapping, first, first + count - 1) &&
	    !raced_with_writeback(dw))
		return;
	for (u32 i = 0; i < count && !dw->error; i++)
		dw->error = contigfs_buffered_restore(inode, first + i, dw->blocks[i].page);
	invalidate_mapping_pages(inode->i_mapping, first, first + count - 1);
}

static ssize_t finish_write(struct direct_write *dw)
{
	ssize_t result = dw->error ?: (ssize_t)write_bytes(dw);

	if (result > 0)
		dw->iocb->ki_pos += result;
	free_write(dw);
	return result;
}

/* Returns what the whole request has written. */
static ssize_t finish_async(struct direct_write *dw)
{
	struct inode *inode = dw->write.inode;
	size_t earlier = dw->earlier;
	ssize_t result;

	atomic_long_sub(dw->write.flash.count, &contigfs_queued_pages);
	result = finish_write(dw);
	contigfs_change_end(inode);
	inode_dio_end(inode);
	return result > 0 ? (ssize_t)earlier + result : result;
}

static void complete_slowly(struct work_struct *work)
{
	struct direct_write *dw = container_of(work, struct direct_write, work);
	struct kiocb *iocb = dw->iocb;
	ssize_t result;

	settle_with_cache(dw);
	result = finish_async(dw);
	iocb->ki_complete(iocb, result > 0 ? generic_write_sync(iocb, result) : result);
}

static void write_done(struct flash_write *flash, int error)
{
	struct direct_write *dw = container_of(flash, struct direct_write, write.flash);
	struct kiocb *iocb = dw->iocb;

	contigfs_write_ended(&dw->write);
	dw->error = error;
	if (!dw->queued)
		return;
	if (READ_ONCE(dw->write.inode->i_mapping->nrpages) || raced_with_writeback(dw) ||
	    iocb_is_dsync(iocb)) {
		/* The rest may wait for other writes, which a completion must not do. */
		INIT_WORK(&dw->work, complete_slowly);
		queue_work(contigfs_direct_queue, &dw->work);
	} else {
		iocb->ki_complete(iocb, finish_async(dw));
	}
}

static int add_block(struct direct_write *dw, struct iov_iter *from)
{
	struct flash_write *flash = &dw->write.flash;
	u64 block = (dw->iocb->ki_pos >> PAGE_SHIFT) + flash->count;
	struct page *page = alloc_page(GFP_KERNEL);
	int claimed = -EFAULT;
	size_t copied;

	if (!page)
		return -ENOMEM;
	copied = copy_page_from_iter(page, 0, PAGE_SIZE, from);
	if (copied == PAGE_SIZE)
		claimed = contigfs_claim_block(dw->write.inode, block,
					       dw->iocb->ki_flags & IOCB_NOWAIT ? FLASH_NOWAIT : 0);
	if (claimed < 0) {
		iov_iter_revert(from, copied);
		__free_page(page);
		return claimed;
	}
	flash->claimed += claimed;
	dw->blocks[flash->count].block = block;
	dw->blocks[flash->count++].page = page;
	return 0;
}

/* Takes as many blocks as it can, up to a step. */
static struct direct_write *build_write(struct kiocb *iocb, struct iov_iter *from)
{
	u32 count = min(iov_iter_count(from), CONTIGFS_DIRECT_STEP) >> PAGE_SHIFT;
	struct inode *inode = file_inode(iocb->ki_filp);
	struct direct_write *dw = kvmalloc(struct_size(dw, blocks, count), GFP_KERNEL);
	int err = 0;

	if (!dw)
		return ERR_PTR(-ENOMEM);
	dw->iocb = iocb;
	dw->writebacks = atomic_read_acquire(&contigfs_inode(inode)->writebacks);
	contigfs_write_init(&dw->write, inode, dw->blocks, write_done);
	while (!err && dw->write.flash.count < count)
		err = add_block(dw, from);
	dw->write.size = iocb->ki_pos + write_bytes(dw);
	if (!err || (dw->write.flash.count && !(iocb->ki_flags & IOCB_NOWAIT)))
		return dw;

	contigfs_unclaim(inode, dw->write.flash.claimed);
	iov_iter_revert(from, write_bytes(dw));
	free_write(dw);
	return ERR_PTR(err);
}

static void extend_file(struct direct_write *dw)
{
	struct inode *inode = dw->write.inode;

	/*
	 * Until i_size has risen, a reader that cached the old last block would zero it past the
	 * old end. The lock keeps such readers out.
	 */
	filemap_invalidate_lock(inode->i_mapping);
	contigfs_retire_last_folio(inode);
	settle_with_cache(dw);
	if (!dw->error)
		i_size_write(inode, dw->write.size);
	filemap_invalidate_unlock(inode->i_mapping);

	if (dw->error) {
		/* Some of the blocks may be on flash, past the end. */
		set_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state);
		contigfs_settle_trim(inode);
	}
}

static ssize_t write_and_wait(struct direct_write *dw)
{
	dw->queued = false;
	contigfs_write_submit(&dw->write,
			      FLASH_WAIT | (iocb_is_dsync(dw->iocb) ? FLASH_COMMIT_NEXT : 0));
	if (dw->write.size > i_size_read(dw->write.inode))
		extend_file(dw);
	else
		settle_with_cache(dw);
	return finish_write(dw);
}

ssize_t contigfs_direct_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	bool queue = contigfs_may_queue(iocb), queue_is_full = !queue && !is_sync_kiocb(iocb);
	size_t done = 0;
	ssize_t result;

	if ((iov_iter_count(from) > CONTIGFS_DIRECT_STEP || queue_is_full) &&
	    (iocb->ki_flags & IOCB_NOWAIT))
		return -EAGAIN;
	result = kiocb_invalidate_pages(iocb, iov_iter_count(from));
	if (result)
		return result == -EBUSY ? -ENOTBLK : result;

	while (result >= 0 && iov_iter_count(from)) {
		struct direct_write *dw = build_write(iocb, from);

		if (IS_ERR(dw)) {
			result = PTR_ERR(dw);
			break;
		}
		/* i_size may only rise under i_rwsem. */
		if (queue && !iov_iter_count(from) && dw->write.size <= i_size_read(inode)) {
			dw->earlier = done;
			dw->queued = true;
			atomic_long_add(dw->write.flash.count, &contigfs_queued_pages);
			inode_dio_begin(inode);
			contigfs_change_begin(inode);
			contigfs_write_submit(&dw->write, 0);
			return -EIOCBQUEUED;
		}
		result = write_and_wait(dw);
		if (result > 0)
			done += result;
	}
	return done ? (ssize_t)done : result;
}
