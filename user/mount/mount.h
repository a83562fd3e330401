/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * mount.flashnet: a FUSE file system that shows a directory of a node. It has these parts, and each
 * uses only those after it:
 *
 *	this folder	the command line, the start and end of the daemon, and its loop
 *	ops/		the kernel's requests
 *	state/		what the daemon knows of files, and what it has yet to do
 *
 * It reaches the node through libflashnet's session, which outlives lost connections and reboots.
 */
#ifndef MOUNT_H
#define MOUNT_H

#include "ops/ops.h"

/* options.c: exits if the command line is bad. */
void parse_command_line(int argc, char **argv);

/* daemon.c */

/* Returns in the process that is to serve. Any other waits for daemon_is_ready(), and exits. */
void daemon_start(void);
void daemon_is_ready(void);

/* handshake.c */
int handshake(const struct fuse_buf *first_request);

/* serve.c */
int serve_prepare(void);
/* Returns after an unmount or a signal: 0, or an error if any writes may be lost. */
int serve(void);

#endif /* MOUNT_H */
