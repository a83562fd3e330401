// SPDX-License-Identifier: GPL-2.0-only
/* The way to the module. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "ctl.h"

static int device = -1;

/* Exits if it cannot. */
void device_open(void)
{
	if (device < 0)
		device = open(FLASHNET_DEVICE, O_RDWR | O_CLOEXEC);
	if (device >= 0)
		return;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		report("the flashnet module is not loaded: run 'modprobe flashnet'");
	else if (errno == EACCES || errno == EPERM)
		report("%s needs root (CAP_SYS_ADMIN)", FLASHNET_DEVICE);
	else
		reported(fail_errno(FLASHNET_DEVICE));
	exit(EXIT_FAILURE);
}

int device_call(unsigned long command, void *argument)
{
	device_open();
	if (!ioctl(device, command, argument))
		return 0;
	if (errno == ENOTTY || errno == E2BIG)
		return fail(-errno, "the loaded module is older than this flashnet-ctl");
	return fail(-errno, "%s", strerror(errno));
}
