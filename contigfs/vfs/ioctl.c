// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls of files and directories. */
#include <linux/compat.h>
#include <linux/uaccess.h>

#include "uapi/contigfs_ioctl.h"
#include "vfs.h"

/* The number and flags that XFS, ext4 and f2fs share, and that their tools send. */
#define CONTIGFS_IOC_SHUTDOWN	_IOR('X', 125, __u32)

enum { SHUTDOWN_SYNC, SHUTDOWN_COMMIT, SHUTDOWN_NOW };

static int get_label(struct super_block *sb, char __user *label)
{
	struct flash_stats stats;

	flash_get_stats(contigfs_sb(sb)->pool, &stats);
	if (copy_to_user(label, stats.identity.label, strlen(stats.identity.label) + 1))
		return -EFAULT;
	return 0;
}

static int shut_down(struct super_block *sb, u32 __user *argument)
{
	u32 how;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (get_user(how, argument))
		return -EFAULT;

	/* The pool stops whether or not what precedes it succeeds. */
	switch (how) {
	case SHUTDOWN_SYNC:
		scoped_guard(rwsem_read, &sb->s_umount)
			sync_filesystem(sb);
		break;
	case SHUTDOWN_COMMIT:
		contigfs_commit(sb);
		break;
	case SHUTDOWN_NOW:
		break;
	default:
		return -EINVAL;
	}
	WRITE_ONCE(contigfs_sb(sb)->gone, true);
	flash_fail(contigfs_sb(sb)->pool, -EIO, "shut down on request");
	return 0;
}

long contigfs_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct inode *inode = file_inode(file);
	void __user *user = (void __user *)argument;

	switch (command) {
	case FS_IOC_GETVERSION:
		return put_user(inode->i_generation, (u32 __user *)user);
	case FS_IOC_GETFSLABEL:
		return get_label(inode->i_sb, user);
	case CONTIGFS_IOC_SHUTDOWN:
		return shut_down(inode->i_sb, user);
	case CONTIGFS_IOC_SCRUB_POOL:
		return contigfs_ioctl_scrub_pool(inode->i_sb, user);
	case CONTIGFS_IOC_SCRUB_STEP:
		return contigfs_ioctl_scrub_step(inode->i_sb, user);
	case CONTIGFS_IOC_DRIVES:
		return contigfs_sb(inode->i_sb)->change_drives(inode->i_sb, user);
	default:
		return -ENOTTY;
	}
}

long contigfs_compat_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == FS_IOC32_GETVERSION)
		command = FS_IOC_GETVERSION;
	return contigfs_ioctl(file, command, (unsigned long)compat_ptr(argument));
}
