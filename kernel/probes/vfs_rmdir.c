// SPDX-License-Identifier: GPL-2.0-only
/* Probes vfs_rmdir() */
#include <linux/fs.h>

#ifdef HAVE_VFS_RMDIR_DELEGATED
FUNCTION(vfs_rmdir, int, struct mnt_idmap *, struct inode *, struct dentry *,
	 struct delegated_inode *);
#endif

#ifdef HAVE_VFS_RMDIR_PLAIN
FUNCTION(vfs_rmdir, int, struct mnt_idmap *, struct inode *, struct dentry *);
#endif
