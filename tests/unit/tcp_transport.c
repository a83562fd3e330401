// SPDX-License-Identifier: GPL-2.0-only
/* The library's tcp transport, with this program as the node. */
#include <linux/capability.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Included, so that its loop is tested also on a CPU where the library would not choose it. */
#include "transport/payload_crc.c" /* NOLINT(bugprone-suspicious-include) */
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
	assert_int_equal(answer_long_reads(3000, false), 0);
	assert_int_equal(answer_long_reads(1, true), -EPROTO);
}

static void payloads_have_the_usual_crc(void **state)
{
	static u8 data[SZ_64K + 8];

#ifdef __x86_64__
	sums_blocks = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul");
#endif
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = random();
	for (int i = 0; i < 2000; i++) {
		size_t length = i % 2 ? random() % SZ_64K : random() % 17 * SZ_4K;
		const u8 *start = data + random() % 8;
		u32 seed = random();

		assert_int_equal(payload_crc(seed, start, length), crc32c(seed, start, length));
	}
}

/* A connection over loopback, and the node's end of it. */
struct pair {
	struct endpoint endpoint;
	struct tcp_connection *connection;
	int node;
	u32 sends;
	char events[8];		/* the latest: 'r' for a READ, or a message's first byte */
};

static void note(struct endpoint *endpoint, char event)
{
	struct pair *pair = endpoint->owner;

	pair->events[strlen(pair->events) % (sizeof(pair->events) - 1)] = event;
}

static void note_read(struct endpoint *endpoint)
{
	note(endpoint, 'r');
}

static int note_message(struct endpoint *endpoint, const void *data, size_t length)
{
	note(endpoint, *(const char *)data);
	return 0;
}

/* The node's window is small, so most of what it does not read stays in the client's socket. */
static int connect_pair(void **state)
{
	static const struct endpoint_events events = { NULL, note_read, note_message };
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), small = SZ_16K, segment = SZ_1K, large = SZ_1M;
	struct pair *pair = calloc(1, sizeof(*pair));
	socklen_t size = sizeof(address);
	u8 request[IWARP_MPA_MAX_FRAME];

	if (!pair || setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof(small)) ||
	    setsockopt(listener, IPPROTO_TCP, TCP_MAXSEG, &segment, sizeof(segment)) ||
	    bind(listener, &address, size) || listen(listener, 1) ||
	    getsockname(listener, &address, &size))
		abort();
	pair->endpoint = (struct endpoint){
		.events = &events, .owner = pair, .epoll_fd = epoll_create1(0),
	};
	if (tcp_transport.connect(&pair->endpoint, (struct sockaddr *)&address, size, "", 0))
		abort();
	pair->connection = pair->endpoint.state;
	pair->node = accept(listener, NULL, NULL);
	if (setsockopt(pair->connection->fd, SOL_SOCKET, SO_SNDBUF, &large, sizeof(large)) ||
	    tcp_flush(&pair->endpoint) || read(pair->node, request, sizeof(request)) <= 0)
		abort();
	pair->connection->streaming = true;
	close(listener);
	*state = pair;
	return 0;
}

static int close_pair(void **state)
{
	struct pair *pair = *state;

	tcp_transport.close(&pair->endpoint);
	close(pair->endpoint.epoll_fd);
	close(pair->node);
	free(pair);
	return 0;
}

/* The same over a local socket, where what is written has arrived. */
static int connect_local_pair(void **state)
{
	int err = connect_pair(state), sockets[2];
	struct pair *pair = *state;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets))
		abort();
	close(pair->connection->fd);
	close(pair->node);
	pair->connection->fd = sockets[0];
	pair->node = sockets[1];
	return err;
}

static size_t encode_message(struct pair *pair, u8 *fpdu, char text)
{
	const struct iwarp_segment send = {
		.opcode = IWARP_RDMAP_SEND, .last = true, .payload_len = 1, .msn = ++pair->sends,
	};

	return iwarp_fpdu_encode(fpdu, &send, &text, true);
}

#define LONG_READ	(3 * SZ_32K)

/* How the node answers a READ. */
struct answer {
	size_t length;
	size_t payloads[2];	/* the FPDUs have these lengths in turn */
	size_t message_at;	/* a message comes before the FPDU of this number, from 1 */
	size_t largest_piece;	/* that arrives at once; 0 for all in one */
	bool damaged;
};

static size_t encode_answer(struct pair *pair, const struct answer *answer, const u8 *data,
			    u8 *stream)
{
	struct iwarp_segment part = { .opcode = IWARP_RDMAP_READ_RESPONSE, .stag = TCP_SINK_STAG };
	size_t size = 0;

	for (size_t i = 0; !part.last; i++, part.offset += part.payload_len) {
		if (i + 1 == answer->message_at)
			size += encode_message(pair, stream + size, 'm');
		part.payload_len = min_t(size_t, answer->length - part.offset,
					 answer->payloads[i % 2]);
		part.last = part.offset + part.payload_len == answer->length;
		size += iwarp_fpdu_encode(stream + size, &part, data + part.offset, true);
	}
	stream[size - IWARP_MAX_TRAILER - 1] ^= answer->damaged;
	return size;
}

/* Returns how often it had to call tcp_receive(), or an error. */
static int read_long(struct pair *pair, const struct answer *answer)
{
	static u8 data[LONG_READ], stream[2 * LONG_READ];
	const struct iovec sink = { malloc(answer->length), answer->length };
	const struct transfer transfer = {
		.memory.iov = &sink, .length = answer->length, .is_scratch = true,
	};
	int err = 0, calls = 0, unread;
	size_t size, piece;

	memset(pair->events, 0, sizeof(pair->events));
	assert_int_equal(tcp_read(&pair->endpoint, &transfer) ?: tcp_flush(&pair->endpoint), 0);
	assert_true(read(pair->node, stream, sizeof(stream)) > 0);
	for (size_t i = random() % 13; i < sizeof(data); i += 13)
		data[i] = random();
	size = encode_answer(pair, answer, data, stream);
	for (size_t at = 0; at < size && !err; at += piece) {
		piece = answer->largest_piece ? 1 + random() % answer->largest_piece : size;
		piece = min(piece, size - at);
		assert_int_equal(write(pair->node, stream + at, piece), piece);
		do {
			err = tcp_receive(&pair->endpoint);
			calls++;
		} while (!err && !ioctl(pair->connection->fd, FIONREAD, &unread) && unread);
	}
	assert_string_equal(pair->events, err ? "" : answer->message_at ? "mr" : "r");
	assert_true(err || !memcmp(data, sink.iov_base, answer->length));
	assert_int_equal(pair->connection->input.messages, pair->sends);
	free(sink.iov_base);
	return err ?: calls;
}

static void fpdus_that_repeat_are_received_together_and_checked(void **state)
{
	struct answer answer = { .length = LONG_READ, .payloads = { 5001, 1000 } };
	struct pair *pair = *state;

	assert_true(read_long(pair, &answer) > 3);
	read_long(pair, &answer);
	assert_int_equal(read_long(pair, &answer), 1);
	answer.length -= 12345;
	assert_int_equal(read_long(pair, &answer), 1);
	assert_int_equal(pair->connection->input.layout.wrong_guesses, 0);
	answer.damaged = true;
	assert_int_equal(read_long(pair, &answer), -EPROTO);
}

static void wrong_guesses_lose_nothing(void **state)
{
	struct answer answer = { .payloads = { SZ_4K, SZ_4K } };
	struct pair *pair = *state;
	struct tcp_layout *layout = &pair->connection->input.layout;
	unsigned int wrong_guesses = 0;

	for (int i = 0; i < 3000; i++) {
		if (random() % 4 == 0)
			answer.payloads[random() % 2] = 1 + random() % (random() % 2 ? 40 : 65521);
		answer.payloads[0] = max_t(size_t, answer.payloads[0], 100);
		answer.length = LONG_READ - (random() % 2 ? 0 : random() % SZ_16K);
		answer.message_at = random() % 4 ? 0 : 1 + random() % 2;
		answer.largest_piece = random() % 2 ? 0 : SZ_1K << random() % 7;
		layout->repeats = U16_MAX;
		layout->wrong_guesses = 0;
		assert_true(read_long(pair, &answer) > 0);
		wrong_guesses += layout->wrong_guesses;
	}
	assert_true(wrong_guesses > 100);
}

static u8 written[SZ_128K + SZ_4K];

static void write_long(struct pair *pair)
{
	const struct iovec source = { written, sizeof(written) };
	const struct transfer transfer = { .memory.iov = &source, .length = sizeof(written) };
	const struct transfer fence = {};

	if (!pair->connection->loans.allowed)
		skip();
	for (size_t i = 0; i < sizeof(written); i++)
		written[i] = random();
	assert_int_equal(tcp_write(&pair->endpoint, &transfer), 0);
	assert_int_equal(tcp_read(&pair->endpoint, &fence) ?: tcp_flush(&pair->endpoint), 0);
	assert_false(pair->connection->output.blocked);
}

/* The node takes the WRITE, up to the READ behind it, and checks every FPDU. */
static void expect_written(struct pair *pair)
{
	struct iwarp_segment segment = {};
	static u8 fpdu[SZ_64K];

	while (!segment.last) {
		size_t size = IWARP_TAGGED_HEADER;
		u8 *payload = fpdu + size;
		u32 crc;

		assert_int_equal(recv(pair->node, fpdu, size, MSG_WAITALL), size);
		assert_int_equal(iwarp_header_decode(fpdu, &segment), 0);
		size = segment.payload_len + iwarp_trailer_size(segment.payload_len);
		assert_int_equal(recv(pair->node, payload, size, MSG_WAITALL), size);
		size = segment.payload_len;
		assert_memory_equal(payload, written + segment.offset, size);
		crc = crc32c(IWARP_CRC_SEED, fpdu, IWARP_TAGGED_HEADER + size);
		assert_true(iwarp_trailer_check(payload + size, size, crc));
	}
	assert_int_equal(recv(pair->node, fpdu, IWARP_READ_FPDU, MSG_WAITALL), IWARP_READ_FPDU);
}

static void await_event(struct pair *pair)
{
	struct pollfd ready = { pair->endpoint.epoll_fd, POLLIN };

	assert_int_equal(poll(&ready, 1, 10000), 1);
	assert_int_equal(tcp_transport.progress(&pair->endpoint), 0);
}

/* Sends the answer to an empty READ, between two messages. */
static void answer_fence(struct pair *pair)
{
	const struct iwarp_segment answer = { .opcode = IWARP_RDMAP_READ_RESPONSE, .last = true };
	u8 stream[256];
	size_t size = encode_message(pair, stream, 'a');

	size += iwarp_fpdu_encode(stream + size, &answer, NULL, true);
	size += encode_message(pair, stream + size, 'b');
	assert_int_equal(write(pair->node, stream, size), size);
	await_event(pair);
}

static void lent_memory_is_kept_until_the_kernel_has_done(void **state)
{
	struct pair *pair = *state;
	u8 message[SZ_1K] = {};

	write_long(pair);
	answer_fence(pair);
	assert_string_equal(pair->events, "a");
	/* This overwrites the arena, where the WRITE's headers were made. */
	assert_int_equal(tcp_send(&pair->endpoint, message, sizeof(message)), 0);
	expect_written(pair);
	await_event(pair);
	assert_string_equal(pair->events, "arb");
	/* Loopback copies. */
	assert_false(pair->connection->loans.allowed);
}

static void closing_takes_lent_memory_back(void **state)
{
	struct pair *pair = *state;

	write_long(pair);
	answer_fence(pair);
	assert_int_not_equal(pair->connection->loans.sends_out, 0);
	tcp_recall_loans(pair->connection);
	assert_int_equal(pair->connection->loans.sends_out, 0);
}

static void memory_that_cannot_be_locked_is_copied(void **state)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct rights[2] = {};
	struct pair *pair = *state;
	const struct rlimit none = {};

	assert_int_equal(syscall(SYS_capset, &self, rights), 0);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &none), 0);
	write_long(pair);
	assert_int_equal(pair->connection->loans.sends_out, 0);
	answer_fence(pair);
	assert_string_equal(pair->events, "arb");
	expect_written(pair);
}

#define local_test(name) cmocka_unit_test_setup_teardown(name, connect_local_pair, close_pair)
#define loopback_test(name) cmocka_unit_test_setup_teardown(name, connect_pair, close_pair)

int main(void)
{
	const char *given_seed = getenv("SEED");
	unsigned int seed = given_seed ? strtoul(given_seed, NULL, 10) : getpid();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_cannot_precede_its_request),
		cmocka_unit_test(long_payloads_are_received_in_place_and_checked),
		cmocka_unit_test(payloads_have_the_usual_crc),
		local_test(fpdus_that_repeat_are_received_together_and_checked),
		local_test(wrong_guesses_lose_nothing),
		loopback_test(lent_memory_is_kept_until_the_kernel_has_done),
		loopback_test(closing_takes_lent_memory_back),
		/* Last, since it gives up its rights for good. */
		loopback_test(memory_that_cannot_be_locked_is_copied),
	};

	print_message("seed %u\n", seed);
	srandom(seed);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
