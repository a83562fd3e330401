// SPDX-License-Identifier: GPL-2.0-only
/* The table of operations. */
#include "ops.h"

const struct fuse_lowlevel_ops mount_operations = {
	.lookup		= op_lookup,
	.forget		= op_forget,
	.getattr	= op_getattr,
	.setattr	= op_setattr,
	.access		= op_access,
	.readlink	= op_readlink,
	.statfs		= op_statfs,
	.mknod		= op_mknod,
	.mkdir		= op_mkdir,
	.symlink	= op_symlink,
	.link		= op_link,
	.unlink		= op_unlink,
	.rmdir		= op_rmdir,
	.rename		= op_rename,
	.open		= op_open,
	.create		= op_create,
	.read		= op_read,
	.lseek		= op_lseek,
	.write		= op_write,
	.fallocate	= op_fallocate,
	.flush		= op_flush,
	.fsync		= op_fsync,
	.release	= op_release,
	.opendir	= op_opendir,
	.readdirplus	= op_readdirplus,
	.fsyncdir	= op_fsyncdir,
	.releasedir	= op_releasedir,
	.getxattr	= op_getxattr,
	.listxattr	= op_listxattr,
	.setxattr	= op_setxattr,
	.removexattr	= op_removexattr,
	.getlk		= op_getlk,
	.setlk		= op_setlk,
	.flock		= op_flock,
};

void ops_tick(void)
{
	retries_tick();
	locks_tick();
}
