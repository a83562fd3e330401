// SPDX-License-Identifier: GPL-2.0-only
/* New inodes. Each reaches flash in one transaction, with its name, ACLs and security labels. */
#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/security.h>
#include <linux/xattr.h>

#include "vfs.h"

static int add_acl(struct contigfs_draft *draft, const struct posix_acl *acl, int type)
{
	int err;

	if (!acl)
		return 0;
	err = contigfs_acl_encode(acl, type, &draft->xattrs[draft->new.xattr_count]);
	if (!err)
		draft->new.xattr_count++;
	return err;
}

static int inherit_acls(struct contigfs_draft *draft, struct inode *dir)
{
	struct posix_acl *default_acl, *acl;
	int err;

	err = posix_acl_create(dir, &draft->inode->i_mode, &default_acl, &acl);
	/* The default ACL is lost. A private file allows no more than that ACL could have. */
	if (err == -EIO && contigfs_xattrs_are_lost(contigfs_core(dir), dir->i_ino)) {
		draft->inode->i_mode &= ~0077;
		return 0;
	}
	if (err)
		return err;
	err = add_acl(draft, default_acl, ACL_TYPE_DEFAULT) ?: add_acl(draft, acl, ACL_TYPE_ACCESS);
	posix_acl_release(default_acl);
	posix_acl_release(acl);
	return err;
}

static int add_labels(struct inode *inode, const struct xattr *labels, void *context)
{
	struct contigfs_draft *draft = context;

	for (const struct xattr *label = labels; label->name; label++) {
		struct contigfs_xattr *xattr;

		if (draft->new.xattr_count == CONTIGFS_DRAFT_XATTRS)
			return -E2BIG;
		xattr = &draft->xattrs[draft->new.xattr_count++];
		xattr->name = kasprintf(GFP_KERNEL, XATTR_SECURITY_PREFIX "%s", label->name);
		xattr->value = kmemdup(label->value, label->value_len, GFP_KERNEL);
		xattr->len = label->value_len;
		if (!xattr->name || !xattr->value)
			return -ENOMEM;
	}
	return 0;
}

/* Call contigfs_draft_destroy() whether or not this succeeds. */
int contigfs_draft_init(struct contigfs_draft *draft, struct mnt_idmap *idmap, struct inode *dir,
			const struct qstr *name, umode_t mode, dev_t rdev)
{
	struct inode *inode = new_inode(dir->i_sb);
	int err;

	*draft = (struct contigfs_draft){ .inode = inode, .new.xattrs = draft->xattrs };
	if (!inode)
		return -ENOMEM;
	inode_init_owner(idmap, inode, dir, mode);

	err = inherit_acls(draft, dir);
	draft->nr_acls = draft->new.xattr_count;
	if (!err)
		err = security_inode_init_security(inode, dir, name, add_labels, draft);

	draft->new.attr = (struct contigfs_attr){
		.mode = inode->i_mode,
		.uid = i_uid_read(inode),
		.gid = i_gid_read(inode),
		.rdev = new_encode_dev(rdev),
		.flags = contigfs_inherited_flags(dir, mode),
		.btime = current_time(dir),
	};
	return err;
}

void contigfs_draft_destroy(struct contigfs_draft *draft)
{
	for (unsigned int i = 0; i < draft->new.xattr_count; i++) {
		if (i >= draft->nr_acls)
			kfree(draft->xattrs[i].name);
		kfree(draft->xattrs[i].value);
	}
	iput(draft->inode);
}

/* Turns a draft that is on flash into a locked new inode. */
static struct inode *publish(struct contigfs_draft *draft)
{
	struct inode *inode = draft->inode;

	contigfs_inode_from_attr(inode, &draft->new.attr);
	if (insert_inode_locked(inode)) {
		pr_err_ratelimited("%s: inode %llu was free while in use; run fsck.contigfs\n",
				   inode->i_sb->s_id, draft->new.attr.ino);
		return ERR_PTR(-EUCLEAN);
	}
	return no_free_ptr(draft->inode);
}

static int create_from_draft(struct contigfs_draft *draft, struct inode *dir, struct dentry *dentry,
			     const char *target)
{
	struct contigfs_name name = contigfs_dentry_name(dentry);
	struct inode *inode;
	int err;

	if (target) {
		draft->new.target = (struct contigfs_name){ target, strlen(target) };
		draft->inode->i_link = kstrdup(target, GFP_KERNEL_ACCOUNT);
		if (!draft->inode->i_link)
			return -ENOMEM;
	}
	err = contigfs_with_space(dir->i_sb,
				  contigfs_ns_create(contigfs_core(dir), dir->i_ino, &name,
						     &draft->new));
	if (err)
		return err;

	if (S_ISDIR(draft->new.attr.mode))
		inc_nlink(dir);
	contigfs_dir_changed(dir, draft->new.attr.btime);
	inode = publish(draft);
	if (IS_ERR(inode)) {
		d_drop(dentry);
		return PTR_ERR(inode);
	}
	d_instantiate_new(dentry, inode);
	return contigfs_commit_if_dirsync(dir);
}

int contigfs_create_entry(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			  umode_t mode, dev_t rdev, const char *target)
{
	struct contigfs_draft draft;
	int err;

	err = contigfs_draft_init(&draft, idmap, dir, &dentry->d_name, mode, rdev);
	if (!err)
		err = create_from_draft(&draft, dir, dentry, target);
	contigfs_draft_destroy(&draft);
	return err;
}

static int tmpfile_from_draft(struct contigfs_draft *draft, struct file *file)
{
	struct inode *inode = draft->inode;
	int err;

	err = contigfs_with_space(inode->i_sb,
				  contigfs_ns_tmpfile(contigfs_core(inode), &draft->new));
	if (err)
		return err;
	/* d_tmpfile() takes one link away. */
	draft->new.attr.nlink = 1;
	inode = publish(draft);
	if (IS_ERR(inode))
		return PTR_ERR(inode);
	d_tmpfile(file, inode);
	unlock_new_inode(inode);
	return 0;
}

int contigfs_tmpfile(struct mnt_idmap *idmap, struct inode *dir, struct file *file, umode_t mode)
{
	struct contigfs_draft draft;
	int err;

	err = contigfs_draft_init(&draft, idmap, dir, NULL, mode, 0);
	if (!err)
		err = tmpfile_from_draft(&draft, file);
	contigfs_draft_destroy(&draft);
	return finish_open_simple(file, err);
}
