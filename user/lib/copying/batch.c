// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs a batch. Its changes are deferred, and one COMMIT makes them durable. A crash in between
 * could undo those that were answered before it, and so the node's verifier is compared.
 */
#include <stdlib.h>

#include "../buffer.h"
#include "job.h"

/* Jobs in a round. Each holds up to two of the connection's handles. */
#define WINDOW	256

#define CHANGES		BIT(0)
#define NEEDS_OTHER	BIT(1)
#define TAKES_FLAGS	BIT(2)

static const struct task_type {
	job_step *first;
	unsigned int traits;
} task_types[] = {
	[FLASHNET_TASK_STAT]	 = { job_stat },
	[FLASHNET_TASK_READLINK] = { job_readlink },
	[FLASHNET_TASK_LOAD]	 = { job_load },
	[FLASHNET_TASK_CHECKSUM] = { job_checksum },
	[FLASHNET_TASK_STORE]	 = { job_store, CHANGES | TAKES_FLAGS },
	[FLASHNET_TASK_COPY]	 = { job_copy, CHANGES | TAKES_FLAGS | NEEDS_OTHER },
	[FLASHNET_TASK_MKDIR]	 = { job_change_name, CHANGES },
	[FLASHNET_TASK_MKNOD]	 = { job_change_name, CHANGES },
	[FLASHNET_TASK_SYMLINK]	 = { job_change_name, CHANGES | NEEDS_OTHER },
	[FLASHNET_TASK_LINK]	 = { job_change_name, CHANGES | NEEDS_OTHER },
	[FLASHNET_TASK_SETATTR]	 = { job_change_name, CHANGES },
	[FLASHNET_TASK_RENAME]	 = { job_change_name, CHANGES | TAKES_FLAGS | NEEDS_OTHER },
	[FLASHNET_TASK_UNLINK]	 = { job_change_name, CHANGES },
	[FLASHNET_TASK_RMDIR]	 = { job_change_name, CHANGES },
	[FLASHNET_TASK_COMMIT]	 = { job_commit },
};

struct batch {
	struct flashnet_session *session;
	u32 features;
	struct job *jobs;
	const struct flashnet_task *first_failed;
	char *why;				/* it has failed */
};

static unsigned int traits_of(const struct flashnet_task *task)
{
	return task->type < ARRAY_SIZE(task_types) ? task_types[task->type].traits : 0;
}

static int check_task(const struct flashnet_task *task)
{
	if (!task->type || task->type >= ARRAY_SIZE(task_types))
		return fail(-EINVAL, "unknown type of task %u", task->type);
	if ((task->flags && !(traits_of(task) & TAKES_FLAGS)) ||
	    memchr_inv(task->reserved, 0, sizeof(task->reserved)))
		return fail(-EINVAL, "a task has unknown flags or reserved fields set");
	if (!task->path || (!task->other && traits_of(task) & NEEDS_OTHER))
		return fail(-EFAULT, "a task lacks a path");
	return !task->buffer && task->length ? fail(-EFAULT, "a task has no buffer") : 0;
}

static void begin_job(struct job *job)
{
	int err = check_task(job->task);

	if (!err && job->task->length)
		err = buffer_check_copyable(job->session, job->task->buffer, job->task->length);
	job->task->result = 0;
	if (err)
		job_fail(job, err);
	else
		task_types[job->task->type].first(job);
}

/* Keeps @why if it is about the first task that has failed. Otherwise frees it. */
static void note_failure(struct batch *batch, const struct flashnet_task *task, char *why)
{
	if (!batch->first_failed || task < batch->first_failed) {
		batch->first_failed = task;
		swap(batch->why, why);
	}
	free(why);
}

/* While the session is corked, the operations that are started wait for each other. */
static void cork(struct flashnet_session *session, int more)
{
	session_lock(session);
	session->corks += more;
	if (more < 0)
		session_run(session);
	session_unlock(session);
}

/* Returns whether any job has started an operation. */
static bool take_steps(struct batch *batch, size_t count)
{
	bool started = false;

	cork(batch->session, 1);
	for (struct job *job = batch->jobs; job < batch->jobs + count; job++) {
		/* A step that cannot start its operation is followed at once, for its message. */
		while (job->next && (!job->operation || IS_ERR(job->operation))) {
			job_step *step = job->next;

			if (job->operation)
				job->answer = PTR_ERR(job->operation);
			job->operation = NULL;
			job->next = NULL;
			step(job);
		}
		started |= !!job->next;
	}
	cork(batch->session, -1);
	return started;
}

static void await_answers(struct batch *batch, size_t count)
{
	session_lock(batch->session);
	for (struct job *job = batch->jobs; job < batch->jobs + count; job++) {
		if (!job->operation)
			continue;
		job->answer = session_await(batch->session, job->operation);
		job->operation = NULL;
		/* The message lasts only until the next failure. */
		if (job->answer < 0)
			job_fail(job, (int)job->answer);
	}
	session_unlock(batch->session);
}

static void run_window(struct batch *batch, struct flashnet_task *tasks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		batch->jobs[i] = (struct job){
			.session = batch->session,
			.task = &tasks[i],
			.features = batch->features,
			.next = begin_job,
		};
	while (take_steps(batch, count))
		await_answers(batch, count);
	for (size_t i = 0; i < count; i++)
		if (tasks[i].result < 0)
			note_failure(batch, &tasks[i], batch->jobs[i].why);
}

static int commit(struct batch *batch, struct control_string export, u16 flags, u64 *verifier)
{
	const struct control_request request = {
		.op = FLASHNET_OP_COMMIT,
		.flags = flags,
		.path = export,
	};
	struct control_reply reply = {};
	int err = name_op_wait(start_request(batch->session, NULL, &request, &reply, NULL));

	*verifier = reply.file.verifier;
	return err;
}

/* Fails the @tasks that have not yet, and that have all of @traits. */
static void fail_tasks(struct batch *batch, struct flashnet_task *tasks, size_t count,
		       unsigned int traits, int err)
{
	for (struct flashnet_task *task = tasks; task < tasks + count; task++) {
		if (task->result < 0 || (traits_of(task) & traits) != traits)
			continue;
		task->result = err;
		note_failure(batch, task, strdup(flashnet_last_error()));
	}
}

/* A node that is out of reach would make every window wait for as long again. */
static void run_windows(struct batch *batch, struct flashnet_task *tasks, size_t count)
{
	for (size_t done = 0; done < count; done += WINDOW) {
		size_t now = min_t(size_t, count - done, WINDOW);

		run_window(batch, tasks + done, now);
		for (size_t i = done; i < done + now; i++) {
			if (tasks[i].result != -ETIMEDOUT)
				continue;
			error_set("%s: the node does not answer", batch->session->name);
			fail_tasks(batch, tasks, count, CHANGES, -ETIMEDOUT);
			fail_tasks(batch, tasks + done + now, count - done - now, 0, -ETIMEDOUT);
			return;
		}
	}
}

static bool has_changed_any(const struct flashnet_task *tasks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (traits_of(&tasks[i]) & CHANGES && !tasks[i].result)
			return true;
	return false;
}

/* All the changes among @tasks are in @export. */
static void run_deferred(struct batch *batch, struct control_string export,
			 struct flashnet_task *tasks, size_t count)
{
	u64 before, after;
	int err = commit(batch, export, FLASHNET_DEFER, &before);

	if (err == -ETIMEDOUT) {
		fail_tasks(batch, tasks, count, 0, err);
		return;
	}
	/* The tasks will say what is wrong with the export. Any that succeeds is durable at once. */
	if (err)
		batch->features &= ~FLASHNET_FEATURE_COPYING;
	run_windows(batch, tasks, count);
	if (err || !has_changed_any(tasks, count))
		return;

	err = commit(batch, export, 0, &after);
	if (err == -ENOENT || (!err && after != before))
		err = fail(-ECONNRESET, "%s/%.*s: the node may have lost the latest changes",
			   batch->session->name, (int)export.len, export.data);
	if (err)
		fail_tasks(batch, tasks, count, CHANGES, err);
}

/* Returns how many of the first @tasks change no more than one export, which it gives. */
static size_t find_run(const struct flashnet_task *tasks, size_t count,
		       struct control_string *export)
{
	*export = (struct control_string){};
	for (size_t i = 0; i < count; i++) {
		struct control_string name;

		if (!(traits_of(&tasks[i]) & CHANGES) || !tasks[i].path)
			continue;
		name = path_export(tasks[i].path);
		if (!export->data)
			*export = name;
		else if (name.len != export->len || memcmp(name.data, export->data, name.len) != 0)
			return i;
	}
	return count;
}

static void run_all(struct batch *batch, struct flashnet_task *tasks, size_t count)
{
	for (size_t done = 0, run; done < count; done += run) {
		struct control_string export;

		session_lock(batch->session);
		batch->features = batch->session->links[0].features;
		session_unlock(batch->session);
		run = find_run(tasks + done, count - done, &export);
		if (export.data && batch->features & FLASHNET_FEATURE_COPYING)
			run_deferred(batch, export, tasks + done, run);
		else
			run_windows(batch, tasks + done, run);
	}
}

int flashnet_batch(struct flashnet_session *session, struct flashnet_task *tasks, size_t count)
{
	struct batch batch = { .session = session };
	int err = session_enter(session);

	if (!err) {
		session_unlock(session);
		batch.jobs = calloc(clamp_t(size_t, count, 1, WINDOW), sizeof(*batch.jobs));
		err = batch.jobs ? 0 : fail_no_memory();
	}
	for (size_t i = 0; i < count; i++)
		tasks[i].result = err;
	if (err)
		return err;

	run_all(&batch, tasks, count);
	if (batch.first_failed) {
		err = (int)batch.first_failed->result;
		error_set("%s", batch.why ?: strerror(-err));
	}
	free(batch.why);
	free(batch.jobs);
	return err;
}
