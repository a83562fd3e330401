// SPDX-License-Identifier: GPL-2.0-only
/* Listing directories. Positions 0 and 1 are "." and ".."; the others are the core's cookies. */
#include <linux/sched/signal.h>

#include "vfs.h"

/*
 * A listing goes on past a damaged block, and gives -EIO when it reaches the end. A high bit of the
 * position remembers the damage, since the caller may open the directory anew for each batch.
 */
#define PASSED_DAMAGE	CONTIGFS_DIR_END_COOKIE
#define DAMAGED_END	S64_MAX

struct listing {
	struct dir_context *ctx;
	u64 mark;		/* PASSED_DAMAGE or 0 */
};

static bool emit_entry(void *context, const struct contigfs_dirent *entry)
{
	struct listing *listing = context;

	listing->ctx->pos = listing->mark + entry->pos;
	return dir_emit(listing->ctx, entry->name.bytes, entry->name.len, entry->ino, entry->type);
}

static int contigfs_readdir(struct file *file, struct dir_context *ctx)
{
	struct listing listing = { ctx, ctx->pos & PASSED_DAMAGE };
	struct inode *dir = file_inode(file);
	u64 pos;
	int err;

	if (ctx->pos == DAMAGED_END)
		return -EIO;
	if (ctx->pos == CONTIGFS_DIR_END_COOKIE || !dir_emit_dots(file, ctx))
		return 0;

	pos = ctx->pos - listing.mark;
	do {
		err = contigfs_dir_iterate(contigfs_core(dir), dir->i_ino, &pos, emit_entry,
					   &listing);
		if (err)
			listing.mark = PASSED_DAMAGE;
	} while (err && !fatal_signal_pending(current));

	ctx->pos = min_t(u64, listing.mark + pos, DAMAGED_END);
	return ctx->pos == DAMAGED_END ? -EIO : err;
}

static loff_t contigfs_dir_llseek(struct file *file, loff_t offset, int whence)
{
	return generic_file_llseek_size(file, offset, whence, DAMAGED_END, CONTIGFS_DIR_END_COOKIE);
}

const struct file_operations contigfs_dir_ops = {
	.llseek		= contigfs_dir_llseek,
	.read		= generic_read_dir,
	.iterate_shared	= contigfs_readdir,
	.fsync		= contigfs_fsync,
	.unlocked_ioctl	= contigfs_ioctl,
	.compat_ioctl	= contigfs_compat_ioctl,
};
