// SPDX-License-Identifier: GPL-2.0-only
/* Probes vfs_mknod() */
#include <linux/fs.h>

#ifdef HAVE_VFS_MKNOD_DELEGATED
FUNCTION(vfs_mknod, int, struct mnt_idmap *, struct inode *, struct dentry *, umode_t, dev_t,
	 struct delegated_inode *);
#endif

#ifdef HAVE_VFS_MKNOD_PLAIN
FUNCTION(vfs_mknod, int, struct mnt_idmap *, struct inode *, struct dentry *, umode_t, dev_t);
#endif
