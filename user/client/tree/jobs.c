// SPDX-License-Identifier: GPL-2.0-only
/* Works on several files of a tree at once, so that their round trips and commits overlap. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "tree.h"

/* The most descriptors that a job needs: for its session, its local file, and each connection. */
#define SESSION_DESCRIPTORS	6
#define FILE_DESCRIPTORS	3
#define TCP_DESCRIPTORS		1
#define VERBS_DESCRIPTORS	4

struct jobs {
	const struct tree *tree;
	item_action *job;
	atomic_size_t next;
	atomic_int result;
	atomic_bool lost;
};

struct helper {
	pthread_t thread;
	struct jobs *jobs;
	struct worker *worker;
};

/*
 * Raises the limit on descriptors as far as it may, and runs fewer jobs if that is not enough.
 * Returns whether one descriptor is left over for other use.
 */
bool jobs_fit_descriptors(void)
{
	bool tcp = !strcmp(settings.options.transport ?: "tcp", "tcp");
	unsigned int connections = settings.options.connections ?: 1, unused = 0;
	unsigned int each = SESSION_DESCRIPTORS + FILE_DESCRIPTORS +
			    connections * (tcp ? TCP_DESCRIPTORS : VERBS_DESCRIPTORS);
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		limit.rlim_cur = limit.rlim_max;
	for (int fd = 0; fd < limit.rlim_cur && unused < settings.jobs * each + 1; fd++)
		unused += fcntl(fd, F_GETFD) < 0;
	settings.jobs = MAX(unused / each, 1);
	return unused > settings.jobs * each;
}

static bool needs_job(const struct item *item)
{
	return !is_directory(item) && !item->failed;
}

static void work(struct jobs *jobs, struct worker *worker)
{
	for (size_t i = jobs->next++; i < jobs->tree->count && !jobs->lost; i = jobs->next++) {
		struct item *item = jobs->tree->items[i];
		int err = needs_job(item) ? jobs->job(worker, item) : 0;

		if (!err)
			continue;
		item->failed = true;
		/* Only the first worker that loses the node reports it. */
		if (!worker->lost || !atomic_exchange(&jobs->lost, true))
			jobs->result = worker_report(worker, err);
	}
}

/*
 * A helper that cannot connect leaves its share of the files to the others. So does one that
 * reaches a node which has just rebooted and has not restored the export yet.
 */
static void *help(void *argument)
{
	struct helper *helper = argument;
	struct worker *worker = helper->worker;

	if (!worker->session)
		worker->lost = worker_start(worker) ||
			       node_check_export(worker, helper->jobs->tree->items[0]->name);
	if (!worker->lost)
		work(helper->jobs, worker);
	return NULL;
}

static void hire_helpers(struct worker *worker)
{
	worker->helpers = must(calloc(settings.jobs, sizeof(*worker->helpers)));
	for (unsigned int i = 0; i < settings.jobs - 1; i++)
		worker->helpers[i] = (struct worker){ .address = worker->address, .index = i + 1 };
}

/*
 * Runs @job on each item that is not a directory and has not failed. Reports and marks those at
 * which it fails. If the node is lost, some are left untried.
 */
int run_jobs(struct worker *worker, const struct tree *tree, item_action *job)
{
	struct jobs jobs = { .tree = tree, .job = job, .lost = worker->lost };
	struct helper helpers[MAX_JOBS];
	size_t files = 0, started = 0;

	for (size_t i = 0; i < tree->count && !worker->lost; i++)
		files += needs_job(tree->items[i]);
	if (!worker->helpers)
		hire_helpers(worker);
	for (size_t i = 0; i + 1 < MIN(settings.jobs, files); i++) {
		struct helper *helper = &helpers[started];

		*helper = (struct helper){ .jobs = &jobs, .worker = &worker->helpers[i] };
		if (!helper->worker->lost && !pthread_create(&helper->thread, NULL, help, helper))
			started++;
	}
	work(&jobs, worker);
	while (started)
		pthread_join(helpers[--started].thread, NULL);
	worker->lost = jobs.lost;
	return jobs.result;
}
