// SPDX-License-Identifier: GPL-2.0-only
/* Linked into flashnet-ctl, this makes each export seem to have a setting from a later release. */
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uapi/flashnet_ioctl.h"

int ioctl(int fd, unsigned long request, ...)
{
	struct flashnet_export_info *info;
	va_list arguments;
	int result;

	va_start(arguments, request);
	info = va_arg(arguments, void *);
	va_end(arguments);
	result = (int)syscall(SYS_ioctl, fd, request, info);
	if (result || request != FLASHNET_IOC_EXPORT)
		return result;
	if (getenv("NEW_FIELD"))
		info->config.reserved[0] = 1;
	else
		info->config.flags |= 1U << 31;
	return 0;
}
