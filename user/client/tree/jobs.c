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
#define ADAPTER_DESCRIPTORS	6

/* A job that stages several files needs these for each further one. */
#define STAGED_DESCRIPTORS	2
#define MAX_STAGED_FILES	64

struct jobs {
	size_t count;
	job_action *job;
	void *context;
	const char *path;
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
 * Raises the limit on descriptors as far as it may, and runs fewer jobs if that is not enough. Each
 * job has so many @sessions. Returns whether one descriptor is left over for other use.
 */
bool jobs_fit_descriptors(unsigned int sessions)
{
	bool tcp = !strcmp(settings.options.transport ?: "tcp", "tcp");
	unsigned int connections = settings.options.connections ?: 1, unused = 0, spare;
	unsigned int each = FILE_DESCRIPTORS + sessions * (SESSION_DESCRIPTORS +
			    connections * (tcp ? TCP_DESCRIPTORS : ADAPTER_DESCRIPTORS));
	unsigned int plenty = settings.jobs * (each + STAGED_DESCRIPTORS * MAX_STAGED_FILES);
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		limit.rlim_cur = limit.rlim_max;
	for (int fd = 0; fd < limit.rlim_cur && unused < plenty; fd++)
		unused += fcntl(fd, F_GETFD) < 0;
	settings.jobs = MIN(unused / each, settings.jobs) ?: 1;
	spare = unused - MIN(unused, settings.jobs * each);
	settings.staged_files = MAX(spare / settings.jobs / STAGED_DESCRIPTORS, 1);
	return spare;
}

static void work(struct jobs *jobs, struct worker *worker)
{
	for (size_t i = jobs->next++; i < jobs->count && !jobs->lost; i = jobs->next++) {
		int err = jobs->job(worker, i, jobs->context);

		/* Only the first worker that loses the node reports it. */
		if (err && (!worker->lost || !atomic_exchange(&jobs->lost, true)))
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

	if (!worker->session || !source_of(worker)->session)
		worker->lost = worker_start(worker) || node_check_export(worker, helper->jobs->path);
	if (!worker->lost)
		work(helper->jobs, worker);
	return NULL;
}

static void hire_helpers(struct worker *worker)
{
	worker->helpers = must(calloc(settings.jobs, sizeof(*worker->helpers)));
	for (unsigned int i = 0; i < settings.jobs - 1; i++) {
		worker->helpers[i] = (struct worker){ .address = worker->address, .index = i + 1 };
		if (worker->source)
			worker_set_source(&worker->helpers[i], worker->source->address);
	}
}

/*
 * Runs @job for each number below @count, and reports its failures. If the node is lost, some are
 * left untried. @path is in the export that the jobs use.
 */
int run_jobs(struct worker *worker, const char *path, size_t count, job_action *job, void *context)
{
	struct jobs jobs = { count, job, context, path, .lost = worker->lost };
	struct helper helpers[MAX_JOBS];
	size_t started = 0;

	if (!worker->helpers)
		hire_helpers(worker);
	for (size_t i = 0; i + 1 < MIN(settings.jobs, count) && !worker->lost; i++) {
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
