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
 * The quick check: whether the last access, under @recent_rkey, covers this one too. False
 * is no refusal; it only means that the full check is needed.
 */
static __always_inline bool iwarp_access_again(const struct iwarp_stream *stream, u32 stag,
					       u64 addr, u32 len, unsigned int right)
{
	const struct iwarp_last_access *last = &stream->last_access;

	return likely(stag == last->stag && (last->rights & right) && addr >= last->start &&
		      addr <= last->end && len <= last->end - addr &&
		      !READ_ONCE(stream->recent_rkey->revoked));
}

/*
 * Checks an access. Returns the rkey, which stays held until the next check or the end of
 * the step; or else NULL, with the error and the Terminate code in @fault.
 */
static __always_inline struct rkey *iwarp_access(struct iwarp_stream *stream, u32 stag,
						 u64 addr, u32 len, unsigned int right,
						 struct iwarp_fault *fault)
{
	if (iwarp_access_again(stream, stag, addr, len, right))
		return stream->recent_rkey;
	return iwarp_access_anew(stream, stag, addr, len, right, fault);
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

/* stage.c */

static inline unsigned int iwarp_right_for(const struct iwarp_staged *staged)
{
	return staged->opcode == IWARP_OP_WRITE ? RKEY_REMOTE_WRITE : RKEY_LOCAL_WRITE;
}

void iwarp_stage_init(struct iwarp_stage *stage);
void iwarp_stage_shrink(struct iwarp_stage *stage);
bool iwarp_stage_make_room(struct iwarp_stream *stream, u32 len);
u8 *iwarp_stage_block(struct iwarp_stream *stream, const struct iwarp_staged *target, u32 *len,
		      struct iwarp_fault *fault);
void iwarp_stage_commit(struct iwarp_stream *stream, bool last);
void iwarp_stage_drop_unready(struct iwarp_stream *stream);
void iwarp_stage_hand_over(struct iwarp_stream *stream, unsigned int nr);
bool iwarp_stage_flush(struct iwarp_stream *stream);

/*
 * The quick way to stage the whole block that comes next in a WRITE's segment, after one that
 * ended at a boundary. Returns NULL if there is no page for it.
 */
static __always_inline struct region_put *iwarp_stage_next_block(struct iwarp_stream *stream)
{
	struct page *page = iwarp_buffers_get_staging(stream->buffers);
	struct iwarp_stage *stage = &stream->stage;
	struct iwarp_staged *staged = &stage->staged[stage->nr_staged];
	struct region_put *put = &stage->puts[stage->nr_staged];

	if (unlikely(!page))
		return NULL;
	*staged = staged[-1];
	staged->addr += put[-1].len;
	put->pos = put[-1].pos + put[-1].len;
	put->len = REGION_BLOCK_SIZE;
	put->summed = false;
	put->page = page;
	stage->nr_staged++;
	return put;
}

/* place.c */
struct iwarp_job *iwarp_place_add_job(struct iwarp_stream *stream, unsigned int nr);
void iwarp_place_fail(struct iwarp_stream *stream, const struct iwarp_staged *staged, u32 len,
		      struct iwarp_fault *fault, enum iwarp_status status);
void iwarp_place_advance(struct iwarp_stream *stream);

/* Whether all blocks that have become ready are in their regions. */
static inline bool iwarp_all_placed(const struct iwarp_stream *stream)
{
	return stream->stage.committed == stream->place.placed;
}

/* admit.c */
void iwarp_admit_reads(struct iwarp_stream *stream);
unsigned int iwarp_admit_awaited(const struct iwarp_stream *stream);
struct iwarp_read *iwarp_admit_sync_after(struct iwarp_stream *stream, u32 blocks, u32 stag);
void iwarp_admit_drop_unplaced(struct iwarp_stream *stream);

static inline struct iwarp_read *iwarp_ring_at(const struct iwarp_ring *ring, u32 position)
{
	return &ring->reads[position & (ring->size - 1)];
}

/* pace.c, for an rkey of which the first says so */
static __always_inline bool iwarp_is_paced(const struct rkey *rkey)
{
	return unlikely(share_is_paced(rkey->attr.share));
}

bool iwarp_pace_read(struct iwarp_stream *stream, const struct rkey *rkey, u32 left);
bool iwarp_pace_write(struct iwarp_stream *stream, const struct rkey *rkey);
void iwarp_pace_fetched(struct iwarp_stream *stream, const struct iwarp_chunk *chunk);
void iwarp_pace_placed(struct iwarp_stream *stream, const struct rkey *rkey,
		       unsigned int nr_blocks);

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
