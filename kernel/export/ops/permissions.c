// SPDX-License-Identifier: GPL-2.0-only
/* Who may read a file, going by its owner, group, mode and ACL. */
#include <linux/cred.h>
#include <linux/mount.h>
#include <linux/posix_acl.h>

#include "../registry/registry.h"

/* A mode's bits for each class of users. With an ACL, the group's are its mask. */
#define OWNER_BITS	0700
#define GROUP_BITS	0070
#define OTHERS_BITS	0007

/* The bits that give all three classes the rights in @mask. */
#define FOR_EVERYBODY(mask)	((mask) * 0111)
#define READ_BITS		FOR_EVERYBODY(MAY_READ)

static bool grants_everybody(umode_t mode, const struct posix_acl *acl, int mask)
{
	for (unsigned int i = 0; acl && i < acl->a_count; i++)
		if ((acl->a_entries[i].e_perm & mask) != mask)
			return false;
	return (mode & FOR_EVERYBODY(mask)) == FOR_EVERYBODY(mask);
}

/* The bits for others do not tell: a group's bits, or an entry of an ACL, can shut some out. */
int export_everybody_may(struct inode *inode, int mask)
{
	struct posix_acl *acl = get_inode_acl(inode, ACL_TYPE_ACCESS);
	bool granted;

	if (IS_ERR(acl))
		return PTR_ERR(acl);
	granted = grants_everybody(READ_ONCE(inode->i_mode), acl, mask);
	posix_acl_release(acl);
	return granted ? 0 : -EACCES;
}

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

/* Takes two steps, so the file should have no name. The caller has write access to the mount. */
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

	/* Some who were shut out would now fall into another class. */
	if (!vfsgid_eq(new->group, old->group) ||
	    (!vfsuid_eq(new->owner, old->owner) && !(old->mode & OWNER_BITS & READ_BITS)))
		new->mode &= OWNER_BITS;
	/* Linux skips an ACL whose mask is empty, and with it the entries that deny. */
	if (new->acl && !(new->mode & GROUP_BITS) && (old->mode & GROUP_BITS))
		new->mode &= ~(OTHERS_BITS & READ_BITS);
}

/*
 * Lets none but its owner read @file, which has the permissions @own, who may not read @replaced.
 * It takes over that file's owner, group and ACL as far as the export's user has the right.
 */
int export_permissions_narrow(const struct path *file, const struct export_permissions *own,
			      struct dentry *replaced)
{
	const struct path path = { .mnt = file->mnt, .dentry = replaced };
	/* In a sticky directory, a stranger may have made the old file to be given the new one. */
	bool may_give_away = cap_raised(current_cap(), CAP_FOWNER) &&
			     !(d_inode(replaced->d_parent)->i_mode & S_ISVTX);
	struct export_permissions new = *own, old;
	int err;

	err = export_permissions_get(&path, &old);
	if (err)
		return err;
	if (!grants_everybody(old.mode, old.acl, MAY_READ)) {
		narrow(&new, &old, may_give_away);
		err = export_permissions_set(file, &new);
	}
	posix_acl_release(old.acl);
	return err;
}
