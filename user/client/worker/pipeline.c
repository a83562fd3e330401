// SPDX-License-Identifier: GPL-2.0-only
/* A ring of chunks that are read or written side by side, and come out in order. */
#include "worker.h"

/* The chunk that pipeline_add() will use, or NULL if the ring is full. */
struct chunk *pipeline_next(struct worker *worker)
{
	unsigned int slot = worker->head % PIPELINE_DEPTH;

	if (worker->head - worker->tail == PIPELINE_DEPTH)
		return NULL;
	worker->chunks[slot].data = worker->memory + slot * CHUNK_SIZE;
	return &worker->chunks[slot];
}

/* The request is submitted by the next call that polls or waits. */
void pipeline_add(struct worker *worker, struct flashnet_file *file, enum flashnet_opcode opcode,
		  uint64_t offset, size_t length)
{
	struct chunk *chunk = &worker->chunks[worker->head++ % PIPELINE_DEPTH];

	chunk->offset = offset;
	chunk->length = length;
	chunk->done = false;
	worker->unsent[worker->unsent_count++] = (struct flashnet_request){
		.opcode = opcode,
		.file = file,
		.offset = offset,
		.buffer = chunk->data,
		.length = length,
		.context = chunk,
	};
}

static void submit(struct worker *worker)
{
	for (unsigned int sent = 0; sent < worker->unsent_count && !worker->error;) {
		int taken = flashnet_submit(worker->session, worker->unsent + sent,
					    worker->unsent_count - sent);

		if (taken < 0) {
			worker->error = worker_check(worker, taken);
		} else {
			sent += taken;
			worker->in_flight += taken;
		}
	}
	worker->unsent_count = 0;
}

/* Takes one completion at a time, so that flashnet_last_error() describes that request. */
static bool reap(struct worker *worker, bool wait)
{
	struct flashnet_completion completion;
	struct chunk *chunk;

	if (flashnet_reap(worker->session, &completion, wait, 1, -1) != 1)
		return false;
	worker->in_flight--;
	chunk = completion.context;
	if (worker->error)
		return true;
	if (completion.result < 0)
		worker->error = worker_check(worker, (int)completion.result);
	else
		chunk->length = completion.result;
	chunk->done = true;
	return true;
}

int pipeline_poll(struct worker *worker)
{
	submit(worker);
	while (reap(worker, false))
		;
	return worker->error;
}

/* Waits for the oldest chunk, of which there must be one. */
int pipeline_wait(struct worker *worker)
{
	submit(worker);
	while (!worker->error && !worker->chunks[worker->tail % PIPELINE_DEPTH].done)
		reap(worker, true);
	return worker->error;
}

/* Whether the oldest chunk is done. */
bool pipeline_is_ready(const struct worker *worker)
{
	return worker->head != worker->tail && worker->chunks[worker->tail % PIPELINE_DEPTH].done;
}

/* Removes the oldest chunk if it is done. Its length is now what was transferred. */
struct chunk *pipeline_take(struct worker *worker)
{
	return pipeline_is_ready(worker) ? &worker->chunks[worker->tail++ % PIPELINE_DEPTH] : NULL;
}

/* Waits for what is in flight, and empties the ring. Returns @err, or else its own error. */
int pipeline_finish(struct worker *worker, int err)
{
	worker->error = err ?: worker->error;
	submit(worker);
	while (worker->in_flight)
		reap(worker, true);

	err = worker->error;
	worker->error = 0;
	worker->head = 0;
	worker->tail = 0;
	return err;
}
