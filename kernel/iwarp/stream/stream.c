// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stream's life: its creation, the two steps of each turn, and the ways in which it
 * ends.
 *
 * An ending stream receives nothing more, but finishes older work: it places the blocks
 * and answers the READs that it has, and sends Terminate if it owes one. Then it halts,
 * which means that it sends nothing more. Once no region is in use, its remaining work
 * requests complete as flushed.
 */
#include "internal.h"

struct iwarp_stream *iwarp_stream_create(struct iwarp_conn *conn, struct peer_conn *peer,
					 struct iwarp_buffers *buffers,
					 const struct iwarp_conn_attr *attr,
					 const struct iwarp_terms *terms)
{
	struct iwarp_stream *stream = kvzalloc(sizeof(*stream), GFP_KERNEL);

	if (!stream)
		return NULL;
	stream->conn = conn;
	stream->peer = peer;
	stream->buffers = buffers;
	stream->ops = attr->ops;
	stream->context = attr->context;
	stream->domain = attr->domain;
	stream->terms = *terms;
	iwarp_stage_init(&stream->stage);
	stream->allowance.pages[PEER_IN] = PEER_FREE_PAGES;
	stream->allowance.pages[PEER_OUT] = PEER_FREE_PAGES;
	stream->receiving = true;
	stream->taking = true;
	stream->queue.kicked = true;
	stream->tx.allowed = terms->initiator;

	if (terms->ird) {
		/* siw rounds its ORD up to a power of two, so we allow as much. */
		stream->ring.size = roundup_pow_of_two(terms->ird);
		stream->ring.reads = kvcalloc(stream->ring.size, sizeof(struct iwarp_read),
					      GFP_KERNEL);
		if (!stream->ring.reads)
			goto fail;
	}
	if (terms->terminate) {
		struct iwarp_fault fault = {
			.code = terms->terminate,
			.error = iwarp_term_errno(terms->terminate),
		};

		iwarp_stream_fail(stream, IWARP_BLAME_RECEIVE, &fault, NULL);
	} else if (terms->rtr && iwarp_request_rtr(stream)) {
		goto fail;
	}
	return stream;
fail:
	iwarp_stream_free(stream);
	return NULL;
}

void iwarp_stream_free(struct iwarp_stream *stream)
{
	if (!stream)
		return;
	iwarp_stage_shrink(&stream->stage);
	kvfree(stream->place.spare);
	kvfree(stream->ring.reads);
	kvfree(stream);
}

static void begin_ending(struct iwarp_stream *stream, enum iwarp_end_cause cause, int error)
{
	if (stream->ending)
		return;
	stream->ending = true;
	stream->end.cause = cause;
	stream->end.error = error;
	stream->receiving = false;
	stream->rx.parked = false;
	iwarp_stage_drop_unready(stream);

	/* Blocks that were waiting for the rest of their WRITE need another turn. */
	if (stream->stage.nr_ready)
		iwarp_host_wake(stream);
}

/* Ends the stream with Terminate, which quotes @header unless that is NULL. */
void iwarp_stream_fail(struct iwarp_stream *stream, enum iwarp_blame blame,
		       const struct iwarp_fault *fault, const void *header)
{
	if (blame <= stream->blame)
		return;
	begin_ending(stream, IWARP_END_TERMINATE_SENT, fault->error);
	stream->blame = blame;
	stream->taking = false;
	stream->end = (struct iwarp_end) {
		.cause = IWARP_END_TERMINATE_SENT,
		.error = fault->error,
		.terminate = fault->code,
		.opcode = fault->opcode,
		.sequence = fault->sequence,
		.stag = fault->stag,
		.addr = fault->addr,
	};
	stream->terminate_size = iwarp_terminate_encode(stream->terminate, fault->code, header,
							stream->terms.crc);
}

void iwarp_stream_close(struct iwarp_stream *stream)
{
	if (!stream->ending)
		stream->queue.kicked = true;
	begin_ending(stream, IWARP_END_CLOSED, 0);
}

void iwarp_stream_peer_closed(struct iwarp_stream *stream)
{
	begin_ending(stream, IWARP_END_PEER_CLOSED, 0);
	stream->taking = false;
}

static void stop_sending(struct iwarp_stream *stream)
{
	stream->halted = true;
	stream->taking = false;
	stream->blame = IWARP_BLAME_FINAL;
}

/* Ends the stream without sending anything more. If it is ending already, it keeps that cause. */
void iwarp_stream_abort(struct iwarp_stream *stream, enum iwarp_end_cause cause, int error)
{
	begin_ending(stream, cause, error);
	stop_sending(stream);
}

void iwarp_stream_kick(struct iwarp_stream *stream)
{
	stream->queue.kicked = true;
	stream->rx.awaits_kick = false;
}

/* Long runs cost storage much less, so a WRITE's blocks wait for those that follow. */
static unsigned int blocks_to_place(const struct iwarp_stream *stream)
{
	const struct iwarp_rx *rx = &stream->rx;

	if (rx->in_write && stream->receiving && !rx->parked)
		return iwarp_admit_awaited(stream);
	return stream->stage.nr_ready;
}

/* The first step hands work to storage. The host holds a block plug around it. */
void iwarp_stream_start_io(struct iwarp_stream *stream)
{
	if (unlikely(READ_ONCE(stream->allowance.review_due)))
		iwarp_allowance_review(stream);
	if (!iwarp_all_placed(stream))
		iwarp_stage_hand_over(stream, blocks_to_place(stream));
	if (stream->ring.admitted != stream->ring.received)
		iwarp_admit_reads(stream);
	if (stream->sync.wanted.nr)
		iwarp_sync_start(stream);
	if (!stream->halted && stream->tx.allowed) {
		iwarp_transmit_size_fpdus(stream);
		iwarp_fetch_start(stream);
	}
	iwarp_access_end(stream);
}

static bool writes_settled(const struct iwarp_stream *stream)
{
	return !stream->stage.nr_ready && !stream->place.oldest && !stream->sync.wanted.nr &&
	       !stream->sync.running.nr;
}

/* Whether TCP has all that an ending stream still owes, Terminate aside. */
static bool drained(const struct iwarp_stream *stream)
{
	const struct iwarp_fetch *fetch = &stream->fetch;

	if (stream->tx.bytes || !writes_settled(stream))
		return false;
	if (!stream->tx.allowed)
		return true;
	if (fetch->stopped)
		return !fetch->to_frame || (fetch->reported && fetch->to_frame->error);
	return !fetch->oldest && !fetch->request && !stream->taking &&
	       stream->ring.answered == stream->ring.received;
}

static void advance_ending(struct iwarp_stream *stream)
{
	if (!stream->halted && drained(stream)) {
		stream->fetch.stopped = true;
		stream->blame = IWARP_BLAME_FINAL;
		if (stream->terminate_size)
			iwarp_transmit_terminate(stream);
		if (!stream->tx.bytes)
			stop_sending(stream);
	}
	if (!stream->taking && !stream->announced) {
		stream->announced = true;
		if (stream->ops->ending)
			stream->ops->ending(stream->context, &stream->end);
	}
	if (iwarp_stream_finished(stream)) {
		iwarp_transmit_release(stream);
		iwarp_requests_flush(stream);
		iwarp_recv_flush(stream);
		iwarp_allowance_release(stream);
	}
}

/* The second step sends what is ready, and completes what is done. */
void iwarp_stream_transmit(struct iwarp_stream *stream)
{
	iwarp_fetch_finish(stream);
	if (!stream->halted)
		iwarp_transmit(stream);
	if (stream->queue.oldest)
		iwarp_requests_complete(stream);
	if (unlikely(stream->ending))
		advance_ending(stream);
}

bool iwarp_stream_finished(const struct iwarp_stream *stream)
{
	return stream->halted && writes_settled(stream) && !stream->fetch.to_finish;
}

bool iwarp_stream_keeps_peer_waiting(const struct iwarp_stream *stream)
{
	return READ_ONCE(stream->rx.parked) || READ_ONCE(stream->fetch.to_finish) ||
	       READ_ONCE(stream->place.oldest) || READ_ONCE(stream->sync.running.nr);
}
