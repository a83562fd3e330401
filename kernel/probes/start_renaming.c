// SPDX-License-Identifier: GPL-2.0-only
/* Probes start_renaming() */
#include <linux/namei.h>

#ifdef HAVE_START_RENAMING
FUNCTION(start_renaming, int, struct renamedata *, int, struct qstr *, struct qstr *);
#endif

#ifdef HAVE_LOCK_RENAME_ONLY
ABSENT(start_renaming);
FUNCTION(lock_rename, struct dentry *, struct dentry *, struct dentry *);
#endif
