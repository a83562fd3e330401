// SPDX-License-Identifier: GPL-2.0-only
/* fsync and fdatasync, of files and directories alike. */
#include "vfs.h"

int contigfs_fsync(struct file *file, loff_t start, loff_t end, int datasync)
{
	struct inode *inode = file_inode(file);
	int err;

	contigfs_write_for_sync(file->f_mapping, start, end, FLASH_WAIT | FLASH_COMMIT_NEXT, true);
	err = file_fdatawait_range(file, start, end);
	/* The size is stored with the data, so all that fdatasync leaves out is times. */
	if (!err && !datasync)
		err = sync_inode_metadata(inode, 1);
	err = err ?: contigfs_commit(inode->i_sb);
	/* Some programs take EROFS to mean that there was nothing to write. */
	return err == -EROFS ? -EIO : err;
}
