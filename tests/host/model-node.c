// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into flashnet-ctl, this stands in for a module with $EXPORTS exports, and with two pools
 * that are clones of each other. It changes nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uapi/flashnet_ioctl.h"

static int device = -1;

int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	if (!strcmp(path, FLASHNET_DEVICE)) {
		device = openat(AT_FDCWD, "/dev/null", flags);
		return device;
	}
	va_start(arguments, flags);
	mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	return openat(AT_FDCWD, path, flags, mode);
}

static unsigned long count_exports(void)
{
	return strtoul(getenv("EXPORTS") ?: "4", NULL, 10);
}

static int report_export(struct flashnet_export_info *info)
{
	static const char *const odd_names[] = { "a\xff", "a\xfe", "\"\\\n" };
	__u64 id = info->id;

	if (id >= count_exports())
		return ENOENT;
	*info = (struct flashnet_export_info){ .id = id, .path = "/absent/file", .mount_len = 7 };
	if (id < 3)
		snprintf(info->config.name, sizeof(info->config.name), "%s", odd_names[id]);
	else
		snprintf(info->config.name, sizeof(info->config.name), "export-%llu", id);
	return 0;
}

static int report_pool(struct flashnet_pool_info *info)
{
	if (info->id >= 2)
		return ENOENT;
	*info = (struct flashnet_pool_info){
		.id = info->id,
		.label = "\xc3\"",
		.nr_members = 2,
		.members = { { .name = "/dev/mapper/cut-short" }, { .name = "/dev/mapper/cut-short" } },
	};
	return 0;
}

static int answer(unsigned long request, void *argument)
{
	switch (request) {
	case FLASHNET_IOC_NODE:
		*(struct flashnet_node_info *)argument = (struct flashnet_node_info){
			.ioctl_version = FLASHNET_IOCTL_VERSION,
			.exports = count_exports(),
		};
		return 0;
	case FLASHNET_IOC_EXPORT:
		return report_export(argument);
	case FLASHNET_IOC_POOL:
		return report_pool(argument);
	case FLASHNET_IOC_UPDATE:
	case FLASHNET_IOC_UNREGISTER:
	case FLASHNET_IOC_DISCONNECT:
		return 0;
	default:
		return ENOENT;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (fd != device)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	errno = answer(request, argument);
	return errno ? -1 : 0;
}
