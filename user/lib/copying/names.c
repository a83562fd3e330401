// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tasks that are one request on a name. */
#include <stdlib.h>
#include <sys/stat.h>

#include "job.h"

void job_stat(struct job *job)
{
	job_await(job, start_stat(job->session, job->task->path, &job->task->stat), job_end);
}

static void link_read(struct job *job)
{
	struct flashnet_task *task = job->task;
	struct control_string target = job->reply.tail;

	if (!job->answer && (target.len != job->reply.total || memchr(job->tail, 0, target.len))) {
		job->answer = fail(-EPROTO, "the node sent a malformed link");
	} else if (!job->answer && target.len >= task->length) {
		job->answer = fail(-ERANGE, "%s/%s: the target needs %zu bytes", job->session->name,
				   task->path, target.len + 1);
	} else if (!job->answer) {
		*(char *)mempcpy(task->buffer, job->tail, target.len) = '\0';
		task->result = (s64)target.len;
	}
	job_end(job);
}

void job_readlink(struct job *job)
{
	const struct control_request request = {
		.op = FLASHNET_OP_READLINK,
		.path = path_string(job->task->path),
	};

	job->tail = malloc(CONTROL_BATCH_ROOM);
	job_await(job, !job->tail ? ERR_PTR(fail_no_memory()) :
		  start_request(job->session, NULL, &request, &job->reply, job->tail), link_read);
}

static int fill_request(struct control_request *request, const struct flashnet_task *task)
{
	switch (task->type) {
	case FLASHNET_TASK_MKDIR:
	case FLASHNET_TASK_MKNOD:
		request->op = task->type == FLASHNET_TASK_MKDIR ? FLASHNET_OP_MKDIR :
								  FLASHNET_OP_MKNODE;
		request->mode = task->attributes.mode;
		return 0;
	case FLASHNET_TASK_SYMLINK:
		request->op = FLASHNET_OP_MKNODE;
		request->mode = S_IFLNK;
		request->text = path_string(task->other);
		if (request->text.len > FLASHNET_MAX_PATH)
			return fail_status(FLASHNET_ERR_NAME_TOO_LONG);
		return 0;
	case FLASHNET_TASK_LINK:
		request->op = FLASHNET_OP_LINK;
		request->new_path = path_string(task->other);
		return 0;
	case FLASHNET_TASK_SETATTR:
		return request_set_attributes(request, &task->attributes);
	case FLASHNET_TASK_RENAME:
		return request_set_rename(request, task->other, task->path, task->flags);
	default:
		request->op = FLASHNET_OP_REMOVE;
		request->flags = task->type == FLASHNET_TASK_RMDIR ? FLASHNET_REMOVE_DIRECTORY : 0;
		return 0;
	}
}

void job_change_name(struct job *job)
{
	struct control_request request = { .path = path_string(job->task->path) };
	int err = fill_request(&request, job->task);

	request.flags |= job_deferral(job);
	job_await(job, err ? ERR_PTR(err) : name_op_simple(job->session, NULL, &request), job_end);
}

void job_commit(struct job *job)
{
	const struct control_request request = {
		.op = FLASHNET_OP_COMMIT,
		.path = path_export(job->task->path),
	};

	job_await(job, name_op_simple(job->session, NULL, &request), job_end);
}
