// SPDX-License-Identifier: GPL-2.0-only
/* The library's tcp transport, with this program as the node. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/tcp.h"

#undef fail
#include <cmocka.h>

static void ignore_read(struct endpoint *endpoint)
{
}

/* Queues a WRITE and the empty READ that proves it, and returns what the answer to that does. */
static int answer_a_write(bool flushed)
{
	static const struct endpoint_events events = { .read_done = ignore_read };
	static const struct iwarp_segment answer = {
		.opcode = IWARP_RDMAP_READ_RESPONSE,
		.last = true,
	};
	static u8 data[SZ_4K];
	const struct iovec buffer = { data, sizeof(data) };
	const struct transfer transfer = { .memory.iov = &buffer, .length = sizeof(data) };
	const struct transfer fence = {};
	struct tcp_connection *connection = calloc(1, sizeof(*connection));
	struct endpoint endpoint = { .events = &events, .state = connection };
	u8 fpdu[IWARP_UNTAGGED_HEADER + IWARP_MAX_TRAILER];
	size_t size = iwarp_fpdu_encode(fpdu, &answer, NULL, true);
	int sockets[2], err;

	if (!connection || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets))
		abort();
	connection->fd = sockets[0];
	connection->streaming = true;
	assert_int_equal(tcp_write(&endpoint, &transfer), 0);
	assert_int_equal(tcp_read(&endpoint, &fence), 0);
	if (flushed)
		assert_int_equal(tcp_flush(&endpoint), 0);
	assert_int_equal(write(sockets[1], fpdu, size), size);
	err = tcp_receive(&endpoint);

	close(sockets[0]);
	close(sockets[1]);
	free(connection);
	return err;
}

static void an_answer_cannot_precede_its_request(void **state)
{
	assert_int_equal(answer_a_write(true), 0);
	assert_int_equal(answer_a_write(false), -EPROTO);
}

/* Answers long scratch READs, in pieces of any size. Returns the first error. */
static int answer_long_reads(unsigned int count, bool damaged)
{
	static const struct endpoint_events events = { .read_done = ignore_read };
	static u8 sent[3 * SZ_32K], sink[sizeof(sent)], stream[sizeof(sent) + SZ_1K];
	const struct iovec buffer = { sink, sizeof(sink) };
	const struct transfer transfer = {
		.memory.iov = &buffer, .length = sizeof(sink), .is_scratch = true,
	};
	struct tcp_connection *connection = calloc(1, sizeof(*connection));
	struct endpoint endpoint = { .events = &events, .state = connection };
	int sockets[2], err = 0;

	if (!connection || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets))
		abort();
	connection->fd = sockets[0];
	connection->streaming = true;
	for (unsigned int done = 1; done <= count && !err; done++) {
		struct iwarp_segment part = { .opcode = IWARP_RDMAP_READ_RESPONSE, .stag = TCP_SINK_STAG };
		size_t size = 0, piece;

		assert_int_equal(tcp_read(&endpoint, &transfer) ?: tcp_flush(&endpoint), 0);
		assert_true(read(sockets[1], stream, sizeof(stream)) > 0);
		for (size_t i = 0; i < sizeof(sent); i += 61)
			sent[i] = random();
		for (; !part.last; part.offset += part.payload_len) {
			part.payload_len = min_t(size_t, sizeof(sent) - part.offset,
						 SZ_16K + random() % SZ_32K);
			part.last = part.offset + part.payload_len == sizeof(sent);
			size += iwarp_fpdu_encode(stream + size, &part, sent + part.offset, true);
		}
		stream[SZ_4K] ^= damaged;
		for (size_t at = 0; at < size && !err; at += piece) {
			piece = min_t(size_t, size - at, 1 + random() % (random() % 2 ? 40 : SZ_64K));
			assert_int_equal(write(sockets[1], stream + at, piece), piece);
			err = tcp_receive(&endpoint);
		}
		assert_int_equal(connection->reads_done, done - damaged);
		assert_true(damaged || !memcmp(sent, sink, sizeof(sent)));
	}
	close(sockets[0]);
	close(sockets[1]);
	free(connection);
	return err;
}

static void long_payloads_are_received_in_place_and_checked(void **state)
{
	const char *given_seed = getenv("SEED");
	unsigned int seed = given_seed ? strtoul(given_seed, NULL, 10) : getpid();

	print_message("seed %u\n", seed);
	srandom(seed);
	assert_int_equal(answer_long_reads(3000, false), 0);
	assert_int_equal(answer_long_reads(1, true), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_cannot_precede_its_request),
		cmocka_unit_test(long_payloads_are_received_in_place_and_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
