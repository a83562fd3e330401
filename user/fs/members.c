// SPDX-License-Identifier: GPL-2.0-only
/* Opening the devices of a pool, and reading which member each one is. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "members.h"
#include "ownership.h"

static bool same_device(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode))
		return a->st_rdev == b->st_rdev;
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int check_candidate(const struct members *members, const char *path,
			   struct flash_message *why)
{
	struct stat new, old;

	if (stat(path, &new))
		return explain(why, -errno, "%s: %m", path);
	if (!S_ISBLK(new.st_mode) && !S_ISREG(new.st_mode))
		return explain(why, -ENOTBLK, "%s is not a block device or an image file", path);
	for (unsigned int i = 0; i < members->count; i++)
		if (!fstat(members->files[i].fd, &old) && same_device(&new, &old))
			return explain(why, -EEXIST, "%s and %s are the same device",
				       members->devices[i].name, path);
	if (members->count == FLASH_DRIVE_SLOTS)
		return explain(why, -E2BIG, "a pool has at most %d members", FLASH_MAX_DRIVES);
	return 0;
}

int members_open(struct members *members, const char *path, struct flash_message *why)
{
	struct flash_device device;
	struct file_device *file;
	int fd, err;
	char *name;

	err = check_candidate(members, path, why);
	if (err)
		return err;
	fd = open(path, members->open_flags | O_CLOEXEC);
	if (fd < 0 && errno == EBUSY)
		return explain(why, -EBUSY, "%s is mounted or otherwise in use", path);
	if (fd < 0)
		return explain(why, -errno, "%s: %m", path);

	/* The module bypasses the device's page cache, so what is there may be out of date. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	file = &members->files[members->count];
	name = strdup(path);
	device = (struct flash_device){ &file->bdev, name, members->serials[members->count] };
	device_serial(fd, members->serials[members->count]);
	err = name ? file_device_init(file, fd) : -ENOMEM;
	err = err ? explain(why, err, "%s: %s", path, strerror(-err)) :
		    flash_device_check(&device, why);
	if (err) {
		free(name);
		close(fd);
		return err;
	}
	members->devices[members->count++] = device;
	return 0;
}

static void close_last(struct members *members)
{
	members->count--;
	close(members->files[members->count].fd);
	free((void *)members->devices[members->count].name);
}

int members_add(struct members *members, const char *path, struct flash_message *why)
{
	unsigned int last = members->count;
	struct flash_footprint footprint;
	int err = members_open(members, path, why);

	if (err)
		return err;
	err = refuse_non_member(members->files[last].fd, &members->devices[last], &footprint, why);
	if (err)
		close_last(members);
	return err;
}

int members_add_once(struct members *members, const char *path, struct flash_message *why)
{
	int err = members_add(members, path, why);

	return err == -EEXIST ? 0 : err;
}

void members_close(struct members *members)
{
	while (members->count)
		close_last(members);
}

int member_identify(const char *path, struct member *member, struct flash_message *why)
{
	struct members one = { .open_flags = O_RDONLY | O_NONBLOCK };
	const struct flash_device *device = &one.devices[0];
	struct flash_footprint footprint;
	int err;

	*member = (struct member){};
	err = members_open(&one, path, why) ?: flash_probe(device, &member->identity, why);
	err = err ?: refuse_non_member(one.files[0].fd, device, &footprint, why);
	if (!err) {
		member->generation = footprint.generation;
		member->is_doubtful = footprint.first_erased ||
				      footprint.blocks > device->bdev->bytes >> FLASH_BLOCK_SHIFT;
	}
	members_close(&one);
	return err;
}
