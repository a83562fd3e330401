// SPDX-License-Identifier: GPL-2.0-only
/* Takes a command through its remote operands. Neighbours on the same node share a session. */
#include <arpa/inet.h>

#include "client.h"
#include "command.h"

/* Parses a remote operand, and reports a failure. */
int parse_remote(const char *text, struct remote *remote)
{
	char why[REMOTE_WHY_SIZE];
	int err = remote_parse(text, remote, why);

	if (err)
		report("%s", why);
	return err;
}

/*
 * For an operand that may be local too. Only a path that starts with a plain word could be either,
 * and then a local directory of that name decides.
 */
bool names_a_remote(const char *text)
{
	char *first = must(strndup(text, strcspn(text, "/")));
	const char *rest = text + strlen(first);
	struct in_addr address;
	struct stat status;
	bool remote;

	if (!*first || *first == '.' || !*rest)
		remote = false;
	else if (strpbrk(first, ":") || inet_pton(AF_INET, first, &address) == 1)
		remote = true;
	else
		remote = rest[strspn(rest, "/")] && (stat(first, &status) || !S_ISDIR(status.st_mode));
	free(first);
	return remote;
}

/* Exits if -T is given with @count operands. */
void check_target_option(int count)
{
	if (settings.no_target_directory && count != 2)
		usage_error("-T takes one source and its new name");
}

/* As node_expand(), but it reports a failure. */
int expand_operand(struct worker *worker, const char *path, bool takes_one, struct paths *matches)
{
	int err = node_expand(worker, path, matches);

	if (!err && takes_one && matches->count > 1)
		err = worker_fail_remote(worker, -ENOTDIR, path,
					 "several files match, so the destination must be a directory");
	if (err)
		paths_clear(matches);
	return worker_report(worker, err);
}

static int visit_operand(struct worker *worker, const char *path, const struct visitor *visitor)
{
	struct paths matches;
	int result;

	if (!visitor->expands)
		return visitor->visit(worker, path, visitor->context);
	result = expand_operand(worker, path, visitor->takes_one, &matches);
	for (size_t i = 0; i < matches.count && !worker->lost; i++)
		result = visitor->visit(worker, matches.each[i], visitor->context) ?: result;
	paths_clear(&matches);
	return result;
}

/*
 * Connects @worker, and reports a failure. A host name that does not resolve is most often a local
 * path or a misspelt remote, so the message shows the right forms.
 */
int connect_operand(struct worker *worker)
{
	int err = worker_start(worker);

	if (err == -EHOSTUNREACH && strstr(worker->message, "resolve"))
		worker_fail(worker, err, "%s; a remote is " REMOTE_FORM "%s", worker->message,
			    settings.exact ? ", and a local path may start with ./" : "");
	return worker_report(worker, err);
}

static bool is_on_node(const char *text, const struct remote *node, struct remote *remote)
{
	char why[REMOTE_WHY_SIZE];

	return !remote_parse(text, remote, why) &&
	       remote_same_node(node, remote, settings.options.transport);
}

/* Visits the remotes from *@next on in one session, for as long as they are on @node. */
static int visit_node(const struct remote *node, char ***next, char **end,
		      const struct visitor *visitor)
{
	struct worker worker = { .address = node->address };
	int result = connect_operand(&worker);
	struct remote remote;

	worker.lost = result;
	for (; *next < end && is_on_node(**next, node, &remote); (*next)++)
		if (!worker.lost)
			result = visit_operand(&worker, remote.path, visitor) ?: result;
	if (visitor->leave)
		result = visitor->leave(&worker, visitor->context) ?: result;
	/* It may have been lost while a command was only tidying up, and work is left undone. */
	if (worker.lost && !result)
		result = worker_report(&worker, -ETIMEDOUT);
	worker_stop(&worker);
	return result;
}

/* Goes on after a failure, and returns the last error. */
int visit_remotes(int count, char **remotes, const struct visitor *visitor)
{
	char **end = remotes + count;
	int result = secret_prepare();

	if (result)
		return result;
	if (jobs_fit_descriptors(1 + visitor->has_sources) && visitor->opens_files)
		interrupt_init();
	while (remotes < end) {
		struct remote node;
		int err = parse_remote(*remotes, &node);

		if (err)
			remotes++;
		else
			err = visit_node(&node, &remotes, end, visitor);
		result = err ?: result;
	}
	return result;
}
