// SPDX-License-Identifier: GPL-2.0-only
/* The table of commands, and the checks on the arguments of those that change something. */
#include <linux/array_size.h>
#include <linux/errno.h>
#include <linux/string.h>

#include "command.h"
#include "export.h"
#include "tls_server.h"

#define KNOWN_EXPORT_FLAGS	(FLASHNET_EXPORT_WRITE | FLASHNET_EXPORT_PUBLIC | \
				 FLASHNET_EXPORT_UNPRIVILEGED | FLASHNET_EXPORT_WORLD_READABLE | \
				 FLASHNET_EXPORT_PLAINTEXT | FLASHNET_EXPORT_AUDIT)
#define KNOWN_UPDATE_FLAGS	(FLASHNET_UPDATE_DRY_RUN | FLASHNET_UPDATE_KEEP_KEYS | \
				 FLASHNET_UPDATE_KEEP_USER | FLASHNET_UPDATE_MOVE)

#define is_terminated(array)	(strnlen(array, sizeof(array)) < sizeof(array))

/* The flags choose a transport, so they are checked where that is looked up. */
static bool is_valid_listen(const struct flashnet_listen *args)
{
	return !args->reserved && !args->address.reserved;
}

static int run_listen(void *arg)
{
	return is_valid_listen(arg) ? export_listen(arg) : -EINVAL;
}

static int run_unlisten(void *arg)
{
	return is_valid_listen(arg) ? export_unlisten(arg) : -EINVAL;
}

static bool are_valid_settings(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;

	if (config->flags & ~KNOWN_EXPORT_FLAGS || args->reserved ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return false;
	return is_terminated(config->name) && is_terminated(config->user) &&
	       is_terminated(config->key_file) && is_terminated(args->file);
}

static int run_register(void *arg)
{
	return are_valid_settings(arg) ? export_register(arg) : -EINVAL;
}

static int run_update(void *arg)
{
	struct flashnet_update *args = arg;

	if (args->flags & ~KNOWN_UPDATE_FLAGS || !are_valid_settings(&args->settings))
		return -EINVAL;
	return export_update(args);
}

static int run_tlsd(void *arg)
{
	const struct flashnet_tlsd *args = arg;

	if (args->fd < -1 || (args->fd < 0) != !args->pid)
		return -EINVAL;
	return tls_server_provide_daemon(args->fd, args->pid);
}

static int run_unregister(void *arg)
{
	const struct flashnet_unregister *args = arg;

	if (args->flags || args->reserved || !is_terminated(args->name))
		return -EINVAL;
	return export_unregister(args->name);
}

static int run_disconnect(void *arg)
{
	struct flashnet_disconnect *args = arg;

	if (args->by < FLASHNET_DISCONNECT_ID || args->by > FLASHNET_DISCONNECT_ALL ||
	    args->reserved)
		return -EINVAL;
	return export_disconnect(args);
}

static const struct admin_command commands[] = {
	{ FLASHNET_IOC_LISTEN,		run_listen },
	{ FLASHNET_IOC_UNLISTEN,	run_unlisten },
	{ FLASHNET_IOC_REGISTER,	run_register },
	{ FLASHNET_IOC_UPDATE,		run_update },
	{ FLASHNET_IOC_UNREGISTER,	run_unregister },
	{ FLASHNET_IOC_DISCONNECT,	run_disconnect },
	{ FLASHNET_IOC_TLSD,		run_tlsd },
	{ FLASHNET_IOC_NODE,		admin_report_node },
	{ FLASHNET_IOC_LISTENER,	admin_report_listener, .lists = true },
	{ FLASHNET_IOC_EXPORT,		admin_report_export, .lists = true },
	{ FLASHNET_IOC_KEY,		admin_report_key, .lists = true },
	{ FLASHNET_IOC_AUDIT,		admin_report_audit, .lists = true },
	{ FLASHNET_IOC_CONNECTION,	admin_report_connection, .lists = true },
	{ FLASHNET_IOC_POOL,		admin_report_pool, .lists = true },
};

/* Ignores the size in @code, which differs for older and newer programs. */
const struct admin_command *admin_find_command(unsigned int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!((commands[i].code ^ code) & ~IOCSIZE_MASK))
			return &commands[i];
	return NULL;
}
