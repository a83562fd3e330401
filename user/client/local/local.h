/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Files on this machine. This part reaches paths of any length, does for local files what the tasks
 * of libflashnet do for remote ones, and creates the files that a copy writes. Where it can,
 * it writes such a file under no name or a temporary one, and renames it when it is complete. A
 * failed copy then leaves the old file as it was.
 *
 * Functions that take no worker fail as system calls do: they return -1 with errno set.
 */
#ifndef CLIENT_LOCAL_H
#define CLIENT_LOCAL_H

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../worker/worker.h"

/* A path of any length, as the arguments of an *at() system call. */
struct place {
	int dir;
	const char *name;
	char *link_text;	/* holds @name, once a symbolic link has been followed */
	bool confined;		/* see place_confine() */
};

/* place.c */
char *place_confine(char *path);
int place_find(struct place *place, const char *path);
int place_follow(struct place *place, bool *descriptor);
int place_open_parent(const struct place *place, int flags, mode_t mode);
void place_release(struct place *place);
int open_path(const char *path, int flags);
int stat_path(const char *path, struct stat *status);
bool is_local_twin(const struct stat *local, const struct flashnet_stat *remote);

/* permissions.c */
int inherit_permissions(int fd, const struct place *place, const struct stat *old, mode_t mode);

/* A file that gets its name only once it is complete. */
struct staged_file {
	int fd;
	const struct place *place;
	mode_t mode;			/* of its source */
	bool private;			/* was created for its owner alone */
	struct temporary_name *name;
	const char *partial;		/* its path, if it outlasts the command; otherwise NULL */
};

/* staging.c */
void staging_init(void);
int staging_create(struct staged_file *file, const struct place *place, unsigned int slot,
		   mode_t mode, bool replaces);
int staging_adopt(struct staged_file *file, const char *partial, mode_t mode);
bool staging_has_name(const struct staged_file *file);
int staging_commit(struct staged_file *file);
void staging_close(struct staged_file *file);

/* The file that a copy writes. */
struct destination {
	const char *path;
	bool must_rename;		/* or else fail */
	bool in_place;			/* a rename cannot replace it */
	bool retry_in_place;		/* an earlier attempt's rename was refused */
	bool replaces;
	bool regular;
	int fd;
	struct place place;
	struct staged_file staged;
};

/* destination.c */
int destination_open(struct worker *worker, struct destination *destination,
		     const struct flashnet_stat *source);
int destination_commit(struct worker *worker, struct destination *destination,
		       const struct flashnet_stat *source);
int destination_close(struct worker *worker, struct destination *destination, int err);

/* durable.c. Makes the names in a directory durable, once a run of changes to it has ended. */
struct changed_directory {
	char *path;
};

int directory_note_change(struct worker *worker, struct changed_directory *last, const char *path);
int directory_sync(struct worker *worker, struct changed_directory *last);

/* read.c */
void describe_local(struct flashnet_stat *stat, const struct stat *status);
int local_stat(struct worker *worker, const char *path, bool follow, struct flashnet_stat *stat);
int local_list(struct worker *worker, const char *path, bool follow, entry_visitor *visit,
	       void *context);
bool local_has_nanoseconds(const char *path);
void await_next_tick(const struct stat *status);
int check_unchanged(struct worker *worker, int fd, const char *name, const struct stat *before);
int fail_changed(struct worker *worker, const char *name);
int64_t local_sum(struct worker *worker, int fd, const char *name, off_t offset, uint64_t length,
		  uint32_t *crc);
int64_t local_read_task(struct worker *worker, struct flashnet_task *task);

/* store.c */
size_t local_store(struct worker *worker, struct flashnet_task *tasks, size_t count);

/* tasks.c */
int local_batch(struct worker *worker, struct flashnet_task *tasks, size_t count);

#endif /* CLIENT_LOCAL_H */
