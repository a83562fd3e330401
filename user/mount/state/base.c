// SPDX-License-Identifier: GPL-2.0-only
/* The daemon's clock and timer, and its way of starting operations. */
#include <sys/timerfd.h>

#include "base.h"

struct daemon_state state;

void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	state.now = (u64)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void tick_within(unsigned int ms)
{
	const struct itimerspec setting = { .it_value = { ms / 1000, ms % 1000 * 1000000L + 1 } };

	if (state.timer_at && state.timer_at <= state.now + ms)
		return;
	timerfd_settime(state.timer_fd, 0, &setting, NULL);
	state.timer_at = state.now + ms;
}

int task_await(struct task *task, struct name_op *op)
{
	return name_op_post(op, task);
}

int task_submit(struct task *task, struct flashnet_request request)
{
	request.context = task;
	return min(flashnet_submit(state.session, &request, 1), 0);
}

/* A program knows nothing of connections and keys, and takes their errors for something else. */
int errno_for_programs(int err)
{
	switch (-err) {
	case ECANCELED:
	case ECONNREFUSED:
	case ECONNRESET:
	case EKEYEXPIRED:
	case EKEYREJECTED:
	case ENOLCK:
	case ENOTCONN:
	case EPROTO:
	case EPROTONOSUPPORT:
	case ETIMEDOUT:
		return EIO;
	default:
		return -err;
	}
}
