// SPDX-License-Identifier: GPL-2.0-only
/* Operations on a mounted file system as a whole. */
#include <linux/seq_file.h>
#include <linux/statfs.h>

#include "vfs/vfs.h"

static struct inode *alloc_contigfs_inode(struct super_block *sb)
{
	struct contigfs_inode *ci = alloc_inode_sb(sb, contigfs_inode_cache, GFP_KERNEL);

	if (!ci)
		return NULL;
	ci->state = BIT(CONTIGFS_CHANGE_TOLD);
	ci->flags = 0;
	ci->has_xattrs = false;
	atomic64_set(&ci->claims, 0);
	ci->change = (struct contigfs_change){};
	ci->shrinks = 0;
	atomic64_set(&ci->flash_version, 0);
	atomic_set(&ci->writebacks, 0);
	atomic_set(&ci->billed_batches, 0);
	atomic_set(&ci->grouped_syncs, 0);
	ci->write_errors = 0;
	return &ci->vfs;
}

static void free_contigfs_inode(struct inode *inode)
{
	if (S_ISLNK(inode->i_mode))
		kfree(inode->i_link);
	kmem_cache_free(contigfs_inode_cache, contigfs_inode(inode));
}

static void contigfs_put_super(struct super_block *sb)
{
	contigfs_close_pool(contigfs_sb(sb));
}

static int contigfs_sync_fs(struct super_block *sb, int wait)
{
	return wait ? contigfs_commit(sb) : 0;
}

static int contigfs_freeze_fs(struct super_block *sb)
{
	int err = contigfs_write_retried(sb) ?: flash_freeze(contigfs_sb(sb)->pool);

	WRITE_ONCE(contigfs_sb(sb)->store.frozen, !err);
	return err;
}

static int contigfs_unfreeze_fs(struct super_block *sb)
{
	flash_thaw(contigfs_sb(sb)->pool);
	WRITE_ONCE(contigfs_sb(sb)->store.frozen, false);
	return 0;
}

static int contigfs_statfs(struct dentry *dentry, struct kstatfs *buf)
{
	struct contigfs_sb *fs = contigfs_sb(dentry->d_sb);
	u64 inodes = min_t(u64, atomic64_read(&fs->core.inode_count), CONTIGFS_MAX_INO);
	struct flash_stats stats;

	flash_get_stats(fs->pool, &stats);
	buf->f_type = CONTIGFS_MAGIC;
	buf->f_bsize = CONTIGFS_BLOCK_SIZE;
	buf->f_blocks = stats.capacity;
	buf->f_bfree = stats.available;
	buf->f_bavail = stats.available;
	/* The inode table grows on demand. */
	buf->f_ffree = min(stats.available * CONTIGFS_INODES_PER_BLOCK, CONTIGFS_MAX_INO - inodes);
	buf->f_files = inodes + buf->f_ffree;
	buf->f_namelen = CONTIGFS_NAME_MAX;
	buf->f_fsid = uuid_to_fsid(stats.identity.uuid);
	return 0;
}

static int contigfs_show_options(struct seq_file *seq, struct dentry *root)
{
	struct contigfs_sb *fs = contigfs_sb(root->d_sb);

	for (unsigned int i = 1; i < fs->nr_members; i++)
		seq_show_option(seq, "device", fs->members[i].path);
	if (fs->options.commit_seconds)
		seq_printf(seq, ",commit=%u", fs->options.commit_seconds);
	if (fs->options.nodiscard)
		seq_puts(seq, ",nodiscard");
	return 0;
}

static void contigfs_shutdown(struct super_block *sb)
{
	struct contigfs_sb *fs = contigfs_sb(sb);
	struct flash_member_stats member;

	for (unsigned int i = 0; !flash_get_member_stats(fs->pool, i, &member); i++)
		if (member.gone)
			pr_err("%s: the device is gone\n", member.name);
	/* With other members left, this mount is the last chance to save what they hold. */
	if (fs->nr_members == 1)
		WRITE_ONCE(fs->gone, true);
	flash_fail(fs->pool, -ENODEV, "a member was removed");
}

const struct super_operations contigfs_super_ops = {
	.alloc_inode	= alloc_contigfs_inode,
	.free_inode	= free_contigfs_inode,
	.write_inode	= contigfs_write_inode,
	.evict_inode	= contigfs_evict_inode,
	.put_super	= contigfs_put_super,
	.sync_fs	= contigfs_sync_fs,
	.freeze_fs	= contigfs_freeze_fs,
	.unfreeze_fs	= contigfs_unfreeze_fs,
	.statfs		= contigfs_statfs,
	.show_options	= contigfs_show_options,
	.shutdown	= contigfs_shutdown,
};
