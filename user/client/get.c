// SPDX-License-Identifier: GPL-2.0-only
/* flashnet get and cat. */
#include "client.h"
#include "command.h"
#include "copy/copy.h"

struct get {
	struct copy copy;
	const char *destination;
	bool into;		/* it is a directory, in which the copies keep their names */
};

/*
 * Gives what an operand leads to, and a path without links that the caller frees in any case. A
 * link is followed with -L, and otherwise refused unless the copy @keeps_link.
 */
int examine_remote_source(struct worker *worker, const char *path, bool keeps_link, char **real,
			  struct flashnet_stat *stat)
{
	int err = node_examine_source(worker, path, real, stat);

	if (err)
		return err;
	if (stat->kind == FLASHNET_SYMLINK && !keeps_link)
		return worker_fail_remote(worker, -ELOOP, path, "is a symbolic link; use -L");
	if (stat->kind == FLASHNET_DIRECTORY && !settings.recursive)
		return worker_fail_remote(worker, -EISDIR, path, "is a directory; use -r");
	if (stat->kind == FLASHNET_SPECIAL)
		return worker_fail_remote(worker, -ENXIO, path, "not copied: not a regular file");
	return 0;
}

static int cat_one(struct worker *worker, const char *path, void *unused)
{
	struct flashnet_stat stat;
	char *real = NULL;
	int err = means_directory(path) || settings.dereference ?
		  node_examine_source(worker, path, &real, &stat) : 0;

	err = err ?: download_to_fd(worker, real ?: path, STDOUT_FILENO, "standard output");
	free(real);
	return worker_report(worker, err);
}

int command_cat(int count, char **operands)
{
	const struct visitor visitor = { cat_one, .opens_files = true, .expands = true };

	if (settings.json)
		usage_error("--json cannot share standard output with a file's contents");
	return progress_finish(visit_remotes(count, operands, &visitor));
}

static int get_to_output(int count, char **operands)
{
	const char *option = settings.no_clobber ? "no-clobber" : settings.force ? "force" :
			     settings.atomic ? "atomic" : settings.keep_mode ? "keep-mode" :
			     option_given('j') ? "jobs" : NULL;

	if (option)
		usage_error("get to standard output does not take --%s", option);
	return command_cat(count, operands);
}

static bool leads_outside(const char *link, const char *directory)
{
	char *target = realpath(link, NULL), *top, *inside;
	bool outside;

	if (!target)
		return errno != ENOENT && errno != ELOOP;
	top = realpath(directory, NULL);
	inside = top ? path_join(top, "-") : NULL;
	outside = !inside || strncmp(target, inside, strlen(inside) - 1) != 0;
	free(inside);
	free(top);
	free(target);
	return outside;
}

/* A single file is written through a link, as by cp. But an earlier copy may have made that link. */
static int check_local_link(struct worker *worker, const struct get *get, const char *local)
{
	struct flashnet_stat found;

	if (settings.recursive || !get->into || local_stat(worker, local, false, &found) ||
	    found.kind != FLASHNET_SYMLINK || !leads_outside(local, get->destination))
		return 0;
	return worker_fail(worker, -EXDEV,
			   "%s: is a symbolic link that leads outside; name it to write through it",
			   local);
}

/* A link never gets the name that the user has typed, since the next copy would follow it there. */
static int get_one(struct worker *worker, const char *path, void *context)
{
	struct get *get = context;
	struct operand operand = {};
	char *name = path_name(path), *shown = path_join(worker->address, path), *real;
	char *local = path_join(get->destination, !get->into ? "" : *name ? name : ".");
	int err = examine_remote_source(worker, path, settings.recursive && get->into, &real,
					&operand.stat) ?: check_local_link(worker, get, local);

	operand.name = name;
	operand.shown = shown;
	operand.source = real;
	operand.destination = local;
	err = worker_report(worker, err) ?: copy_add(worker, &get->copy, &operand);
	free(real);
	free(local);
	free(shown);
	free(name);
	return err;
}

static int get_batch(struct worker *worker, void *context)
{
	return copy_flush(worker, &((struct get *)context)->copy);
}

int command_get(int count, char **operands)
{
	struct get get = { .copy = { &node_side, &local_side }, .destination = "." };
	struct visitor visitor = { get_one, get_batch, &get, .opens_files = true, .expands = true };
	struct stat existing;
	int err;

	check_target_option(count);
	if (count > 1)
		get.destination = operands[--count];
	if (!strcmp(get.destination, "-"))
		return get_to_output(count, operands);
	get.into = !settings.no_target_directory && !stat_path(get.destination, &existing) &&
		   S_ISDIR(existing.st_mode);
	if (!get.into && (count > 1 || !*get.destination)) {
		report("'%s' is not a directory", get.destination);
		return -ENOTDIR;
	}
	visitor.takes_one = !get.into;
	if (settings.recursive)
		place_confine(must(strdup(get.destination)));
	progress_offer_bar();
	staging_init();
	err = visit_remotes(count, operands, &visitor);
	copy_free(&get.copy);
	return progress_finish(err);
}
