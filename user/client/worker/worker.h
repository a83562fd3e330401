/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A worker is one thread with its own session of libflashnet. The main thread's worker may have
 * helpers, so that several files move at once. This part has what one worker does with its node:
 * it connects, repeats the requests that a reboot has interrupted, keeps several chunks of a file
 * in flight, and closes its file before a signal ends the command.
 *
 * A function that returns an int gives 0 or a negative errno. If it takes a worker, it leaves the
 * reason for a failure there, and worker_report() prints that. A function that is said to "report"
 * a failure has printed the reason already.
 */
#ifndef CLIENT_WORKER_H
#define CLIENT_WORKER_H

#include <errno.h>
#include <flashnet.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../settings.h"
#include "output.h"
#include "remote.h"

#define MAX_ATTEMPTS	4	/* for a file that changes, or is lost by the node, during a copy */
#define PIPELINE_DEPTH	8
#define CHUNK_SIZE	((size_t)1 << 20)

struct chunk {
	char *data;
	uint64_t offset;
	size_t length;
	bool done;
};

struct worker {
	struct flashnet_session *session;
	const char *address;
	unsigned int index;		/* 0 for the main thread's worker */
	struct worker *source;		/* in a copy between two nodes, for the one that is read */
	struct worker *owner;		/* whose @source this is; it gets the failures */
	struct worker *helpers;		/* settings.jobs - 1, in the main worker only */
	char *message;
	bool lost;			/* all further calls to the node would fail too */

	char *memory;
	struct chunk chunks[PIPELINE_DEPTH];
	struct flashnet_request unsent[PIPELINE_DEPTH];
	unsigned int unsent_count, in_flight;
	unsigned int head, tail;	/* chunks ever added, and ever removed */
	int error;			/* of the first request that failed */
};

/* Gets each entry of a directory. Without @stat, the worker says why it could not be examined. */
typedef void entry_visitor(void *context, const char *name, const struct flashnet_stat *stat);

/* Paths that the list owns. */
struct paths {
	char **each;
	size_t count;
};

/* The worker through which a copy reads. */
static inline struct worker *source_of(struct worker *worker)
{
	return worker->source ?: worker;
}

/* worker.c */
void worker_set_source(struct worker *worker, const char *address);
int worker_start(struct worker *worker);
void worker_stop(struct worker *worker);
__printf(3, 4) int worker_fail(struct worker *worker, int err, const char *format, ...);
int worker_fail_local(struct worker *worker, const char *path);
int worker_fail_remote(struct worker *worker, int err, const char *path, const char *why);
int worker_check(struct worker *worker, int result);
int worker_report(struct worker *worker, int err);

/* pipeline.c */
struct chunk *pipeline_next(struct worker *worker);
void pipeline_add(struct worker *worker, struct flashnet_file *file, enum flashnet_opcode opcode,
		  uint64_t offset, size_t length);
int pipeline_poll(struct worker *worker);
int pipeline_wait(struct worker *worker);
bool pipeline_is_ready(const struct worker *worker);
struct chunk *pipeline_take(struct worker *worker);
int pipeline_finish(struct worker *worker, int err);

/* interrupt.c */
void interrupt_init(void);
int interrupt_fd(void);
int interrupt_check(struct worker *worker);
void interrupt_defer(void);
void interrupt_allow(void);

/* pace.c */
int pace(struct worker *worker, uint64_t bytes);

/* path.c */
unsigned long long random_number(void);
char *path_join(const char *directory, const char *name);
char *path_name(const char *path);
char *path_beside(const char *path, const char *name);
char *path_temporary(const char *path);
bool ends_in_dot(const char *path);
bool means_directory(const char *path);
void paths_add(struct paths *paths, char *path);
void paths_clear(struct paths *paths);

/* node.c */
bool worth_repeating(int err);
bool same_file(const struct flashnet_stat *a, const struct flashnet_stat *b);
int node_stat(struct worker *worker, const char *path, struct flashnet_stat *stat);
int node_list(struct worker *worker, const char *path, entry_visitor *visit, void *context);
int node_check_export(struct worker *worker, const char *path);
int node_setattr(struct worker *worker, const char *path,
		 const struct flashnet_attributes *attributes);
int node_has(struct worker *worker, const char *path, const struct flashnet_stat *file);
int node_ensure_directory(struct worker *worker, const char *path, mode_t mode);
int node_examine_destination(struct worker *worker, const char *path, int sources);

/* links.c */
int node_follow(struct worker *worker, const char *path, char **real, struct flashnet_stat *stat);
int node_examine_source(struct worker *worker, const char *path, char **real,
			struct flashnet_stat *stat);

/* glob.c */
bool is_pattern(const char *path);
int node_expand(struct worker *worker, const char *pattern, struct paths *matches);

#endif /* CLIENT_WORKER_H */
