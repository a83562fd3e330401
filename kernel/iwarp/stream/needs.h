/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a stream needs of its host. kernel/iwarp/host implements this, and so does the
 * fuzzer. Besides these, a stream calls only rkey.h, share.h, peer.h's budget and the codecs.
 */
#ifndef FLASHNET_IWARP_NEEDS_H
#define FLASHNET_IWARP_NEEDS_H

#include "platform.h"

struct iwarp_buffers;
struct iwarp_chunk;
struct iwarp_stream;
struct region_store;

/* What a buffer to send from is made of. The value is the order of its adjacent pages. */
enum iwarp_buffer {
	IWARP_PAGE = 0,
	IWARP_PAIR = 1,		/* one block, and before it room for what precedes it on the wire */
	IWARP_SPAN = 4,		/* a whole chunk */
};

/*
 * A buffer that was put back is reused only once TCP has let go of it. Pairs and spans only save
 * work, and often there is none.
 */
struct page *iwarp_buffers_get_page(struct iwarp_buffers *buffers);
void iwarp_buffers_put_page(struct iwarp_buffers *buffers, struct page *page);
struct page *iwarp_buffers_get_pair(struct iwarp_buffers *buffers);
void iwarp_buffers_put_pair(struct iwarp_buffers *buffers, struct page *pair);
struct page *iwarp_buffers_get_span(struct iwarp_buffers *buffers);
void iwarp_buffers_put_span(struct iwarp_buffers *buffers, struct page *span);

/* Pages to receive into, which a region may keep. Those put back last to first stay adjacent. */
struct page *iwarp_buffers_get_staging(struct iwarp_buffers *buffers);
void iwarp_buffers_put_staging(struct iwarp_buffers *buffers, struct page *page);

/* Chunks come uninitialized. */
struct iwarp_chunk *iwarp_buffers_get_chunk(struct iwarp_buffers *buffers);
void iwarp_buffers_put_chunk(struct iwarp_buffers *buffers, struct iwarp_chunk *chunk);

/* Sets allowance.review_due and gives a turn, after @ms at the latest. An earlier time stands. */
void iwarp_host_review_in(struct iwarp_stream *stream, unsigned int ms);

/* Gives a turn after @ms at the latest, in which sending is tried again too. */
void iwarp_host_pause(struct iwarp_stream *stream, unsigned int ms);

/* Asks for another turn. From any context; see chunk_done() for what keeps @stream alive. */
void iwarp_host_wake(struct iwarp_stream *stream);

/* Calls iwarp_place_run() on a thread of @store's, where it may wait. */
void iwarp_host_defer(struct iwarp_stream *stream, const struct region_store *store);

/* Calls iwarp_sync_done() in a turn. From any thread. */
void iwarp_host_synced(struct iwarp_stream *stream);

/*
 * Offers bytes to TCP, and returns how many it took. After a short count, the host clears
 * tx.blocked once there is room.
 */
size_t iwarp_host_send(struct iwarp_stream *stream, const struct bio_vec *vecs,
		       unsigned int nr_vecs, size_t bytes, bool more);
u32 iwarp_host_mss(const struct iwarp_stream *stream);

#endif /* FLASHNET_IWARP_NEEDS_H */
