// SPDX-License-Identifier: GPL-2.0-only
/* Grows a stream's allowance (peer.h) before pages are taken, and shrinks it in timed reviews. */
#include "internal.h"

#define MAX_STALLS	20
#define FIRST_RETRY_MS	4U
#define MAX_DOUBLINGS	8

bool iwarp_allowance_grow(struct iwarp_stream *stream, enum peer_way way, unsigned int pages)
{
	if (!peer_allowance_grow(stream->peer, way, &stream->allowance.pages[way], pages))
		return false;
	iwarp_host_review_in(stream, PEER_REVIEW_MS);
	return true;
}

/*
 * Asks for a turn in a while, for a stream that waits for the budget or a frozen pool: no
 * event tells when such a wait is over. Thousands may wait, so the interval doubles.
 */
void iwarp_allowance_retry_later(struct iwarp_stream *stream)
{
	struct iwarp_allowance *allowance = &stream->allowance;

	iwarp_host_review_in(stream, FIRST_RETRY_MS << allowance->retries);
	allowance->retries += allowance->retries < MAX_DOUBLINGS;
}

static void shrink(struct iwarp_stream *stream, enum peer_way way, unsigned int pages)
{
	if (peer_allowance_shrink(stream->peer, way, &stream->allowance.pages[way], pages))
		iwarp_host_review_in(stream, PEER_REVIEW_MS);
}

void iwarp_allowance_review(struct iwarp_stream *stream)
{
	struct iwarp_allowance *allowance = &stream->allowance;
	const struct iwarp_rx *rx = &stream->rx;
	unsigned int to_come = 0;

	WRITE_ONCE(allowance->review_due, false);
	iwarp_stage_flush(stream);
	if (stream->receiving && rx->state == IWARP_RX_PAYLOAD)
		to_come = iwarp_most_blocks(rx->segment.payload_len - rx->payload_done);
	shrink(stream, PEER_IN, stream->place.nr_blocks + stream->stage.nr_staged + to_come);
	if (allowance->pages[PEER_IN] == PEER_FREE_PAGES)
		iwarp_stage_shrink(&stream->stage);
	shrink(stream, PEER_OUT, stream->fetch.held);

	if (rx->parked || !stream->receiving || !iwarp_all_placed(stream) ||
	    allowance->pages[PEER_IN] == PEER_FREE_PAGES)
		return;
	/*
	 * The peer has held pages for too long without finishing an FPDU. Reset it rather
	 * than send Terminate, so that a client that was only slow sends its WRITE again.
	 */
	if (++allowance->stalls >= MAX_STALLS &&
	    peer_is_short(stream->peer, PEER_IN, PEER_NEEDED_PAGES))
		iwarp_stream_abort(stream, IWARP_END_LOST, -ENOBUFS);
}

void iwarp_allowance_release(struct iwarp_stream *stream)
{
	shrink(stream, PEER_IN, 0);
	shrink(stream, PEER_OUT, 0);
}
