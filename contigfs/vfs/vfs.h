/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * contigfs as system calls see it: the inode, file and export operations of the VFS.
 *
 * An operation on names or attributes first has the core change flash, in one transaction, and then
 * makes the inode in memory agree. If the core refuses, nothing has changed. An operation on a
 * file's bytes follows the rules in ../data/data.h, which keep it coherent with remote access.
 * Neither kind is durable until the next commit, which fsync asks for.
 */
#ifndef CONTIGFS_VFS_H
#define CONTIGFS_VFS_H

#include "../data/data.h"

struct posix_acl;

static inline struct contigfs_name contigfs_dentry_name(const struct dentry *dentry)
{
	return (struct contigfs_name){ dentry->d_name.name, dentry->d_name.len };
}

/* Call it after the core has stored a change at @ctime. ../data/record.c explains the dirtying. */
static inline void contigfs_inode_changed(struct inode *inode, struct timespec64 ctime)
{
	inode_set_ctime_to_ts(inode, ctime);
	mark_inode_dirty_sync(inode);
}

static inline int contigfs_commit_if_sync(const struct inode *inode)
{
	return IS_SYNC(inode) ? contigfs_commit(inode->i_sb) : 0;
}

static inline int contigfs_commit_if_dirsync(const struct inode *dir)
{
	return IS_DIRSYNC(dir) ? contigfs_commit(dir->i_sb) : 0;
}

/* acl.c */

struct posix_acl *contigfs_get_acl(struct inode *inode, int type, bool rcu);
int contigfs_set_acl(struct mnt_idmap *idmap, struct dentry *dentry, struct posix_acl *acl,
		     int type);
/* The caller frees @xattr->value. */
int contigfs_acl_encode(const struct posix_acl *acl, int type, struct contigfs_xattr *xattr);
int contigfs_acl_chmod(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask);

/* attr.c */

int contigfs_getattr(struct mnt_idmap *idmap, const struct path *path, struct kstat *stat,
		     u32 request_mask, unsigned int query_flags);
int contigfs_setattr(struct mnt_idmap *idmap, struct dentry *dentry, struct iattr *iattr);
int contigfs_fileattr_get(struct dentry *dentry, struct file_kattr *fa);
int contigfs_fileattr_set(struct mnt_idmap *idmap, struct dentry *dentry, struct file_kattr *fa);
void contigfs_apply_flags(struct inode *inode, u32 flags);
u32 contigfs_inherited_flags(const struct inode *dir, umode_t mode);
/* Gives @dir in memory the times that an operation on one of its names has stored. */
void contigfs_dir_changed(struct inode *dir, struct timespec64 now);

/* buffered.c */

ssize_t contigfs_buffered_write(struct kiocb *iocb, struct iov_iter *from);
/* Zeroes @len bytes of one block, through the page cache. */
int contigfs_buffered_zero(struct inode *inode, loff_t pos, size_t len);
/* Writes @page to block @index through the page cache, and extends the file to cover it. */
int contigfs_buffered_restore(struct inode *inode, pgoff_t index, struct page *page);

/* create.c */

#define CONTIGFS_DRAFT_XATTRS	8

/* An inode that is not on flash yet, with what it inherits from its directory. */
struct contigfs_draft {
	struct inode *inode;
	struct contigfs_new_inode new;
	struct contigfs_xattr xattrs[CONTIGFS_DRAFT_XATTRS];
	unsigned int nr_acls;	/* the first xattrs are ACLs, whose names need no freeing */
};

int contigfs_draft_init(struct contigfs_draft *draft, struct mnt_idmap *idmap, struct inode *dir,
			const struct qstr *name, umode_t mode, dev_t rdev);
void contigfs_draft_destroy(struct contigfs_draft *draft);
int contigfs_create_entry(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			  umode_t mode, dev_t rdev, const char *target);
int contigfs_tmpfile(struct mnt_idmap *idmap, struct inode *dir, struct file *file, umode_t mode);

/* direct.c, direct_read.c and direct_write.c */

int contigfs_direct_init(void);
void contigfs_direct_exit(void);

/* Ends direct IO. Its work may wait for folios, and so must not share readahead's queue. */
extern struct workqueue_struct *contigfs_direct_queue;

/* A larger request goes in steps of this size, and only the last is asynchronous. */
#define CONTIGFS_DIRECT_STEP	((size_t)FLASH_WRITE_BLOCKS << FLASH_BLOCK_SHIFT)

/*
 * Counts the pages that queued requests hold. No cgroup pays for those, and io_uring does not limit
 * them. So past a limit, a request is not queued, and its caller waits until it is done.
 */
extern atomic_long_t contigfs_queued_pages;

static inline bool contigfs_may_queue(struct kiocb *iocb)
{
	return !is_sync_kiocb(iocb) &&
	       atomic_long_read(&contigfs_queued_pages) < totalram_pages() / 32;
}

/* These need i_rwsem, exclusively if a write extends the file. */
ssize_t contigfs_direct_read(struct kiocb *iocb, struct iov_iter *to);
/* Takes whole blocks only. -ENOTBLK: their folios cannot be dropped, so use the page cache. */
ssize_t contigfs_direct_write(struct kiocb *iocb, struct iov_iter *from);

/* extents.c */

/* The first run of blocks in [@block, @end) that hold data, or -ENOENT. */
int contigfs_next_data(struct inode *inode, u64 block, u64 end, struct flash_extent *extent);
loff_t contigfs_file_llseek(struct file *file, loff_t offset, int whence);

/* fallocate.c */

long contigfs_fallocate(struct file *file, int mode, loff_t offset, loff_t len);

/* fsync.c */

int contigfs_fsync(struct file *file, loff_t start, loff_t end, int datasync);

/* inode.c */

struct inode *contigfs_iget(struct super_block *sb, u64 ino);
void contigfs_inode_from_attr(struct inode *inode, const struct contigfs_attr *attr);
int contigfs_write_inode(struct inode *inode, struct writeback_control *wbc);
void contigfs_evict_inode(struct inode *inode);
bool contigfs_recall_inode(struct contigfs_core *core, struct contigfs_attr *attr);

/* inode_cache.c */

int contigfs_inode_cache_init(void);
void contigfs_inode_cache_exit(void);
struct inode *contigfs_alloc_inode(struct super_block *sb);
void contigfs_free_inode(struct inode *inode);

/* ioctl.c */

long contigfs_ioctl(struct file *file, unsigned int command, unsigned long argument);
long contigfs_compat_ioctl(struct file *file, unsigned int command, unsigned long argument);

/* mmap.c */

int contigfs_file_mmap(struct file *file, struct vm_area_struct *vma);

/* scrub.c */

int contigfs_ioctl_scrub_pool(struct super_block *sb, void __user *argument);
int contigfs_ioctl_scrub_step(struct super_block *sb, void __user *argument);

/* xattr.c */

ssize_t contigfs_listxattr(struct dentry *dentry, char *buffer, size_t size);
int contigfs_read_xattr(struct inode *inode, const char *name, void *buffer, size_t size);
/* Stores the fields of @attr in @mask along with it. */
int contigfs_write_xattr(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask,
			 const struct contigfs_xattr *xattr, int flags);

extern const struct export_operations contigfs_export_ops;
extern const struct file_operations contigfs_dir_ops;
extern const struct file_operations contigfs_file_ops;
extern const struct inode_operations contigfs_dir_inode_ops;
extern const struct xattr_handler *const contigfs_xattr_handlers[];

#endif /* CONTIGFS_VFS_H */
