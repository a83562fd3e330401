// SPDX-License-Identifier: GPL-2.0-only
/* /dev/flashnet, and the layer's start and stop. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "contigfs.h"
#include "export.h"
#include "../export/registry/registry.h"

union argument {
	u64 id;
	struct flashnet_node_info node;
	struct flashnet_listen listen;
	struct flashnet_register registration;
	struct flashnet_update update;
	struct flashnet_unregister unregister;
	struct flashnet_disconnect disconnect;
	struct flashnet_listener_info listener;
	struct flashnet_export_info export;
	struct flashnet_connection_info connection;
	struct flashnet_pool_info pool;
};

static bool is_valid_listen(const struct flashnet_listen *args)
{
	return !args->flags && !args->reserved && !args->address.reserved;
}

static int do_unregister(const struct flashnet_unregister *args)
{
	if (args->flags || args->reserved || !is_terminated(args->name))
		return -EINVAL;
	return export_unregister(args->name);
}

static int do_disconnect(struct flashnet_disconnect *args)
{
	if (args->by < FLASHNET_DISCONNECT_ID || args->by > FLASHNET_DISCONNECT_ALL ||
	    args->reserved || !export_network_valid(&args->network))
		return -EINVAL;
	return session_disconnect(args);
}

static int dispatch(unsigned int command, union argument *arg)
{
	switch (command) {
	case FLASHNET_IOC_NODE:
		export_report_node(&arg->node);
		return 0;
	case FLASHNET_IOC_LISTEN:
		return is_valid_listen(&arg->listen) ? export_listen(&arg->listen.address) :
						       -EINVAL;
	case FLASHNET_IOC_UNLISTEN:
		return is_valid_listen(&arg->listen) ? export_unlisten(&arg->listen.address) :
						       -EINVAL;
	case FLASHNET_IOC_REGISTER:
		return export_register(&arg->registration);
	case FLASHNET_IOC_UPDATE:
		return export_update(&arg->update);
	case FLASHNET_IOC_UNREGISTER:
		return do_unregister(&arg->unregister);
	case FLASHNET_IOC_DISCONNECT:
		return do_disconnect(&arg->disconnect);
	case FLASHNET_IOC_LISTENER:
		return export_listener_report(&arg->listener);
	case FLASHNET_IOC_EXPORT:
		return export_report_export(&arg->export);
	case FLASHNET_IOC_CONNECTION:
		return export_report_connection(&arg->connection);
	case FLASHNET_IOC_POOL:
		return contigfs_report_pool(&arg->pool);
	default:
		return -ENOTTY;
	}
}

static const struct command {
	unsigned int code;	/* with this version's size */
	bool lists;		/* only the id is input */
} commands[] = {
	{ FLASHNET_IOC_NODE, false },
	{ FLASHNET_IOC_LISTEN, false },
	{ FLASHNET_IOC_UNLISTEN, false },
	{ FLASHNET_IOC_REGISTER, false },
	{ FLASHNET_IOC_UPDATE, false },
	{ FLASHNET_IOC_UNREGISTER, false },
	{ FLASHNET_IOC_DISCONNECT, false },
	{ FLASHNET_IOC_LISTENER, true },
	{ FLASHNET_IOC_EXPORT, true },
	{ FLASHNET_IOC_CONNECTION, true },
	{ FLASHNET_IOC_POOL, true },
};

static const struct command *find_command(unsigned int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!((commands[i].code ^ code) & ~IOCSIZE_MASK))
			return &commands[i];
	return NULL;
}

static int copy_in(const struct command *command, union argument *arg, const void __user *from,
		   size_t size)
{
	if (command->lists)
		return copy_from_user(&arg->id, from, sizeof(arg->id)) ? -EFAULT : 0;
	if (!(_IOC_DIR(command->code) & _IOC_WRITE))
		return 0;
	return copy_struct_from_user(arg, _IOC_SIZE(command->code), from, size);
}

static int copy_out(const struct command *command, const union argument *arg, void __user *to,
		    size_t size)
{
	size_t known = min_t(size_t, size, _IOC_SIZE(command->code));

	if (!(_IOC_DIR(command->code) & _IOC_READ))
		return 0;
	return copy_to_user(to, arg, known) || clear_user(to + known, size - known) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int code, unsigned long address)
{
	const struct command *command = find_command(code);
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(code);
	union argument *arg;
	int err;

	/* Again, since the descriptor may have been handed on. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!command)
		return -ENOTTY;
	if (size < sizeof(arg->id))
		return -EINVAL;

	arg = kvzalloc(sizeof(*arg), GFP_KERNEL);
	if (!arg)
		return -ENOMEM;
	err = copy_in(command, arg, user, size) ?: dispatch(command->code, arg) ?:
	      copy_out(command, arg, user, size);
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

int export_init(void)
{
	int err;

	err = export_lifetimes_init();
	if (err)
		return err;
	err = sessions_init();
	if (err)
		goto stop_lifetimes;
	err = export_listeners_init();
	if (err)
		goto stop_sessions;
	err = misc_register(&device);
	if (err)
		goto stop_listeners;
	return 0;

stop_listeners:
	export_listeners_exit();
stop_sessions:
	sessions_exit();
stop_lifetimes:
	export_lifetimes_exit();
	return err;
}

void export_exit(void)
{
	misc_deregister(&device);
	export_listeners_exit();
	sessions_exit();
	export_lifetimes_exit();
}
