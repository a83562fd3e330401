// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Takes bytes from the socket for the parser. The payloads of a long READ go straight to their
 * place. A single call receives several, on the guess that the node cuts this answer into FPDUs as
 * it did the last. After a wrong guess, the bytes are gathered and parsed like any others.
 */
#include "tcp.h"

#define RECEIVES_AT_ONCE	8
#define MAX_GUESSES		16
/* Between two payloads: a trailer and a header. */
#define LARGEST_GAP		(IWARP_MAX_TRAILER + IWARP_TAGGED_HEADER)

/* Each wrong guess costs two copies, and doubles the run of repeats that the next one needs. */
#define FIRST_PATIENCE		4U
#define MAX_DOUBLINGS		6U

/* Pairs of a payload and the gap after it. The first payload is known, and may be empty. */
struct plan {
	struct iovec parts[2 * (1 + MAX_GUESSES)];
	u8 gaps[1 + MAX_GUESSES][LARGEST_GAP];
	unsigned int count;
	size_t length;
};

static void add_pair(struct plan *plan, struct iovec payload, size_t gap)
{
	plan->parts[plan->count] = payload;
	plan->parts[plan->count + 1] = (struct iovec){ plan->gaps[plan->count / 2], gap };
	plan->count += 2;
	plan->length += payload.iov_len + gap;
}

static size_t gap_after(size_t payload_length)
{
	return iwarp_trailer_size(payload_length) + IWARP_TAGGED_HEADER;
}

/* Guesses stay within one READ, since the next may have the same memory. */
static void add_guesses(struct plan *plan, const struct tcp_input *input,
			const struct transfer *read)
{
	size_t known = input->payload ? input->segment.payload_len : 0;
	size_t left = read->length - known;
	const struct tcp_layout *layout = &input->layout;
	size_t index = layout->next + !!input->payload;
	struct cursor memory = read->memory;

	if (layout->repeats < FIRST_PATIENCE << layout->wrong_guesses)
		return;
	cursor_advance(&memory, known);
	while (left && plan->count < ARRAY_SIZE(plan->parts) &&
	       index < ARRAY_SIZE(layout->payloads) && layout->payloads[index]) {
		size_t length = min_t(size_t, left, layout->payloads[index]);
		struct iovec run = cursor_next(&memory, length);
		size_t guessed = plan->length - plan->parts[0].iov_len + length + gap_after(length);

		/* It must all fit in the buffer, and so is also still cached when it is summed. */
		if (run.iov_len < length || guessed > TCP_INPUT_SIZE - input->end)
			return;
		add_pair(plan, run, gap_after(length));
		left -= length;
		index++;
	}
}

static void append(struct tcp_input *input, const void *bytes, size_t length)
{
	memcpy(input->buffer + input->end, bytes, length);
	input->end += length;
}

static bool ends_in_header_for(const struct tcp_input *input, const struct iovec *payload)
{
	const u8 *header = input->buffer + input->end - IWARP_TAGGED_HEADER;

	/* MPA's length field does not count itself. */
	return iwarp_header_size(header) == IWARP_TAGGED_HEADER &&
	       get_unaligned_be16(header) + sizeof(u16) == IWARP_TAGGED_HEADER + payload->iov_len;
}

/* The @length bytes from @part on are not what they were taken for. */
static int take_misplaced(struct endpoint *endpoint, const struct iovec *part, size_t length)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	struct cursor misplaced = { .iov = part };

	cursor_gather(&misplaced, input->buffer + input->end, length);
	input->end += length;
	input->layout.repeats = 0;
	input->layout.wrong_guesses = min(input->layout.wrong_guesses + 1, MAX_DOUBLINGS);
	return tcp_parse(endpoint);
}

static int take_planned(struct endpoint *endpoint, const struct plan *plan, size_t length)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;

	for (const struct iovec *pair = plan->parts;; pair += 2) {
		size_t payload = min(length, pair[0].iov_len);
		size_t gap = min(length - payload, pair[1].iov_len);
		int err;

		if (payload)
			tcp_payload_arrived(input, payload);
		append(input, pair[1].iov_base, gap);
		length -= payload + gap;
		/* Look first: after a wrong guess, the parser might write over what follows. */
		if (length && !ends_in_header_for(input, &pair[2]))
			return take_misplaced(endpoint, &pair[2], length);
		err = tcp_parse(endpoint);
		if (err || !length)
			return err;
		if (input->payload != pair[2].iov_base)
			return take_misplaced(endpoint, &pair[2], length);
	}
}

static int fail_to_receive(ssize_t result)
{
	if (!result)
		return fail(-ECONNRESET, "the node closed the connection");
	return errno == EAGAIN ? 0 : fail_with(errno);
}

/* Returns 1 if it has got all that it had room for. */
static int receive_in_place(struct endpoint *endpoint, const struct transfer *read)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	size_t framing = IWARP_TAGGED_HEADER;
	struct iovec rest = {};
	struct plan plan;
	struct msghdr message = { .msg_iov = plan.parts };
	ssize_t length;

	if (input->payload) {
		rest.iov_base = input->payload + input->payload_received;
		rest.iov_len = input->segment.payload_len - input->payload_received;
		framing += gap_after(input->segment.payload_len);
	}
	plan.count = 0;
	plan.length = 0;
	add_pair(&plan, rest, framing - (input->end - input->start));
	add_guesses(&plan, input, read);
	message.msg_iovlen = plan.count;
	length = recvmsg(connection->fd, &message, 0);
	if (length <= 0)
		return fail_to_receive(length);
	return take_planned(endpoint, &plan, length) ?: length == plan.length;
}

/* Leaves nothing behind that could be decrypted, since only the socket wakes the caller. */
static int receive_encrypted(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_input *input = &connection->input;
	int more = tcp_tls_fill(connection), result = more;

	while (result >= 0) {
		result = tcp_tls_read(connection->tls, input->buffer + input->end,
				      TCP_INPUT_SIZE - input->end);
		if (result <= 0)
			break;
		input->end += result;
		result = tcp_parse(endpoint);
	}
	return result ?: more;
}

static int receive_once(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	const struct transfer *read = tcp_oldest_read(connection);
	struct tcp_input *input = &connection->input;
	ssize_t length;

	if (connection->tls)
		return receive_encrypted(endpoint);
	if (read && read->is_scratch &&
	    (input->payload || input->end - input->start < IWARP_TAGGED_HEADER))
		return receive_in_place(endpoint, read);
	length = recv(connection->fd, input->buffer + input->end, TCP_INPUT_SIZE - input->end, 0);
	if (length <= 0)
		return fail_to_receive(length);
	input->end += length;
	return tcp_parse(endpoint);
}

/* Receives a bounded amount, so that a node that never stops sending cannot hold the caller. */
int tcp_receive(struct endpoint *endpoint)
{
	int result = 1;

	for (int i = 0; i < RECEIVES_AT_ONCE && result > 0; i++)
		result = receive_once(endpoint);
	return min(result, 0);
}
