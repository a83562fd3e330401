// SPDX-License-Identifier: GPL-2.0-only
/* Probes inode_operations.create */
#include <linux/fs.h>

#ifdef HAVE_CREATE_WITHOUT_EXCLUSIVE
CALLBACK(inode_operations, create, int, struct mnt_idmap *, struct inode *, struct dentry *,
	 umode_t);
#endif

#ifdef HAVE_CREATE_WITH_EXCLUSIVE
CALLBACK(inode_operations, create, int, struct mnt_idmap *, struct inode *, struct dentry *,
	 umode_t, bool);
#endif
