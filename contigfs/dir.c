// SPDX-License-Identifier: GPL-2.0-only
/* Listing directories. Positions 0 and 1 are "." and ".."; the others are the core's keys. */
#include "vfs.h"

static bool emit_entry(void *context, const struct contigfs_dirent *entry)
{
	struct dir_context *ctx = context;

	ctx->pos = entry->pos;
	return dir_emit(ctx, entry->name.bytes, entry->name.len, entry->ino, entry->type);
}

static int contigfs_readdir(struct file *file, struct dir_context *ctx)
{
	struct inode *dir = file_inode(file);
	u64 pos;
	int err;

	if (ctx->pos >= CONTIGFS_DIR_END_KEY || !dir_emit_dots(file, ctx))
		return 0;
	pos = ctx->pos;
	err = contigfs_dir_iterate(contigfs_core(dir), dir->i_ino, &pos, emit_entry, ctx);
	ctx->pos = pos;
	return err;
}

static loff_t contigfs_dir_llseek(struct file *file, loff_t offset, int whence)
{
	return generic_file_llseek_size(file, offset, whence, CONTIGFS_DIR_END_KEY,
					CONTIGFS_DIR_END_KEY);
}

const struct file_operations contigfs_dir_ops = {
	.llseek		= contigfs_dir_llseek,
	.read		= generic_read_dir,
	.iterate_shared	= contigfs_readdir,
	.fsync		= contigfs_fsync,
	.unlocked_ioctl	= contigfs_ioctl,
	.compat_ioctl	= contigfs_compat_ioctl,
};
