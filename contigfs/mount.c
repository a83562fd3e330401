// SPDX-License-Identifier: GPL-2.0-only
/* Mounting, remounting and unmounting. */
#include <linux/blkdev.h>
#include <linux/fs_context.h>
#include <linux/module.h>

#include "vfs/vfs.h"

static struct block_device *member_bdev(const struct contigfs_sb *fs, unsigned int member)
{
	return member ? file_bdev(fs->members[member].file) : fs->vfs->s_bdev;
}

bool contigfs_has_member(const struct contigfs_sb *fs, dev_t dev)
{
	for (unsigned int i = 0; i < fs->nr_members; i++)
		if (member_bdev(fs, i)->bd_dev == dev)
			return true;
	return false;
}

static int refuse_device(struct fs_context *fc, const char *path, int err)
{
	switch (err) {
	case -ENOENT:
		errorfc(fc, "%s does not exist", path);
		break;
	case -ENOTBLK:
		errorfc(fc, "%s is not a block device", path);
		break;
	case -EBUSY:
		errorfc(fc, "%s is in use", path);
		break;
	default:
		errorfc(fc, "cannot open %s: %pe", path, ERR_PTR(err));
	}
	return err;
}

static int open_member(struct contigfs_sb *fs, struct fs_context *fc, const char *path)
{
	struct file *file;
	dev_t dev;
	int err;

	err = lookup_bdev(path, &dev);
	if (err)
		return refuse_device(fc, path, err);
	/* One list of all members then serves whichever of them is the source. */
	if (contigfs_has_member(fs, dev))
		return 0;
	if (fs->nr_members == FLASH_MAX_MEMBERS)
		return invalfc(fc, "a pool has at most %u devices", FLASH_MAX_MEMBERS);

	file = fs_bdev_file_open_by_path(path, sb_open_mode(fc->sb_flags), fs->vfs, fs->vfs);
	if (IS_ERR(file))
		return refuse_device(fc, path, PTR_ERR(file));
	fs->members[fs->nr_members].file = file;
	fs->members[fs->nr_members].path = kstrdup(path, GFP_KERNEL);
	return fs->members[fs->nr_members++].path ? 0 : -ENOMEM;
}

static int open_members(struct contigfs_sb *fs, struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;

	fs->members[0].path = kstrdup(fc->source, GFP_KERNEL);
	if (!fs->members[0].path)
		return -ENOMEM;
	fs->nr_members = 1;

	for (unsigned int i = 0; i < request->nr_devices; i++) {
		int err = open_member(fs, fc, request->devices[i]);

		if (err)
			return err;
	}
	return 0;
}

static int check_members_writable(const struct contigfs_sb *fs, struct fs_context *fc)
{
	for (unsigned int i = 0; i < fs->nr_members; i++) {
		if (bdev_read_only(member_bdev(fs, i))) {
			errorfc(fc, "%s is write-protected", fs->members[i].path);
			return -EACCES;
		}
	}
	return 0;
}

static void name_range(void *context, u64 range, char *name, size_t size)
{
	u64 ino = FIELD_GET(CONTIGFS_RANGE_INO, range);

	if (ino)
		snprintf(name, size, "inode %llu", ino);
	else if (FIELD_GET(CONTIGFS_RANGE_KIND, range) == CONTIGFS_KIND_SUPER)
		strscpy(name, "the file system's header", size);
	else
		strscpy(name, "the inode table", size);
}

/* Read-only at first, so that a mount that is refused has written nothing. */
static int open_pool(struct contigfs_sb *fs, struct fs_context *fc)
{
	struct flash_device *devices __free(kfree) =
		kcalloc(fs->nr_members, sizeof(*devices), GFP_KERNEL);
	struct flash_open_options options = {
		.flags = FLASH_OPEN_READONLY | (fs->options.nodiscard ? FLASH_OPEN_NODISCARD : 0),
		.commit_interval_ms = fs->options.commit_seconds * MSEC_PER_SEC,
		.name_range = name_range,
	};
	struct flash_message message = {};
	struct flash_pool *pool;
	const char *why;
	int err;

	if (!devices)
		return -ENOMEM;
	for (unsigned int i = 0; i < fs->nr_members; i++)
		devices[i] = (struct flash_device){ member_bdev(fs, i), fs->members[i].path };

	err = flash_open(devices, fs->nr_members, &options, &pool, &message);
	if (err) {
		errorfc(fc, "%s", message.text);
		return err;
	}
	err = contigfs_core_open(&fs->core, pool, &why);
	if (err) {
		errorfc(fc, "%s: %s", fc->source, why);
		flash_close(pool);
		return err;
	}
	fs->core.recall = contigfs_recall_inode;
	fs->pool = pool;
	return 0;
}

static int make_writable(struct contigfs_sb *fs, struct fs_context *fc)
{
	const char *name = fs->members[0].path;
	struct flash_message message;
	int err;

	if (fs->core.repairing) {
		errorfc(fc, "%s can only be read until its repair is finished; run fsck.contigfs -y",
			name);
		return -EROFS;
	}
	if (!fs->core.can_write) {
		errorfc(fc, "%s has features that this version can only read", name);
		return -EROFS;
	}
	err = flash_writable_check(fs->pool, &message);
	if (err) {
		errorfc(fc, "%s", message.text);
		return err;
	}
	err = flash_error(fs->pool) ? -EROFS : flash_set_readonly(fs->pool, false);
	if (err)
		errorfc(fc, "%s: the pool cannot be written (%pe)%s", name,
			ERR_PTR(flash_error(fs->pool) ?: err), fs->vfs->s_root ? "; unmount it" : "");
	return err;
}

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

/* After a failure, kill_sb() undoes whatever was done. */
static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;
	struct contigfs_sb *fs = kzalloc(sizeof(*fs), GFP_KERNEL);
	int err;

	if (!fs)
		return -ENOMEM;
	sb->s_fs_info = fs;
	fs->vfs = sb;
	fs->options = request->options;
	INIT_LIST_HEAD(&fs->node);
	contigfs_reaper_init(&fs->reaper);
	atomic64_set(&fs->write_verifier, get_random_u64());

	err = contigfs_syncer_init(&fs->syncer, sb->s_id);
	if (err)
		return err;
	fs->store.queue = alloc_workqueue("contigfs-put/%s", WQ_UNBOUND, WQ_MAX_ACTIVE, sb->s_id);
	if (!fs->store.queue)
		return -ENOMEM;

	err = open_members(fs, fc);
	if (!err && !sb_rdonly(sb))
		err = check_members_writable(fs, fc);
	if (!err)
		err = open_pool(fs, fc);
	if (!err && !sb_rdonly(sb))
		err = make_writable(fs, fc);
	if (err)
		return err;

	describe_super(sb);
	err = load_root(sb, fc);
	if (err)
		return err;
	contigfs_pools_add(fs);
	if (!sb_rdonly(sb))
		contigfs_reaper_start(fs);
	return 0;
}

static int get_tree(struct fs_context *fc)
{
	int err = get_tree_bdev(fc, fill_super);
	struct super_block *sb;

	if (err)
		return err;
	/* A pool that is mounted already is shared as it is. */
	sb = fc->root->d_sb;
	err = contigfs_check_unchanged(contigfs_sb(sb), fc, "a second mount");
	if (err) {
		dput(fc->root);
		fc->root = NULL;
		deactivate_locked_super(sb);
	}
	return err;
}

static int remount_read_only(struct contigfs_sb *fs, struct fs_context *fc)
{
	int err;

	contigfs_reaper_stop(fs);
	err = sync_filesystem(fs->vfs) ?: contigfs_write_retried(fs->vfs);
	/* An emergency remount does not wait for writers, and a failed pool writes nothing. */
	if ((fc->sb_flags & SB_FORCE) || flash_error(fs->pool))
		return 0;
	if (!err)
		return flash_set_readonly(fs->pool, true);
	contigfs_reaper_start(fs);
	return err;
}

static int remount_writable(struct contigfs_sb *fs, struct fs_context *fc)
{
	int err = check_members_writable(fs, fc) ?: make_writable(fs, fc);

	if (!err)
		contigfs_reaper_start(fs);
	return err;
}

static int reconfigure(struct fs_context *fc)
{
	struct super_block *sb = fc->root->d_sb;
	struct contigfs_sb *fs = contigfs_sb(sb);
	bool read_only = fc->sb_flags & SB_RDONLY;
	int err = contigfs_check_unchanged(fs, fc, "a remount");

	if (err)
		return err;
	if (!(fc->sb_flags_mask & SB_RDONLY) || read_only == sb_rdonly(sb))
		return sync_filesystem(sb);
	return read_only ? remount_read_only(fs, fc) : remount_writable(fs, fc);
}

static void free_request(struct fs_context *fc)
{
	struct contigfs_mount_request *request = fc->fs_private;

	for (unsigned int i = 0; i < request->nr_devices; i++)
		kfree(request->devices[i]);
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

void contigfs_close_pool(struct contigfs_sb *fs)
{
	int err;

	contigfs_pools_remove(fs);
	contigfs_core_close(&fs->core);
	err = flash_close(fs->pool);
	if (err)
		pr_err("%s: the pool did not close cleanly: %pe\n", fs->vfs->s_id, ERR_PTR(err));
	fs->pool = NULL;
}

static void kill_sb(struct super_block *sb)
{
	struct contigfs_sb *fs = contigfs_sb(sb);

	if (fs)
		contigfs_reaper_stop(fs);
	/* The VFS calls put_super() only if the mount got as far as a root. */
	if (fs && fs->pool && !sb->s_root)
		contigfs_close_pool(fs);
	kill_block_super(sb);
	if (!fs)
		return;

	for (unsigned int i = 0; i < fs->nr_members; i++) {
		if (fs->members[i].file)
			fs_bdev_file_release(fs->members[i].file, fs->vfs);
		kfree(fs->members[i].path);
	}
	contigfs_syncer_stop(&fs->syncer);
	if (fs->store.queue)
		destroy_workqueue(fs->store.queue);
	kfree(fs);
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
