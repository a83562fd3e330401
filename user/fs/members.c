// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "members.h"

#define BLOCK_CLASS	"/sys/class/block"

int explain(struct flash_message *why, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return err;
}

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
	if (members->count == FLASH_MAX_MEMBERS)
		return explain(why, -E2BIG, "a pool has at most %d members", FLASH_MAX_MEMBERS);
	return 0;
}

int members_add(struct members *members, const char *path, struct flash_message *why)
{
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
	err = name ? file_device_init(file, fd) : -ENOMEM;
	if (err) {
		free(name);
		close(fd);
		return explain(why, err, "%s: %s", path, strerror(-err));
	}
	members->devices[members->count++] = (struct flash_device){ &file->bdev, name };
	return 0;
}

int members_add_once(struct members *members, const char *path, struct flash_message *why)
{
	int err = members_add(members, path, why);

	return err == -EEXIST ? 0 : err;
}

void members_close(struct members *members)
{
	while (members->count) {
		members->count--;
		close(members->files[members->count].fd);
		free((void *)members->devices[members->count].name);
	}
}

int member_identify(const char *path, struct flash_identity *identity, struct flash_message *why)
{
	struct members one = { .open_flags = O_RDONLY | O_NONBLOCK };
	int err = members_add(&one, path, why);

	if (!err)
		err = flash_probe(&one.devices[0], identity, why);
	members_close(&one);
	return err;
}

/* A leg of a mirror, or one path to a disk, shows the same superblock as the device on top. */
static bool is_held(const char *name)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	bool held = false;
	DIR *holders;

	snprintf(path, sizeof(path), BLOCK_CLASS "/%s/holders", name);
	holders = opendir(path);
	if (!holders)
		return false;
	while (!held && (entry = readdir(holders)))
		held = entry->d_name[0] != '.';
	closedir(holders);
	return held;
}

struct search {
	struct members *members;
	const u8 *uuid;				/* one of these two is NULL */
	const char *label;
	u8 pool[FLASH_UUID_SIZE];		/* of the devices found */
	bool given[FLASH_MAX_MEMBERS];		/* by member number, as is the next */
	const char *found[FLASH_MAX_MEMBERS];
};

static int consider(struct search *search, const char *path, struct flash_message *why)
{
	struct members *members = search->members;
	struct flash_identity identity;
	int err;

	if (member_identify(path, &identity, why) || identity.member >= FLASH_MAX_MEMBERS ||
	    search->given[identity.member])
		return 0;
	if (search->uuid ? memcmp(identity.uuid, search->uuid, FLASH_UUID_SIZE) :
			   strcmp(identity.label, search->label))
		return 0;

	if (search->label && members->count && memcmp(identity.uuid, search->pool, FLASH_UUID_SIZE))
		return explain(why, -ENOTUNIQ,
			       "%s and %s are in different pools with the label \"%s\"",
			       members->devices[0].name, path, search->label);
	if (search->found[identity.member])
		return explain(why, -ENOTUNIQ,
			       "%s and %s are copies of one member; name each member",
			       search->found[identity.member], path);

	err = members_add(members, path, why);
	if (err)
		return err;
	search->found[identity.member] = members->devices[members->count - 1].name;
	memcpy(search->pool, identity.uuid, FLASH_UUID_SIZE);
	return 0;
}

static int search_devices(struct search *search, struct flash_message *why)
{
	DIR *devices = opendir(BLOCK_CLASS);
	const struct dirent *entry;
	int err = 0;

	if (!devices)
		return 0;
	while (!err && (entry = readdir(devices))) {
		char path[PATH_MAX];

		if (entry->d_name[0] == '.' || is_held(entry->d_name))
			continue;
		snprintf(path, sizeof(path), "/dev/%s", entry->d_name);
		/* sysfs spells a slash as "!". */
		for (char *bang = path; (bang = strchr(bang, '!'));)
			*bang = '/';
		err = consider(search, path, why);
	}
	closedir(devices);
	return err;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool members_is_tag(const char *text)
{
	return after_prefix(text, "UUID=") || after_prefix(text, "LABEL=");
}

int members_add_tagged(struct members *members, const char *tag, struct flash_message *why)
{
	struct search search = { .members = members, .label = after_prefix(tag, "LABEL=") };
	uuid_t uuid;
	int err;

	if (!search.label) {
		if (uuid_parse(after_prefix(tag, "UUID="), uuid))
			return explain(why, -EINVAL, "%s is not a valid UUID", tag);
		search.uuid = uuid;
	}
	err = search_devices(&search, why);
	if (!err && !members->count)
		return explain(why, -ENOENT, "no contigfs pool has %s", tag);
	return err;
}

/* Fills in the pool and the members given. Returns true if there are more to search for. */
static bool prepare_search(const struct members *members, struct search *search)
{
	struct flash_identity identity = {};
	struct flash_message why;

	for (unsigned int i = 0; i < members->count; i++) {
		/* Opening the pool says best what is wrong with a device that was named. */
		if (flash_probe(&members->devices[i], &identity, &why) ||
		    identity.member >= FLASH_MAX_MEMBERS ||
		    (i && memcmp(identity.uuid, search->pool, FLASH_UUID_SIZE)))
			return false;
		memcpy(search->pool, identity.uuid, FLASH_UUID_SIZE);
		search->given[identity.member] = true;
	}
	return members->count < identity.member_count;
}

int members_complete(struct members *members, struct flash_message *why)
{
	struct search search = { .members = members, .uuid = search.pool };

	return prepare_search(members, &search) ? search_devices(&search, why) : 0;
}

bool members_are_missing(const struct members *members)
{
	struct search search = {};

	return prepare_search(members, &search);
}
