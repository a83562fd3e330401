// SPDX-License-Identifier: GPL-2.0-only
/* The life of a job: its calls to the node, its waits, and its interruption. */
#include "job.h"

/* A call that takes less time than this is never interrupted, as on a local disk. */
#define PATIENCE_MS	1000
#define RECHECK_MS	250
/* An exiting process waits for its writes only while the node answers. */
#define SILENCE_MS	3000

/* Those that have not been answered, and those whose next step is due. */
static TAILQ_HEAD(, job) unanswered = TAILQ_HEAD_INITIALIZER(unanswered);
static struct job_queue runnable = TAILQ_HEAD_INITIALIZER(runnable);

/* libfuse holds a lock on the request here, so the answer has to wait. */
static void note_signal(fuse_req_t req, void *job)
{
	((struct job *)job)->was_signalled = true;
}

static struct job *job_alloc(size_t size, fuse_req_t req, struct inode *inode,
			     struct shared *shared)
{
	struct job *job = must(calloc(1, size));

	job->req = req;
	job->inode = inode_get(inode);
	job->shared = shared ? shared_get(shared) : NULL;
	if (!req)
		return job;
	job->thread = fuse_req_ctx(req)->pid;
	job->check_at = state.now + PATIENCE_MS;
	TAILQ_INSERT_TAIL(&unanswered, job, among_all);
	fuse_req_interrupt_func(req, note_signal, job);
	tick_within(PATIENCE_MS);
	return job;
}

void *job_new(size_t size, fuse_req_t req, fuse_ino_t number)
{
	struct inode *inode = inode_find(number);

	if (inode)
		return job_alloc(size, req, inode, inode->shared);
	fuse_reply_err(req, ESTALE);
	return NULL;
}

void *job_on_opening(size_t size, fuse_req_t req, const struct opening *opening)
{
	return job_alloc(size, req, opening->shared->inode, opening->shared);
}

fuse_req_t job_take_request(struct job *job)
{
	fuse_req_t req = job->req;

	if (req)
		TAILQ_REMOVE(&unanswered, job, among_all);
	job->req = NULL;
	return req;
}

void job_end(struct job *job, int result)
{
	if (job->req)
		fuse_reply_err(job_take_request(job), errno_for_programs(result));
	free((char *)job->request.path.data);
	free((char *)job->request.new_path.data);
	free((char *)job->request.text.data);
	free((char *)job->request.data.data);
	free(job->tail);
	close_later(job->opened);
	if (job->shared)
		shared_put(job->shared);
	inode_put(job->inode);
	free(job);
}

struct control_string copy_string(const char *bytes, size_t length)
{
	return (struct control_string){ memcpy(must(calloc(1, length + 1)), bytes, length), length };
}

static struct control_string make_path(const struct control_id *start, const char *name)
{
	char *path = path_from(start, name);

	return (struct control_string){ path, strlen(path) };
}

void job_aim_at(struct job *job, const struct inode *parent, const char *name)
{
	job->request.start = inode_as_start(parent);
	job->request.path = make_path(&job->request.start, name);
}

void job_aim_second_at(struct job *job, const struct control_id *start, const char *name)
{
	job->request.new_start = *start;
	job->request.new_path = make_path(start, name);
}

int job_aim_by_name(struct job *job)
{
	struct inode *inode = job->inode;

	if (inode->is_directory) {
		job_aim_at(job, inode, "");
		return 0;
	}
	if (!inode->name.text)
		return -ESTALE;
	job->request.start = inode->name.parent;
	job->request.path = make_path(&inode->name.parent, inode->name.text);
	job->request.target = inode->attr.id;
	job->may_stray = inode->looked_up_by == job->thread && !inode->shared &&
			 state.now < inode->looked_up_at + PATIENCE_MS;
	return 0;
}

int job_aim(struct job *job)
{
	if (!job->shared)
		return job_aim_by_name(job);
	job->handle = shared_handle(job->shared);
	return 0;
}

/*
 * The kernel looks a path up again only once after ESTALE. If another client keeps replacing the
 * file, a call that has only just looked it up acts on whichever file has the name.
 */
static bool strays(struct job *job)
{
	u16 op = job->request.op;

	if (!job->may_stray || !control_id_given(&job->request.target) || op == FLASHNET_OP_OPEN ||
	    op == FLASHNET_OP_STAT)
		return false;
	/* The kernel has checked the caller's rights to the old file only. */
	if (settings.checks_permissions && op != FLASHNET_OP_READLINK)
		return false;
	job->request.target = (struct control_id){};
	job->has_strayed = true;
	return true;
}

/* A node that has rebooted cannot say whether it made a change. A second one mostly tells. */
static bool may_repeat(struct job *job)
{
	if (job->was_in_doubt || (job->request.op == FLASHNET_OP_RENAME &&
				  job->request.flags & FLASHNET_RENAME_EXCHANGE))
		return false;
	job->was_in_doubt = true;
	return true;
}

/*
 * The job's directory has been removed. While the kernel may have reached it by an outdated name,
 * ESTALE makes it look the path up again. Whoever has it open should see an empty directory.
 */
static int tell_of_removal(struct job *job)
{
	struct inode *directory = job->inode;
	bool was_told = directory->stale_for == job->thread;

	directory->stale_for = job->thread;
	if (job->request.op != FLASHNET_OP_LIST && !was_told && state.now < directory->entry_until)
		return -ESTALE;
	return -ENOENT;
}

static struct name_op *start_call(struct job *job)
{
	job->asked = this_moment();
	job->reply.status = FLASHNET_OK;
	switch (job->request.op) {
	case FLASHNET_OP_OPEN:
	case FLASHNET_OP_CREATE:
		return start_open_request(state.session, &job->request, &job->reply, job->tail,
					  &job->opened);
	case FLASHNET_OP_READLINK:
	case FLASHNET_OP_GETXATTR:
		return start_value_request(state.session, job->handle, &job->request, &job->reply,
					   job->tail);
	default:
		return start_request(state.session, job->handle, &job->request, &job->reply,
				     job->tail);
	}
}

static void call_done(struct task *task, s64 outcome)
{
	struct job *job = container_of(task, struct job, task);
	int result = (int)outcome;

	/* A missing export must not pass for missing files. */
	if (job->reply.status == FLASHNET_ERR_NO_EXPORT)
		result = -ESTALE;
	else if (job->reply.status == FLASHNET_ERR_OUTSIDE && !job->request.new_path.len &&
		 control_id_given(&job->request.start))
		result = -ESTALE;
	else if (job->reply.status == FLASHNET_ERR_STALE && job->inode->is_directory &&
		 !job->request.new_path.len)
		result = tell_of_removal(job);
	else if (result == -ESTALE && control_id_given(&job->request.target) &&
		 control_same_file(&job->request.target, &job->inode->attr.id))
		inode_drop_name(job->inode);

	if (job->req && ((result == -ESTALE && strays(job)) ||
			 (result == -ECONNRESET && may_repeat(job)))) {
		result = task_await(task, start_call(job));
		if (!result)
			return;
	}
	job->next(job, result);
}

void job_call(struct job *job, job_step *next)
{
	int err;

	job->request.flags |= FLASHNET_LONG;
	job->task.done = call_done;
	job->next = next;
	err = task_await(&job->task, start_call(job));
	if (err)
		next(job, err);
}

void job_wake(struct job_queue *from, struct job *job)
{
	TAILQ_REMOVE(from, job, in_queue);
	TAILQ_INSERT_TAIL(&runnable, job, in_queue);
}

void jobs_wake_all(struct job_queue *queue)
{
	TAILQ_CONCAT(&runnable, queue, in_queue);
}

void jobs_run(void)
{
	while (!TAILQ_EMPTY(&runnable)) {
		struct job *job = TAILQ_FIRST(&runnable);

		TAILQ_REMOVE(&runnable, job, in_queue);
		job->next(job, 0);
	}
}

static bool should_interrupt(const struct job *job)
{
	struct thread_state thread;

	/* While no request is read, the kernel cannot tell us of a signal. */
	if (!job->was_signalled && !job->is_closing && inbox_bytes() < INBOX_LIMIT)
		return false;
	if (!thread_examine(job->thread, &thread))
		return job->was_signalled;
	return thread.wants_to_stop ||
	       (job->is_closing && thread.is_exiting && state.heard_at + SILENCE_MS <= state.now);
}

void jobs_tick(void)
{
	struct job *job, *next;

	for (job = TAILQ_FIRST(&unanswered); job; job = next) {
		next = TAILQ_NEXT(job, among_all);
		if (state.now < job->check_at)
			continue;
		job->check_at = state.now + RECHECK_MS;
		if (!should_interrupt(job))
			continue;
		if (job->accepted)
			fuse_reply_write(job_take_request(job), job->accepted);
		else
			fuse_reply_err(job_take_request(job), job->must_not_repeat ? EIO : EINTR);
	}
	if (!TAILQ_EMPTY(&unanswered))
		tick_within(RECHECK_MS);
}
