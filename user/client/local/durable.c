// SPDX-License-Identifier: GPL-2.0-only
/* A file's sync does not cover its name. That takes a sync of its directory. */
#include "local.h"

/* A directory that may not be read cannot be synced, and some file systems sync none. */
int directory_sync(struct worker *worker, struct changed_directory *last)
{
	int fd = last->path ? open_path(last->path, O_RDONLY | O_DIRECTORY) : -1, err = 0;

	if (fd >= 0) {
		if (fsync(fd) && errno != EINVAL && errno != ENOTSUP)
			err = worker_fail_local(worker, last->path);
		close(fd);
	}
	free(last->path);
	last->path = NULL;
	return err;
}

/* The name at @path has changed. Syncs the last directory, unless @path is in that too. */
int directory_note_change(struct worker *worker, struct changed_directory *last, const char *path)
{
	char *directory = path_beside(path, ".");
	int err = last->path && strcmp(last->path, directory) ? directory_sync(worker, last) : 0;

	free(last->path);
	last->path = directory;
	return err;
}
