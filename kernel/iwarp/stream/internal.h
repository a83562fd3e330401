/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How the stream's files call each other. They are the parts of one state machine,
 * so calls go both ways: stream.c runs each part, and any part can end the stream.
 */
#ifndef FLASHNET_IWARP_INTERNAL_H
#define FLASHNET_IWARP_INTERNAL_H

#include "needs.h"
#include "stream.h"

/* stream.c */
void iwarp_stream_fail(struct iwarp_stream *stream, enum iwarp_blame blame,
		       const struct iwarp_fault *fault, const void *header);
void iwarp_stream_peer_closed(struct iwarp_stream *stream);

/* access.c */
struct rkey *iwarp_access_anew(struct iwarp_stream *stream, u32 stag, u64 addr, u32 len,
			       unsigned int right, struct iwarp_fault *fault);
void iwarp_access_end(struct iwarp_stream *stream);
enum iwarp_status iwarp_work_check(struct iwarp_stream *stream, struct iwarp_work *work,
				   unsigned int right);
struct iwarp_sge iwarp_work_locate(const struct iwarp_work *work, u32 offset);

/*
 * The quick check: returns the rkey if the last access covers this one too. NULL is no
 * refusal; it only means that the full check is needed.
 */
static __always_inline struct rkey *iwarp_access_again(const struct iwarp_stream *stream, u32 stag,
						       u64 addr, u32 len, unsigned int right)
{
	const struct iwarp_last_access *last = &stream->last_access;
	u64 end = addr + len;

	if (likely(stag == last->stag && (last->rights & right) && addr >= last->start &&
		   end >= addr && end <= last->end && !READ_ONCE(stream->recent_rkey->revoked)))
		return stream->recent_rkey;
	return NULL;
}

/*
 * Checks an access. Returns the rkey, which stays held until the next check or the end of
 * the step; or else NULL, with the error and the Terminate code in @fault.
 */
static __always_inline struct rkey *iwarp_access(struct iwarp_stream *stream, u32 stag,
						 u64 addr, u32 len, unsigned int right,
						 struct iwarp_fault *fault)
{
	return iwarp_access_again(stream, stag, addr, len, right) ?:
	       iwarp_access_anew(stream, stag, addr, len, right, fault);
}

/* deliver.c. Those that return bool give false to park. */
bool iwarp_segment_begin(struct iwarp_stream *stream);
void iwarp_segment_next_span(struct iwarp_stream *stream);
bool iwarp_segment_deliver(struct iwarp_stream *stream);
size_t iwarp_deliver_reads(struct iwarp_stream *stream, const u8 *data, size_t len);
void iwarp_recv_flush(struct iwarp_stream *stream);

/* allowance.c. Growing raises an allowance to at least @pages, or fails and leaves it. */
bool iwarp_allowance_grow(struct iwarp_stream *stream, enum peer_way way, unsigned int pages);
void iwarp_allowance_retry_later(struct iwarp_stream *stream);
void iwarp_allowance_review(struct iwarp_stream *stream);
void iwarp_allowance_release(struct iwarp_stream *stream);

/* The most blocks that @len adjacent bytes can touch. */
static inline unsigned int iwarp_most_blocks(u32 len)
{
	return DIV_ROUND_UP(len, REGION_BLOCK_SIZE) + 1;
}

/* place.c */
bool iwarp_place_make_room(struct iwarp_stream *stream, u32 len);
u8 *iwarp_place_stage(struct iwarp_stream *stream, const struct iwarp_staged *target, u32 *len,
		      struct iwarp_fault *fault);
void iwarp_place_commit(struct iwarp_stream *stream, bool last);
bool iwarp_place_flush(struct iwarp_stream *stream);
void iwarp_place_drop_unready(struct iwarp_stream *stream);

/* sync.c */
bool iwarp_sync_has_room(const struct iwarp_stream *stream, const struct rkey *rkey);
void iwarp_sync_want(struct iwarp_stream *stream, struct rkey *rkey);
void iwarp_sync_start(struct iwarp_stream *stream);

/* The round that covers all that is wanted so far. */
static inline u32 iwarp_sync_round(const struct iwarp_sync *sync)
{
	return sync->started + !!sync->wanted.nr;
}

static inline bool iwarp_sync_reached(const struct iwarp_sync *sync, u32 round)
{
	return (s32)(sync->finished - round) >= 0;
}

/* request.c */
int iwarp_request_rtr(struct iwarp_stream *stream);
struct iwarp_request *iwarp_request_next(struct iwarp_stream *stream);
void iwarp_request_read_framed(struct iwarp_stream *stream, struct iwarp_request *request);
void iwarp_request_read_answered(struct iwarp_stream *stream);
void iwarp_request_blame(struct iwarp_stream *stream, const struct iwarp_terminate *terminate);
void iwarp_requests_complete(struct iwarp_stream *stream);
void iwarp_requests_flush(struct iwarp_stream *stream);

/* fetch.c */
void iwarp_fetch_start(struct iwarp_stream *stream);
void iwarp_fetch_finish(struct iwarp_stream *stream);
void iwarp_fetch_release(struct iwarp_stream *stream, bool sent);

/* transmit.c */
void iwarp_transmit_size_fpdus(struct iwarp_stream *stream);
void iwarp_transmit(struct iwarp_stream *stream);
void iwarp_transmit_terminate(struct iwarp_stream *stream);
void iwarp_transmit_release(struct iwarp_stream *stream);

#endif /* FLASHNET_IWARP_INTERNAL_H */
