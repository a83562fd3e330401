// SPDX-License-Identifier: GPL-2.0-only
/* A local file that gets its name only once it is complete. */
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"

/* By worker. A file has no name at all meanwhile, if its file system allows that. */
static char temporary_names[MAX_JOBS][PATH_MAX];
static bool can_link_unnamed;

static void remove_temporaries(int signal_number)
{
	for (unsigned int i = 0; i < MAX_JOBS; i++)
		if (temporary_names[i][0])
			unlink(temporary_names[i]);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

void staging_init(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ };

	can_link_unnamed = !access("/proc/self/fd", X_OK);
	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
		if (signal(signals[i], remove_temporaries) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

/* Like the system calls around it, this returns -1 with errno set. */
static int choose_temporary_name(struct staged_file *file)
{
	const char *slash = strrchr(file->path, '/');
	int directory_length = slash ? (int)(slash + 1 - file->path) : 0;
	unsigned long long number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return -1;
	if (snprintf(file->temporary, PATH_MAX, "%.*s.flashnet-%016llx", directory_length,
		     file->path, number) < PATH_MAX)
		return 0;
	file->temporary[0] = '\0';
	errno = ENAMETOOLONG;
	return -1;
}

/* Call staging_close() even if this fails. */
int staging_create(struct worker *worker, const char *path, mode_t mode, struct staged_file *file)
{
	*file = (struct staged_file){ -1, path, temporary_names[worker->index] };
	if (can_link_unnamed) {
		char *copy = must(strdup(path));

		file->fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
		free(copy);
	}
	if (file->fd < 0 && !choose_temporary_name(file))
		file->fd = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	return file->fd < 0 ? worker_fail_local(worker, path) : 0;
}

static int link_unnamed(const struct staged_file *file, const char *path)
{
	char self[sizeof("/proc/self/fd/2147483647")];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static int give_name(struct staged_file *file)
{
	if (!file->temporary[0]) {
		if (!link_unnamed(file, file->path))
			return 0;
		if (errno != EEXIST || settings.no_clobber || choose_temporary_name(file) ||
		    link_unnamed(file, file->temporary))
			return -1;
	}
	/* FAT has no links, and NFS takes no flags for a rename. */
	if (renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path,
		      settings.no_clobber ? RENAME_NOREPLACE : 0))
		return settings.no_clobber && errno == EINVAL ?
		       link(file->temporary, file->path) : -1;
	file->temporary[0] = '\0';
	return 0;
}

/* The data goes to disk first, or a crash could leave the name on a partial file. */
int staging_commit(struct worker *worker, struct staged_file *file)
{
	if (fdatasync(file->fd) || give_name(file))
		return worker_fail_local(worker, file->path);
	return 0;
}

void staging_close(struct staged_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->temporary[0])
		unlink(file->temporary);
	file->temporary[0] = '\0';
}
