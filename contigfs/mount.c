// SPDX-License-Identifier: GPL-2.0-only
/* Mounting, remounting and unmounting. */
#include <linux/blkdev.h>
#include <linux/fs_context.h>
#include <linux/module.h>

#include "contigfs.h"
#include "mount.h"

static void describe_super(struct super_block *sb)
{
	struct flash_stats stats;

	sb->s_magic = CONTIGFS_MAGIC;
	sb->s_blocksize = CONTIGFS_BLOCK_SIZE;
	sb->s_blocksize_bits = CONTIGFS_BLOCK_SHIFT;
	sb->s_maxbytes = CONTIGFS_MAX_FILE_SIZE;
	sb->s_max_links = CONTIGFS_LINK_MAX;
	sb->s_time_gran = 1;
	sb->s_flags |= SB_POSIXACL;
	sb->s_iflags |= SB_I_CGROUPWB;
	sb->s_op = &contigfs_super_ops;
	sb->s_export_op = &contigfs_export_ops;
	sb->s_xattr = contigfs_xattr_handlers;

	flash_get_stats(contigfs_sb(sb)->pool, &stats);
	super_set_uuid(sb, stats.identity.uuid, FLASH_UUID_SIZE);
}

static int load_root(struct super_block *sb, struct fs_context *fc)
{
	struct inode *root = contigfs_iget(sb, CONTIGFS_ROOT_INO);

	if (IS_ERR(root)) {
		errorfc(fc, "%s: cannot read the root directory (%pe); run fsck.contigfs",
			fc->source, root);
		return root == ERR_PTR(-ESTALE) ? -EUCLEAN : PTR_ERR(root);
	}
	sb->s_root = d_make_root(root);
	return sb->s_root ? 0 : -ENOMEM;
}

static struct contigfs_mount *mount_alloc(const struct contigfs_mount_request *request)
{
	struct contigfs_mount *mount = kzalloc(sizeof(*mount), GFP_KERNEL);

	if (!mount)
		return NULL;
	mount->options = request->options;
	mount->opening = request->source;
	INIT_LIST_HEAD(&mount->node);
	contigfs_drives_init(mount);
	contigfs_reaper_init(mount);
	atomic64_set(&mount->fs.write_verifier, get_random_u64());
	return mount;
}

/* After a failure, kill_sb() undoes whatever was done. */
static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	struct contigfs_mount *mount = contigfs_mount(sb);
	int err;

	mount->fs.vfs = sb;
	mount->source = kstrdup(fc->source, GFP_KERNEL);
	err = mount->source ? contigfs_pool_open(mount, fc) : -ENOMEM;
	err = err ?: contigfs_store_init(&mount->store, sb);
	if (!err && !sb_rdonly(sb))
		err = contigfs_pool_make_writable(mount, fc);
	if (err)
		return err;

	describe_super(sb);
	err = load_root(sb, fc);
	if (err)
		return err;
	contigfs_report_add(mount);
	if (!sb_rdonly(sb))
		contigfs_reaper_start(mount);
	return 0;
}

/* This runs under a spinlock, on mounts that may be starting or ending. */
static int has_source(struct super_block *sb, struct fs_context *fc)
{
	const struct contigfs_mount_request *request = fc->fs_private;
	struct contigfs_mount *mount;
	struct contigfs_sb *fs;

	guard(rcu)();
	fs = READ_ONCE(sb->s_fs_info);
	if (!fs || !request->source)
		return false;
	mount = container_of(fs, struct contigfs_mount, fs);
	return READ_ONCE(mount->opening) == request->source ||
	       contigfs_find_drive(mount, request->source);
}

/* A pool that is mounted already is shared as it is. */
static int share_super(struct super_block *sb, struct fs_context *fc)
{
	if ((fc->sb_flags ^ sb->s_flags) & SB_RDONLY) {
		errorfc(fc, "%s is already mounted %s", fc->source,
			sb_rdonly(sb) ? "read-only" : "writable");
		return -EBUSY;
	}
	return contigfs_check_unchanged(contigfs_mount(sb), fc, "a second mount");
}

static int get_tree(struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;
	struct contigfs_mount *mount;
	struct super_block *sb;
	int err;

	if (!fc->source)
		return invalfc(fc, "no device given");
	/* If this fails, opening the device will say why. */
	if (lookup_bdev(fc->source, &request->source))
		request->source = 0;
	fc->sb_flags |= SB_NOSEC;
	mount = mount_alloc(request);
	if (!mount)
		return -ENOMEM;
	/* A new superblock takes this over. */
	fc->s_fs_info = &mount->fs;
	sb = sget_fc(fc, has_source, set_anon_super_fc);
	if (xchg(&fc->s_fs_info, NULL))
		kfree(mount);
	if (IS_ERR(sb))
		return PTR_ERR(sb);
	err = sb->s_root ? share_super(sb, fc) : fill_super(sb, fc);
	if (err) {
		deactivate_locked_super(sb);
		return err;
	}
	sb->s_flags |= SB_ACTIVE;
	fc->root = dget(sb->s_root);
	return 0;
}

static int remount_read_only(struct contigfs_mount *mount, struct fs_context *fc)
{
	int err;

	contigfs_reaper_stop(mount);
	err = sync_filesystem(mount->fs.vfs) ?: contigfs_write_retried(mount->fs.vfs);
	/* An emergency remount does not wait for writers, and a failed pool writes nothing. */
	if ((fc->sb_flags & SB_FORCE) || flash_error(mount->fs.pool))
		return 0;
	if (!err)
		return flash_set_readonly(mount->fs.pool, true);
	contigfs_reaper_start(mount);
	return err;
}

static int remount_writable(struct contigfs_mount *mount, struct fs_context *fc)
{
	int err = contigfs_pool_make_writable(mount, fc);

	if (!err)
		contigfs_reaper_start(mount);
	return err;
}

static int reconfigure(struct fs_context *fc)
{
	struct super_block *sb = fc->root->d_sb;
	struct contigfs_mount *mount = contigfs_mount(sb);
	bool read_only = fc->sb_flags & SB_RDONLY;
	int err = contigfs_check_unchanged(mount, fc, "a remount");

	if (err)
		return err;
	if (!(fc->sb_flags_mask & SB_RDONLY) || read_only == sb_rdonly(sb))
		return sync_filesystem(sb);
	return read_only ? remount_read_only(mount, fc) : remount_writable(mount, fc);
}

static void free_request(struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;

	for (unsigned int i = 0; i < request->nr_devices; i++)
		kfree(request->devices[i]);
	for (unsigned int i = 0; i <= request->nr_devices; i++)
		kfree(request->serials[i]);
	kfree(request);
}

static const struct fs_context_operations context_ops = {
	.parse_param	= contigfs_parse_param,
	.get_tree	= get_tree,
	.reconfigure	= reconfigure,
	.free		= free_request,
};

static int init_fs_context(struct fs_context *fc)
{
	struct contigfs_mount_request *request = kzalloc(sizeof(*request), GFP_KERNEL);

	if (!request)
		return -ENOMEM;
	fc->fs_private = request;
	fc->ops = &context_ops;
	return 0;
}

static void kill_sb(struct super_block *sb)
{
	struct contigfs_mount *mount = contigfs_mount(sb);

	contigfs_reaper_stop(mount);
	/* The VFS calls put_super() only if the mount got as far as a root. */
	if (mount->fs.pool && !sb->s_root)
		contigfs_pool_close(mount);
	/* Not kill_anon_super(), which lets a waiting mount go on while drives are still open. */
	generic_shutdown_super(sb);
	contigfs_drives_release(mount);
	free_anon_bdev(sb->s_dev);
	contigfs_store_destroy(&mount->store);
	WRITE_ONCE(sb->s_fs_info, NULL);
	kfree(mount->source);
	kfree_rcu(mount, rcu);
}

struct file_system_type contigfs_type = {
	.owner		 = THIS_MODULE,
	.name		 = "contigfs",
	.init_fs_context = init_fs_context,
	.parameters	 = contigfs_parameters,
	.kill_sb	 = kill_sb,
	.fs_flags	 = FS_REQUIRES_DEV | FS_ALLOW_IDMAP,
};

bool contigfs_owns_inode(const struct inode *inode)
{
	return inode->i_sb->s_type == &contigfs_type;
}

struct region *contigfs_region_create(struct file *file, struct mem_cgroup *memcg)
{
	struct inode *inode = file_inode(file);

	if (!contigfs_owns_inode(inode) || !S_ISREG(inode->i_mode))
		return ERR_PTR(-EINVAL);
	return contigfs_file_region_create(&contigfs_mount(inode->i_sb)->store, file, memcg);
}
