/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * For a daemon whose one thread waits nowhere but in its session. Such a session is attended. It
 * sends nothing until the next loop_wait(), so that all that one turn starts leaves in one packet.
 * It reconnects by itself while it has open files, and then waits for its export to come back.
 * Blocking calls must not be used on it.
 */
#ifndef LIB_LOOP_H
#define LIB_LOOP_H

#include <flashnet.h>
#include <stdbool.h>

/* @linger_ms is how long the node should keep the files of a lost connection. */
int loop_attend(struct flashnet_session *session, uint32_t linger_ms);
/* Starts or stops watching a descriptor for input. @number is from 0 to 3. */
int loop_watch(struct flashnet_session *session, unsigned int number, int fd, bool on);
/* Waits for a completion or a descriptor. Returns a bit for each number that has input. */
unsigned int loop_wait(struct flashnet_session *session);
/* Collects one completion, if there is any. Makes no system call. */
bool loop_reap(struct flashnet_session *session, struct flashnet_completion *completion);
/* Whether any request is waiting to be sent, so that another would travel with it. */
bool loop_has_unsent(struct flashnet_session *session);
/* Whether its key is a grant that is limited to a range of bytes. */
bool loop_has_range(struct flashnet_session *session);
/* NULL while there is a connection, or else why there is none. @refused: retrying is of no use. */
const char *loop_outage(struct flashnet_session *session, bool *refused);

#endif /* LIB_LOOP_H */
