// SPDX-License-Identifier: GPL-2.0-only
/* Following a device down to the drives and files that hold its bytes. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "backing.h"
#include "ownership.h"

#define TABLE_BYTES	SZ_1M
#define ID_SIZE		256

/* Bytes of a block device, or of a file if @inode is not 0. */
struct span {
	dev_t device;
	ino_t inode;
	u64 start, end;
	char drive_id[ID_SIZE];		/* worldwide, and the same on every path; or empty */
};

/* A device's own span, and those of all the layers below it. */
struct backing {
	struct span *spans;
	size_t count;
};

static void follow(struct backing *backing, struct span span);

static bool read_attribute(dev_t device, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), SYSFS_DEVICE "/%s", major(device), minor(device), name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	if (length <= 0)
		return false;
	text[length - (text[length - 1] == '\n')] = '\0';
	return true;
}

static u64 read_number(dev_t device, const char *name)
{
	char text[32];

	return read_attribute(device, name, text, sizeof(text)) ? strtoull(text, NULL, 10) : 0;
}

/* Scans MAJOR:MINOR, and returns the text after it. */
static const char *scan_device(const char *text, dev_t *device)
{
	char *rest;
	unsigned long high = strtoul(text, &rest, 10);

	*device = makedev(high, *rest == ':' ? strtoul(rest + 1, &rest, 10) : 0);
	return rest;
}

/*
 * Many USB enclosures give every drive the same identifier, so theirs mean nothing. Nor does one
 * that has only zeros after its type.
 */
static void read_drive_id(struct span *span)
{
	char link[64], target[PATH_MAX];

	if (read_attribute(span->device, "wwid", span->drive_id, ID_SIZE))
		return;
	snprintf(link, sizeof(link), SYSFS_DEVICE, major(span->device), minor(span->device));
	if (!realpath(link, target) || strstr(target, "/usb") ||
	    !read_attribute(span->device, "device/wwid", span->drive_id, ID_SIZE) ||
	    !strstarts(span->drive_id, "naa.") ||
	    !strpbrk(span->drive_id + strlen("naa.5"), "123456789abcdef"))
		span->drive_id[0] = '\0';
}

static void follow_file(struct backing *backing, const struct stat *status, u64 start, u64 end)
{
	bool is_device = S_ISBLK(status->st_mode);

	follow(backing, (struct span){ is_device ? status->st_rdev : status->st_dev,
				       is_device ? 0 : status->st_ino, start, end });
}

static void follow_partition(struct backing *backing, const struct span *span)
{
	u64 offset = read_number(span->device, "start") << SECTOR_SHIFT;
	char text[32];
	dev_t disk;

	if (!read_number(span->device, "partition") ||
	    !read_attribute(span->device, "../dev", text, sizeof(text)))
		return;
	scan_device(text, &disk);
	follow(backing, (struct span){ disk, 0, span->start + offset, span->end + offset });
}

static void follow_loop(struct backing *backing, const struct span *span)
{
	u64 offset = read_number(span->device, "loop/offset");
	char path[PATH_MAX];
	struct stat status;

	if (read_attribute(span->device, "loop/backing_file", path, sizeof(path)) &&
	    !stat(path, &status))
		follow_file(backing, &status, span->start + offset, span->end + offset);
}

/* The target's parameters are the device below, and the sector there at which it starts. */
static void follow_linear(struct backing *backing, const struct span *span,
			  const struct dm_target_spec *target)
{
	u64 first = target->sector_start << SECTOR_SHIFT, offset;
	u64 start = max(span->start, first);
	u64 end = min_t(u64, span->end, first + (target->length << SECTOR_SHIFT));
	dev_t below;

	offset = strtoull(scan_device((const char *)(target + 1), &below), NULL, 10);
	offset = (offset << SECTOR_SHIFT) - first;
	if (start < end)
		follow(backing, (struct span){ below, 0, start + offset, end + offset });
}

static bool read_table(dev_t device, struct dm_ioctl *table)
{
	int control = open("/dev/" DM_DIR "/" DM_CONTROL_NODE, O_RDWR | O_CLOEXEC);
	bool done;

	if (control < 0)
		return false;
	*table = (struct dm_ioctl){
		.version = { DM_VERSION_MAJOR },
		.data_size = TABLE_BYTES,
		.data_start = sizeof(*table),
		.flags = DM_STATUS_TABLE_FLAG | DM_SECURE_DATA_FLAG,
		.dev = device,
	};
	done = !ioctl(control, DM_TABLE_STATUS, table) && !(table->flags & DM_BUFFER_FULL_FLAG);
	close(control);
	return done;
}

static void follow_mapping(struct backing *backing, const struct span *span)
{
	char name[DM_NAME_LEN];
	struct dm_ioctl *table;
	u32 targets, at = 0;

	if (!read_attribute(span->device, "dm/name", name, sizeof(name)))
		return;
	table = platform_zalloc(TABLE_BYTES);
	targets = read_table(span->device, table) ? table->target_count : 0;
	while (targets--) {
		const struct dm_target_spec *target = (void *)table + table->data_start + at;

		if (!strcmp(target->target_type, "linear"))
			follow_linear(backing, span, target);
		at = target->next;
	}
	/* The table of an encrypted device can hold its key. */
	explicit_bzero(table, TABLE_BYTES);
	free(table);
}

static void follow(struct backing *backing, struct span span)
{
	if (!span.inode) {
		read_drive_id(&span);
		follow_partition(backing, &span);
		follow_loop(backing, &span);
		follow_mapping(backing, &span);
	}
	backing->spans = reallocarray(backing->spans, backing->count + 1, sizeof(span));
	if (!backing->spans)
		errx(EXIT_FAILURE, "out of memory");
	backing->spans[backing->count++] = span;
}

static bool spans_overlap(const struct span *a, const struct span *b)
{
	return a->start < b->end && b->start < a->end &&
	       ((a->device == b->device && a->inode == b->inode) ||
		(a->drive_id[0] && !strcmp(a->drive_id, b->drive_id)));
}

static bool overlap(const struct backing *a, const struct backing *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			if (spans_overlap(&a->spans[i], &b->spans[j]))
				return true;
	return false;
}

static bool lies_on(const struct backing *backing, dev_t device)
{
	for (size_t i = 0; i < backing->count; i++)
		if (!backing->spans[i].inode && backing->spans[i].device == device)
			return true;
	return false;
}

static bool is_busy(const char *node)
{
	int fd = open(node, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return errno == EBUSY;
	close(fd);
	return false;
}

/* A loop device makes no claim on what it lies on, even while it is mounted. */
static bool is_used_through(const struct backing *member, const char *node)
{
	struct backing loop = {};
	struct stat status;
	bool used;

	if (stat(node, &status) || lies_on(member, status.st_rdev))
		return false;
	follow_file(&loop, &status, 0, read_number(status.st_rdev, "size") << SECTOR_SHIFT);
	used = overlap(member, &loop) && is_busy(node);
	free(loop.spans);
	return used;
}

static int refuse_looped(const struct backing *member, const char *name, struct flash_message *why)
{
	char node[PATH_MAX];
	glob_t loops = {};
	int error = 0;

	glob("/sys/block/loop*", 0, NULL, &loops);
	for (size_t i = 0; i < loops.gl_pathc && !error; i++) {
		device_node(basename(loops.gl_pathv[i]), node);
		if (is_used_through(member, node))
			error = explain(why, -EBUSY, "%s is in use through %s", name, node);
	}
	globfree(&loops);
	return error;
}

int refuse_shared_backing(const struct members *members, struct flash_message *why)
{
	const struct flash_device *devices = members->devices;
	struct backing backings[FLASH_DRIVE_SLOTS] = {};
	int error = 0;

	for (unsigned int i = 0; i < members->count && !error; i++) {
		struct stat status;

		if (fstat(members->files[i].fd, &status))
			error = explain(why, -errno, "%s: %m", devices[i].name);
		else
			follow_file(&backings[i], &status, 0, devices[i].bdev->bytes);
		for (unsigned int j = 0; j < i && !error; j++)
			if (overlap(&backings[j], &backings[i]))
				error = explain(why, -EEXIST, "%s and %s overlap", devices[j].name,
						devices[i].name);
	}
	for (unsigned int i = 0; i < members->count; i++) {
		error = error ?: refuse_looped(&backings[i], devices[i].name, why);
		free(backings[i].spans);
	}
	return error;
}
