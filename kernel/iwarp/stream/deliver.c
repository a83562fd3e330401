// SPDX-License-Identifier: GPL-2.0-only
/*
 * Acts on each incoming segment, in two stages. After its header, we choose where its
 * payload goes. After its CRC, we deliver it. Nothing is visible before that. A header
 * that looks wrong is only noted at first: if the CRC is bad too, the peer must be told of
 * the CRC.
 */
#include "internal.h"
#include "trace.h"

static void refuse(struct iwarp_rx *rx, u16 code, enum iwarp_status status)
{
	rx->fault.code = code;
	rx->fault.error = iwarp_term_errno(code);
	rx->fault_status = status;
}

static bool is_send(u8 opcode)
{
	return opcode >= IWARP_RDMAP_SEND && opcode <= IWARP_RDMAP_SEND_SOLICITED_INVALIDATE;
}

static bool begin_write(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;
	struct rkey *rkey;

	if (!rx->in_write)
		rx->write_arrival_ns = stream->now_ns;
	if (!segment->payload_len)
		return true;
	rkey = iwarp_access(stream, segment->stag, segment->offset, segment->payload_len,
			    RKEY_REMOTE_WRITE, &rx->fault);
	if (unlikely(!rkey))
		return true;

	/*
	 * Leave the payload with TCP while its pool is frozen. Staging it would use up the
	 * pages that the peer needs for WRITEs to other pools.
	 */
	if (unlikely(region_is_frozen(rkey->attr.region))) {
		iwarp_allowance_retry_later(stream);
		return false;
	}
	if (likely(!iwarp_is_paced(rkey)))
		return iwarp_stage_make_room(stream, segment->payload_len);

	/* Pay last, and so only once. Making room may have let go of the rkey. */
	if (!iwarp_stage_make_room(stream, segment->payload_len))
		return false;
	rkey = iwarp_access(stream, segment->stag, segment->offset, segment->payload_len,
			    RKEY_REMOTE_WRITE, &rx->fault);
	return !rkey || !iwarp_is_paced(rkey) || iwarp_pace_write(stream, rkey);
}

/* A Read Response's STag is never looked up. It must echo what our oldest READ asked for. */
static void begin_response(struct iwarp_stream *stream)
{
	const struct iwarp_request *request = stream->queue.oldest_read;
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;
	const struct iwarp_sge *sink;
	u32 left;

	if (!request) {
		refuse(rx, IWARP_TERM_RDMAP_OPCODE, IWARP_SUCCESS);
		return;
	}
	sink = &request->work.sge[0];
	left = request->work.length - request->received;
	if (segment->payload_len && segment->stag != sink->stag)
		refuse(rx, IWARP_TERM_TAGGED_STAG, IWARP_BAD_RESPONSE);
	else if (segment->payload_len > left || (segment->last && segment->payload_len < left) ||
		 (segment->payload_len && segment->offset != sink->addr + request->received))
		refuse(rx, IWARP_TERM_TAGGED_BOUNDS, IWARP_BAD_RESPONSE);
}

static bool take_recv(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	enum iwarp_status status;
	int err;

	if (rx->awaits_kick)
		return false;
	memset(&rx->recv, 0, offsetof(struct iwarp_work, sge));
	rx->recv.opcode = IWARP_OP_RECV;
	err = stream->ops->next_recv(stream->context, &rx->recv);
	if (err == -EAGAIN) {
		rx->awaits_kick = true;
		return false;
	}
	if (err) {
		refuse(rx, IWARP_TERM_UNTAGGED_NO_BUFFER, IWARP_SUCCESS);
		return true;
	}

	rx->in_send = true;
	rx->recv_filled = 0;
	status = iwarp_work_check(stream, &rx->recv, RKEY_LOCAL_WRITE);
	if (status)
		refuse(rx, IWARP_TERM_LOCAL, status);
	return true;
}

static bool begin_send(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;

	if (segment->msn != rx->nr_sends + 1)
		refuse(rx, IWARP_TERM_UNTAGGED_MSN, IWARP_SUCCESS);
	else if (segment->offset != (rx->in_send ? rx->recv_filled : 0))
		refuse(rx, IWARP_TERM_UNTAGGED_OFFSET, IWARP_SUCCESS);
	else if (segment->opcode == IWARP_RDMAP_SEND_INVALIDATE ||
		 segment->opcode == IWARP_RDMAP_SEND_SOLICITED_INVALIDATE)
		refuse(rx, IWARP_TERM_RDMAP_INVALIDATE, IWARP_SUCCESS);
	else if (!rx->in_send && !take_recv(stream))
		return false;

	if (!rx->fault.code && segment->payload_len > rx->recv.length - rx->recv_filled)
		refuse(rx, IWARP_TERM_UNTAGGED_TOO_LONG, IWARP_LOCAL_LENGTH);
	return true;
}

bool iwarp_segment_begin(struct iwarp_stream *stream)
{
	const struct iwarp_segment *segment = &stream->rx.segment;

	if (segment->opcode == IWARP_RDMAP_READ_REQUEST ||
	    segment->opcode == IWARP_RDMAP_TERMINATE || unlikely(stream->rx.fault.code))
		return true;
	if (segment->opcode == IWARP_RDMAP_WRITE)
		return begin_write(stream);

	if (!iwarp_stage_make_room(stream, segment->payload_len))
		return false;
	if (segment->opcode != IWARP_RDMAP_READ_RESPONSE)
		return begin_send(stream);
	begin_response(stream);
	return true;
}

static u8 *stage_write(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	struct iwarp_staged target = {
		.addr = rx->segment.offset + rx->payload_done,
		.arrival_ns = rx->write_arrival_ns,
		.stag = rx->segment.stag,
		.sequence = rx->nr_writes + 1,
		.opcode = IWARP_OP_WRITE,
	};

	return iwarp_stage_block(stream, &target, &rx->span_len, &rx->fault);
}

static u8 *stage_work(struct iwarp_stream *stream, const struct iwarp_work *work, u32 offset,
		      enum iwarp_opcode opcode)
{
	struct iwarp_rx *rx = &stream->rx;
	struct iwarp_sge sge = iwarp_work_locate(work, offset + rx->payload_done);
	struct iwarp_staged target = { .addr = sge.addr, .stag = sge.stag, .opcode = opcode };
	u8 *span;

	rx->span_len = min(rx->span_len, sge.length);
	span = iwarp_stage_block(stream, &target, &rx->span_len, &rx->fault);
	if (!span)
		rx->fault_status = rx->fault.error == -ENOMEM ? IWARP_LOCAL_STORAGE :
								IWARP_LOCAL_PROTECTION;
	return span;
}

/* Chooses where the next bytes of the payload go, and how many. */
void iwarp_segment_next_span(struct iwarp_stream *stream)
{
	const struct iwarp_request *read = stream->queue.oldest_read;
	struct iwarp_rx *rx = &stream->rx;

	rx->span_len = rx->segment.payload_len - rx->payload_done;
	rx->span = NULL;
	if (unlikely(rx->fault.code))
		return;

	if (rx->segment.opcode == IWARP_RDMAP_WRITE) {
		rx->span = stage_write(stream);
	} else if (rx->segment.opcode == IWARP_RDMAP_READ_RESPONSE) {
		rx->span = stage_work(stream, &read->work, read->received, IWARP_OP_READ);
	} else if (rx->segment.opcode == IWARP_RDMAP_TERMINATE) {
		if (!rx->payload_done) {
			rx->span_len = min_t(u32, rx->span_len, sizeof(rx->terminate));
			rx->span = rx->terminate;
		}
	} else if (rx->recv.flags & IWARP_WORK_BUFFER) {
		rx->span = (u8 *)rx->recv.buffer + rx->recv_filled;
	} else {
		rx->span = stage_work(stream, &rx->recv, rx->recv_filled, IWARP_OP_RECV);
	}
}

static bool fail_segment(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;
	struct iwarp_fault *fault = &rx->fault;

	if (segment->opcode == IWARP_RDMAP_WRITE) {
		fault->opcode = IWARP_OP_WRITE;
		fault->sequence = rx->nr_writes + 1;
		fault->stag = segment->stag;
		fault->addr = segment->offset;
	} else if (segment->opcode == IWARP_RDMAP_READ_REQUEST) {
		fault->opcode = IWARP_OP_READ;
		fault->sequence = rx->nr_reads + 1;
		fault->stag = segment->read.source_stag;
		fault->addr = segment->read.source_offset;
	} else if (is_send(segment->opcode)) {
		fault->opcode = IWARP_OP_SEND;
		fault->sequence = rx->nr_sends + 1;
		rx->recv_status = rx->fault_status;
	} else if (rx->fault_status) {
		stream->queue.oldest_read->status = rx->fault_status;
	}
	iwarp_stream_fail(stream, IWARP_BLAME_RECEIVE, fault, rx->header);
	return true;
}

static bool ring_is_full(const struct iwarp_ring *ring)
{
	return ring->received - ring->answered == ring->size;
}

static __always_inline bool may_read(struct iwarp_stream *stream,
				     const struct iwarp_read_request *wire, struct iwarp_fault *fault)
{
	return !wire->length || iwarp_access(stream, wire->source_stag, wire->source_offset,
					     wire->length, RKEY_REMOTE_READ, fault);
}

/* @read is the ring's next, and has its request. */
static __always_inline void accept_read(struct iwarp_stream *stream, struct iwarp_read *read)
{
	const struct iwarp_read_request *wire = &read->wire;
	struct iwarp_ring *ring = &stream->ring;

	read->arrival_ns = stream->now_ns;
	read->msn = ++stream->rx.nr_reads;
	if (likely(ring->admitted == ring->received && iwarp_all_placed(stream) &&
		   !(wire->source_stag & RKEY_SYNC_BIT))) {
		read->sync_round = iwarp_sync_round(&stream->sync);
		ring->admitted++;
	} else {
		read->after_blocks = stream->stage.committed;
		read->synced = false;
	}
	ring->received++;
	stream->peer->counters.reads++;
	stream->peer->counters.read_bytes += wire->length;
	trace_iwarp_read(stream->conn, wire->source_stag, wire->source_offset, wire->length);
}

static bool deliver_read_request(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	struct iwarp_read *read;

	if (rx->segment.msn != rx->nr_reads + 1) {
		refuse(rx, IWARP_TERM_UNTAGGED_MSN, IWARP_SUCCESS);
		return fail_segment(stream);
	}
	if (ring_is_full(&stream->ring)) {
		refuse(rx, IWARP_TERM_UNTAGGED_NO_BUFFER, IWARP_SUCCESS);
		return fail_segment(stream);
	}
	if (!may_read(stream, &rx->segment.read, &rx->fault))
		return fail_segment(stream);
	read = iwarp_ring_at(&stream->ring, stream->ring.received);
	read->wire = rx->segment.read;
	accept_read(stream, read);
	return true;
}

/*
 * Most FPDUs are Read Requests that arrive whole, and need not step through the receiver's
 * states. Takes the faultless ones that @data starts with, and returns their size.
 */
size_t iwarp_deliver_reads(struct iwarp_stream *stream, const u8 *data, size_t len)
{
	const u8 *next = data, *last = data + len - IWARP_READ_FPDU;
	struct iwarp_fault ignored;

	for (; next <= last && !ring_is_full(&stream->ring); next += IWARP_READ_FPDU) {
		struct iwarp_read *read = iwarp_ring_at(&stream->ring, stream->ring.received);

		if (!iwarp_read_fpdu_decode(next, stream->terms.crc, stream->rx.nr_reads + 1,
					    &read->wire) ||
		    unlikely(!may_read(stream, &read->wire, &ignored)))
			break;
		accept_read(stream, read);
	}
	stream->tx.allowed |= next != data;
	return next - data;
}

static bool deliver_write(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;

	iwarp_stage_commit(stream, segment->last);
	rx->in_write = !segment->last;
	rx->nr_writes += segment->last;
	stream->peer->counters.writes += segment->last;
	stream->peer->counters.write_bytes += segment->payload_len;
	trace_iwarp_write(stream->conn, segment->stag, segment->offset, segment->payload_len);
	return true;
}

static bool deliver_response(struct iwarp_stream *stream)
{
	const struct iwarp_segment *segment = &stream->rx.segment;

	iwarp_stage_commit(stream, segment->last);
	if (segment->last && !iwarp_stage_flush(stream))
		return false;
	stream->queue.oldest_read->received += segment->payload_len;
	if (segment->last)
		iwarp_request_read_answered(stream);
	return true;
}

/* Whether all earlier blocks are placed, and all earlier syncs are done. */
static bool is_caught_up(struct iwarp_stream *stream)
{
	if (!iwarp_stage_flush(stream))
		return false;
	iwarp_admit_reads(stream);
	return stream->ring.admitted == stream->ring.received &&
	       iwarp_sync_reached(&stream->sync, iwarp_sync_round(&stream->sync));
}

static bool deliver_send(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	const struct iwarp_segment *segment = &rx->segment;

	if (!(rx->recv.flags & IWARP_WORK_BUFFER))
		iwarp_stage_commit(stream, segment->last);
	if (segment->last && !is_caught_up(stream))
		return false;
	rx->recv_filled += segment->payload_len;
	if (!segment->last)
		return true;

	rx->in_send = false;
	rx->nr_sends++;
	rx->recv.length = rx->recv_filled;
	if (segment->opcode == IWARP_RDMAP_SEND_SOLICITED)
		rx->recv.flags |= IWARP_WORK_SOLICITED;

	/* A SEND often says that a READ's data may be reused, so report that READ first. */
	iwarp_requests_complete(stream);
	stream->ops->recv_done(stream->context, &rx->recv, IWARP_SUCCESS);
	return true;
}

/* A Terminate is never answered with another, however malformed. */
static bool deliver_terminate(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;
	size_t len = min_t(size_t, rx->segment.payload_len, sizeof(rx->terminate));
	struct iwarp_terminate terminate;

	if (rx->fault.code || iwarp_terminate_decode(rx->terminate, len, &terminate)) {
		iwarp_stream_abort(stream, IWARP_END_LOST, -EPROTO);
		return true;
	}
	iwarp_stream_abort(stream, IWARP_END_TERMINATE_RECEIVED, iwarp_term_errno(terminate.code));
	stream->end.terminate = terminate.code;
	iwarp_request_blame(stream, &terminate);
	return true;
}

/* After parking, this is called again for the same segment. */
bool iwarp_segment_deliver(struct iwarp_stream *stream)
{
	u8 opcode = stream->rx.segment.opcode;

	if (unlikely(opcode == IWARP_RDMAP_TERMINATE))
		return deliver_terminate(stream);
	if (unlikely(stream->rx.fault.code))
		return fail_segment(stream);
	if (opcode == IWARP_RDMAP_READ_REQUEST)
		return deliver_read_request(stream);
	if (opcode == IWARP_RDMAP_WRITE)
		return deliver_write(stream);
	if (opcode == IWARP_RDMAP_READ_RESPONSE)
		return deliver_response(stream);
	return deliver_send(stream);
}

void iwarp_recv_flush(struct iwarp_stream *stream)
{
	struct iwarp_rx *rx = &stream->rx;

	if (!rx->in_send)
		return;
	rx->in_send = false;
	stream->ops->recv_done(stream->context, &rx->recv, rx->recv_status ?: IWARP_FLUSHED);
}
