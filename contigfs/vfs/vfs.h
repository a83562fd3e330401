/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files that face the VFS share among themselves. */
#ifndef CONTIGFS_VFS_H
#define CONTIGFS_VFS_H

#include <linux/fs_parser.h>

#include "../data/data.h"

struct posix_acl;

#define CONTIGFS_SET_TIMES	(CONTIGFS_SET_ATIME | CONTIGFS_SET_MTIME | CONTIGFS_SET_CTIME)

static inline struct contigfs_name contigfs_dentry_name(const struct dentry *dentry)
{
	return (struct contigfs_name){ dentry->d_name.name, dentry->d_name.len };
}

static inline u64 contigfs_block_of(loff_t pos)
{
	return pos >> CONTIGFS_BLOCK_SHIFT;
}

static inline u64 contigfs_block_after(loff_t pos)
{
	return contigfs_block_of(pos + CONTIGFS_BLOCK_SIZE - 1);
}

/* Follows a change that the core has stored with @ctime. inode.c says why the inode is dirtied. */
static inline void contigfs_inode_changed(struct inode *inode, struct timespec64 ctime)
{
	inode_set_ctime_to_ts(inode, ctime);
	mark_inode_dirty_sync(inode);
}

/* Makes all that has been done so far durable. */
static inline int contigfs_commit(const struct super_block *sb)
{
	return flash_commit(contigfs_sb(sb)->pool, FLASH_COMMIT_ALL);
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

/* buffered.c */

ssize_t contigfs_buffered_write(struct kiocb *iocb, struct iov_iter *from);
/* Zeroes @len bytes of one block, through the page cache. */
int contigfs_buffered_zero(struct inode *inode, loff_t pos, size_t len);
/* Makes a block hold what @page does, through the page cache, and the file reach past it. */
int contigfs_buffered_restore(struct inode *inode, pgoff_t index, struct page *page);

/* create.c */

#define CONTIGFS_DRAFT_XATTRS	8

/* An inode that is not on flash yet, with what it inherits from its directory. */
struct contigfs_draft {
	struct inode *inode;
	struct contigfs_new_inode new;
	struct contigfs_xattr xattrs[CONTIGFS_DRAFT_XATTRS];
	unsigned int nr_acls;	/* they come first, and their names are constants */
};

int contigfs_draft_init(struct contigfs_draft *draft, struct mnt_idmap *idmap, struct inode *dir,
			const struct qstr *name, umode_t mode, dev_t rdev);
void contigfs_draft_destroy(struct contigfs_draft *draft);
int contigfs_create_entry(struct mnt_idmap *idmap, struct inode *dir, struct dentry *dentry,
			  umode_t mode, dev_t rdev, const char *target);
int contigfs_tmpfile(struct mnt_idmap *idmap, struct inode *dir, struct file *file, umode_t mode);

/* direct_read.c and direct_write.c. Both need i_rwsem, exclusively if a write extends the file. */

/* A larger request goes in steps of this size, and only the last is asynchronous. */
#define CONTIGFS_DIRECT_STEP	((size_t)FLASH_WRITE_BLOCKS << FLASH_BLOCK_SHIFT)

/*
 * The pages that queued requests hold. No cgroup pays for them and io_uring does not wait for the
 * device, so past a limit a request is not queued, but served in its caller's time.
 */
extern atomic_long_t contigfs_queued_pages;

static inline bool contigfs_may_queue(struct kiocb *iocb)
{
	return !is_sync_kiocb(iocb) &&
	       atomic_long_read(&contigfs_queued_pages) < totalram_pages() / 32;
}

ssize_t contigfs_direct_read(struct kiocb *iocb, struct iov_iter *to);
/* Takes whole blocks only. -ENOTBLK: the page cache holds on to them, so write through it. */
ssize_t contigfs_direct_write(struct kiocb *iocb, struct iov_iter *from);

/* extents.c */

/* The first run of blocks in [@block, @end) that hold data, or -ENOENT. */
int contigfs_next_data(struct inode *inode, u64 block, u64 end, struct flash_extent *extent);
loff_t contigfs_file_llseek(struct file *file, loff_t offset, int whence);

/* fallocate.c */

long contigfs_fallocate(struct file *file, int mode, loff_t offset, loff_t len);

/* file.c */

int contigfs_fsync(struct file *file, loff_t start, loff_t end, int datasync);

/* folio.c */

/* Takes the claim, if any, off a locked folio. Returns the number of blocks, 0 or 1. */
unsigned int contigfs_folio_take_claim(struct folio *folio);
/* Dirties a folio again whose writeback has failed, and not yet ended. */
void contigfs_folio_retry(struct folio *folio);

/* inode.c */

struct inode *contigfs_iget(struct super_block *sb, u64 ino);
void contigfs_inode_from_attr(struct inode *inode, const struct contigfs_attr *attr);
void contigfs_inode_to_attr(struct inode *inode, struct contigfs_attr *attr);
/* Stores the times and change counter, raises the size to @size, and adds @blocks to the count. */
int contigfs_inode_update(struct inode *inode, struct flash_txn *txn, loff_t size, s64 blocks);
/* The same in a transaction of its own. */
int contigfs_inode_flush(struct inode *inode, loff_t size);
int contigfs_write_inode(struct inode *inode, struct writeback_control *wbc);
void contigfs_evict_inode(struct inode *inode);
bool contigfs_recall_inode(struct contigfs_core *core, struct contigfs_attr *attr);

static inline bool contigfs_contents_are_lost(const struct inode *inode)
{
	return unlikely(test_bit(CONTIGFS_CONTENTS_LOST, &contigfs_inode(inode)->state));
}

/* ioctl.c */

long contigfs_ioctl(struct file *file, unsigned int command, unsigned long argument);
long contigfs_compat_ioctl(struct file *file, unsigned int command, unsigned long argument);

/* mmap.c */

int contigfs_file_mmap(struct file *file, struct vm_area_struct *vma);

/* module.c */

extern struct kmem_cache *contigfs_inode_cache;
/* Ends page cache reads. Its work waits for nothing. */
extern struct workqueue_struct *contigfs_read_queue;
/* Ends direct IO. Its work may wait for folios, and so for the queue above. */
extern struct workqueue_struct *contigfs_direct_queue;

/* mount.c */

bool contigfs_has_member(const struct contigfs_sb *fs, dev_t dev);
void contigfs_close_pool(struct contigfs_sb *fs);

/* namei.c */

/* Brings the times in memory level with what a namespace operation has stored. */
void contigfs_dir_changed(struct inode *dir, struct timespec64 now);

/* options.c */

/* What the user asked for. */
struct contigfs_mount_request {
	struct contigfs_options options;
	bool sets_commit;
	bool sets_discard;
	unsigned int nr_devices;
	char *devices[FLASH_MAX_MEMBERS];
};

extern const struct fs_parameter_spec contigfs_parameters[];

int contigfs_parse_param(struct fs_context *fc, struct fs_parameter *param);
/* Refuses what @fc asks of the mounted @fs and cannot have, by an @action such as "a remount". */
int contigfs_check_unchanged(struct contigfs_sb *fs, struct fs_context *fc, const char *action);

/* pools.c */

void contigfs_pools_add(struct contigfs_sb *fs);
void contigfs_pools_remove(struct contigfs_sb *fs);

/* reaper.c */

void contigfs_reaper_init(struct contigfs_reaper *reaper);
/* Both need s_umount. The reaper runs only while the pool is writable. */
void contigfs_reaper_start(struct contigfs_sb *fs);
void contigfs_reaper_stop(struct contigfs_sb *fs);
/* Whether the reaper has got further than *@steps, or does so soon. Start with 0. */
bool contigfs_reaper_wait(struct super_block *sb, unsigned long *steps);

/* Repeats @call, outside a transaction, while it lacks space that the reaper may yet free. */
#define contigfs_with_space(sb, call) ({					\
	unsigned long steps_ = 0;						\
	int result_;								\
										\
	do {									\
		result_ = (call);						\
	} while (result_ == -ENOSPC && contigfs_reaper_wait(sb, &steps_));	\
	result_;								\
})

/* region_sync.c */

int contigfs_syncer_init(struct contigfs_syncer *syncer, const char *pool_name);
void contigfs_syncer_stop(struct contigfs_syncer *syncer);

/* scrub.c */

int contigfs_ioctl_scrub_pool(struct super_block *sb, void __user *argument);
int contigfs_ioctl_scrub_step(struct super_block *sb, void __user *argument);

/* truncate.c */

/* For a pool that has failed: lowers i_size to the end of what flash has. */
void contigfs_forget_unwritten_end(struct inode *inode);

/* These need i_rwsem exclusively. */

/* Before i_size rises past a folio that is dropped: a reader may hold it, with its zeros. */
void contigfs_retire_last_folio(struct inode *inode);

/* Sets the size to @attr->size, and stores the fields in @mask with it. */
int contigfs_resize(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask);
/* Finishes a truncation that failed, or that a read-only mount found unfinished. */
int contigfs_settle_trim(struct inode *inode);
/* Clears what a mapping has stored past the end, before i_size uncovers it. */
void contigfs_clear_past_end(struct inode *inode);

/* write.c */

/* A write of file data, which keeps the inode's record in step with the map. */
struct contigfs_write {
	struct flash_write flash;
	struct inode *inode;
	loff_t size;		/* of the file, with these blocks in it */
	u32 claimed;		/* as it was submitted */
	bool is_writeback;
};

void contigfs_write_init(struct contigfs_write *write, struct inode *inode,
			 struct flash_write_block *blocks,
			 void (*done)(struct flash_write *write, int error));
/* @flags are those of flash_write_submit(). */
void contigfs_write_submit(struct contigfs_write *write, unsigned int flags);
/* The first thing to do once it is done. */
void contigfs_write_ended(struct contigfs_write *write);
/* Returns 1 if it claimed a block, 0 if none is needed, or an error. */
int contigfs_claim_block(struct inode *inode, u64 block, unsigned int flags);
int contigfs_claim(struct inode *inode, unsigned int blocks);
void contigfs_unclaim(struct inode *inode, unsigned int blocks);

/* writeback.c */

int contigfs_writeback_init(void);
void contigfs_writeback_exit(void);
int contigfs_writepages(struct address_space *mapping, struct writeback_control *wbc);
/*
 * As filemap_fdatawrite_range(), with @flags for the last write. Errors go to the mapping. Unless
 * the write is @billed, the limits of the file's cgroup do not apply.
 */
void contigfs_write_for_sync(struct address_space *mapping, loff_t start, loff_t end,
			     unsigned int flags, bool billed);
/* As filemap_write_and_wait_range(), but a concurrent sync cannot take its error away. */
int contigfs_write_and_wait(struct address_space *mapping, loff_t start, loff_t end);
/* The same for folios that the caller dirties itself: it takes the sample before it does. */
errseq_t contigfs_sample_write_errors(struct address_space *mapping);
int contigfs_write_and_wait_since(struct address_space *mapping, loff_t start, loff_t end,
				  errseq_t since);

/*
 * Before the pool stops taking writes. The VFS has synced it, but takes no notice of folios that
 * failed and are dirty again. -EIO if any fails once more.
 */
int contigfs_write_retried(struct super_block *sb);

/* Before a kernel thread dirties @blocks. With FLASH_NOWAIT, -EAGAIN instead of any wait. */
int contigfs_throttle_worker(struct address_space *mapping, unsigned int blocks, unsigned int flags);

/* xattr.c */

ssize_t contigfs_listxattr(struct dentry *dentry, char *buffer, size_t size);
int contigfs_read_xattr(struct inode *inode, const char *name, void *buffer, size_t size);
/* Stores the fields of @attr in @mask along with it. */
int contigfs_write_xattr(struct inode *inode, const struct contigfs_attr *attr, unsigned int mask,
			 const struct contigfs_xattr *xattr, int flags);

extern const struct address_space_operations contigfs_address_space_ops;
extern const struct export_operations contigfs_export_ops;
extern const struct file_operations contigfs_dir_ops;
extern const struct file_operations contigfs_file_ops;
extern const struct inode_operations contigfs_dir_inode_ops;
extern const struct super_operations contigfs_super_ops;
extern const struct xattr_handler *const contigfs_xattr_handlers[];
extern struct file_system_type contigfs_type;

#endif /* CONTIGFS_VFS_H */
