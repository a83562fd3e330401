/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * flashnet-ctl, which administers a node. It holds both the node's state and its configuration as
 * JSON. This folder has the command line and the commands, which alone read the options. They are
 * built on five parts, each of which uses only those after it:
 *
 *   view/     tables, JSON output and Prometheus metrics
 *   store/    saved configurations, and the list of what a restore still waits for
 *   node/     the ioctls that change the running node and read its state
 *   config/   what a configuration may hold
 *   base/     how functions fail, and shorthand for JSON
 */
#ifndef CTL_H
#define CTL_H

#include "view/view.h"

#define DEFAULT_CONFIG		"/etc/flashnet/config.json"

struct settings {
	struct json_object *export;	/* what the options say of an export; null takes away */
	uint32_t interval_ms;
	uint32_t timeout_ms;		/* 0 for none */
	unsigned int count;		/* 0 for no end */
	uint64_t limit;			/* bytes a second; 0 for none */
	bool json, prometheus, all, keep_going, check, background, force, prune, follow, rdma;
};

extern struct settings settings;

/* check.c */
int check_config_file(const char *path, struct json_object *config);

/* pools.c */
struct json_object *pool_find(const char *name);
int pool_open(struct json_object *pool);
int pool_await(struct json_object *pool);
void print_task(FILE *out, struct json_object *pool);

/* status.c */
void print_rdma_connections(struct json_object *node);

/* The commands, given their operands. */
int command_listen(int count, char **operands);
int command_unlisten(int count, char **operands);
int command_disconnect(int count, char **operands);
int command_register(int count, char **operands);
int command_update(int count, char **operands);
int command_unregister(int count, char **operands);
int command_list(int count, char **operands);
int command_status(int count, char **operands);
int command_connections(int count, char **operands);
int command_stats(int count, char **operands);
int command_audit(int count, char **operands);
int command_top(int count, char **operands);
int command_scrub(int count, char **operands);
int command_pool(int count, char **operands);
int command_genkey(int count, char **operands);
int command_save(int count, char **operands);
int command_restore(int count, char **operands);
int command_clear(int count, char **operands);

#endif /* CTL_H */
