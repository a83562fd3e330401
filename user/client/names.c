// SPDX-License-Identifier: GPL-2.0-only
/* flashnet mkdir, mv and rm. */
#include "client.h"

static bool is_directory(struct worker *worker, const char *path)
{
	struct flashnet_stat stat;

	return !flashnet_stat(worker->session, path, &stat) && stat.kind == FLASHNET_DIRECTORY;
}

static int make_directory(struct worker *worker, const char *path, mode_t mode)
{
	return worker_check(worker, flashnet_mkdir(worker->session, path, mode));
}

/* Makes a directory unless it is there already. */
int ensure_directory(struct worker *worker, const char *path, mode_t mode)
{
	int err = make_directory(worker, path, mode);

	if (err && !is_fatal(err) && is_directory(worker, path))
		return 0;
	return err;
}

static int make_with_parents(struct worker *worker, const char *path, mode_t mode)
{
	const char *end = path;
	int err;

	do {
		char *prefix;

		end += strcspn(end, "/");
		prefix = must(strndup(path, end - path));
		end += strspn(end, "/");
		err = is_directory(worker, prefix) ? 0 : ensure_directory(worker, prefix, mode);
		free(prefix);
	} while (*end && !err);
	return err;
}

static int mkdir_one(struct worker *worker, const char *path, void *unused)
{
	mode_t mode = 0777 & ~settings.umask;

	return worker_report(worker, settings.parents ? make_with_parents(worker, path, mode) :
							make_directory(worker, path, mode));
}

int command_mkdir(int count, char **operands)
{
	return visit_remotes(count, operands, mkdir_one, NULL);
}

static int move(struct worker *worker, const char *from, void *remote)
{
	unsigned int flags = settings.no_clobber ? FLASHNET_NO_REPLACE : 0;
	const char *destination = remote_path(remote);
	bool into = is_directory(worker, destination);
	char *name = path_name(from);
	char *to = path_join(destination, into ? name : "");
	int err;

	if (!into && ends_in_slash(destination) && !is_directory(worker, from))
		err = worker_fail(worker, -ENOTDIR, "%s/%s: not a directory", worker->address, to);
	else
		err = worker_check(worker, flashnet_rename(worker->session, from, to, flags));
	free(to);
	free(name);
	return worker_report(worker, err);
}

int command_mv(int count, char **operands)
{
	if (strncmp(operands[0], operands[1], strcspn(operands[0], "/") + 1) != 0) {
		report("'%s' and '%s' are not on the same node: expected HOST/EXPORT/PATH twice",
		       operands[0], operands[1]);
		return -EXDEV;
	}
	return visit_remotes(1, operands, move, operands[1]);
}

static int remove_item(struct worker *worker, const struct item *item)
{
	return worker_check(worker, item->stat.kind == FLASHNET_DIRECTORY ?
				    flashnet_rmdir(worker->session, item->remote) :
				    flashnet_unlink(worker->session, item->remote));
}

/* The node would refuse to remove an export, but only after -r had emptied it. */
static bool is_below_export(const char *path)
{
	unsigned int components = 0;

	while (*path) {
		size_t length = strcspn(path, "/");

		components += length != 1 || *path != '.';
		path += length;
		path += strspn(path, "/");
	}
	return components > 1;
}

static int remove_one(struct worker *worker, const char *path, void *unused)
{
	struct flashnet_stat stat;
	struct tree tree = {};
	int err = worker_stat(worker, path, &stat);

	if (!err && !is_below_export(path))
		err = worker_fail(worker, -EBUSY, "%s/%s: an export cannot be removed from here",
				  worker->address, path);
	if (err)
		return worker_report(worker, err);

	tree_add(&tree, must(strdup(path)), NULL, &stat);
	err = settings.recursive ? tree_expand(&tree, worker) : 0;
	err = err ?: run_jobs(worker, &tree, remove_item);
	for (size_t i = tree.count; i-- && !err;)
		if (tree.items[i].stat.kind == FLASHNET_DIRECTORY)
			err = worker_report(worker, remove_item(worker, &tree.items[i]));
	tree_free(&tree);
	return err;
}

int command_rm(int count, char **operands)
{
	return visit_remotes(count, operands, remove_one, NULL);
}
