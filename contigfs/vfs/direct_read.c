// SPDX-License-Identifier: GPL-2.0-only
/*
 * O_DIRECT reads. Blocks are verified in pages of our own and then copied, so the caller never
 * sees damaged data, cannot upset a checksum by touching its buffer, and needs no alignment.
 */
#include <linux/uio.h>

#include "vfs.h"

#define PAGES_PER_EXTRACT	16

struct direct_read {
	struct kiocb *iocb;
	size_t len;
	size_t earlier;			/* bytes that the request's earlier steps have read */

	/* The destination of an asynchronous read. */
	struct bio_vec *vecs;
	unsigned int nr_vecs;
	bool pinned;
	struct bio_vec only_vec;

	struct work_struct work;
	struct flash_read read;
	u32 count;
	struct flash_read_block blocks[];
};

static void free_read(struct direct_read *dr)
{
	for (u32 i = 0; i < dr->count; i++)
		__free_page(dr->blocks[i].page);
	if (dr->pinned)
		for (unsigned int i = 0; i < dr->nr_vecs; i++)
			unpin_user_pages_dirty_lock(&dr->vecs[i].bv_page, 1, true);
	if (dr->vecs != &dr->only_vec)
		kvfree(dr->vecs);
	kvfree(dr);
}

static struct direct_read *alloc_read(struct kiocb *iocb, size_t len)
{
	u32 count = DIV_ROUND_UP(offset_in_page(iocb->ki_pos) + len, PAGE_SIZE);
	struct direct_read *dr = kvmalloc(struct_size(dr, blocks, count), GFP_KERNEL);

	if (!dr)
		return NULL;
	dr->iocb = iocb;
	dr->len = len;
	dr->vecs = &dr->only_vec;
	dr->nr_vecs = 0;
	dr->pinned = false;
	for (dr->count = 0; dr->count < count; dr->count++) {
		dr->blocks[dr->count].page = alloc_page(GFP_KERNEL);
		if (!dr->blocks[dr->count].page) {
			free_read(dr);
			return NULL;
		}
	}
	return dr;
}

/* Delivers all that precedes the first bad block, and advances the position. */
static ssize_t copy_out(struct direct_read *dr, struct iov_iter *to)
{
	size_t offset = offset_in_page(dr->iocb->ki_pos);
	size_t done = 0;
	int err = 0;

	for (u32 i = 0; i < dr->count && !err; i++, offset = 0) {
		size_t len = min(PAGE_SIZE - offset, dr->len - done);
		size_t copied;

		err = dr->blocks[i].error;
		if (err)
			break;
		copied = copy_page_to_iter(dr->blocks[i].page, offset, len, to);
		if (copied < len)
			err = -EFAULT;
		done += copied;
	}
	dr->iocb->ki_pos += done;
	return done ? (ssize_t)done : err;
}

static ssize_t read_and_wait(struct direct_read *dr, struct iov_iter *to)
{
	struct inode *inode = file_inode(dr->iocb->ki_filp);
	ssize_t result;

	result = flash_read_sync(contigfs_pool(inode), contigfs_data_range(inode),
				 dr->iocb->ki_pos >> PAGE_SHIFT, dr->blocks, dr->count);
	if (!result || result == -EIO)
		result = copy_out(dr, to);
	free_read(dr);
	return result;
}

static void finish_async(struct work_struct *work)
{
	struct direct_read *dr = container_of(work, struct direct_read, work);
	struct kiocb *iocb = dr->iocb;
	struct iov_iter to;
	ssize_t result;

	result = flash_read_verify(&dr->read);
	if (result == -EAGAIN) {
		flash_read_again(&dr->read);
		return;
	}
	inode_dio_end(file_inode(iocb->ki_filp));
	iov_iter_bvec(&to, ITER_DEST, dr->vecs, dr->nr_vecs, dr->len);
	/* Fail as a whole: most asynchronous callers take a short read for the end of the file. */
	result = result ?: copy_out(dr, &to);
	if (result > 0)
		result += dr->earlier;
	atomic_long_sub(dr->count, &contigfs_queued_pages);
	free_read(dr);
	iocb->ki_complete(iocb, result);
}

static void read_done(struct flash_read *read)
{
	queue_work(contigfs_direct_queue, &container_of(read, struct direct_read, read)->work);
}

static int count_pages(struct iov_iter *iter, size_t len)
{
	size_t count = iov_iter_count(iter);
	int pages;

	iov_iter_truncate(iter, len);
	pages = iov_iter_npages(iter, INT_MAX);
	iov_iter_reexpand(iter, count);
	return pages;
}

/* The iterator and the address space behind it may be gone by the time the read ends. */
static int hold_destination(struct direct_read *dr, struct iov_iter *to)
{
	unsigned int max_vecs = count_pages(to, dr->len);
	size_t held = 0;

	if (max_vecs > 1) {
		dr->vecs = kvmalloc_array(max_vecs, sizeof(*dr->vecs), GFP_KERNEL);
		if (!dr->vecs)
			return -ENOMEM;
	}
	dr->pinned = iov_iter_extract_will_pin(to);

	while (held < dr->len) {
		struct page *array[PAGES_PER_EXTRACT], **pages = array;
		size_t offset;
		ssize_t got;

		got = iov_iter_extract_pages(to, &pages, dr->len - held,
					     min(max_vecs - dr->nr_vecs, PAGES_PER_EXTRACT), 0,
					     &offset);
		if (got <= 0) {
			iov_iter_revert(to, held);
			return got ?: -EFAULT;
		}
		for (held += got; got; offset = 0) {
			size_t len = min_t(size_t, got, PAGE_SIZE - offset);

			bvec_set_page(&dr->vecs[dr->nr_vecs++], *pages++, len, offset);
			got -= len;
		}
	}
	return 0;
}

static ssize_t read_async(struct direct_read *dr, struct iov_iter *to)
{
	struct kiocb *iocb = dr->iocb;
	struct inode *inode = file_inode(iocb->ki_filp);
	int err = hold_destination(dr, to);

	if (err) {
		free_read(dr);
		return err;
	}
	INIT_WORK(&dr->work, finish_async);
	dr->read.range = contigfs_data_range(inode);
	dr->read.block = iocb->ki_pos >> PAGE_SHIFT;
	dr->read.count = dr->count;
	dr->read.blocks = dr->blocks;
	dr->read.done = read_done;
	atomic_long_add(dr->count, &contigfs_queued_pages);
	inode_dio_begin(inode);
	flash_read_submit(contigfs_pool(inode), &dr->read,
			  iocb->ki_flags & IOCB_NOWAIT ? FLASH_NOWAIT : 0);
	return -EIOCBQUEUED;
}

/*
 * Writes dirty folios back. If that fails, so must the read, even if a concurrent sync has consumed
 * the mapping's error.
 */
static int write_back_range(struct kiocb *iocb, size_t len)
{
	if (iocb->ki_flags & IOCB_NOWAIT)
		return kiocb_write_and_wait(iocb, len);
	return contigfs_write_and_wait(iocb->ki_filp->f_mapping, iocb->ki_pos,
				       iocb->ki_pos + len - 1);
}

ssize_t contigfs_direct_read(struct kiocb *iocb, struct iov_iter *to)
{
	loff_t size = i_size_read(file_inode(iocb->ki_filp));
	bool queue = contigfs_may_queue(iocb), queue_is_full = !queue && !is_sync_kiocb(iocb);
	size_t total, done = 0;
	ssize_t result;

	if (iocb->ki_pos >= size)
		return 0;
	total = min_t(u64, iov_iter_count(to), size - iocb->ki_pos);
	if ((total > CONTIGFS_DIRECT_STEP || queue_is_full) && (iocb->ki_flags & IOCB_NOWAIT))
		return -EAGAIN;
	result = write_back_range(iocb, total);
	/* If the pool fails, i_size can fall in spite of i_rwsem. */
	if (!result && unlikely(i_size_read(file_inode(iocb->ki_filp)) < size))
		result = -EIO;

	while (result >= 0 && done < total) {
		struct direct_read *dr = alloc_read(iocb, min(total - done, CONTIGFS_DIRECT_STEP));

		if (!dr) {
			result = -ENOMEM;
			break;
		}
		dr->earlier = done;
		if (!queue || done + dr->len < total)
			result = read_and_wait(dr, to);
		else
			result = read_async(dr, to);
		if (result == -EIOCBQUEUED)
			return result;
		if (result > 0)
			done += result;
	}
	return done ? (ssize_t)done : result;
}
