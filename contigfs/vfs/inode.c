// SPDX-License-Identifier: GPL-2.0-only
/* Loading inodes from flash, writing them back, and evicting them. */
#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/writeback.h>

#include "vfs.h"

static char *read_target(struct inode *inode)
{
	char *target = kmalloc(inode->i_size + 1, GFP_KERNEL_ACCOUNT);
	int len;

	if (!target)
		return ERR_PTR(-ENOMEM);
	len = contigfs_symlink_read(contigfs_core(inode), inode->i_ino, target, inode->i_size + 1);
	if (len < 0) {
		kfree(target);
		return ERR_PTR(len);
	}
	return target;
}

static const char *read_link_again(struct dentry *dentry, struct inode *inode,
				   struct delayed_call *done)
{
	char *target = dentry ? read_target(inode) : ERR_PTR(-ECHILD);

	if (!IS_ERR(target))
		set_delayed_call(done, kfree_link, target);
	return target;
}

static const struct inode_operations plain_inode_ops = {
	.getattr	= contigfs_getattr,
	.setattr	= contigfs_setattr,
	.listxattr	= contigfs_listxattr,
	.get_inode_acl	= contigfs_get_acl,
	.set_acl	= contigfs_set_acl,
	.fileattr_get	= contigfs_fileattr_get,
	.fileattr_set	= contigfs_fileattr_set,
};

static const struct inode_operations symlink_inode_ops = {
	.get_link	= simple_get_link,
	.getattr	= contigfs_getattr,
	.setattr	= contigfs_setattr,
	.listxattr	= contigfs_listxattr,
};

/* A symlink whose target cannot be read can still be removed or replaced. */
static const struct inode_operations unread_symlink_inode_ops = {
	.get_link	= read_link_again,
	.getattr	= contigfs_getattr,
	.setattr	= contigfs_setattr,
	.listxattr	= contigfs_listxattr,
};

static void set_operations(struct inode *inode, dev_t rdev)
{
	switch (inode->i_mode & S_IFMT) {
	case S_IFREG:
		inode->i_op = &plain_inode_ops;
		inode->i_fop = &contigfs_file_ops;
		inode->i_mapping->a_ops = &contigfs_address_space_ops;
		mapping_set_stable_writes(inode->i_mapping);
		break;
	case S_IFDIR:
		inode->i_op = &contigfs_dir_inode_ops;
		inode->i_fop = &contigfs_dir_ops;
		break;
	case S_IFLNK:
		inode->i_op = &symlink_inode_ops;
		break;
	default:
		inode->i_op = &plain_inode_ops;
		init_special_inode(inode, inode->i_mode, rdev);
	}
}

void contigfs_inode_from_attr(struct inode *inode, const struct contigfs_attr *attr)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	inode->i_ino = attr->ino;
	inode->i_mode = attr->mode;
	inode->i_generation = attr->generation;
	inode->i_size = attr->size;
	inode->i_blocks = attr->blocks << (CONTIGFS_BLOCK_SHIFT - SECTOR_SHIFT);
	set_nlink(inode, attr->nlink);
	i_uid_write(inode, attr->uid);
	i_gid_write(inode, attr->gid);
	inode_set_atime_to_ts(inode, attr->atime);
	inode_set_mtime_to_ts(inode, attr->mtime);
	inode_set_ctime_to_ts(inode, attr->ctime);
	ci->btime = attr->btime;
	atomic64_set(&ci->change.stored, attr->change);
	ci->change.told = attr->change;
	if (attr->truncating)
		set_bit(CONTIGFS_TRIM_OWED, &ci->state);
	if (attr->lost)
		set_bit(CONTIGFS_CONTENTS_LOST, &ci->state);
	if (attr->guessed & CONTIGFS_GUESSED_LINKS)
		set_bit(CONTIGFS_LINKS_GUESSED, &ci->state);

	contigfs_apply_flags(inode, attr->flags);
	/* Storing a new atime would write the guessed record over one that may yet come back. */
	if (attr->guessed)
		inode_set_flags(inode, S_NOATIME, S_NOATIME);
	set_operations(inode, new_decode_dev(attr->rdev));
	ci->has_xattrs = attr->xattr_bytes;
	if (!ci->has_xattrs) {
		cache_no_acl(inode);
		inode_has_no_xattr(inode);
	}
}

static int read_inode(struct inode *inode)
{
	struct contigfs_attr attr;
	int err;

	err = contigfs_inode_load(contigfs_core(inode), inode->i_ino, &attr);
	if (err)
		return err;
	/* An orphan that is still in use is in memory already. */
	if (!attr.nlink)
		return -ESTALE;

	contigfs_inode_from_attr(inode, &attr);
	if (S_ISLNK(attr.mode)) {
		char *target = read_target(inode);

		if (IS_ERR(target))
			inode->i_op = &unread_symlink_inode_ops;
		else
			inode->i_link = target;
	}
	return 0;
}

/* The core's recall(): describes an inode from memory, because its record on flash is lost. */
bool contigfs_recall_inode(struct contigfs_core *core, struct contigfs_attr *attr)
{
	struct contigfs_inode *ci;
	struct inode *inode;

	guard(rcu)();
	inode = find_inode_by_ino_rcu(container_of(core, struct contigfs_sb, core)->vfs, attr->ino);
	if (!inode || inode_state_read_once(inode) & I_NEW)
		return false;

	ci = contigfs_inode(inode);
	contigfs_inode_to_attr(inode, attr);
	attr->truncating = test_bit(CONTIGFS_TRIM_OWED, &ci->state);
	attr->lost = contigfs_contents_are_lost(inode);
	if (test_bit(CONTIGFS_LINKS_GUESSED, &ci->state))
		attr->guessed = CONTIGFS_GUESSED_ATTRIBUTES | CONTIGFS_GUESSED_LINKS;
	attr->nlink = inode->i_nlink;
	attr->generation = inode->i_generation;
	attr->rdev = new_encode_dev(inode->i_rdev);
	attr->xattr_bytes = READ_ONCE(ci->has_xattrs);
	attr->blocks = inode->i_blocks >> (CONTIGFS_BLOCK_SHIFT - SECTOR_SHIFT);
	attr->btime = ci->btime;
	return true;
}

/* -ESTALE if no name leads to the inode. */
struct inode *contigfs_iget(struct super_block *sb, u64 ino)
{
	struct inode *inode = iget_locked(sb, ino);
	int err;

	if (!inode)
		return ERR_PTR(-ENOMEM);
	if (!(inode_state_read_once(inode) & I_NEW))
		return inode;

	err = read_inode(inode);
	if (err) {
		iget_failed(inode);
		return ERR_PTR(err);
	}
	unlock_new_inode(inode);
	return inode;
}

int contigfs_write_inode(struct inode *inode, struct writeback_control *wbc)
{
	int err = contigfs_inode_flush(inode, 0);

	/* sync() and syncfs() commit once, after all inodes. */
	if (err || wbc->sync_mode != WB_SYNC_ALL || wbc->for_sync)
		return err;
	return contigfs_commit(inode->i_sb);
}

void contigfs_evict_inode(struct inode *inode)
{
	truncate_inode_pages_final(inode->i_mapping);
	if (inode->i_nlink)
		contigfs_change_evict(inode);
	if (!inode->i_nlink && !is_bad_inode(inode)) {
		int err;

		sb_start_intwrite(inode->i_sb);
		err = contigfs_inode_delete(contigfs_core(inode), inode->i_ino);
		sb_end_intwrite(inode->i_sb);
		if (err && !flash_error(contigfs_pool(inode)))
			pr_warn_ratelimited("%s: inode %llu is left for the next mount: %pe\n",
					    inode->i_sb->s_id, (u64)inode->i_ino, ERR_PTR(err));
	}
	clear_inode(inode);
}
