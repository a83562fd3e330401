// SPDX-License-Identifier: GPL-2.0-only
/* flashnet mkdir. */
#include <sys/stat.h>

#include "client.h"

static const struct facts a_directory = { .mode = S_IFDIR };

static int make_alone(struct worker *worker, const char *path, mode_t mode)
{
	int attempts = 0, err;

	do {
		err = worker_check(worker, flashnet_mkdir(worker->session, path, mode));
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	/*
	 * The directory may stem from an earlier attempt, or from another client. A script may be
	 * using it as a lock, so this must not count as success.
	 */
	if (err == -EEXIST && attempts)
		return worker_fail_remote(worker, err, path,
					  "exists, but the node has forgotten who made it");
	if (!err)
		progress_count(&a_directory);
	return err;
}

int make_with_parents(struct worker *worker, const char *path)
{
	mode_t mode = ACCESSPERMS & ~settings.umask;
	const char *end = path;
	int made;

	do {
		char *prefix;

		end += strcspn(end, "/");
		prefix = must(strndup(path, end - path));
		end += strspn(end, "/");
		made = node_ensure_directory(worker, prefix,
					     *end ? mode | S_IWUSR | S_IXUSR : mode);
		if (made > 0)
			progress_count(&a_directory);
		free(prefix);
	} while (*end && made >= 0);
	return MIN(made, 0);
}

static int mkdir_one(struct worker *worker, const char *path, void *unused)
{
	mode_t mode = 0777 & ~settings.umask;

	return worker_report(worker, settings.parents ? make_with_parents(worker, path) :
							make_alone(worker, path, mode));
}

int command_mkdir(int count, char **operands)
{
	return progress_finish(visit_remotes(count, operands, &(struct visitor){ mkdir_one }));
}
