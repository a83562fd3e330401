// SPDX-License-Identifier: GPL-2.0-only
/* flashnet cp. */
#include "client.h"
#include "command.h"
#include "copy/copy.h"

struct cp {
	struct copy copy;
	int count;
	struct remote *sources;
	struct remote destination;
	bool into;
};

/*
 * Has @worker read from the node of @source, which must outlast that. A source with a secret of its
 * own needs a session of its own. Reports a failure.
 */
int read_from(struct worker *worker, const struct remote *source, const struct remote *destination)
{
	bool shares = remote_same_node(source, destination, settings.options.transport) &&
		      !settings.source_key_file;

	worker_set_source(worker, shares ? NULL : source->address);
	return connect_operand(worker);
}

/* A link that took the place of its own target would destroy that. */
static int refuse_same(struct worker *worker, const struct cp *cp, const char *source,
		       const struct operand *operand)
{
	char *name = path_name(operand->shown), *real = NULL;
	char *path = path_join(cp->destination.path, cp->into ? name : "");
	int same = node_has(worker, path, &operand->stat);
	struct flashnet_stat target;

	if (!same && operand->stat.kind == FLASHNET_SYMLINK &&
	    !node_follow(source_of(worker), source, &real, &target))
		same = node_has(worker, path, &target);
	free(real);
	free(path);
	free(name);
	if (same > 0)
		return worker_fail(worker, -EINVAL, "%s: is the destination itself", operand->shown);
	return worker->lost ? -ETIMEDOUT : 0;
}

static int cp_one(struct worker *worker, struct cp *cp, const char *path)
{
	char *shown = path_join(source_of(worker)->address, path), *real;
	struct operand operand = { .shown = shown };
	int err = examine_remote_source(source_of(worker), path, settings.recursive, &real,
					&operand.stat) ?: refuse_same(worker, cp, real, &operand);

	operand.source = real;
	err = worker_report(worker, err) ?:
	      add_for_node(worker, &cp->copy, operand, cp->destination.path, cp->into);
	free(real);
	free(shown);
	return err;
}

static int cp_matches(struct worker *worker, struct cp *cp, const char *pattern)
{
	struct paths matches;
	int result = expand_operand(source_of(worker), pattern, !cp->into, &matches);

	for (size_t i = 0; i < matches.count && !worker->lost; i++)
		result = cp_one(worker, cp, matches.each[i]) ?: result;
	paths_clear(&matches);
	return result;
}

static int cp_all(struct worker *worker, const char *path, void *context)
{
	struct cp *cp = context;
	int into = prepare_destination(worker, path, cp->count), result = 0, unreachable = 0;

	if (into < 0)
		return into;
	cp->into = into;
	for (int i = 0; i < cp->count && !worker->lost; i++) {
		const struct remote *source = &cp->sources[i];

		if (!i || !remote_same_node(source, source - 1, settings.options.transport)) {
			result = copy_flush(worker, &cp->copy) ?: result;
			unreachable = read_from(worker, source, &cp->destination);
		}
		result = unreachable ?: cp_matches(worker, cp, source->path) ?: result;
	}
	return copy_flush(worker, &cp->copy) ?: result;
}

int command_cp(int count, char **operands)
{
	struct cp cp = { .copy = { &node_side, &node_side }, .count = count - 1 };
	const struct visitor visitor = { cp_all, NULL, &cp, .opens_files = true,
					 .has_sources = true };
	int err = parse_remote(operands[cp.count], &cp.destination);

	check_target_option(count);
	if (settings.force && !settings.atomic)
		usage_error("cp takes --force only with --atomic");
	cp.sources = must(calloc(cp.count, sizeof(*cp.sources)));
	for (int i = 0; i < cp.count && !err; i++)
		err = parse_remote(operands[i], &cp.sources[i]);
	progress_offer_bar();
	err = err ?: visit_remotes(1, &operands[cp.count], &visitor);
	copy_free(&cp.copy);
	free(cp.sources);
	return progress_finish(err);
}
