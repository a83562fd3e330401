// SPDX-License-Identifier: GPL-2.0-only
/* Operations on a mounted file system as a whole. */
#include <linux/seq_file.h>
#include <linux/statfs.h>

#include "mount.h"

static void contigfs_put_super(struct super_block *sb)
{
	contigfs_pool_close(contigfs_mount(sb));
}

static int contigfs_sync_fs(struct super_block *sb, int wait)
{
	return wait ? contigfs_commit(sb) : 0;
}

static int contigfs_freeze_fs(struct super_block *sb)
{
	int err = contigfs_write_retried(sb) ?: flash_freeze(contigfs_sb(sb)->pool);

	WRITE_ONCE(contigfs_mount(sb)->store.shared.frozen, !err);
	return err;
}

static int contigfs_unfreeze_fs(struct super_block *sb)
{
	flash_thaw(contigfs_sb(sb)->pool);
	WRITE_ONCE(contigfs_mount(sb)->store.shared.frozen, false);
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

static bool is_upgraded(struct contigfs_mount *mount)
{
	struct flash_stats stats;

	flash_get_stats(mount->fs.pool, &stats);
	return stats.upgraded;
}

/*
 * systemd unmounts whatever shows a device that goes away, so a pool with a roster shows none. Nor
 * does it show "UUID=", which mount(8) would have to resolve for a remount.
 */
static int contigfs_show_devname(struct seq_file *seq, struct dentry *root)
{
	struct contigfs_mount *mount = contigfs_mount(root->d_sb);

	if (is_upgraded(mount))
		seq_printf(seq, "contigfs:%pU", &root->d_sb->s_uuid);
	else
		seq_escape(seq, mount->source, " \t\n\\#");
	return 0;
}

static int contigfs_show_options(struct seq_file *seq, struct dentry *root)
{
	struct contigfs_mount *mount = contigfs_mount(root->d_sb);
	unsigned int first = is_upgraded(mount) ? 0 : 1;

	scoped_guard(mutex, &mount->drives_lock)
		for (unsigned int i = first; i < CONTIGFS_DRIVES; i++)
			if (mount->drives[i].file && READ_ONCE(mount->drives[i].dev))
				seq_show_option(seq, "device", mount->drives[i].path);
	if (mount->options.degraded)
		seq_puts(seq, ",degraded");
	if (mount->options.commit_seconds)
		seq_printf(seq, ",commit=%u", mount->options.commit_seconds);
	if (mount->options.nodiscard)
		seq_puts(seq, ",nodiscard");
	return 0;
}

static void contigfs_shutdown(struct super_block *sb)
{
	struct contigfs_mount *mount = contigfs_mount(sb);
	struct flash_stats stats;

	if (!flash_drop_gone_drives(mount->fs.pool))
		return;
	/* With other drives left, this mount is the last chance to save what they hold. */
	flash_get_stats(mount->fs.pool, &stats);
	if (stats.identity.drive_count == 1)
		WRITE_ONCE(mount->fs.gone, true);
	flash_fail(mount->fs.pool, -ENODEV, "a member was removed");
}

const struct super_operations contigfs_super_ops = {
	.alloc_inode	= contigfs_alloc_inode,
	.free_inode	= contigfs_free_inode,
	.write_inode	= contigfs_write_inode,
	.evict_inode	= contigfs_evict_inode,
	.put_super	= contigfs_put_super,
	.sync_fs	= contigfs_sync_fs,
	.freeze_fs	= contigfs_freeze_fs,
	.unfreeze_fs	= contigfs_unfreeze_fs,
	.statfs		= contigfs_statfs,
	.show_devname	= contigfs_show_devname,
	.show_options	= contigfs_show_options,
	.shutdown	= contigfs_shutdown,
};
