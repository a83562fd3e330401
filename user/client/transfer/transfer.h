/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies one file, of any size and kind. download.c writes it on this machine, and upload.c on a
 * node. Both check that the source did not change meanwhile, and start again if it did, so that a
 * copy never mixes two versions.
 *
 * A large file is written as a partial, whose name stands for one version of the source. A later
 * attempt or command that finds the partial believes none of it: resume.c compares its checksums
 * with the source's, and only what differs is sent.
 */
#ifndef CLIENT_TRANSFER_H
#define CLIENT_TRANSFER_H

#include <pthread.h>
#include <semaphore.h>

#include "../side/side.h"

/* A smaller file starts over, and so leaves nothing behind. */
#define RESUMABLE_SIZE	(32 << 20)

struct keeper {
	struct flashnet_file *file;
	pthread_t thread;
	sem_t stop;
	bool running;
};

/* keeper.c */
void keeper_start(struct keeper *keeper, struct flashnet_file *file, bool needed);
void keeper_stop(struct keeper *keeper);

/* An open file on either side. */
struct open_file {
	struct worker *worker;
	const char *name;
	struct flashnet_file *file;	/* NULL for a local one */
	int fd;
};

/* What a partial holds. Zeroed, it says that the partial is empty. */
struct leftover {
	uint64_t end;			/* past which it has no data */
	bool *differs;			/* for each segment before @end */
};

/* resume.c */
int open_file_next_data(const struct open_file *file, uint64_t size, uint64_t *offset,
			uint64_t *end);
bool node_can_resume(struct flashnet_file *file);
uint64_t version_of(const struct flashnet_stat *stat);
int leftover_examine(struct leftover *leftover, const struct open_file *partial,
		     const struct open_file *source, uint64_t size);
void leftover_forget(struct leftover *leftover);

typedef int range_sender(void *context, uint64_t offset, uint64_t end);
int send_missing(const struct leftover *leftover, const struct open_file *source,
		 const struct flashnet_stat *stat, range_sender *send, void *context);

/* Reads one version of a remote file. The caller sets the fields up to @stat. */
struct fetch {
	struct open_file from;
	int (*emit)(struct fetch *fetch, const struct chunk *chunk);
	bool is_final;			/* what it emits cannot be taken back, as from a pipe */
	struct flashnet_stat stat;	/* of the version being read */
};

/* fetch.c */
int fetch_open(struct fetch *fetch);
int fetch_check_version(struct fetch *fetch);
range_sender fetch_range;
int fetch_finish(struct fetch *fetch, int err);
void fetch_close(struct fetch *fetch);

/* The file that an upload reads. */
struct source {
	/* Notes the version that @send is to send. */
	int (*begin)(struct source *source);
	/* Leaves the length in @position. A hole at the end is not sent. */
	int (*send)(struct source *source);

	struct worker *worker;		/* that writes */
	struct flashnet_file *to;
	struct leftover leftover;	/* what @to holds already */
	bool shared;			/* @to is a partial, which another command may be filling */
	double synced_at;		/* when the partial was last made durable */

	struct fetch fetch;		/* of a local file, only @from and @stat are used */
	struct stat status;		/* of a local file */
	off_t start;			/* where its contents begin; negative if it cannot seek */
	bool sized;			/* its size can be believed */
	uint64_t position;		/* up to which data has been queued */
	uint64_t consumed;		/* from one that cannot seek */
	bool ended;
};

/* source.c */
void source_init(struct source *source, struct worker *worker, int fd, const char *name);
void source_advance(struct source *source, uint64_t position);
int source_await_chunk(struct source *source, struct chunk **chunk);
bool source_rewind(struct source *source);

/* relay.c */
void relay_init(struct source *source, struct worker *worker, const char *path);

/* download.c */
int download_file(struct worker *worker, struct item *item);
int download_to_fd(struct worker *worker, const char *path, int fd, const char *name);

/* upload.c */
int upload_file(struct worker *worker, struct item *item);
int relay_file(struct worker *worker, struct item *item);

#endif /* CLIENT_TRANSFER_H */
