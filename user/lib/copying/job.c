// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How a job ends. */
#include <stdlib.h>

#include "job.h"

void job_fail(struct job *job, int err)
{
	if (job->task->result < 0)
		return;
	job->task->result = err;
	job->why = strdup(flashnet_last_error());
}

static void close_next(struct job *job)
{
	struct flashnet_file **file = job->file ? &job->file : &job->source;

	if (*file)
		job_await(job, start_close(*file), close_next);
	*file = NULL;
}

void job_end(struct job *job)
{
	if (job->answer < 0)
		job_fail(job, (int)job->answer);
	free(job->tail);
	job->tail = NULL;
	close_next(job);
}
