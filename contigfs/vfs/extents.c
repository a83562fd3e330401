// SPDX-License-Identifier: GPL-2.0-only
/* Finding data and holes. */
#include <linux/sched/signal.h>

#include "vfs.h"

int contigfs_next_data(struct inode *inode, u64 block, u64 end, struct flash_extent *extent)
{
	while (block < end) {
		int err = flash_next_extent(contigfs_pool(inode), contigfs_data_range(inode), block,
					    end, extent);

		if (err || extent->state != FLASH_RESERVED)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		block = extent->block + extent->count;
		cond_resched();
	}
	return -ENOENT;
}

static loff_t seek_data(struct inode *inode, loff_t pos, loff_t size)
{
	struct flash_extent extent;
	int err = contigfs_next_data(inode, contigfs_block_of(pos), contigfs_block_after(size),
				     &extent);

	if (err)
		return err == -ENOENT ? -ENXIO : err;
	return max_t(loff_t, pos, extent.block << CONTIGFS_BLOCK_SHIFT);
}

static loff_t seek_hole(struct inode *inode, loff_t pos, loff_t size)
{
	u64 block = contigfs_block_of(pos), end = contigfs_block_after(size);
	struct flash_extent extent;

	while (block < end) {
		int err = flash_next_extent(contigfs_pool(inode), contigfs_data_range(inode), block,
					    end, &extent);

		if (err && err != -ENOENT)
			return err;
		if (err || extent.block > block || extent.state == FLASH_RESERVED)
			break;
		if (fatal_signal_pending(current))
			return -EINTR;
		block += extent.count;
		cond_resched();
	}
	return clamp_t(loff_t, block << CONTIGFS_BLOCK_SHIFT, pos, size);
}

static loff_t seek_in_map(struct inode *inode, loff_t pos, int whence)
{
	loff_t size;
	int err;

	guard(rwsem_read)(&inode->i_rwsem);
	size = inode->i_size;
	if (pos < 0 || pos >= size)
		return -ENXIO;
	/* The map does not know of a dirty block until it has been written. */
	err = contigfs_write_and_wait(inode->i_mapping, pos, size - 1);
	if (err)
		return err;
	return whence == SEEK_DATA ? seek_data(inode, pos, size) : seek_hole(inode, pos, size);
}

loff_t contigfs_file_llseek(struct file *file, loff_t offset, int whence)
{
	struct inode *inode = file_inode(file);

	if (whence != SEEK_DATA && whence != SEEK_HOLE)
		return generic_file_llseek(file, offset, whence);
	offset = seek_in_map(inode, offset, whence);
	return offset < 0 ? offset : vfs_setpos(file, offset, inode->i_sb->s_maxbytes);
}
