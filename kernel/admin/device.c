// SPDX-License-Identifier: GPL-2.0-only
/* The device node, and the copying of each command's argument. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "admin.h"
#include "command.h"

static int copy_in(const struct admin_command *command, void *arg, const void __user *from,
		   size_t size)
{
	if (command->lists)
		return copy_from_user(arg, from, sizeof(u64)) ? -EFAULT : 0;
	if (!(_IOC_DIR(command->code) & _IOC_WRITE))
		return 0;
	return copy_struct_from_user(arg, _IOC_SIZE(command->code), from, size);
}

static int copy_out(const struct admin_command *command, const void *arg, void __user *to,
		    size_t size)
{
	size_t known = min_t(size_t, size, _IOC_SIZE(command->code));

	if (!(_IOC_DIR(command->code) & _IOC_READ))
		return 0;
	return copy_to_user(to, arg, known) || clear_user(to + known, size - known) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int code, unsigned long address)
{
	const struct admin_command *command = admin_find_command(code);
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(code);
	void *arg;
	int err;

	/* The open checked this too, but the descriptor may have been passed to another task. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!command)
		return -ENOTTY;
	if (size < sizeof(u64))
		return -EINVAL;

	arg = kvzalloc(_IOC_SIZE(command->code), GFP_KERNEL);
	if (!arg)
		return -ENOMEM;
	err = copy_in(command, arg, user, size) ?: command->run(arg) ?:
	      copy_out(command, arg, user, size);
	/* Some arguments hold a secret. */
	kvfree_sensitive(arg, _IOC_SIZE(command->code));
	return err;
}

static int device_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? nonseekable_open(inode, file) : -EPERM;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "flashnet",
	.fops = &device_operations,
	.mode = 0600,
};

int admin_init(void)
{
	return misc_register(&device);
}

/* An open descriptor holds the module, so no command is running. */
void admin_exit(void)
{
	misc_deregister(&device);
}
