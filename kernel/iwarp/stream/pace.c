// SPDX-License-Identifier: GPL-2.0-only
/* Holds READs and WRITEs back while the share of their rkey says so; see share.h. */
#include "internal.h"

/* Nothing else can be sent in the middle of a response, so only a very long one waits there. */
#define READ_STEP	SZ_1M
/* So many ready blocks of short WRITEs are a queue. */
#define QUEUED_BLOCKS	16

static bool may_go_on(struct iwarp_stream *stream, const struct rkey *rkey, enum peer_way way,
		      u32 bytes, bool first)
{
	unsigned int ms = share_wait_ms(rkey->attr.share, &stream->pace.tickets[way], bytes, first,
					stream->now_ns);

	if (!ms)
		return true;
	iwarp_host_pause(stream, ms);
	if (stream->ops->delayed)
		stream->ops->delayed(stream->context);
	return false;
}

/* For a response of which @left bytes remain. After false, a later turn must ask again. */
bool iwarp_pace_read(struct iwarp_stream *stream, const struct rkey *rkey, u32 left)
{
	u32 offset = stream->fetch.offset, bytes = min_t(u32, left, READ_STEP);

	if (offset && offset < stream->pace.paid_offset)
		return true;
	if (!may_go_on(stream, rkey, PEER_OUT, bytes, !offset))
		return false;
	stream->pace.paid_offset = offset + bytes;
	return true;
}

/* For the segment that is arriving. After false it is parked, and TCP pushes back. */
bool iwarp_pace_write(struct iwarp_stream *stream, const struct rkey *rkey)
{
	const struct iwarp_rx *rx = &stream->rx;

	if (!rx->in_write && stream->stage.nr_ready >= QUEUED_BLOCKS)
		share_note_queue(rkey->attr.share);
	return may_go_on(stream, rkey, PEER_IN, rx->segment.payload_len, !rx->in_write);
}

/* Time in which the socket was full is the peer's doing, and says nothing of the node's load. */
void iwarp_pace_fetched(struct iwarp_stream *stream, const struct iwarp_chunk *chunk)
{
	u64 since_ns = max(chunk->read->arrival_ns, stream->pace.unblocked_ns);

	if (!stream->tx.blocked && since_ns < stream->now_ns)
		share_note_stay(chunk->rkey->attr.share, chunk->get.len, stream->now_ns - since_ns);
}

void iwarp_pace_placed(struct iwarp_stream *stream, const struct rkey *rkey, unsigned int nr_blocks)
{
	u64 since_ns = stream->place.oldest->created_ns;

	if (since_ns < stream->now_ns)
		share_note_stay(rkey->attr.share, nr_blocks * REGION_BLOCK_SIZE,
				stream->now_ns - since_ns);
}
