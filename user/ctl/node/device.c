// SPDX-License-Identifier: GPL-2.0-only
/* Opens /dev/flashnet and makes ioctls on it. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "node.h"

static int device = -1;

static bool try_to_open(void)
{
	if (device < 0)
		device = open(FLASHNET_DEVICE, O_RDWR | O_CLOEXEC);
	return device >= 0;
}

/* Exits if the device cannot be opened. */
void device_open(void)
{
	if (try_to_open())
		return;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		report("the flashnet module is not loaded: run 'modprobe flashnet'");
	else if (errno == EACCES || errno == EPERM)
		report("%s needs root (CAP_SYS_ADMIN)", FLASHNET_DEVICE);
	else
		reported(fail_errno(FLASHNET_DEVICE));
	exit(EXIT_FAILURE);
}

/* Keeps other commands that lock it waiting, until device_unlock() or the end of this one. */
void device_lock(void)
{
	device_open();
	flock(device, LOCK_EX);
}

void device_unlock(void)
{
	flock(device, LOCK_UN);
}

int device_call(unsigned long command, void *argument)
{
	int result;

	device_open();
	result = ioctl(device, command, argument);
	if (result >= 0)
		return result;
	if (errno == ENOTTY || errno == E2BIG)
		return fail(-errno, OLD_MODULE);
	return fail_errno(NULL);
}

/* Reads one entry of the node's state. Returns false past the last entry, and exits on an error. */
bool device_query(unsigned long command, void *info)
{
	int err = device_call(command, info);

	if (err && err != -ENOENT) {
		reported(fail_within(err, "cannot read the node's state"));
		exit(EXIT_FAILURE);
	}
	return !err;
}

int device_check_version(void)
{
	static struct flashnet_node_info info;

	if (!info.ioctl_version)
		device_query(FLASHNET_IOC_NODE, &info);
	return info.ioctl_version < FLASHNET_IOCTL_VERSION ? fail(-ENOTTY, OLD_MODULE) : 0;
}

/*
 * Fails if @path is on a frozen pool. Creating it there would block until the thaw, and even
 * SIGKILL would not end that wait.
 */
int refuse_frozen_pool(const char *path)
{
	struct flashnet_pool_info info = {};
	char directory[PATH_MAX];
	struct stat status;

	snprintf(directory, sizeof(directory), "%s", path);
	if (stat(dirname(directory), &status) || !try_to_open())
		return 0;
	for (; !device_call(FLASHNET_IOC_POOL, &info); info.id++)
		if (makedev(info.major, info.minor) == status.st_dev &&
		    (info.flags & FLASHNET_POOL_FROZEN))
			return fail(-EBUSY, "%s: its pool is frozen", path);
	return 0;
}
