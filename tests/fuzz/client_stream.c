// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tcp transport's parser. The input is the size of the pieces in which the stream arrives,
 * and then the stream, whose CRCs are made right.
 */
#include <unistd.h>

#include "fuzz.h"
#include "transport/tcp.h"

#define READ_SIZE	100

static int on_answered(struct endpoint *endpoint, bool accepted, const void *data, size_t length)
{
	require(length <= 512);
	return 0;
}

static void on_read_done(struct endpoint *endpoint)
{
	const struct tcp_connection *connection = endpoint->state;

	require(connection->reads_done <= connection->reads_posted);
}

static int on_message(struct endpoint *endpoint, const void *data, size_t length)
{
	require(length <= FLASHNET_MAX_REPLY);
	return 0;
}

static void repair_crcs(u8 *stream, size_t size)
{
	struct iwarp_segment segment;
	struct iwarp_mpa reply;
	size_t at;

	if (iwarp_mpa_decode(stream, size, true, &reply))
		return;
	at = (const u8 *)reply.private_data + reply.private_len - stream;
	while (size - at >= IWARP_HEADER_PREFIX) {
		size_t covered = iwarp_header_size(stream + at);

		if (!covered || covered > size - at)
			return;
		iwarp_header_decode(stream + at, &segment);
		covered += segment.payload_len;
		if (covered + iwarp_trailer_size(segment.payload_len) > size - at)
			return;
		at += covered + iwarp_trailer_encode(stream + at + covered, segment.payload_len, true,
						     crc32c(IWARP_CRC_SEED, stream + at, covered));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct endpoint_events events = { on_answered, on_read_done, on_message };
	static struct tcp_connection connection;
	static u8 stream[SZ_4K], sink[READ_SIZE];
	const struct iovec buffer = { sink, sizeof(sink) };
	struct endpoint endpoint = { .events = &events, .state = &connection };
	int sockets[2];
	size_t piece;

	if (!size-- || size > sizeof(stream))
		return 0;
	piece = 1 + data[0];
	repair_crcs(memcpy(stream, data + 1, size), size);

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets));
	memset(&connection, 0, offsetof(struct tcp_connection, input.message));
	connection.fd = sockets[0];
	connection.reads[connection.reads_posted++] = (struct transfer) {
		.memory.iov = &buffer,
		.length = sizeof(sink),
	};
	connection.reads_posted++;
	for (size_t at = 0; at < size; at += piece) {
		require(write(sockets[1], stream + at, min(piece, size - at)) > 0);
		if (tcp_receive(&endpoint))
			break;
	}
	close(sockets[0]);
	close(sockets[1]);
	return 0;
}
