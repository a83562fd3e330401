// SPDX-License-Identifier: GPL-2.0-only
/* Probes inode_operations.mkdir */
#include <linux/fs.h>

#ifdef HAVE_MKDIR_DENTRY
CALLBACK(inode_operations, mkdir, struct dentry *, struct mnt_idmap *, struct inode *,
	 struct dentry *, umode_t);
#endif

#ifdef HAVE_MKDIR_INT
CALLBACK(inode_operations, mkdir, int, struct mnt_idmap *, struct inode *, struct dentry *,
	 umode_t);
#endif
