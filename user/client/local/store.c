// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stores small local files. Several are written before the first is synced, so that one commit of
 * the file system serves them all.
 */
#include "local.h"

static struct flashnet_stat source_of_task(const struct flashnet_task *task)
{
	return (struct flashnet_stat){
		.mode = task->attributes.mode,
		.size = task->length,
		.allocated = task->length,
		.mtime_sec = task->attributes.mtime.sec,
		.mtime_nsec = task->attributes.mtime.nsec,
	};
}

static int stage(struct worker *worker, struct destination *destination,
		 const struct flashnet_task *task)
{
	const struct flashnet_stat source = source_of_task(task);
	int err;

	*destination = (struct destination){ .path = task->path, .must_rename = true };
	err = destination_open(worker, destination, &source);
	for (size_t done = 0; !err && done < task->length;) {
		ssize_t more = write(destination->fd, (char *)task->buffer + done,
				     task->length - done);

		if (more < 0)
			err = worker_fail_local(worker, task->path);
		done += more;
	}
	if (!err)
		sync_file_range(destination->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return err;
}

static void finish(struct worker *worker, struct destination *destination,
		   struct flashnet_task *task, int err)
{
	const struct flashnet_stat source = source_of_task(task);

	err = err ?: destination_commit(worker, destination, &source);
	task->result = destination_close(worker, destination, err);
	task->stat = source;
	task->stat.kind = FLASHNET_FILE;
	destination->path = NULL;
}

/* Carries out some of the STORE tasks at the start of @tasks. Returns how many. */
size_t local_store(struct worker *worker, struct flashnet_task *tasks, size_t count)
{
	struct destination *staged = must(calloc(settings.staged_files, sizeof(*staged)));
	size_t taken = 0;

	count = MIN(count, settings.staged_files);
	for (; taken < count && tasks[taken].type == FLASHNET_TASK_STORE; taken++) {
		int err = stage(worker, &staged[taken], &tasks[taken]);

		if (err || staging_has_name(&staged[taken].staged))
			finish(worker, &staged[taken], &tasks[taken], err);
	}
	for (size_t i = 0; i < taken; i++)
		if (staged[i].path)
			finish(worker, &staged[i], &tasks[i], 0);
	free(staged);
	return taken;
}
