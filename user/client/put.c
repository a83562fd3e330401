// SPDX-License-Identifier: GPL-2.0-only
/* flashnet put. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "client.h"

struct sources {
	int count;
	char **paths;
};

static struct flashnet_stat describe(const struct stat *local)
{
	return (struct flashnet_stat){
		.kind = S_ISDIR(local->st_mode) ? FLASHNET_DIRECTORY :
			S_ISREG(local->st_mode) ? FLASHNET_FILE : FLASHNET_SPECIAL,
		.mode = local->st_mode & 0777,
		.size = S_ISREG(local->st_mode) ? local->st_size : 0,
	};
}

static int add_children(struct tree *tree, struct worker *worker, size_t parent)
{
	const char *remote = tree->items[parent].remote, *local = tree->items[parent].local;
	DIR *dir = opendir(local);
	int err;

	if (!dir)
		return worker_fail_local(worker, local);
	for (;;) {
		struct flashnet_stat source;
		struct dirent *entry;
		struct stat child;

		errno = 0;
		entry = readdir(dir);
		if (!entry || fstatat(dirfd(dir), entry->d_name, &child, AT_SYMLINK_NOFOLLOW))
			break;
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		source = describe(&child);
		tree_add(tree, path_join(remote, entry->d_name), path_join(local, entry->d_name),
			 &source);
	}
	err = errno ? worker_fail_local(worker, local) : 0;
	closedir(dir);
	return err;
}

/* Makes each directory on the node, and adds what is in it. Reports those that it cannot. */
static int expand(struct tree *tree, struct worker *worker)
{
	int result = 0;

	for (size_t i = 0; i < tree->count && !is_fatal(result); i++) {
		const struct item *item = &tree->items[i];
		int err;

		if (item->stat.kind != FLASHNET_DIRECTORY)
			continue;
		err = ensure_directory(worker, item->remote, item->stat.mode | S_IRWXU) ?:
		      add_children(tree, worker, i);
		result = worker_report(worker, err) ?: result;
	}
	return result;
}

static int add_source(struct tree *tree, struct worker *worker, const char *local,
		      const char *destination, bool into)
{
	struct flashnet_stat source = { .kind = FLASHNET_FILE };
	struct stat status;
	char *name;

	if (!strcmp(local, "-")) {
		if (into)
			return worker_fail(worker, -EISDIR, "%s/%s: standard input needs a file name",
					   worker->address, destination);
		tree_add(tree, must(strdup(destination)), NULL, &source);
		return 0;
	}

	if (stat(local, &status))
		return worker_fail_local(worker, local);
	if (S_ISDIR(status.st_mode) && !settings.recursive)
		return worker_fail(worker, -EISDIR, "%s: is a directory; use -r", local);
	/* A pipe or device that the user names is read like a file. */
	source = describe(&status);
	if (source.kind == FLASHNET_SPECIAL)
		source.kind = FLASHNET_FILE;
	name = path_name(local);
	tree_add(tree, path_join(destination, into ? name : ""), must(strdup(local)), &source);
	free(name);
	return 0;
}

/* Returns whether the copies go into @path, which is then a directory, or an error. */
static int examine_destination(struct worker *worker, const char *path,
			       const struct sources *sources)
{
	struct flashnet_stat target;
	bool must_be_directory;
	int err;

	if (!*path)
		return worker_fail(worker, -EINVAL, "'%s' names no export: expected HOST/NAME",
				   worker->address);
	must_be_directory = sources->count > 1 ||
			    (ends_in_slash(path) && !is_local_directory(sources->paths[0]));
	err = worker_stat(worker, path, &target);
	if (err)
		return err == -ENOENT && !must_be_directory ? 0 : err;
	if (target.kind != FLASHNET_DIRECTORY && must_be_directory)
		return worker_fail(worker, -ENOTDIR, "%s/%s: not a directory", worker->address,
				   path);
	return target.kind == FLASHNET_DIRECTORY;
}

static int put_all(struct worker *worker, const char *path, void *context)
{
	const struct sources *sources = context;
	int into = examine_destination(worker, path, sources);
	struct tree tree = {};
	int result = 0;

	if (into < 0)
		return worker_report(worker, into);
	for (int i = 0; i < sources->count; i++)
		result = worker_report(worker, add_source(&tree, worker, sources->paths[i], path,
							  into)) ?: result;
	result = expand(&tree, worker) ?: result;
	if (!is_fatal(result)) {
		progress_expect(&tree);
		result = run_jobs(worker, &tree, upload_file) ?: result;
	}
	tree_free(&tree);
	return result;
}

int command_put(int count, char **operands)
{
	struct sources sources = { count - 1, operands };
	int err = visit_remotes(1, &operands[count - 1], put_all, &sources);

	progress_finish();
	return err;
}
