// SPDX-License-Identifier: GPL-2.0-only
/* Probes struct renamedata */
#include <linux/fs.h>

#ifdef HAVE_RENAMEDATA_ONE_IDMAP
MEMBER(renamedata, mnt_idmap, struct mnt_idmap *);
MEMBER(renamedata, old_parent, struct dentry *);
#endif

#ifdef HAVE_RENAMEDATA_PARENTS
MEMBER(renamedata, old_mnt_idmap, struct mnt_idmap *);
MEMBER(renamedata, old_parent, struct dentry *);
#endif

#ifdef HAVE_RENAMEDATA_INODES
MEMBER(renamedata, old_mnt_idmap, struct mnt_idmap *);
MEMBER(renamedata, old_dir, struct inode *);
#endif
