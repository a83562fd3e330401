// SPDX-License-Identifier: GPL-2.0-only
/* Asking sysfs, udev and libblkid whether a device belongs to something other than a pool. */
#include <blkid/blkid.h>
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "explain.h"
#include "ownership.h"
#include "signatures.h"

#define UDEV_RECORD	"/run/udev/data/b%u:%u"

/* The superblocks and the segment table's first block, where other formats put their headers. */
#define HEAD_BYTES	(SZ_64K + SZ_4K)

/* A partition's place on its disk, in bytes. */
struct partition {
	u64 start, size;
};

void device_node(const char *name, char *path)
{
	snprintf(path, PATH_MAX, "/dev/%s", name);
	/* sysfs spells a slash as "!". */
	for (char *bang = path; (bang = strchr(bang, '!'));)
		*bang = '/';
}

/* Returns 0 for an image file. */
static dev_t device_number(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

static bool read_sectors(const char *directory, const char *attribute, u64 *bytes)
{
	char path[PATH_MAX], text[32] = "";
	bool done;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, attribute);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	done = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	*bytes = strtoull(text, NULL, 10) << SECTOR_SHIFT;
	return done;
}

static bool read_partition(const char *directory, struct partition *partition)
{
	return read_sectors(directory, "start", &partition->start) &&
	       read_sectors(directory, "size", &partition->size);
}

static bool is_partition(dev_t device, struct partition *partition)
{
	char directory[64];

	snprintf(directory, sizeof(directory), SYSFS_DEVICE, major(device), minor(device));
	return read_partition(directory, partition);
}

/* Lists the subdirectories of @disk in sysfs. Its partitions are among them. */
static void list_children(dev_t disk, glob_t *children)
{
	char pattern[64];

	*children = (glob_t){};
	snprintf(pattern, sizeof(pattern), SYSFS_DEVICE "/*", major(disk), minor(disk));
	glob(pattern, GLOB_ONLYDIR, NULL, children);
}

/* A holder is a device on top, such as an array. Fills @node, of PATH_MAX bytes, with one. */
static bool find_holder(const char *directory, char *node)
{
	const struct dirent *entry;
	DIR *holders = opendir(directory);

	if (!holders)
		return false;
	do {
		entry = readdir(holders);
	} while (entry && entry->d_name[0] == '.');
	if (entry)
		device_node(entry->d_name, node);
	closedir(holders);
	return entry;
}

bool device_is_held(const char *name)
{
	char directory[PATH_MAX], holder[PATH_MAX];

	snprintf(directory, sizeof(directory), BLOCK_CLASS "/%s/holders", name);
	return find_holder(directory, holder);
}

/* Nothing on a disk marks it as a path, but udev knows, even before multipathd has claimed it. */
static bool is_multipath_path(dev_t device)
{
	char path[64], line[PATH_MAX];
	bool found = false;
	FILE *record;

	snprintf(path, sizeof(path), UDEV_RECORD, major(device), minor(device));
	record = fopen(path, "re");
	if (!record)
		return false;
	while (!found && fgets(line, sizeof(line), record))
		found = !strcmp(line, "E:DM_MULTIPATH_DEVICE_PATH=1\n");
	fclose(record);
	return found;
}

static int refuse_owned(dev_t device, const char *subject, struct flash_message *why)
{
	char directory[64], holder[PATH_MAX];

	snprintf(directory, sizeof(directory), SYSFS_DEVICE "/holders", major(device),
		 minor(device));
	if (find_holder(directory, holder))
		return explain(why, -EMEDIUMTYPE, "%s is part of %s", subject, holder);
	if (is_multipath_path(device))
		return explain(why, -EMEDIUMTYPE, "%s is one path of a multipath device", subject);
	return 0;
}

/*
 * A leg shows its array's partition table only if the RAID superblock is at the end of the disk. So
 * a signature counts only if it lies past all partitions.
 */
static bool makes_disk_a_leg(const struct signature *signature, const void *context)
{
	const glob_t *children = context;
	struct partition partition;

	for (size_t i = 0; i < children->gl_pathc; i++)
		if (read_partition(children->gl_pathv[i], &partition) &&
		    signature->offset < partition.start + partition.size)
			return false;
	return signature->is_raid;
}

/* The kernel finds a mirror's partition table on each of its legs too. */
static int refuse_partition(dev_t device, const char *name, struct flash_message *why)
{
	char disk_name[NAME_MAX + 1], node[PATH_MAX], subject[2 * PATH_MAX];
	struct signature signature;
	glob_t children;
	dev_t disk;
	int err, fd;

	if (blkid_devno_to_wholedisk(device, disk_name, sizeof(disk_name), &disk))
		return 0;
	device_node(disk_name, node);
	snprintf(subject, sizeof(subject), "%s: its disk %s", name, node);
	err = refuse_owned(disk, subject, why);
	if (err)
		return err;

	/* A container, for one, may be given the partition alone. */
	fd = open(node, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return 0;
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	list_children(disk, &children);
	if (children.gl_pathc && signature_find(fd, makes_disk_a_leg, &children, &signature) > 0)
		err = explain(why, -EMEDIUMTYPE, "%s is a leg of an array: it holds %s", subject,
			      signature.text);
	globfree(&children);
	close(fd);
	return err;
}

int refuse_component(int fd, const char *name, struct flash_message *why)
{
	dev_t device = device_number(fd);
	struct partition partition;
	int err = device ? refuse_owned(device, name, why) : 0;

	if (err || !device || !is_partition(device, &partition))
		return err;
	return refuse_partition(device, name, why);
}

/*
 * A partition that starts where its disk does shows the same superblocks. It is the member if it
 * is large enough, and otherwise the disk is.
 */
static int refuse_twin(dev_t device, const char *name, u64 member_bytes, struct flash_message *why)
{
	struct partition partition;
	char node[PATH_MAX];
	glob_t children;
	int err = 0;

	if (is_partition(device, &partition)) {
		if (partition.start || partition.size >= member_bytes)
			return 0;
		return explain(why, -EMEDIUMTYPE, "%s: shows only the start of a member", name);
	}

	list_children(device, &children);
	for (size_t i = 0; i < children.gl_pathc && !err; i++) {
		if (!read_partition(children.gl_pathv[i], &partition) || partition.start ||
		    partition.size < member_bytes)
			continue;
		device_node(basename(children.gl_pathv[i]), node);
		err = explain(why, -EMEDIUMTYPE, "%s: the member is its partition %s", name, node);
	}
	globfree(&children);
	return err;
}

/*
 * Whether the signature shows that another format has taken the device. One in the segments or the
 * journal shows nothing, since users' data and file offsets can spell any magic number there.
 */
static bool displaces_member(const struct signature *signature, const void *context)
{
	const struct flash_footprint *footprint = context;
	u64 block = signature->offset >> FLASH_BLOCK_SHIFT;

	if (footprint->blocks && block >= footprint->blocks)
		return signature->is_raid;
	/* The pool's label is in the first sector, and could spell a magic number. */
	if (footprint->blocks && !footprint->first_erased && signature->offset < SECTOR_SIZE)
		return false;
	return signature->offset < HEAD_BYTES;
}

int refuse_non_member(int fd, const struct flash_device *device, struct flash_footprint *footprint,
		      struct flash_message *why)
{
	dev_t number = device_number(fd);
	struct signature signature;
	int err;

	err = refuse_component(fd, device->name, why) ?:
	      flash_refuse_foreign(device, footprint, why);
	if (err)
		return err;
	/* A read error is no refusal: one bad block must not make the pool unusable. */
	if (signature_find(fd, displaces_member, footprint, &signature) > 0)
		return explain(why, -EMEDIUMTYPE, "%s: not a contigfs device: it holds %s",
			       device->name, signature.text);
	if (!number || !footprint->blocks)
		return 0;
	return refuse_twin(number, device->name, footprint->blocks << FLASH_BLOCK_SHIFT, why);
}
