// SPDX-License-Identifier: GPL-2.0-only
/*
 * A READ sees every earlier WRITE, and is not answered if one of them fails. So it waits in the
 * ring until those are placed, while the stream goes on receiving. Only then is it admitted, and
 * does its sync begin if it asks for one.
 */
#include "internal.h"

static bool has_its_blocks(const struct iwarp_stream *stream, const struct iwarp_read *read)
{
	return (s32)(stream->place.placed - read->after_blocks) >= 0;
}

static bool asks_for_sync(const struct iwarp_read *read)
{
	return read->wire.length && read->wire.source_stag & RKEY_SYNC_BIT;
}

/* Returns false if the next round has no room for it. */
static bool want_sync(struct iwarp_stream *stream, const struct iwarp_read_request *wire)
{
	struct iwarp_fault fault;
	struct rkey *rkey = iwarp_access(stream, wire->source_stag, wire->source_offset,
					 wire->length, RKEY_REMOTE_READ, &fault);

	/* If the rkey has been revoked, fetching fails the READ in its turn. */
	if (!rkey)
		return true;
	if (!iwarp_sync_has_room(stream, rkey))
		return false;
	iwarp_sync_want(stream, rkey);
	return true;
}

void iwarp_admit_reads(struct iwarp_stream *stream)
{
	struct iwarp_ring *ring = &stream->ring;

	for (; ring->admitted != ring->received && !stream->halted; ring->admitted++) {
		struct iwarp_read *read = iwarp_ring_at(ring, ring->admitted);

		if (!has_its_blocks(stream, read) ||
		    (asks_for_sync(read) && !read->synced && !want_sync(stream, &read->wire)))
			return;
		read->sync_round = iwarp_sync_round(&stream->sync);
	}
}

/* How many of the staged blocks a READ is waiting for. */
unsigned int iwarp_admit_awaited(const struct iwarp_stream *stream)
{
	const struct iwarp_ring *ring = &stream->ring;
	const struct iwarp_stage *stage = &stream->stage;
	u32 later;

	if (ring->admitted == ring->received)
		return 0;
	later = stage->committed - iwarp_ring_at(ring, ring->received - 1)->after_blocks;
	return stage->nr_ready - min(later, stage->nr_ready);
}

/* The next READ to admit, if it directly follows @blocks blocks and asks for a sync of @stag. */
struct iwarp_read *iwarp_admit_sync_after(struct iwarp_stream *stream, u32 blocks, u32 stag)
{
	struct iwarp_ring *ring = &stream->ring;
	struct iwarp_read *read;

	if (ring->admitted == ring->received)
		return NULL;
	read = iwarp_ring_at(ring, ring->admitted);
	return read->after_blocks == blocks && asks_for_sync(read) &&
	       read->wire.source_stag == (stag | RKEY_SYNC_BIT) ? read : NULL;
}

/* A block has failed, so the READs that came after it are never answered. */
void iwarp_admit_drop_unplaced(struct iwarp_stream *stream)
{
	struct iwarp_ring *ring = &stream->ring;

	while (ring->received != ring->admitted &&
	       !has_its_blocks(stream, iwarp_ring_at(ring, ring->received - 1)))
		ring->received--;
}
