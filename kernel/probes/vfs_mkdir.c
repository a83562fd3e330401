// SPDX-License-Identifier: GPL-2.0-only
/* Probes vfs_mkdir() */
#include <linux/fs.h>

#ifdef HAVE_VFS_MKDIR_DELEGATED
FUNCTION(vfs_mkdir, struct dentry *, struct mnt_idmap *, struct inode *, struct dentry *, umode_t,
	 struct delegated_inode *);
#endif

#ifdef HAVE_VFS_MKDIR_DENTRY
FUNCTION(vfs_mkdir, struct dentry *, struct mnt_idmap *, struct inode *, struct dentry *, umode_t);
#endif

#ifdef HAVE_VFS_MKDIR_INT
FUNCTION(vfs_mkdir, int, struct mnt_idmap *, struct inode *, struct dentry *, umode_t);
#endif
