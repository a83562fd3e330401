// SPDX-License-Identifier: GPL-2.0-only
/*
 * --atomic: builds a tree inside a partial, and gives it its name with one rename. The tree is a
 * mirror of the source, so a command that finds an earlier one's partial copies only the rest.
 */
#include "copy.h"

struct atomic {
	struct worker *worker;
	const struct side *side;
	const char *destination;
	char *tree;		/* where it is built */
	bool replaces;
};

static int examine_destination(struct atomic *atomic)
{
	struct flashnet_stat old;
	int err = side_stat(atomic->worker, atomic->side, atomic->destination, &old);
	const char *why = NULL;

	atomic->replaces = !err;
	if (err)
		return err == -ENOENT ? 0 : err;
	if (old.kind != FLASHNET_DIRECTORY)
		why = "exists, and is not a directory";
	else if (ends_in_dot(atomic->destination))
		why = "--atomic cannot merge a tree into a directory; use -T to name the copy";
	else if (!settings.force)
		why = "exists; with -f, --atomic replaces it and all that it holds";
	return why ? side_fail(atomic->worker, atomic->side, -EEXIST, atomic->destination, why) : 0;
}

/* A second exchange would undo the first, so after a lost reply this looks where the tree is. */
static int rename_tree(struct atomic *atomic, const struct flashnet_stat *tree)
{
	struct flashnet_task task = {
		.type = FLASHNET_TASK_RENAME,
		.flags = atomic->replaces ? FLASHNET_EXCHANGE : FLASHNET_NO_REPLACE,
		.path = atomic->destination,
		.other = atomic->tree,
	};

	for (int attempts = 1;; attempts++) {
		int err = atomic->side->batch(atomic->worker, &task, 1);
		struct flashnet_stat found;

		if (!worth_repeating(err) || attempts == MAX_ATTEMPTS)
			return err;
		err = side_stat(atomic->worker, atomic->side, atomic->destination, &found);
		if (err ? err != -ENOENT : same_file(&found, tree))
			return err;
	}
}

/* A directory can move to another parent only while it is writable. */
static int publish(struct atomic *atomic)
{
	struct worker *worker = atomic->worker;
	const struct side *side = atomic->side;
	struct flashnet_stat tree, old;
	int err = side_stat(worker, side, atomic->tree, &tree);
	bool sealed = !err && !(tree.mode & S_IWUSR);

	if (sealed)
		err = side_set_mode(worker, side, atomic->tree, tree.mode | S_IWUSR);
	if (!err && atomic->replaces && !side_stat(worker, side, atomic->destination, &old) &&
	    !(old.mode & S_IWUSR))
		err = side_set_mode(worker, side, atomic->destination, old.mode | S_IWUSR);
	err = err ?: rename_tree(atomic, &tree);
	return !err && sealed ? side_set_mode(worker, side, atomic->destination, tree.mode) : err;
}

/* Files are read by their paths, so those of two trees would mix if the source were swapped. */
static int check_source(struct worker *worker, const struct copy *copy, const struct operand *operand)
{
	struct flashnet_stat now;
	char *real;
	int err = copy->from->follow(source_of(worker), operand->source, &real, &now);

	free(real);
	if (!err && !same_file(&now, &operand->stat))
		return worker_fail(worker, -ESTALE, "%s: was replaced while it was copied",
				   operand->shown);
	return err;
}

static int build(struct atomic *atomic, struct copy *copy, struct operand operand,
		 const char *partial)
{
	char *confinement = place_confine(must(strdup(partial)));
	int err;

	operand.destination = atomic->tree;
	err = mirror(atomic->worker, copy, &operand) ?:
	      worker_report(atomic->worker, check_source(atomic->worker, copy, &operand));
	free(place_confine(confinement));
	if (err)
		report("%s: not published, because the copy is incomplete", operand.shown);
	return err;
}

/* What has been copied of a tree that fails is kept, since the cause may be one file. */
int copy_atomically(struct worker *worker, struct copy *copy, const struct operand *operand)
{
	struct atomic atomic = { worker, copy->to, operand->destination };
	struct partial partial = { copy->to };
	int err;

	if (operand->stat.kind != FLASHNET_DIRECTORY) {
		report("%s: --atomic is for directories; a file is always published in one step",
		       operand->shown);
		return -ENOTDIR;
	}
	err = worker_report(worker, examine_destination(&atomic) ?:
			    partial_prepare_tree(worker, &partial, operand->destination));
	if (!err) {
		atomic.tree = path_join(partial.path, "tree");
		err = build(&atomic, copy, *operand, partial.path) ?:
		      worker_report(worker, publish(&atomic));
		free(atomic.tree);
	}
	partial_release(worker, &partial, !err);
	return err;
}
