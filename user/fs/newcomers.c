// SPDX-License-Identifier: GPL-2.0-only
/* Checking and clearing the devices that are about to join a mounted pool. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "backing.h"
#include "blank.h"
#include "newcomers.h"
#include "ownership.h"

static_assert(sizeof_field(struct contigfs_drive_name, serial) == FLASH_SERIAL_SIZE);

void newcomer_describe(const char *path, struct contigfs_drive_name *name)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		err(EXIT_FAILURE, "%s", path);
	if (!S_ISBLK(status.st_mode))
		errx(EXIT_FAILURE, "%s is not a block device", path);
	if (strlen(path) >= sizeof(name->path))
		errx(EXIT_FAILURE, "%s: the path is longer than %zu bytes", path,
		     sizeof(name->path) - 1);
	strscpy(name->path, path, sizeof(name->path));
	fd = open(path, O_PATH | O_CLOEXEC);
	device_serial(fd, name->serial);
	close(fd);
}

static void open_all(struct members *members, char **paths, int count)
{
	struct flash_message why;

	for (int i = 0; i < count; i++)
		if (members_open(members, paths[i], &why) ||
		    refuse_component(members->files[i].fd, paths[i], &why))
			errx(EXIT_FAILURE, "%s", why.text);
}

/* Nothing is written to them: udev would take that for a change, and offer them to the pool. */
bool newcomers_check(char **paths, int count, const char **present, bool force)
{
	struct members members = { .open_flags = O_RDONLY | O_EXCL };
	struct flash_identity identity;
	struct flash_message why;
	bool has_pool = false;

	open_all(&members, paths, count);
	for (int i = 0; i < count; i++) {
		if (!force)
			refuse_contents(members.files[i].fd, &members.devices[i], "--force", false);
		has_pool |= flash_probe(&members.devices[i], &identity, &why) != -EINVAL;
	}
	/* A drive that cannot be opened has failed, and shares nothing. */
	members.open_flags = O_RDONLY | O_NONBLOCK;
	for (; *present; present++)
		members_open(&members, *present, &why);
	if (refuse_shared_backing(&members, &why))
		errx(EXIT_FAILURE, "%s", why.text);
	members_close(&members);
	return has_pool;
}

void newcomers_clear(char **paths, int count)
{
	struct members members = { .open_flags = O_RDWR | O_EXCL };

	open_all(&members, paths, count);
	for (int i = 0; i < count; i++) {
		erase_contents(members.files[i].fd, &members.devices[i]);
		erase_heads(members.files[i].fd, &members.devices[i]);
		erase_tail(members.files[i].fd, &members.devices[i]);
		drop_old_partitions(members.files[i].fd, paths[i]);
	}
	members_close(&members);
}
