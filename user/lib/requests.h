/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Name operations for a caller that speaks in the protocol's own requests, as the mount does. They
 * are started and collected as those of names.h are, and outlive lost connections in the same way.
 *
 * The session fills in the handle of @file, chooses the form, and stages long data. @reply may be
 * NULL. @tail is NULL, or CONTROL_BATCH_ROOM bytes for the reply's tail.
 *
 * A change through @file is ordered against that file's later reads, writes and syncs, and a sync
 * fails if the node may have lost it.
 */
#ifndef LIB_REQUESTS_H
#define LIB_REQUESTS_H

#include "control.h"
#include "names.h"

/* requests.c */

/* For any request that neither opens nor closes a file. @file may be NULL. */
struct name_op *start_request(struct flashnet_session *session, struct flashnet_file *file,
			      const struct control_request *request, struct control_reply *reply,
			      char *tail);
/* For READLINK and GETXATTR. The result is the value's length. @value has FLASHNET_MAX_DATA bytes. */
struct name_op *start_value_request(struct flashnet_session *session, struct flashnet_file *file,
				    const struct control_request *request,
				    struct control_reply *reply, char *value);
/* For COPY. @from must stay open until the result is collected. */
struct name_op *start_copy_request(struct flashnet_file *from, struct flashnet_file *to,
				   const struct control_request *request,
				   struct control_reply *reply);

/* Gives the same file with locks of its own, or NULL. It is opened on the node when it is used. */
struct flashnet_file *file_duplicate(const struct flashnet_file *file, bool writable);
/* Tells the session where to find @file after a reboot of the node. */
int file_moved(struct flashnet_file *file, const struct control_id *start, const char *path);
/* Whether the next sync will say that the node may have lost changes. */
bool file_has_lost_writes(const struct flashnet_file *file);
/* Whether its IO fails because the node has lost a lock. */
bool file_is_fenced(const struct flashnet_file *file);

/* The node never makes a LOCK wait, so whoever wants to wait asks again after this long. */
static inline unsigned int lock_pause_ms(unsigned int attempt)
{
	return 1U << min(attempt, 6U);
}

/* open.c */

/* For OPEN and CREATE. */
struct name_op *start_open_request(struct flashnet_session *session,
				   const struct control_request *request,
				   struct control_reply *reply, char *tail,
				   struct flashnet_file **file);

#endif /* LIB_REQUESTS_H */
