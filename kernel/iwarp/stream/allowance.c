// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stream's allowance is the number of pages that it may hold each way, charged to its
 * peer's budget. It grows before the pages are taken. It shrinks only in a review, which a
 * timer asks for, so a steady stream never takes the budget's lock for a request.
 */
#include "internal.h"

/* Enough for the largest FPDU, or two chunks. More than this only makes a stream faster. */
#define NEEDED_PAGES	32

/* Incoming pages are held until the drives have them, and many drives need many at once. */
#define MAX_PAGES(way)	((way) == PEER_IN ? 2048 : 512)

#define REVIEW_MS	250
#define MAX_STALLS	20
#define FIRST_RETRY_MS	4U
#define MAX_DOUBLINGS	8

bool iwarp_allowance_grow(struct iwarp_stream *stream, enum peer_way way, unsigned int pages)
{
	unsigned int *allowance = &stream->allowance.pages[way];

	pages = roundup_pow_of_two(pages);
	if (pages > MAX_PAGES(way) ||
	    !peer_charge(stream->peer, way, pages - *allowance, pages <= NEEDED_PAGES))
		return false;
	*allowance = pages;
	iwarp_host_review_in(stream, REVIEW_MS);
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
	unsigned int *allowance = &stream->allowance.pages[way];

	pages = max(pages, IWARP_FREE_PAGES);
	if (pages < *allowance) {
		peer_uncharge(stream->peer, way, *allowance - pages);
		*allowance = pages;
	}
	if (*allowance > IWARP_FREE_PAGES)
		iwarp_host_review_in(stream, REVIEW_MS);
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
	if (allowance->pages[PEER_IN] == IWARP_FREE_PAGES)
		iwarp_stage_shrink(&stream->stage);
	shrink(stream, PEER_OUT, stream->fetch.held);

	if (rx->parked || !stream->receiving || !iwarp_all_placed(stream) ||
	    allowance->pages[PEER_IN] == IWARP_FREE_PAGES)
		return;
	/*
	 * The peer has held pages for too long without finishing an FPDU. Reset it rather
	 * than send Terminate, so that a client that was only slow sends its WRITE again.
	 */
	if (++allowance->stalls >= MAX_STALLS && peer_is_short(stream->peer, PEER_IN, NEEDED_PAGES))
		iwarp_stream_abort(stream, IWARP_END_LOST, -ENOBUFS);
}

void iwarp_allowance_release(struct iwarp_stream *stream)
{
	shrink(stream, PEER_IN, 0);
	shrink(stream, PEER_OUT, 0);
}
