/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The calls that make copying cheap: batches of small tasks, and ranges that the node sums or
 * copies by itself.
 *
 * A job is one task of a batch while it is carried out. It has one operation under way at a time,
 * and a step that follows that. The jobs of a batch go in rounds: all take their next step, the
 * operations that these have started leave together, and the round ends when all are answered.
 */
#ifndef LIB_JOB_H
#define LIB_JOB_H

#include "../name_op.h"

struct job;

/* Finds its operation's result in @job->answer. Unless it starts another, it ends the job. */
typedef void job_step(struct job *job);

struct job {
	struct flashnet_session *session;
	struct flashnet_task *task;
	u32 features;			/* of the node */
	struct operation *operation;	/* may be an ERR_PTR() */
	job_step *next;
	s64 answer;
	char *why;			/* the message of the first failure */

	struct control_reply reply;
	char *tail;			/* of @reply, if the job has allocated one */
	struct flashnet_file *source;	/* the file that it reads */
	struct flashnet_file *file;	/* the file that it makes */
	u64 position;			/* up to which it has summed or copied */
};

static inline void job_await(struct job *job, struct name_op *op, job_step *next)
{
	job->operation = IS_ERR(op) ? ERR_PTR(PTR_ERR(op)) : &op->operation;
	job->next = next;
}

/* Where the node can, it leaves a change to the commit at the end of the batch. */
static inline u16 job_deferral(const struct job *job)
{
	return job->features & FLASHNET_FEATURE_COPYING ? FLASHNET_DEFER : 0;
}

/* job.c */

/* Makes @err the task's result, with the thread's message, unless the task has failed already. */
void job_fail(struct job *job, int err);
/* The last step. Takes note of a failure, and closes the job's files. */
job_step job_end;

/* names.c and files.c have the first step of each type of task. */

job_step job_stat, job_readlink, job_change_name, job_commit;
job_step job_load, job_checksum, job_store, job_copy;

/* ranges.c. Each does a first part of the range, whose length is then in @reply. */

struct name_op *start_checksum(struct flashnet_file *file, u64 offset, u64 length, u32 crc,
			       struct control_reply *reply);
struct name_op *start_copy(struct flashnet_file *from, u64 from_offset, struct flashnet_file *to,
			   u64 offset, u64 length, struct control_reply *reply);
/* Checks that the node has done no more than the @length that it was asked for. */
int check_part(const struct control_reply *reply, u64 length);

#endif /* LIB_JOB_H */
