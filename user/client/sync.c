// SPDX-License-Identifier: GPL-2.0-only
/* flashnet sync. */
#include "client.h"
#include "command.h"
#include "copy/copy.h"

struct sync {
	struct copy copy;
	struct remote source, destination;	/* a local one has only its path */
};

static int examine_source(struct worker *worker, const struct sync *sync, char **real,
			  struct flashnet_stat *stat)
{
	const char *path = sync->source.path;
	int err;

	if (sync->copy.from->is_node)
		return examine_remote_source(source_of(worker), path, false, real, stat);
	err = local_stat(worker, path, true, stat);
	/* A file is later opened as one in a tree is, without following a link. */
	*real = (!err && stat->kind == FLASHNET_FILE ? realpath(path, NULL) : NULL) ?:
		must(strdup(path));
	if (err)
		return worker_fail(worker, err, "%s: %s", secret_unless_generated(path),
				   strerror(-err));
	if (stat->kind != FLASHNET_FILE && stat->kind != FLASHNET_DIRECTORY)
		return worker_fail(worker, -ENXIO, "%s: not copied: not a regular file", path);
	return 0;
}

/* A file goes into a directory. A local link that the user has named is followed. */
static char *choose_destination(struct worker *worker, const struct sync *sync,
				const struct flashnet_stat *source)
{
	const char *path = sync->destination.path;
	struct flashnet_stat found, itself;
	char *name, *chosen;

	if (sync->copy.to->is_node ? node_stat(worker, path, &found) :
				     local_stat(worker, path, true, &found))
		found.kind = 0;
	if (source->kind == FLASHNET_DIRECTORY) {
		bool is_link = found.kind == FLASHNET_DIRECTORY &&
			       !side_stat(worker, sync->copy.to, path, &itself) &&
			       itself.kind == FLASHNET_SYMLINK;

		return path_join(path, is_link ? "." : "");
	}
	name = path_name(sync->source.path);
	chosen = path_join(path, found.kind == FLASHNET_DIRECTORY || means_directory(path) ? name :
											     "");
	free(name);
	return chosen;
}

static int sync_all(struct worker *worker, const char *unused, void *context)
{
	struct sync *sync = context;
	struct operand operand = {};
	char *source = NULL, *destination;
	int err = 0;

	if (sync->copy.from->is_node && sync->copy.to->is_node)
		err = read_from(worker, &sync->source, &sync->destination);
	err = err ?: worker_report(worker, examine_source(worker, sync, &source, &operand.stat));
	if (!err) {
		destination = choose_destination(worker, sync, &operand.stat);
		operand.source = source;
		operand.destination = destination;
		err = worker->lost ? worker_report(worker, -ETIMEDOUT) :
				     mirror(worker, &sync->copy, &operand);
		free(destination);
	}
	free(source);
	return err;
}

static int parse_operand(const char *text, const struct side **side, struct remote *remote)
{
	int err;

	*side = names_a_remote(text) ? &node_side : &local_side;
	if (!*text || !strcmp(text, "-"))
		usage_error("sync takes files and directories, not '%s'", text);
	if (!(*side)->is_node) {
		remote->path = text;
		return 0;
	}
	err = parse_remote(text, remote);
	if (!err && !*remote->path)
		usage_error("'%s' names no export: expected " REMOTE_FORM, remote->address);
	return err;
}

int command_sync(int count, char **operands)
{
	struct sync sync = {};
	struct copy *copy = &sync.copy;
	struct visitor visitor = { sync_all, NULL, &sync, .opens_files = true };
	int err = parse_operand(operands[0], &copy->from, &sync.source) ?:
		  parse_operand(operands[1], &copy->to, &sync.destination);

	if (err)
		return err;
	if (!copy->from->is_node && !copy->to->is_node)
		usage_error("both operands are local: write a remote as flashnet://HOST/EXPORT/PATH");
	visitor.has_sources = copy->from->is_node && copy->to->is_node;
	if (settings.source_key_file && !visitor.has_sources)
		usage_error("--source-key-file is for a sync between nodes; use --key-file");

	settings.mirrors = true;
	settings.exact = true;
	settings.keep_mode = true;
	settings.recursive = true;
	settings.verbose |= settings.dry_run && !settings.json;
	if (!copy->to->is_node) {
		place_confine(must(strdup(operands[1])));
		staging_init();
	}
	progress_offer_bar();
	settings.progress &= !settings.dry_run;
	return progress_finish(visit_remotes(1, &operands[copy->to->is_node], &visitor));
}
