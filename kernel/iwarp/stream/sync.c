// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes regions durable for requests under a sync rkey. A round syncs every region that
 * was wanted since the last one began. It starts as soon as the last is over, even if no
 * READ or SEND waits for it yet, so that no rkey stays held while we wait for the peer.
 */
#include "internal.h"
#include "trace.h"

static bool set_has(const struct iwarp_rkey_set *set, const struct rkey *rkey)
{
	for (unsigned int i = 0; i < set->nr; i++)
		if (set->rkeys[i] == rkey)
			return true;
	return false;
}

static void set_release(struct iwarp_rkey_set *set)
{
	while (set->nr)
		rkey_release(set->rkeys[--set->nr]);
}

bool iwarp_sync_has_room(const struct iwarp_stream *stream, const struct rkey *rkey)
{
	return stream->sync.wanted.nr < IWARP_SYNC_RKEYS || set_has(&stream->sync.wanted, rkey);
}

/* Adds @rkey to the next round. After a failed round there is no next one. */
void iwarp_sync_want(struct iwarp_stream *stream, struct rkey *rkey)
{
	struct iwarp_rkey_set *wanted = &stream->sync.wanted;

	if (stream->sync.error || set_has(wanted, rkey))
		return;
	rkey_hold(rkey);
	wanted->rkeys[wanted->nr++] = rkey;
}

static void rkey_synced(struct region_sync *request)
{
	struct iwarp_stream *stream =
		container_of(request, struct iwarp_rkey_sync, request)->stream;

	if (atomic_dec_and_test(&stream->sync.pending))
		iwarp_host_synced(stream);
}

void iwarp_sync_start(struct iwarp_stream *stream)
{
	struct iwarp_sync *sync = &stream->sync;

	if (sync->running.nr)
		return;
	sync->running = sync->wanted;
	sync->wanted.nr = 0;
	sync->started++;
	atomic_set(&sync->pending, (int)sync->running.nr);
	for (unsigned int i = 0; i < sync->running.nr; i++) {
		struct region *region = sync->running.rkeys[i]->attr.region;

		sync->requests[i].stream = stream;
		sync->requests[i].request.done = rkey_synced;
		region->ops->sync(region, &sync->requests[i].request);
	}
}

/* Returns the round's first error. */
static int count_round(struct iwarp_sync *sync)
{
	int err = 0;

	for (unsigned int i = 0; i < sync->running.nr; i++) {
		int rkey_error = sync->requests[i].request.error;

		if (rkey_error)
			rkey_count_error(sync->running.rkeys[i], true);
		else
			rkey_count_sync(sync->running.rkeys[i]);
		err = err ?: rkey_error;
	}
	return err;
}

/*
 * Blames the SEND that waits for the round, or else the last WRITE. If a READ waits for
 * it, fetch.c later blames that READ instead.
 */
static void round_failed(struct iwarp_stream *stream)
{
	const struct iwarp_rx *rx = &stream->rx;
	struct iwarp_fault fault = stream->sync.last_write;
	bool send_waits = rx->in_send && rx->state == IWARP_RX_DELIVER;

	if (send_waits)
		fault = (struct iwarp_fault) {
			.opcode = IWARP_OP_SEND,
			.sequence = rx->nr_sends + 1,
		};
	fault.error = stream->sync.error;
	fault.code = IWARP_TERM_RDMAP_STREAM;
	iwarp_stream_fail(stream, IWARP_BLAME_SYNC, &fault, send_waits ? rx->header : NULL);
}

void iwarp_sync_done(struct iwarp_stream *stream)
{
	struct iwarp_sync *sync = &stream->sync;
	int err = count_round(sync);

	trace_iwarp_synced(stream->conn, sync->started, err);
	set_release(&sync->running);
	if (!err) {
		sync->finished++;
		return;
	}
	sync->error = err;
	set_release(&sync->wanted);
	round_failed(stream);
}
