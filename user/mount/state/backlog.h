/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file's backlog is all that has been done to it and is not yet durable. A write is answered at
 * once, and gathered with its neighbours into a piece. Pieces are sent in order, and are kept until
 * a sync has covered them.
 *
 * After a failure nothing is sent until all that is in flight has come back. If the node has only
 * lost writes, as in a reboot, all pieces are sent again. That is not possible once the backlog has
 * an append, or a change other than a write. Then, and after any other failure, the backlog is
 * dropped, and each opening of the file reports the error.
 */
#ifndef MOUNT_BACKLOG_H
#define MOUNT_BACKLOG_H

#include "job.h"

/* @bytes lie in the request that was read last. An append has no @offset. */
void backlog_write(struct shared *shared, const char *bytes, size_t length, u64 offset);
void backlog_append(struct shared *shared, const char *bytes, size_t length);
/* Notes a change that the caller sends through shared->writer now, after backlog_then(). */
void backlog_note_change(struct shared *shared);
void backlog_note_creation(struct shared *shared);

/* Runs @next once all that has been done to job->shared so far has got as far as @wait. */
void backlog_then(struct job *job, enum job_wait wait, job_step *next);
/* Runs @next once there is room for more writes. */
void backlog_throttle(struct job *job, job_step *next);
/*
 * Whether bytes that were asked for when the count was @resends may lack this client's writes. If
 * so, ask again after UNTIL_SENT.
 */
bool backlog_was_missing(struct shared *shared, unsigned int resends);

/* Returns a file that has been created and is not durable yet, or NULL. */
struct shared *backlog_find_creation(u64 opened_by);
/* Returns whether any file still has a backlog. */
bool backlogs_sync(void);
void backlogs_tick(void);

#endif /* MOUNT_BACKLOG_H */
