/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copying, for get, put and cat. copy.c decides the order, which is the same in both directions:
 * list the sources, make the directories, copy the files in parallel, and finish the directories.
 * download.c and upload.c copy one file. Both check that the source did not change meanwhile, and
 * start again if it did, so that a copy never mixes two versions.
 */
#ifndef CLIENT_COPY_H
#define CLIENT_COPY_H

#include <pthread.h>
#include <semaphore.h>

#include "../local/local.h"
#include "../tree/tree.h"

/* The steps in which get and put differ. */
struct direction {
	tree_lister *list;
	/*
	 * Makes the directory and sets @created, unless it exists. Whatever its final mode, its
	 * owner may write to it for now.
	 */
	item_action *make_directory;
	item_action *copy_file;
	/* Gives a directory that was created its mode and time, once it is full. */
	item_action *finish_directory;
};

struct copy {
	const struct direction *direction;
	struct tree batch;	/* operands that have yet to be copied, and whose names differ */
	void *targets;		/* a tsearch() tree of the names taken in the destination */
	struct target *pending;	/* the targets of the batch's operands */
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

/* The file that put reads. */
struct source {
	int fd;
	const char *name;
	struct stat stat;		/* of the version being read */
	off_t start;			/* where its contents begin; negative if it cannot seek */
	bool sized;			/* stat.st_size can be believed */
	uint64_t position;		/* up to which data has been queued */
	uint64_t consumed;		/* from one that cannot seek */
	bool ended;
};

/* source.c */
void source_init(struct source *source, int fd, const char *name);
int source_begin(struct worker *worker, struct source *source);
int source_send(struct worker *worker, struct source *source, struct flashnet_file *file);
bool source_rewind(struct source *source);

/* download.c */
item_action download_file;
int download_to_fd(struct worker *worker, const char *path, int fd, const char *name);

/* upload.c */
item_action upload_file;

#endif /* CLIENT_COPY_H */
