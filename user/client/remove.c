// SPDX-License-Identifier: GPL-2.0-only
/* flashnet rm. Whatever another client removes first from a tree counts as removed. */
#include <sys/stat.h>

#include "client.h"
#include "side/side.h"

/* After an attempt that ended in doubt, another file may have the name by now. */
static int remove_path(struct worker *worker, const char *path, const struct item *item)
{
	const struct flashnet_stat id = {
		.volume = item->facts.volume,
		.inode = item->facts.inode,
		.generation = item->facts.generation,
	};

	for (int attempts = 0;; attempts++) {
		int left = attempts || item->doubted ? node_has(worker, path, &id) : 1, err;

		if (left <= 0)
			return left ?: node_check_export(worker, path);
		err = worker_check(worker, is_directory(item) ?
					   flashnet_rmdir(worker->session, path) :
					   flashnet_unlink(worker->session, path));
		if (!worth_repeating(err) || attempts + 1 == MAX_ATTEMPTS)
			return err;
	}
}

static int remove_item(struct worker *worker, struct item *item)
{
	char *path = item_source(item);
	int err = remove_path(worker, path, item);

	if (!err)
		progress_count(&item->facts);
	else if (err == -ENOENT && item->parent)
		err = 0;
	else if (err == -ENOENT && (is_directory(item) || settings.force))
		err = node_check_export(worker, path);
	free(path);
	return err;
}

/*
 * Gives the owner full access to @directory. put can make read-only directories, and a client has
 * no other way to empty one.
 */
static void unlock_directory(struct worker *worker, const struct item *directory)
{
	const struct flashnet_attributes attributes = {
		.set = FLASHNET_SET_MODE,
		.mode = (directory->facts.mode & 0777) | S_IRWXU,
	};
	char *path = item_source(directory);

	/* If this is refused, the removals say why they fail. */
	node_setattr(worker, path, &attributes);
	free(path);
}

/* A directory that cannot be read may yet be empty. */
static int list_directory(struct worker *worker, struct tree *tree, struct item *directory)
{
	int err;

	if (settings.force && (~directory->facts.mode & S_IRWXU))
		unlock_directory(worker, directory);
	err = worker->lost ? -ETIMEDOUT : tree_list_remote(worker, tree, directory);
	if (err == -EACCES) {
		char *path = item_source(directory);

		if (!flashnet_rmdir(worker->session, path)) {
			progress_count(&directory->facts);
			err = 0;
		}
		free(path);
	}
	/* A directory that has lost entries to damage (-EIO) can still be removed. */
	directory->failed = err && err != -ENOENT && err != -EIO;
	return directory->failed ? err : 0;
}

static void plan_removal(struct task_list *list, struct item *item)
{
	task_add(list, is_directory(item) ? FLASHNET_TASK_RMDIR : FLASHNET_TASK_UNLINK,
		 item_source(item), NULL);
}

static int judge_removal(struct worker *worker, const struct task_list *list, struct item *item)
{
	item->done = !first_error(list);
	item->doubted = worth_repeating(first_error(list));
	if (item->done)
		progress_count(&item->facts);
	return 0;
}

static int remove_file(struct worker *worker, size_t number, void *files)
{
	struct item *item = ((struct tree *)files)->items[number];
	int err = remove_item(worker, item);

	item->failed = err;
	return err;
}

static int remove_files(struct worker *worker, const struct tree *batch)
{
	struct tree files = {};
	int result = 0;

	for (size_t i = 0; i < batch->count; i++)
		if (!is_directory(batch->items[i]) && !batch->items[i]->done)
			tree_add(&files, batch->items[i]);
	if (files.count)
		result = run_jobs(worker, batch->items[0]->extra->source, files.count, remove_file,
				  &files);
	tree_forget(&files);
	return result;
}

/*
 * The items go in batches first, and those that are left then one by one. If one cannot be removed,
 * the directories above it stay too, without a message.
 */
static int remove_batch(struct worker *worker, void *context)
{
	static const struct chore removal = { plan_removal, judge_removal, .backwards = true };
	struct tree *batch = context;
	int result = settings.recursive ? tree_expand(worker, batch, list_directory) : 0;

	if (batch->count > 1)
		result = run_chore(worker, &node_side, batch, &removal, NULL) ?: result;
	result = remove_files(worker, batch) ?: result;
	for (size_t i = batch->count; i-- && !worker->lost;) {
		struct item *item = batch->items[i];

		if (is_directory(item) && !item->failed && !item->done) {
			int err = worker_report(worker, remove_item(worker, item));

			item->failed = err;
			result = err ?: result;
		}
		if (item->failed && item->parent)
			item->parent->failed = true;
	}
	tree_clear(batch);
	return result;
}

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

/* The node would refuse to remove an export, but only after -r had emptied it. */
static int check_operand(struct worker *worker, const char *path)
{
	if (!is_below_export(path))
		return worker_fail_remote(worker, -EBUSY, path,
					  "an export cannot be removed from here");
	if (ends_in_dot(path))
		return worker_fail_remote(worker, -EINVAL, path, "'.' cannot be removed");
	return 0;
}

/*
 * Files are gathered into a batch, to be removed in parallel. A directory is removed by itself,
 * because it may contain other operands.
 */
static int remove_operand(struct worker *worker, const char *path, void *batch)
{
	struct flashnet_stat stat;
	int err = node_stat(worker, path, &stat);

	if (settings.force && (err == -ENOENT || err == -ENOTDIR))
		return worker_report(worker, node_check_export(worker, path));
	err = err ?: check_operand(worker, path);
	if (err)
		return worker_report(worker, err);
	if (stat.kind != FLASHNET_DIRECTORY) {
		tree_add(batch, item_new_operand(path, NULL, &stat));
		return 0;
	}
	err = remove_batch(worker, batch);
	tree_add(batch, item_new_operand(path, NULL, &stat));
	return remove_batch(worker, batch) ?: err;
}

int command_rm(int count, char **operands)
{
	struct tree batch = {};
	const struct visitor visitor = { remove_operand, remove_batch, &batch, .expands = true };

	return progress_finish(visit_remotes(count, operands, &visitor));
}
