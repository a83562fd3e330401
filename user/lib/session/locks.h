/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Keeps a file's locks across lost connections. While the node lingers, a new handle takes them
 * over from the old one. After that, or after a reboot, they are taken anew, which is as good as
 * having held them only if the file has not changed meanwhile. Otherwise they are lost, and the file
 * is fenced: its reads and writes fail, since others may be relying on the lock by now.
 */
#ifndef LIB_LOCKS_H
#define LIB_LOCKS_H

#include "file.h"

/* Takes in the reply to a caller's LOCK. */
void locks_note(struct flashnet_file *file, const struct call *call);
/* Takes in the reply to a REOPEN that has succeeded. */
int locks_reopened(struct link *link, struct flashnet_file *file, const struct call *call);
/* Once a new connection has reopened all that it could. */
void locks_fence_unopened(struct link *link);
bool locks_forbid(const struct work *work);

#endif /* LIB_LOCKS_H */
