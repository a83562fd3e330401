// SPDX-License-Identifier: GPL-2.0-only
/* Probes inode_operations.fileattr_get */
#include <linux/fs.h>

#ifdef HAVE_FILE_KATTR
CALLBACK(inode_operations, fileattr_get, int, struct dentry *, struct file_kattr *);
#endif

#ifdef HAVE_FILEATTR
CALLBACK(inode_operations, fileattr_get, int, struct dentry *, struct fileattr *);
#endif
