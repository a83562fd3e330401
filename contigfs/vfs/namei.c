// SPDX-License-Identifier: GPL-2.0-only
/* Operations on names. The core changes flash; these then make memory agree. */
#include <linux/namei.h>

#include "vfs.h"

static void name_removed(struct inode *inode, struct timespec64 now)
{
	/* In a damaged pool, more names can lead to an inode than it counts. */
	if (S_ISDIR(inode->i_mode) || !inode->i_nlink)
		clear_nlink(inode);
	else if (!test_bit(CONTIGFS_LINKS_GUESSED, &contigfs_inode(inode)->state))
		drop_nlink(inode);
	contigfs_inode_changed(inode, now);
}

static void add_subdirs(struct inode *dir, int count)
{
	if (count)
		set_nlink(dir, max_t(s64, (s64)dir->i_nlink + count, 2));
}

static struct dentry *contigfs_lookup(struct inode *dir, struct dentry *dentry, unsigned int flags)
{
	struct contigfs_name name = contigfs_dentry_name(dentry);
	struct contigfs_attr attr;
	struct dentry *alias;
	struct inode *inode;
	int err;

	err = contigfs_dir_lookup(contigfs_core(dir), dir->i_ino, &name, &attr);
	/*
	 * The name may have been lost with its block. That is an error, unless it is being created.
	 */
	if (err == -EIO && flags & (LOOKUP_CREATE | LOOKUP_RENAME_TARGET) &&
	    contigfs_dir_has_place(contigfs_core(dir), dir->i_ino, &name))
		err = -ENOENT;
	if (err == -ENOENT)
		return d_splice_alias(NULL, dentry);

	/* Load the inode anew: it may have been changed and evicted since @attr was read. */
	inode = err ? ERR_PTR(err) : contigfs_iget(dir->i_sb, attr.ino);
	if (inode == ERR_PTR(-ESTALE))
		inode = ERR_PTR(-EUCLEAN);
	alias = d_splice_alias(inode, dentry);
	/* Do not cache an inode that was guessed, since its real record may yet come back. */
	if (!alias && attr.guessed)
		d_mark_dontcache(inode);
	return alias;
}

static int contigfs_create(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			   COMPAT_CREATE_PARAMETERS(umode_t mode))
{
	return contigfs_create_entry(idmap, dir, dentry, S_IFREG | mode, 0, NULL);
}

static int contigfs_mknod(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			  umode_t mode, dev_t rdev)
{
	return contigfs_create_entry(idmap, dir, dentry, mode, rdev, NULL);
}

static compat_mkdir_t contigfs_mkdir(struct mnt_idmap *idmap, struct inode *dir,
				     struct dentry *dentry, umode_t mode)
{
	int err = contigfs_create_entry(idmap, dir, dentry, S_IFDIR | mode, 0, NULL);

	return compat_mkdir_result(err);
}

static int contigfs_symlink(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			    const char *target)
{
	return contigfs_create_entry(idmap, dir, dentry, S_IFLNK | 0777, 0, target);
}

static int add_link(struct inode *dir, const struct contigfs_name *name, struct inode *inode,
		    bool replace, struct timespec64 now)
{
	typeof(contigfs_ns_link) *link = replace ? contigfs_ns_link_over : contigfs_ns_link;

	return contigfs_with_space(dir->i_sb,
				   link(contigfs_core(dir), dir->i_ino, name, inode->i_ino, now));
}

static int contigfs_link(struct dentry *old, struct inode *dir, struct dentry *dentry)
{
	struct contigfs_name name = contigfs_dentry_name(dentry);
	struct timespec64 now = current_time(dir);
	struct inode *inode = d_inode(old);
	int err;

	err = add_link(dir, &name, inode, false, now);
	if (err)
		return err;
	inc_nlink(inode);
	contigfs_inode_changed(inode, now);
	contigfs_dir_changed(dir, now);
	ihold(inode);
	d_instantiate(dentry, inode);
	return contigfs_commit_if_dirsync(dir);
}

static int contigfs_remove(struct inode *dir, struct dentry *dentry)
{
	struct contigfs_name name = contigfs_dentry_name(dentry);
	struct timespec64 now = current_time(dir);
	int err;

	if (d_is_dir(dentry))
		err = contigfs_ns_rmdir(contigfs_core(dir), dir->i_ino, &name, now);
	else
		err = contigfs_ns_unlink(contigfs_core(dir), dir->i_ino, &name, now);
	if (err)
		return err;
	name_removed(d_inode(dentry), now);
	add_subdirs(dir, -d_is_dir(dentry));
	contigfs_dir_changed(dir, now);
	return contigfs_commit_if_dirsync(dir);
}

static int rename_with_whiteout(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
				struct contigfs_rename *rename)
{
	struct contigfs_draft draft;
	int err;

	err = contigfs_draft_init(&draft, idmap, dir, &dentry->d_name, S_IFCHR | WHITEOUT_MODE,
				  WHITEOUT_DEV);
	if (!err) {
		rename->whiteout = &draft.new;
		err = contigfs_with_space(dir->i_sb,
					  contigfs_ns_rename(contigfs_core(dir), rename));
		rename->whiteout = NULL;
	}
	contigfs_draft_destroy(&draft);
	return err;
}

static void renamed(const struct contigfs_rename *rename, struct inode *old_dir, struct dentry *old,
		    struct inode *new_dir, struct dentry *new)
{
	int arrives = d_is_dir(old), leaves = d_is_dir(new);

	contigfs_inode_changed(d_inode(old), rename->now);
	if (rename->exchange)
		contigfs_inode_changed(d_inode(new), rename->now);
	else if (d_really_is_positive(new))
		name_removed(d_inode(new), rename->now);

	add_subdirs(new_dir, arrives - leaves);
	add_subdirs(old_dir, (rename->exchange ? leaves : 0) - arrives);
	contigfs_dir_changed(old_dir, rename->now);
	contigfs_dir_changed(new_dir, rename->now);
}

/* Exports publish an O_TMPFILE by renaming it, which unlike link() can replace a file. */
static int rename_tmpfile(struct inode *inode, struct inode *dir, struct dentry *new,
			  unsigned int flags)
{
	struct contigfs_name name = contigfs_dentry_name(new);
	struct timespec64 now = current_time(dir);
	int err;

	if (!(inode_state_read_once(inode) & I_LINKABLE))
		return -ENOENT;
	if (flags & ~RENAME_NOREPLACE)
		return -EINVAL;
	err = add_link(dir, &name, inode, !flags, now);
	if (err)
		return err;

	inc_nlink(inode);
	scoped_guard(spinlock, &inode->i_lock)
		inode_state_clear(inode, I_LINKABLE);
	contigfs_inode_changed(inode, now);
	if (d_really_is_positive(new))
		name_removed(d_inode(new), now);
	contigfs_dir_changed(dir, now);
	return contigfs_commit_if_dirsync(dir);
}

static int contigfs_rename(struct mnt_idmap *idmap, struct inode *old_dir, struct dentry *old,
			   struct inode *new_dir, struct dentry *new, unsigned int flags)
{
	struct contigfs_rename rename = {
		.old_dir = old_dir->i_ino,
		.old_name = contigfs_dentry_name(old),
		.new_dir = new_dir->i_ino,
		.new_name = contigfs_dentry_name(new),
		.noreplace = flags & RENAME_NOREPLACE,
		.exchange = flags & RENAME_EXCHANGE,
	};
	int err;

	if (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT))
		return -EINVAL;

	/* Programs replace files this way without fsync, and count on finding old or new. */
	if (d_is_reg(old) && d_really_is_positive(new)) {
		err = contigfs_write_and_wait(d_inode(old)->i_mapping, 0, LLONG_MAX);
		if (err)
			return err;
	}

	if (!d_inode(old)->i_nlink)
		return rename_tmpfile(d_inode(old), new_dir, new, flags);

	rename.now = current_time(old_dir);
	if (flags & RENAME_WHITEOUT)
		err = rename_with_whiteout(idmap, old_dir, old, &rename);
	else
		err = contigfs_with_space(old_dir->i_sb,
					  contigfs_ns_rename(contigfs_core(old_dir), &rename));
	if (err)
		return err;
	renamed(&rename, old_dir, old, new_dir, new);
	return contigfs_commit_if_dirsync(old_dir) ?: contigfs_commit_if_dirsync(new_dir);
}

const struct inode_operations contigfs_dir_inode_ops = {
	.lookup		= contigfs_lookup,
	.create		= contigfs_create,
	.mknod		= contigfs_mknod,
	.mkdir		= contigfs_mkdir,
	.symlink	= contigfs_symlink,
	.tmpfile	= contigfs_tmpfile,
	.link		= contigfs_link,
	.unlink		= contigfs_remove,
	.rmdir		= contigfs_remove,
	.rename		= contigfs_rename,
	.getattr	= contigfs_getattr,
	.setattr	= contigfs_setattr,
	.listxattr	= contigfs_listxattr,
	.get_inode_acl	= contigfs_get_acl,
	.set_acl	= contigfs_set_acl,
	.fileattr_get	= contigfs_fileattr_get,
	.fileattr_set	= contigfs_fileattr_set,
};
