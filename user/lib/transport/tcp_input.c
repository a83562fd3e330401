// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Parses what the node sends. No byte reaches a caller's memory before its CRC has passed, unless
 * that memory is scratch. Payloads are then received in place, which spares a copy.
 */
#include "payload_crc.h"
#include "tcp.h"

/* The length field, the most that it can count, and a trailer. */
#define LARGEST_FPDU	(2 + U16_MAX + IWARP_MAX_TRAILER)

static_assert(TCP_INPUT_SIZE > 2 * LARGEST_FPDU);

static int reject(struct tcp_connection *connection, u16 code, const u8 *header)
{
	tcp_terminate(connection, code, header);
	return fail(-EPROTO, "the node broke the protocol: %s", iwarp_term_name(code));
}

/* Returns 0 if the segment continues the oldest READ, or else a code for Terminate. */
static u16 check_response(struct tcp_connection *connection, const struct iwarp_segment *segment)
{
	unsigned int slot = connection->reads_done % TRANSPORT_MAX_READS;
	const struct transfer *read = tcp_oldest_read(connection);

	/* An answer before its request has left would finish WRITEs whose memory we still need. */
	if (!read || connection->output.bytes_sent < connection->read_ends[slot])
		return IWARP_TERM_RDMAP_OPCODE;
	/* RFC 5041 forbids checking where an empty segment points. */
	if (segment->payload_len && segment->stag != TCP_SINK_STAG)
		return IWARP_TERM_TAGGED_STAG;
	if ((segment->payload_len && segment->offset != read->offset) ||
	    segment->payload_len > read->length ||
	    (segment->last && segment->payload_len != read->length))
		return IWARP_TERM_TAGGED_BOUNDS;
	return 0;
}

static void learn_layout(struct tcp_layout *layout, const struct iwarp_segment *segment)
{
	size_t index = layout->next;

	layout->next = segment->last ? 0 : index + 1;
	if (index >= ARRAY_SIZE(layout->payloads))
		return;
	/* The end of a READ cuts its last FPDU short. */
	if (segment->payload_len == layout->payloads[index] ||
	    (segment->last && segment->payload_len < layout->payloads[index])) {
		layout->repeats++;
	} else {
		layout->payloads[index] = segment->payload_len;
		layout->repeats = 0;
	}
}

/* @payload is NULL if it is in place already. */
static int take_response(struct endpoint *endpoint, const struct iwarp_segment *segment,
			 const u8 *header, const u8 *payload)
{
	struct tcp_connection *connection = endpoint->state;
	struct transfer *read = tcp_oldest_read(connection);
	u16 code = check_response(connection, segment);

	if (code)
		return reject(connection, code, header);
	if (read->is_scratch)
		learn_layout(&connection->input.layout, segment);
	if (payload)
		cursor_scatter(&read->memory, payload, segment->payload_len);
	else
		cursor_advance(&read->memory, segment->payload_len);
	read->offset += segment->payload_len;
	read->length -= segment->payload_len;
	endpoint->heard |= segment->payload_len || segment->last;
	if (!segment->last)
		return 0;
	connection->reads_done++;
	if (unlikely(connection->loans.sends_out)) {
		connection->held.reads++;
		return tcp_report_held(endpoint);
	}
	endpoint->events->read_done(endpoint);
	return 0;
}

static int take_send(struct endpoint *endpoint, const struct iwarp_segment *segment,
		     const u8 *header, const u8 *payload)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	size_t length = input->message_length + segment->payload_len;

	if (segment->msn != input->messages + 1)
		return reject(connection, IWARP_TERM_UNTAGGED_MSN, header);
	if (segment->offset != input->message_length)
		return reject(connection, IWARP_TERM_UNTAGGED_OFFSET, header);
	if (length > sizeof(input->message))
		return reject(connection, IWARP_TERM_UNTAGGED_TOO_LONG, header);

	memcpy(input->message + input->message_length, payload, segment->payload_len);
	input->message_length = segment->last ? 0 : length;
	if (!segment->last)
		return 0;
	input->messages++;
	endpoint->heard = true;
	return tcp_report_message(endpoint, input->message, length);
}

static int take_terminate(const struct iwarp_segment *segment, const u8 *payload)
{
	struct iwarp_terminate terminate;

	if (iwarp_terminate_decode(payload, segment->payload_len, &terminate))
		return fail(-EPROTO, "the node sent a malformed Terminate");
	return fail(-ECONNRESET, "the node ended the connection: %s",
		    iwarp_term_name(terminate.code));
}

/* It is summed at once: another connection may be reading into the same memory. */
void tcp_payload_arrived(struct tcp_input *input, size_t length)
{
	input->crc = payload_crc(input->crc, input->payload + input->payload_received, length);
	input->payload_received += length;
}

/* The input ends in the first @length bytes of the segment's payload, at @start. */
static void begin_in_place(struct tcp_connection *connection, const struct iwarp_segment *segment,
			   const u8 *start, size_t length)
{
	struct tcp_input *input = &connection->input;
	struct cursor memory;
	struct iovec run;

	if (segment->opcode != IWARP_RDMAP_READ_RESPONSE || length >= segment->payload_len ||
	    check_response(connection, segment) || !tcp_oldest_read(connection)->is_scratch)
		return;
	memory = tcp_oldest_read(connection)->memory;
	run = cursor_next(&memory, segment->payload_len);
	if (run.iov_len < segment->payload_len)
		return;
	input->payload = run.iov_base;
	input->segment = *segment;
	input->payload_received = 0;
	input->crc = crc32c(IWARP_CRC_SEED, start - IWARP_TAGGED_HEADER, IWARP_TAGGED_HEADER);
	if (!length)
		return;
	memcpy(input->payload, start, length);
	tcp_payload_arrived(input, length);
	input->end -= length;
}

/* Returns the size of its header and trailer once the FPDU is handled, or 0. */
static int end_in_place(struct endpoint *endpoint, const u8 *header, size_t available)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	const struct iwarp_segment *segment = &input->segment;
	size_t size = IWARP_TAGGED_HEADER + iwarp_trailer_size(segment->payload_len);

	if (available < size)
		return 0;
	input->payload = NULL;
	if (!iwarp_trailer_check(header + IWARP_TAGGED_HEADER, segment->payload_len, input->crc))
		return reject(connection, IWARP_TERM_MPA_CRC, header);
	return take_response(endpoint, segment, header, NULL) ?: (int)size;
}

/* Returns the size of the FPDU at @fpdu once it is handled, or 0 if it has not all come. */
static int take_fpdu(struct endpoint *endpoint, const u8 *fpdu, size_t available)
{
	struct tcp_connection *connection = endpoint->state;
	struct iwarp_segment segment;
	size_t header_size, covered, size;
	u16 code;
	int err;

	if (connection->input.payload)
		return end_in_place(endpoint, fpdu, available);
	if (available < IWARP_HEADER_PREFIX)
		return 0;
	header_size = iwarp_header_size(fpdu);
	if (!header_size)
		return reject(connection, IWARP_TERM_MPA_LENGTH, NULL);
	if (available < header_size)
		return 0;
	code = iwarp_header_decode(fpdu, &segment);
	covered = header_size + segment.payload_len;
	size = covered + iwarp_trailer_size(segment.payload_len);
	if (available < size) {
		if (!code)
			begin_in_place(connection, &segment, fpdu + header_size,
				       available - header_size);
		return 0;
	}
	if (!iwarp_trailer_check(fpdu + covered, segment.payload_len,
				 payload_crc(IWARP_CRC_SEED, fpdu, covered)))
		code = IWARP_TERM_MPA_CRC;
	if (code)
		return reject(connection, code, fpdu);

	switch (segment.opcode) {
	case IWARP_RDMAP_READ_RESPONSE:
		err = take_response(endpoint, &segment, fpdu, fpdu + header_size);
		break;
	case IWARP_RDMAP_SEND:
	case IWARP_RDMAP_SEND_SOLICITED:
		err = take_send(endpoint, &segment, fpdu, fpdu + header_size);
		break;
	case IWARP_RDMAP_TERMINATE:
		return take_terminate(&segment, fpdu + header_size);
	default:
		return reject(connection, IWARP_TERM_RDMAP_OPCODE, fpdu);
	}
	return err ?: (int)size;
}

/* The same for the MPA reply. */
static int take_reply(struct endpoint *endpoint, const u8 *frame, size_t available)
{
	struct tcp_connection *connection = endpoint->state;
	struct iwarp_mpa reply;
	int missing = iwarp_mpa_decode(frame, available, true, &reply);

	if (missing < 0)
		return fail(-EPROTO, "the peer is not a FlashNet storage node");
	if (missing)
		return 0;
	if (!reply.reject && (reply.markers || reply.peer_to_peer || !reply.ird))
		return fail(-EPROTO, "the peer asks for MPA options that are not supported");

	/* A peer that does not state its limit may take only one READ at a time. */
	endpoint->max_reads = reply.enhanced ? min_t(u16, reply.ird, TRANSPORT_MAX_READS) : 1;
	endpoint->heard = true;
	connection->streaming = true;
	return endpoint->events->answered(endpoint, !reply.reject, reply.private_data,
					  reply.private_len) ?:
	       (int)((const u8 *)reply.private_data + reply.private_len - frame);
}

int tcp_parse(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	size_t left;
	int taken;

	do {
		const u8 *next = input->buffer + input->start;

		left = input->end - input->start;
		taken = connection->streaming ? take_fpdu(endpoint, next, left) :
						take_reply(endpoint, next, left);
		if (taken < 0)
			return taken;
		input->start += taken;
	} while (taken);

	/* The start of a payload may have gone into place. */
	left = input->end - input->start;
	if (left <= IWARP_MAX_HEADER || input->start > TCP_INPUT_SIZE - 2 * LARGEST_FPDU) {
		memmove(input->buffer, input->buffer + input->start, left);
		input->start = 0;
		input->end = left;
	}
	return 0;
}
