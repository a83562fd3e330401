// SPDX-License-Identifier: GPL-2.0-only
/* Works on several files of a tree at once, so that their round trips and commits overlap. */
#include <pthread.h>
#include <stdatomic.h>

#include "client.h"

struct jobs {
	const struct tree *tree;
	int (*job)(struct worker *worker, const struct item *item);
	const char *address;
	atomic_size_t next;
	atomic_int result;
	atomic_bool stopped;
};

struct helper {
	pthread_t thread;
	struct jobs *jobs;
	struct worker worker;
};

/* Whether all further files would fail in the same way. */
bool is_fatal(int err)
{
	return err == -ETIMEDOUT || err == -EPROTO || err == -EKEYREJECTED || err == -EROFS ||
	       err == -ENOSPC || err == -EDQUOT;
}

static void work(struct jobs *jobs, struct worker *worker)
{
	for (size_t i = jobs->next++; i < jobs->tree->count && !jobs->stopped; i = jobs->next++) {
		const struct item *item = &jobs->tree->items[i];
		int err = item->stat.kind == FLASHNET_DIRECTORY ? 0 : jobs->job(worker, item);

		if (err && !(is_fatal(err) && atomic_exchange(&jobs->stopped, true)))
			jobs->result = worker_report(worker, err);
	}
}

/* A helper that cannot start leaves its share to the others. */
static void *help(void *argument)
{
	struct helper *helper = argument;

	if (!worker_start(&helper->worker, helper->jobs->address))
		work(helper->jobs, &helper->worker);
	worker_stop(&helper->worker);
	return NULL;
}

/* Runs @job on each item that is not a directory, and reports its failures. */
int run_jobs(struct worker *worker, const struct tree *tree,
	     int (*job)(struct worker *worker, const struct item *item))
{
	struct jobs jobs = { .tree = tree, .job = job, .address = worker->address };
	struct helper *helpers = must(calloc(settings.jobs, sizeof(*helpers)));
	size_t files = 0, started = 0;

	for (size_t i = 0; i < tree->count; i++)
		files += tree->items[i].stat.kind != FLASHNET_DIRECTORY;
	while (started + 1 < MIN(settings.jobs, files)) {
		struct helper *helper = &helpers[started];

		helper->jobs = &jobs;
		helper->worker.index = started + 1;
		if (pthread_create(&helper->thread, NULL, help, helper))
			break;
		started++;
	}
	work(&jobs, worker);
	while (started)
		pthread_join(helpers[--started].thread, NULL);
	free(helpers);
	return jobs.result;
}
