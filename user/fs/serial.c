// SPDX-License-Identifier: GPL-2.0-only
/* A drive's serial number, by which its owner can find it in the machine. */
#include <ctype.h>
#include <sys/sysmacros.h>

#include "ownership.h"

void device_serial(int fd, char *serial)
{
	/* virtio, NVMe and SCSI, in turn; and then the same for a partition's disk. */
	static const char * const attributes[] = {
		"serial", "device/serial", "device/wwid",
		"../serial", "../device/serial", "../device/wwid",
	};
	char path[PATH_MAX], line[256] = "";
	struct stat status;
	size_t len;

	for (size_t i = 0; i < ARRAY_SIZE(attributes) && !line[0]; i++) {
		FILE *file;

		if (fstat(fd, &status) || !S_ISBLK(status.st_mode))
			break;
		snprintf(path, sizeof(path), SYSFS_DEVICE "/%s", major(status.st_rdev),
			 minor(status.st_rdev), attributes[i]);
		file = fopen(path, "re");
		if (!file)
			continue;
		if (fscanf(file, " %255[^\n]", line) != 1)
			line[0] = '\0';
		fclose(file);
	}
	for (len = strlen(line); len && isspace((unsigned char)line[len - 1]); len--)
		line[len - 1] = '\0';
	/* A long identifier starts with the maker and the model, and ends with what is unique. */
	strscpy(serial, line + len - min(len, (size_t)FLASH_SERIAL_SIZE - 1), FLASH_SERIAL_SIZE);
}
