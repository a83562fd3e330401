/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flashnet command, which does for remote files what ls, cp, mv and rm do for local ones. This
 * folder has the command line and the commands. A command hands visit_remotes() a function, which
 * is called for each remote operand with a connected worker. The commands are built on these parts,
 * each of which uses only those below it:
 *
 *   copy/       the copy of trees: what to do, and in which order
 *   transfer/   the copy of one file, and how it resumes
 *   side/       what is done alike on this machine and on a node
 *   local/      files on this machine
 *   tree/       lists of files, parallel jobs and progress
 *   worker/     one thread's session with the node; its header says how functions fail
 */
#ifndef CLIENT_H
#define CLIENT_H

#include "tree/tree.h"

/* What a command does with its remotes. Both functions report their failures. */
struct visitor {
	int (*visit)(struct worker *worker, const char *path, void *context);
	/* Finishes any work that @visit has queued, before the session ends. May be NULL. */
	int (*leave)(struct worker *worker, void *context);
	void *context;
	bool opens_files;
	bool has_sources;	/* on other nodes, perhaps */
	bool expands;		/* @visit gets each match of a pattern */
	bool takes_one;		/* and there may be only one */
};

/* visit.c */
int parse_remote(const char *text, struct remote *remote);
bool names_a_remote(const char *text);
void check_target_option(int count);
int expand_operand(struct worker *worker, const char *path, bool takes_one, struct paths *matches);
int connect_operand(struct worker *worker);
int visit_remotes(int count, char **remotes, const struct visitor *visitor);

/* mkdir.c */
int make_with_parents(struct worker *worker, const char *path);

/* put.c */
struct copy;
struct operand;
int prepare_destination(struct worker *worker, const char *path, int sources);
int add_for_node(struct worker *worker, struct copy *copy, struct operand operand,
		 const char *destination, bool into);

/* get.c */
int examine_remote_source(struct worker *worker, const char *path, bool keeps_link, char **real,
			  struct flashnet_stat *stat);

/* cp.c */
int read_from(struct worker *worker, const struct remote *source, const struct remote *destination);

/* secret.c */
int secret_prepare(void);
const char *secret_unless_generated(const char *name);

/* The commands, given their operands. */
int command_ls(int count, char **operands);
int command_stat(int count, char **operands);
int command_get(int count, char **operands);
int command_cat(int count, char **operands);
int command_put(int count, char **operands);
int command_cp(int count, char **operands);
int command_sync(int count, char **operands);
int command_sum(int count, char **operands);
int command_df(int count, char **operands);
int command_du(int count, char **operands);
int command_grant(int count, char **operands);
int command_mkdir(int count, char **operands);
int command_mount(int count, char **operands);
int command_mv(int count, char **operands);
int command_rm(int count, char **operands);

#endif /* CLIENT_H */
