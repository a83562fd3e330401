// SPDX-License-Identifier: GPL-2.0-only
/* The two sides, and single tasks on either. */
#include "side.h"

static int follow_local(struct worker *worker, const char *path, char **real,
			struct flashnet_stat *stat)
{
	*real = must(strdup(path));
	return local_stat(worker, path, true, stat);
}

const struct side local_side = {
	.follow = follow_local,
	.list = local_list,
	.batch = local_batch,
};

static int list_node(struct worker *worker, const char *path, bool follow, entry_visitor *visit,
		     void *context)
{
	return node_list(worker, path, visit, context);
}

/* The loss of the node is the failure that counts, even if another came first. */
static int batch_on_node(struct worker *worker, struct flashnet_task *tasks, size_t count)
{
	int err = worker_check(worker, flashnet_batch(worker->session, tasks, count));

	for (size_t i = 0; i < count && !worker->lost; i++)
		if (tasks[i].result == -ETIMEDOUT)
			err = worker_fail(worker, worker_check(worker, -ETIMEDOUT),
					  "%s: the node does not answer", worker->address);
	return err;
}

const struct side node_side = {
	.is_node = true,
	.follow = node_follow,
	.list = list_node,
	.batch = batch_on_node,
};

/* For a task that does no harm if it is carried out twice. */
int side_do(struct worker *worker, const struct side *side, struct flashnet_task *task)
{
	int attempts = 0, err;

	do {
		err = side->batch(worker, task, 1);
	} while (worth_repeating(err) && ++attempts < MAX_ATTEMPTS);
	return err;
}

int side_stat(struct worker *worker, const struct side *side, const char *path,
	      struct flashnet_stat *stat)
{
	struct flashnet_task task = { .type = FLASHNET_TASK_STAT, .path = path };
	int err = side_do(worker, side, &task);

	*stat = task.stat;
	return err;
}

int side_set_mode(struct worker *worker, const struct side *side, const char *path, mode_t mode)
{
	return side_do(worker, side, &(struct flashnet_task){
		.type = FLASHNET_TASK_SETATTR,
		.path = path,
		.attributes = { .set = FLASHNET_SET_WHOLE_MODE, .mode = mode & ALLPERMS },
	});
}

int side_fail(struct worker *worker, const struct side *side, int err, const char *path,
	      const char *why)
{
	return side->is_node ? worker_fail_remote(worker, err, path, why) :
			       worker_fail(worker, err, "%s: %s", path, why);
}
