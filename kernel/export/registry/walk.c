// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks paths, and tells what every local user may do. An export that is world-readable serves
 * only what every local user could reach and read, whoever its clients act as.
 */
#include <linux/namei.h>
#include <linux/posix_acl.h>

#include "registry.h"

/* The bits of a mode that give the owner, the group and others the rights in @mask. */
#define FOR_EVERYBODY(mask)	((mask) * 0111)

/* The bits for others are not enough: the group's bits, or an entry of an ACL, can deny a user. */
bool export_mode_lets_everybody(umode_t mode, const struct posix_acl *acl, int mask)
{
	for (unsigned int i = 0; acl && i < acl->a_count; i++)
		if ((acl->a_entries[i].e_perm & mask) != mask)
			return false;
	return (mode & FOR_EVERYBODY(mask)) == FOR_EVERYBODY(mask);
}

int export_everybody_may(struct inode *inode, int mask)
{
	struct posix_acl *acl = get_inode_acl(inode, ACL_TYPE_ACCESS);
	bool allowed;

	if (IS_ERR(acl))
		return PTR_ERR(acl);
	allowed = export_mode_lets_everybody(READ_ONCE(inode->i_mode), acl, mask);
	posix_acl_release(acl);
	return allowed ? 0 : -EACCES;
}

/* Whether every local user could walk down from @top to @dentry, which may be unlinked. */
int export_everybody_reaches(const struct dentry *top, struct dentry *dentry)
{
	struct dentry *at = dget(dentry);
	int err = 0;

	while (!err && at != top) {
		struct dentry *parent = dget_parent(at);

		err = parent == at ? -EXDEV : export_everybody_may(d_inode(parent), MAY_EXEC);
		dput(at);
		at = parent;
	}
	dput(at);
	return err;
}

int export_expect_directory(const struct dentry *dentry)
{
	if (d_is_dir(dentry))
		return 0;
	return d_is_symlink(dentry) ? -ELOOP : -ENOTDIR;
}

int export_expect_regular(const struct dentry *dentry)
{
	if (d_is_dir(dentry))
		return -EISDIR;
	if (d_is_symlink(dentry))
		return -ELOOP;
	return d_is_reg(dentry) ? 0 : -ENXIO;
}

/* Moves @at down by the first @len bytes of @names, if every local user could. */
static int step_as_everybody(struct path *at, const char *names, size_t len, unsigned int flags)
{
	char name[NAME_MAX + 1];
	struct path next;
	int err;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, names, len);
	name[len] = '\0';
	err = export_expect_directory(at->dentry) ?:
	      export_everybody_may(d_inode(at->dentry), MAY_EXEC) ?:
	      vfs_path_lookup(at->dentry, at->mnt, name, flags, &next);
	if (err)
		return err;
	path_put(at);
	*at = next;
	return 0;
}

/*
 * @names is relative, and may be empty. With @world_readable, each directory is checked before it
 * is searched, so that not even an error tells what a private one holds.
 */
int export_walk(const struct path *from, const char *names, unsigned int flags, bool world_readable,
		struct path *found)
{
	if (*names && !world_readable)
		return vfs_path_lookup(from->dentry, from->mnt, names, flags, found);

	*found = *from;
	path_get(found);
	while (*names) {
		size_t len = strcspn(names, "/");
		int err = step_as_everybody(found, names, len, flags);

		if (err) {
			path_put(found);
			return err;
		}
		names += len + !!names[len];
	}
	return 0;
}
