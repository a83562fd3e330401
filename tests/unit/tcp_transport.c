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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_cannot_precede_its_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
