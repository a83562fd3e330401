/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An operation is one thing that a caller has asked for, and has one result. It is carried out as
 * works. A work is one READ, WRITE or call on one link, and a call is a request on the control
 * channel with its reply.
 *
 * A read or write queues all its works when it starts. A name operation goes in steps instead: when
 * its work has finished, its next step looks at the reply and may queue another.
 */
#ifndef LIB_OPERATION_H
#define LIB_OPERATION_H

#include <flashnet.h>
#include <sys/queue.h>

#include "../error.h"
#include "../transport/transport.h"
#include "control.h"

struct link;
struct operation;

enum work_type {
	WORK_READ,
	WORK_WRITE,
	WORK_SYNC,	/* a READ under the file's sync rkey */
	WORK_FENCE,	/* a READ of no bytes; its answer shows that earlier WRITEs have arrived */
	WORK_CALL,
};

struct call {
	struct control_request request;
	struct control_reply reply;
	struct flashnet_file *source;	/* of a COPY */
	bool needs_no_reply;	/* its status is all that the caller gets */
	bool long_form;		/* as it was last sent */
	u32 staged_on;		/* the serial of the connection that has its staged data, or 0 */
	bool has_succeeded;	/* on a lost connection, and the node has not rebooted since */
	char *tail;		/* CONTROL_BATCH_ROOM bytes to copy the reply's tail to, or NULL */
	/*
	 * Optional. Runs on the reply, whatever its status, before the link handles anything else.
	 * In an errand it may return an error, which ends the connection. Otherwise it returns 0.
	 */
	int (*replied)(struct link *link, struct flashnet_file *file, struct call *call);
};

struct work {
	TAILQ_ENTRY(work) entry;
	struct operation *operation;	/* NULL if the link made this work for itself */
	struct flashnet_file *file;	/* NULL for a call that needs no handle */
	union {
		struct transfer transfer;
		struct call *call;
	};
	enum work_type type;
	/* Set when it is sent. A connection numbers its READs from 1, and its calls from 0. */
	u32 number;
	/* A READ that may reach past the end of its file waits for a STAT, and is cut to fit. */
	bool asking_size;	/* the STAT is under way */
	bool sized;		/* it has been answered */
	bool arrived;		/* a WRITE that the node has answered a later call behind */
};

TAILQ_HEAD(work_list, work);

/* Runs under the session's lock. Unless it queues a work, it finishes the operation. */
typedef void operation_step(struct operation *operation);

/* It is the first field of one allocation that also holds its works, and is freed with them. */
struct operation {
	STAILQ_ENTRY(operation) entry;	/* in the session's @resumable or @completions */
	void *context;
	s64 result;			/* the first failure stays */
	char *message;			/* for a negative result, unless memory ran out */
	u64 sequence;			/* the order of submission in the session */
	u64 offset;			/* at which a read starts */
	size_t unfinished;		/* works */
	operation_step *next_step;	/* runs when no work is left; NULL if that is the end */
	struct flashnet_file *gap_file;	/* whose gap this failure reports; see file_fell_short() */
	bool asynchronous;		/* its result goes to flashnet_reap() */
};

STAILQ_HEAD(operation_queue, operation);

static inline u64 work_end(const struct work *work)
{
	return work->transfer.offset + work->transfer.length;
}

/* Fails with a status from the node. */
static inline int fail_status(unsigned int status)
{
	return fail(control_status_to_errno(status), "%s", control_status_text(status));
}

/* Counts the operation as started. @operation->unfinished must already count its works. */
void operation_start(struct flashnet_session *session, struct operation *operation);
/* Makes a started operation, finished or not, report through flashnet_reap(). */
void operation_post(struct flashnet_session *session, struct operation *operation, void *context);
/* Runs the steps that are due. */
void operations_resume(struct flashnet_session *session);
/* Frees a finished operation, and returns its result with the thread's error message set. */
s64 operation_collect(struct flashnet_session *session, struct operation *operation);
/* Collects the oldest of the session's completions. */
void session_collect_first(struct flashnet_session *session,
			   struct flashnet_completion *completion);
void operation_free(struct operation *operation);
/* Frees all that are on @queue, without running a step or reporting a result. */
void operations_discard(struct operation_queue *queue);

void work_queue(struct link *link, struct work *work);
/* Takes a caller's work off @list for good. With an error, the thread's message must say why. */
void work_finish(struct link *link, struct work_list *list, struct work *work, int err);
/* The same, with a status from the node. */
void work_finish_status(struct link *link, struct work_list *list, struct work *work,
			unsigned int status);

#endif /* LIB_OPERATION_H */
