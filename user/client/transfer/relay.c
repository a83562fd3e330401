// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends one version of a remote file into another. Between two nodes the data passes through this
 * client. Within one node it does not.
 */
#include <stddef.h>

#include "transfer.h"

static int begin(struct source *source)
{
	int err = fetch_open(&source->fetch);

	source->sized = true;
	return err;
}

static int pass_on(struct fetch *fetch, const struct chunk *fetched)
{
	struct source *source = (void *)((char *)fetch - offsetof(struct source, fetch));
	struct chunk *chunk;
	int err = source_await_chunk(source, &chunk);

	if (err)
		return err;
	memcpy(chunk->data, fetched->data, fetched->length);
	pipeline_add(source->worker, source->to, FLASHNET_WRITE, fetched->offset, fetched->length);
	source_advance(source, fetched->offset + fetched->length);
	return pipeline_poll(source->worker);
}

static int send_between_nodes(struct source *source)
{
	struct fetch *fetch = &source->fetch;
	int err;

	fetch->is_final = source->shared;
	err = fetch_finish(fetch, send_missing(&source->leftover, &fetch->from, &fetch->stat,
					       fetch_range, fetch));
	/* Even if no chunk was read, the holes must be those of this version. */
	return pipeline_finish(source->worker, err) ?: fetch_check_version(fetch);
}

static int copy_range(void *context, uint64_t offset, uint64_t end)
{
	struct source *source = context;
	struct worker *worker = source->worker;

	while (offset < end) {
		uint64_t length = MIN(end - offset, PIPELINE_DEPTH * settings.chunk_size);
		int64_t result = interrupt_check(worker) ?: pace(worker, length);

		if (result)
			return (int)result;
		result = flashnet_copy_range(source->fetch.from.file, offset, source->to, offset,
					     length);
		if (result < 0)
			return worker_check(worker, (int)result);
		offset += length;
		source_advance(source, offset);
	}
	return 0;
}

static int send_within_node(struct source *source)
{
	struct fetch *fetch = &source->fetch;

	return fetch_finish(fetch, send_missing(&source->leftover, &fetch->from, &fetch->stat,
						copy_range, source));
}

static int send(struct source *source)
{
	int err = source->worker->source ? send_between_nodes(source) : send_within_node(source);

	if (!err)
		source_advance(source, source->fetch.stat.size);
	return err;
}

/* @path is on the node that @worker reads from. */
void relay_init(struct source *source, struct worker *worker, const char *path)
{
	*source = (struct source){
		.begin = begin,
		.send = send,
		.worker = worker,
		.fetch = { .from = { source_of(worker), path }, .emit = pass_on },
	};
}
