// SPDX-License-Identifier: GPL-2.0-only
/* flashnet mv. */
#include <search.h>

#include "client.h"

struct move {
	int count;
	char **sources;
	struct remote destination;
	bool into;	/* it is a directory, in which the sources keep their names */
	void *filled;	/* a tsearch() tree of the paths that files have been moved to */
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

/*
 * Refuses to move a symbolic link over a file. The link may lead to that very file, which would
 * then be lost.
 */
static int check_link_over_file(struct worker *worker, const char *from, const char *to)
{
	struct flashnet_stat replaced;
	int err = node_stat(worker, to, &replaced);

	if (!err && replaced.kind == FLASHNET_FILE)
		return worker_fail_remote(worker, -EEXIST, from,
					  "a symbolic link may not replace a file; remove that first");
	return err == -ENOENT ? 0 : err;
}

/* Refuses the moves that mv refuses, but that the node's rename would carry out or ignore. */
static int check_move(struct worker *worker, struct move *move, const char *from, const char *to,
		      const struct flashnet_stat *source)
{
	int same;

	if (ends_in_dot(from))
		return worker_fail_remote(worker, -EBUSY, from, "'.' cannot be moved");
	if (source->kind != FLASHNET_DIRECTORY && means_directory(to))
		return worker_fail_remote(worker, -ENOTDIR, to, "not a directory");
	if (tfind(to, &move->filled, compare_paths))
		return worker_fail_remote(worker, -EEXIST, from,
					  "not moved: an earlier operand has taken its new name");
	same = node_has(worker, to, source);
	if (same > 0)
		return worker_fail(worker, -EINVAL, "%s/%s and %s are the same file",
				   worker->address, from, to);
	if (!same && source->kind == FLASHNET_SYMLINK)
		return check_link_over_file(worker, from, to);
	return same;
}

static int rename_file(struct worker *worker, const char *from, const char *to,
		       const struct flashnet_stat *source)
{
	unsigned int flags = settings.no_clobber ? FLASHNET_NO_REPLACE : 0;

	for (int attempts = 1;; attempts++) {
		int err = worker_check(worker, flashnet_rename(worker->session, from, to, flags));
		int found;

		if (!worth_repeating(err) || attempts == MAX_ATTEMPTS)
			return err;
		/* The reply was lost. Where the file is now shows whether the rename took place. */
		found = node_has(worker, to, source);
		if (found)
			return MIN(found, 0);
		found = node_has(worker, from, source);
		if (found <= 0)
			return found ?: -ENOENT;
	}
}

static int move_one(struct worker *worker, struct move *move, const char *from)
{
	char *name = path_name(from);
	char *to = path_join(move->destination.path, move->into ? name : "");
	struct flashnet_stat source;
	int err = node_stat(worker, from, &source) ?: check_move(worker, move, from, to, &source) ?:
		  rename_file(worker, from, to, &source);

	if (!err) {
		struct facts moved = facts_of(&source);

		progress_count(&moved);
	}
	if (!err && source.kind != FLASHNET_DIRECTORY)
		must(tsearch(to, &move->filled, compare_paths));
	else
		free(to);
	free(name);
	return worker_report(worker, err);
}

/* Parses a source, which must be on the destination's node. Reports a failure. */
static int parse_source(const struct move *move, const char *text, struct remote *source)
{
	int err = parse_remote(text, source);

	if (err || remote_same_node(source, &move->destination, settings.options.transport))
		return err;
	report("'%s' and '%s' are not the same node: expected HOST/EXPORT/PATH for both names",
	       source->address, move->destination.address);
	return -EXDEV;
}

static int move_matches(struct worker *worker, struct move *move, const char *pattern)
{
	struct paths matches;
	int result = expand_operand(worker, pattern, !move->into, &matches);

	for (size_t i = 0; i < matches.count && !worker->lost; i++)
		result = move_one(worker, move, matches.each[i]) ?: result;
	paths_clear(&matches);
	return result;
}

static int move_all(struct worker *worker, const char *path, void *context)
{
	struct move *move = context;
	int into = node_examine_destination(worker, path, move->count), result = 0;

	if (into < 0)
		return worker_report(worker, into);
	move->into = into;
	for (int i = 0; i < move->count && !worker->lost; i++) {
		struct remote source;

		result = parse_source(move, move->sources[i], &source) ?:
			 move_matches(worker, move, source.path) ?: result;
	}
	return result;
}

int command_mv(int count, char **operands)
{
	struct move move = { .count = count - 1, .sources = operands };
	struct remote source;
	int err = parse_remote(operands[move.count], &move.destination);

	check_target_option(count);
	/* A plain new name, as mv would take, must not be looked up as a host. */
	if (!err && move.count == 1)
		err = parse_source(&move, operands[0], &source);
	if (!err)
		err = visit_remotes(1, &operands[move.count],
				    &(struct visitor){ move_all, NULL, &move });
	tdestroy(move.filled, free);
	return progress_finish(err);
}
