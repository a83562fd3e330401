// SPDX-License-Identifier: GPL-2.0-only
/* Whether an export's pool is there. */
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "ctl.h"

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

/* Without "mount", any part of the path that is on a pool tells. */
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
