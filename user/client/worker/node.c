// SPDX-License-Identifier: GPL-2.0-only
/* What several commands ask of the node. */
#include "worker.h"

/*
 * A node that reboots loses what was open (-ESTALE), and cannot say whether it had made the change
 * that it was last asked for (-ECONNRESET).
 */
bool worth_repeating(int err)
{
	return err == -ESTALE || err == -ECONNRESET;
}

bool same_file(const struct flashnet_stat *a, const struct flashnet_stat *b)
{
	return a->volume == b->volume && a->inode == b->inode && a->generation == b->generation;
}

/* As stat() does, this refuses a file's path that ends in a slash or a dot. */
int node_stat(struct worker *worker, const char *path, struct flashnet_stat *stat)
{
	int attempts = 0, err;

	do {
		err = worker_check(worker, flashnet_stat(worker->session, path, stat));
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	if (!err && stat->kind != FLASHNET_DIRECTORY && means_directory(path))
		return worker_fail_remote(worker, -ENOTDIR, path, "not a directory");
	return err;
}

/* After a failure, @visit has had as many entries as could be listed. */
int node_list(struct worker *worker, const char *path, entry_visitor *visit, void *context)
{
	const struct flashnet_dirent *entry;
	struct flashnet_dir *dir = NULL;
	int attempts = 0, result;

	do {
		result = dir ? 0 : flashnet_opendir(worker->session, path, &dir);
		while (result >= 0 && !worker->lost && (result = flashnet_readdir(dir, &entry)) > 0)
			visit(context, entry->name, &entry->stat);
		worker_check(worker, result);
	} while (worth_repeating(result) && ++attempts < MAX_ATTEMPTS);
	flashnet_closedir(dir);
	return MIN(result, 0);
}

/*
 * Fails if the export in @path does not exist. Other requests give -ENOENT for a missing file and a
 * missing export alike.
 */
int node_check_export(struct worker *worker, const char *path)
{
	char *export = must(strndup(path, strcspn(path, "/")));
	struct flashnet_stat stat;
	int err = node_stat(worker, export, &stat);

	free(export);
	return err;
}

int node_setattr(struct worker *worker, const char *path,
		 const struct flashnet_attributes *attributes)
{
	int attempts = 0, err;

	do {
		err = worker_check(worker, flashnet_setattr(worker->session, path, attributes));
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	return err;
}

/* Returns 1 if @path leads to that very @file, 0 if it does not, or an error. */
int node_has(struct worker *worker, const char *path, const struct flashnet_stat *file)
{
	struct flashnet_stat found;
	int err = node_stat(worker, path, &found);

	if (err)
		return err == -ENOENT ? 0 : err;
	return same_file(&found, file);
}

/* Returns 1 if it has made the directory, 0 if that was there already, or an error. */
int node_ensure_directory(struct worker *worker, const char *path, mode_t mode)
{
	struct flashnet_stat found;
	int attempts = 0, err = node_stat(worker, path, &found);

	if (!err && found.kind == FLASHNET_DIRECTORY)
		return 0;
	if (worker->lost)
		return err;
	do {
		err = worker_check(worker, flashnet_mkdir(worker->session, path, mode));
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	if (err != -EEXIST)
		return err ?: 1;

	/* An earlier attempt has made it, or else another client has. */
	err = node_stat(worker, path, &found);
	if (!err && found.kind != FLASHNET_DIRECTORY)
		return worker_fail_remote(worker, -ENOTDIR, path, "exists, and is not a directory");
	return err ?: attempts > 0;
}

/*
 * Examines the destination of put, cp or mv, given the number of @sources. Returns 1 if they go into
 * the directory @path, 0 if the only source gets @path as its name, or an error.
 */
int node_examine_destination(struct worker *worker, const char *path, int sources)
{
	struct flashnet_stat found;
	int err;

	if (!*path)
		return worker_fail(worker, -EINVAL, "'%s' names no export: expected " REMOTE_FORM,
				   worker->address);
	if (settings.no_target_directory)
		return sources == 1 ? 0 :
		       worker_fail(worker, -EINVAL, "-T takes one source, but several files match");
	err = node_stat(worker, path, &found);
	if (err)
		return err == -ENOENT && sources == 1 && !ends_in_dot(path) ? 0 : err;
	if (found.kind != FLASHNET_DIRECTORY && sources > 1)
		return worker_fail_remote(worker, -ENOTDIR, path, "not a directory");
	return found.kind == FLASHNET_DIRECTORY;
}
