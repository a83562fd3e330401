// SPDX-License-Identifier: GPL-2.0-only
/* Probes start_creating() and lookup_one() */
#include <linux/namei.h>

/*
 * No signature shows whether a failed vfs_mkdir() unlocks the directory. But where end_creating()
 * takes the child alone, the caller has no way left to do that.
 */
#ifdef HAVE_START_CREATING
FUNCTION(start_creating, struct dentry *, struct mnt_idmap *, struct dentry *, struct qstr *);
FUNCTION(end_creating, void, struct dentry *);
#endif

#ifdef HAVE_LOOKUP_ONE_QSTR
ABSENT(start_creating);
FUNCTION(lookup_one, struct dentry *, struct mnt_idmap *, struct qstr *, struct dentry *);
#endif

#ifdef HAVE_LOOKUP_ONE_STRING
ABSENT(start_creating);
FUNCTION(lookup_one, struct dentry *, struct mnt_idmap *, const char *, struct dentry *, int);
#endif
