// SPDX-License-Identifier: GPL-2.0-only
/* flashnet put. */
#include <dirent.h>

#include "client.h"
#include "copy/copy.h"

struct put {
	struct copy copy;
	int count;
	char **sources;
};

static struct flashnet_stat describe(const struct stat *local)
{
	return (struct flashnet_stat){
		.kind = S_ISDIR(local->st_mode) ? FLASHNET_DIRECTORY :
			S_ISREG(local->st_mode) ? FLASHNET_FILE : FLASHNET_SPECIAL,
		.mode = local->st_mode & 0777,
		.size = S_ISREG(local->st_mode) ? local->st_size : 0,
		.volume = local->st_dev,
		.inode = local->st_ino,
		.mtime_sec = local->st_mtim.tv_sec,
		.mtime_nsec = local->st_mtim.tv_nsec,
	};
}

/*
 * An entry that cannot be examined is added as a file. Copying it will then report what is wrong.
 */
static int add_entries(struct tree *tree, struct item *directory, DIR *dir)
{
	for (;;) {
		struct flashnet_stat source = { .kind = FLASHNET_FILE };
		struct dirent *entry;
		struct stat status;

		errno = 0;
		entry = readdir(dir);
		if (!entry)
			return errno ? -1 : 0;
		if (ends_in_dot(entry->d_name))
			continue;
		if (!fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
			source = describe(&status);
		tree_add(tree, directory, entry->d_name, &source);
	}
}

static int list_directory(struct worker *worker, struct tree *tree, struct item *directory)
{
	char *path = item_local_path(directory);
	int fd = open_path(path, O_RDONLY | O_DIRECTORY | (directory->parent ? O_NOFOLLOW : 0));
	DIR *dir = fd < 0 ? NULL : must(fdopendir(fd));
	int err = !dir || add_entries(tree, directory, dir) ? worker_fail_local(worker, path) : 0;

	if (dir)
		closedir(dir);
	free(path);
	return err;
}

static int make_directory(struct worker *worker, struct item *item)
{
	char *path = item_remote_path(item);
	int made = node_ensure_directory(worker, path, item->stat.mode | S_IRWXU);

	free(path);
	item->created = made > 0;
	return MIN(made, 0);
}

static int finish_directory(struct worker *worker, struct item *item)
{
	static bool node_cannot;
	const struct flashnet_attributes attributes = {
		.set = FLASHNET_SET_MTIME | (~item->stat.mode & S_IRWXU ? FLASHNET_SET_MODE : 0),
		.mode = item->stat.mode,
		.mtime = { item->stat.mtime_sec, item->stat.mtime_nsec },
	};
	char *path;
	int err;

	if (node_cannot)
		return 0;
	path = item_remote_path(item);
	err = node_setattr(worker, path, &attributes);
	free(path);
	if (err != -EOPNOTSUPP)
		return err;
	node_cannot = true;
	report("warning: %s; new directories have the present time, and their owner may write to them",
	       worker->message);
	return 0;
}

static const struct direction to_node = {
	.list = list_directory,
	.make_directory = make_directory,
	.copy_file = upload_file,
	.finish_directory = finish_directory,
};

/* A pipe or device that the user names is read like a file. */
static int examine_source(struct worker *worker, const char *local, struct flashnet_stat *source)
{
	struct stat status;

	if (!local)
		return 0;
	if (stat_path(local, &status))
		return worker_fail_local(worker, secret_unless_generated(local));
	if (S_ISDIR(status.st_mode) && !settings.recursive)
		return worker_fail(worker, -EISDIR, "%s: is a directory; use -r", local);
	*source = describe(&status);
	if (source->kind == FLASHNET_SPECIAL)
		source->kind = FLASHNET_FILE;
	return 0;
}

static int put_one(struct worker *worker, struct copy *copy, const char *source,
		   const char *destination, bool into)
{
	struct operand operand = {
		.shown = source,
		.local = strcmp(source, "-") ? source : NULL,
		.stat.kind = FLASHNET_FILE,
	};
	int err = examine_source(worker, operand.local, &operand.stat);
	char *name, *remote;

	if (!err && into && !operand.local)
		err = worker_fail_remote(worker, -EISDIR, destination,
					 "standard input needs a file name");
	if (!err && !into && means_directory(destination) && operand.stat.kind == FLASHNET_FILE)
		err = worker_fail_remote(worker, -ENOENT, destination, "no such file or directory");
	if (err)
		return worker_report(worker, err);

	name = path_name(source);
	remote = path_join(destination, into ? name : "");
	operand.name = name;
	operand.remote = remote;
	err = copy_add(worker, copy, &operand);
	free(remote);
	free(name);
	return err;
}

static int put_all(struct worker *worker, const char *path, void *context)
{
	struct put *put = context;
	int into = node_examine_destination(worker, path, put->count), result = 0;

	if (into < 0)
		return worker_report(worker, into);
	for (int i = 0; i < put->count && !worker->lost; i++)
		result = put_one(worker, &put->copy, put->sources[i], path, into) ?: result;
	return copy_flush(worker, &put->copy) ?: result;
}

int command_put(int count, char **operands)
{
	struct put put = { .copy.direction = &to_node, .count = count - 1, .sources = operands };
	const struct visitor visitor = { put_all, NULL, &put, .opens_files = true };
	int err;

	progress_offer_bar();
	err = visit_remotes(1, &operands[put.count], &visitor);
	copy_free(&put.copy);
	return progress_finish(err);
}
