// SPDX-License-Identifier: GPL-2.0-only
/* flashnet put, and what cp shares with it. */
#include <glob.h>

#include "client.h"
#include "command.h"
#include "copy/copy.h"

struct put {
	struct copy copy;
	struct paths sources;
};

/* As node_examine_destination(), after --parents has had its effect. Reports a failure. */
int prepare_destination(struct worker *worker, const char *path, int sources)
{
	bool is_directory = (sources > 1 || means_directory(path)) && !settings.no_target_directory;
	char *directory = is_directory ? must(strdup(path)) : path_beside(path, "");
	int result = settings.parents && *directory ? make_with_parents(worker, directory) : 0;

	free(directory);
	result = result ?: node_examine_destination(worker, path, sources);
	return result < 0 ? worker_report(worker, result) : result;
}

/* Completes @operand, which has its source and is @shown by a path, and adds it to the copy. */
int add_for_node(struct worker *worker, struct copy *copy, struct operand operand,
		 const char *destination, bool into)
{
	char *name, *remote;
	int err = 0;

	if (into && !operand.source)
		err = worker_fail_remote(worker, -EISDIR, destination,
					 "standard input needs a file name");
	if (!into && means_directory(destination) && operand.stat.kind != FLASHNET_DIRECTORY)
		err = worker_fail_remote(worker, -ENOENT, destination, "no such file or directory");
	if (err)
		return worker_report(worker, err);

	name = path_name(operand.shown);
	remote = path_join(destination, !into ? "" : *name || !settings.atomic ? name : ".");
	operand.name = name;
	operand.destination = remote;
	err = copy_add(worker, copy, &operand);
	free(remote);
	free(name);
	return err;
}

/* A pipe or device that the user names is read like a file. */
static int examine_source(struct worker *worker, const char *local, struct flashnet_stat *source)
{
	struct stat status;

	if (stat_path(local, &status))
		return worker_fail_local(worker, secret_unless_generated(local));
	if (S_ISDIR(status.st_mode) && !settings.recursive)
		return worker_fail(worker, -EISDIR, "%s: is a directory; use -r", local);
	describe_local(source, &status);
	if (source->kind != FLASHNET_DIRECTORY)
		source->kind = FLASHNET_FILE;
	return 0;
}

static int put_one(struct worker *worker, struct copy *copy, const char *source,
		   const char *destination, bool into)
{
	struct operand operand = {
		.shown = source,
		.source = strcmp(source, "-") ? source : NULL,
		.stat.kind = FLASHNET_FILE,
	};
	int err = operand.source ? examine_source(worker, source, &operand.stat) : 0;

	operand.is_stream = !S_ISREG(operand.stat.format);
	return worker_report(worker, err) ?: add_for_node(worker, copy, operand, destination, into);
}

static int put_all(struct worker *worker, const char *path, void *context)
{
	struct put *put = context;
	int into = prepare_destination(worker, path, (int)put->sources.count), result = 0;

	if (into < 0)
		return into;
	for (size_t i = 0; i < put->sources.count && !worker->lost; i++)
		result = put_one(worker, &put->copy, put->sources.each[i], path, into) ?: result;
	return copy_flush(worker, &put->copy) ?: result;
}

/* As node_expand() does on a node. */
static void expand_local(const char *pattern, struct paths *matches)
{
	struct stat status;
	glob_t found = {};

	if (is_pattern(pattern) && lstat(pattern, &status) && !glob(pattern, 0, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			paths_add(matches, path_join(strcmp(found.gl_pathv[i], "-") ? "" : ".",
						     found.gl_pathv[i]));
	else
		paths_add(matches, must(strdup(pattern)));
	globfree(&found);
}

int command_put(int count, char **operands)
{
	struct put put = { .copy = { &local_side, &node_side } };
	const struct visitor visitor = { put_all, NULL, &put, .opens_files = true };
	int err;

	check_target_option(count);
	if (settings.force && !settings.atomic)
		usage_error("put takes --force only with --atomic");
	for (int i = 0; i < count - 1; i++)
		expand_local(operands[i], &put.sources);
	progress_offer_bar();
	err = visit_remotes(1, &operands[count - 1], &visitor);
	copy_free(&put.copy);
	paths_clear(&put.sources);
	return progress_finish(err);
}
