// SPDX-License-Identifier: GPL-2.0-only
/* A worker's session, and the reason for its latest failure. */
#include <stdarg.h>

#include "client.h"

/* What follows the address in HOST[:PORT][/PATH]. */
const char *remote_path(const char *remote)
{
	remote += strcspn(remote, "/");
	return remote + strspn(remote, "/");
}

/* Connects a zeroed worker to the node of @remote. Call worker_stop() even if this fails. */
int worker_start(struct worker *worker, const char *remote)
{
	worker->address = must(strndup(remote, strcspn(remote, "/")));
	if (!*worker->address || *worker->address == '.')
		return worker_fail(worker, -EINVAL, "'%s' names no node: expected HOST[:PORT]/NAME",
				   remote);
	worker->memory = must(malloc(PIPELINE_DEPTH * CHUNK_SIZE));
	return worker_check(worker, flashnet_connect(worker->address, &settings.options,
						     &worker->session));
}

void worker_stop(struct worker *worker)
{
	flashnet_disconnect(worker->session);
	free(worker->memory);
	free(worker->address);
}

int worker_fail(struct worker *worker, int err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(worker->message, sizeof(worker->message), format, arguments);
	va_end(arguments);
	return err;
}

/* For a system call on @path that has just failed. */
int worker_fail_local(struct worker *worker, const char *path)
{
	int number = errno;

	worker_fail(worker, 0, "%s: %s", path, strerror(number));
	return number > 0 ? -number : -EIO;
}

/* Passes on the @result of a library call. */
int worker_check(struct worker *worker, int result)
{
	if (result < 0)
		worker_fail(worker, result, "%s", flashnet_last_error());
	return result;
}

int worker_report(struct worker *worker, int err)
{
	if (err)
		report("%s", worker->message);
	return err;
}

int worker_stat(struct worker *worker, const char *path, struct flashnet_stat *stat)
{
	return worker_check(worker, flashnet_stat(worker->session, path, stat));
}

/* Goes on after a failure, and returns the last. @act reports its own. */
int visit_remotes(int count, char **remotes, remote_action *act, void *context)
{
	int result = 0;

	for (int i = 0; i < count; i++) {
		struct worker worker = {};

		result = worker_report(&worker, worker_start(&worker, remotes[i])) ?:
			 act(&worker, remote_path(remotes[i]), context) ?: result;
		worker_stop(&worker);
	}
	return result;
}
