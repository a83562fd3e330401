/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Files on this machine. This part reaches paths of any length, and creates the files that get
 * writes. Where it can, it writes such a file under no name or a temporary one, and renames it when
 * it is complete. A failed copy then leaves the old file as it was.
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
};

/* place.c */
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
};

/* staging.c */
void staging_init(void);
int staging_create(struct staged_file *file, const struct place *place, unsigned int slot,
		   mode_t mode, bool replaces);
int staging_commit(struct staged_file *file);
void staging_close(struct staged_file *file);

/* The file that get writes. */
struct destination {
	const char *path;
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

#endif /* CLIENT_LOCAL_H */
