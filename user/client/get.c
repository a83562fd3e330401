// SPDX-License-Identifier: GPL-2.0-only
/* flashnet get and cat. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"

static int cat_one(struct worker *worker, const char *path, void *unused)
{
	return worker_report(worker, download_stream(worker, path, STDOUT_FILENO,
						     "standard output"));
}

int command_cat(int count, char **operands)
{
	if (settings.json) {
		report("--json cannot share standard output with a file's contents");
		return -EINVAL;
	}
	settings.progress = false;
	return visit_remotes(count, operands, cat_one, NULL);
}

/* A pipe or device is written to, since a new file must not take its place. */
static int get_into_special(struct worker *worker, const struct item *item)
{
	int fd = open(item->local, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	int err;

	if (fd < 0)
		return worker_fail_local(worker, item->local);
	err = download_stream(worker, item->remote, fd, item->local);
	close(fd);
	return err;
}

static int make_directory(struct worker *worker, const struct item *item)
{
	struct stat existing;

	if (!mkdir(item->local, (item->stat.mode & 0777) | S_IRWXU))
		return 0;
	if (errno == EEXIST && !lstat(item->local, &existing) && S_ISDIR(existing.st_mode))
		return 0;
	return worker_fail_local(worker, item->local);
}

static int get_tree(struct worker *worker, struct tree *tree)
{
	int result = tree_expand(tree, worker);

	if (is_fatal(result))
		return result;
	for (size_t i = 0; i < tree->count; i++) {
		const struct item *item = &tree->items[i];
		int err = item->stat.kind == FLASHNET_DIRECTORY ? make_directory(worker, item) : 0;

		if (err)
			return worker_report(worker, err);
	}
	progress_expect(tree);
	return run_jobs(worker, tree, download_file) ?: result;
}

bool is_local_directory(const char *path)
{
	struct stat existing;

	return !stat(path, &existing) && S_ISDIR(existing.st_mode);
}

static bool is_special(const char *path)
{
	struct stat existing;

	return !stat(path, &existing) && !S_ISDIR(existing.st_mode) && !S_ISREG(existing.st_mode);
}

/* As with cp, a copy goes into a directory that exists, and through a link that the user names. */
static char *choose_target(const char *destination, const char *path)
{
	char *name, *target;
	struct stat link;

	if (!is_local_directory(destination)) {
		bool follow = !lstat(destination, &link) && S_ISLNK(link.st_mode) &&
			      !is_special(destination);

		return (follow ? realpath(destination, NULL) : NULL) ?: must(strdup(destination));
	}
	name = path_name(path);
	target = path_join(destination, *name ? name : ".");
	free(name);
	return target;
}

static int get_one(struct worker *worker, const char *path, void *destination)
{
	struct flashnet_stat source;
	struct tree tree = {};
	int err = worker_stat(worker, path, &source);

	if (!err && source.kind == FLASHNET_DIRECTORY && !settings.recursive)
		err = worker_fail(worker, -EISDIR, "%s/%s: is a directory; use -r", worker->address,
				  path);
	if (err)
		return worker_report(worker, err);

	tree_add(&tree, must(strdup(path)), choose_target(destination, path), &source);
	if (source.kind == FLASHNET_FILE && is_special(destination)) {
		progress_expect(&tree);
		err = worker_report(worker, get_into_special(worker, tree.items));
	} else {
		err = get_tree(worker, &tree);
	}
	tree_free(&tree);
	return err;
}

int command_get(int count, char **operands)
{
	char *destination = count > 1 ? operands[--count] : ".";
	int err;

	if (!strcmp(destination, "-"))
		return command_cat(count, operands);
	if ((count > 1 || !*destination || (ends_in_slash(destination) && !settings.recursive)) &&
	    !is_local_directory(destination)) {
		report("'%s' is not a directory", destination);
		return -ENOTDIR;
	}
	staging_init();
	err = visit_remotes(count, operands, get_one, destination);
	progress_finish();
	return err;
}
