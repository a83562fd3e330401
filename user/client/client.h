/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flashnet command. Functions that return an int give 0 or a negative errno. Those that take
 * a worker leave the reason in it, unless they say that they report it.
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
#include "remote.h"

#define MAX_JOBS	64
#define MAX_ATTEMPTS	4	/* at a file that changes, or that the node loses, on the way */

struct settings {
	struct flashnet_options options;
	uint64_t offset;
	uint64_t length;
	unsigned int jobs;
	mode_t umask;
	bool json, long_listing, recursive, parents, no_clobber, force, keep_mode, progress;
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
	const char *address;
	unsigned int index;		/* 0 for the main thread's */
	struct worker *helpers;		/* of that one: settings.jobs - 1, connected when needed */
	char *message;
	bool lost;			/* all further calls to the node would fail too */

	char *memory;
	struct chunk chunks[PIPELINE_DEPTH];
	struct flashnet_request unsent[PIPELINE_DEPTH];
	unsigned int unsent_count, in_flight;
	unsigned int head, tail;	/* chunks ever added, and ever removed */
	int error;			/* of the first request that failed */
};

/* What a command does with its remotes. Both functions report their failures. */
struct visitor {
	int (*visit)(struct worker *worker, const char *path, void *context);
	/* Does what @visit has put off, before the session ends. May be NULL. */
	int (*leave)(struct worker *worker, void *context);
	void *context;
	bool opens_files;
};

/* worker.c */
int worker_start(struct worker *worker);
__printf(3, 4) int worker_fail(struct worker *worker, int err, const char *format, ...);
int worker_fail_local(struct worker *worker, const char *path);
int worker_fail_remote(struct worker *worker, int err, const char *path, const char *why);
int worker_check(struct worker *worker, int result);
int worker_report(struct worker *worker, int err);
int parse_remote(const char *text, struct remote *remote);
int visit_remotes(int count, char **remotes, const struct visitor *visitor);

/* pipeline.c */
struct chunk *pipeline_next(struct worker *worker);
void pipeline_add(struct worker *worker, struct flashnet_file *file, enum flashnet_opcode opcode,
		  uint64_t offset, size_t length);
int pipeline_poll(struct worker *worker);
int pipeline_wait(struct worker *worker);
struct chunk *pipeline_take(struct worker *worker);
int pipeline_finish(struct worker *worker, int err);

/* interrupt.c */
void interrupt_init(void);
int interrupt_fd(void);
int interrupt_check(struct worker *worker);
void interrupt_defer(void);
void interrupt_allow(void);

/* path.c */
char *path_join(const char *directory, const char *name);
char *path_name(const char *path);
bool ends_in_dot(const char *path);
bool means_directory(const char *path);

/* node.c */
bool worth_repeating(int err);
bool same_file(const struct flashnet_stat *a, const struct flashnet_stat *b);
int node_stat(struct worker *worker, const char *path, struct flashnet_stat *stat);
int node_check_export(struct worker *worker, const char *path);
int node_setattr(struct worker *worker, const char *path,
		 const struct flashnet_attributes *attributes);
int node_has(struct worker *worker, const char *path, const struct flashnet_stat *file);
int node_ensure_directory(struct worker *worker, const char *path, mode_t mode);
int node_examine_destination(struct worker *worker, const char *path, int sources);

/* The files that a command works on. A directory comes before all that is in it. */

struct item {
	struct item *parent;		/* NULL for an operand */
	struct flashnet_stat stat;	/* of the source */
	char *local;			/* an operand's local path, if it has one */
	bool failed;
	bool created;			/* a directory that the copy has made */
	char name[];			/* an operand's is its remote path */
};

struct tree {
	struct item **items;
	size_t count, room;
};

typedef int tree_lister(struct worker *worker, struct tree *tree, struct item *directory);
typedef int item_action(struct worker *worker, struct item *item);

static inline bool is_directory(const struct item *item)
{
	return item->stat.kind == FLASHNET_DIRECTORY;
}

/* tree.c */
struct item *tree_add(struct tree *tree, struct item *parent, const char *name,
		      const struct flashnet_stat *stat);
char *item_remote_path(const struct item *item);
char *item_local_path(const struct item *item);
tree_lister tree_list_remote;
int tree_expand(struct worker *worker, struct tree *tree, tree_lister *list);
void tree_clear(struct tree *tree);

/* jobs.c */
bool jobs_fit_descriptors(void);
int run_jobs(struct worker *worker, const struct tree *tree, item_action *job);

/* progress.c */
void progress_offer_bar(void);
void progress_start(void);
void progress_expect(const struct tree *tree);
void progress_advance(int64_t bytes);
void progress_count_file(uint64_t size);
void progress_count(const struct flashnet_stat *stat);
void progress_erase(void);
int progress_finish(int result);

/* secret.c */
int secret_prepare(void);
const char *secret_unless_generated(const char *name);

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
