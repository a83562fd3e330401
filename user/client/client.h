/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flashnet command. Functions that return an int give 0 or a negative errno. Those that take
 * a worker leave the reason in it; all others have reported it.
 */
#ifndef CLIENT_H
#define CLIENT_H

#include <errno.h>
#include <flashnet.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "output.h"

#define MAX_JOBS	64
#define MAX_ATTEMPTS	4	/* at a file that changes, or that the node loses, on the way */

struct settings {
	struct flashnet_options options;
	uint64_t offset;
	uint64_t length;
	unsigned int jobs;
	mode_t umask;
	bool json, long_listing, recursive, parents, no_clobber, progress;
};

extern struct settings settings;

/* A session, and the thread that uses it. */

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
	char *address;
	unsigned int index;
	char message[MESSAGE_SIZE];

	char *memory;
	struct chunk chunks[PIPELINE_DEPTH];
	struct flashnet_request unsent[PIPELINE_DEPTH];
	unsigned int unsent_count, in_flight;
	unsigned int head, tail;	/* chunks ever added, and ever removed */
	int error;			/* of the first request that failed */
};

typedef int remote_action(struct worker *worker, const char *path, void *context);

/* worker.c */
const char *remote_path(const char *remote);
int worker_start(struct worker *worker, const char *remote);
void worker_stop(struct worker *worker);
__printf(3, 4) int worker_fail(struct worker *worker, int err, const char *format, ...);
int worker_fail_local(struct worker *worker, const char *path);
int worker_check(struct worker *worker, int result);
int worker_report(struct worker *worker, int err);
int worker_stat(struct worker *worker, const char *path, struct flashnet_stat *stat);
int visit_remotes(int count, char **remotes, remote_action *act, void *context);

/* pipeline.c */
struct chunk *pipeline_next(struct worker *worker);
void pipeline_add(struct worker *worker, struct flashnet_file *file, enum flashnet_opcode opcode,
		  uint64_t offset, size_t length);
int pipeline_poll(struct worker *worker);
int pipeline_wait(struct worker *worker);
struct chunk *pipeline_take(struct worker *worker);
int pipeline_finish(struct worker *worker, int err);

/* The files that a command works on. A directory comes before all that is in it. */

struct item {
	char *remote;
	char *local;			/* NULL unless the command copies */
	struct flashnet_stat stat;	/* of the source */
};

struct tree {
	struct item *items;
	size_t count, room;
};

/* tree.c */
char *path_join(const char *directory, const char *name);
char *path_name(const char *path);
bool ends_in_slash(const char *path);
void tree_add(struct tree *tree, char *remote, char *local, const struct flashnet_stat *stat);
int tree_add_children(struct tree *tree, struct worker *worker, size_t parent);
int tree_expand(struct tree *tree, struct worker *worker);
void tree_free(struct tree *tree);

/* jobs.c */
bool is_fatal(int err);
int run_jobs(struct worker *worker, const struct tree *tree,
	     int (*job)(struct worker *worker, const struct item *item));

/* names.c */
int ensure_directory(struct worker *worker, const char *path, mode_t mode);

/* get.c */
bool is_local_directory(const char *path);

/* download.c */
int download_file(struct worker *worker, const struct item *item);
int download_stream(struct worker *worker, const char *path, int fd, const char *name);

/* upload.c */
int upload_file(struct worker *worker, const struct item *item);

/* staging.c */
struct staged_file {
	int fd;
	const char *path;
	char *temporary;		/* its name meanwhile, or empty */
};

void staging_init(void);
int staging_create(struct worker *worker, const char *path, mode_t mode, struct staged_file *file);
int staging_commit(struct worker *worker, struct staged_file *file);
void staging_close(struct staged_file *file);

/* progress.c */
void progress_expect(const struct tree *tree);
void progress_advance(int64_t bytes);
void progress_count_file(uint64_t size);
void progress_erase(void);
void progress_finish(void);

/* The commands, given their operands. */
int command_ls(int count, char **operands);
int command_stat(int count, char **operands);
int command_get(int count, char **operands);
int command_cat(int count, char **operands);
int command_put(int count, char **operands);
int command_mkdir(int count, char **operands);
int command_mv(int count, char **operands);
int command_rm(int count, char **operands);

#endif /* CLIENT_H */
