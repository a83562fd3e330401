// SPDX-License-Identifier: GPL-2.0-only
/* A worker's session, and the reason for its latest failure. */
#include <stdarg.h>

#include "worker.h"

static int connect_worker(struct worker *worker)
{
	struct flashnet_options options = settings.options;

	if (worker->session)
		return 0;
	/*
	 * A helper does not retry its first connection, because the other workers can do its share.
	 */
	if (worker->index)
		options.flags &= ~FLASHNET_RETRY_CONNECT;
	if (worker->owner && settings.source_key_file)
		options.key_file = *settings.source_key_file ? settings.source_key_file : NULL;
	if (!worker->memory)
		worker->memory = must(malloc(PIPELINE_DEPTH * CHUNK_SIZE));
	return worker_check(worker, flashnet_connect(worker->address, &options, &worker->session));
}

/* Connects @worker and its source, unless they are connected already. */
int worker_start(struct worker *worker)
{
	return connect_worker(worker) ?: connect_worker(source_of(worker));
}

static void release(struct worker *worker)
{
	flashnet_disconnect(worker->session);
	free(worker->memory);
	free(worker->message);
}

static void replace_source(struct worker *worker, const char *address)
{
	if (worker->source)
		release(worker->source);
	free(worker->source);
	worker->source = address ? must(malloc(sizeof(*worker->source))) : NULL;
	if (address)
		*worker->source = (struct worker){
			.address = address,
			.index = worker->index,
			.owner = worker,
		};
}

/* Makes @worker and its helpers read from the node at @address, or with NULL from their own. */
void worker_set_source(struct worker *worker, const char *address)
{
	for (unsigned int i = 0; worker->helpers && i < settings.jobs - 1; i++)
		replace_source(&worker->helpers[i], address);
	replace_source(worker, address);
}

void worker_stop(struct worker *worker)
{
	worker_set_source(worker, NULL);
	for (unsigned int i = 0; worker->helpers && i < settings.jobs - 1; i++)
		release(&worker->helpers[i]);
	free(worker->helpers);
	release(worker);
}

int worker_fail(struct worker *worker, int err, const char *format, ...)
{
	va_list arguments;
	char *message;
	int length;

	va_start(arguments, format);
	length = vasprintf(&message, format, arguments);
	va_end(arguments);
	worker = worker->owner ?: worker;
	free(worker->message);
	worker->message = must(length < 0 ? NULL : message);
	return err;
}

/* Records errno as the reason why a system call on @path failed, and returns it negated. */
int worker_fail_local(struct worker *worker, const char *path)
{
	int number = errno;

	worker_fail(worker, 0, "%s: %s", path, strerror(number));
	return number > 0 ? -number : -EIO;
}

int worker_fail_remote(struct worker *worker, int err, const char *path, const char *why)
{
	return worker_fail(worker, err, "%s/%s: %s", worker->address, path, why);
}

/*
 * Returns the @result of a library call. On failure, it records the reason and whether the node is
 * lost.
 */
int worker_check(struct worker *worker, int result)
{
	if (result < 0)
		worker_fail(worker, result, "%s", flashnet_last_error());
	if (result == -ETIMEDOUT || result == -EPROTO || result == -EKEYREJECTED ||
	    result == -EKEYEXPIRED) {
		worker->lost = true;
		(worker->owner ?: worker)->lost = true;
	}
	return result;
}

int worker_report(struct worker *worker, int err)
{
	if (err)
		report("%s", (worker->owner ?: worker)->message);
	return err;
}
