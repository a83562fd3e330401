// SPDX-License-Identifier: GPL-2.0-only
/* A local file that gets its name only once it is complete. */
#include <signal.h>
#include <sys/file.h>

#include "local.h"

/* The name of a file that is being written. It has none if its file system supports O_TMPFILE. */
struct temporary_name {
	int dir;
	char path[PATH_MAX];	/* or empty */
};

static struct temporary_name temporary_names[MAX_JOBS];
static bool can_link_unnamed;

static void remove_temporaries(int signal_number)
{
	for (unsigned int i = 0; i < MAX_JOBS; i++)
		if (temporary_names[i].path[0])
			unlinkat(temporary_names[i].dir, temporary_names[i].path, 0);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

void staging_init(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ };

	can_link_unnamed = !access("/proc/self/fd", X_OK);
	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
		if (signal(signals[i], remove_temporaries) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static const char *choose_temporary_name(struct staged_file *file)
{
	char *path = path_temporary(file->place->name);

	file->name->dir = file->place->dir;
	snprintf(file->name->path, PATH_MAX, "%s", path);
	free(path);
	return file->name->path;
}

/*
 * @slot is the worker's index. A file that @replaces another is private until it is committed,
 * because whoever opened it under its temporary name could go on reading. Call staging_close()
 * even if this fails.
 */
int staging_create(struct staged_file *file, const struct place *place, unsigned int slot,
		   mode_t mode, bool replaces)
{
	*file = (struct staged_file){
		.fd = -1,
		.place = place,
		.mode = settings.exact ? mode : mode & ~settings.umask,
		.private = replaces && !settings.keep_mode,
		.name = &temporary_names[slot],
	};
	if (file->private)
		mode &= S_IRWXU;
	if (can_link_unnamed)
		file->fd = place_open_parent(place, O_TMPFILE | O_WRONLY, mode);
	if (file->fd < 0)
		file->fd = openat(place->dir, choose_temporary_name(file),
				  O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	return file->fd < 0 ? -1 : 0;
}

/*
 * Goes on with the file at @partial in place of the new one, and creates that if need be. Its
 * directory is private, so it can have its final @mode already. Fails if another command has it.
 */
int staging_adopt(struct staged_file *file, const char *partial, mode_t mode)
{
	struct place place;
	int fd = place_find(&place, partial) ?:
		 openat(place.dir, place.name, O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC,
			mode | S_IRUSR | S_IWUSR);

	place_release(&place);
	if (fd < 0)
		return -1;
	if (flock(fd, LOCK_EX | LOCK_NB)) {
		close(fd);
		return -1;
	}
	staging_close(file);
	file->fd = fd;
	file->private = false;
	file->partial = partial;
	return 0;
}

/* A worker has room for only one temporary name. */
bool staging_has_name(const struct staged_file *file)
{
	return file->name->path[0];
}

/*
 * Takes the permissions from the file that is at the place now, because that may have changed
 * during a long copy.
 */
static int settle_permissions(struct staged_file *file)
{
	const struct place *place = file->place;
	struct stat old;

	/* A file system that has no modes refuses this, and is no worse off. */
	if (settings.exact)
		fchmod(file->fd, file->mode);
	else if (file->partial && !fstat(file->fd, &old))
		fchmod(file->fd, (old.st_mode & (S_IRWXG | S_IRWXO)) | (file->mode & S_IRWXU));
	if (settings.keep_mode || settings.no_clobber)
		return 0;
	if (fstatat(place->dir, place->name, &old, place->confined ? AT_SYMLINK_NOFOLLOW : 0)) {
		if (errno != ENOENT)
			return -1;
	} else if (S_ISREG(old.st_mode)) {
		return inherit_permissions(file->fd, place, &old, file->mode);
	}
	return file->private ? fchmod(file->fd, file->mode) : 0;
}

static int link_unnamed(const struct staged_file *file, const char *name)
{
	char self[sizeof("/proc/self/fd/2147483647")];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	return linkat(AT_FDCWD, self, file->place->dir, name, AT_SYMLINK_FOLLOW);
}

static int rename_from(const struct staged_file *file, int dir, const char *name)
{
	const struct place *to = file->place;

	if (!renameat2(dir, name, to->dir, to->name, settings.no_clobber ? RENAME_NOREPLACE : 0))
		return 0;
	/* FAT has no links, and NFS takes no flags for a rename. */
	if (!settings.no_clobber || errno != EINVAL || linkat(dir, name, to->dir, to->name, 0))
		return -1;
	unlinkat(dir, name, 0);
	return 0;
}

/* Fails with ESTALE if the name no longer leads to the file. */
static int rename_partial(const struct staged_file *file)
{
	struct stat own, named;
	struct place from;
	int result = -1;

	if (!place_find(&from, file->partial) && !fstat(file->fd, &own) &&
	    !fstatat(from.dir, from.name, &named, AT_SYMLINK_NOFOLLOW) && named.st_ino == own.st_ino)
		result = rename_from(file, from.dir, from.name);
	else
		errno = ESTALE;
	place_release(&from);
	return result;
}

static int give_name(struct staged_file *file)
{
	if (file->partial)
		return rename_partial(file);
	if (!staging_has_name(file)) {
		if (!link_unnamed(file, file->place->name))
			return 0;
		if (errno != EEXIST || settings.no_clobber ||
		    link_unnamed(file, choose_temporary_name(file)))
			return -1;
	}
	if (rename_from(file, file->place->dir, file->name->path))
		return -1;
	file->name->path[0] = '\0';
	return 0;
}

/* The data goes to disk first, or a crash could leave the name on a partial file. */
int staging_commit(struct staged_file *file)
{
	return fdatasync(file->fd) ?: settle_permissions(file) ?: give_name(file);
}

void staging_close(struct staged_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->name->path[0])
		unlinkat(file->name->dir, file->name->path, 0);
	file->name->path[0] = '\0';
}
