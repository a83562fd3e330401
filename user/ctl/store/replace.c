// SPDX-License-Identifier: GPL-2.0-only
/* Replaces a file atomically and durably, and lets nobody read it who could not before. */
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "store.h"

#define ACCESS_ACL	"system.posix_acl_access"

struct permissions {
	struct stat status;
	size_t acl_size;
	char acl[XATTR_SIZE_MAX];
};

static int read_permissions(const char *path, struct permissions *permissions)
{
	ssize_t size = getxattr(path, ACCESS_ACL, permissions->acl, sizeof(permissions->acl));

	permissions->acl_size = MAX(size, 0);
	if (size < 0 && errno != ENODATA && errno != EOPNOTSUPP)
		return -errno;
	return stat(path, &permissions->status) ? -errno : 0;
}

/* Narrows @kept to what @other permits too. */
static void intersect(struct permissions *kept, const struct permissions *other)
{
	kept->status.st_mode &= other->status.st_mode;
	if (kept->status.st_uid != other->status.st_uid ||
	    kept->status.st_gid != other->status.st_gid ||
	    kept->acl_size != other->acl_size ||
	    memcmp(kept->acl, other->acl, kept->acl_size) != 0) {
		kept->status.st_mode &= S_IRWXU;
		kept->acl_size = 0;
	}
}

/* Under another owner, group or ACL, the same mode would admit other people. */
static int apply_permissions(int fd, const struct permissions *permissions)
{
	mode_t mode = permissions->status.st_mode & ACCESSPERMS;
	bool same = !fchown(fd, permissions->status.st_uid, permissions->status.st_gid);

	if (same && permissions->acl_size)
		same = !fsetxattr(fd, ACCESS_ACL, permissions->acl, permissions->acl_size, 0);
	else if (fremovexattr(fd, ACCESS_ACL) && errno != ENODATA && errno != EOPNOTSUPP)
		same = false;
	return fchmod(fd, same ? mode : mode & S_IRWXU);
}

/* Returns 0 or -1, as a system call does. */
static int set_permissions(int fd, const char *path, const char *original, mode_t new_mode)
{
	static struct permissions kept, replaced;
	int err = read_permissions(original ?: path, &kept);

	if (err == -ENOENT && !original) {
		mode_t mask = umask(0);

		umask(mask);
		return fchmod(fd, new_mode & ~mask);
	}
	if (!err && original && !read_permissions(path, &replaced))
		intersect(&kept, &replaced);
	return err ? -1 : apply_permissions(fd, &kept);
}

static int sync_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = fd < 0 || fsync(fd) ? fail_errno(directory) : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

/*
 * The new file takes its permissions from the one that it replaces. If @text is a copy of the file
 * @original, it permits only what that file permits too. With neither file, it gets @new_mode.
 */
int replace_file(const char *path, const char *text, size_t length, const char *original,
		 mode_t new_mode)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")];
	int fd, err = refuse_frozen_pool(path);
	FILE *file;

	if (err)
		return err;
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return fail_path(path);
	file = must(fdopen(fd, "w"));
	/*
	 * The file is written only once its permissions are final. Between setting the ACL and the
	 * mode, other users may be admitted.
	 */
	if (set_permissions(fd, path, original, new_mode) ||
	    fwrite(text, 1, length, file) != length ||
	    fflush(file) || fsync(fd) || rename(temporary, path)) {
		err = fail_path(path);
		unlink(temporary);
	}
	fclose(file);
	return err ?: sync_directory(dirname(temporary));
}
