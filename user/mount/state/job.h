/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A job is a request of the kernel's that has to wait for something. It goes in steps. Each step
 * either ends the job, or starts one thing and names the step that follows.
 *
 * A job that is interrupted is answered at once, but goes on until the node has answered too. Its
 * @req is then NULL, and the opening that it came through may be gone.
 */
#ifndef MOUNT_JOB_H
#define MOUNT_JOB_H

#include "attributes.h"

struct job;

/* @result is that of the operation that the step has waited for: an error, or else not negative. */
typedef void job_step(struct job *job, int result);

enum job_wait { UNTIL_SENT, UNTIL_ARRIVED, UNTIL_SYNCED };

/* A job that needs more state embeds this as its first field. */
struct job {
	struct task task;
	fuse_req_t req;
	struct inode *inode;
	struct shared *shared;		/* the inode's or the opening's, or NULL */
	job_step *next;

	TAILQ_ENTRY(job) in_queue;
	enum job_wait wait;		/* on a backlog */
	u64 awaited_change;
	int failure;			/* of the writes that it has waited for */
	job_step *after_sending, *after_stat;

	/* For interruptions. */
	TAILQ_ENTRY(job) among_all;
	pid_t thread;
	u64 check_at;
	bool was_signalled;
	bool is_closing;		/* its thread may be exiting, and then gets no signal */
	size_t accepted;		/* bytes that an interrupted write has written all the same */
	bool must_not_repeat;		/* so an interruption gives EIO, not EINTR */

	/* Its call to the node. */
	struct flashnet_file *handle;
	struct control_request request;	/* the job frees its strings */
	struct control_reply reply;
	char *tail;			/* for the reply's; the job frees it */
	struct flashnet_file *opened;	/* by an OPEN or CREATE; the job closes it */
	struct moment asked;
	bool may_stray;			/* its thread has just looked the name up */
	bool has_strayed;		/* to the file that has the name now */
	bool was_in_doubt;		/* the call has been sent again after a reboot */
};

/* Allocates @size zeroed bytes. Answers the request and returns NULL if the inode is unknown. */
void *job_new(size_t size, fuse_req_t req, fuse_ino_t number);
void *job_on_opening(size_t size, fuse_req_t req, const struct opening *opening);
/* Returns the request, which the caller then answers, or NULL if it has been interrupted. */
fuse_req_t job_take_request(struct job *job);
/* Answers with @result, 0 or an error, unless the request has been answered. Frees the job. */
void job_end(struct job *job, int result);
/* For the text or the data of a job's request. */
struct control_string copy_string(const char *bytes, size_t length);

/* These fill in whom job->request is about. The first two return 0 or -ESTALE. */
int job_aim(struct job *job);
int job_aim_by_name(struct job *job);
void job_aim_at(struct job *job, const struct inode *parent, const char *name);
void job_aim_second_at(struct job *job, const struct control_id *start, const char *name);
/* Sends job->request in the long form. */
void job_call(struct job *job, job_step *next);

/* Has the loop run the next step. */
void job_wake(struct job_queue *from, struct job *job);
void jobs_wake_all(struct job_queue *queue);
void jobs_run(void);
void jobs_tick(void);

static inline void job_wait_on(struct job_queue *queue, struct job *job, job_step *next)
{
	job->next = next;
	TAILQ_INSERT_TAIL(queue, job, in_queue);
}

/* The name that job_aim_at() has put into @path. */
static inline const char *name_in(struct control_string path)
{
	return strrchr(path.data, '/') + 1;
}

/* signals.c */
struct thread_state {
	bool wants_to_stop;		/* it has a signal that is not just a routine one */
	bool is_exiting;
};

/* Returns false if the thread cannot be seen from here. */
bool thread_examine(pid_t thread, struct thread_state *found);

#endif /* MOUNT_JOB_H */
