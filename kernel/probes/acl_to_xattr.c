// SPDX-License-Identifier: GPL-2.0-only
/* Probes posix_acl_to_xattr() */
#include <linux/fs.h>
#include <linux/posix_acl_xattr.h>

#ifdef HAVE_ACL_TO_XATTR_ALLOCATING
FUNCTION(posix_acl_to_xattr, void *, struct user_namespace *, const struct posix_acl *, size_t *,
	 gfp_t);
#endif

#ifdef HAVE_ACL_TO_XATTR_IN_BUFFER
FUNCTION(posix_acl_to_xattr, int, struct user_namespace *, const struct posix_acl *, void *,
	 size_t);
#endif
