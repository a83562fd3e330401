// SPDX-License-Identifier: GPL-2.0-only
/* Cuts the incoming bytes into FPDUs and checks their CRCs, however TCP has split them. */
#include "internal.h"

struct input {
	const u8 *data;
	size_t len;
};

/* Fills @buffer, which has @rx->have bytes, to @want. Returns whether it got there. */
static bool gather(struct iwarp_rx *rx, struct input *in, u8 *buffer, u32 want)
{
	u32 len = min_t(size_t, want - rx->have, in->len);

	/*
	 * With a bounded length the compiler inlines a string move, which some CPUs'
	 * memcpy() does not use.
	 */
	for (size_t done = 0; done < len; done += REGION_BLOCK_SIZE)
		memcpy(buffer + rx->have + done, in->data + done,
		       min_t(size_t, len - done, REGION_BLOCK_SIZE));
	rx->have += len;
	in->data += len;
	in->len -= len;
	return rx->have == want;
}

static void framing_error(struct iwarp_stream *stream, u16 code)
{
	struct iwarp_fault fault = { .code = code, .error = iwarp_term_errno(code) };

	iwarp_stream_fail(stream, IWARP_BLAME_RECEIVE, &fault, NULL);
}

static bool take_header(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;

	if (!in->len)
		return false;
	if (likely(!rx->have && in->len >= IWARP_MAX_HEADER)) {
		memcpy(rx->header, in->data, IWARP_MAX_HEADER);
		rx->header_size = iwarp_header_size(rx->header);
		in->data += rx->header_size;
		in->len -= rx->header_size;
	} else {
		if (rx->have < IWARP_HEADER_PREFIX &&
		    !gather(rx, in, rx->header, IWARP_HEADER_PREFIX))
			return false;
		rx->header_size = iwarp_header_size(rx->header);
		if (rx->header_size && !gather(rx, in, rx->header, rx->header_size))
			return false;
	}
	if (unlikely(!rx->header_size)) {
		framing_error(stream, IWARP_TERM_MPA_LENGTH);
		return false;
	}

	if (stream->terms.crc)
		rx->crc = checksum_short(IWARP_CRC_SEED, rx->header, rx->header_size);
	rx->fault.code = iwarp_header_decode(rx->header, &rx->segment);
	if (unlikely(rx->fault.code))
		rx->fault.error = iwarp_term_errno(rx->fault.code);
	rx->have = 0;
	rx->payload_done = 0;
	rx->span_len = 0;
	return true;
}

static void drop_payload(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;
	u32 len = min_t(size_t, rx->span_len - rx->have, in->len);

	if (stream->terms.crc)
		rx->crc = crc32c(rx->crc, in->data, len);
	rx->have += len;
	in->data += len;
	in->len -= len;
}

/* A whole staged block gets a CRC of its own, so that flash need not compute it again. */
static __always_inline void sum_block(struct iwarp_rx *rx, struct region_put *put, const u8 *block)
{
	put->crc = checksum_block(block);
	put->summed = true;
	rx->crc = iwarp_crc_append_block(rx->crc, put->crc);
}

static void sum_span(struct iwarp_stream *stream)
{
	struct iwarp_stage *stage = &stream->stage;
	struct region_put *put = &stage->puts[stage->nr_staged];
	struct iwarp_rx *rx = &stream->rx;

	if (rx->span_len != REGION_BLOCK_SIZE || stage->nr_staged == stage->nr_ready ||
	    rx->span != page_address((--put)->page))
		rx->crc = crc32c(rx->crc, rx->span, rx->span_len);
	else
		sum_block(rx, put, rx->span);
}

/*
 * The fast path: the whole blocks that follow the first span of a WRITE's segment. One that has
 * not all come yet is left as the next span.
 */
static noinline void take_blocks(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;

	while (rx->segment.payload_len - rx->payload_done >= REGION_BLOCK_SIZE) {
		struct region_put *put = iwarp_stage_next_block(stream);
		u8 *block;

		if (unlikely(!put))
			return;
		block = page_address(put->page);
		if (in->len < REGION_BLOCK_SIZE) {
			rx->span = block;
			rx->span_len = REGION_BLOCK_SIZE;
			return;
		}
		memcpy(block, in->data, REGION_BLOCK_SIZE);
		in->data += REGION_BLOCK_SIZE;
		in->len -= REGION_BLOCK_SIZE;
		rx->payload_done += REGION_BLOCK_SIZE;
		if (stream->terms.crc)
			sum_block(rx, put, block);
	}
}

static bool take_payload(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;

	while (rx->payload_done < rx->segment.payload_len) {
		if (!in->len)
			return false;
		if (!rx->span_len)
			iwarp_segment_next_span(stream);

		/* Sum our copy: on loopback, the sender can still change the original. */
		if (unlikely(!rx->span))
			drop_payload(stream, in);
		else if (gather(rx, in, rx->span, rx->span_len) && stream->terms.crc)
			sum_span(stream);
		if (rx->have < rx->span_len)
			return false;

		rx->payload_done += rx->span_len;
		rx->span_len = 0;
		rx->have = 0;
		if (rx->payload_done < rx->segment.payload_len && rx->span &&
		    rx->segment.opcode == IWARP_RDMAP_WRITE)
			take_blocks(stream, in);
	}
	return true;
}

static bool take_trailer(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;
	u32 size = iwarp_trailer_size(rx->segment.payload_len);
	const u8 *trailer = in->data;

	if (likely(!rx->have && in->len >= size)) {
		in->data += size;
		in->len -= size;
	} else if (in->len && gather(rx, in, rx->trailer, size)) {
		trailer = rx->trailer;
		rx->have = 0;
	} else {
		return false;
	}

	if (stream->terms.crc && !iwarp_trailer_check(trailer, rx->segment.payload_len, rx->crc)) {
		framing_error(stream, IWARP_TERM_MPA_CRC);
		return false;
	}
	stream->tx.allowed = true;
	return true;
}

static bool park(struct iwarp_stream *stream)
{
	stream->rx.parked = stream->receiving;
	return false;
}

/* Returns true once the FPDU is dealt with. */
static bool take_fpdu(struct iwarp_stream *stream, struct input *in)
{
	struct iwarp_rx *rx = &stream->rx;

	switch (rx->state) {
	case IWARP_RX_HEADER:
		if (!take_header(stream, in))
			return false;
		rx->state = IWARP_RX_BEGIN;
		fallthrough;
	case IWARP_RX_BEGIN:
		if (!iwarp_segment_begin(stream))
			return park(stream);
		rx->state = IWARP_RX_PAYLOAD;
		fallthrough;
	case IWARP_RX_PAYLOAD:
		if (!take_payload(stream, in))
			return false;
		rx->state = IWARP_RX_TRAILER;
		fallthrough;
	case IWARP_RX_TRAILER:
		if (!take_trailer(stream, in))
			return false;
		rx->state = IWARP_RX_DELIVER;
		fallthrough;
	case IWARP_RX_DELIVER:
		if (!iwarp_segment_deliver(stream))
			return park(stream);
		rx->state = IWARP_RX_HEADER;
	}
	return true;
}

size_t iwarp_receive(struct iwarp_stream *stream, const void *data, size_t len)
{
	struct input in = { .data = data, .len = len };

	stream->rx.parked = false;
	while (stream->receiving) {
		if (stream->rx.state == IWARP_RX_HEADER && !stream->rx.have &&
		    in.len >= IWARP_READ_FPDU) {
			size_t taken = iwarp_deliver_reads(stream, in.data, in.len);

			in.data += taken;
			in.len -= taken;
		}
		if (!stream->receiving || !take_fpdu(stream, &in))
			break;
	}
	return stream->receiving ? len - in.len : len;
}

void iwarp_receive_eof(struct iwarp_stream *stream)
{
	const struct iwarp_request *read = stream->queue.oldest_read;
	const struct iwarp_rx *rx = &stream->rx;

	if (!stream->receiving)
		return;
	if (rx->state != IWARP_RX_HEADER || rx->have || rx->in_write || rx->in_send ||
	    (read && read->received))
		iwarp_stream_abort(stream, IWARP_END_LOST, -ECONNRESET);
	else
		iwarp_stream_peer_closed(stream);
}
