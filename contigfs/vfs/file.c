// SPDX-License-Identifier: GPL-2.0-only
/* The entry points for regular files, and their locking. */
#include <linux/filelock.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "vfs.h"

static bool lock_shared(struct kiocb *iocb)
{
	struct inode *inode = file_inode(iocb->ki_filp);

	if (iocb->ki_flags & IOCB_NOWAIT)
		return inode_trylock_shared(inode);
	inode_lock_shared(inode);
	return true;
}

/* A truncation may zero the end of a folio while that is being copied. If so, read again. */
static ssize_t read_cached(struct kiocb *iocb, struct iov_iter *to)
{
	struct inode *inode = file_inode(iocb->ki_filp);

	do {
		unsigned int shrinks = contigfs_sample_shrinks(inode);
		ssize_t result = filemap_read(iocb, to, 0);

		if (result <= 0 || !contigfs_has_shrunk(inode, shrinks))
			return result;
		iov_iter_revert(to, result);
		iocb->ki_pos -= result;
	} while (!fatal_signal_pending(current) && !(iocb->ki_flags & (IOCB_NOWAIT | IOCB_WAITQ)));
	return fatal_signal_pending(current) ? -EINTR : -EAGAIN;
}

static ssize_t contigfs_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct file *file = iocb->ki_filp;
	struct inode *inode = file_inode(file);
	ssize_t result;

	if (unlikely(READ_ONCE(contigfs_sb(inode->i_sb)->gone)))
		return -EIO;
	if (!iov_iter_count(to))
		return 0;
	if (!(iocb->ki_flags & IOCB_DIRECT))
		return read_cached(iocb, to);

	file_accessed(file);
	if (!lock_shared(iocb))
		return -EAGAIN;
	result = contigfs_direct_read(iocb, to);
	inode_unlock_shared(inode);
	return result;
}

static bool is_direct(const struct kiocb *iocb, const struct iov_iter *from)
{
	return (iocb->ki_flags & IOCB_DIRECT) &&
	       PAGE_ALIGNED(iocb->ki_pos | iov_iter_count(from));
}

/* Such a write changes neither the size nor the mode, and can share i_rwsem. */
static bool is_direct_overwrite(const struct kiocb *iocb, const struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);

	return is_direct(iocb, from) && !(iocb->ki_flags & IOCB_APPEND) && IS_NOSEC(inode) &&
	       iocb->ki_pos + iov_iter_count(from) <= i_size_read(inode);
}

/* Returns the number of bytes to write. */
static ssize_t prepare_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	ssize_t count = contigfs_may_modify(inode) ?: generic_write_checks(iocb, from);

	if (count <= 0)
		return count;
	return file_modified(iocb->ki_filp) ?: count;
}

/* Returns -ENOTBLK if the write needs the exclusive lock after all. */
static ssize_t write_shared(struct kiocb *iocb, struct iov_iter *from)
{
	/* Look it up now: once the request is queued, @iocb may be freed at any moment. */
	struct inode *inode = file_inode(iocb->ki_filp);
	ssize_t result = -ENOTBLK;

	if (!lock_shared(iocb))
		return -EAGAIN;
	if (is_direct_overwrite(iocb, from))
		result = prepare_write(iocb, from);
	/* A limit on the file's size may have shortened it. */
	if (result > 0) {
		contigfs_change_begin(inode);
		result = is_direct(iocb, from) ? contigfs_direct_write(iocb, from) : -ENOTBLK;
		contigfs_change_end(inode);
	}
	inode_unlock_shared(inode);
	return result;
}

/* O_DIRECT for parts of blocks: the data passes through the page cache, but does not stay. */
static ssize_t write_through_cache(struct kiocb *iocb, struct iov_iter *from)
{
	struct address_space *mapping = iocb->ki_filp->f_mapping;
	errseq_t since = contigfs_sample_write_errors(mapping);
	loff_t start = iocb->ki_pos;
	ssize_t written = contigfs_buffered_write(iocb, from);
	int err;

	if (written <= 0)
		return written;
	err = contigfs_write_and_wait_since(mapping, start, iocb->ki_pos - 1, since);
	if (err) {
		iocb->ki_pos = start;
		return err;
	}
	invalidate_mapping_pages(mapping, start >> PAGE_SHIFT, (iocb->ki_pos - 1) >> PAGE_SHIFT);
	return written;
}

static ssize_t write_locked(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	ssize_t result = contigfs_settle_trim(inode);

	if (result)
		return result;
	if (iocb->ki_pos > inode->i_size)
		contigfs_clear_past_end(inode);

	if (is_direct(iocb, from)) {
		result = contigfs_direct_write(iocb, from);
		if (result != -ENOTBLK)
			return result;
	}
	/* A folio filled while a direct write is in flight would bring the old bytes back. */
	inode_dio_wait(inode);
	if (iocb->ki_flags & IOCB_DIRECT)
		return write_through_cache(iocb, from);
	return contigfs_buffered_write(iocb, from);
}

static ssize_t write_exclusive(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	ssize_t result;

	if (iocb->ki_flags & IOCB_NOWAIT)
		return iocb->ki_flags & IOCB_DIRECT ? -EAGAIN : -EOPNOTSUPP;
	inode_lock(inode);
	result = prepare_write(iocb, from);
	if (result > 0) {
		contigfs_change_begin(inode);
		result = write_locked(iocb, from);
		contigfs_change_end(inode);
	}
	inode_unlock(inode);
	return result;
}

static ssize_t contigfs_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	ssize_t result = -ENOTBLK;

	if (is_direct_overwrite(iocb, from))
		result = write_shared(iocb, from);
	if (result == -ENOTBLK)
		result = write_exclusive(iocb, from);
	return result > 0 ? generic_write_sync(iocb, result) : result;
}

static int contigfs_file_open(struct inode *inode, struct file *file)
{
	if (contigfs_contents_are_lost(inode) && file->f_mode & FMODE_READ &&
	    !(file->f_flags & O_TRUNC))
		return -EIO;
	if (file->f_mode & FMODE_WRITE) {
		int err = contigfs_drop_huge_folios(inode->i_mapping);

		if (err)
			return err;
	}
	file->f_mode |= FMODE_NOWAIT | FMODE_CAN_ODIRECT;
	return generic_file_open(inode, file);
}

const struct file_operations contigfs_file_ops = {
	.open		= contigfs_file_open,
	.llseek		= contigfs_file_llseek,
	.read_iter	= contigfs_read_iter,
	.write_iter	= contigfs_write_iter,
	.splice_read	= filemap_splice_read,
	.splice_write	= iter_file_splice_write,
	.mmap		= contigfs_file_mmap,
	.fsync		= contigfs_fsync,
	.fallocate	= contigfs_fallocate,
	.setlease	= generic_setlease,
	.unlocked_ioctl	= contigfs_ioctl,
	.compat_ioctl	= contigfs_compat_ioctl,
	.fop_flags	= FOP_BUFFER_RASYNC | FOP_DIO_PARALLEL_WRITE,
};
