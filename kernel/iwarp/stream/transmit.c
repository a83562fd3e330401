// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frames fetched chunks as FPDUs, in a batch of page fragments for one send. Payload stays
 * in its pages, and is not even read if the region gave its CRC. Headers and trailers are
 * written one after another into a "scrap" page, so that a trailer and the next header
 * make one fragment. A block that lies in a pair has both just before it, in its own fragment.
 */
#include "internal.h"
#include "trace.h"

#define BATCH_BYTES	SZ_256K

/* Shorter pieces of payload are copied, so that a few queued bytes do not pin a whole page. */
#define MIN_SPLICE	1024

/* MPA's least MULPDU is 128 bytes. */
#define MIN_PAYLOAD	108
#define FPDU_OVERHEAD	(IWARP_UNTAGGED_HEADER + IWARP_CRC_SIZE)
#define PAIR_FPDU	(IWARP_TAGGED_HEADER + REGION_BLOCK_SIZE + IWARP_CRC_SIZE)
#define FPDU_MAX_VECS	(REGION_GET_MAX_BLOCKS + 2)

void iwarp_transmit_size_fpdus(struct iwarp_stream *stream)
{
	u32 size = IWARP_MAX_PAYLOAD;

	if (!stream->terms.large_fpdus) {
		size = clamp_t(u32, iwarp_host_mss(stream), MIN_PAYLOAD + FPDU_OVERHEAD,
			       IWARP_MAX_PAYLOAD + FPDU_OVERHEAD) - FPDU_OVERHEAD;
		size = size < REGION_BLOCK_SIZE ? ALIGN_DOWN(size, 4) :
						  ALIGN_DOWN(size, REGION_BLOCK_SIZE);
	}
	stream->tx.max_payload = size;
}

/* Makes sure of @len free bytes of scrap. Returns false if the batch has to end here. */
static __always_inline bool reserve_scrap(struct iwarp_stream *stream, u32 len)
{
	struct iwarp_tx *tx = &stream->tx;
	struct page *page;

	if (likely(tx->scrap && tx->scrap_used + len <= REGION_BLOCK_SIZE))
		return true;
	if (tx->nr_full_scraps == IWARP_TX_SCRAPS)
		return false;
	page = iwarp_buffers_get_page(stream->buffers);
	if (!page) {
		iwarp_stream_abort(stream, IWARP_END_LOST, -ENOMEM);
		return false;
	}
	if (tx->scrap)
		tx->full_scraps[tx->nr_full_scraps++] = tx->scrap;
	tx->scrap = page;
	tx->scrap_used = 0;
	return true;
}

static u8 *scrap_end(const struct iwarp_tx *tx)
{
	return (u8 *)page_address(tx->scrap) + tx->scrap_used;
}

static void add_vec(struct iwarp_tx *tx, struct page *page, u32 offset, u32 len)
{
	bvec_set_page(&tx->vecs[tx->nr_vecs++], page, len, offset);
	tx->bytes += len;
}

/* Adds the @len bytes that were written at scrap_end(). */
static void add_scrap(struct iwarp_tx *tx, u32 len)
{
	if (tx->nr_vecs && tx->vecs[tx->nr_vecs - 1].bv_page == tx->scrap) {
		tx->vecs[tx->nr_vecs - 1].bv_len += len;
		tx->bytes += len;
	} else {
		add_vec(tx, tx->scrap, tx->scrap_used, len);
	}
	tx->scrap_used += len;
}

static void describe_request(const struct iwarp_request *request, struct iwarp_segment *segment)
{
	const struct iwarp_work *work = &request->work;
	bool solicited = work->flags & IWARP_WORK_SOLICITED;

	segment->msn = request->msn;
	segment->stag = 0;
	switch (work->opcode) {
	case IWARP_OP_WRITE:
		segment->opcode = IWARP_RDMAP_WRITE;
		segment->stag = work->remote_stag;
		segment->offset += work->remote_addr;
		break;
	case IWARP_OP_READ:
		segment->opcode = IWARP_RDMAP_READ_REQUEST;
		segment->read = (struct iwarp_read_request) {
			.sink_offset = work->sge[0].addr,
			.source_offset = work->remote_addr,
			.sink_stag = work->sge[0].stag,
			.source_stag = work->remote_stag,
			.length = work->length,
		};
		break;
	case IWARP_OP_SEND_INVALIDATE:
		segment->opcode = solicited ? IWARP_RDMAP_SEND_SOLICITED_INVALIDATE :
					      IWARP_RDMAP_SEND_INVALIDATE;
		segment->stag = work->remote_stag;
		break;
	default:
		segment->opcode = solicited ? IWARP_RDMAP_SEND_SOLICITED : IWARP_RDMAP_SEND;
	}
}

static bool is_send(const struct iwarp_work *work)
{
	return work->opcode == IWARP_OP_SEND || work->opcode == IWARP_OP_SEND_INVALIDATE;
}

static u32 add_header(struct iwarp_stream *stream, const struct iwarp_chunk *chunk, u32 len)
{
	struct iwarp_segment segment = {
		.last = chunk->last && chunk->framed + len == chunk->get.len,
		.payload_len = len,
		.offset = chunk->offset + chunk->framed,
	};
	u8 *header = scrap_end(&stream->tx);
	u32 size;

	if (chunk->read) {
		segment.opcode = IWARP_RDMAP_READ_RESPONSE;
		segment.stag = chunk->read->wire.sink_stag;
		segment.offset += chunk->read->wire.sink_offset;
	} else {
		/* Number a SEND only as it is framed: short_read() notices take numbers too. */
		if (!segment.offset && is_send(&chunk->request->work))
			chunk->request->msn = ++stream->queue.send_msn;
		describe_request(chunk->request, &segment);
	}
	size = iwarp_header_encode(header, &segment);
	add_scrap(&stream->tx, size);
	return stream->terms.crc ? checksum_short(IWARP_CRC_SEED, header, size) : 0;
}

/* @at counts from the start of the chunk's first page. */
static u32 add_payload(struct iwarp_stream *stream, const struct iwarp_chunk *chunk, u32 at,
		       u32 len, u32 crc)
{
	bool have_crcs = !(chunk->get.flags & REGION_GET_NO_CRC);
	struct iwarp_tx *tx = &stream->tx;

	while (len) {
		u32 index = at / REGION_BLOCK_SIZE, offset = at % REGION_BLOCK_SIZE;
		u32 piece = min(len, REGION_BLOCK_SIZE - offset);
		struct page *page = chunk->get.pages[index];

		if (piece == REGION_BLOCK_SIZE && have_crcs)
			crc = iwarp_crc_append_block(crc, chunk->get.crcs[index]);
		else if (stream->terms.crc && piece <= IWARP_MAX_HEADER)
			crc = checksum_short(crc, (u8 *)page_address(page) + offset, piece);
		else if (stream->terms.crc)
			crc = crc32c(crc, (u8 *)page_address(page) + offset, piece);

		if (piece >= MIN_SPLICE) {
			add_vec(tx, page, offset, piece);
		} else {
			memcpy(scrap_end(tx), (u8 *)page_address(page) + offset, piece);
			add_scrap(tx, piece);
		}
		at += piece;
		len -= piece;
	}
	return crc;
}

/* The usual FPDU: a response of whole blocks, whose CRCs are known. */
static void add_block_response(struct iwarp_tx *tx, const struct iwarp_chunk *chunk, u32 at,
			       u32 len)
{
	const struct iwarp_read_request *read = &chunk->read->wire;
	struct bio_vec *vec = tx->vecs + tx->nr_vecs;
	u32 index = at / REGION_BLOCK_SIZE, end = (at + len) / REGION_BLOCK_SIZE;
	struct page *scrap = tx->scrap;
	u32 used = tx->scrap_used, crc;
	u8 *header = scrap_end(tx);

	crc = iwarp_response_encode(header, read->sink_stag,
				    read->sink_offset + chunk->offset + chunk->framed, len,
				    chunk->last && chunk->framed + len == chunk->get.len);
	if (likely(tx->nr_vecs && vec[-1].bv_page == scrap))
		vec[-1].bv_len += IWARP_TAGGED_HEADER;
	else
		bvec_set_page(vec++, scrap, IWARP_TAGGED_HEADER, used);
	if (chunk->buffer == IWARP_SPAN)
		bvec_set_page(vec++, chunk->get.pages[0], len, at);
	do {
		if (chunk->buffer != IWARP_SPAN)
			bvec_set_page(vec++, chunk->get.pages[index], REGION_BLOCK_SIZE, 0);
		crc = iwarp_crc_append_block(crc, chunk->get.crcs[index]);
	} while (++index < end);
	put_unaligned_le32(~crc, header + IWARP_TAGGED_HEADER);
	bvec_set_page(vec++, scrap, IWARP_CRC_SIZE, used + IWARP_TAGGED_HEADER);

	tx->nr_vecs = vec - tx->vecs;
	tx->scrap_used = used + IWARP_TAGGED_HEADER + IWARP_CRC_SIZE;
	tx->bytes += IWARP_TAGGED_HEADER + len + IWARP_CRC_SIZE;
}

static noinline void add_any_fpdu(struct iwarp_stream *stream, const struct iwarp_chunk *chunk,
				  u32 at, u32 len)
{
	u32 crc = add_payload(stream, chunk, at, len, add_header(stream, chunk, len));
	struct iwarp_tx *tx = &stream->tx;

	add_scrap(tx, iwarp_trailer_encode(scrap_end(tx), len, stream->terms.crc, crc));
}

static bool add_fpdu(struct iwarp_stream *stream, struct iwarp_chunk *chunk, u32 at, u32 len)
{
	u32 scrap = IWARP_MAX_HEADER + IWARP_MAX_TRAILER;
	struct iwarp_tx *tx = &stream->tx;

	if ((at | len) % REGION_BLOCK_SIZE)
		scrap += min_t(u32, len, 2 * MIN_SPLICE);
	if (tx->nr_vecs + FPDU_MAX_VECS > IWARP_TX_VECS || !reserve_scrap(stream, scrap))
		return false;

	if (likely(chunk->read && !(chunk->get.flags & REGION_GET_NO_CRC) &&
		   !((at | len) % REGION_BLOCK_SIZE)))
		add_block_response(tx, chunk, at, len);
	else
		add_any_fpdu(stream, chunk, at, len);
	chunk->framed += len;
	return true;
}

/* Frames the chunk's next FPDU. Returns false if the batch has no room for it. */
static noinline bool frame_next(struct iwarp_stream *stream, struct iwarp_chunk *chunk)
{
	u32 at = chunk->get.pos % REGION_BLOCK_SIZE + chunk->framed;
	u32 len = chunk->get.len - chunk->framed, most = stream->tx.max_payload;

	if (len > most)
		len = most >= REGION_BLOCK_SIZE ? most - at % REGION_BLOCK_SIZE : most;
	return add_fpdu(stream, chunk, at, len);
}

/* Returns false if the batch has no room for it. */
static noinline bool frame_notice(struct iwarp_stream *stream, struct iwarp_chunk *chunk)
{
	const struct iwarp_short_read read = {
		.msn = chunk->read->msn,
		.stag = chunk->read->wire.source_stag,
		.addr = chunk->read->wire.source_offset,
		.size = chunk->get.size,
	};
	struct iwarp_segment segment = { .opcode = IWARP_RDMAP_SEND, .last = true };
	struct iwarp_tx *tx = &stream->tx;
	u8 payload[IWARP_MAX_INLINE];

	static_assert(sizeof(payload) <= MIN_PAYLOAD);
	if (tx->nr_vecs == IWARP_TX_VECS ||
	    !reserve_scrap(stream, IWARP_MAX_HEADER + sizeof(payload) + IWARP_MAX_TRAILER))
		return false;
	segment.msn = ++stream->queue.send_msn;
	segment.payload_len = stream->ops->short_read(stream->context, &read, payload);
	add_scrap(tx, iwarp_fpdu_encode(scrap_end(tx), &segment, payload, stream->terms.crc));
	chunk->owes_notice = false;
	return true;
}

static bool can_frame(const struct iwarp_fetch *fetch)
{
	return fetch->to_frame != fetch->to_finish && !fetch->to_frame->error;
}

static bool lies_in_pair(const struct iwarp_chunk *chunk)
{
	return chunk->buffer == IWARP_PAIR && !chunk->error && !chunk->owes_notice &&
	       !chunk->framed;
}

/* The fast path: responses of one block each. Returns false if the batch has no room. */
static noinline bool frame_pairs(struct iwarp_stream *stream)
{
	struct iwarp_chunk *chunk = stream->fetch.to_frame, *end = stream->fetch.to_finish;
	struct iwarp_tx *tx = &stream->tx;
	struct bio_vec *first = tx->vecs + tx->nr_vecs, *vec = first;
	u32 most = (BATCH_BYTES - tx->bytes) / PAIR_FPDU + 1, lead = IWARP_TAGGED_HEADER, crc = 0;

	if (tx->nr_vecs + most >= IWARP_TX_VECS || !reserve_scrap(stream, IWARP_CRC_SIZE))
		return false;
	do {
		const struct iwarp_read_request *read = &chunk->read->wire;
		u8 *header = (u8 *)page_address(chunk->get.pages[0]) - IWARP_TAGGED_HEADER;

		put_unaligned_le32(~crc, header - IWARP_CRC_SIZE);
		bvec_set_page(vec++, chunk->get.pages[0] - 1, lead + REGION_BLOCK_SIZE,
			      REGION_BLOCK_SIZE - lead);
		lead = IWARP_CRC_SIZE + IWARP_TAGGED_HEADER;
		crc = iwarp_response_encode(header, read->sink_stag, read->sink_offset,
					    REGION_BLOCK_SIZE, true);
		crc = iwarp_crc_append_block(crc, chunk->get.crcs[0]);
		chunk = chunk->next;
	} while (--most && chunk != end && lies_in_pair(chunk));

	stream->fetch.to_frame = chunk;
	stream->ring.answered += vec - first;
	tx->nr_vecs += vec - first;
	tx->bytes += (vec - first) * PAIR_FPDU - IWARP_CRC_SIZE;
	put_unaligned_le32(~crc, scrap_end(tx));
	add_scrap(tx, IWARP_CRC_SIZE);
	return true;
}

static void frame_batch(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;

	while (can_frame(fetch) && stream->tx.bytes < BATCH_BYTES) {
		struct iwarp_chunk *chunk = fetch->to_frame;

		if (lies_in_pair(chunk) && stream->tx.max_payload >= REGION_BLOCK_SIZE) {
			if (!frame_pairs(stream))
				return;
			continue;
		}
		if (unlikely(chunk->owes_notice) && !frame_notice(stream, chunk))
			return;
		if (!frame_next(stream, chunk))
			return;
		if (chunk->framed < chunk->get.len)
			continue;

		fetch->to_frame = chunk->next;
		if (chunk->read) {
			stream->ring.answered += chunk->last;
		} else if (chunk->request->work.opcode == IWARP_OP_READ) {
			iwarp_request_read_framed(stream, chunk->request);
			chunk->request = NULL;
		}
	}
}

static void skip_sent(struct iwarp_tx *tx, size_t sent)
{
	struct bio_vec *vec = &tx->vecs[tx->first_vec];

	tx->bytes -= sent;
	for (; sent >= vec->bv_len; vec++, tx->first_vec++)
		sent -= vec->bv_len;
	vec->bv_offset += sent;
	vec->bv_len -= sent;
}

static void end_batch(struct iwarp_stream *stream, bool sent)
{
	struct iwarp_tx *tx = &stream->tx;

	tx->bytes = 0;
	tx->first_vec = 0;
	tx->nr_vecs = 0;
	while (tx->nr_full_scraps)
		iwarp_buffers_put_page(stream->buffers, tx->full_scraps[--tx->nr_full_scraps]);
	iwarp_fetch_release(stream, sent);
}

static void send_batch(struct iwarp_stream *stream)
{
	bool more = can_frame(&stream->fetch);
	struct iwarp_tx *tx = &stream->tx;
	size_t sent;

	sent = iwarp_host_send(stream, tx->vecs + tx->first_vec, tx->nr_vecs - tx->first_vec,
			       tx->bytes, more);
	trace_iwarp_transmit(stream->conn, tx->bytes, sent);
	if (sent < tx->bytes) {
		skip_sent(tx, sent);
		tx->blocked = true;
		return;
	}
	end_batch(stream, true);
	if (more)
		iwarp_host_wake(stream);
}

/* Sends at most one batch in a turn, so that other streams get theirs. */
void iwarp_transmit(struct iwarp_stream *stream)
{
	if (stream->tx.blocked)
		return;
	if (!stream->tx.bytes)
		frame_batch(stream);
	if (stream->tx.bytes && !stream->halted)
		send_batch(stream);
}

void iwarp_transmit_terminate(struct iwarp_stream *stream)
{
	u32 size = stream->terminate_size;

	stream->terminate_size = 0;
	if (!reserve_scrap(stream, size))
		return;
	memcpy(scrap_end(&stream->tx), stream->terminate, size);
	add_scrap(&stream->tx, size);
	send_batch(stream);
}

void iwarp_transmit_release(struct iwarp_stream *stream)
{
	end_batch(stream, false);
	if (stream->tx.scrap)
		iwarp_buffers_put_page(stream->buffers, stream->tx.scrap);
	stream->tx.scrap = NULL;
}
