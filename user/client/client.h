/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flashnet command, which does for remote files what ls, cp, mv and rm do for local ones. This
 * folder has the command line and the commands. A command hands visit_remotes() a function, which
 * is called for each remote operand with a connected worker. The commands are built on four parts:
 *
 *   copy/     the order of a copy, and the transfer of one file; uses the other three
 *   local/    files on this machine; uses worker/
 *   tree/     lists of files, parallel jobs and progress; uses worker/
 *   worker/   one thread's session with the node; its header says how functions fail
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
};

/* visit.c */
int parse_remote(const char *text, struct remote *remote);
int visit_remotes(int count, char **remotes, const struct visitor *visitor);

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
int command_mount(int count, char **operands);
int command_mv(int count, char **operands);
int command_rm(int count, char **operands);

#endif /* CLIENT_H */
