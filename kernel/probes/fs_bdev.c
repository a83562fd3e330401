// SPDX-License-Identifier: GPL-2.0-only
/* Probes fs_bdev_file_open_by_path() */
#include <linux/blkdev.h>

#ifdef HAVE_FS_BDEV_FILE_OPEN
FUNCTION(fs_bdev_file_open_by_path, struct file *, const char *, blk_mode_t, void *,
	 struct super_block *);
#endif

#ifdef HAVE_FS_HOLDER_OPS
ABSENT(fs_bdev_file_open_by_path);
PRESENT(fs_holder_ops);
#endif
