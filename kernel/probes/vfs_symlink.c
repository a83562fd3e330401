// SPDX-License-Identifier: GPL-2.0-only
/* Probes vfs_symlink() */
#include <linux/fs.h>

#ifdef HAVE_VFS_SYMLINK_DELEGATED
FUNCTION(vfs_symlink, int, struct mnt_idmap *, struct inode *, struct dentry *, const char *,
	 struct delegated_inode *);
#endif

#ifdef HAVE_VFS_SYMLINK_PLAIN
FUNCTION(vfs_symlink, int, struct mnt_idmap *, struct inode *, struct dentry *, const char *);
#endif
