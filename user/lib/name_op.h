/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the name operations of names.h are built from. Such an operation has one call under way at
 * a time. When the call has finished, the operation's next step runs: it writes the outputs, or
 * fills in the call anew and queues it again. A step that queues nothing ends the operation.
 *
 * Steps find the first failure so far in the operation's result, and leave theirs there.
 */
#ifndef LIB_NAME_OP_H
#define LIB_NAME_OP_H

#include "names.h"
#include "requests.h"
#include "session/file.h"
#include "session/path.h"
#include "session/session.h"

/* An operation that needs more state embeds this as its first field. */
struct name_op {
	struct operation operation;
	struct flashnet_session *session;
	struct flashnet_file *file;	/* whose handle the call is sent with, or NULL */
	struct work work;
	struct call call;
	void *output;			/* the caller's */
};

static inline struct name_op *name_op_of(struct operation *operation)
{
	return container_of(operation, struct name_op, operation);
}

/* name_op.c */

/*
 * Allocates @size zeroed bytes that begin with a struct name_op, and copies @request and its strings
 * into it. Returns an ERR_PTR() without memory.
 */
struct name_op *name_op_new(size_t size, struct flashnet_session *session,
			    struct flashnet_file *file, const struct control_request *request);
/* Starts the operation with the step @first. */
struct name_op *name_op_start(struct name_op *op, operation_step *first);
/* Starts the operation with its call, on the first link. @then is the next step, or NULL. */
struct name_op *name_op_start_call(struct name_op *op, operation_step *then);
/* Makes and starts an operation that is one call and has no outputs. */
struct name_op *name_op_simple(struct flashnet_session *session, struct flashnet_file *file,
			       const struct control_request *request);

/* For steps. Queues the call; @then is the step that follows it, or NULL. */
void name_op_call(struct name_op *op, struct link *link, operation_step *then);
/* For steps. Makes @err the result, with the thread's error message. */
void name_op_fail(struct name_op *op, int err);
/* For steps. Forgets a failure that does not matter. */
void name_op_clear_failure(struct name_op *op);

/* For steps. Hands the call's reply to the caller. */
void name_op_give_reply(const struct name_op *op, struct control_reply *reply);

/* attributes.c */
void stat_from_attr(struct flashnet_stat *stat, const struct control_attr *attr);
/* The step after a STAT, whose output is a struct flashnet_stat. */
void stat_answered(struct operation *operation);
int request_set_mtime(struct control_request *request, const struct flashnet_time *mtime);
int request_set_attributes(struct control_request *request,
			   const struct flashnet_attributes *attributes);

/* file.c */

int file_check_writable(const struct flashnet_file *file);
int request_set_publish(struct control_request *request, const struct flashnet_file *file,
			const struct flashnet_time *mtime, unsigned int flags);
/* The replied() of a call that changes a file's size or contents. */
int file_changed(struct link *link, struct flashnet_file *file, struct call *call);

/* io.c */

/* Starts a read or write as a name operation starts. session_await() collects it. */
struct operation *start_transfer(const struct flashnet_request *request);

/* names.c */

int request_set_rename(struct control_request *request, const char *from, const char *to,
		       unsigned int flags);

#endif /* LIB_NAME_OP_H */
