/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CHECKED_LOAD_H
#define CHECKED_LOAD_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK		4096UL
#define MAX_REQUEST	(64 * BLOCK)
#define MAX_BATCH	16U

enum action { READ, WRITE, DURABLE_WRITE, PUNCH, TRUNCATE, SYNC };
enum way { REMOTE, BUFFERED, DIRECT, MAPPED };

/* TRUNCATE cuts the file at @offset, and grows it by @length again. */
struct request {
	enum action action;
	enum way way;
	size_t offset;
	size_t length;
	uint64_t version;
	int error;
	uint64_t *words;
};

/* ledger.c: what the file may hold. Whatever it must not hold ends the program. */
void ledger_open(const char *path, size_t *size, size_t *cell_size, bool faults);
void ledger_issue(struct request *request);
void ledger_complete(const struct request *request);
/* After a sync has failed, only what was durable before is sure to be there. */
void ledger_forget(void);

/* remote.c */
void remote_open(const char *address, size_t size);
void remote_submit(struct request *request);
void remote_wait(void);
int remote_reopen(void);

/* local.c */
void local_open(const char *path, size_t size);
void local_run(struct request *request);

#endif /* CHECKED_LOAD_H */
