// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides how a copy writes a local path. A new file takes the place of what is there, if a rename
 * can do that. All else is opened and written in place, as cp would.
 */
#include "local.h"

/*
 * Whether the directory or the mount has refused a new name. The file itself may still be writable.
 */
static bool forbids_replacing(int number)
{
	return number == EACCES || number == EPERM || number == EROFS || number == EBUSY ||
	       number == EXDEV || number == ENOENT;
}

static bool is_mount_point(const struct place *place)
{
	struct statx status;

	return !statx(place->dir, place->name, AT_SYMLINK_NOFOLLOW, 0, &status) &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static bool is_write_protected(const struct place *place)
{
	return faccessat(place->dir, place->name, W_OK, AT_EACCESS) && errno == EACCES;
}

static int refuse(struct worker *worker, struct destination *destination, int err, const char *why)
{
	return worker_fail(worker, err, "%s: %s", destination->path, why ?: strerror(-err));
}

/* Leaves the place and @old at the file that a symbolic link leads to. */
static int follow(struct worker *worker, struct destination *destination, struct stat *old)
{
	struct place *place = &destination->place;
	bool descriptor = false;
	struct stat reached;

	/*
	 * The kernel follows the link first, so that its rules against other users' links in /tmp
	 * apply.
	 */
	if (fstatat(place->dir, place->name, old, 0))
		return refuse(worker, destination, -errno,
			      errno == ENOENT ? "is a symbolic link that leads nowhere" : NULL);
	if (place_follow(place, &descriptor) || fstatat(place->dir, place->name, &reached, 0))
		return worker_fail_local(worker, destination->path);
	if (reached.st_dev != old->st_dev || reached.st_ino != old->st_ino)
		return refuse(worker, destination, -ESTALE, "the symbolic link keeps changing");
	destination->in_place |= descriptor;
	return 0;
}

static int open_in_place(struct worker *worker, struct destination *destination,
			 const struct stat *old, const struct flashnet_stat *source)
{
	const struct place *place = &destination->place;

	if (destination->must_rename)
		return refuse(worker, destination, -EBUSY, "cannot be replaced");
	if (is_local_twin(old, source))
		return refuse(worker, destination, -EINVAL, "is the source itself");
	destination->in_place = true;
	destination->regular = S_ISREG(old->st_mode);
	destination->fd = openat(place->dir, place->name,
				 O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	return destination->fd < 0 ? worker_fail_local(worker, destination->path) : 0;
}

/* @old is NULL if nothing is there. */
static int open_staged(struct worker *worker, struct destination *destination,
		       const struct stat *old, const struct flashnet_stat *source)
{
	struct staged_file *staged = &destination->staged;
	int err;

	destination->in_place = false;
	destination->replaces = old;
	if (!staging_create(staged, &destination->place, worker->index, source->mode & 0777, old)) {
		destination->fd = staged->fd;
		return 0;
	}
	err = worker_fail_local(worker, destination->path);
	staging_close(staged);
	if (old && !destination->must_rename && forbids_replacing(-err))
		return open_in_place(worker, destination, old, source);
	return err;
}

/*
 * Handles a write-protected file. As with cp -f, a symbolic link to one is itself replaced, and the
 * file stays as it is.
 */
static int open_protected(struct worker *worker, struct destination *destination,
			  const struct stat *old, const struct flashnet_stat *source)
{
	if (!settings.force)
		return refuse(worker, destination, -EACCES, "is write-protected; use -f");
	place_release(&destination->place);
	if (place_find(&destination->place, destination->path))
		return worker_fail_local(worker, destination->path);
	return open_staged(worker, destination, old, source);
}

/*
 * @destination has its @path set, and is otherwise zeroed or has been closed. Close it even if this
 * fails.
 */
int destination_open(struct worker *worker, struct destination *destination,
		     const struct flashnet_stat *source)
{
	struct place *place = &destination->place;
	struct stat old;
	int err;

	destination->fd = -1;
	destination->regular = true;
	destination->in_place = destination->retry_in_place;
	if (place_find(place, destination->path))
		return worker_fail_local(worker, destination->path);
	if (fstatat(place->dir, place->name, &old, AT_SYMLINK_NOFOLLOW)) {
		if (errno != ENOENT)
			return worker_fail_local(worker, destination->path);
		if (means_directory(destination->path))
			return refuse(worker, destination, -ENOTDIR, "no such directory");
		return open_staged(worker, destination, NULL, source);
	}

	if (settings.no_clobber)
		return refuse(worker, destination, -EEXIST, NULL);
	if (place->confined && !S_ISDIR(old.st_mode) && (settings.mirrors || S_ISLNK(old.st_mode)))
		return open_staged(worker, destination, NULL, source);
	err = S_ISLNK(old.st_mode) ? follow(worker, destination, &old) : 0;
	if (err)
		return err;
	if (destination->in_place || !S_ISREG(old.st_mode) || is_mount_point(place))
		return open_in_place(worker, destination, &old, source);
	if (!settings.mirrors && is_write_protected(place))
		return open_protected(worker, destination, &old, source);
	return open_staged(worker, destination, &old, source);
}

/*
 * If the rename is refused, this returns -ESTALE to ask for another attempt, which will write in
 * place.
 */
int destination_commit(struct worker *worker, struct destination *destination,
		       const struct flashnet_stat *source)
{
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT },
		{ source->mtime_sec, source->mtime_nsec },
	};
	int err;

	if (!destination->regular)
		return 0;
	if (source->allocated < source->size && ftruncate(destination->fd, (off_t)source->size))
		return worker_fail_local(worker, destination->path);
	/* Not every file system keeps times, and the data matters more. */
	futimens(destination->fd, times);
	if (destination->in_place && fdatasync(destination->fd) && errno != EINVAL)
		return worker_fail_local(worker, destination->path);
	if (destination->in_place || !staging_commit(&destination->staged))
		return 0;

	err = worker_fail_local(worker, destination->path);
	destination->retry_in_place = destination->replaces && !destination->must_rename &&
				      forbids_replacing(-err);
	return destination->retry_in_place ? -ESTALE : err;
}

/* Returns @err, or else its own error. */
int destination_close(struct worker *worker, struct destination *destination, int err)
{
	if (destination->fd >= 0 && !destination->in_place) {
		staging_close(&destination->staged);
	} else if (destination->fd >= 0) {
		/* A failed copy may have mixed two versions, so the file is emptied. */
		if (err && destination->regular && ftruncate(destination->fd, 0))
			report("%s: left incomplete: %s", destination->path, strerror(errno));
		if (close(destination->fd) && !err)
			err = worker_fail_local(worker, destination->path);
	}
	place_release(&destination->place);
	return err;
}
