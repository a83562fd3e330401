// SPDX-License-Identifier: GPL-2.0-only
/* Reads one version of a remote file, and never parts of two. */
#include "transfer.h"

/* Call fetch_close() even if this fails. */
int fetch_open(struct fetch *fetch)
{
	struct open_file *from = &fetch->from;

	return worker_check(from->worker,
			    flashnet_open(from->worker->session, from->name, 0, 0, &from->file) ?:
			    flashnet_fstat(from->file, &fetch->stat));
}

void fetch_close(struct fetch *fetch)
{
	flashnet_close(fetch->from.file);
	fetch->from.file = NULL;
}

/* If this succeeds, all chunks that arrived before the call belong to the version being read. */
int fetch_check_version(struct fetch *fetch)
{
	const struct open_file *from = &fetch->from;
	struct flashnet_stat now;
	int err = worker_check(from->worker, flashnet_fstat(from->file, &now));

	if (!err && (now.change != fetch->stat.change || now.size != fetch->stat.size))
		return worker_fail_remote(from->worker, -ESTALE, from->name,
					  "the file changed while it was read");
	return err;
}

/* Waits for the oldest chunk, and emits all that are ready. */
static int drain(struct fetch *fetch)
{
	struct worker *worker = fetch->from.worker;
	int err = pipeline_wait(worker) ?: pipeline_poll(worker);
	struct chunk *chunk;

	if (!err && fetch->is_final)
		err = fetch_check_version(fetch);
	while (!err && (chunk = pipeline_take(worker)))
		err = interrupt_check(worker) ?: fetch->emit(fetch, chunk);
	return err;
}

/* Under a limit, requests must not gather and leave in a burst, nor their answers wait. */
static int keep_pace(struct fetch *fetch, size_t length)
{
	struct worker *worker = fetch->from.worker;
	int err = pipeline_poll(worker) ?: pace(worker, length) ?: pipeline_poll(worker);

	return err ?: pipeline_is_ready(worker) ? drain(fetch) : 0;
}

/* Asks for a range. Some of it may be emitted only by a later call, or by fetch_finish(). */
int fetch_range(void *context, uint64_t offset, uint64_t end)
{
	struct fetch *fetch = context;
	struct worker *worker = fetch->from.worker;

	while (offset < end) {
		size_t length = MIN(end - offset, settings.chunk_size - offset % settings.chunk_size);
		int err = settings.bwlimit ? keep_pace(fetch, length) : 0;

		if (!err && !pipeline_next(worker))
			err = drain(fetch);
		if (err)
			return err;
		pipeline_next(worker);
		pipeline_add(worker, fetch->from.file, FLASHNET_READ, offset, length);
		offset += length;
	}
	return 0;
}

/* Returns @err, or else its own error. */
int fetch_finish(struct fetch *fetch, int err)
{
	struct worker *worker = fetch->from.worker;

	while (!err && worker->head != worker->tail)
		err = drain(fetch);
	return pipeline_finish(worker, err) ?: (fetch->is_final ? 0 : fetch_check_version(fetch));
}
