// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Frames FPDUs into a batch, which leaves in one system call. */
#include <sys/epoll.h>

#include "payload_crc.h"
#include "tcp.h"

/* A shorter payload is cheaper to copy than to point at. */
#define SMALLEST_RUN	SZ_1K
/* A shorter READ is cheaper to copy than to make a system call for. */
#define SMALLEST_IN_PLACE	SZ_16K

#define READ_FPDU_SIZE	(IWARP_READ_HEADER + IWARP_CRC_SIZE)
#define FPDU_OVERHEAD	(IWARP_UNTAGGED_HEADER + IWARP_MAX_TRAILER)

/* Whether @length bytes fit even if all must be copied, with room for a READ behind them. */
static bool has_room(const struct tcp_output *output, size_t length)
{
	size_t fpdus = length / IWARP_MAX_PAYLOAD + 2;

	return !output->blocked && output->run_count + 2 * fpdus + 2 <= TCP_MAX_RUNS &&
	       output->arena_used + length + fpdus * FPDU_OVERHEAD + 2 * READ_FPDU_SIZE <=
	       TCP_ARENA_SIZE;
}

static void append_run(struct tcp_output *output, void *start, size_t length)
{
	output->bytes_queued += length;
	if (output->run_count > output->runs_sent) {
		struct iovec *last = &output->runs[output->run_count - 1];

		if ((u8 *)last->iov_base + last->iov_len == start) {
			last->iov_len += length;
			return;
		}
	}
	output->runs[output->run_count++] = (struct iovec){ start, length };
}

static u8 *arena_end(struct tcp_output *output)
{
	return output->arena + output->arena_used;
}

/* Queues the @length bytes that have been written at arena_end(), and returns them. */
static u8 *append_arena(struct tcp_output *output, size_t length)
{
	u8 *start = arena_end(output);

	append_run(output, start, length);
	output->arena_used += length;
	return start;
}

void tcp_queue_request(struct tcp_output *output, const struct iwarp_mpa *request)
{
	append_arena(output, iwarp_mpa_encode(arena_end(output), request));
}

int tcp_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_output *output = &connection->output;
	unsigned int slot = connection->reads_posted % TRANSPORT_MAX_READS;
	const struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_READ_REQUEST,
		.last = true,
		.msn = connection->reads_posted + 1,
		.read = {
			.sink_stag = TCP_SINK_STAG,
			.sink_offset = transfer->offset,
			.source_stag = transfer->rkey,
			.source_offset = transfer->offset,
			.length = transfer->length,
		},
	};

	if (transfer->length && !has_room(output, 0))
		return -EAGAIN;
	append_arena(output, iwarp_fpdu_encode(arena_end(output), &segment, NULL, true));
	connection->reads[slot] = *transfer;
	connection->reads[slot].is_scratch &= transfer->length >= SMALLEST_IN_PLACE &&
					      !connection->tls;
	connection->read_ends[slot] = output->bytes_queued;
	connection->reads_posted++;
	return 0;
}

static const void *append_payload(struct tcp_output *output, struct cursor *memory, size_t length)
{
	struct cursor after = *memory;
	struct iovec run = cursor_next(&after, length);

	if (run.iov_len == length && length >= SMALLEST_RUN) {
		append_run(output, run.iov_base, length);
		*memory = after;
		return run.iov_base;
	}
	cursor_gather(memory, arena_end(output), length);
	return append_arena(output, length);
}

int tcp_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_output *output = &connection->output;
	struct cursor memory = transfer->memory;
	struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_WRITE,
		.stag = transfer->rkey,
		.offset = transfer->offset,
	};

	if (!has_room(output, transfer->length))
		return -EAGAIN;
	for (size_t left = transfer->length; left;) {
		/* FPDUs end between blocks, so that the node has none to piece together. */
		size_t length = min_t(size_t, left, IWARP_MAX_PAYLOAD - segment.offset % SZ_4K);
		size_t size;
		u32 crc;

		left -= length;
		segment.payload_len = length;
		segment.last = !left;
		size = iwarp_header_encode(arena_end(output), &segment);
		crc = crc32c(IWARP_CRC_SEED, append_arena(output, size), size);
		crc = payload_crc(crc, append_payload(output, &memory, length), length);
		append_arena(output, iwarp_trailer_encode(arena_end(output), length, true, crc));
		segment.offset += length;
	}
	return 0;
}

int tcp_send(struct endpoint *endpoint, const void *message, size_t length)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_output *output = &connection->output;
	const struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_SEND,
		.last = true,
		.payload_len = length,
		.msn = output->sends + 1,
	};

	if (!has_room(output, length))
		return -EAGAIN;
	output->sends++;
	append_arena(output, iwarp_fpdu_encode(arena_end(output), &segment, message, true));
	return 0;
}

static void consume(struct tcp_output *output, size_t sent)
{
	output->bytes_sent += sent;
	while (sent) {
		struct iovec *run = &output->runs[output->runs_sent];
		size_t length = min(sent, run->iov_len);

		run->iov_base = (u8 *)run->iov_base + length;
		run->iov_len -= length;
		output->runs_sent += !run->iov_len;
		sent -= length;
	}
	if (output->runs_sent == output->run_count) {
		output->run_count = 0;
		output->runs_sent = 0;
		output->arena_used = 0;
	}
}

/* Returns how many bytes the socket has taken, or an error. */
static ssize_t send_plain(struct tcp_connection *connection, const struct msghdr *batch)
{
	ssize_t sent;

	if (!connection->output.blocked)
		tcp_consider_loan(connection);
	/* A READ that has joined a loan is in the arena, which cannot be lent. */
	if (connection->loans.lent_runs == connection->output.run_count)
		sent = tcp_send_lent(connection, batch);
	else
		sent = sendmsg(connection->fd, batch, MSG_NOSIGNAL);
	return sent >= 0 ? sent : errno == EAGAIN ? 0 : fail_with(errno);
}

int tcp_flush(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_output *output = &connection->output;
	const struct msghdr batch = {
		.msg_iov = &output->runs[output->runs_sent],
		.msg_iovlen = output->run_count - output->runs_sent,
	};
	ssize_t sent;

	if (!batch.msg_iovlen && !output->blocked)
		return 0;
	sent = connection->tls ? tcp_tls_send(connection, &batch) : send_plain(connection, &batch);
	if (sent < 0)
		return (int)sent;
	if (sent) {
		consume(output, sent);
		/* Room in a socket that was full means that the node has been reading. */
		endpoint->heard |= output->blocked;
	}

	if (output->blocked == (connection->tls ? tcp_tls_is_blocked(connection->tls) :
						  !!output->run_count))
		return 0;
	output->blocked = !output->blocked;
	return endpoint_watch(endpoint, EPOLL_CTL_MOD, connection->fd,
			      output->blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

/* Tells the node why we close, unless the Terminate might land inside a half-sent FPDU. */
void tcp_terminate(struct tcp_connection *connection, u16 code, const void *header)
{
	u8 fpdu[IWARP_MAX_TERMINATE_FPDU];
	struct iovec run = { fpdu, iwarp_terminate_encode(fpdu, code, header, true) };
	const struct msghdr message = { .msg_iov = &run, .msg_iovlen = 1 };

	if (connection->output.blocked)
		return;
	if (connection->tls)
		tcp_tls_send(connection, &message);
	else
		sendmsg(connection->fd, &message, MSG_NOSIGNAL);
}
