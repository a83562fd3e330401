/* SPDX-License-Identifier: GPL-2.0-only */
/* What get and put share. */
#ifndef CLIENT_COPY_H
#define CLIENT_COPY_H

#include <pthread.h>
#include <semaphore.h>

#include "client.h"

/* Where the two differ. */
struct direction {
	tree_lister *list;
	/* Sets @created, unless it was there. Its owner can fill it, whatever its mode will be. */
	item_action *make_directory;
	item_action *copy_file;
	/* Gives a directory that was created its mode and time, once it is full. */
	item_action *finish_directory;
};

struct copy {
	const struct direction *direction;
	struct tree batch;	/* operands that have yet to be copied, and whose names differ */
	void *claims;		/* a tsearch() tree of the names taken in the destination */
	struct claim *pending;	/* those of the batch */
};

struct operand {
	const char *name;	/* its last component; empty if only its contents are copied */
	const char *shown;	/* in messages */
	const char *remote;
	const char *local;	/* NULL for standard input */
	struct flashnet_stat stat;
};

/* copy.c. These report their failures. */
int copy_add(struct worker *worker, struct copy *copy, const struct operand *operand);
int copy_flush(struct worker *worker, struct copy *copy);
void copy_free(struct copy *copy);

struct keeper {
	struct flashnet_file *file;
	pthread_t thread;
	sem_t stop;
	bool running;
};

/* keeper.c */
void keeper_start(struct keeper *keeper, struct flashnet_file *file, bool needed);
void keeper_stop(struct keeper *keeper);

/* download.c */
item_action download_file;
int download_stream(struct worker *worker, const char *path, int fd, const char *name);

/* upload.c */
item_action upload_file;

#endif /* CLIENT_COPY_H */
