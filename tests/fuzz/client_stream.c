// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tcp transport's parser. The input is the size of the pieces in which the stream arrives,
 * and then the stream, whose CRCs are made right. Receiving payloads in place must come to the
 * same as copying them.
 */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fuzz.h"
#include "transport/tcp.h"

#define READ_SIZE	100
#define READS		6

struct outcome {
	int err;
	u32 reads, messages;
	u8 data[READS][READ_SIZE];
};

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

/* Its READs are the same either way: one with data, an empty one, and more with data. */
static void start_connection(struct tcp_connection *connection, const struct iovec *sinks,
			     size_t piece, bool in_place)
{
	struct tcp_layout *layout = &connection->input.layout;

	memset(connection, 0, offsetof(struct tcp_connection, input.message));
	for (size_t i = 0; i < READS; i++)
		connection->reads[connection->reads_posted++] = (struct transfer) {
			.memory.iov = &sinks[i],
			.length = i == 1 ? 0 : READ_SIZE,
			.is_scratch = in_place && i != 1,
		};
	/* As if earlier answers had been cut like this, so that guessing starts at once. */
	for (size_t i = 0; i < ARRAY_SIZE(layout->payloads); i++)
		layout->payloads[i] = 1 + piece % READ_SIZE;
	layout->repeats = U16_MAX;
}

static void receive(const u8 *stream, size_t size, size_t piece, bool in_place,
		    struct outcome *outcome)
{
	static const struct endpoint_events events = { on_answered, on_read_done, on_message };
	static struct tcp_connection connection;
	struct endpoint endpoint = { .events = &events, .state = &connection };
	struct iovec sinks[READS];
	int sockets[2], unread;

	memset(outcome, 0, sizeof(*outcome));
	for (size_t i = 0; i < READS; i++)
		sinks[i] = (struct iovec){ calloc(1, READ_SIZE), READ_SIZE };
	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets));
	start_connection(&connection, sinks, piece, in_place);
	connection.fd = sockets[0];
	for (size_t at = 0; at < size && !outcome->err; at += piece) {
		require(write(sockets[1], stream + at, min(piece, size - at)) > 0);
		do {
			outcome->err = tcp_receive(&endpoint);
			require(!ioctl(sockets[0], FIONREAD, &unread));
		} while (unread && !outcome->err);
	}
	outcome->reads = connection.reads_done;
	outcome->messages = connection.input.messages;
	for (size_t i = 0; i < READS; i++) {
		if (i < outcome->reads)
			memcpy(outcome->data[i], sinks[i].iov_base, READ_SIZE);
		free(sinks[i].iov_base);
	}
	close(sockets[0]);
	close(sockets[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outcome copied, in_place;
	static u8 stream[SZ_4K];

	if (!size-- || size > sizeof(stream))
		return 0;
	repair_crcs(memcpy(stream, data + 1, size), size);
	receive(stream, size, 1 + data[0], false, &copied);
	receive(stream, size, 1 + data[0], true, &in_place);
	require(!memcmp(&copied, &in_place, sizeof(copied)));
	return 0;
}
