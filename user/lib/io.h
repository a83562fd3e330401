/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads, writes and syncs, for a caller in this folder that waits for them itself. */
#ifndef LIB_IO_H
#define LIB_IO_H

#include "session/session.h"

/*
 * Needs the session's lock, and session_run() afterwards. Gives an operation for each request, or
 * an ERR_PTR() for one that is invalid.
 */
void io_queue_all(struct flashnet_session *session, const struct flashnet_request *requests,
		  size_t count, struct operation **operations);

#endif /* LIB_IO_H */
