// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a file that replaces another from being open to more readers than the old one was. */
#include <linux/cred.h>
#include <linux/mount.h>
#include <linux/posix_acl.h>

#include "ops.h"

/* A mode's bits for each class of users. With an ACL, the group's are its mask. */
#define OWNER_BITS	0700
#define GROUP_BITS	0070
#define OTHERS_BITS	0007
#define READ_BITS	0444

/* Unless this fails, the caller releases permissions->acl. */
int export_permissions_get(const struct path *path, struct export_permissions *permissions)
{
	struct inode *inode = d_inode(path->dentry);

	guard(rwsem_read)(&inode->i_rwsem);
	permissions->owner = i_uid_into_vfsuid(mnt_idmap(path->mnt), inode);
	permissions->group = i_gid_into_vfsgid(mnt_idmap(path->mnt), inode);
	permissions->mode = inode->i_mode;
	permissions->acl = get_inode_acl(inode, ACL_TYPE_ACCESS);
	return PTR_ERR_OR_ZERO(permissions->acl);
}

/* Not atomic, so the file should have no name yet. The caller has write access to the mount. */
int export_permissions_set(const struct path *path, const struct export_permissions *permissions)
{
	struct iattr attr = {
		.ia_valid = ATTR_UID | ATTR_GID | ATTR_MODE,
		.ia_vfsuid = permissions->owner,
		.ia_vfsgid = permissions->group,
		.ia_mode = permissions->mode,
	};
	int err;

	inode_lock(d_inode(path->dentry));
	err = set_posix_acl(mnt_idmap(path->mnt), path->dentry, ACL_TYPE_ACCESS, permissions->acl);
	inode_unlock(d_inode(path->dentry));
	return err ?: export_set_attributes(path, &attr);
}

/* A class of users that could not read gets no right that it did not have. */
static umode_t narrow_mode(umode_t mode, umode_t old)
{
	static const umode_t classes[] = { OWNER_BITS, GROUP_BITS, OTHERS_BITS };

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (!(old & classes[i] & READ_BITS))
			mode &= old | ~classes[i];
	return mode;
}

static void narrow(struct export_permissions *new, const struct export_permissions *old,
		   bool may_give_away)
{
	if (may_give_away)
		new->owner = old->owner;
	if (may_give_away || vfsgid_in_group_p(old->group))
		new->group = old->group;
	new->mode = narrow_mode(new->mode, old->mode);
	new->acl = old->acl;

	/* With another owner or group, users who were denied could count as others. Deny all. */
	if (!vfsgid_eq(new->group, old->group) ||
	    (!vfsuid_eq(new->owner, old->owner) && !(old->mode & OWNER_BITS & READ_BITS)))
		new->mode &= OWNER_BITS;
	/* Linux skips an ACL whose mask is empty, and with it the entries that deny. */
	if (new->acl && !(new->mode & GROUP_BITS) && (old->mode & GROUP_BITS))
		new->mode &= ~(OTHERS_BITS & READ_BITS);
}

/*
 * Changes @file, whose permissions are @own, so that whoever may not read @replaced may not read
 * @file either, unless they own it. @file gets the owner, group and ACL of @replaced, as far as the
 * export's user may set them.
 */
int export_permissions_narrow(const struct path *file, const struct export_permissions *own,
			      struct dentry *replaced)
{
	const struct path path = { .mnt = file->mnt, .dentry = replaced };
	/* In a sticky directory, a stranger could make the old file just to get the new one. */
	bool may_give_away = cap_raised(current_cap(), CAP_FOWNER) &&
			     !(d_inode(replaced->d_parent)->i_mode & S_ISVTX);
	struct export_permissions new = *own, old;
	int err;

	err = export_permissions_get(&path, &old);
	if (err)
		return err;
	if (!export_mode_lets_everybody(old.mode, old.acl, MAY_READ)) {
		narrow(&new, &old, may_give_away);
		err = export_permissions_set(file, &new);
	}
	posix_acl_release(old.acl);
	return err;
}
