/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes a destination equal to a source. mirror.c walks the two trees, a directory at a time.
 * changes.c decides what each item needs, and carries the plan out whenever it has grown long. So a
 * file is in memory only for a while, unless it has other names or is to be deleted.
 */
#ifndef CLIENT_MIRROR_H
#define CLIENT_MIRROR_H

#include "inventory.h"

struct mirror {
	struct worker *worker;
	struct copy *copy;
	struct tree directories;	/* of the source, in the order in which they are compared */
	struct tree leaders;		/* that have left the plan */
	struct tree surplus;		/* what only the destination has */
	struct tree blocked;		/* files whose names the surplus has yet to free */
	void *kept_inodes;		/* a tsearch() tree of destination files with other names */
	uint64_t destination_inode;	/* of the top */
	bool has_nanoseconds;		/* the destination's file system is known to */
	bool incomplete;		/* some part of the source is not known */
	int result;

	/* The directory that is being compared. */
	struct item *directory;
	struct inventory inventory;
};

/* Keeps a failure that has been reported. */
static inline void mirror_note(struct mirror *mirror, int err)
{
	mirror->result = err ?: mirror->result;
}

/* changes.c */
void changes_compare(const struct mirror *mirror, struct item *item, const struct facts *old);
void changes_open_directory(struct mirror *mirror, struct item *directory, mode_t rights);
void changes_add(struct mirror *mirror, struct item *item);
void changes_flush(struct mirror *mirror);
void changes_free(struct mirror *mirror);

#endif /* CLIENT_MIRROR_H */
