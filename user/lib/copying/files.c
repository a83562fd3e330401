// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tasks that open files. Each step goes on with a later one, so read this from the bottom. */
#include <stdlib.h>

#include "job.h"

#define PERMISSIONS	0777

static void transfer(struct job *job, struct flashnet_file *file, unsigned int opcode, size_t length,
		     job_step *next)
{
	job->operation = start_transfer(&(struct flashnet_request){
		.opcode = opcode,
		.file = file,
		.buffer = job->task->buffer,
		.length = length,
	});
	job->next = next;
}

/* Ends the job if its last operation has failed. */
static bool has_failed(struct job *job)
{
	if (job->answer >= 0)
		return false;
	job_end(job);
	return true;
}

static const char *source_path(const struct flashnet_task *task)
{
	return task->type == FLASHNET_TASK_COPY ? task->other : task->path;
}

static void open_source(struct job *job, u16 flags, job_step *next)
{
	const struct control_request request = {
		.op = FLASHNET_OP_OPEN,
		.flags = job->features & FLASHNET_FEATURE_POSIX ? flags | FLASHNET_LONG : 0,
		.path = path_string(source_path(job->task)),
	};

	job_await(job, start_open_request(job->session, &request, &job->reply, job->tail,
					  &job->source), next);
}

/* After open_source(). Notes the version that is to be read. */
static bool has_opened(struct job *job)
{
	if (has_failed(job))
		return false;
	stat_from_attr(&job->task->stat, &job->reply.file.attr);
	return true;
}

static void examine_source(struct job *job, job_step *next)
{
	const struct control_request request = { .op = FLASHNET_OP_STAT };

	job_await(job, start_request(job->session, job->source, &request, &job->reply, NULL), next);
}

/* After examine_source(). */
static void check_version(struct job *job)
{
	const struct control_attr *now = &job->reply.file.attr;
	const struct flashnet_stat *before = &job->task->stat;

	if (!job->answer && (now->change != before->change || now->size != before->size ||
			     job->position != before->size))
		job->answer = fail(-ESTALE, "%s/%s: the file changed while it was read",
				   job->session->name, source_path(job->task));
}

static void source_examined(struct job *job)
{
	check_version(job);
	job_end(job);
}

static void loaded(struct job *job)
{
	if (has_failed(job))
		return;
	job->position = job->answer;
	examine_source(job, source_examined);
}

static void load_opened(struct job *job)
{
	struct flashnet_task *task = job->task;

	if (!has_opened(job))
		return;
	task->result = (s64)min_t(u64, task->stat.size, S64_MAX);
	if (task->stat.size > task->length) {
		job->answer = fail(-ERANGE, "%s/%s: the file needs %llu bytes", job->session->name,
				   task->path, (unsigned long long)task->stat.size);
	} else if (job->reply.file.handle) {
		transfer(job, job->source, FLASHNET_READ, task->stat.size, loaded);
		return;
	} else if (job->reply.tail.len != task->stat.size) {
		job->answer = fail(-EPROTO, "the node sent a part of a file");
	} else if (task->stat.size) {
		memcpy(task->buffer, job->tail, task->stat.size);
	}
	job_end(job);
}

void job_load(struct job *job)
{
	job->tail = malloc(CONTROL_BATCH_ROOM);
	if (job->tail)
		open_source(job, FLASHNET_OPEN_FETCH, load_opened);
	else
		job_fail(job, fail_no_memory());
}

/* After a part has been summed or copied. Returns whether there is another. */
static bool has_more(struct job *job)
{
	u64 left = job->task->stat.size - job->position;

	job->answer = job->answer ?: check_part(&job->reply, left);
	if (job->answer)
		return false;
	job->position += job->reply.length;
	return job->reply.length && job->reply.length < left;
}

static void sum_rest(struct job *job, job_step *next)
{
	job_await(job, start_checksum(job->source, job->position,
				      job->task->stat.size - job->position, (u32)job->task->result,
				      &job->reply), next);
}

static void summed(struct job *job)
{
	bool more = has_more(job);

	if (has_failed(job))
		return;
	job->task->result = job->reply.checksum;
	if (more)
		sum_rest(job, summed);
	else
		examine_source(job, source_examined);
}

static void checksum_opened(struct job *job)
{
	if (has_opened(job))
		sum_rest(job, summed);
}

void job_checksum(struct job *job)
{
	open_source(job, 0, checksum_opened);
}

static void published(struct job *job)
{
	/* A reply that was lost leaves the kind 0. */
	job->task->stat = (struct flashnet_stat){};
	if (!job->answer && job->reply.file.attr.type)
		stat_from_attr(&job->task->stat, &job->reply.file.attr);
	job_end(job);
}

static void publish(struct job *job, const struct flashnet_time *mtime)
{
	struct control_request request;

	if (has_failed(job))
		return;
	job->answer = request_set_publish(&request, job->file, mtime, job->task->flags);
	if (has_failed(job))
		return;
	if (job_deferral(job))
		request.flags |= FLASHNET_DEFER | FLASHNET_PUBLISH_CLOSE;
	job_await(job, start_request(job->session, job->file, &request, &job->reply, NULL),
		  published);
}

static void create(struct job *job, unsigned int mode, job_step *next)
{
	job_await(job, start_open(job->session, job->task->path, FLASHNET_O_TEMPORARY, mode,
				  &job->file), next);
}

static void stored(struct job *job)
{
	const struct flashnet_attributes *attributes = &job->task->attributes;

	publish(job, attributes->set & FLASHNET_SET_MTIME ? &attributes->mtime : NULL);
}

static void store_created(struct job *job)
{
	if (!has_failed(job))
		transfer(job, job->file, FLASHNET_WRITE, job->task->length, stored);
}

void job_store(struct job *job)
{
	const struct flashnet_attributes *attributes = &job->task->attributes;

	if (attributes->set & ~(FLASHNET_SET_MODE | FLASHNET_SET_MTIME) ||
	    attributes->mode & ~PERMISSIONS)
		job_fail(job, fail(-EINVAL, "a stored file takes only permission bits and a time"));
	else
		create(job, attributes->mode, store_created);
}

static void copy_examined(struct job *job)
{
	const struct flashnet_stat *source = &job->task->stat;

	check_version(job);
	publish(job, &(struct flashnet_time){ source->mtime_sec, source->mtime_nsec });
}

static void copy_rest(struct job *job, job_step *next)
{
	job_await(job, start_copy(job->source, job->position, job->file, job->position,
				  job->task->stat.size - job->position, &job->reply), next);
}

static void copied(struct job *job)
{
	if (has_more(job))
		copy_rest(job, copied);
	else if (!has_failed(job))
		examine_source(job, copy_examined);
}

static void copy_created(struct job *job)
{
	if (!has_failed(job))
		copy_rest(job, copied);
}

static void copy_opened(struct job *job)
{
	if (has_opened(job))
		create(job, job->task->stat.mode & PERMISSIONS, copy_created);
}

void job_copy(struct job *job)
{
	open_source(job, 0, copy_opened);
}
