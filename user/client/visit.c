// SPDX-License-Identifier: GPL-2.0-only
/* Takes a command through its remote operands. Neighbours on the same node share a session. */
#include "client.h"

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
 * A host name that does not resolve is most often a local path or a misspelt remote, so the message
 * shows the right form.
 */
static int connect_first(struct worker *worker)
{
	int err = worker_start(worker);

	if (err == -EHOSTUNREACH && strstr(worker->message, "resolve"))
		worker_fail(worker, err, "%s; a remote is " REMOTE_FORM, worker->message);
	return worker_report(worker, err);
}

static bool is_on_node(const char *text, const struct remote *node, struct remote *remote)
{
	char why[REMOTE_WHY_SIZE];

	return !remote_parse(text, remote, why) && remote_same_node(node, remote);
}

/* Visits the remotes from *@next on in one session, for as long as they are on @node. */
static int visit_node(const struct remote *node, char ***next, char **end,
		      const struct visitor *visitor)
{
	struct worker worker = { .address = node->address };
	int result = connect_first(&worker);
	struct remote remote;

	worker.lost = result;
	for (; *next < end && is_on_node(**next, node, &remote); (*next)++)
		if (!worker.lost)
			result = visitor->visit(&worker, remote.path, visitor->context) ?: result;
	if (visitor->leave)
		result = visitor->leave(&worker, visitor->context) ?: result;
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
	if (jobs_fit_descriptors() && visitor->opens_files)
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
