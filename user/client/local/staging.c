// SPDX-License-Identifier: GPL-2.0-only
/* A local file that gets its name only once it is complete. */
#include <signal.h>
#include <sys/random.h>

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

static int choose_temporary_name(struct staged_file *file)
{
	const char *name = file->place->name, *slash = strrchr(name, '/');
	unsigned long long number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return -1;
	file->name->dir = file->place->dir;
	snprintf(file->name->path, PATH_MAX, "%.*s.flashnet-%016llx",
		 slash ? (int)(slash + 1 - name) : 0, name, number);
	return 0;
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
		.mode = mode & ~settings.umask,
		.private = replaces && !settings.keep_mode,
		.name = &temporary_names[slot],
	};
	if (file->private)
		mode &= S_IRWXU;
	if (can_link_unnamed)
		file->fd = place_open_parent(place, O_TMPFILE | O_WRONLY, mode);
	if (file->fd < 0 && !choose_temporary_name(file))
		file->fd = openat(place->dir, file->name->path,
				  O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	return file->fd < 0 ? -1 : 0;
}

/*
 * Takes the permissions from the file that is at the place now, because that may have changed
 * during a long copy.
 */
static int settle_permissions(struct staged_file *file)
{
	const struct place *place = file->place;
	struct stat old;

	if (settings.keep_mode || settings.no_clobber)
		return 0;
	if (!fstatat(place->dir, place->name, &old, 0))
		return S_ISREG(old.st_mode) ?
		       inherit_permissions(file->fd, place, &old, file->mode) : 0;
	if (errno != ENOENT)
		return -1;
	return file->private ? fchmod(file->fd, file->mode) : 0;
}

static int link_unnamed(const struct staged_file *file, const char *name)
{
	char self[sizeof("/proc/self/fd/2147483647")];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	return linkat(AT_FDCWD, self, file->place->dir, name, AT_SYMLINK_FOLLOW);
}

static int give_name(struct staged_file *file)
{
	const char *name = file->place->name;
	char *temporary = file->name->path;
	int dir = file->place->dir;

	if (!*temporary) {
		if (!link_unnamed(file, name))
			return 0;
		if (errno != EEXIST || settings.no_clobber || choose_temporary_name(file) ||
		    link_unnamed(file, temporary))
			return -1;
	}
	/* FAT has no links, and NFS takes no flags for a rename. */
	if (renameat2(dir, temporary, dir, name, settings.no_clobber ? RENAME_NOREPLACE : 0))
		return settings.no_clobber && errno == EINVAL ?
		       linkat(dir, temporary, dir, name, 0) : -1;
	*temporary = '\0';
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
