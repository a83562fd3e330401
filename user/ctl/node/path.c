// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the file or directory at an export's path. "register" resolves symbolic links once, and
 * "save" writes the resolved path. A link in a saved path was therefore made later, by anyone who
 * could write there, and is not followed.
 */
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "node.h"

#define CONTIGFS_F_TYPE	0x46474e43

static bool is_on_pool(const char *path)
{
	struct statfs status;

	return !statfs(path, &status) && status.f_type == CONTIGFS_F_TYPE;
}

static bool is_pool_mount(const char *path)
{
	struct statx status;

	return !statx(AT_FDCWD, path, AT_NO_AUTOMOUNT, 0, &status) &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) && is_on_pool(path);
}

/* Copies @path to @part up to the end of the component after @length. 0 if there is none. */
static size_t next_part(const char *path, size_t length, char *part)
{
	length += strspn(path + length, "/");
	if (!path[length])
		return 0;
	length += strcspn(path + length, "/");
	snprintf(part, PATH_MAX, "%.*s", (int)length, path);
	return length;
}

/*
 * Whether the export's pool is mounted. If the export has no "mount" field, it is enough that some
 * leading part of its path is on a pool.
 */
bool path_is_mounted(struct json_object *export)
{
	const char *mount = get_text(export, "mount"), *path = get_text(export, "path");
	char part[PATH_MAX];

	if (mount)
		return is_pool_mount(mount);
	for (size_t length = 0; (length = next_part(path, length, part));)
		if (is_on_pool(part))
			return true;
	return is_on_pool("/");
}

const char *path_awaited(struct json_object *export)
{
	return get_text(export, "mount") ?: get_text(export, "path");
}

/* An entry without "mount" was written by hand, and may reach its mount point through links. */
static const char *resolve_mount(struct json_object *export, char *resolved)
{
	const char *path = get_text(export, "path");
	char part[PATH_MAX];
	size_t length = 0;

	if (get_value(export, "mount") || is_on_pool("/"))
		return path;
	while ((length = next_part(path, length, part)) && !is_on_pool(part))
		;
	if (!length || !is_pool_mount(part) || !realpath(part, resolved) ||
	    strlen(resolved) + strlen(path + length) >= PATH_MAX)
		return path;
	stpcpy(resolved + strlen(resolved), path + length);
	return resolved;
}

static int name_link(const char *path)
{
	struct stat status;
	char part[PATH_MAX];

	for (size_t length = 0; (length = next_part(path, length, part));)
		if (!lstat(part, &status) && S_ISLNK(status.st_mode))
			break;
	return fail(-ELOOP, "%s is a symbolic link; to serve what it leads to, give that path",
		    part);
}

/* Returns a descriptor. */
static int open_without_links(const char *path, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how)), err;

	if (fd >= 0 && !fstat(fd, status))
		return fd;
	err = errno == ELOOP ? name_link(path) : fail_errno(NULL);
	if (fd >= 0)
		close(fd);
	return err;
}

/*
 * Opens the export's directory as @args->dir_fd. A file is exported as a name in its directory, so
 * for a file this sets @args->file too.
 */
int path_open(struct json_object *export, struct flashnet_register *args, struct stat *status)
{
	char resolved[PATH_MAX], directory[PATH_MAX];
	const char *path = resolve_mount(export, resolved);
	int fd = open_without_links(path, status);
	struct stat unused;

	if (fd >= 0 && !S_ISDIR(status->st_mode)) {
		close(fd);
		snprintf(args->file, sizeof(args->file), "%s", strrchr(path, '/') + 1);
		snprintf(directory, sizeof(directory), "%s", path);
		fd = open_without_links(dirname(directory), &unused);
	}
	args->dir_fd = fd;
	return MIN(fd, 0);
}

/* Whether @export's path is a way to spell @registered, which is as the node reports it. */
bool path_is_same(struct json_object *export, const char *registered)
{
	char resolved[PATH_MAX], canonical[PATH_MAX];
	const char *path = get_text(export, "path");
	struct stat unused;
	int fd;

	if (!strcmp(path, registered))
		return true;
	path = resolve_mount(export, resolved);
	fd = open_without_links(path, &unused);
	if (fd < 0)
		return false;
	close(fd);
	return realpath(path, canonical) && !strcmp(canonical, registered);
}
