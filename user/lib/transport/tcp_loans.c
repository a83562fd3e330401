// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sends batches of long WRITEs without a copy. Such a batch is a loan: the kernel reads its memory
 * until it says, on the socket's error queue, that it has done with each of the loan's sends.
 */
#include <netinet/in.h>
#include <time.h>
#include <linux/errqueue.h>

#include "tcp.h"

/* Pinning pages, and hearing of their return, costs more than copying less than this. */
#define SMALLEST_LOAN		SZ_128K
#define SMALLEST_AVERAGE_RUN	SZ_16K

/* Linux drops a packet after 3 s without a neighbour, and resets a device that hangs for 5 s. */
#define RECALL_MS		10000

void tcp_allow_loans(struct tcp_connection *connection)
{
	socklen_t size = sizeof(int);
	int on = 1, is_on = 0;

	/* Some sandboxes accept options that they lack. They would never report a return. */
	if (!setsockopt(connection->fd, SOL_SOCKET, SO_ZEROCOPY, &on, size))
		getsockopt(connection->fd, SOL_SOCKET, SO_ZEROCOPY, &is_on, &size);
	connection->loans.allowed = is_on;
}

static struct tcp_loan *loan_at(struct tcp_loans *loans, u32 number)
{
	return &loans->ring[number % TCP_MAX_LOANS];
}

static bool is_in_arena(const struct tcp_output *output, const struct iovec *run)
{
	return (uintptr_t)run->iov_base - (uintptr_t)output->arena < TCP_ARENA_SIZE;
}

void tcp_consider_loan(struct tcp_connection *connection)
{
	struct tcp_output *output = &connection->output;
	struct tcp_loans *loans = &connection->loans;
	size_t length = output->bytes_queued - output->bytes_sent;
	struct tcp_loan *loan;

	loans->lent_runs = 0;
	if (length < SMALLEST_LOAN || !loans->allowed ||
	    length < output->run_count * SMALLEST_AVERAGE_RUN ||
	    output->arena_used > sizeof(loan->framing))
		return;
	while (loans->oldest != loans->made && !loan_at(loans, loans->oldest)->sends_out)
		loans->oldest++;
	if (loans->made - loans->oldest == TCP_MAX_LOANS)
		return;

	loan = loan_at(loans, loans->made++);
	/* READs at the head of the batch need not wait for it. */
	loan->start = output->bytes_sent +
		      (is_in_arena(output, output->runs) ? output->runs->iov_len : 0);
	loan->first_send = loans->sends;
	loan->sends = 0;
	/* The next batch will overwrite the arena. */
	memcpy(loan->framing, output->arena, output->arena_used);
	for (struct iovec *run = output->runs; run < output->runs + output->run_count; run++)
		if (is_in_arena(output, run))
			run->iov_base = loan->framing + ((u8 *)run->iov_base - output->arena);
	loans->lent_runs = output->run_count;
}

ssize_t tcp_send_lent(struct tcp_connection *connection, const struct msghdr *batch)
{
	struct tcp_loans *loans = &connection->loans;
	struct tcp_loan *loan = loan_at(loans, loans->made - 1);
	ssize_t sent = sendmsg(connection->fd, batch, MSG_NOSIGNAL | MSG_ZEROCOPY);

	if (sent > 0) {
		loan->sends++;
		loan->sends_out++;
		loans->sends++;
		loans->sends_out++;
	} else if (errno == ENOBUFS || errno == ENOMEM || errno == EFAULT) {
		/* The user may lock no more memory, or this memory cannot be pinned. */
		loans->lent_runs = 0;
		return sendmsg(connection->fd, batch, MSG_NOSIGNAL);
	}
	return sent;
}

/* The kernel numbers the sends, and reports ranges of them in any order. */
static void take_back(struct tcp_loans *loans, u32 first, u32 last)
{
	for (u32 number = loans->oldest; number != loans->made; number++) {
		struct tcp_loan *loan = loan_at(loans, number);
		s32 from = max_t(s32, first - loan->first_send, 0);
		s32 to = min_t(s32, last + 1 - loan->first_send, loan->sends);

		if (from < to) {
			loan->sends_out -= to - from;
			loans->sends_out -= to - from;
		}
	}
}

void tcp_collect_loans(struct tcp_connection *connection)
{
	struct tcp_loans *loans = &connection->loans;

	while (loans->sends_out) {
		struct sock_extended_err report;
		union {
			struct cmsghdr header;
			u8 room[CMSG_SPACE(sizeof(report) + sizeof(struct sockaddr_in6))];
		} control;
		struct msghdr message = {
			.msg_control = &control,
			.msg_controllen = sizeof(control),
		};

		if (recvmsg(connection->fd, &message, MSG_ERRQUEUE) < 0 || !CMSG_FIRSTHDR(&message))
			return;
		memcpy(&report, CMSG_DATA(&control.header), sizeof(report));
		if (report.ee_origin != SO_EE_ORIGIN_ZEROCOPY)
			continue;
		take_back(loans, report.ee_info, report.ee_data);
		/* On this route, as on loopback, the kernel copies after all, and at more cost. */
		if (report.ee_code & SO_EE_CODE_ZEROCOPY_COPIED)
			loans->allowed = false;
	}
}

bool tcp_is_lent_before(struct tcp_loans *loans, u64 position)
{
	for (u32 number = loans->oldest; number != loans->made; number++)
		if (loan_at(loans, number)->sends_out)
			return loan_at(loans, number)->start < position;
	return false;
}

void tcp_recall_loans(struct tcp_connection *connection)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	const struct timespec millisecond = { .tv_nsec = 1000000 };

	tcp_collect_loans(connection);
	if (!connection->loans.sends_out)
		return;
	/* Unlike close(), this drops what TCP has queued, and leaves us the error queue. */
	if (connect(connection->fd, &nowhere, sizeof(nowhere)))
		shutdown(connection->fd, SHUT_RDWR);
	/* Packets may be on their way to the device. poll() would only report the hang-up. */
	for (int waited = 0; waited < RECALL_MS; waited++) {
		tcp_collect_loans(connection);
		if (!connection->loans.sends_out)
			return;
		nanosleep(&millisecond, NULL);
	}
}
